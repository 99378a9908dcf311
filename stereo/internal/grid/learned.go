package grid

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// NewEdges implements [kind.Explicit]. The outputs start at 0, so that the network changes nothing until it learns.
func (*Kind) NewEdges(seed uint64) (*nn.Network, error) {
	const channels = 16
	network, err := nn.New(nn.Architecture{Inputs: dataset.Channels, Layers: []nn.Layer{
		{Kernel: 3, Channels: channels, Dilation: 1, Activation: nn.ReLU},
		{Kernel: 3, Channels: channels, Dilation: 2, Activation: nn.ReLU},
		{Kernel: 3, Channels: channels, Dilation: 1, Activation: nn.ReLU},
		{Kernel: 1, Channels: directions, Dilation: 1, Activation: nn.None},
	}}, seed)
	if err != nil {
		return nil, err
	}
	weights := network.Weights()
	clear(weights[len(weights)-(channels+1)*directions:])
	return network, network.SetWeights(weights)
}

// The edge network has two outputs at each pixel: for the edge to its right, and for the one below.
const directions = 2

func outputOf(e crf.Edge, width int) int {
	if int(e.To-e.From) == width {
		return directions*int(e.From) + 1
	}
	return directions * int(e.From)
}

// factorOf turns an output into the factor on its edge's weight, and gives the slope of that factor's logarithm.
// The factor is bounded, since the solver fails on very stiff edges, and its errors then stiffen them further.
func factorOf(output float32) (factor, slope float32) {
	const bound = 1.5
	t := math.Tanh(float64(output) / bound)
	return float32(math.Exp(bound * t)), float32(1 - t*t)
}

// edgeOutputs returns the edge network's, or nil if the model has none.
func (m model) edgeOutputs(ctx context.Context, cells *dataset.Crop) ([]float32, error) {
	if m.Edges == nil {
		return nil, nil
	}
	heads, err := m.Edges.Heads(ctx, nn.Input{Left: leftOf(cells)})
	if err == nil && len(heads[nn.Scores].Data) != directions*cells.Width*cells.Height {
		err = fmt.Errorf("the edge network must have %d outputs at each pixel", directions)
	}
	return heads[nn.Scores].Data, err
}

// edges returns the cells' edges, with the weights that the pairwise term and the edge network's outputs give them.
func (m model) edges(cells *dataset.Crop, outputs []float32) []crf.Edge {
	edges := term(m.Pairwise).edges(cells)
	if outputs == nil {
		return edges
	}
	for k, e := range edges[:gridEdges(cells)] {
		factor, _ := factorOf(outputs[outputOf(e, cells.Width)])
		edges[k].Weight *= factor
	}
	return edges
}

// The learned weights are the discount, the truncation in units that let it move as fast as the others, and the edge network's.
const (
	discountWeight = iota
	truncationWeight
	edgeWeights

	truncationUnit = 8
)

// PairwiseWeights implements [kind.Explicit]. Only a model with an edge network has any.
func (*Kind) PairwiseWeights(m *kind.Model) []float32 {
	if m.Edges == nil {
		return nil
	}
	return slices.Concat([]float32{float32(m.Pairwise.Discount), float32(m.Pairwise.Truncation / truncationUnit)}, m.Edges.Weights())
}

// SetPairwiseWeights implements [kind.Explicit].
func (*Kind) SetPairwiseWeights(m *kind.Model, weights []float32) {
	m.Pairwise.Discount = float64(min(max(weights[discountWeight], 0), 1))
	m.Pairwise.Truncation = float64(max(weights[truncationWeight], 0)) * truncationUnit
	_ = m.Edges.SetWeights(weights[edgeWeights:]) // there are as many as PairwiseWeights gave
}

// pairwiseGradient returns the derivative of E(truth) - E(solution) by the learned weights.
func (m model) pairwiseGradient(crop *dataset.Crop, edges []crf.Edge, outputs []float32, truth, solution crf.Labelling) ([]float32, error) {
	var discount, truncation float64
	byOutput := make([]float32, len(outputs))
	add := func(x crf.Labelling, sign float64) {
		for n, e := range edges {
			if x[e.From] == x[e.To] {
				continue
			}
			weight, distance := sign*float64(e.Weight), term(m.Pairwise).distance(int(x[e.From]), int(x[e.To]))
			if n < gridEdges(crop) { // the network weighs no others
				k := outputOf(e, crop.Width)
				_, slope := factorOf(outputs[k])
				byOutput[k] += slope * float32(weight*distance)
			}
			if distance < m.Pairwise.Truncation {
				discount -= weight
			} else {
				truncation += weight * truncationUnit
			}
		}
	}
	add(truth, 1)
	add(solution, -1)
	m.Edges.ZeroGradient()
	err := m.Edges.BackpropagateHeads(context.Background(), nn.Input{Left: leftOf(crop)}, func(_, gradients map[string]nn.Array) error {
		copy(gradients[nn.Scores].Data, byOutput)
		return nil
	})
	return slices.Concat([]float32{float32(discount), float32(truncation)}, m.Edges.Gradient()), err
}
