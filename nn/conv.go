package nn

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/liftcrf/liftcrf/nn/internal/op"
)

// A Conv is the settings of a convolution with a bias. Kernel, Stride and Dilation hold for each axis but the channels.
type Conv struct {
	Channels         int // of the output
	Kernel           int
	Stride, Dilation int        // 0 stands for 1
	Activation       Activation // "" stands for None

	// Start gives the filter's first values. If it is nil, they keep the variance of the input (He et al., 2015).
	Start Initialiser

	padsBefore bool   // a kernel of even size pads more before the image than after it
	trimmed    [2]int // rows at the top and at the bottom that get no output
}

// Conv returns the 2D convolution of an image, or the 3D one of a volume. Its parameters are NAME.weight and NAME.bias,
// shaped as in PyTorch. The input is padded with zeros, so that an axis of size n becomes one of ⌈n/Stride⌉.
// A kernel of even size pads more after the input than before it.
func (g *Graph) Conv(name string, x *gorgonia.Node, c Conv) *gorgonia.Node {
	const mostKernel = 31
	shape := spatialShapeOf(x)
	axes := len(shape) - 1
	k := op.Convolution{
		Kernel: c.Kernel, Stride: cmp.Or(c.Stride, 1), Dilation: cmp.Or(c.Dilation, 1), Lead: (c.Kernel - 1) / 2, Offset: c.trimmed[0],
		Activation: c.Activation.attribute(),
	}
	if min(c.Channels, k.Kernel, k.Stride, k.Dilation) < 1 || k.Kernel > mostKernel || max(c.Channels, k.Stride, k.Dilation) > maxChannels {
		panic(fmt.Errorf("nn: the convolution %s has %d channels, kernel %d, stride %d and dilation %d; use a kernel from 1 to %d, and 1 to %d for the others",
			name, c.Channels, k.Kernel, k.Stride, k.Dilation, mostKernel, maxChannels))
	}
	if c.padsBefore {
		k.Lead = c.Kernel / 2
	}
	filterShape := append([]int{c.Channels, shape[axes]}, slices.Repeat([]int{c.Kernel}, axes)...)
	if c.Start == nil {
		c.Start = Uniform(c.Activation.bound(sizeOf(filterShape[1:])))
	}
	filter, bias := g.Parameter(name+".weight", c.Start, filterShape...), g.Parameter(name+".bias", nil, c.Channels)

	shape[0] -= c.trimmed[0] + c.trimmed[1]
	for i := range axes {
		shape[i] = (shape[i] + k.Stride - 1) / k.Stride
	}
	shape[axes] = c.Channels
	return g.apply(name, k, shape, x, filter, bias)
}

// bound returns that of uniform weights which keep the variance of so many inputs through the activation.
func (a Activation) bound(inputs int) float64 {
	variance := 1 / float64(inputs)
	if a == ReLU {
		variance *= 2
	}
	return math.Sqrt(3 * variance)
}
