package stereo

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/nn"
)

// newEdgeNetwork returns a network for [Model.Edges] whose outputs start at 0, so that it changes nothing until it learns.
func newEdgeNetwork(seed uint64) (*nn.Network, error) {
	const channels = 16
	network, err := nn.New(nn.Architecture{Inputs: dataset.Channels, Layers: []nn.Layer{
		{Kernel: 3, Channels: channels, Dilation: 1, Activation: nn.ReLU},
		{Kernel: 3, Channels: channels, Dilation: 2, Activation: nn.ReLU},
		{Kernel: 3, Channels: channels, Dilation: 1, Activation: nn.ReLU},
		{Kernel: 1, Channels: directions, Dilation: 1, Activation: nn.None},
	}}, seed)
	if err == nil {
		weights := network.Weights()
		clear(weights[len(weights)-(channels+1)*directions:])
	}
	return network, err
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

// edges returns a crop's edges, with the weights that the pairwise term and the edge network give them, and that network's outputs.
func (m *Model) edges(ctx context.Context, crop *dataset.Crop) (edges []crf.Edge, outputs []float32, err error) {
	edges = m.Pairwise.edges(crop)
	if m.Edges == nil {
		return edges, nil, nil
	}
	if outputs, err = m.Edges.Outputs(ctx, leftOf(crop)); err != nil {
		return nil, nil, err
	} else if len(outputs) != directions*crop.Width*crop.Height {
		return nil, nil, fmt.Errorf("the edge network must have %d outputs at each pixel", directions)
	}
	for k, e := range edges[:gridEdges(crop)] {
		factor, _ := factorOf(outputs[outputOf(e, crop.Width)])
		edges[k].Weight *= factor
	}
	return edges, outputs, nil
}

// The learned weights are the discount, the truncation in units that let it move as fast as the others, and the edge network's.
const (
	discountWeight = iota
	truncationWeight
	edgeWeights

	truncationUnit = 8
)

// PairwiseWeights implements [trainer.PairwiseTask]. Only a model with an edge network has any.
func (t *Task) PairwiseWeights() []float32 {
	m := t.Predictor.Model
	if m.Edges == nil {
		return nil
	}
	return slices.Concat([]float32{float32(m.Pairwise.Discount), float32(m.Pairwise.Truncation / truncationUnit)}, m.Edges.Weights())
}

// SetPairwiseWeights implements [trainer.PairwiseTask].
func (t *Task) SetPairwiseWeights(weights []float32) {
	m := t.Predictor.Model
	m.Pairwise.Discount = float64(min(max(weights[discountWeight], 0), 1))
	m.Pairwise.Truncation = float64(max(weights[truncationWeight], 0)) * truncationUnit
	copy(m.Edges.Weights(), weights[edgeWeights:])
}

// pairwiseGradient returns the derivative of E(truth) - E(solution) by the learned weights.
func (m *Model) pairwiseGradient(crop *dataset.Crop, edges []crf.Edge, outputs []float32, truth, solution crf.Labelling) ([]float32, error) {
	var discount, truncation float64
	byOutput := make([]float32, len(outputs))
	add := func(x crf.Labelling, sign float64) {
		for n, e := range edges {
			if x[e.From] == x[e.To] {
				continue
			}
			weight, distance := sign*float64(e.Weight), m.Pairwise.distance(int(x[e.From]), int(x[e.To]))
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
	clear(m.Edges.Gradient())
	err := m.Edges.BackpropagateOutputs(leftOf(crop), byOutput)
	return slices.Concat([]float32{float32(discount), float32(truncation)}, m.Edges.Gradient()), err
}
