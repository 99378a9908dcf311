// Package solve minimises a CRF that is given as arrays, with a solver and a level that are given by name.
// It is all of the command solve. Package [npz] describes the arrays.
package solve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/npz"
	"github.com/liftcrf/liftcrf/crf/trws"
	"github.com/liftcrf/liftcrf/ibyl"
	"github.com/liftcrf/liftcrf/internal/usage"
	"github.com/liftcrf/liftcrf/memory"
	"github.com/liftcrf/liftcrf/schedules"
)

// Settings say how to solve. The zero value solves the full CRF with a solver that suits it.
type Settings struct {
	// Solver names a base solver. If it is empty, that is expansion for cliques or label costs, trws for
	// min-marginals or a distance that is not a metric, and otherwise fastpd.
	Solver string

	// Iterations limits the solver. 0 runs until the energy stops falling.
	Iterations int

	// Level is one of [schedules.Solvers.Level], or of Levels. If it is empty, that is ground with a Pruner and
	// unpruned without.
	Level  string
	Levels map[string]schedules.Level
	Pruner *ibyl.Pruner

	// Memory limits what the CRF and its solver may take. 0 means [memory.Default].
	Memory memory.Bytes

	// MinMarginals asks for [Result.MinMarginals], which TRW-S gives at the level unpruned.
	MinMarginals bool
}

// A Result is a solver's, with the energy and the bound in the terms of the arrays.
type Result struct {
	crf.Result
	Solver, Level string
	Seconds       float64 // of solving, with lifting and pruning

	// Shape is that of the labelling: (H, W) for a grid, and otherwise (N).
	Shape []int

	// MinMarginals, if they were asked for, are those of trws.Solver.MinMarginals, in the shape of the unaries.
	MinMarginals []float32

	// Warnings are for the user to read.
	Warnings []string
}

// Arrays solves the CRF in some arrays, which it leaves as they are. It fails if it finds no labelling that keeps the hard constraints.
func Arrays(ctx context.Context, arrays map[string]npz.Array, s Settings) (*Result, error) {
	if err := s.complete(); err != nil {
		return nil, err
	}
	p, err := npz.Read(arrays, s.limit())
	if err != nil {
		return nil, err
	}
	return problem(ctx, p, s)
}

// A marginaliser is a solver that gives min-marginals.
type marginaliser interface {
	MinMarginals(ctx context.Context, m *crf.Model, start crf.Labelling) (crf.Result, []float32, error)
}

// problem solves a CRF that has been read.
func problem(ctx context.Context, p *npz.Problem, s Settings) (*Result, error) {
	m := p.Model
	if err := cmp.Or(s.complete(), m.Check(p.Start)); err != nil {
		return nil, err
	}
	named, isMetric := s.Solver != "", metric(m)
	s.Solver = cmp.Or(s.Solver, suitable(m, isMetric))
	warnings := s.settlePruner(m)
	base, level, err := s.solvers()
	if err != nil {
		return nil, err
	}
	solver := level(base)
	if m.CheckTerms(crf.TermsOf(base)) != nil {
		if err := m.CheckTerms(crf.TermsOf(solver)); err != nil {
			if s.MinMarginals {
				return nil, fmt.Errorf("`min_marginals` needs %s: %w", s.Solver, err)
			}
			return nil, fmt.Errorf("%s: %w", s.Solver, err)
		}
	}
	if _, cuts := base.(schedules.LocalSolver); cuts && s.Level != "unary" && !isMetric {
		if named {
			warnings = append(warnings, "pairwise is not a metric, so "+s.Solver+" may stop well above the least energy; leave out `solver` for a better choice")
		} else {
			solver = startedByTRWS{solver}
		}
	}
	r := &Result{Solver: s.Solver, Level: s.Level, Shape: shapeOf(m), Warnings: warnings}

	began := time.Now()
	if s.MinMarginals {
		r.Result, r.MinMarginals, err = base.(marginaliser).MinMarginals(ctx, m, p.Start)
	} else {
		r.Result, err = solver.Solve(ctx, m, p.Start)
	}
	if err != nil {
		return nil, err
	}
	r.Seconds = time.Since(began).Seconds()
	r.Energy += p.Offset
	r.LowerBound += p.Offset
	if broken := m.Broken(r.Labelling); broken > 0 { // a user's solver may not have noticed
		return nil, s.brokenError(broken)
	}
	return r, nil
}

func (s *Settings) brokenError(broken int) error {
	if s.Level == "unary" {
		return fmt.Errorf("the cheapest labels break %d of the hard constraints; give another `level`", broken)
	}
	return fmt.Errorf("the best labelling that was found breaks %d of the hard constraints in unary, pairwise, label_costs or the weights, "+
		"so they may contradict each other; give a moderate cost to those that may be broken", broken)
}

// startedByTRWS gives graph cuts a start from TRW-S on the pairwise terms. Alone, they stop early if a distance is not a metric.
type startedByTRWS struct{ cuts crf.Solver }

func (s startedByTRWS) Solve(ctx context.Context, m *crf.Model, start crf.Labelling) (crf.Result, error) {
	pairwise := *m
	pairwise.Cliques, pairwise.LabelCosts = nil, nil
	first, err := new(trws.Solver).Solve(ctx, &pairwise, start)
	if err != nil {
		return crf.Result{}, err
	}
	if start == nil || m.Energy(first.Labelling) < m.Energy(start) {
		start = first.Labelling
	}
	return s.cuts.Solve(ctx, m, start)
}

// complete fills in what does not depend on the model, and checks it.
func (s *Settings) complete() error {
	s.Solver, s.Level = strings.ToLower(s.Solver), strings.ToLower(s.Level)
	if s.Pruner != nil {
		s.Level = cmp.Or(s.Level, "ground")
	}
	if s.Level = cmp.Or(s.Level, "unpruned"); s.MinMarginals {
		s.Solver = cmp.Or(s.Solver, "trws")
	}
	base, _, err := s.solvers()
	switch _, gives := base.(marginaliser); {
	case err != nil:
		return err
	case s.Pruner != nil && s.Level != "ground":
		return usage.Errorf("`pruner` is for `level = ground`, not %s", s.Level)
	case s.MinMarginals && (!gives || s.Level != "unpruned"):
		return usage.Errorf("`min_marginals` needs `solver = trws` and `level = unpruned`")
	}
	return nil
}

func (s *Settings) solvers() (crf.Solver, schedules.Level, error) {
	base, baseErr := schedules.NewSolver(cmp.Or(s.Solver, "fastpd"), s.Iterations)
	level, levelErr := schedules.Solvers{Custom: s.Levels, Pruner: s.Pruner}.Level(s.Level)
	return base, level, usage.Mark(errors.Join(baseErr, levelErr))
}

// limit counts what the level needs beside a solver: fitting a pruner builds one pyramid, and solving another.
func (s *Settings) limit() npz.Limit {
	limit := npz.Limit{Memory: s.Memory}
	if s.MinMarginals || s.Level == "ground" && s.Pruner == nil {
		limit.Copies = 1
	}
	return limit
}

// suitable names the solver for a model.
func suitable(m *crf.Model, isMetric bool) string {
	switch {
	case m.CheckTerms(crf.EdgeTypes|crf.InfiniteCosts) != nil:
		return "expansion"
	case !isMetric:
		return "trws"
	}
	return "fastpd"
}

func metric(m *crf.Model) bool {
	return !slices.ContainsFunc(m.AllDistances(), func(d *crf.Distance) bool { return !d.Metric() })
}

// settlePruner leaves out a pruner that might discard the model's best labels, and returns warnings.
func (s *Settings) settlePruner(m *crf.Model) []string {
	if s.Pruner != nil {
		if err := s.Pruner.Suits(m); err != nil {
			s.Pruner, s.Level = nil, "unpruned"
			return []string{"no label was pruned: " + err.Error()}
		}
	} else if s.Level == "ground" {
		return []string{"with no `pruner`, one is fitted on this CRF first, which takes longer than `level = unpruned`"}
	}
	return nil
}

func shapeOf(m *crf.Model) []int {
	if image := m.Image(); image != (crf.Grid{}) {
		return []int{image.Height, image.Width}
	}
	return []int{m.Nodes}
}
