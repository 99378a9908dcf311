package nn

import (
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/liftcrf/liftcrf/nn/internal/layer"
)

// MaxPool shrinks each of the first axes by its factor, and keeps the maximum of each cell. MaxPool(x, 2, 2) halves an image.
// An axis of size n becomes one of ⌈n/factor⌉, so the last cell may be smaller than the others.
func (g *Graph) MaxPool(x *gorgonia.Node, factors ...int) *gorgonia.Node {
	for axis, factor := range factors {
		shape, a := axisOf(x, axis, factor)
		shape[axis] = (a.Size + factor - 1) / factor
		x = g.Apply(Op{
			Name: "max pool", Shape: shape, NeedsInputs: true, gradientInPlace: true,
			Forward: func(c *Call) error {
				a.MaxPool(c.Out, c.In[0], factor)
				return nil
			},
			Backward: func(c *Call) error {
				a.MaxPoolBackward(c.DIn[0], c.In[0], c.DOut, factor)
				return nil
			},
		}, x)
	}
	return x
}

// AveragePool is [Graph.MaxPool] with the mean of each cell.
func (g *Graph) AveragePool(x *gorgonia.Node, factors ...int) *gorgonia.Node {
	for axis, factor := range factors {
		_, a := axisOf(x, axis, factor)
		x = g.resample("average pool", x, axis, blends((a.Size+factor-1)/factor, func(j int) layer.Blend {
			count := min(factor, a.Size-j*factor)
			return layer.Blend{First: j * factor, Weights: slices.Repeat([]float32{1 / float32(count)}, count)}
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
func (how Interpolation) blends(x *gorgonia.Node, axis, factor, size int) []layer.Blend {
	_, a := axisOf(x, axis, factor)
	if size < 1 || size > a.Size*factor {
		panic(fmt.Errorf("nn: a factor of %d cannot enlarge an axis of %d to %d", factor, a.Size, size))
	}
	return blends(size, func(j int) layer.Blend {
		place := (float32(j)+0.5)/float32(factor) - 0.5
		if how == Nearest || place <= 0 || int(place) >= a.Size-1 {
			return take(j / factor)
		}
		beyond := place - float32(int(place))
		return layer.Blend{First: int(place), Weights: []float32{1 - beyond, beyond}}
	})
}

// AddUpsampled returns x plus a smaller image or volume, which is upsampled to x's size along all axes but the channels.
// It saves memory and time over [Graph.Add] and [Graph.Upsample].
func (g *Graph) AddUpsampled(x, small *gorgonia.Node, how Interpolation, factor int) *gorgonia.Node {
	shape, smallShape := shapeOf(x), shapeOf(small)
	last := len(shape) - 1
	if len(smallShape) != len(shape) || smallShape[last] != shape[last] {
		panic(fmt.Errorf("nn: cannot upsample %v to %v", smallShape, shape))
	}
	if of, ok := g.correlations[x]; ok && of.match.Blends == nil {
		rows := g.Upsample(small, how, factor, shape[0])
		of.match.Prior, of.match.Blends, of.inputs = mapOf(rows.Shape()), how.blends(rows, 1, factor, shape[1]), append(slices.Clip(of.inputs), rows)
		return g.scoresOf(of)
	}
	if how != Nearest {
		return g.Add(x, g.Upsample(small, how, factor, shape[:last]...))
	}
	for axis, size := range shape[:last] {
		how.blends(small, axis, factor, size) // checks the sizes
	}
	large, repeated := mapOf(shape), mapOf(smallShape)
	return g.Apply(Op{
		Name: "sum with upsampling", Shape: shape, InPlace: true, passesGradient: 1,
		Forward: func(c *Call) error {
			layer.AddRepeated(large.With(c.Out), large.With(c.In[0]), repeated.With(c.In[1]), factor)
			return nil
		},
		Backward: func(c *Call) error {
			layer.SumRepeated(repeated.With(c.DIn[1]), large.With(c.DOut), factor)
			return nil
		},
	}, x, small)
}

// Window returns the positions from one up to another along an axis. Those outside the input are zeros, so it crops and pads.
func (g *Graph) Window(x *gorgonia.Node, axis, from, to int) *gorgonia.Node {
	_, a := axisOf(x, axis, to-from)
	return g.resample("window", x, axis, blends(to-from, func(j int) layer.Blend {
		if from+j < 0 || from+j >= a.Size {
			return layer.Blend{}
		}
		return take(from + j)
	}))
}

// axisOf returns x's shape and one of its axes, after checking a factor or size that is meant for that axis.
func axisOf(x *gorgonia.Node, axis, setting int) ([]int, layer.Axis) {
	shape := shapeOf(x)
	if axis < 0 || axis >= len(shape) || setting < 1 {
		panic(fmt.Errorf("nn: cannot resample axis %d of %v with the factor or size %d", axis, shape, setting))
	}
	return shape, layer.Axis{Size: shape[axis], Inner: sizeOf(shape[axis+1:])}
}

var weightOfOne = []float32{1}

func take(position int) layer.Blend { return layer.Blend{First: position, Weights: weightOfOne} }

func blends(size int, at func(j int) layer.Blend) []layer.Blend {
	all := make([]layer.Blend, size)
	for j := range all {
		all[j] = at(j)
	}
	return all
}

// resample gives an axis new positions, each a blend of the old ones.
func (g *Graph) resample(name string, x *gorgonia.Node, axis int, blends []layer.Blend) *gorgonia.Node {
	shape, from := axisOf(x, axis, len(blends))
	shape[axis] = len(blends)
	to, transposed := layer.Axis{Size: len(blends), Inner: from.Inner}, layer.Transposed(blends, from.Size)
	return g.Apply(Op{
		Name: name, Shape: shape,
		Forward: func(c *Call) error {
			from.Resample(c.Out, c.In[0], blends)
			return nil
		},
		Backward: func(c *Call) error {
			to.Resample(c.DIn[0], c.DOut, transposed)
			return nil
		},
	}, x)
}
