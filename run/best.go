package run

import (
	"context"
	"errors"
	"io/fs"

	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/trainer"
)

// lastIsBest reports whether the log ends with a validation that is better than all before it.
func lastIsBest(log []trainer.Epoch) bool {
	if len(log) == 0 || log[len(log)-1].Validation == nil {
		return false
	}
	for _, e := range log[:len(log)-1] {
		if e.Validation != nil && e.Validation.CRF <= log[len(log)-1].Validation.CRF {
			return false
		}
	}
	return true
}

// keepIfBest writes the model of an epoch that has just ended. It comes before that epoch's checkpoint, so a resumed run misses none.
func (t *training) keepIfBest(p trainer.Progress) error {
	if t.Brief || p.Finished == nil || !lastIsBest(t.trainer.Log()) {
		return nil
	}
	return fileio.Write(t.folder.path(bestFile), t.model.Encode)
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
	return fileio.Write(t.folder.path(modelFile), t.model.Encode)
}

func (t *training) finishBest(ctx context.Context) (err error) {
	best := t.model
	if !lastIsBest(t.trainer.Log()) {
		if best, err = stereo.ReadFile(t.folder.path(bestFile)); errors.Is(err, fs.ErrNotExist) { // nothing was validated
			return nil
		} else if err != nil {
			return err
		}
		best.Pruner, best.Numbers, best.Networks = t.provenance.Pruner, t.provenance.Numbers, t.provenance.Networks // it may have been fitted before
		if err := errors.Join(best.Network.SetArithmetic(t.settings.Arithmetic), t.fit(ctx, best)); err != nil {
			return err
		}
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
	model, err := stereo.ReadFile(t.folder.path(modelFile))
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

// bare returns the settings of [Options.BareScores].
func bare(s stereo.Inference, m *stereo.Model) stereo.Inference {
	s.Labels, s.Subpixel, s.CrossCheck, s.Detail, s.Vote = m.Labels, false, false, false, false
	return s
}
