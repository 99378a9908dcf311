package nn

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/liftcrf/liftcrf/nn/internal/layer"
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
	shape := shapeOf(x)
	in, axes := mapOf(shape), len(shape)-1
	k := layer.Convolution{
		Kernel: c.Kernel, Stride: cmp.Or(c.Stride, 1), Dilation: cmp.Or(c.Dilation, 1), Lead: (c.Kernel - 1) / 2, Offset: c.trimmed[0],
		Volume: axes == 3, Activation: c.Activation.finish(), Plain: g.network.arithmetic == Plain, BFloat16: g.network.arithmetic == BFloat16,
	}
	if min(c.Channels, k.Kernel, k.Stride, k.Dilation) < 1 || k.Kernel > mostKernel || max(c.Channels, k.Stride, k.Dilation) > maxChannels {
		panic(fmt.Errorf("nn: the convolution %s has %d channels, kernel %d, stride %d and dilation %d; use a kernel from 1 to %d, and 1 to %d for the others",
			name, c.Channels, k.Kernel, k.Stride, k.Dilation, mostKernel, maxChannels))
	}
	if c.padsBefore {
		k.Lead = c.Kernel / 2
	}
	filterShape := append([]int{c.Channels, in.Channels}, slices.Repeat([]int{c.Kernel}, axes)...)
	if c.Start == nil {
		c.Start = Uniform(c.Activation.bound(sizeOf(filterShape[1:])))
	}
	filter, bias := g.Parameter(name+".weight", c.Start, filterShape...), g.Parameter(name+".bias", nil, c.Channels)

	shape[0] -= c.trimmed[0] + c.trimmed[1]
	for i := range axes {
		shape[i] = (shape[i] + k.Stride - 1) / k.Stride
	}
	shape[axes] = c.Channels
	out := mapOf(shape)
	g.multiplications += int64(sizeOf(shape)) * int64(sizeOf(filterShape[1:])+1)
	workspace := &g.network.workspace
	return g.Apply(Op{
		Name: name, Shape: shape, NeedsInputs: true, activation: k.Activation, gradientInPlace: true, takesSlopes: true,
		Forward: func(c *Call) error {
			k.Forward(workspace, out.With(c.Out), in.With(c.In[0]), layer.Weights{Filter: c.In[1], Bias: c.In[2]})
			return nil
		},
		Backward: func(c *Call) error {
			k.Backward(workspace, out.With(c.DOut), in.With(c.In[0]), c.In[1], layer.Weights{Filter: c.DIn[1], Bias: c.DIn[2]}, c.gradients()[0])
			return nil
		},
	}, x, filter, bias)
}

// bound returns that of uniform weights which keep the variance of so many inputs through the activation.
func (a Activation) bound(inputs int) float64 {
	variance := 1 / float64(inputs)
	if a == ReLU {
		variance *= 2
	}
	return math.Sqrt(3 * variance)
}
