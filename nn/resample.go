package nn

import (
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/liftcrf/liftcrf/nn/internal/op"
)

// MaxPool shrinks each of the first axes by its factor, and keeps the maximum of each cell. MaxPool(x, 2, 2) halves an image.
// An axis of size n becomes one of ⌈n/factor⌉, so the last cell may be smaller than the others.
func (g *Graph) MaxPool(x *gorgonia.Node, factors ...int) *gorgonia.Node {
	for axis, factor := range factors {
		shape := resized(x, axis, factor)
		shape[axis] = (shape[axis] + factor - 1) / factor
		x = g.apply("max pool", op.MaxPool{Axis: axis, Factor: factor}, shape, x)
	}
	return x
}

// AveragePool is [Graph.MaxPool] with the mean of each cell.
func (g *Graph) AveragePool(x *gorgonia.Node, factors ...int) *gorgonia.Node {
	for axis, factor := range factors {
		old := resized(x, axis, factor)[axis]
		x = g.resample("average pool", x, axis, blends((old+factor-1)/factor, func(j int) op.Blend {
			count := min(factor, old-j*factor)
			return op.Blend{First: j * factor, Weights: slices.Repeat([]float32{1 / float32(count)}, count)}
		}))
	}
	return x
}

// An Interpolation says how [Graph.Upsample] fills in between pixels.
type Interpolation int

// The interpolations.
const (
	Nearest Interpolation = iota // repeats each pixel
	Linear                       // is linear between the pixels' centres, as with PyTorch's align_corners=False
)

// Upsample enlarges the first axes by a factor, and cuts each to its given size. That undoes the shape of a pooling or
// a stride, also where the factor does not divide the size.
func (g *Graph) Upsample(x *gorgonia.Node, how Interpolation, factor int, sizes ...int) *gorgonia.Node {
	for axis, size := range slices.Backward(sizes) { // the first axis is the cheapest, so it gets the most numbers
		x = g.resample("upsampling", x, axis, how.blends(x, axis, factor, size))
	}
	return x
}

// blends returns how each of so many positions is made from an axis of x.
func (how Interpolation) blends(x *gorgonia.Node, axis, factor, size int) []op.Blend {
	old := resized(x, axis, factor)[axis]
	if size < 1 || size > old*factor {
		panic(fmt.Errorf("nn: a factor of %d cannot enlarge an axis of %d to %d", factor, old, size))
	}
	return blends(size, func(j int) op.Blend {
		place := (float32(j)+0.5)/float32(factor) - 0.5
		if how == Nearest || place <= 0 || int(place) >= old-1 {
			return take(j / factor)
		}
		beyond := place - float32(int(place))
		return op.Blend{First: int(place), Weights: []float32{1 - beyond, beyond}}
	})
}

// AddUpsampled returns x plus a smaller image or volume, which is upsampled to x's size along all axes but the channels.
// It saves memory and time over [Graph.Add] and [Graph.Upsample].
func (g *Graph) AddUpsampled(x, small *gorgonia.Node, how Interpolation, factor int) *gorgonia.Node {
	shape, smallShape := spatialShapeOf(x), shapeOf(small)
	last := len(shape) - 1
	if len(smallShape) != len(shape) || smallShape[last] != shape[last] {
		panic(fmt.Errorf("nn: cannot upsample %v to %v", smallShape, shape))
	}
	if of, ok := g.correlations[x]; ok && of.kind.Blends == nil {
		rows := g.Upsample(small, how, factor, shape[0])
		of.kind.Blends, of.inputs = how.blends(rows, 1, factor, shape[1]), append(slices.Clip(of.inputs), rows)
		return g.scoresOf(of)
	}
	if how != Nearest {
		return g.Add(x, g.Upsample(small, how, factor, shape[:last]...))
	}
	for axis, size := range shape[:last] {
		how.blends(small, axis, factor, size) // checks the sizes
	}
	return g.apply("sum with upsampling", op.AddRepeated{Factor: factor}, shape, x, small)
}

var weightOfOne = []float32{1}

func take(position int) op.Blend { return op.Blend{First: position, Weights: weightOfOne} }

func blends(size int, at func(j int) op.Blend) []op.Blend {
	all := make([]op.Blend, size)
	for j := range all {
		all[j] = at(j)
	}
	return all
}

// resample gives an axis new positions, each a blend of the old ones.
func (g *Graph) resample(name string, x *gorgonia.Node, axis int, blends []op.Blend) *gorgonia.Node {
	shape := shapeOf(x)
	shape[axis] = len(blends)
	return g.apply(name, op.Resample{Axis: axis, Blends: blends}, shape, x)
}
