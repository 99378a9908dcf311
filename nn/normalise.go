package nn

import (
	"fmt"

	"gorgonia.org/gorgonia"

	"github.com/liftcrf/liftcrf/nn/internal/layer"
)

// GroupNorm gives each group of consecutive channels the mean 0 and the variance 1 over the whole input (Wu and He, 2018).
// It then multiplies each channel by NAME.weight, adds NAME.bias, and applies the activation.
// With a group for each channel it is instance normalisation, and with one group layer normalisation.
func (g *Graph) GroupNorm(name string, x *gorgonia.Node, groups int, a Activation) *gorgonia.Node {
	shape := shapeOf(x)
	norm := layer.GroupNorm{Channels: shape[len(shape)-1], Groups: groups, Activation: a.finish()}
	if groups < 1 || norm.Channels%groups != 0 {
		panic(fmt.Errorf("nn: %s cannot split %d channels into %d equal groups", name, norm.Channels, groups))
	}
	return g.Apply(Op{
		Name: name, Shape: shape, InPlace: true, NeedsInputs: true, activation: norm.Activation, gradientInPlace: true,
		Forward: func(c *Call) error {
			norm.Forward(c.Out, c.In[0], c.In[1], c.In[2])
			return nil
		},
		Backward: func(c *Call) error {
			norm.Backward(c.DIn[0], c.DIn[1], c.DIn[2], c.DOut, c.In[0], c.In[1])
			return nil
		},
	}, x, g.Parameter(name+".weight", Constant(1), norm.Channels), g.Parameter(name+".bias", nil, norm.Channels))
}

// UnitLength divides each pixel's channels by their Euclidean length, so that a correlation gives cosines.
func (g *Graph) UnitLength(x *gorgonia.Node) *gorgonia.Node {
	shape := shapeOf(x)
	channels := shape[len(shape)-1]
	return g.Apply(Op{
		Name: "unit length", Shape: shape, InPlace: true, NeedsInputs: true, gradientInPlace: true,
		Forward: func(c *Call) error {
			layer.UnitLength(c.Out, c.In[0], channels)
			return nil
		},
		Backward: func(c *Call) error {
			layer.UnitLengthBackward(c.DIn[0], c.In[0], c.DOut, channels)
			return nil
		},
	}, x)
}

// Softmax turns the numbers along the last axis into probabilities.
func (g *Graph) Softmax(x *gorgonia.Node) *gorgonia.Node {
	shape, workspace := shapeOf(x), &g.network.workspace
	labels := shape[len(shape)-1]
	rows := sizeOf(shape[:min(1, len(shape)-1)])
	match := layer.Match{Left: mapOf([]int{rows, sizeOf(shape) / rows / labels, labels}), Labels: labels}
	return g.Apply(Op{
		Name: "softmax", Shape: shape, InPlace: true, NeedsOutput: true,
		Forward: func(c *Call) error {
			match.With(c.In).Softmax(workspace, c.Out, 1)
			return nil
		},
		Backward: func(c *Call) error {
			layer.SoftmaxBackward(c.DIn[0], c.Out, c.DOut, labels)
			return nil
		},
	}, x)
}
