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
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/isa"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/trainer"
)

// A training is one call of [Train].
type training struct {
	Options
	folder   Folder
	settings Settings

	storedRun // what the folder held before this call; its provenance is kept up to date

	model   *stereo.Model
	task    *stereo.Task
	trainer *trainer.Trainer
	last    *trainer.Progress // of the last epoch, which is reported with the finished model's score

	measured []*dataset.Entry // when adapting, the pairs on which the result is compared with the start
}

// finish trains to the end, unless the run has ended already, and writes the model.
func (t *training) finish(ctx context.Context) error {
	if t.finished {
		return t.measureFormerRun(ctx)
	}
	if !t.leads() {
		return t.trainer.Run(ctx, nil)
	}
	t.warnIfBound()
	here := fmt.Sprintf("%s (%s, %s)", cmp.Or(cpuid.CPU.BrandName, runtime.GOARCH), isa.Active, english.Plural(runtime.GOMAXPROCS(0), "thread", ""))
	if !slices.Contains(t.provenance.Processors, here) {
		t.provenance.Processors = append(t.provenance.Processors, here)
	}
	observe := func(p trainer.Progress) error {
		if p.Finished != nil && t.trainer.Done() && !t.Brief {
			t.last = &p
		} else {
			t.Progress(p)
		}
		return t.keepIfBest(p)
	}
	if err := runAndSave(ctx, t.trainer, observe, t.save); err != nil {
		return err
	}
	return t.writeModels(ctx)
}

func (t *training) save() error {
	if err := t.folder.writeCheckpoint(t.trainer, t.provenance); err != nil {
		return err
	}
	return t.writeLogs(t.trainer.Log())
}

func (t *training) writeLogs(log []trainer.Epoch) error {
	return errors.Join(t.folder.writeLog(log, t.provenance.FullScores), t.folder.writeEvents(log))
}

// conclude scores the finished model, which has the parts that are fitted at the end, and makes that the last validation.
func (t *training) conclude(ctx context.Context) (*Result, error) {
	log := slices.Clone(t.trainer.Log())
	score, err := t.evaluate(ctx)
	if err != nil {
		return nil, err
	}
	last := &log[len(log)-1]
	if score != nil && t.provenance.FullScores {
		last.Validation = score
	}
	if t.last != nil {
		t.last.Finished = last
		t.Progress(*t.last)
	}
	result := t.result(log)
	if score != nil {
		result.Bad3Eval = disparity.Figure(score.CRF)
	}
	if !t.leads() {
		return result, nil
	}
	if stored, _, _ := t.folder.readLog(); t.finished && lossesFingerprint(stored) == lossesFingerprint(log) { // a damaged one is written again
		return result, nil
	}
	return result, t.writeLogs(log)
}

// These say when a checkpoint is written. They decide nothing about the weights.
const (
	checkpointEvery = 30 * time.Second // bounds the work that a crash loses within a long epoch

	// A checkpoint holds the whole log. So that many short epochs do not take quadratic time, the least pause grows with it.
	pausePerEpoch = 200 * time.Microsecond
)

// runAndSave runs a trainer. It saves after each epoch, now and then within one, and when ctx ends.
// After any other failure the last good checkpoint stays.
func runAndSave(ctx context.Context, t *trainer.Trainer, observe func(trainer.Progress) error, save func() error) error {
	saved, epochs := time.Now(), len(t.Log())
	err := t.Run(ctx, func(p trainer.Progress) error {
		pause := checkpointEvery
		if p.Finished != nil {
			pause = time.Duration(epochs) * pausePerEpoch
			epochs++
		}
		if err := observe(p); err != nil || time.Since(saved) < pause {
			return err
		}
		saved = time.Now()
		return save()
	})
	if err != nil && ctx.Err() == nil {
		return err
	} else if err != nil { // in a team, it may only say that another rank saw the signal first
		err = ctx.Err()
	}
	return cmp.Or(save(), err)
}
