package layer

import (
	"iter"

	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/parallel"
	"github.com/liftcrf/liftcrf/nn/internal/kernel"
	"github.com/liftcrf/liftcrf/nn/internal/kernel/winograd"
)

// A rowConvolver is one thread's part of a convolution that is computed by its definition. Each row of the filter
// takes one row of the input to one of the output, by a matrix product.
type rowConvolver struct {
	padder
	bordered []float32 // a row of the input between zeros
	padded   []float32 // rows of the output, or one of either gradient
}

// taps returns how many weights join an input channel to an output channel.
func (c Convolution) taps() int {
	if c.Volume {
		return c.Kernel * c.Kernel * c.Kernel
	}
	return c.Kernel * c.Kernel
}

// run returns how many taps of a filter's row read neighbouring pixels, and so make one product.
func (c Convolution) run() int {
	if c.Dilation == 1 {
		return c.Kernel
	}
	return 1
}

// source returns the input position that a tap reads for an output position, or -1 if that is outside size.
func (c Convolution) source(position, tap, offset, size int) int {
	if i := position*c.Stride + offset + (tap-c.Lead)*c.Dilation; i >= 0 && i < size {
		return i
	}
	return -1
}

// reader undoes source.
func (c Convolution) reader(position, tap, offset, size int) int {
	if i := position - offset - (tap-c.Lead)*c.Dilation; i >= 0 && i%c.Stride == 0 && i/c.Stride < size {
		return i / c.Stride
	}
	return -1
}

// inside returns the outputs, from first up to last, for which a tap with this shift lies inside so many inputs.
func (c Convolution) inside(shift, inputs int) (first, last int) {
	return ceil(max(-shift, 0), c.Stride), ceil(max(inputs-shift, 0), c.Stride)
}

// partners yields the first tap of each row of the filter, with the row of the other map that it joins to one of own.
func (c Convolution) partners(row int, own, other *Map, find func(position, tap, offset, size int) int) iter.Seq2[int, []float32] {
	return func(yield func(int, []float32) bool) {
		for k := range c.taps() / c.Kernel {
			z, y := 0, find(row%own.Height, k%c.Kernel, c.Offset, other.Height)
			if c.Volume {
				z = find(row/own.Height, k/c.Kernel, 0, other.Depth)
			}
			if z >= 0 && y >= 0 && !yield(k*c.Kernel, other.row(z*other.Height+y)) {
				return
			}
		}
	}
}

// border returns a row of the input with as many zeros around it as the taps reach.
func (w *rowConvolver) border(c Convolution, row []float32, channels int) []float32 {
	before := c.Lead * c.Dilation * channels
	w.bordered = buffer.Resize(w.bordered, len(row)+(c.Kernel-1)*c.Dilation*channels)
	clear(w.bordered[:before])
	clear(w.bordered[before+copy(w.bordered[before:], row):])
	return w.bordered
}

// store finishes w.padded into so many rows of m.
func (w *rowConvolver) store(m *Map, row, rows int, finish kernel.Finish, bias []float32) {
	w.dst.Starts[0], w.src.Starts[0], w.src.Step = m.Data[row*m.Width*m.Channels:][:rows*m.Width*m.Channels], w.padded, m.stride()
	w.collect(winograd.F11, finish, bias, rows*m.Width, m.Channels)
}

// A span is some consecutive outputs along an axis, for which the same consecutive taps lie inside the input.
type span struct{ first, count, tap, taps int }

// spans covers a row of the output, so that no product reads outside the input's row.
func (c Convolution) spans(outputs, inputs int) (spans []span) {
	for u := 0; u < c.Kernel; u += c.run() {
		for x := range outputs {
			start := x*c.Stride + (u-c.Lead)*c.Dilation
			own := span{x, 1, u + max(-start, 0), min(c.run(), inputs-start) - max(-start, 0)}
			if last := len(spans) - 1; last >= 0 && spans[last].tap == own.tap && spans[last].taps == own.taps {
				spans[last].count++
			} else if own.taps > 0 {
				spans = append(spans, own)
			}
		}
	}
	return spans
}

// forwardRows takes an image a row at a time. A volume's rows are short, so it takes all those of one depth together.
func (c Convolution) forwardRows(s *Workspace, out, in Map, filter []float32) {
	order, spans, n, rows := byInput(&in, &out, c.taps(), in.Channels), c.spans(out.Width, in.Width), out.stride(), 1
	if c.Volume {
		rows = out.Height
	}
	s.taps, s.rowConvolvers = order.arrange(s.taps, filter), perThread(s.rowConvolvers)
	parallel.For(out.Depth*out.Height/rows, func(worker, i int) {
		w, top := s.rowConvolvers[worker], i*rows%out.Height
		w.padded = zeros(w.padded, rows*out.Width*n)
		for k := range c.taps() / c.Kernel {
			z, shift := 0, c.Offset+(k%c.Kernel-c.Lead)*c.Dilation
			if c.Volume {
				z = c.source(i, k/c.Kernel, 0, in.Depth)
			}
			first, last := c.inside(shift, in.Height)
			if first, last = max(first, top), min(last, top+rows); z >= 0 && first < last {
				source := in.Data[(z*in.Height+first*c.Stride+shift)*in.Width*in.Channels:]
				c.addProducts(out.With(w.padded[(first-top)*out.Width*n:]), in.With(source), s.taps[k*c.Kernel*order.step:], last-first, spans)
			}
		}
		w.store(&out, i*rows, rows, c.Activation, s.bias)
	})
}

// addProducts adds what one row of the filter gives to so many rows of padded sums. Each span makes a rectangle of those,
// and the products run along its longer side.
func (c Convolution) addProducts(sums, in Map, taps []float32, rows int, spans []span) {
	type side struct{ count, inStep, sumStep int }
	n := sums.stride()
	for _, s := range spans {
		long, short := side{s.count, c.Stride * in.Channels, n}, side{rows, c.Stride * in.Width * in.Channels, sums.Width * n}
		if long.count < short.count {
			long, short = short, long
		}
		product := kernel.Product{Rows: long.count, Columns: n, Depth: s.taps * in.Channels, ARow: long.inStep, AColumn: 1, BRow: n, CRow: long.sumStep, Add: true}
		source := in.Data[(s.first*c.Stride+(s.tap-c.Lead)*c.Dilation)*in.Channels:]
		for j := range short.count {
			kernel.Multiply(&product, sums.Data[s.first*n+j*short.sumStep:], source[j*short.inStep:], taps[s.tap*in.Channels*n:])
		}
	}
}

// The weights' gradient comes first, since the input's may overwrite the input.
func (c Convolution) backwardRows(s *Workspace, dOut, in Map, filter []float32, dWeights Weights, dIn Gradient) {
	const mostShares, pixelsPerShare = 32, 240 // a share clears and sums a whole filter, which takes as long as some dozen pixels
	s.rowConvolvers = perThread(s.rowConvolvers)
	order, rows := byInput(&in, &dOut, c.taps(), in.Channels), dOut.Depth*dOut.Height
	shares := min(rows, mostShares, 2*ceil(rows*dOut.Width, 2*pixelsPerShare))
	s.sumShares(dWeights, order, shares, func(share func(int) Weights) {
		parallel.For(shares, func(worker, i int) {
			part := share(i)
			for row := i * rows / shares; row < (i+1)*rows/shares; row++ {
				s.rowConvolvers[worker].addWeightGradient(c, part, order, &dOut, &in, row)
			}
		})
	})
	if dIn.Data == nil {
		return
	}
	order, result := turned(&in, &dOut, c.taps()), dIn.prepare(in)
	s.taps = order.arrange(s.taps, filter)
	parallel.For(in.Depth*in.Height, func(worker, row int) {
		w := s.rowConvolvers[worker]
		w.inputGradient(c, s.taps, order, &dOut, &in, row)
		w.store(&result, row, 1, dIn.Activation.Slope(), nil)
	})
}

// addWeightGradient adds the part of one row of the output.
func (w *rowConvolver) addWeightGradient(c Convolution, dWeights Weights, order tapOrder, dOut, in *Map, row int) {
	n := dOut.stride()
	addRows(dWeights.Bias, dOut.row(row))
	w.padded = buffer.Resize(w.padded, dOut.Width*n)
	w.dst.Starts[0], w.src.Starts[0], w.dst.Step = w.padded, dOut.row(row), n
	w.spread(winograd.F11, winograd.Input, dOut.Width, dOut.Channels)
	product := kernel.Product{Rows: c.run() * in.Channels, Columns: n, Depth: dOut.Width, ARow: 1, AColumn: c.Stride * in.Channels, BRow: n, CRow: n, Add: true}
	for tap, source := range c.partners(row, dOut, in, c.source) {
		source = w.border(c, source, in.Channels)
		for u := 0; u < c.Kernel; u += c.run() {
			kernel.Multiply(&product, dWeights.Filter[(tap+u)*order.step:], source[u*c.Dilation*in.Channels:], w.padded)
		}
	}
}

// inputGradient leaves that of one row of the input in w.padded.
func (w *rowConvolver) inputGradient(c Convolution, taps []float32, order tapOrder, dOut, in *Map, row int) {
	m := in.stride()
	w.padded = zeros(w.padded, in.Width*m)
	product := kernel.Product{Columns: m, Depth: dOut.Channels, ARow: dOut.Channels, AColumn: 1, BRow: m, CRow: c.Stride * m, Add: true}
	for tap, reader := range c.partners(row, in, dOut, c.reader) {
		for u := range c.Kernel {
			shift := (u - c.Lead) * c.Dilation
			first, last := c.inside(shift, in.Width)
			if product.Rows = min(last, dOut.Width) - first; product.Rows > 0 {
				kernel.Multiply(&product, w.padded[(first*c.Stride+shift)*m:], reader[first*dOut.Channels:], taps[order.first+(tap+u)*order.step:])
			}
		}
	}
}
