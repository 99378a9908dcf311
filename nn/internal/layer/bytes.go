package layer

import (
	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/nn/internal/kernel"
)

// Quantise packs each group of planes into one of words. It has a line for each byte of those.
func Quantise(words []float32, x Planes, lines []kernel.Line) {
	eachGroup(words, x, lines, kernel.Quantise)
}

// Dequantise undoes Quantise. A last group that is not full needs its last line repeated.
func Dequantise(x Planes, words []float32, lines []kernel.Line) {
	eachGroup(words, x, lines, kernel.Dequantise)
}

// eachGroup calls do for each row of words. A last group that is not full repeats its last plane.
func eachGroup(words []float32, x Planes, lines []kernel.Line, do func(words []float32, planes [kernel.Group][]float32, lines *[kernel.Group]kernel.Line)) {
	for _, row := range x.rows() {
		for first := 0; first < x.Count; first += kernel.Group {
			var planes [kernel.Group][]float32
			for i := range planes {
				planes[i] = row[min(first+i, x.Count-1)*x.Width:]
			}
			do(words[:x.Width], planes, (*[kernel.Group]kernel.Line)(lines[first:]))
			words = words[x.Width:]
		}
	}
}

// A Filter is a [Convolution] of planes, or of planes of words, with a stride of 1 or 2.
type Filter struct {
	kernel.Filter
	Kernel, Stride, Dilation, Lead int
	Inputs                         []Planes  // without their data
	Outside                        []float32 // what each of their planes has beyond its edges
}

// Pointwise reports whether each pixel of the output reads only the same pixel of the inputs.
func (f *Filter) Pointwise() bool { return f.Kernel == 1 && f.Stride == 1 }

// Forward writes some rows of the output, which start at the row first. The inputs are whole, unless the filter is pointwise.
func (f *Filter) Forward(w *Scratch, dst Planes, inputs [][]float32, first int) {
	for y, row := range dst.rows() {
		w.taps = w.taps[:0]
		if f.Pointwise() {
			for i, in := range f.Inputs {
				for own := in.With(inputs[i]).row(y); len(own) > 0; own = own[in.Width:] {
					w.taps = append(w.taps, &own[0])
				}
			}
		} else {
			f.gather(w, inputs, first+y, dst.Width)
		}
		for f.FromBytes && len(w.taps)%kernel.TapRun != 0 { // these have the weight 0
			w.taps = append(w.taps, w.taps[0])
		}
		f.Apply(row, w.taps, dst.Width)
	}
}

// gather copies the rows that the yth of the output reads to w.a, between margins, and points the taps at them.
// With a stride of 2 it parts their even columns from the odd ones, so that each tap is one run.
func (f *Filter) gather(w *Scratch, inputs [][]float32, y, width int) {
	const vector = 16
	reach := max(f.Lead, f.Kernel-f.Lead) * f.Dilation
	margin := ceil(reach, vector) * vector
	pitch := margin + ceil(width+reach, vector)*vector
	w.a = buffer.Resize(w.a, f.Kernel*len(f.Outside)*f.Stride*pitch)
	to := w.a
	for v := range f.Kernel {
		source, outside := y*f.Stride+(v-f.Lead)*f.Dilation, f.Outside
		for i, in := range f.Inputs {
			var row []float32
			if in.Data = inputs[i]; source >= 0 && source < in.height() {
				row = in.row(source)
			}
			size := len(row) / in.Count
			for k := range in.Count {
				f.copyRow(to[margin-reach:], pitch, reach, width, row[k*size:][:size], outside[k])
				for u := range f.Kernel {
					shift := (u - f.Lead) * f.Dilation
					w.taps = append(w.taps, &to[shift&(f.Stride-1)*pitch+margin+shift>>(f.Stride-1)])
				}
				to = to[f.Stride*pitch:]
			}
			outside = outside[in.Count:]
		}
	}
}

// copyRow writes each run of a row, which may be empty, and fills it up to width and by reach on both sides.
func (f *Filter) copyRow(to []float32, pitch, reach, width int, row []float32, outside float32) {
	if f.Stride == 1 {
		copy(to[reach:], row)
	} else {
		kernel.Unzip(to[reach:][:len(row)/2], to[pitch+reach:], row)
	}
	for run := range f.Stride {
		own := to[run*pitch:][:width+2*reach]
		fill(own[:reach], outside)
		fill(own[reach+len(row)>>(f.Stride-1):], outside)
	}
	if len(row)&(f.Stride-1) != 0 {
		to[reach+len(row)/2] = row[len(row)-1]
	}
}

func fill(dst []float32, x float32) {
	for i := range dst {
		dst[i] = x
	}
}
