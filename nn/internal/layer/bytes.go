package layer

import (
	"math"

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

// eachGroup calls do for each row of words.
func eachGroup(words []float32, x Planes, lines []kernel.Line, do func(words, planes []float32, lines *[kernel.Group]kernel.Line)) {
	for _, row := range x.rows() {
		for first := 0; first < x.Count; first += kernel.Group {
			do(words[:x.Width], row[first*x.Width:], (*[kernel.Group]kernel.Line)(lines[first:]))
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

// A Ring holds copies of the rows that a filter has read last, so that the next row of its output copies only the new ones.
type Ring struct {
	copies []float32
	rows   []int      // which those are; empty before the first
	taps   []*float32 // into the copies, for each of them as the uppermost row
}

// Empty prepares the ring for another filter or other inputs.
func (r *Ring) Empty() { r.rows = r.rows[:0] }

// Forward writes some rows of the output, which start at the row first. The inputs are whole, unless the filter is pointwise.
func (f *Filter) Forward(r *Ring, dst Planes, inputs [][]float32, first int) {
	for y, row := range dst.rows() {
		if !f.Pointwise() {
			f.Apply(row, f.gather(r, inputs, first+y, dst.Width), dst.Width)
			continue
		}
		r.taps = r.taps[:0]
		for i, in := range f.Inputs {
			for own := in.With(inputs[i]).row(y); len(own) > 0; own = own[in.Width:] {
				r.taps = append(r.taps, &own[0])
			}
		}
		r.taps = f.padded(r.taps)
		f.Apply(row, r.taps, dst.Width)
	}
}

// padded fills the last run of taps. Those that it adds have the weight 0.
func (f *Filter) padded(taps []*float32) []*float32 {
	for f.FromBytes && len(taps)%kernel.TapRun != 0 {
		taps = append(taps, taps[0])
	}
	return taps
}

// gather returns the taps for the yth row of the output, from copies of the rows between margins.
// With a stride of 2 it parts their even columns from the odd ones, so that each tap is one run.
func (f *Filter) gather(r *Ring, inputs [][]float32, y, width int) []*float32 {
	const vector = 16
	reach := max(f.Lead, f.Kernel-f.Lead) * f.Dilation
	margin := ceil(reach, vector) * vector
	pitch := margin + ceil(width+reach, vector)*vector
	slot := len(f.Outside) * f.Stride * pitch
	if len(r.rows) == 0 {
		f.arrange(r, margin, pitch)
	}
	for v := range f.Kernel {
		source, place := y*f.Stride+(v-f.Lead)*f.Dilation, (y*f.Stride+v)%f.Kernel
		if r.rows[place] == source {
			continue
		}
		r.rows[place] = source
		to, outside := r.copies[place*slot+margin-reach:], f.Outside
		for i, in := range f.Inputs {
			var row []float32
			if in.Data = inputs[i]; source >= 0 && source < in.height() {
				row = in.row(source)
			}
			size := len(row) / in.Count
			for k := range in.Count {
				f.copyRow(to[k*f.Stride*pitch:], pitch, reach, width, row[k*size:][:size], outside[k])
			}
			to, outside = to[min(in.Count*f.Stride*pitch, len(to)):], outside[in.Count:]
		}
	}
	taps := len(r.taps) / f.Kernel
	return r.taps[y*f.Stride%f.Kernel*taps:][:taps]
}

// arrange gives an empty ring its memory and its taps.
func (f *Filter) arrange(r *Ring, margin, pitch int) {
	planes := len(f.Outside)
	r.copies, r.taps = buffer.Resize(r.copies, f.Kernel*planes*f.Stride*pitch), r.taps[:0]
	for uppermost := range f.Kernel {
		for i := range f.Kernel * planes {
			plane := r.copies[(uppermost*planes+i)%(f.Kernel*planes)*f.Stride*pitch:]
			for u := range f.Kernel {
				shift := (u - f.Lead) * f.Dilation
				r.taps = append(r.taps, &plane[shift&(f.Stride-1)*pitch+margin+shift>>(f.Stride-1)])
			}
		}
		r.rows, r.taps = append(r.rows, math.MinInt), f.padded(r.taps)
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
