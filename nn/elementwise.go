package nn

import (
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/liftcrf/liftcrf/nn/internal/kernel"
	"github.com/liftcrf/liftcrf/nn/internal/layer"
)

// An Activation is a function that is applied to each number.
type Activation string

// The activations.
const (
	None Activation = "none"
	ReLU Activation = "relu"
	Tanh Activation = "tanh"
)

var finishes = map[Activation]kernel.Finish{None: kernel.Linear, ReLU: kernel.ReLU, Tanh: kernel.Tanh}

func (a Activation) finish() kernel.Finish {
	finish, known := finishes[a]
	if !known && a != "" {
		panic(fmt.Errorf("nn: there is no activation %q; use %s, %s or %s", a, None, ReLU, Tanh))
	}
	return finish
}

// Activate returns the activation of each number. It is faster to give the activation to the layer before, where that takes one.
func (g *Graph) Activate(x *gorgonia.Node, a Activation) *gorgonia.Node {
	finish := a.finish()
	return g.Apply(Op{Name: string(a), Shape: shapeOf(x), InPlace: true, activation: finish, passesGradient: 1, Forward: func(c *Call) error {
		layer.Activate(finish, c.Out, c.In[0])
		return nil
	}}, x)
}

// Add returns a + b. They have equally many axes, and an axis of size 1 is repeated to the other's size.
func (g *Graph) Add(a, b *gorgonia.Node) *gorgonia.Node {
	a, b = g.broadcast(a, shapeOf(b)), g.broadcast(b, shapeOf(a))
	return g.Apply(sum(shapeOf(a)), a, b)
}

func sum(shape []int) Op {
	return Op{Name: "sum", Shape: shape, InPlace: true, passesGradient: 2, Forward: func(c *Call) error {
		layer.Add(c.Out, c.In[0], c.In[1])
		return nil
	}}
}

// Multiply returns the product of each number of a with that of b. It repeats axes as [Graph.Add] does.
func (g *Graph) Multiply(a, b *gorgonia.Node) *gorgonia.Node {
	// The op itself repeats b along the axis before the channels, as a gate on a volume needs.
	a = g.broadcast(a, shapeOf(b))
	shape, repeated := shapeOf(a), shapeOf(a)
	along := layer.Axis{Size: 1, Inner: sizeOf(shape)}
	if last := len(shape) - 1; last > 0 && shapeOf(b)[last-1] == 1 {
		along, repeated[last-1] = layer.Axis{Size: shape[last-1], Inner: shape[last]}, 1
	}
	return g.Apply(Op{
		Name: "product", Shape: shape, InPlace: true, NeedsInputs: true,
		Forward: func(c *Call) error {
			along.Multiply(c.Out, c.In[0], c.In[1])
			return nil
		},
		Backward: func(c *Call) error {
			if c.DIn[0] != nil {
				along.Multiply(c.DIn[0], c.DOut, c.In[1])
			}
			if c.DIn[1] != nil {
				along.SumProducts(c.DIn[1], c.DOut, c.In[0])
			}
			return nil
		},
	}, a, g.broadcast(b, repeated))
}

// broadcast repeats each axis of x that has size 1 to its wanted size.
func (g *Graph) broadcast(x *gorgonia.Node, wanted []int) *gorgonia.Node {
	own := shapeOf(x)
	if !slices.EqualFunc(own, wanted, func(a, b int) bool { return a == b || a == 1 || b == 1 }) {
		panic(fmt.Errorf("nn: cannot combine the shapes %v and %v number by number", own, wanted))
	}
	for axis, size := range slices.Backward(wanted) {
		if own[axis] < size {
			x = g.resample("repeat", x, axis, slices.Repeat([]layer.Blend{take(0)}, size))
		}
	}
	return x
}

// Concat returns the channels of each of its inputs in turn. Their other axes are equal.
func (g *Graph) Concat(first *gorgonia.Node, others ...*gorgonia.Node) *gorgonia.Node {
	inputs, shape := append(gorgonia.Nodes{first}, others...), shapeOf(first)
	last := len(shape) - 1
	var parts []layer.Map
	var starts []int
	var whole layer.Map
	for _, x := range inputs {
		own := shapeOf(x)
		if !slices.Equal(own[:len(own)-1], shape[:last]) {
			panic(fmt.Errorf("nn: cannot concatenate the channels of %v and %v", shape, own))
		}
		parts, starts = append(parts, layer.Map{Channels: own[last]}), append(starts, whole.Channels)
		whole.Channels += own[last]
	}
	shape[last] = whole.Channels
	return g.Apply(Op{
		Name: "concatenation", Shape: shape,
		Forward: func(c *Call) error {
			for i, p := range parts {
				layer.CopyChannels(whole.With(c.Out), starts[i], p.With(c.In[i]), 0, p.Channels)
			}
			return nil
		},
		Backward: func(c *Call) error {
			for i, p := range parts {
				if c.DIn[i] != nil {
					layer.CopyChannels(p.With(c.DIn[i]), 0, whole.With(c.DOut), starts[i], p.Channels)
				}
			}
			return nil
		},
	}, inputs...)
}
