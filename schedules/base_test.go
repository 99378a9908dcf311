package schedules_test

import (
	"context"
	"slices"
	"testing"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/internal/traits"
	"github.com/liftcrf/liftcrf/schedules"
)

// cheapest is a user's solver with none of the optional methods.
type cheapest struct{ iterations int }

func (c cheapest) Solve(_ context.Context, m *crf.Model, _ crf.Labelling) (crf.Result, error) {
	result := crf.NewResult(m, m.Cheapest())
	result.Iterations = c.iterations
	return result, nil
}

func init() {
	schedules.RegisterSolver("Cheapest", func(iterations int) crf.Solver { return cheapest{iterations} })
}

func TestARegisteredSolverServesASchedule(t *testing.T) {
	schedule, _ := schedules.Parse("top1:1:solver=CHEAPEST")
	s := schedules.Solvers{Solver: "trws", Iterations: 7}
	if err := s.Check(schedule); err != nil || !slices.Contains(schedules.SolverNames(), "cheapest") {
		t.Fatalf("got %v, and the solvers %q", err, schedules.SolverNames())
	}
	base, _ := s.Base(schedule[0])
	level, _ := s.Level(schedule[0].Level)
	m := patches(1)
	if result := solve(t, level(base), m); result.Iterations != 7 || traits.Of(level(base)).Clusters(m).Clusters != result.Clusters {
		t.Errorf("got %d iterations on %d clusters", result.Iterations, result.Clusters)
	}
}

func TestRegisteringRefusesBadNames(t *testing.T) {
	for _, name := range []string{"TRWS", "", "a:b", "a b"} {
		func() {
			defer func() {
				if recover() == nil {
					t.Errorf("%q was registered", name)
				}
			}()
			schedules.RegisterSolver(name, func(int) crf.Solver { return cheapest{} })
		}()
	}
}

func TestOptionalMethods(t *testing.T) {
	for name, cuts := range map[string]bool{"expansion": true, "fastpd": true, "trws": false, "cheapest": false} {
		base, _ := schedules.NewSolver(name, 0)
		_, cost := base.(interface{ WorkCost() float64 })
		if started := schedules.Pruned(base, nil).Starter != nil; cost != cuts || started != cuts {
			t.Errorf("%s costs %v, and has a starter: %v", name, cost, started)
		}
	}
}
