package gpu

import (
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/nn/internal/op"
)

// opcodeOf returns that of a function, an operation or an activation, which has its name.
func opcodeOf[Name ~string](name Name) opcode { return opcode(strings.ToUpper(string(name))) }

// forward returns the outputs of an op, or nil if the host must compute them.
func (b *builder) forward(o *op.Op, in []*array) []*array {
	if _, isTop := o.Kind.(op.Top); isTop {
		greatest, places := b.top(in[0], 1, o.Out[0].Shape[1])
		return []*array{greatest, places}
	}
	if _, onHost := o.Kind.(op.Host); !onHost {
		if y := b.output(o.Kind, in[0], in, o.Out[0].Shape); y != nil {
			return []*array{y}
		}
	}
	return nil
}

// output returns the only one of a kind whose first input is x, or nil.
func (b *builder) output(kind op.Kind, x *array, in []*array, shape []int) *array {
	switch k := kind.(type) {
	case op.Convolution:
		return b.convolution(k, x, in[1], in[2], shape)
	case op.GroupNorm:
		return b.activate(k.Activation, b.groupNorm(k.Groups, x, in[1], in[2]))
	case op.UnitLength:
		const floor = 1e-12
		return b.times(x, b.apply("INVERSE_ROOT", b.sum(b.times(x, x), x.lastAxis()), floor, 0))
	case op.Softmax:
		return b.softmax(x)
	case op.Activate:
		return b.activate(k.Activation, x)
	case op.Slope:
		return b.slope(k.Activation, x, in[1])
	case op.Map:
		return b.apply(opcodeOf(k.Function), x, k.A, k.B)
	case op.Combine:
		return b.combine(opcodeOf(k.Operation), x, in[1])
	case op.Sum:
		return b.sum(x, k.Axis)
	case op.Concat:
		return b.join(k.Axis, in...)
	case op.Window:
		if k.Extend {
			return b.extend(x, k.Axis, k.From, shape[k.Axis])
		}
		return b.window(x, k.Axis, k.From, shape[k.Axis])
	case op.Resample:
		return b.resample(x, k.Axis, k.Blends)
	case op.MaxPool:
		_, inner := x.around(k.Axis)
		runs := b.reshape(b.extend(x, k.Axis, 0, shape[k.Axis]*k.Factor), sizeOf(shape)/inner, k.Factor, inner)
		greatest, _ := b.top(runs, 1, 1)
		return b.reshape(greatest, shape...)
	case op.AddRepeated:
		small := in[1]
		for axis, size := range shape[:x.lastAxis()] {
			small = b.pick(small, axis, size, func(j int) int { return j / k.Factor })
		}
		return b.plus(x, small)
	case op.Correlate:
		return b.scores(k, in)
	case op.PoolScores:
		scores := b.scores(k.Correlate, in)
		return b.join(3, b.cells(scores, k.Factor, shape), b.cells(b.softmax(scores), k.Factor, shape))
	}
	return b.planes(kind, x, in, shape)
}

// planes is output for the kinds that work on planes.
func (b *builder) planes(kind op.Kind, x *array, in []*array, shape []int) *array {
	switch k := kind.(type) {
	case op.Transpose:
		return b.transpose(x)
	case op.Shuffle: // a large row interleaves two runs of small ones
		if k.Inverse {
			return b.reshape(b.transpose(b.reshape(x, x.shape[0], x.size/x.shape[0]/2, 2)), shape...)
		}
		return b.reshape(b.transpose(b.reshape(x, shape[0], 2, x.size/shape[0]/2)), shape...)
	case op.Count:
		return b.compute("COUNT", shape, shape[0], nil, shape[1], shape[2], k.First)
	case op.LogSoftmax:
		return b.logSoftmax(x, 1)
	case op.Take:
		return b.take(x, 1, in[1])
	case op.Lookup:
		return b.lookup(k.Stencil, x, in[1], in[2])
	case op.CorrelateAt:
		return b.correlate(x, in[1], in[2], shape[1], 0)
	case op.MinMarginals:
		if labels, across := append(slices.Clip(in), nil)[2], k.Axis == 2; shape[1] <= mostLabels {
			return b.plus(b.plus(x, b.messages(x, in[1], labels, across, 1)), b.messages(x, in[1], labels, across, -1))
		}
	}
	return nil
}

func (b *builder) activate(a op.Activation, x *array) *array {
	if a == "" {
		return x
	}
	return b.apply(opcodeOf(a), x, 0, 0)
}

// slope takes the gradient of an activation's output y back to its input.
func (b *builder) slope(a op.Activation, y, d *array) *array {
	if a == "" {
		return d
	}
	return b.combine(opcodeOf(a+"_slope"), y, d)
}

func (b *builder) logSoftmax(x *array, axis int) *array {
	greatest, _ := b.top(x, axis, 1)
	x = b.minus(x, greatest.as(greatest.shape...))
	return b.minus(x, b.apply("LOG", b.sum(b.apply("EXP", x, 0, 0), axis), 0, 0))
}

func (b *builder) softmax(x *array) *array {
	return b.apply("EXP", b.logSoftmax(x, x.lastAxis()), 0, 0)
}

func (b *builder) groupNorm(groups int, x, scale, shift *array) *array {
	const epsilon = 1e-5
	channels := scale.size
	mean := func(x *array) *array { // of each channel's group
		sums := b.pool(b.sum(x, 0), 1, channels/groups, true)
		return b.pick(b.scale(sums, 1/float32(x.shape[0])), 1, channels, func(c int) int { return c / (channels / groups) })
	}
	y := b.reshape(x, x.size/channels, channels)
	y = b.minus(y, mean(y))
	factor := b.times(b.apply("INVERSE_ROOT", mean(b.times(y, y)), epsilon, 0), b.reshape(scale, 1, channels))
	return b.reshape(b.plus(b.times(y, factor), b.reshape(shift, 1, channels)), x.shape...)
}

func (b *builder) scores(k op.Correlate, in []*array) *array {
	scores := in[0]
	if k.Paired {
		scores = b.transpose(b.correlate(in[0], in[1], nil, k.Labels, k.Outside))
	}
	if k.Blends != nil {
		scores = b.plus(scores, b.resample(in[len(in)-1], 1, k.Blends))
	}
	return scores
}

// cells returns the mean scores of each cell, as half the channels of the pooled shape.
func (b *builder) cells(scores *array, factor int, pooled []int) *array {
	means := b.pool(b.pool(scores, 1, factor, true), 0, factor, true)
	return b.reshape(b.window(means, 2, 0, pooled[2]*factor), pooled[0], pooled[1], pooled[2], factor)
}
