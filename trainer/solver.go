package trainer

import (
	"context"
	"encoding"
	"time"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/schedules"
)

// prepareSolver makes the solver of the epoch's phase, unless it is there already.
// A solver that learns as it goes keeps its state through encoding.BinaryMarshaler and BinaryUnmarshaler.
func (t *Trainer) prepareSolver(epoch span) error {
	if t.plan.level(epoch) == schedules.CrossEntropy || t.solver != nil {
		return nil
	}
	phase := t.plan.Schedule[epoch.phase]
	base, err := t.plan.Base(phase)
	if err != nil {
		return err
	}
	level, err := t.plan.Level(phase.Level)
	if err != nil {
		return err
	}
	t.base = &stopwatch{Solver: base}
	t.solver = level(t.base)
	if stateful, ok := t.solver.(encoding.BinaryUnmarshaler); ok && t.state.Solver != nil {
		return stateful.UnmarshalBinary(t.state.Solver)
	}
	return nil
}

// saveSolver notes the solver's state at the end of a whole step.
func (t *Trainer) saveSolver() (err error) {
	if stateful, ok := t.solver.(encoding.BinaryMarshaler); ok {
		t.state.Solver, err = stateful.MarshalBinary()
	}
	return err
}

// A stopwatch times a solver. A level's time, less that of its base solver, is the time spent lifting or pruning.
type stopwatch struct {
	crf.Solver
	elapsed time.Duration
}

func (s *stopwatch) Solve(ctx context.Context, m *crf.Model, start crf.Labelling) (crf.Result, error) {
	defer func(began time.Time) { s.elapsed += time.Since(began) }(time.Now())
	return s.Solver.Solve(ctx, m, start)
}
