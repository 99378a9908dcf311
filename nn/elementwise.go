package nn

import (
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/liftcrf/liftcrf/nn/internal/op"
)

// An Activation is a function that is applied to each number.
type Activation string

// The activations.
const (
	None Activation = "none"
	ReLU Activation = "relu"
	Tanh Activation = "tanh"
)

func (a Activation) known() bool { return a == None || a == ReLU || a == Tanh }

// attribute returns the activation as an op holds it.
func (a Activation) attribute() op.Activation {
	if a == None {
		return ""
	} else if a != "" && !a.known() {
		panic(fmt.Errorf("nn: there is no activation %q; use %s, %s or %s", a, None, ReLU, Tanh))
	}
	return op.Activation(a)
}

// Activate returns the activation of each number. It is faster to give the activation to the layer before, where that takes one.
func (g *Graph) Activate(x *gorgonia.Node, a Activation) *gorgonia.Node {
	return g.apply(string(a), op.Activate{Activation: a.attribute()}, shapeOf(x), x)
}

func (g *Graph) mapped(x *gorgonia.Node, f op.Function, a, b float32) *gorgonia.Node {
	return g.apply(string(f), op.Map{Function: f, A: a, B: b}, shapeOf(x), x)
}

// Affine returns factor·x + offset.
func (g *Graph) Affine(x *gorgonia.Node, factor, offset float32) *gorgonia.Node {
	return g.mapped(x, op.Affine, factor, offset)
}

// Clamp returns the nearest numbers from low to high.
func (g *Graph) Clamp(x *gorgonia.Node, low, high float32) *gorgonia.Node {
	return g.mapped(x, op.Clamp, low, high)
}

// Inside returns 1 where low < x < high, and 0 elsewhere. It has no gradient.
func (g *Graph) Inside(x *gorgonia.Node, low, high float32) *gorgonia.Node {
	return g.mapped(x, op.Inside, low, high)
}

// Exp returns eˣ, with x clamped to between -30 and 80.
func (g *Graph) Exp(x *gorgonia.Node) *gorgonia.Node { return g.mapped(x, op.Exp, 0, 0) }

// Log returns the natural logarithm of x + offset, which must be positive.
func (g *Graph) Log(x *gorgonia.Node, offset float32) *gorgonia.Node {
	return g.mapped(x, op.Log, offset, 0)
}

// Reciprocal returns 1/(x + offset).
func (g *Graph) Reciprocal(x *gorgonia.Node, offset float32) *gorgonia.Node {
	return g.mapped(x, op.Reciprocal, offset, 0)
}

// Add returns a + b. They have equally many axes, and an axis of size 1 is repeated to the other's size.
// That costs least if it is an axis of b, and the one before the last.
func (g *Graph) Add(a, b *gorgonia.Node) *gorgonia.Node { return g.combine(op.Plus, a, b) }

// Subtract returns a - b. It repeats axes as [Graph.Add] does.
func (g *Graph) Subtract(a, b *gorgonia.Node) *gorgonia.Node { return g.combine(op.Minus, a, b) }

// Multiply returns the product of each number of a with that of b. It repeats axes as [Graph.Add] does.
func (g *Graph) Multiply(a, b *gorgonia.Node) *gorgonia.Node { return g.combine(op.Times, a, b) }

func (g *Graph) combine(o op.Operation, a, b *gorgonia.Node) *gorgonia.Node {
	a = g.broadcast(a, shapeOf(b))
	kind, shape, wanted := op.Combine{Operation: o}, shapeOf(a), shapeOf(a)
	if axis := len(shape) - 2; axis >= 0 && shapeOf(b)[axis] < shape[axis] {
		kind.Repeated, wanted[axis] = true, 1
	}
	return g.apply(string(o), kind, shape, a, g.broadcast(b, wanted))
}

// Sum adds along an axis, and leaves it with size 1.
func (g *Graph) Sum(x *gorgonia.Node, axis int) *gorgonia.Node {
	shape := resized(x, axis, 1)
	shape[axis] = 1
	return g.apply("sum", op.Sum{Axis: axis}, shape, x)
}

// broadcast repeats each axis of x that has size 1 to its wanted size.
func (g *Graph) broadcast(x *gorgonia.Node, wanted []int) *gorgonia.Node {
	own := shapeOf(x)
	if !slices.EqualFunc(own, wanted, func(a, b int) bool { return a == b || a == 1 || b == 1 }) {
		panic(fmt.Errorf("nn: cannot combine the shapes %v and %v number by number", own, wanted))
	}
	for axis, size := range slices.Backward(wanted) {
		if own[axis] < size {
			x = g.Extend(x, axis, 0, size)
		}
	}
	return x
}
