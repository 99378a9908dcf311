package layer

import (
	"github.com/liftcrf/liftcrf/internal/kernel"
	"github.com/liftcrf/liftcrf/internal/kernel/winograd"
)

// Unload writes the left image's rows, without their padding, to their place in dst, which is for the whole image.
func (m *Map) Unload(dst []float32) {
	For(m.Bottom-m.Top, func(_, i int) {
		row, to, stride := m.pixels(0, m.Top+i), dst[(m.Top+i)*m.Widths[0]*m.Channels:], m.Stride()
		for x := range m.Widths[0] {
			copy(to[x*m.Channels:], row[x*stride:][:m.Channels])
		}
	})
}

// LoadGradient replaces the left image's rows by their gradient, which src holds as Unload lays them out.
func (m *Map) LoadGradient(src []float32) {
	padded, stride := make([]float32, m.Widths[0]*m.Stride()), m.Stride()
	var values, gradient kernel.Lines
	for y := m.Top; y < m.Bottom; y++ {
		for x := range m.Widths[0] {
			copy(padded[x*stride:], src[(y*m.Widths[0]+x)*m.Channels:][:m.Channels])
		}
		values.Starts[0], gradient.Starts[0] = m.pixels(0, y), padded
		kernel.Transform(winograd.F11, winograd.Output, m.Activation.Slope(), &values, &gradient, nil, 1, len(padded))
	}
}
