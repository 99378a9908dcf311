package gpu

import (
	"slices"

	"github.com/liftcrf/liftcrf/nn/internal/op"
)

// A geometry says which input each output and tap of a convolution reads; see kernels/convolve.cl. An image has the depth 1.
type geometry struct {
	in, out, origin                         [3]int
	kernel, taps, stride, dilation, divisor int
}

// pointwise returns the geometry in which a convolution is a product of matrices, of which the first has so many rows.
func pointwise(rows int) geometry {
	return geometry{in: [3]int{1, 1, rows}, out: [3]int{1, 1, rows}, kernel: 1, taps: 1, stride: 1, dilation: 1, divisor: 1}
}

// reversed returns the geometry of the input's gradient.
func (g geometry) reversed() geometry {
	g.in, g.out = g.out, g.in
	g.stride, g.divisor = g.divisor, g.stride
	g.origin = [3]int{-g.origin[0], -g.origin[1], -g.origin[2]}
	g.dilation = -g.dilation
	return g
}

func (g geometry) pixels() int { return sizeOf(g.out[:]) }

// arguments returns those of a Convolve, which go on with the rest.
func (g geometry) arguments(x *array, rest ...int) []int {
	return slices.Concat(g.in[:], g.out[:], g.origin[:], []int{g.kernel, g.stride, g.dilation, g.divisor, x.shape[x.lastAxis()], g.taps}, rest)
}

func (b *builder) convolution(k op.Convolution, x, filter, bias *array, shape []int) *array {
	volume := func(shape []int) [3]int { return [3]int(append([]int{1}, shape...)[len(shape)-3:]) }
	before := -k.Lead * k.Dilation
	g := geometry{
		in: volume(x.shape), out: volume(shape), origin: [3]int{before * flag(len(shape) == 4), before + k.Offset, before},
		kernel: k.Kernel, taps: sizeOf(filter.shape[2:]), stride: k.Stride, dilation: k.Dilation, divisor: 1,
	}
	outputs := filter.shape[0]
	x, bias = b.vectors(x), b.vectors(bias)
	factor := b.permute(b.reshape(filter, outputs, filter.shape[1], g.taps), 2, 1, 0)
	factor = b.vectors(b.window(factor, 1, 0, x.shape[x.lastAxis()]))
	y := b.derived(b.product(g, x, factor, bias, opcodeOf(k.Activation)), func(d *array) {
		b.pass(x, b.product(g.reversed(), d, b.transpose(factor), nil, ""))
		dFactor, dBias := b.filterGradient(g, x, d)
		b.pass(factor, dFactor)
		b.pass(bias, dBias)
	})
	last := len(shape) - 1
	return b.window(b.reshape(y, append(slices.Clone(shape[:last]), bias.size)...), last, 0, outputs)
}

// product returns the patches of x times a factor. bias may be nil, and the activation empty.
func (b *builder) product(g geometry, x, factor, bias *array, activation opcode) *array {
	outputs := factor.shape[factor.lastAxis()]
	arguments := g.arguments(x, outputs, 0, flag(bias != nil), activation.number())
	if bias == nil {
		bias = factor // is not read
	}
	return b.emit(&instruction{
		kernel: convolve, opcode: "CONVOLVE", inputs: valuesOf(x, factor, bias), arguments: arguments,
		pieces: ceil(g.pixels(), tileRows) * ceil(outputs, tileColumns),
	}, append(g.out[:], outputs))[0]
}

// filterGradient returns the transposed patches of x times d, and the sum of d. It splits the pixels among enough groups to fill a GPU.
func (b *builder) filterGradient(g geometry, x, d *array) (dFactor, dBias *array) {
	const leastSpan, enoughGroups = 256, 1024
	terms, outputs := g.taps*x.shape[x.lastAxis()], d.shape[d.lastAxis()]
	tiles := ceil(terms+1, tileRows) * ceil(outputs, tileColumns)
	span := max(ceil(g.pixels(), ceil(enoughGroups, tiles)*tileDepth)*tileDepth, leastSpan)
	splits := ceil(g.pixels(), span)
	parts := b.emit(&instruction{
		kernel: convolve, opcode: "FILTER_GRADIENT", inputs: valuesOf(x, d, d), arguments: g.arguments(x, outputs, span, 0, opcode("").number()),
		pieces: splits * tiles,
	}, []int{splits, terms + 1, outputs})[0]
	total := b.sum(parts, 0)
	return b.window(total, 1, 0, terms), b.window(total, 1, terms, 1)
}
