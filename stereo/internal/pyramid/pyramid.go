// Package pyramid is the kind of network that scores cells of several pixels, and holds the design of the preset "pyramid".
//
// With cells of s x s pixels, the label l stands for the disparity l·s. Both images have the same columns, so the network
// must see far enough to find the disparities of pixels whose match is missing. A first look at each pair chooses the labels.
// After the CRF come a cross-check from the same scores, and a second CRF at full size that places the depth edges.
package pyramid

import (
	"cmp"
	"context"

	"github.com/liftcrf/liftcrf/crf/trws"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/stereo/internal/detail"
	"github.com/liftcrf/liftcrf/stereo/internal/grid"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// Kind is a [kind.Explicit].
type Kind struct {
	*grid.Kind
	stride int
}

// New returns the kind whose cells have a side of stride pixels, at least 2, and whose network needs reach rows of context.
func New(stride, reach int) Kind { return Kind{grid.New(stride, reach), stride} }

// detailPart names the weights of the full-size CRF among a model's numbers.
const detailPart = "detail"

// Traits implements [kind.Kind].
func (k Kind) Traits() kind.Traits {
	t := k.Kind.Traits()
	t.Preset, t.Search = "pyramid", "labels to suit each pair"
	t.BandMemory = 1.2e9 // the network is not cut into bands of its own, so smaller ones keep the process small
	return t
}

// Check implements [kind.Kind].
func (k Kind) Check(m *kind.Model) error {
	if weights := m.Numbers[detailPart]; weights != nil {
		return cmp.Or(detail.Weights(weights).Check(), k.Kind.Check(m))
	}
	return k.Kind.Check(m)
}

// Resolve implements [kind.Kind]. Fast leaves out both CRFs.
func (k Kind) Resolve(m *kind.Model, s kind.Inference) (kind.Inference, error) {
	s, err := k.Kind.Resolve(m, s)
	s.Detail = s.Detail && m.Numbers[detailPart] != nil
	if s.Fast {
		s.Level, s.Detail = "unary", false
	}
	return s, err
}

// Predict implements [kind.Kind].
func (k Kind) Predict(ctx context.Context, j *kind.Job, pair *dataset.Pair) (*kind.Prediction, error) {
	if j.Labels == 0 {
		return k.chooseAndMatch(ctx, *j, pair)
	}
	return k.match(ctx, j, pair)
}

func (k Kind) match(ctx context.Context, j *kind.Job, pair *dataset.Pair) (*kind.Prediction, error) {
	enlarge := func(crop *dataset.Crop, cells *kind.Prediction) (*kind.Prediction, error) {
		return k.enlarge(ctx, j, crop, cells)
	}
	return grid.Match(ctx, j, pair, func(v kind.View) (*kind.Prediction, error) { return k.InBands(ctx, j, v, enlarge) })
}

// Fit implements [kind.Kind]. It also fits the full-size CRF.
func (k Kind) Fit(ctx context.Context, t *kind.Training) error {
	if err := k.Kind.Fit(ctx, t); err != nil {
		return err
	}
	crops, err := k.FittingCrops(t, 64)
	if err != nil {
		return err
	}
	j := &kind.Job{Model: t.Model, Inference: k.Traits().Inference}
	j.Iterations, j.Vote = trws.PredictionIterations, false
	var examples []detail.Example
	for _, crop := range crops {
		cells, err := k.Solve(ctx, j, crop, 0, nil)
		if err != nil {
			return err
		}
		examples = append(examples, detail.NewExample(k.evidenceOf(j, crop, cells)))
	}
	start := detail.Weights(t.Model.Numbers[detailPart])
	if start == nil {
		start = detail.Start()
	}
	fitted, err := start.Fit(ctx, examples)
	if err == nil {
		t.Model.SetNumbers(detailPart, fitted)
	}
	return err
}
