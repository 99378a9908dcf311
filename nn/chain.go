package nn

import (
	"fmt"
	"math"
	"slices"

	"gorgonia.org/gorgonia"
)

func init() { Register[Architecture]("chain") }

// New returns the network of a chain, with random weights that depend on the seed alone.
func New(a Architecture, seed uint64) (*Network, error) {
	return NewNetwork(Architecture{a.Inputs, slices.Clone(a.Layers)}, seed)
}

// Build implements [Design]. The scores of a pair are the correlation of its features, and those of one image are its features.
func (a Architecture) Build(g *Graph) {
	if err := a.Check(); err != nil {
		panic(err)
	}
	scores := a.features(g, Left)
	if g.Has(Right) {
		scores = g.Correlate(scores, a.features(g, Right), g.Labels(), g.Outside())
	}
	g.Head(Scores, scores)
}

// features takes an image through the layers. Of a band's margins, each layer computes only the rows that later ones read.
func (a Architecture) features(g *Graph, image string) *gorgonia.Node {
	// Features of unit variance would score a match at about the number of channels, and saturate the softmax.
	// Every layer shrinks them a little, so that a match starts at about 4.
	shrink := math.Pow(min(1, 2/math.Sqrt(float64(a.channels(len(a.Layers))))), 1/float64(len(a.Layers)))
	x, margins := g.Image(image, a.Inputs), g.margins
	for i, l := range a.Layers {
		c := Conv{
			Channels: l.Channels, Kernel: l.Kernel, Dilation: l.Dilation, Activation: l.Activation,
			Start: Uniform(shrink * l.Activation.bound(a.fanIn(i))), padsBefore: a.padsBefore(i),
		}
		for side, needed := range a.reachFrom(i + 1) {
			c.trimmed[side] = max(margins[side]-needed, 0)
			margins[side] -= c.trimmed[side]
		}
		x = g.Conv(fmt.Sprint("layers.", i), x, c)
	}
	return x
}

// padsBefore reports whether an odd number of 2x2 layers come before the ith, so that it is that one's turn.
func (a Architecture) padsBefore(i int) (turn bool) {
	for _, l := range a.Layers[:i] {
		turn = turn != (l.Kernel == 2)
	}
	return turn
}

// reachFrom returns how many rows above and below a pixel the layers from the first on read.
func (a Architecture) reachFrom(first int) (rows [2]int) {
	turn := a.padsBefore(first)
	for _, l := range a.Layers[first:] {
		above := (l.Kernel - 1) / 2
		if turn {
			above = l.Kernel / 2
		}
		rows[0], rows[1] = rows[0]+above*l.Dilation, rows[1]+(l.Kernel-1-above)*l.Dilation
		turn = turn != (l.Kernel == 2)
	}
	return rows
}

// StartNearIdentity shrinks the filter of each 3x3 layer of a chain that lies between others and keeps its channels, and adds
// the identity to it. Like a residual connection, that lets fine detail pass through a deep, dilated network from the first step on.
func (n *Network) StartNearIdentity() {
	const shrink = 0.3
	_ = n.fetch()
	defer n.weightsChanged()
	a, _ := n.design.(Architecture)
	for i, l := range a.Layers {
		if i == 0 || i == len(a.Layers)-1 || l.Kernel != 3 || l.Channels != a.channels(i) {
			continue
		}
		filter, bias := n.parameters[2*i].Values, n.parameters[2*i+1].Values
		for _, weights := range [][]float32{filter, bias} {
			for j := range weights {
				weights[j] *= shrink
			}
		}
		for c := range l.Channels {
			filter[(c*l.Channels+c)*9+4]++
		}
	}
}
