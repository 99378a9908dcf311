package trainer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/internal/parallel"
	"github.com/liftcrf/liftcrf/lift"
	"github.com/liftcrf/liftcrf/schedules"
)

// A Hinge is stage 2 without the network, for one that another framework runs. It takes batches of unaries, and
// follows a schedule with the same solvers, pruners and learning rates as a [Trainer].
type Hinge struct{ course }

// HingeConfig holds the settings of a [Hinge]. They mean what those of [Config] do.
type HingeConfig struct {
	Schedule schedules.Schedule `toml:"schedule,inline"`
	Rate     float64            `toml:"rate"`
	Decay    float64            `toml:"decay"`

	// StepsPerEpoch is the number of batches in an epoch. It may be 0 if no phase has epochs or a gain.
	StepsPerEpoch int `toml:"steps_per_epoch"`

	schedules.Solvers
}

// A Violation is what loss-augmented inference finds for one sample. Its loss is
//
//	(E(Truth) - E(Solution) + Margin) / Known
//
// so the derivative of that by the unaries is the subgradient of [StructuredSVM]. That of [PairwiseSVM] has Latent
// in place of Truth. A sample without truth has the zero Violation.
type Violation struct {
	Solution crf.Labelling
	Truth    crf.Labelling // with the solution's label where the truth is unknown, or the margin forgives the difference
	Latent   crf.Labelling // nil unless it was asked for

	Loss, Margin float64
	Known        int // the nodes that have truth

	Result crf.Result // of the solve that found Solution, with the work of the second one too
}

// ownClusters names the level of a [Hinge] that lifts by [Sample.Clusters].
const ownClusters = "clusters"

// NewHinge returns one that stands at the start of its schedule.
func NewHinge(c HingeConfig) (*Hinge, error) {
	if c.StepsPerEpoch == 0 {
		if slices.ContainsFunc(c.Schedule, func(p schedules.Phase) bool { return p.Epochs > 0 || p.Gain > 0 }) {
			return nil, fmt.Errorf("the schedule %s counts epochs, so give steps_per_epoch, the number of batches in one", c.Schedule)
		}
		c.StepsPerEpoch = math.MaxInt32
	}
	switch {
	case len(c.Schedule) == 0:
		return nil, errors.New("the schedule has no phase")
	case c.StepsPerEpoch < 0 || c.StepsPerEpoch > math.MaxInt32:
		return nil, fmt.Errorf("steps_per_epoch must be from 1 to %d", math.MaxInt32)
	case !(c.Rate > 0) || math.IsInf(c.Rate, 0) || !(c.Decay >= 0 && c.Decay <= 1):
		return nil, errors.New("rate must be a positive number, and decay from 0 to 1")
	}
	custom := map[string]schedules.Level{ownClusters: func(base crf.Solver) crf.Solver { return base }} // each sample wraps it
	maps.Copy(custom, c.Custom)
	c.Custom = custom
	if err := c.Check(c.Schedule); err != nil {
		return nil, err
	}
	config := Config{Batch: 1, SamplesPerItem: 1, Schedule: c.Schedule, Rate: c.Rate, Decay: c.Decay, Solvers: c.Solvers}
	const afterStage1 = 1 // whose one epoch is empty
	return &Hinge{course{newPlan(config, c.StepsPerEpoch), state{Position: afterStage1}}}, nil
}

// Level returns the level of the next step.
func (h *Hinge) Level() string { return h.phase().Level }

// Margin returns the scale that the next step's phase gives the margin, or 0 if it has none of its own.
func (h *Hinge) Margin() float64 { return h.phase().Margin }

// Rate returns the learning rate that a [Trainer] would take for the next step.
func (h *Hinge) Rate() float64 { return h.rate() }

// Done reports whether the schedule has ended. Further steps keep to its last level and rate.
func (h *Hinge) Done() bool { return h.epochIsOver() }

// Step solves a batch in parallel, and moves on by one step unless it fails. It leaves the unaries as they are.
// A sample needs its Truth, Loss, Model and Input.Labels. With latent, a second solve gives [Violation.Latent].
func (h *Hinge) Step(ctx context.Context, samples []*Sample, unaries [][]float32, latent bool) ([]Violation, error) {
	if len(samples) != len(unaries) {
		return nil, fmt.Errorf("there are %d samples, and unaries for %d", len(samples), len(unaries))
	}
	if h.Level() == schedules.CrossEntropy {
		return nil, fmt.Errorf("the level %s solves no CRF: take your framework's own loss, and count the step", schedules.CrossEntropy)
	}
	violations := make([]Violation, len(samples))
	solve := func(l *level, k int) (err error) {
		if violations[k], err = l.violation(ctx, l.withMargin(samples[k]), unaries[k], latent); err != nil {
			return fmt.Errorf("%s: %w", samples[k].Name, err)
		}
		return nil
	}
	learnt, err := h.inParallel(samples, solve)
	if err != nil {
		return nil, err
	}
	var losses []float64
	for _, v := range violations {
		if v.Known > 0 {
			losses = append(losses, v.Loss)
		}
	}
	h.state.Solver = learnt
	h.Count(losses...)
	return violations, nil
}

// Count moves on by a step that the caller has solved itself. It takes the loss of each sample that has truth.
func (h *Hinge) Count(losses ...float64) {
	if h.Done() {
		return
	}
	step := contribution{Solver: h.state.Solver}
	for _, loss := range losses {
		step.Tally.merge(tally{Samples: 1, Loss: loss})
	}
	h.count(step)
	if record, next := h.review(); h.epochIsOver() && next < len(h.plan.epochs) { // the last epoch is never left
		h.advance(record, next)
	}
}

// inParallel solves each sample with the solver that it would meet if all were solved in order, and returns what that
// solver has learnt in the end. So samples that it learns from go first, one at a time.
func (h *Hinge) inParallel(samples []*Sample, solve func(l *level, k int) error) (learnt []byte, err error) {
	resume := func(state []byte) (*level, error) { return newLevel(h.plan.Config, h.phase(), state) }
	first, err := resume(h.state.Solver)
	if err != nil {
		return nil, err
	}
	states := map[int][]byte{}
	for k, sample := range samples {
		if sample.Known() == 0 {
			continue
		}
		state, err := first.MarshalBinary()
		if err != nil {
			return nil, err
		}
		if state == nil || !first.FixedClusters && first.Skip() { // with fixed clusters, a sample may be two solves
			states[k] = state
		} else if err := solve(first, k); err != nil {
			return nil, err
		}
	}
	errs := make([]error, len(samples))
	parallel.For(len(samples), func(_, k int) {
		if state, waiting := states[k]; waiting {
			var own *level
			if own, errs[k] = resume(state); errs[k] == nil {
				errs[k] = solve(own, k)
			}
		}
	})
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	return first.MarshalBinary()
}

func (l *level) violation(ctx context.Context, s *Sample, unaries []float32, latent bool) (Violation, error) {
	if l.name == ownClusters && s.Clusters != nil {
		l.whole.Solver = &lift.Solver{Base: &l.inner, Partition: func(*crf.Model) crf.Partition { return *s.Clusters }}
		l.FixedClusters = true
	}
	model := s.Model(slices.Clone(unaries))
	v, err := s.violate(ctx, l.whole.Solver, model)
	if err != nil {
		return v, err
	} else if notFinite(v.Loss) {
		return v, errors.New("the loss is not finite, since an infinite cost forbids the truth")
	}
	margins := make([]float32, model.Labels())
	for i, truth := range s.Truth {
		if truth != Unknown {
			s.Loss(i, margins)
			v.Margin += float64(margins[v.Solution[i]]) - float64(margins[v.Truth[i]]) + float64(margins[truth])
		}
	}
	if latent {
		second := l.second().reset()
		v.Latent, err = s.latent(ctx, second, model)
		v.Result.Work += second.work
	}
	return v, err
}

const hingeVersion = 1

// hingeState is the stored form of the course.
type hingeState struct {
	Version       int    `json:"version"`
	Schedule      string `json:"schedule"`
	StepsPerEpoch int    `json:"steps_per_epoch"`

	Position int     `json:"position"` // among the plan's epochs
	Steps    int     `json:"steps"`    // of this epoch so far, as are the next two
	Samples  int     `json:"samples"`
	Loss     float64 `json:"loss"` // a sum

	PreviousLoss float64 `json:"previous_loss"` // the mean of the epoch before
	Solver       []byte  `json:"solver,omitempty"`
}

// MarshalBinary returns the position in the schedule and the pruner, as JSON.
func (h *Hinge) MarshalBinary() ([]byte, error) {
	s := h.state
	return json.Marshal(hingeState{
		Version: hingeVersion, Schedule: h.plan.Schedule.String(), StepsPerEpoch: h.plan.stepsPerEpoch(),
		Position: s.Position, Steps: s.Tally.Steps, Samples: s.Tally.Samples, Loss: s.Tally.Loss,
		PreviousLoss: h.previous().Loss, Solver: s.Solver,
	})
}

// UnmarshalBinary continues from the state of a Hinge with the same schedule.
func (h *Hinge) UnmarshalBinary(data []byte) error {
	var s hingeState
	err := json.Unmarshal(data, &s)
	switch {
	case s.Version > hingeVersion:
		return fmt.Errorf("the state has format version %d, and this liftcrf reads up to %d: upgrade liftcrf", s.Version, hingeVersion)
	case err != nil || s.Version < 1:
		return errors.New("the state is not that of a hinge loss")
	case s.Schedule != h.plan.Schedule.String():
		return fmt.Errorf("the state is of the schedule %s, not %s", s.Schedule, h.plan.Schedule)
	case s.StepsPerEpoch != h.plan.stepsPerEpoch():
		return errors.New("the state is of another steps_per_epoch")
	case s.Position < 1 || s.Position >= len(h.plan.epochs) || s.Steps < 0 || s.Steps > h.plan.epochs[s.Position].steps:
		return errors.New("the state lies outside the schedule")
	}
	h.state = state{
		Position: s.Position, Log: []Epoch{{Stage: 2, Loss: s.PreviousLoss}},
		Tally: tally{Steps: s.Steps, Samples: s.Samples, Loss: s.Loss}, Solver: s.Solver,
	}
	return nil
}
