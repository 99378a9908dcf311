package gpu

import (
	"slices"

	"github.com/liftcrf/liftcrf/nn/internal/layer"
	"github.com/liftcrf/liftcrf/nn/internal/op"
)

// The methods of this file are the instructions of kernels/rows.cl, each with its gradient.

func (b *builder) reshape(x *array, shape ...int) *array {
	return b.derived(x.as(shape...), func(d *array) { b.pass(x, d) })
}

// apply returns a function of each number, with the constants p and q. The gradient passes an activation unchanged, as in a program.
func (b *builder) apply(f opcode, x *array, p, q float32) *array {
	y := b.compute(f, x.shape, x.size, []*array{x, x}, 1, 1, bits(p), bits(q))
	return b.derived(y, func(d *array) {
		switch f {
		case "AFFINE":
			d = b.scale(d, p)
		case "CLAMP":
			d = b.times(d, b.apply("INSIDE", x, p, q))
		case "EXP":
			d = b.times(d, y)
		case "LOG":
			d = b.times(d, b.apply("RECIPROCAL", x, p, 0))
		case "RECIPROCAL":
			d = b.scale(b.times(b.times(d, y), y), -1)
		case "INVERSE_ROOT":
			d = b.scale(b.times(b.times(b.times(d, y), y), y), -0.5)
		}
		b.pass(x, d)
	})
}

func (b *builder) scale(x *array, factor float32) *array { return b.apply("AFFINE", x, factor, 0) }

func (b *builder) plus(x, y *array) *array  { return b.combine("PLUS", x, y) }
func (b *builder) minus(x, y *array) *array { return b.combine("MINUS", x, y) }
func (b *builder) times(x, y *array) *array { return b.combine("TIMES", x, y) }

// combine takes two arrays number by number. They have one shape, but y may have size 1 along one axis.
func (b *builder) combine(o opcode, x, y *array) *array {
	blocks, size, inner, axis := x.size, 1, 1, -1
	for i := range x.shape {
		if y.shape[i] < x.shape[i] {
			axis, size = i, x.shape[i]
			blocks, inner = x.around(i)
		}
	}
	return b.derived(b.compute(o, x.shape, blocks, []*array{x, y}, size, inner, 0, 0), func(d *array) {
		dx, dy := d, d
		if o == "TIMES" {
			dx, dy = b.times(d, y), b.times(d, x)
		}
		if axis >= 0 {
			dy = b.sum(dy, axis)
		}
		if o == "MINUS" {
			dy = b.scale(dy, -1)
		}
		b.pass(x, dx)
		b.pass(y, dy)
	})
}

// resample gives an axis new positions, each a blend of the old ones.
func (b *builder) resample(x *array, axis int, blends []op.Blend) *array {
	outer, inner := x.around(axis)
	arguments := []int{len(blends), inner, x.shape[axis]}
	var weights []int
	for _, blend := range blends {
		arguments = append(arguments, blend.First, len(blend.Weights), len(weights))
		for _, weight := range blend.Weights {
			weights = append(weights, bits(weight))
		}
	}
	y := b.compute("RESAMPLE", x.with(axis, len(blends)), outer, []*array{x}, append(arguments, weights...)...)
	return b.derived(y, func(d *array) { b.pass(x, b.resample(d, axis, layer.Transposed(blends, x.shape[axis]))) })
}

// pick gives an axis so many positions, each a copy of an old one. Those that lie outside have zeros.
func (b *builder) pick(x *array, axis, size int, from func(j int) int) *array {
	blends := make([]op.Blend, size)
	for j := range blends {
		if old := from(j); old >= 0 && old < x.shape[axis] {
			blends[j] = op.Blend{First: old, Weights: []float32{1}}
		}
	}
	return b.resample(x, axis, blends)
}

func (b *builder) window(x *array, axis, from, size int) *array {
	if from == 0 && size == x.shape[axis] {
		return x
	}
	return b.pick(x, axis, size, func(j int) int { return from + j })
}

// extend is window, with the nearest position in place of zeros.
func (b *builder) extend(x *array, axis, from, size int) *array {
	return b.pick(x, axis, size, func(j int) int { return min(max(from+j, 0), x.shape[axis]-1) })
}

// vectors pads the last axis with zeros to whole vectors, in memory that is aligned for them.
func (b *builder) vectors(x *array) *array {
	size := x.shape[x.lastAxis()]
	if size%vector == 0 && !x.inState() {
		return x
	}
	return b.pick(x, x.lastAxis(), ceil(size, vector)*vector, func(j int) int { return j })
}

// pool gives the sum or the mean of each run of factor positions. The last run may be shorter.
func (b *builder) pool(x *array, axis, factor int, mean bool) *array {
	blends := make([]op.Blend, ceil(x.shape[axis], factor))
	for j := range blends {
		count, weight := min(factor, x.shape[axis]-j*factor), float32(1)
		if mean {
			weight /= float32(count)
		}
		blends[j] = op.Blend{First: j * factor, Weights: slices.Repeat([]float32{weight}, count)}
	}
	return b.resample(x, axis, blends)
}

// sum leaves an axis with size 1. One thread adds at most longestSum numbers, for speed and for accuracy.
func (b *builder) sum(x *array, axis int) *array {
	const longestSum = 256
	for x.shape[axis] > 1 {
		x = b.pool(x, axis, longestSum, false)
	}
	return x
}

func (b *builder) join(axis int, parts ...*array) *array {
	outer, inner := parts[0].around(axis)
	arguments := []int{0, inner}
	for _, part := range parts {
		arguments[0] += part.shape[axis]
		arguments = append(arguments, part.shape[axis])
	}
	return b.derived(b.compute("JOIN", parts[0].with(axis, arguments[0]), outer, parts, arguments...), func(d *array) {
		from := 0
		for _, part := range parts {
			b.pass(part, b.window(d, axis, from, part.shape[axis]))
			from += part.shape[axis]
		}
	})
}

// permute puts three axes in a new order, which must be its own inverse.
func (b *builder) permute(x *array, first, second, third int) *array {
	shape, steps := []int{x.shape[first], x.shape[second], x.shape[third]}, []int{x.shape[1] * x.shape[2], x.shape[2], 1}
	blocks := 1
	if first == 0 {
		blocks = shape[0]
	}
	y := b.compute("PERMUTE", shape, blocks, []*array{x}, shape[1], shape[2], steps[first], steps[second], steps[third])
	return b.derived(y, func(d *array) { b.pass(x, b.permute(d, first, second, third)) })
}

func (b *builder) transpose(x *array) *array { return b.permute(x, 0, 2, 1) }

// top returns the k greatest numbers along an axis, and their places.
func (b *builder) top(x *array, axis, k int) (greatest, places *array) {
	outer, inner := x.around(axis)
	lines := append(slices.Clone(x.shape[:axis]), inner)
	both := b.emit(inRows("TOP", lines, outer, []*array{x}, k, inner, x.shape[axis]), x.with(axis, k), x.with(axis, k))
	return b.taken(x, axis, both[0], both[1]), both[1]
}

func (b *builder) take(x *array, axis int, places *array) *array {
	outer, inner := x.around(axis)
	return b.taken(x, axis, b.compute("TAKE", places.shape, outer, []*array{x, places}, places.shape[axis], inner, x.shape[axis]), places)
}

// taken returns y, which holds x's numbers at some places.
func (b *builder) taken(x *array, axis int, y, places *array) *array {
	outer, inner := x.around(axis)
	return b.derived(y, func(d *array) {
		b.pass(x, b.compute("PUT", x.shape, outer, []*array{d, places}, x.shape[axis], inner, y.shape[axis]))
	})
}

func (b *builder) lookup(stencil [3][3]float32, values, labels, wanted *array) *array {
	arguments, blocks := append(slices.Clone(wanted.shape), values.shape[1]), wanted.shape[0]
	if stencil[0] != [3]float32{} || stencil[2] != [3]float32{} {
		blocks = 1
	}
	var turned [3][3]float32
	for i := range 9 {
		arguments = append(arguments, bits(stencil[i/3][i%3]))
		turned[2-i/3][2-i%3] = stencil[i/3][i%3]
	}
	y := b.compute("LOOKUP", wanted.shape, blocks, []*array{values, labels, wanted}, arguments...)
	return b.derived(y, func(d *array) { b.pass(values, b.lookup(turned, d, wanted, labels)) })
}

// correlate returns so many planes of scores. If labels is nil, the kth plane has label k.
func (b *builder) correlate(left, right, labels *array, count, outside int) *array {
	left, right = b.vectors(left), b.vectors(right)
	height, width := left.shape[0], left.shape[1]
	arguments := []int{flag(labels != nil), count, width, right.shape[1], left.shape[2] / vector, outside}
	if labels == nil {
		labels = left // is not read
	}
	y := b.compute("CORRELATE", []int{height, count, width}, height, []*array{left, right, labels}, arguments...)
	return b.derived(y, func(d *array) {
		back := func(o opcode, own, other *array) {
			b.pass(own, b.emit(inRows(o, own.with(2, own.shape[2]/vector), height, []*array{d, other, labels}, arguments...), own.shape)[0])
		}
		back("CORRELATE_LEFT", left, right)
		back("CORRELATE_RIGHT", right, left)
	})
}

// messages returns those that each node gets from one side, in the kernels of kernels/chains.cl. labels may be nil.
func (b *builder) messages(unaries, costs, labels *array, across bool, direction int) *array {
	height, count, width := unaries.shape[0], unaries.shape[1], unaries.shape[2]
	arguments, chains := []int{flag(labels != nil), height, count, width, flag(across), direction}, width
	if across {
		chains = height
	}
	if labels == nil {
		labels = costs // is not read
	}
	along := func(k kernel, inputs ...*array) *instruction {
		return &instruction{kernel: k, inputs: valuesOf(inputs...), arguments: arguments, pieces: ceil(chains, max(chainThreads/count, 1))}
	}
	sent := b.emit(along(send, unaries, costs, labels), unaries.shape, unaries.shape)
	return b.derived(sent[0], func(d *array) {
		gradients := b.emit(along(sendBack, d, sent[1], labels), unaries.shape, costs.shape)
		b.pass(unaries, gradients[0])
		b.pass(costs, gradients[1])
	})
}
