package grid

import (
	"context"
	"math"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/trws"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// Tune implements [kind.Kind]. It searches for the pairwise weight and the temperature that give the least error
// on training crops, where an error counts up to 3 pixels.
func (k *Kind) Tune(ctx context.Context, t *kind.Training) (weight, temperature float64, err error) {
	const crops = 32
	examples, err := k.FittingCrops(t, crops)
	if err != nil {
		return 0, 0, err
	}
	weights, temperatures := []float64{0.025, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6}, []float64{0.5, 0.7, 1, 1.4}
	losses := make([]float64, len(weights)*len(temperatures))
	tried := *t.Model
	model, solver := k.on(&tried, 0), &trws.Solver{Iterations: trws.PredictionIterations, Fast: true}
	var unaries []float32
	for _, crop := range examples {
		truth := model.cells(crop).Truth.Pix
		for i, temperature := range temperatures {
			model.Pairwise.Weight, model.Temperature = 1, temperature
			m, err := model.crfOf(ctx, crop, unaries)
			if err != nil {
				return 0, 0, err
			}
			unaries = m.Unary
			for j, weight := range weights {
				solution, err := solver.Solve(ctx, scaledEdges(m, weight), nil)
				if err != nil {
					return 0, 0, err
				}
				losses[i*len(weights)+j] += boundedError(m, solution.Labelling, truth, k.stride)
			}
		}
	}
	best := 0
	for i, loss := range losses {
		if loss < losses[best] {
			best = i
		}
	}
	return weights[best%len(weights)], temperatures[best/len(weights)], nil
}

func scaledEdges(m *crf.Model, factor float64) *crf.Model {
	scaled := *m
	scaled.Edges = make([]crf.Edge, len(m.Edges))
	for k, e := range m.Edges {
		e.Weight *= float32(factor)
		scaled.Edges[k] = e
	}
	return &scaled
}

// boundedError sums the errors of a labelling's sub-pixel disparities, in pixels, each up to 3.
func boundedError(m *crf.Model, x crf.Labelling, truth []float32, stride int) (sum float64) {
	for node, label := range x {
		if withinLabels(truth[node], m.Labels()) {
			_, unaries := m.Node(node)
			d, _ := around(label, unaries)
			sum += min(math.Abs(float64(d-truth[node]))*float64(stride), 3)
		}
	}
	return sum
}
