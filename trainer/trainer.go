// Package trainer trains a network and a CRF end to end.
//
// The loop owns batches, learning rates, checkpoints and the log, and each stage minimises an [Objective].
// By default, stage 1 fits the network alone by [CrossEntropy], and stage 2 is Algorithm 2 of the LIFT paper: a
// [StructuredSVM] whose loss-augmented inference runs at the level that a schedule gives for each epoch.
//
// Neither the clock nor the number of threads decides anything, so a seed always gives the same weights with
// the same kernels, and so does a run that was resumed from a checkpoint.
package trainer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/liftcrf/liftcrf/nn"
)

// A Trainer is one run of training.
type Trainer struct {
	// Team, if it is set before Run, shares the work. Any rank's checkpoint serves them all.
	Team Team

	task    Task
	network *nn.Network
	plan    *plan

	pairwise  pairwiseLearner
	optimiser *nn.Optimiser // of the current stage
	level     *level        // of the current phase; nil until a step needs it
	state     state

	ahead func() ([]*Sample, error) // waits for the next step's samples, if they are being drawn
}

// Progress tells an observer where training stands.
type Progress struct {
	Stage       int
	Level       string
	Step, Steps int     // done, and planned, in this stage
	Loss        float64 // the mean over this epoch so far

	// Finished is the record of the epoch that has just ended, or nil after an ordinary step.
	Finished *Epoch
}

// New prepares to train the task's network from its present weights.
func New(task Task, c Config) (*Trainer, error) {
	if err := c.Check(); err != nil {
		return nil, err
	}
	if task.Items() == 0 {
		return nil, errors.New("there is nothing to train on")
	}
	if _, ok := task.(TunedTask); (c.Tune || c.Retune) && !ok {
		return nil, errors.New("tune or retune is set, but the task has nothing to tune")
	}
	pairwise, err := newPairwiseLearner(task, c)
	if err != nil {
		return nil, err
	}
	t := &Trainer{task: task, network: task.Network(), plan: newPlan(c, task.Items()), pairwise: pairwise}
	t.optimiser = t.newOptimiser()
	return t, nil
}

func (t *Trainer) newOptimiser() *nn.Optimiser { return t.plan.newOptimiser(t.network) }

// Log returns the record of each finished epoch.
func (t *Trainer) Log() []Epoch { return slices.Clone(t.state.Log) }

// Done reports whether training has reached the end of the schedule.
func (t *Trainer) Done() bool { return t.state.Position == len(t.plan.epochs) }

// Run trains to the end of the schedule. After each step and each epoch it calls observe, which may be nil,
// and stops at its error. A step that fails or is cancelled leaves no trace, so Run may be called again, and
// [Trainer.Checkpoint] may be called from observe or after Run.
func (t *Trainer) Run(ctx context.Context, observe func(Progress) error) error {
	defer t.discardSamples()
	for t.state.Position < len(t.plan.epochs) {
		epoch := t.plan.epochs[t.state.Position]
		progress := Progress{Stage: epoch.stage, Level: t.plan.phase(epoch).Level, Steps: t.plan.steps[epoch.stage]}
		var err error
		if t.state.Tally.Steps < epoch.steps {
			err = t.step(ctx, epoch)
			progress.Step, progress.Loss = epoch.first+t.state.Tally.Steps, t.state.Tally.mean().Loss
		} else {
			progress.Step, progress.Loss = epoch.first+epoch.steps, t.state.Tally.mean().Loss
			progress.Finished, err = t.finish(ctx, epoch)
		}
		if err == nil && observe != nil {
			err = observe(progress)
		}
		if err != nil {
			t.level = nil // it may have seen part of a batch; the next step restores it from t.state
			return err
		}
	}
	return nil
}

// step sums the gradients of a batch and updates the weights (step 10 of Algorithm 2).
func (t *Trainer) step(ctx context.Context, epoch span) error {
	own, err := t.learn(ctx, epoch)
	if err != nil {
		return err
	}
	all, err := t.exchange(own)
	if err != nil {
		return err
	}
	tally, solvers := t.state.Tally, make([][]byte, len(all))
	for rank, c := range all {
		tally.merge(c.Tally)
		solvers[rank] = c.Solver
	}
	if tally.Samples > t.state.Tally.Samples { // else momentum alone would move the weights
		if err := t.update(t.plan.rate(epoch, tally.Steps)); err != nil {
			return err
		}
	}
	tally.Steps++
	t.state.Tally, t.state.Solver, t.state.OtherSolvers = tally, solvers[0], solvers[1:]
	return nil
}

func (t *Trainer) update(rate float64) error {
	if t.plan.WeightDecay > 0 {
		t.network.Decay(rate * t.plan.WeightDecay)
	}
	t.optimiser.SetRate(rate)
	if err := t.network.Step(t.optimiser); err != nil || t.level.pairwise == nil {
		return err
	}
	return t.pairwise.step(t.plan.PairwiseRate * rate / t.plan.Rate)
}

// learn leaves the gradient of this rank's share of the next batch in the network.
func (t *Trainer) learn(ctx context.Context, epoch span) (own contribution, err error) {
	if t.level == nil {
		if t.level, err = newLevel(t.plan.Config, t.plan.phase(epoch), t.learnt()); err != nil {
			return own, err
		}
		if t.level.whole.Solver != nil {
			t.level.pairwise = t.pairwise.gradient
		}
	}
	t.network.ZeroGradient()
	clear(t.pairwise.gradient)
	began := time.Now()
	samples, err := t.samples(epoch, t.state.Tally.Steps)
	if err != nil {
		return own, err
	}
	own.Tally.Seconds.Data = time.Since(began).Seconds()
	size := len(t.plan.batch(epoch, t.state.Tally.Steps))
	for _, sample := range samples {
		if err := ctx.Err(); err != nil {
			return own, err
		}
		part, err := t.level.learn(ctx, t.network, sample, 1/float32(size))
		if err != nil {
			return own, fmt.Errorf("training on %s: %w", sample.Name, err)
		}
		own.Tally.merge(part)
	}
	own.Solver, err = t.level.save()
	return own, err
}

func (t *Trainer) tune(ctx context.Context) error {
	tuned := t.task.(TunedTask) // New has checked it
	values, err := tuned.Tune(ctx)
	if err != nil {
		return err
	}
	t.state.Tuning = values
	return tuned.SetTuning(values)
}

// finish tunes and validates if those are due, logs the epoch, and moves on to the next.
func (t *Trainer) finish(ctx context.Context, epoch span) (*Epoch, error) {
	record := t.state.Tally.mean()
	record.Stage, record.Epoch, record.Level = epoch.stage, min(epoch.steps, 1), t.plan.phase(epoch).Level
	var previous Epoch
	if n := len(t.state.Log); n > 0 && t.state.Log[n-1].Stage == epoch.stage {
		previous = t.state.Log[n-1]
		record.Epoch = previous.Epoch + 1
	}
	next := t.plan.after(t.state.Position, previous.Loss, record.Loss)
	endOfStage := next == len(t.plan.epochs) || t.plan.epochs[next].stage != epoch.stage
	if endOfStage && t.plan.tunesAfter(epoch.stage) {
		began := time.Now()
		if err := t.tune(ctx); err != nil {
			return nil, fmt.Errorf("tuning: %w", err)
		}
		record.Seconds.Inference += time.Since(began).Seconds()
	}
	if every := t.plan.ValidateEvery; endOfStage || epoch.stage == 2 && every > 0 && record.Epoch%every == 0 {
		began := time.Now()
		var err error
		if record.Validation, err = t.task.Validate(ctx); err != nil {
			return nil, fmt.Errorf("validating: %w", err)
		}
		record.Seconds.Validation = time.Since(began).Seconds()
	}

	if endOfStage { // the two losses differ in scale, so stage 2 starts without stage 1's moments
		t.optimiser = t.newOptimiser()
	}
	if !t.plan.samePhase(t.state.Position, next) {
		t.level, t.state.Solver, t.state.OtherSolvers = nil, nil, nil
	}
	t.state.Position, t.state.Log, t.state.Tally = next, append(t.state.Log, record), tally{}
	return &record, nil
}
