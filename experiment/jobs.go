package experiment

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/sync/errgroup"

	"github.com/liftcrf/liftcrf/experiment/internal/report"
	"github.com/liftcrf/liftcrf/run"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/trainer"
)

// An arm is one schedule of a variant, with a job for each seed.
type arm struct {
	name     string
	variant  *variant
	settings run.Settings // the variant's with its schedule, which a control may change
	control  bool

	equalCost *arm // its control, if it has one

	jobs []*job // nil until it is planned
}

func (v *variant) newArm(name string, schedule schedules.Schedule, seeds int) *arm {
	return &arm{name: name, variant: v, settings: v.Settings.WithSchedule(schedule), jobs: make([]*job, seeds)}
}

func (a *arm) callsSolver() bool {
	return slices.ContainsFunc(a.settings.Schedule, func(p schedules.Phase) bool { return !a.settings.SolvesItself(p.Level) })
}

// A job is one run of a comparison.
type job struct {
	name     string // of its folder, within the comparison's
	folder   run.Folder
	settings run.Settings
	parent   *job // the stage 1 that it starts from, or nil if it is one

	record     record
	log        []trainer.Epoch
	processors []string
	err        error
}

// add returns the job of a name, and queues it if it is new.
func (e *experiment) add(name string, s run.Settings, parent *job) *job {
	if k := slices.IndexFunc(e.jobs, func(j *job) bool { return j.name == name }); k >= 0 {
		return e.jobs[k]
	}
	j := &job{name: name, folder: e.path(name), settings: s, parent: parent}
	e.jobs = append(e.jobs, j)
	return j
}

// withoutStage2 gives the preset's values to the settings that do not change stage 1's weights.
func withoutStage2(s run.Settings) run.Settings {
	preset, _ := stereo.Preset(s.Preset) // it has been checked
	s.Tune, s.Retune, s.ValidationSolver = preset.Tune, preset.Retune, preset.ValidationSolver
	s.Rate, s.Decay, s.ValidateEvery, s.Objective = preset.Rate, preset.Decay, preset.ValidateEvery, nil
	s.Solvers, s.Margin, s.Pairwise, s.PairwiseRate = preset.Solvers, preset.Margin, preset.Pairwise, preset.PairwiseRate
	return s
}

// stage1 returns the job that a variant's runs of its nth seed start from. Variants that differ only in stage 2 share it.
func (e *experiment) stage1(v *variant, n int) (*job, error) {
	s := withoutStage2(v.Settings)
	s.Seed += uint64(n)
	name, err := e.stage1Name(v, s)
	if err == nil && s.Tune && !v.Settings.Tune && !isFormer(e.path(name)) { // the first release tuned even then
		s.Tune = false
		name, err = e.stage1Name(v, s)
	}
	if err != nil {
		return nil, err
	}
	return e.add(name, s, nil), nil
}

// plan gives the arms their jobs, seed by seed, and returns those that are new to the experiment.
func (e *experiment) plan(arms []*arm) ([]*job, error) {
	known := len(e.jobs)
	for n := range e.Seeds {
		parents := map[*variant]*job{}
		for _, a := range arms {
			if n >= len(a.jobs) {
				continue
			}
			if parents[a.variant] == nil {
				var err error
				if parents[a.variant], err = e.stage1(a.variant, n); err != nil {
					return nil, err
				}
			}
			parent, s := parents[a.variant], a.settings
			s.Seed, s.Init, s.PretrainEpochs = parent.settings.Seed, parent.folder.Model(), 0
			a.jobs[n] = e.add(e.stage2Name(a.variant, s, parent.name), s, parent)
		}
	}
	return slices.Clone(e.jobs[known:]), nil
}

// train runs the arms' jobs. Each keeps its own error, so only the end of ctx stops it.
func (e *experiment) train(ctx context.Context, arms []*arm) error {
	jobs, err := e.plan(arms)
	if err != nil {
		return err
	}
	for _, stage1 := range []bool{true, false} {
		var group errgroup.Group
		group.SetLimit(e.atOnce())
		for _, j := range jobs {
			if (j.parent == nil) == stage1 {
				group.Go(func() error { j.err = e.trainJob(ctx, j); return nil })
			}
		}
		_ = group.Wait() // always nil
	}
	return ctx.Err()
}

func (e *experiment) trainJob(ctx context.Context, j *job) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case j.parent != nil && j.parent.err != nil:
		return fmt.Errorf("stage 1 failed: %w", j.parent.err)
	case e.onSlurm && !j.finished():
		return errUnfinished
	}
	begun, trained := j.folder.HoldsRun(), false
	err := e.resume(ctx, j, func(p trainer.Progress) {
		e.callbacks.Lock()
		defer e.callbacks.Unlock()
		trained = true
		if e.Progress != nil {
			e.Progress(j.name, p)
		}
	})
	if err != nil && begun && !trained && ctx.Err() == nil {
		return fmt.Errorf("%w; to train the run anew, remove %s", err, j.folder)
	}
	return err
}

// prepare checks what the folder holds, and makes it ready for whichever process trains the run.
func (e *experiment) prepare(j *job) error {
	if err := j.readRecord(); err != nil {
		return err
	}
	if err := j.folder.Prepare(j.settings, run.Observer{Warn: e.warn}); err != nil {
		return err
	}
	if _, err := os.Lstat(j.folder.Model()); err == nil {
		return nil
	}
	j.record.Jobs = max(j.record.Jobs, e.atOnce())
	return j.writeRecord(nil)
}

// resume trains what the run lacks, and takes its log.
func (e *experiment) resume(ctx context.Context, j *job, progress func(trainer.Progress)) error {
	if err := e.prepare(j); err != nil {
		return err
	}
	o := run.Options{Resume: true, Data: e.data, Observer: run.Observer{Warn: e.warn, Progress: progress}}
	o.FirstScore = e.starts.of(j)
	result, err := run.Train(ctx, j.folder, j.settings, o)
	if errors.Is(err, run.ErrNoCheckpoint) { // the folder's name vouches for the data
		err = j.readLog(len(e.pairPixels()))
	} else if err == nil {
		j.log, j.processors = result.Log, result.Processors
	}
	if err != nil {
		return err
	}
	e.starts.note(j)
	sums, err := j.sums()
	if err != nil || maps.Equal(sums, j.record.Sums) {
		return err
	}
	return j.writeRecord(sums)
}

// readLog takes the log of a run that has no checkpoint, if it is whole.
func (j *job) readLog(pairs int) error {
	status, err := j.folder.Status()
	if err != nil {
		return err
	}
	if !wholeLog(status.Log, j.settings.Config.Config, pairs) {
		return fmt.Errorf("%s lacks some epochs or scores, and there is no checkpoint", j.file("log.jsonl"))
	}
	j.log = status.Log
	return nil
}

// wholeLog reports whether a log has each epoch of a finished run, and the validations that end its stages.
func wholeLog(log []trainer.Epoch, c trainer.Config, pairs int) bool {
	stage1 := max(c.PretrainEpochs, 1) // with none, the start has a record
	if len(log) < stage1 || log[stage1-1].Stage != 1 || log[stage1-1].Validation == nil || log[len(log)-1].Validation == nil {
		return false
	}
	if slices.ContainsFunc(log, func(e trainer.Epoch) bool { return e.Validation != nil && len(e.Validation.Items) < pairs }) {
		return false
	}
	log = log[stage1:]
	for k, epoch := range log {
		if epoch.Epoch != k+1 {
			return false
		}
	}
	for _, phase := range c.Schedule {
		left := phase
		for ; len(log) > 0 && log[0].Level == left.Level && max(left.Epochs, left.Steps) > 0; log = log[1:] {
			left.Epochs, left.Steps = left.Epochs-1, left.Steps-log[0].Steps
		}
		if unfinished := max(left.Epochs, left.Steps) > 0; left == phase || unfinished && phase.Gain == 0 {
			return false
		}
	}
	return len(log) == 0
}

func (j *job) finished() bool {
	status, err := j.folder.Status()
	return err == nil && status.State == run.Finished
}

// outcome returns what the report shows of the arm's jobs.
func (a *arm) outcome() *report.Arm {
	o := &report.Arm{Name: printable(a.name), Schedule: printable(a.settings.Schedule.String()), Variant: printable(a.variant.Name), Control: a.control}
	for _, j := range a.jobs {
		r := report.Run{Seed: j.settings.Seed, Folder: j.name, Log: j.log, Processors: j.processors}
		for k, phase := range phasesOf(a.settings.Schedule, j.log) {
			r.Costs = append(r.Costs, a.variant.cost(j.log[k].Work, phase))
		}
		if j.err != nil {
			r.Error = j.err.Error()
		} else if o.Picture == nil && !a.control {
			o.Picture = thumbnail(j.folder)
		}
		o.Runs = append(o.Runs, r)
	}
	return o
}

// printable puts spaces in place of the characters that a terminal, SVG or LaTeX cannot show.
func printable(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Noncharacter_Code_Point, r) {
			return ' '
		}
		return r
	}, name)
}

// failures returns an error if any job failed.
func (e *experiment) failures() error {
	failed := slices.DeleteFunc(slices.Clone(e.jobs), func(j *job) bool { return j.err == nil })
	if len(failed) == 0 {
		return nil
	}
	return fmt.Errorf("%d of %d runs failed, among them %s: %w", len(failed), len(e.jobs), failed[0].folder, failed[0].err)
}
