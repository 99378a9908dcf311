package search

import (
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// A border marks the pixels of an image that show nothing, such as those around an endoscope's oval. It is nil if there are none.
type border []bool

type colour = [dataset.Channels]uint16

// borderOf returns the large regions at an image's edge that are black, or have the colour of all four corners, or are white in 16 bits.
// In 8 bits, white is usually the sky.
func borderOf(m *dataset.Image) border {
	const noise, smallest = 3 * 257, 0.005 // of JPEG; and of the image
	tolerance, colours := noise, []colour{{}}
	if isDeep(m) {
		tolerance, colours = 0, []colour{{}, {math.MaxUint16, math.MaxUint16, math.MaxUint16}}
	}
	has := func(i int, c colour) bool {
		for k, v := range m.Pix[i*dataset.Channels:][:dataset.Channels] {
			if gap := int(v) - int(c[k]); max(gap, -gap) > tolerance {
				return false
			}
		}
		return true
	}
	pixels := m.Width * m.Height
	if c := colour(m.Pix); has(m.Width-1, c) && has(pixels-m.Width, c) && has(pixels-1, c) {
		colours = append(colours, c)
	}
	b := make(border, pixels)
	var found []int
	visit := func(i int, inside bool) {
		if inside && !b[i] && slices.ContainsFunc(colours, func(c colour) bool { return has(i, c) }) {
			b[i], found = true, append(found, i)
		}
	}
	for x := range m.Width {
		visit(x, true)
		visit(pixels-1-x, true)
	}
	for i := 0; i < pixels; i += m.Width {
		visit(i, true)
		visit(i+m.Width-1, true)
	}
	for k := 0; k < len(found); k++ {
		i, x := found[k], found[k]%m.Width
		visit(i-1, x > 0)
		visit(i+1, x < m.Width-1)
		visit(i-m.Width, i >= m.Width)
		visit(i+m.Width, i+m.Width < pixels)
	}
	if float64(len(found)) < smallest*float64(pixels) {
		return nil
	}
	return b
}

// isDeep reports whether a row through the image's middle has more than 8 bits.
func isDeep(m *dataset.Image) bool {
	row := m.Pix[m.Height/2*m.Width*dataset.Channels:][:m.Width*dataset.Channels]
	return slices.ContainsFunc(row, func(v uint16) bool { return v>>8 != v&0xff })
}

// filled returns the image with the nearest colour of its row in each pixel of the border, whose edge would otherwise match itself.
// A border that leaves little is a plain background. Then the outline is worth matching, and the image stays as it is.
func (b border) filled(m *dataset.Image) *dataset.Image {
	var shown []int
	for i, blank := range b {
		if !blank {
			shown = append(shown, i)
		}
	}
	if 3*len(shown) <= len(b) {
		return m
	}
	filled := &dataset.Image{Width: m.Width, Height: m.Height, Pix: slices.Clone(m.Pix)}
	top, bottom := shown[0]/m.Width, shown[len(shown)-1]/m.Width
	for i, blank := range b {
		if !blank {
			continue
		}
		y := min(max(i/m.Width, top), bottom)
		at := y*m.Width + i%m.Width
		k, _ := slices.BinarySearch(shown, at)
		if k == len(shown) || k > 0 && shown[k-1]/m.Width == y && (shown[k]/m.Width != y || at-shown[k-1] < shown[k]-at) {
			k--
		}
		copy(filled.Pix[i*dataset.Channels:], m.Pix[shown[k]*dataset.Channels:][:dataset.Channels])
	}
	return filled
}

type borders struct{ left, right border }

// withoutBorders returns the pair with its borders filled, and those.
func withoutBorders(pair *dataset.Pair) (*dataset.Pair, borders) {
	b := borders{borderOf(pair.Left), borderOf(pair.Right)}
	if b.left == nil && b.right == nil {
		return pair, b
	}
	return &dataset.Pair{Name: pair.Name, Left: b.left.filled(pair.Left), Right: b.right.filled(pair.Right), Hints: pair.Hints, Rig: pair.Rig}, b
}

// dropConfidence leaves none where the disparity is unknown, or either camera shows nothing.
func (b borders) dropConfidence(p *kind.Prediction) {
	width := p.Disparity.Width
	for i, d := range p.Disparity.Pix {
		if !disparity.Known(d) || b.left != nil && b.left[i] {
			p.Confidence.Pix[i] = 0
		} else if b.right != nil {
			x := i % width
			if match := min(max(int(float32(x)-d+0.5), 0), width-1); b.right[i-x+match] {
				p.Confidence.Pix[i] = 0
			}
		}
	}
}
