package trainer

import (
	"context"
	"encoding"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/schedules"
)

// A level learns from samples as one phase of a schedule says.
type level struct {
	// The phase's solver, and the base solver inside it. What the first takes beyond the second is lifting or pruning.
	// Both are empty for cross-entropy.
	whole, base stopwatch

	pairwise []float32 // collects the gradient of the pairwise weights; nil if they are not learned
}

// newLevel makes a phase's solver. One that learns as it goes starts from state, unless that is nil.
func newLevel(solvers schedules.Solvers, phase schedules.Phase, state []byte) (*level, error) {
	l := &level{}
	if phase.Level == schedules.CrossEntropy {
		return l, nil
	}
	wrap, err := solvers.Level(phase.Level)
	if err != nil {
		return nil, err
	}
	if l.base.Solver, err = solvers.Base(phase); err != nil {
		return nil, err
	}
	l.whole.Solver = wrap(&l.base)
	if learner, ok := l.whole.Solver.(encoding.BinaryUnmarshaler); ok && state != nil {
		err = learner.UnmarshalBinary(state)
	}
	return l, err
}

// save returns what the solver has learnt, if it is of the kind that learns.
func (l *level) save() ([]byte, error) {
	if learner, ok := l.whole.Solver.(encoding.BinaryMarshaler); ok {
		return learner.MarshalBinary()
	}
	return nil, nil
}

// learn adds one sample's gradient, times scale, to the network's.
func (l *level) learn(ctx context.Context, network *nn.Network, sample *Sample, scale float32) (o outcome, err error) {
	l.whole, l.base = stopwatch{Solver: l.whole.Solver}, stopwatch{Solver: l.base.Solver}
	began := time.Now()
	if l.whole.Solver == nil {
		o, err = crossEntropy(network, sample, scale)
	} else {
		o, err = structuredSVM(ctx, network, sample, &l.whole, scale, l.learnPairwise)
	}
	if err != nil {
		return o, err
	}
	if notFinite(o.loss) || slices.ContainsFunc(network.Gradient(), notFinite) {
		return o, errors.New("the loss or its gradient is not finite; try a lower learning rate")
	}

	o.seconds = Seconds{
		Network:   (time.Since(began) - l.whole.elapsed).Seconds(),
		Lifting:   (l.whole.elapsed - l.base.elapsed).Seconds(),
		Inference: l.base.elapsed.Seconds(),
	}
	pixels := (sample.Input.Left.Width + sample.Input.Right.Width) * sample.Input.Left.Height
	o.work = Work{Network: int64(pixels) * int64(len(network.Weights())), Lifting: max(0, l.whole.work-l.base.work), Inference: l.base.work}
	if ground, ok := l.whole.Solver.(*schedules.Ground); ok {
		o.audit = ground.Audit()
	}
	return o, nil
}

// learnPairwise completes the truth with the base solver, whose time then counts as inference.
func (l *level) learnPairwise(ctx context.Context, m *crf.Model, s *Sample, solution crf.Labelling, scale float32) error {
	if l.pairwise == nil {
		return nil
	}
	before := l.base
	err := addPairwiseGradient(ctx, l.pairwise, m, s, &l.base, solution, scale)
	l.whole.elapsed += l.base.elapsed - before.elapsed
	l.whole.work += l.base.work - before.work
	return err
}

func notFinite[Real float32 | float64](v Real) bool {
	return !(math.Abs(float64(v)) <= math.MaxFloat64)
}

// A stopwatch adds up a solver's time and work.
type stopwatch struct {
	crf.Solver
	elapsed time.Duration
	work    int64
}

func (s *stopwatch) Solve(ctx context.Context, m *crf.Model, start crf.Labelling) (crf.Result, error) {
	began := time.Now()
	result, err := s.Solver.Solve(ctx, m, start)
	s.elapsed += time.Since(began)
	s.work += result.Work
	return result, err
}
