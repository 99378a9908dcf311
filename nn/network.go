// Package nn is the Siamese network that gives a CRF its unaries: convolutions, correlation and softmax.
//
// It is a Gorgonia graph, which Gorgonia differentiates, of ops that run vector kernels on all cores.
// A [Network] collects gradients from [Network.CrossEntropy] and [Network.Backpropagate] until
// [Network.Step] hands them to an [Optimiser]; a [File] stores it as safetensors.
//
// Large images go through in bands of rows, so memory does not grow with their height.
// Results depend on the instruction set and the [Arithmetic], and never on the number of threads.
package nn

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/layer"
)

// A Network is an Architecture with weights. It is not safe for concurrent use.
type Network struct {
	architecture      Architecture
	convolutions      []layer.Convolution
	weights, gradient []float32

	budget    int       // how many numbers the feature maps of one band may hold
	arena     []float32 // those maps
	workspace layer.Workspace
	graph     *graph // the last one used
	entries   []layer.Entry
	unaries   []float32
}

// New returns a network with random weights that depend on the seed alone.
func New(a Architecture, seed uint64) (*Network, error) {
	if err := a.Check(); err != nil {
		return nil, err
	}
	n := newNetwork(a)
	random := rand.New(rand.NewPCG(seed, 0))
	// Features of unit variance would score a match at about the number of channels, and saturate the softmax.
	// Every layer shrinks them a little, so that a match starts at about 4.
	shrink := math.Pow(min(1, 2/math.Sqrt(float64(a.channels(len(a.Layers))))), 1/float64(len(a.Layers)))
	for i, weights := range a.split(n.weights) {
		variance := 1 / float64(a.fanIn(i))
		if a.Layers[i].Activation == ReLU {
			variance *= 2
		}
		bound := float32(shrink * math.Sqrt(3*variance))
		for j := range len(weights) - a.Layers[i].Channels {
			weights[j] = bound * (2*random.Float32() - 1)
		}
	}
	return n, nil
}

// StartNearIdentity shrinks the filter of each 3x3 layer between others that keeps its channels, and adds the identity to it.
// Like a residual connection, that lets fine detail pass through a deep, dilated network from the first step on.
func (n *Network) StartNearIdentity() {
	const shrink = 0.3
	a := n.architecture
	for i, weights := range a.split(n.weights) {
		l := a.Layers[i]
		if i == 0 || i == len(a.Layers)-1 || l.Kernel != 3 || l.Channels != a.channels(i) {
			continue
		}
		for j := range weights {
			weights[j] *= shrink
		}
		for c := range l.Channels {
			weights[(c*l.Channels+c)*9+4]++
		}
	}
}

func newNetwork(a Architecture) *Network {
	a.Layers = slices.Clone(a.Layers)
	n := &Network{architecture: a, weights: make([]float32, a.weightCount()), gradient: make([]float32, a.weightCount()), budget: defaultBudget}
	evenLayers := 0
	for _, l := range a.Layers {
		c := layer.Convolution{Kernel: l.Kernel, Dilation: l.Dilation, Lead: l.Kernel / 2}
		if l.Kernel == 2 {
			c.Lead = evenLayers % 2
			evenLayers++
		}
		n.convolutions = append(n.convolutions, c)
	}
	return n
}

// Architecture returns the network's layers.
func (n *Network) Architecture() Architecture {
	return Architecture{n.architecture.Inputs, slices.Clone(n.architecture.Layers)}
}

// Weights returns the weights themselves, which the caller may change between calls: for each layer
// its filter, as [output][input][row][column], and then its bias.
func (n *Network) Weights() []float32 { return n.weights }

// Gradient returns the gradient collected since the last Step, laid out like Weights. The caller may change it too.
func (n *Network) Gradient() []float32 { return n.gradient }

// Unaries returns -softmax(score) at index pixel*Labels+label, in dst's memory if there is enough.
func (n *Network) Unaries(ctx context.Context, in Input, dst []float32) ([]float32, error) {
	if err := in.check(n.architecture); err != nil {
		return nil, err
	}
	dst = buffer.Resize(dst, in.pixels()*in.Labels)
	for _, b := range n.bands(in, 0, in.Left.Height, false) {
		_, err := n.run(ctx, in, b, func(features layer.Map) (float64, error) {
			b.match(in).Unaries(&n.workspace, dst, features)
			return 0, nil
		})
		if err != nil {
			return nil, err
		}
	}
	return dst, nil
}

// CrossEntropy returns -Σ Value·log softmax(score) over the target's entries, and adds its gradient to Gradient.
func (n *Network) CrossEntropy(in Input, target []Entry) (loss float64, err error) {
	if err := in.check(n.architecture); err != nil {
		return 0, err
	}
	if n.entries, err = in.convert(n.entries[:0], target); err != nil {
		return 0, err
	}
	return n.differentiate(in, layer.CrossEntropy)
}

// Backpropagate computes the unaries and calls loss, which may overwrite them but not keep them, and must not use n.
// From the gradient with respect to the unaries that loss returns, it adds that of the weights to Gradient.
// An error from loss is returned as it is, and leaves Gradient unchanged.
func (n *Network) Backpropagate(in Input, loss func(unaries []float32) ([]Entry, error)) (err error) {
	if err := in.check(n.architecture); err != nil {
		return err
	}
	ask := func() error {
		entries, err := loss(n.unaries)
		if err == nil {
			n.entries, err = in.convert(n.entries[:0], entries)
		}
		return err
	}
	if bands := n.bands(in, 0, in.Left.Height, true); len(bands) == 1 {
		n.unaries = buffer.Resize(n.unaries, in.pixels()*in.Labels)
		_, err := n.run(context.Background(), in, bands[0], func(features layer.Map) (float64, error) {
			bands[0].match(in).Unaries(&n.workspace, n.unaries, features)
			if err := ask(); err != nil {
				return 0, err
			}
			return bands[0].match(in).Differentiate(&n.workspace, features, layer.Linear, n.entries), nil
		})
		return err
	}
	// The loss needs every band's unaries, so the features are computed again for the bands that have a gradient.
	if n.unaries, err = n.Unaries(context.Background(), in, n.unaries); err != nil {
		return err
	}
	if err := ask(); err != nil {
		return err
	}
	_, err = n.differentiate(in, layer.Linear)
	return err
}

// differentiate returns the loss that n.entries define, and adds its gradient. Rows above and below the entries cost nothing.
func (n *Network) differentiate(in Input, loss layer.Loss) (sum float64, err error) {
	if len(n.entries) == 0 {
		return 0, nil
	}
	first, last := int(n.entries[0].Pixel), int(n.entries[len(n.entries)-1].Pixel)
	for _, b := range n.bands(in, first/in.Left.Width, last/in.Left.Width+1, true) {
		part, err := n.run(context.Background(), in, b, func(features layer.Map) (float64, error) {
			return b.match(in).Differentiate(&n.workspace, features, loss, n.entries), nil
		})
		if err != nil {
			return 0, err
		}
		sum += part
	}
	return sum, nil
}
