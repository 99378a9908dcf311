package nn

import (
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/liftcrf/liftcrf/nn/internal/op"
)

// Reshape returns the same numbers, in the same memory, with another shape.
func (g *Graph) Reshape(x *gorgonia.Node, shape ...int) *gorgonia.Node {
	if len(shape) == 0 || slices.Min(shape) < 1 || sizeOf(shape) != sizeOf(shapeOf(x)) {
		panic(fmt.Errorf("nn: cannot reshape %v to %v", shapeOf(x), shape))
	}
	return g.apply("reshape", op.View{}, shape, x)
}

// Detach returns x as a constant: no gradient passes through it.
func (g *Graph) Detach(x *gorgonia.Node) *gorgonia.Node {
	return g.apply("detach", op.View{Constant: true}, shapeOf(x), x)
}

// Concat returns the channels of each of its inputs in turn. Their other axes are equal.
func (g *Graph) Concat(first *gorgonia.Node, others ...*gorgonia.Node) *gorgonia.Node {
	return g.concat(len(shapeOf(first))-1, append(gorgonia.Nodes{first}, others...))
}

func (g *Graph) concat(axis int, inputs gorgonia.Nodes) *gorgonia.Node {
	shape := shapeOf(inputs[0])
	for _, x := range inputs[1:] {
		own := shapeOf(x)
		if len(own) != len(shape) || !slices.Equal(own[:axis], shape[:axis]) || !slices.Equal(own[axis+1:], shape[axis+1:]) {
			panic(fmt.Errorf("nn: cannot concatenate %v and %v along axis %d", shapeOf(inputs[0]), own, axis))
		}
		shape[axis] += own[axis]
	}
	return g.apply("concatenation", op.Concat{Axis: axis}, shape, inputs...)
}

// Window returns the positions from one up to another along an axis. Those outside the input are zeros, so it crops and pads.
func (g *Graph) Window(x *gorgonia.Node, axis, from, to int) *gorgonia.Node {
	return g.window(x, op.Window{Axis: axis, From: from}, to-from)
}

// Extend is [Graph.Window], but a position outside the input repeats the nearest one inside.
func (g *Graph) Extend(x *gorgonia.Node, axis, from, to int) *gorgonia.Node {
	return g.window(x, op.Window{Axis: axis, From: from, Extend: true}, to-from)
}

func (g *Graph) window(x *gorgonia.Node, kind op.Window, size int) *gorgonia.Node {
	shape := resized(x, kind.Axis, size)
	if kind.From == 0 && size == shape[kind.Axis] {
		return x
	}
	shape[kind.Axis] = size
	return g.apply("window", kind, shape, x)
}

// resized returns the shape of x, after checking an axis and a factor or size that is meant for it.
func resized(x *gorgonia.Node, axis, setting int) []int {
	shape := shapeOf(x)
	if axis < 0 || axis >= len(shape) || setting < 1 {
		panic(fmt.Errorf("nn: cannot resample axis %d of %v with the factor or size %d", axis, shape, setting))
	}
	return shape
}
