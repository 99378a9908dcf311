package experiment

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/liftcrf/liftcrf/run"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/trainer"
)

// An arm is one schedule of a variant, with a job for each seed.
type arm struct {
	name     string
	variant  *variant
	settings run.Settings // the variant's, which a control may change
	schedule schedules.Schedule
	control  bool

	equalCost *arm // its control, if it has one

	jobs []*job // nil until it is planned
}

func (v *variant) newArm(name string, schedule schedules.Schedule, seeds int) *arm {
	return &arm{name: name, variant: v, settings: v.Settings, schedule: schedule, jobs: make([]*job, seeds)}
}

// A job is one run of a comparison.
type job struct {
	name     string // of its folder, within the comparison's
	folder   run.Folder
	settings run.Settings
	parent   *job // the stage 1 that it starts from, or nil if it is one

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
			s.Seed, s.Init, s.PretrainEpochs, s.Schedule = parent.settings.Seed, parent.folder.Model(), 0, a.schedule
			a.jobs[n] = e.add(stage2Name(a.variant, s, parent.name), s, parent)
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
	o := run.Options{Resume: true, Brief: true, Data: e.data, Observer: run.Observer{Warn: e.warn, Progress: func(p trainer.Progress) {
		e.callbacks.Lock()
		defer e.callbacks.Unlock()
		if e.Progress != nil {
			e.Progress(j.name, p)
		}
	}}}
	o.FirstScore, o.BareScores = e.starts.of(j), slices.ContainsFunc(e.jobs, (*job).beganBare)
	if err := j.folder.Prepare(j.settings, o.Observer); err != nil {
		return err
	}
	if result, err := run.Train(ctx, j.folder, j.settings, o); err == nil {
		j.log, j.processors = result.Log, result.Processors
	} else if !errors.Is(err, run.ErrNoCheckpoint) || !j.readLog() { // else the folder's name vouches for the data
		return err
	}
	e.starts.note(j)
	return nil
}

// readLog reports whether the folder holds a log that ends with a validation, and takes it.
func (j *job) readLog() bool {
	status, err := j.folder.Status()
	if err != nil || len(status.Log) == 0 || status.Log[len(status.Log)-1].Bad3 == nil {
		return false
	}
	for _, record := range status.Log {
		j.log = append(j.log, record.TrainerEpoch())
	}
	return true
}

// beganBare reports whether the job is a stage 1 with [run.Options.BareScores]. All other runs then need those too.
func (j *job) beganBare() bool {
	if j.parent != nil {
		return false
	}
	status, err := j.folder.Status()
	return err == nil && len(status.Log) > 0 && status.Log[0].Version == 1
}

func (j *job) finished() bool {
	status, err := j.folder.Status()
	return err == nil && status.State == run.Finished
}

// outcome returns what the report shows of the arm's jobs.
func (a *arm) outcome() *Arm {
	o := &Arm{Name: a.name, Schedule: a.schedule.String(), Variant: a.variant.Name, Control: a.control}
	for _, j := range a.jobs {
		r := Run{Seed: j.settings.Seed, Folder: j.name, Log: j.log, Processors: j.processors}
		if j.err != nil {
			r.Error = j.err.Error()
		} else if o.Picture == nil && !a.control {
			o.Picture = thumbnail(j.folder)
		}
		o.Runs = append(o.Runs, r)
	}
	return o
}

// failures returns an error if any job failed.
func (e *experiment) failures() error {
	failed := slices.DeleteFunc(slices.Clone(e.jobs), func(j *job) bool { return j.err == nil })
	if len(failed) == 0 {
		return nil
	}
	return fmt.Errorf("%d of %d runs failed, among them %s: %w", len(failed), len(e.jobs), failed[0].folder, failed[0].err)
}
