package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/klauspost/cpuid/v2"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/trainer"
)

// A training is one call of [Train].
type training struct {
	Options
	folder   Folder
	settings Settings
	brief    bool // it is a comparison's run, which has no best model and no parts that are fitted at the end

	storedRun // what the folder held before this call; its provenance is kept up to date

	model   *stereo.Model
	task    *stereo.Task
	trainer *trainer.Trainer
	last    *trainer.Progress // of the last epoch, which is reported with the finished model's score

	// These are set when training has ended.
	log          []trainer.Epoch
	lastScore    *trainer.Score // nil if nothing is validated
	earlierScore *trainer.Score // nil unless an earlier model is better than the last

	measured []*dataset.Entry // when adapting, the pairs on which the result is compared with the start
}

// finish trains to the end, unless the run has ended already, and writes its models.
func (t *training) finish(ctx context.Context) (err error) {
	if t.finished {
		t.model, err = stereo.ReadFile(t.folder.Model())
	} else {
		err = t.train(ctx)
	}
	t.log = t.trainer.Log()
	if err != nil || !t.leads() {
		return err
	}
	if !t.finished && !t.brief {
		if err := t.fit(ctx, t.model); err != nil {
			return err
		}
	}
	if err := t.judgeAdapted(ctx); err != nil {
		return err
	}
	if !t.brief {
		err = t.chooseBest(ctx)
	}
	if err != nil || t.finished {
		return err
	}
	return fileio.Write(t.folder.Model(), t.model.Encode)
}

func (t *training) train(ctx context.Context) error {
	if !t.leads() {
		return t.trainer.Run(ctx, nil)
	}
	t.warnIfBound()
	here := fmt.Sprintf("%s (%s, %s)", cmp.Or(cpuid.CPU.BrandName, runtime.GOARCH), t.kernels(), english.Plural(runtime.GOMAXPROCS(0), "thread", ""))
	if !slices.Contains(t.provenance.Processors, here) {
		t.provenance.Processors = append(t.provenance.Processors, here)
	}
	return t.runAndSave(ctx)
}

// observe passes on the progress, and keeps the model of an epoch that is the best so far.
func (t *training) observe(p trainer.Progress) error {
	if p.Finished != nil && t.trainer.Done() && !t.brief {
		t.last = &p
	} else {
		t.Progress(p)
	}
	if p.Finished == nil {
		return nil
	}
	t.model.History = t.history()
	defer t.keepRivals()
	if t.brief || p.Finished.Validation == nil || !lastIsBest(t.trainer.Log()) {
		return nil
	}
	t.provenance.Best = snapshotOf(t.model)
	best := *t.model
	best.Solving.Level = t.task.Predictor.Level
	return t.writeBest(best, t.trainer.Log())
}

func (t *training) save() error {
	if err := t.folder.writeCheckpoint(t.trainer, t.provenance, t.unfitted()); err != nil {
		return err
	}
	return t.writeLogs(t.trainer.Log())
}

// unfitted returns the model that a checkpoint opens as. A run that adapts has none until its result has been judged.
func (t *training) unfitted() *stereo.Model {
	if t.settings.Adapt {
		return nil
	}
	m := *t.model
	m.Parts = t.provenance.Parts
	m.Temperature = t.model.Temperature
	return &m
}

func (t *training) writeLogs(log []trainer.Epoch) error {
	return errors.Join(t.folder.writeLog(log, t.provenance.FullScores), t.folder.writeEvents(log, t.settings))
}

// conclude makes the score of the finished model the last validation.
func (t *training) conclude() (*Result, error) {
	last := &t.log[len(t.log)-1]
	if t.lastScore != nil && t.provenance.FullScores {
		last.Validation = t.lastScore
	}
	if t.last != nil {
		t.last.Finished = last
		t.Progress(*t.last)
	}
	if !t.leads() {
		return t.result(), nil
	}
	if stored, _, _ := t.folder.readLog(); t.finished && lossesFingerprint(stored) == lossesFingerprint(t.log) { // a damaged one is written again
		return t.result(), nil
	}
	return t.result(), errors.Join(t.writeLogs(t.log), t.drawCurves(t.log))
}

// These say when a checkpoint is written, and the curves. They decide nothing about the weights.
const (
	curvesEvery     = 10 * time.Second
	checkpointEvery = 30 * time.Second // bounds the work that a crash loses within a long epoch

	// A checkpoint holds the whole log. So that many short epochs do not take quadratic time, the least pause grows with it.
	pausePerEpoch = 200 * time.Microsecond
)

// runAndSave saves after each epoch, now and then within one, and when ctx ends. After any other failure the last good checkpoint stays.
func (t *training) runAndSave(ctx context.Context) error {
	saved, drawn, epochs := time.Now(), time.Now(), len(t.trainer.Log())
	err := t.trainer.Run(ctx, func(p trainer.Progress) error {
		pause := checkpointEvery
		if p.Finished != nil {
			pause = time.Duration(epochs) * pausePerEpoch
			epochs++
		}
		if err := t.observe(p); err != nil || time.Since(saved) < pause {
			return err
		}
		saved = time.Now()
		if err := t.save(); err != nil || time.Since(drawn) < curvesEvery {
			return err
		}
		drawn = time.Now()
		return t.drawCurves(t.trainer.Log())
	})
	switch {
	case err == nil:
		return t.save()
	case ctx.Err() == nil:
		return err
	}
	return cmp.Or(t.save(), t.drawCurves(t.trainer.Log()), ctx.Err()) // in a team, err may only say that another rank saw the signal first
}
