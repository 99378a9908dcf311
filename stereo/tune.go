package stereo

import (
	"context"
	"errors"
	"math"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/trws"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/stereo/internal/detail"
)

// fittingCrops returns crops with truth, from pairs all over the training set. They are augmented, which makes them
// nearly as hard for the network as pairs that it has not seen.
func (t *Task) fittingCrops(count int) (crops []*dataset.Crop, err error) {
	for k := range count {
		crop, err := t.draw(k*len(t.Training)/count, uint64(k))
		if err != nil {
			return nil, err
		}
		if crop.Truth != nil {
			crops = append(crops, crop.Crop)
		}
	}
	return crops, nil
}

// Tune implements [trainer.TunedTask]. It searches for the pairwise weight and the temperature that give the least error
// on training crops, where an error counts up to 3 pixels.
func (t *Task) Tune(ctx context.Context) ([]float64, error) {
	const crops = 32
	examples, err := t.fittingCrops(crops)
	if err != nil {
		return nil, err
	}
	weights, temperatures := []float64{0.025, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6}, []float64{0.5, 0.7, 1, 1.4}
	losses := make([]float64, len(weights)*len(temperatures))
	model, solver := *t.Predictor.Model, &trws.Solver{Iterations: trws.PredictionIterations, Fast: true}
	var unaries []float32
	for _, crop := range examples {
		truth := model.cells(crop).Truth.Pix
		for k, temperature := range temperatures {
			model.Pairwise.Weight, model.Temperature = 1, temperature
			m, err := model.crfOf(ctx, crop, unaries)
			if err != nil {
				return nil, err
			}
			unaries = m.Unary
			for j, weight := range weights {
				solution, err := solver.Solve(ctx, scaledEdges(m, weight), nil)
				if err != nil {
					return nil, err
				}
				losses[k*len(weights)+j] += boundedError(m, solution.Labelling, truth, model.stride())
			}
		}
	}
	best := 0
	for i, loss := range losses {
		if loss < losses[best] {
			best = i
		}
	}
	return []float64{weights[best%len(weights)], temperatures[best/len(weights)]}, nil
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

// SetTuning implements [trainer.TunedTask].
func (t *Task) SetTuning(values []float64) error {
	if len(values) != 2 || !usable(values...) {
		return errors.New("the tuning is not a pairwise weight and a temperature")
	}
	t.Predictor.Model.Pairwise.Weight, t.Predictor.Model.Temperature = values[0], values[1]
	return nil
}

// FitDetail gives a strided model the weights of its full-size CRF, fitted on training crops. It leaves any other as it is.
func (t *Task) FitDetail(ctx context.Context) error {
	const crops = 64
	model := t.Predictor.Model
	if model.stride() == 1 {
		return nil
	}
	drawn, err := t.fittingCrops(crops)
	if err != nil {
		return err
	}
	p := &Predictor{Model: model, Solver: &trws.Solver{Iterations: trws.PredictionIterations}, Subpixel: true, CrossCheck: true, Detail: true}
	var examples []detail.Example
	for _, crop := range drawn {
		cells, err := p.solve(ctx, model, crop, nil, false)
		if err != nil {
			return err
		}
		examples = append(examples, detail.NewExample(p.evidenceOf(model, crop, cells)))
	}
	start := detail.Weights(model.Detail)
	if start == nil {
		start = detail.Start()
	}
	fitted, err := start.Fit(ctx, examples)
	if err == nil {
		model.Detail = fitted
	}
	return err
}
