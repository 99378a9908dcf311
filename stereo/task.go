package stereo

import (
	"context"
	"errors"
	"image"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/memory"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/stereo/kind"
	"github.com/liftcrf/liftcrf/trainer"
)

// A Task is the [trainer.Task] of stereo. Its items are pairs, its samples crops, and its scores bad3.
type Task struct {
	// Predictor holds the model to train, and validates it. Its pairwise term follows the model's.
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

func (t *Task) training() *kind.Training {
	return &kind.Training{Model: t.Predictor.Model.data(), Crop: t.Crop, Margin: t.Margin, Augmentation: t.Augmentation, Pairs: t.Training, Cache: t.Cache}
}

// Sample implements [trainer.Task].
func (t *Task) Sample(item int, seed uint64) (*trainer.Sample, error) {
	return t.Predictor.Model.kind().Sample(t.training(), item, seed)
}

// SamplesConcurrently is as in [trainer.Task].
func (*Task) SamplesConcurrently() bool { return true }

// Tune is as in [trainer.Task]. The values are the pairwise weight and the temperature.
func (t *Task) Tune(ctx context.Context) ([]float64, error) {
	weight, temperature, err := t.Predictor.Model.kind().Tune(ctx, t.training())
	return []float64{weight, temperature}, err
}

// SetTuning is as in [trainer.Task].
func (t *Task) SetTuning(values []float64) error {
	if len(values) != 2 {
		return errors.New("the tuning is not a pairwise weight and a temperature")
	}
	m := t.Predictor.Model
	m.Pairwise.Weight, m.Temperature = values[0], values[1]
	t.Predictor.Pairwise = m.Pairwise
	return m.check()
}

// PairwiseWeights is as in [trainer.Task].
func (t *Task) PairwiseWeights() []float32 {
	if explicit, ok := t.Predictor.Model.kind().(kind.Explicit); ok {
		return explicit.PairwiseWeights(t.Predictor.Model.data())
	}
	return nil
}

// SetPairwiseWeights is as in [trainer.Task].
func (t *Task) SetPairwiseWeights(weights []float32) {
	m := t.Predictor.Model
	if explicit, ok := m.kind().(kind.Explicit); ok {
		explicit.SetPairwiseWeights(m.data(), weights)
		t.Predictor.Pairwise = m.Pairwise
	}
}

// Fit gives the trained model the parts that only prediction needs, such as a pruner with this λ, and settles how it is solved.
func (t *Task) Fit(ctx context.Context, lambda float64) error {
	m, training := t.Predictor.Model, t.training()
	training.HeldOut, training.Lambda = t.Validation, lambda
	err := m.kind().Fit(ctx, training)
	t.Predictor.Solving = m.Solving
	return err
}

// Needs is the memory that training takes.
type Needs struct {
	CRF     memory.Bytes // a crop's, with its solver
	Network memory.Bytes // in a step
	Fitting memory.Bytes // all that [Task.Fit] adds
}

// Needs returns the memory for crops of a size, from pairs that are no larger than pair. With quick it counts only the CRF.
func (t *Task) Needs(crop, pair Size, quick bool) (n Needs, err error) {
	m, k := t.Predictor.Model.data(), t.Predictor.Model.kind()
	size, fitted := image.Pt(crop.Width, crop.Height), k.Traits().FitCrop
	n.CRF = k.CRFMemory(m, size, m.Labels)
	if quick {
		return n, nil
	}
	if n.Network, err = k.NetworkMemory(m, size, m.Labels, true); err != nil || fitted == (image.Point{}) {
		return n, err
	}
	fitted = image.Pt(min(fitted.X, pair.Width), min(fitted.Y, pair.Height))
	network, err := k.NetworkMemory(m, fitted, m.Labels, false)
	n.Fitting = network + 3*k.CRFMemory(m, fitted, m.Labels) // several sets of unaries, and a pruner's pyramid with its solver
	return n, err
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
		truth, _ := pair.ScoredTruth()
		before, _ := disparity.Compare(pair.Restore(prediction.Network), truth) // Predict has checked the sizes
		after, _ := disparity.Compare(pair.Restore(prediction.Disparity), truth)
		network.Add(before)
		withCRF.Add(after)
		if after.Pixels > 0 {
			items = append(items, float64(after.Bad(3)))
		}
	}
	if withCRF.Pixels == 0 {
		return nil, nil
	}
	further := map[string]float64{"bad1": float64(withCRF.Bad(1)), "D1": float64(withCRF.D1()), "mean error": float64(withCRF.MeanError())}
	return &trainer.Score{Network: float64(network.Bad(3)), CRF: float64(withCRF.Bad(3)), Items: items, Further: further}, nil
}
