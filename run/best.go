package run

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/trainer"
)

// A snapshot is all of a model that training changes.
type snapshot struct {
	Pairwise    stereo.Pairwise `json:"pairwise"`
	Temperature float64         `json:"temperature"`

	weights, edges []float32 // a checkpoint has them as tensors
}

func snapshotOf(m *stereo.Model) *snapshot {
	s := &snapshot{Pairwise: m.Pairwise, Temperature: m.Temperature, weights: m.Network.Weights()}
	if m.Edges != nil {
		s.edges = m.Edges.Weights()
	}
	return s
}

// bestModel returns that of the epoch with the best validation, without the parts that are fitted at the end.
func (t *training) bestModel() (*stereo.Model, error) {
	m, err := stereo.NewModel(t.settings.Config)
	if err != nil {
		return nil, err
	}
	best := t.provenance.Best
	m.Parts, m.TrainedOn = t.provenance.Parts, t.provenance.TrainedOn
	m.Pairwise, m.Temperature = best.Pairwise, best.Temperature
	if m.Edges != nil {
		err = m.Edges.SetWeights(best.edges)
	}
	return m, errors.Join(err, m.Network.SetWeights(best.weights))
}

// lastIsBest reports whether the log ends with a validation that is better than all before it.
func lastIsBest(log []trainer.Epoch) bool {
	best, last := math.Inf(1), false
	for _, e := range log {
		last = e.Validation != nil && e.Validation.CRF < best
		if last {
			best = e.Validation.CRF
		}
	}
	return last
}

// keepIfBest keeps the model of an epoch that has just ended.
func (t *training) keepIfBest(p trainer.Progress) error {
	if t.Brief || p.Finished == nil || p.Finished.Validation == nil || !lastIsBest(t.trainer.Log()) {
		return nil
	}
	t.provenance.Best = snapshotOf(t.model)
	return fileio.Write(t.folder.path(bestFile), t.model.Encode)
}

// takeFormerBest serves a checkpoint of an earlier release, which left the best model to its file.
func (t *training) takeFormerBest() error {
	if t.finished || t.provenance.Config != "" || !t.folder.has(bestFile) {
		return nil
	}
	best, err := stereo.ReadFile(t.folder.path(bestFile))
	if err != nil {
		return fmt.Errorf("%w; remove it to go on without it", err)
	}
	t.provenance.Best = snapshotOf(best)
	return nil
}

// writeModels fits the parts that only prediction needs, to the last model and to the best, and writes both.
func (t *training) writeModels(ctx context.Context) error {
	if !t.Brief {
		if err := t.fit(ctx, t.model); err != nil {
			return err
		}
		if err := t.finishBest(ctx); err != nil {
			return err
		}
	}
	if t.settings.Adapt {
		if err := t.refuseIfWorse(ctx); err != nil {
			return err
		}
	}
	return fileio.Write(t.folder.Model(), t.model.Encode)
}

func (t *training) finishBest(ctx context.Context) error {
	if t.provenance.Best == nil { // nothing was validated
		return nil
	}
	if lastIsBest(t.trainer.Log()) {
		return fileio.Write(t.folder.path(bestFile), t.model.Encode)
	}
	best, err := t.bestModel()
	if err != nil {
		return err
	}
	if err := t.fit(ctx, best); err != nil {
		return err
	}
	return fileio.Write(t.folder.path(bestFile), best.Encode)
}

func (t *training) fit(ctx context.Context, m *stereo.Model) error {
	t.task.Predictor = stereo.NewPredictor(m) // lets go of validation's memory
	return t.task.Fit(ctx, t.settings.Pruning.Lambda)
}

// evaluate returns the score of the run's model as liftcrf eval gives it with no flags, or nil if there is none.
func (t *training) evaluate(ctx context.Context) (*trainer.Score, error) {
	if t.Brief || !t.leads() {
		return nil, nil
	}
	model, err := stereo.ReadFile(t.folder.Model())
	if err != nil {
		return nil, err
	}
	task, err := t.Data.Task(model, t.settings)
	if err != nil {
		return nil, err
	}
	t.model, t.task, t.trainer = nil, nil, nil // lets go of their memory
	task.Predictor.Reserved = 0
	if !t.finished {
		task.Validated = t.drawValidation
	}
	return task.Validate(ctx)
}

// bare returns the settings with which an earlier release validated: the model's labels, and no steps after the solver.
func bare(s stereo.Inference, m *stereo.Model) stereo.Inference {
	s.Labels, s.Subpixel, s.CrossCheck, s.Detail, s.Vote = m.Labels, false, false, false, false
	return s
}
