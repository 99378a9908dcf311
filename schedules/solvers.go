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
	"github.com/liftcrf/liftcrf/crf/trws"
	"github.com/liftcrf/liftcrf/ibyl"
	"github.com/liftcrf/liftcrf/lift"
)

// A Level wraps a base solver in a cheaper way to solve the full CRF.
//
// What it returns may have a method Unwrap() crf.Solver, if it calls another solver once for each solve, as [lift.Solver] does.
// It then inherits that one's optional methods: Clusters and FixedClusters as in [lift.Blocks], and those with which [Ground] is saved.
type Level func(base crf.Solver) crf.Solver

// Solvers knows how to make the solver of each level.
type Solvers struct {
	Solver     string  `toml:"solver" comment:"expansion, fastpd, trws, fast-trws or a registered solver"`
	Iterations int     `toml:"iterations" comment:"the iterations of each solve; 0 runs until the energy stops falling"`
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
	return NewSolver(cmp.Or(phase.Solver, s.Solver), s.Iterations)
}

var liftedLevel = regexp.MustCompile(`^top([1-9]\d{0,3})((?:\+connected|\+cp\d{1,3}){0,4})$`)

// Level returns the level of a name:
//
//	topK[+cpN][+connected]  clusters by the K best labels, refined by N rounds of colour passing, then split up
//	blocks2, blocks4        clusters by squares of 2x2 or 4x4 pixels
//	ground                  the full CRF, pruned by classifiers that are fitted as it goes (see [Ground])
//	unpruned                the full CRF with all its labels
//	unary                   no CRF: each node's cheapest label
//
// The steps after topK are taken in the order in which they are written.
func (s Solvers) Level(name string) (Level, error) {
	for custom, level := range s.Custom {
		if strings.EqualFold(custom, name) {
			return level, nil
		}
	}
	switch strings.ToLower(name) {
	case "blocks2":
		return func(base crf.Solver) crf.Solver { return &lift.Blocks{Base: base, Side: 2} }, nil
	case "blocks4":
		return func(base crf.Solver) crf.Solver { return &lift.Blocks{Base: base, Side: 4} }, nil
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
		known := append([]string{"topK[+cpN][+connected]", "blocks2", "blocks4", "ground", "unpruned", "unary"}, slices.Sorted(maps.Keys(s.Custom))...)
		return nil, fmt.Errorf("there is no level %q: choose from %s", name, strings.Join(known, ", "))
	}
	k, _ := strconv.Atoi(parts[1])
	return lifted(k, strings.Split(parts[2], "+")[1:]), nil
}

// Pruned returns the ground level of a pruner that has been fitted. A base solver that is a [LocalSolver] would pass
// its local minima down the pyramid, so TRW-S then solves each scale, and base only finishes the ground.
func Pruned(base crf.Solver, pruner *ibyl.Pruner) *ibyl.Solver {
	if local, ok := base.(LocalSolver); ok {
		return &ibyl.Solver{Base: local.Finisher(), Starter: &trws.Solver{Iterations: trws.PredictionIterations}, Pruner: pruner}
	}
	return &ibyl.Solver{Base: base, Pruner: pruner}
}

// spareLabels lengthens the label lists of connected clusters. With the K best alone, even flat unaries would lead to
// a good labelling, so that nothing would keep training from flattening them.
const spareLabels = 3

// lifted returns the level that clusters by the k best labels, and refines by the steps "connected" and "cpN".
func lifted(k int, steps []string) Level {
	partition := func(m *crf.Model) crf.Partition {
		p := lift.TopK(m, k)
		for _, step := range steps {
			if step == "connected" {
				p = lift.Connected(m, p)
				continue
			}
			rounds, _ := strconv.Atoi(strings.TrimPrefix(step, "cp"))
			for range rounds {
				p = lift.ColourPass(m, p)
			}
		}
		return p
	}
	return func(base crf.Solver) crf.Solver {
		solver := &lift.Solver{Base: base, Partition: partition}
		if slices.Contains(steps, "connected") {
			solver.Shortlist = k + spareLabels
		}
		return solver
	}
}

// unary ignores all other terms, as it is meant to.
type unary struct{}

func (unary) Terms() crf.Terms {
	return crf.Cliques | crf.LabelCosts | crf.EdgeTypes | crf.InfiniteCosts
}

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
	} else if m.Broken(result.Labelling) > 0 {
		result.Status = crf.Infeasible
	}
	return result, err
}
