package layer

import (
	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/parallel"
	"github.com/liftcrf/liftcrf/nn/internal/kernel"
)

// A Convolution is the layer
//
//	out(y,x,o) = f(bias[o] + Σ filter[o][i][v][u] · in(y·Stride+Offset+(v-Lead)·Dilation, x·Stride+(u-Lead)·Dilation, i))
//
// where the input is zero outside its map. Over a volume, z is treated as x is, and the filter is [o][i][w][v][u].
type Convolution struct {
	Kernel, Stride, Dilation, Lead int
	Offset                         int // rows at the top of the input that have no output
	Volume                         bool
	Activation                     kernel.Finish // f

	Plain bool // do without Winograd's method, and do not skip gradients that are zero
}

// Weights are a convolution's, or their gradient.
type Weights struct{ Filter, Bias []float32 }

// tiled reports whether Winograd's tiles can compute the convolution. Otherwise it is computed row by row.
func (c Convolution) tiled(out, in *Map) bool {
	const enough = 1000 // positions of a volume, to repay the transform of its filter
	if c.Volume {
		return c.Kernel == 3 && c.Stride == 1 && c.Dilation == 1 && !c.Plain && in.Depth*in.Height*in.Width >= enough &&
			in.Channels == in.stride() && out.Channels == out.stride()
	}
	return c.Kernel <= 3 && c.Stride == 1
}

// Forward computes out from in.
func (c Convolution) Forward(s *Workspace, out, in Map, w Weights) {
	s.bias = zeros(s.bias, out.stride())
	copy(s.bias, w.Bias)
	if c.Kernel > 1 && c.tiled(&out, &in) { // tiles of one pixel would only add a copy
		c.forwardTiles(s, out, in, w.Filter)
	} else {
		c.forwardRows(s, out, in, w.Filter)
	}
}

// Backward takes the gradient of the output before its activation, and writes those of the weights and of the input.
func (c Convolution) Backward(s *Workspace, dOut, in Map, filter []float32, dWeights Weights, dIn Gradient) {
	if c.tiled(&dOut, &in) {
		c.backwardTiles(s, dOut, in, filter, dWeights, dIn)
	} else {
		c.backwardRows(s, dOut, in, filter, dWeights, dIn)
	}
}

// A tapOrder is how scratch memory holds a filter: filter[o][i][tap] is at first + o*output + i*input + tap*step.
type tapOrder struct{ inputs, outputs, taps, first, output, input, step int }

// size returns the length of the scratch memory.
func (t tapOrder) size() int { return t.taps * max(t.step, -t.step) }

// byInput holds, for each tap, a padded row of outputs for each of so many rows of inputs.
func byInput(in, out *Map, taps, rows int) tapOrder {
	return tapOrder{in.Channels, out.Channels, taps, 0, 1, out.stride(), rows * out.stride()}
}

// turned holds the filter of the input's gradient: the taps in reverse order, and a padded row of inputs for each output.
func turned(in, out *Map, taps int) tapOrder {
	matrix := in.stride() * out.stride()
	return tapOrder{in.Channels, out.Channels, taps, (taps - 1) * matrix, in.stride(), 1, -matrix}
}

// arrange returns the filter in this order, in dst's memory.
func (t tapOrder) arrange(dst, filter []float32) []float32 {
	dst = buffer.Resize(dst, t.size())
	parallel.Tiles(t.taps, ceil(piece, t.size()/t.taps), func(first, last int) {
		for tap := first; tap < last; tap++ {
			to := dst[t.first+tap*t.step:][:t.size()/t.taps]
			if clear(to); t.output == 1 {
				kernel.Gather(to, t.input, filter[tap:], t.inputs, t.taps, t.outputs, t.inputs*t.taps)
			} else {
				kernel.Gather(to, t.output, filter[tap:], t.outputs, t.inputs*t.taps, t.inputs, t.taps)
			}
		}
	})
	return dst
}

// restore undoes arrange.
func (t tapOrder) restore(filter, arranged []float32) {
	parallel.Tiles(t.outputs, ceil(piece, t.inputs*t.taps), func(from, to int) {
		for o := from; o < to; o++ {
			own := filter[o*t.inputs*t.taps:][:t.inputs*t.taps]
			for tap := range t.taps {
				for i, place := tap, t.first+o*t.output+tap*t.step; i < len(own); i, place = i+t.taps, place+t.input {
					own[i] = arranged[place]
				}
			}
		}
	})
}

// sumShares lets each share of the work write its part of the weights' gradient, and adds the parts in order.
func (s *Workspace) sumShares(dWeights Weights, order tapOrder, shares int, work func(share func(i int) Weights)) {
	filter := order.size()
	size := filter + kernel.Pad(order.outputs)
	s.shares = buffer.Resize(s.shares, (shares+1)*size)
	work(func(i int) Weights {
		part := s.shares[i*size:][:size]
		clear(part)
		return Weights{part[:filter], part[filter : filter+order.outputs]}
	})
	sum := s.shares[shares*size:]
	clear(sum)
	addRows(sum, s.shares[:shares*size])
	if dWeights.Filter != nil {
		order.restore(dWeights.Filter, sum)
	}
	copy(dWeights.Bias, sum[filter:])
}
