package run

import (
	"context"
	"errors"
	"io/fs"

	"github.com/liftcrf/liftcrf/crf/trws"
	"github.com/liftcrf/liftcrf/disparity"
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
	if err := t.fitForPrediction(ctx, t.model); err != nil {
		return err
	}
	if !t.Brief {
		if err := t.finishBest(ctx); err != nil {
			return err
		}
	}
	return fileio.Write(t.folder.path(modelFile), t.model.Encode)
}

func (t *training) finishBest(ctx context.Context) error {
	best := t.model
	if !lastIsBest(t.trainer.Log()) {
		var err error
		if best, err = stereo.ReadFile(t.folder.path(bestFile)); errors.Is(err, fs.ErrNotExist) { // nothing was validated
			return nil
		} else if err != nil {
			return err
		}
		if err := errors.Join(best.Network.SetArithmetic(t.settings.Arithmetic), t.fitForPrediction(ctx, best)); err != nil {
			return err
		}
	}
	return fileio.Write(t.folder.path(bestFile), best.Encode)
}

func (t *training) fitForPrediction(ctx context.Context, m *stereo.Model) error {
	t.task.Predictor = stereo.NewPredictor(m) // lets go of validation's memory
	if m.Pruner = t.provenance.Pruner; m.Pruner == nil {
		if err := t.task.FitPruner(ctx, &trws.Solver{Iterations: trws.ValidationIterations}, t.settings.Pruning.Lambda); err != nil {
			return err
		}
	}
	m.Detail = t.provenance.Detail
	return t.task.FitDetail(ctx)
}

// evaluate returns the validation bad3 of the run's model, as liftcrf eval applies it with no flags.
func (t *training) evaluate(ctx context.Context) (disparity.Figure, error) {
	if t.Brief || !t.leads() {
		return noFigure, nil
	}
	model, err := stereo.ReadFile(t.folder.path(modelFile))
	if err != nil {
		return noFigure, err
	}
	task, err := t.Data.Task(model, t.settings)
	if err != nil {
		return noFigure, err
	}
	t.model, t.task, t.trainer = nil, nil, nil // lets go of their memory
	limit := task.Predictor.ProcessMemory
	if task.Predictor, err = stereo.DefaultInference(model).Predictor(model); err != nil {
		return noFigure, err
	}
	task.Predictor.ProcessMemory = limit
	score, err := task.Validate(ctx)
	if errors.Is(err, stereo.ErrMemory) {
		t.Warn("the model is complete, but evaluating it needs more memory than the run may take: " + err.Error())
	} else if err != nil {
		return noFigure, err
	}
	if score == nil {
		return noFigure, nil
	}
	return disparity.Figure(score.CRF), nil
}
