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

	// ValidateStage1, if it is not 0, validates after every so many epochs of stage 1, and ValidateStart before the first.
	// Neither changes the weights.
	ValidateStage1 int
	ValidateStart  bool

	task    Task
	network *nn.Network
	course

	pairwise  pairwiseLearner
	optimiser *nn.Optimiser // of the current stage
	level     *level        // of the current phase; nil until a step needs it

	ahead []func() ([]*Sample, error) // wait for the samples of the next steps, which are being drawn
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
	if _, ok := task.(tunedTask); (c.Tune || c.Retune) && !ok {
		return nil, errors.New("tune or retune is set, but the task has nothing to tune")
	}
	pairwise, err := newPairwiseLearner(task, c)
	if err != nil {
		return nil, err
	}
	t := &Trainer{task: task, network: task.Network(), course: course{plan: newPlan(c, task.Items())}, pairwise: pairwise}
	t.optimiser = t.newOptimiser()
	return t, nil
}

func (t *Trainer) newOptimiser() *nn.Optimiser { return t.plan.newOptimiser(t.network) }

// Log returns the record of each finished epoch.
func (t *Trainer) Log() []Epoch { return slices.Clone(t.state.Log) }

// Done reports whether training has reached the end of the schedule.
func (t *Trainer) Done() bool { return t.state.Position == len(t.plan.epochs) }

// AtExtension reports whether the next step is the first of one of [Config.Extensions].
func (t *Trainer) AtExtension() bool {
	at := t.state.Position
	return at > 0 && !t.Done() && t.state.Tally.Steps == 0 && t.plan.epochs[at-1].stage == t.epoch().stage && !t.plan.sameStage(at-1, at)
}

// InStage2 reports whether the epoch under way has taken a step through the CRF.
func (t *Trainer) InStage2() bool {
	return !t.Done() && t.epoch().stage == 2 && t.state.Tally.Steps > 0
}

// Run trains to the end of the schedule. After each step and each epoch it calls observe, which may be nil,
// and stops at its error. A step that fails or is cancelled leaves no trace, so Run may be called again, and
// [Trainer.Checkpoint] may be called from observe or after Run.
func (t *Trainer) Run(ctx context.Context, observe func(Progress) error) error {
	defer t.discardSamples()
	for !t.Done() {
		epoch := t.epoch()
		progress := Progress{Stage: epoch.stage, Level: t.phase().Level, Steps: t.plan.steps[epoch.stage]}
		var err error
		switch {
		case t.ValidateStart && len(t.state.Log)+t.state.Tally.Steps == 0 && epoch.steps > 0:
			progress.Finished, err = t.logStart(ctx)
		case t.epochIsOver():
			progress.Step, progress.Loss = epoch.first+epoch.steps, t.state.Tally.mean().Loss
			progress.Finished, err = t.finish(ctx, epoch)
		default:
			err = t.step(ctx, epoch)
			progress.Step, progress.Loss = epoch.first+t.state.Tally.Steps, t.state.Tally.mean().Loss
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
	// Without truth, momentum alone would move the weights.
	if slices.ContainsFunc(all, func(c contribution) bool { return c.Tally.Samples > 0 }) {
		if err := t.update(t.rate()); err != nil {
			return err
		}
	}
	t.count(all...)
	return nil
}

func (t *Trainer) update(rate float64) error {
	if t.plan.WeightDecay > 0 {
		t.network.Decay(rate * t.plan.WeightDecay)
	}
	if t.plan.GradientLimit > 0 {
		t.network.Clip(t.plan.GradientLimit)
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
		if t.level, err = newLevel(t.plan.Config, t.phase(), t.learnt()); err != nil {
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
	waited := time.Since(began).Seconds()
	if own.Tally, err = t.level.learn(ctx, t.network, 1/float32(len(t.plan.batch(epoch, t.state.Tally.Steps))), samples...); err != nil {
		return own, err
	}
	own.Tally.Seconds.Data = waited
	own.Solver, err = t.level.MarshalBinary()
	return own, err
}

func (t *Trainer) tune(ctx context.Context) error {
	tuned := t.task.(tunedTask) // New has checked it
	values, err := tuned.Tune(ctx)
	if err != nil {
		return err
	}
	t.state.Tuning = values
	return tuned.SetTuning(values)
}

// finish tunes and validates if those are due, logs the epoch, and moves on to the next.
func (t *Trainer) finish(ctx context.Context, epoch span) (*Epoch, error) {
	record, next := t.review()
	endOfStage := !t.plan.sameStage(t.state.Position, next)
	if endOfStage && t.plan.tunesAfter(epoch.stage) {
		began := time.Now()
		if err := t.tune(ctx); err != nil {
			return nil, fmt.Errorf("tuning: %w", err)
		}
		record.Seconds.Inference += time.Since(began).Seconds()
	}
	every := t.plan.ValidateEvery
	if epoch.stage == 1 {
		every = t.ValidateStage1
	}
	if endOfStage || every > 0 && record.Epoch%every == 0 {
		if err := t.validate(ctx, &record); err != nil {
			return nil, err
		}
	}

	if endOfStage { // the two losses differ in scale, so stage 2 starts without stage 1's moments
		t.optimiser = t.newOptimiser()
	}
	if newPhase := t.advance(record, next); newPhase {
		t.level = nil
	}
	return &record, nil
}

// logStart validates the first weights, as epoch 0.
func (t *Trainer) logStart(ctx context.Context) (*Epoch, error) {
	record := Epoch{Stage: 1, Level: t.phase().Level}
	if err := t.validate(ctx, &record); err != nil {
		return nil, err
	}
	t.state.Log = append(t.state.Log, record)
	return &record, nil
}

func (t *Trainer) validate(ctx context.Context, record *Epoch) (err error) {
	began := time.Now()
	if record.Validation, err = t.task.Validate(ctx); err != nil {
		return fmt.Errorf("validating: %w", err)
	}
	record.Seconds.Validation = time.Since(began).Seconds()
	return nil
}
