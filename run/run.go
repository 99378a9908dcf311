// Package run trains a stereo model in a folder that holds all it takes to resume or repeat the training.
//
// [NewSettings] makes the settings, [Train] trains or resumes, and [Folder.Status] tells how a run stands.
// To fine-tune a model, start from [FromModel].
// A program that starts from the built-in model must import stereo/pretrained.
package run

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/liftcrf/liftcrf/dataset/corpus"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/usage"
	"github.com/liftcrf/liftcrf/trainer"
)

// An Observer follows the work. Any of its functions may be nil.
type Observer struct {
	// Opened sees the pairs when they have been listed, before any is read.
	Opened func(*corpus.Corpus)

	// Starting sees the final settings of [Train], before the first step.
	Starting func(Settings, *Data)

	// Predicting counts the pairs that are predicted before adapting.
	Predicting func(done, pairs int)

	// Progress is called after each step and each epoch.
	Progress func(trainer.Progress)

	// Warn hears of whatever is doubtful and does not stop the work.
	Warn func(message string)
}

// complete returns an observer whose functions can all be called.
func (o Observer) complete() Observer {
	if o.Opened == nil {
		o.Opened = func(*corpus.Corpus) {}
	}
	if o.Starting == nil {
		o.Starting = func(Settings, *Data) {}
	}
	if o.Predicting == nil {
		o.Predicting = func(int, int) {}
	}
	if o.Progress == nil {
		o.Progress = func(trainer.Progress) {}
	}
	if o.Warn == nil {
		o.Warn = func(string) {}
	}
	return o
}

// Options say how [Train] is carried out. They are not stored.
type Options struct {
	Observer

	// Resume goes on with the folder's run, or starts it if there is none. Without it, a folder that holds a run is refused.
	Resume bool

	// Team, if not nil, shares the work; see [InTeam]. Only its rank 0 writes files.
	Team trainer.Team

	// Data, if not nil, holds the pairs that the settings name, so that several runs read them once.
	// The garbage collector's limit is then the caller's to set; see [memory.Bytes.Enforce].
	Data *Data

	// FirstScore, if not nil, is the known score of the first weights. A run without stage 1 then skips validating them.
	FirstScore *trainer.Score
}

// A Result describes a finished run. Its scores are n/a without validation pairs.
type Result struct {
	Model    string           `json:"model"`     // the file of the model that the run's name stands for
	Pairs    int              `json:"pairs"`     // validated on
	Bad3CNN  disparity.Figure `json:"bad3_cnn"`  // after stage 1
	Bad3CRF  disparity.Figure `json:"bad3_crf"`  // after stage 1
	Bad3     disparity.Figure `json:"bad3"`      // the last validation
	Bad3Eval disparity.Figure `json:"bad3_eval"` // of Model, as liftcrf eval gives it with no flags
	Seconds  float64          `json:"seconds"`   // of training, without validation

	// Adapted, if the run adapts a model, compares that model with the result.
	Adapted *Adapted `json:"adapted,omitempty"`

	Log        []trainer.Epoch `json:"-"`
	Processors []string        `json:"-"` // all that the run was timed on
}

// Train trains through both stages, and leaves the model in the folder. If ctx ends first, it leaves a checkpoint and
// returns an error that wraps the context's. A resumed run ends with the weights of an unbroken one, and a finished one
// is only reported. Resuming with other settings, pairs or truth is refused, except that Extensions may grow.
func Train(ctx context.Context, f Folder, s Settings, o Options) (*Result, error) {
	t := &training{Options: o, folder: f, settings: s, brief: f.inComparison()}
	t.Observer = o.complete()
	if err := t.settings.settle(); err != nil {
		return nil, err
	}
	if s.Batch < t.ranks() {
		return nil, usage.Errorf("a batch of %d leaves some of the %d ranks idle: raise `batch`, or start fewer", s.Batch, t.ranks())
	}
	if t.leads() {
		unlock, err := fileio.Lock(string(f), t.Warn)
		if err != nil {
			return nil, err
		}
		defer unlock()
	}
	err := t.checkFolder()
	if err != nil {
		return nil, err
	}
	var pairs *corpus.Corpus
	if o.Data != nil {
		pairs = o.Data.Corpus
	} else if pairs, err = corpus.Open(t.settings.Settings); err == nil {
		defer pairs.Close()
	} else {
		return nil, err
	}
	if err := t.checkOutputs(pairs); err != nil {
		return nil, err
	}
	if t.settings.Adapt {
		if err := t.label(ctx, pairs); err != nil {
			return nil, t.resumable(ctx, err)
		}
	}
	if t.Data == nil {
		if t.Data, err = ReadData(ctx, pairs, s.Cache, t.Observer); err != nil {
			return nil, err
		}
		if s.Memory > 0 {
			defer (s.Memory + t.Data.Cached()).Enforce()()
		}
	}
	if err := t.open(); err != nil {
		return nil, err
	}
	t.Starting(t.settings, t.Data)
	if err := t.finish(ctx); err != nil {
		return nil, t.resumable(ctx, err)
	}
	return t.conclude()
}

// resumable says how to go on, if an error comes from the end of ctx.
func (t *training) resumable(ctx context.Context, err error) error {
	if ctx.Err() == nil || !errors.Is(err, ctx.Err()) {
		return err
	}
	command := "train"
	if t.settings.Adapt {
		command = "adapt"
	}
	return fmt.Errorf("%w; go on with liftcrf %s --resume --out %s", ctx.Err(), command, t.folder)
}

var noFigure = disparity.Figure(math.NaN())

func (t *training) result() *Result {
	r := &Result{
		Model: t.folder.path(modelFile), Pairs: len(t.Data.Validation.Entries), Bad3CNN: noFigure, Bad3CRF: noFigure, Bad3: noFigure,
		Bad3Eval: noFigure, Log: t.log, Processors: t.provenance.Processors, Adapted: t.provenance.Adapted,
	}
	if t.earlierScore != nil && t.provenance.FullScores {
		r.Model, r.Bad3Eval = t.folder.path(bestFile), disparity.Figure(t.earlierScore.CRF)
	} else if t.lastScore != nil {
		r.Bad3Eval = disparity.Figure(t.lastScore.CRF)
	}
	for _, epoch := range r.Log {
		r.Seconds += epoch.Seconds.Training()
		if score := epoch.Validation; score != nil {
			r.Bad3 = disparity.Figure(score.CRF)
			if epoch.Stage == 1 {
				r.Bad3CNN, r.Bad3CRF = disparity.Figure(score.Network), r.Bad3
			}
		}
	}
	return r
}
