package nn

import (
	"fmt"

	"gorgonia.org/gorgonia"

	"github.com/liftcrf/liftcrf/nn/internal/op"
)

// GroupNorm gives each group of consecutive channels the mean 0 and the variance 1 over the whole input (Wu and He, 2018).
// It then multiplies each channel by NAME.weight, adds NAME.bias, and applies the activation.
// With a group for each channel it is instance normalisation, and with one group layer normalisation.
func (g *Graph) GroupNorm(name string, x *gorgonia.Node, groups int, a Activation) *gorgonia.Node {
	shape := shapeOf(x)
	channels := shape[len(shape)-1]
	if groups < 1 || channels%groups != 0 {
		panic(fmt.Errorf("nn: %s cannot split %d channels into %d equal groups", name, channels, groups))
	}
	scale, shift := g.Parameter(name+".weight", Constant(1), channels), g.Parameter(name+".bias", nil, channels)
	return g.apply(name, op.GroupNorm{Groups: groups, Activation: a.attribute()}, shape, x, scale, shift)
}

// UnitLength divides each pixel's channels by their Euclidean length, so that a correlation gives cosines.
func (g *Graph) UnitLength(x *gorgonia.Node) *gorgonia.Node {
	return g.apply("unit length", op.UnitLength{}, shapeOf(x), x)
}

// Softmax turns the numbers along the last axis into probabilities.
func (g *Graph) Softmax(x *gorgonia.Node) *gorgonia.Node {
	return g.apply("softmax", op.Softmax{}, shapeOf(x), x)
}
