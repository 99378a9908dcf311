package stereo

import (
	"context"
	"fmt"
	"math"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/ibyl"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/trainer"
)

// A Task is the [trainer.PairwiseTask] of stereo. Its items are pairs, its samples crops, and its scores bad3.
type Task struct {
	// Predictor holds the model to train, and validates it.
	Predictor *Predictor

	Crop         Size
	Margin       Margin
	Augmentation dataset.Augmentation

	Training, Validation []*dataset.Entry
	Cache                *dataset.Cache // may be nil

	// Validated, if not nil, sees each validation pair with its prediction, and how many were scored before it.
	Validated func(index int, pair *dataset.Pair, prediction *Prediction) error
}

// Network implements [trainer.Task].
func (t *Task) Network() *nn.Network { return t.Predictor.Model.Network }

// Items implements [trainer.Task].
func (t *Task) Items() int { return len(t.Training) }

// Sample implements [trainer.Task]. Truth beyond the model's labels counts as unknown.
func (t *Task) Sample(item int, seed uint64) (*trainer.Sample, error) {
	model := t.Predictor.Model
	pair, err := t.Cache.Read(t.Training[item])
	if err != nil {
		return nil, err
	}
	size := t.Crop.Within(pair.Left.Width, pair.Left.Height)
	crop := t.Augmentation.Crop(pair, size.Width, size.Height, model.Labels, seed)
	edges, err := model.edges(context.Background(), crop)
	if err != nil {
		return nil, err
	}
	sample := &trainer.Sample{
		Name:  fmt.Sprintf("%s at (%d, %d)", pair.Name, crop.X, crop.Y),
		Input: model.input(crop),
		Loss:  func(node int, margins []float32) { t.Margin.fill(margins, float64(crop.Truth.Pix[node])) },
		Model: func(unaries []float32) *crf.Model { return model.Pairwise.model(crop, unaries, edges) },
		PairwiseGradient: func(truth, solution crf.Labelling) ([]float32, error) {
			return model.pairwiseGradient(crop, edges, truth, solution)
		},
	}
	if crop.Truth != nil {
		sample.Truth, sample.Target = targets(crop, model.Labels)
	}
	return sample, nil
}

// targets returns the nearest label to each pixel's truth, for stage 2, and for stage 1 the truth split between its
// two nearest labels. Stage 1 leaves out pixels whose match lies outside the right image, since no feature could find it.
func targets(crop *dataset.Crop, labels int) (nearest crf.Labelling, split []nn.Entry) {
	nearest = make(crf.Labelling, len(crop.Truth.Pix))
	for i, d := range crop.Truth.Pix {
		if !(d >= 0 && d <= float32(labels-1)) {
			nearest[i] = trainer.Unknown
			continue
		}
		nearest[i] = int32(math.Round(float64(d)))
		if d > float32(crop.X+i%crop.Width) {
			continue
		}
		below := int32(d)
		above := d - float32(below)
		split = append(split, nn.Entry{Pixel: int32(i), Label: below, Value: 1 - above})
		if above > 0 {
			split = append(split, nn.Entry{Pixel: int32(i), Label: below + 1, Value: above})
		}
	}
	return nearest, split
}

// Validate implements [trainer.Task].
func (t *Task) Validate(ctx context.Context) (*trainer.Score, error) {
	var network, withCRF disparity.Score
	var items []float64
	for _, entry := range t.Validation {
		pair, err := t.Cache.Read(entry)
		if err != nil {
			return nil, err
		}
		if pair.Truth == nil {
			continue
		}
		prediction, err := t.Predictor.Predict(ctx, pair)
		if err == nil && t.Validated != nil {
			err = t.Validated(len(items), pair, prediction)
		}
		if err != nil {
			return nil, err
		}
		before, _ := disparity.Compare(prediction.Network, pair.Truth) // Predict has checked the sizes
		after, _ := disparity.Compare(prediction.Disparity, pair.Truth)
		network.Add(before)
		withCRF.Add(after)
		if after.Pixels > 0 {
			items = append(items, float64(after.Bad(3)))
		}
	}
	if withCRF.Pixels == 0 {
		return nil, nil
	}
	return &trainer.Score{Network: float64(network.Bad(3)), CRF: float64(withCRF.Bad(3)), Items: items}, nil
}

// FitPruner gives the model a pruner for prediction, fitted on crops from a few training pairs.
// The one that training uses would not do, since it has seen only loss-augmented unaries.
func (t *Task) FitPruner(ctx context.Context, base crf.Solver, lambda float64) error {
	const pairs, width, height = 4, 512, 128
	model := t.Predictor.Model
	var models []*crf.Model
	for k := range min(pairs, len(t.Training)) {
		pair, err := t.Cache.Read(t.Training[k*len(t.Training)/min(pairs, len(t.Training))])
		if err != nil {
			return err
		}
		m, err := model.crfOf(ctx, pair.RandomCrop(width, height, model.Labels, uint64(k)), nil)
		if err != nil {
			return err
		}
		models = append(models, m)
	}
	var err error
	model.Pruner, err = ibyl.Fit(ctx, models, base, ibyl.Options{Lambda: lambda})
	return err
}
