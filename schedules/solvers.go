package schedules

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/expansion"
	"github.com/liftcrf/liftcrf/crf/fastpd"
	"github.com/liftcrf/liftcrf/crf/trws"
	"github.com/liftcrf/liftcrf/ibyl"
	"github.com/liftcrf/liftcrf/lift"
)

// NewSolver returns the base solver of a name: "expansion", "fastpd" or "trws".
// With 0 iterations it runs until the energy stops falling.
func NewSolver(name string, iterations int) (crf.Solver, error) {
	if iterations < 0 {
		return nil, fmt.Errorf("a solver cannot run for %d iterations; 0 means until it converges", iterations)
	}
	switch strings.ToLower(name) {
	case "expansion":
		return &expansion.Solver{Iterations: iterations}, nil
	case "fastpd":
		return &fastpd.Solver{Iterations: iterations}, nil
	case "trws":
		return &trws.Solver{Iterations: iterations}, nil
	}
	return nil, fmt.Errorf("there is no solver %q: choose expansion, fastpd or trws", name)
}

// A Level wraps a base solver in a cheaper way to solve the full CRF.
type Level func(base crf.Solver) crf.Solver

// Solvers knows how to make the solver of each level.
type Solvers struct {
	Solver     string  `toml:"solver" comment:"expansion, fastpd or trws"`
	Iterations int     `toml:"iterations" comment:"of each solve; 0 runs until the energy stops falling"`
	Pruning    Pruning `toml:"pruning"`

	// Pruner, if not nil, serves the ground level as it is, in place of one that is fitted on the way.
	Pruner *ibyl.Pruner `toml:"-"`

	// Custom holds the user's own levels by name.
	Custom map[string]Level `toml:"-"`
}

// Check reports the first level or solver of the schedule that does not exist.
func (s Solvers) Check(schedule Schedule) error {
	if _, err := NewSolver(s.Solver, s.Iterations); err != nil {
		return err
	}
	for _, phase := range schedule {
		if _, err := s.Base(phase); err != nil {
			return err
		}
		if _, err := s.Level(phase.Level); err != nil && phase.Level != CrossEntropy {
			return err
		}
	}
	return s.Pruning.check()
}

// Base returns a new base solver for a phase.
func (s Solvers) Base(phase Phase) (crf.Solver, error) {
	if phase.Solver != "" {
		return NewSolver(phase.Solver, s.Iterations)
	}
	return NewSolver(s.Solver, s.Iterations)
}

var liftedLevel = regexp.MustCompile(`^top([1-9]\d{0,3})(\+connected)?(?:\+cp(\d{1,3}))?(\+connected)?$`)

// Level returns the level of a name:
//
//	topK[+cpN][+connected]  clusters by the K best labels, refined by N rounds of colour passing, then split up
//	ground                  the full CRF, pruned by classifiers that are fitted as it goes (see [Ground])
//	unpruned                the full CRF with all its labels
//	unary                   no CRF: each node's cheapest label
func (s Solvers) Level(name string) (Level, error) {
	for custom, level := range s.Custom {
		if strings.EqualFold(custom, name) {
			return level, nil
		}
	}
	switch strings.ToLower(name) {
	case "ground":
		if s.Pruner != nil {
			return func(base crf.Solver) crf.Solver { return Pruned(base, s.Pruner) }, nil
		}
		return func(base crf.Solver) crf.Solver { return &Ground{Base: base, Pruning: s.Pruning} }, nil
	case "unpruned":
		return func(base crf.Solver) crf.Solver { return base }, nil
	case "unary":
		return func(crf.Solver) crf.Solver { return unary{} }, nil
	}
	parts := liftedLevel.FindStringSubmatch(strings.ToLower(name))
	if parts == nil {
		known := append([]string{"topK[+cpN][+connected]", "ground", "unpruned", "unary"}, slices.Sorted(maps.Keys(s.Custom))...)
		return nil, fmt.Errorf("there is no level %q: choose from %s", name, strings.Join(known, ", "))
	}
	k, _ := strconv.Atoi(parts[1])
	rounds, _ := strconv.Atoi(parts[3]) // 0 if absent
	return lifted(k, rounds, parts[2]+parts[4] != ""), nil
}

// Pruned returns the ground level of a pruner that has been fitted. Graph cuts would pass their local minima down
// the pyramid, so for them three iterations of TRW-S solve each scale, and they only finish the ground: with one
// sweep, unless base limits its iterations.
func Pruned(base crf.Solver, pruner *ibyl.Pruner) *ibyl.Solver {
	switch cuts := base.(type) {
	case *expansion.Solver:
		base = &expansion.Solver{Iterations: cmp.Or(cuts.Iterations, 1), Tolerance: cuts.Tolerance, Observe: cuts.Observe}
	case *fastpd.Solver:
		base = &fastpd.Solver{Iterations: cmp.Or(cuts.Iterations, 1), Tolerance: cuts.Tolerance, Observe: cuts.Observe}
	default:
		return &ibyl.Solver{Base: base, Pruner: pruner}
	}
	return &ibyl.Solver{Base: base, Starter: &trws.Solver{Iterations: 3}, Pruner: pruner}
}

// spareLabels lengthens the label lists of connected clusters. With the K best alone, even flat unaries would lead to
// a good labelling, so that nothing would keep training from flattening them.
const spareLabels = 3

func lifted(k, rounds int, connected bool) Level {
	partition := func(m *crf.Model) crf.Partition {
		p := lift.TopK(m, k)
		for range rounds {
			p = lift.ColourPass(m, p)
		}
		if connected {
			p = lift.Connected(m, p)
		}
		return p
	}
	return func(base crf.Solver) crf.Solver {
		solver := &lift.Solver{Base: base, Partition: partition}
		if connected {
			solver.Shortlist = k + spareLabels
		}
		return solver
	}
}

// unary ignores the edges.
type unary struct{}

func (unary) Solve(ctx context.Context, m *crf.Model, start crf.Labelling) (crf.Result, error) {
	if err := m.Check(start); err != nil {
		return crf.Result{}, err
	}
	result := crf.NewResult(m, m.Cheapest())
	if start != nil && m.Energy(start) < result.Energy {
		result = crf.NewResult(m, slices.Clone(start))
	}
	result.Work = int64(len(m.Unary))
	err := ctx.Err()
	if err != nil {
		result.Status = crf.Cancelled
	}
	return result, err
}
