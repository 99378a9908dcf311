// Package trws minimises a CRF's energy by sequential tree-reweighted message passing (Kolmogorov 2006), which
// also bounds the optimum from below.
//
// It takes any graph and any label distance. A message costs O(labels) for Potts, truncated linear, {0, P1, P2}
// and other convex distances with a cap, and up to O(labels²) otherwise. Grids are solved on all cores, with
// the same result as on one. The solver keeps one message for each edge: about twice a grid's unaries.
package trws

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/crf"
)

const (
	defaultTolerance = 1e-5

	// patience is the number of iterations over which progress is averaged, since the energy falls in jumps.
	patience = 10
)

// Solver is a [crf.Solver]. Its zero value runs until it converges.
// Messages start from zero, so a start is only the labelling to beat.
type Solver struct {
	// Iterations limits the number of iterations, each a forward and a backward pass. 0 sets no limit.
	Iterations int

	// Tolerance says when the solver has converged: when the gap between its energy and its bound is less than
	// this share of the first iteration's gap, or closes by less than that in each iteration. 0 means 1e-5.
	Tolerance float64

	// Observe, if not nil, is called after each iteration.
	Observe func(crf.Progress)

	dense  dense
	sparse sparse
}

// Solve implements [crf.Solver].
func (s *Solver) Solve(ctx context.Context, m *crf.Model, start crf.Labelling) (crf.Result, error) {
	if s.Iterations < 0 || !(s.Tolerance >= 0) {
		return crf.Result{}, fmt.Errorf("trws: the iterations (%d) and the tolerance (%v) must not be negative", s.Iterations, s.Tolerance)
	}
	if err := m.Check(start); err != nil {
		return crf.Result{}, err
	}
	var e engine = &s.dense
	if hasShortLists(m) {
		e = &s.sparse
	}
	constant := e.reset(m)
	defer e.release()

	result := crf.Result{Energy: math.Inf(1), LowerBound: math.Inf(-1), Clusters: m.Nodes, ActiveRatio: m.ActiveRatio()}
	if start != nil {
		result.Labelling, result.Energy = slices.Clone(start), m.Energy(start)
	}
	startEnergy := result.Energy
	result.Status = s.iterate(ctx, m, e, constant, &result)
	result.Work = 2 * int64(result.Iterations) * int64(len(m.Unary))

	// The passes sum the energy in an order of their own, so the last word is the model's.
	if result.Labelling == nil {
		result.Labelling = m.Cheapest()
	}
	if result.Energy = m.Energy(result.Labelling); result.Energy > startEnergy {
		result.Labelling, result.Energy = slices.Clone(start), startEnergy
	}
	result.LowerBound = min(result.LowerBound, result.Energy)
	if result.Status == crf.Cancelled {
		return result, ctx.Err()
	}
	return result, nil
}

// iterate improves the labelling and the bound of result until there is a reason to stop.
func (s *Solver) iterate(ctx context.Context, m *crf.Model, e engine, constant float64, result *crf.Result) crf.Status {
	var gaps []float64
	for {
		var sums totals
		for _, p := range []pass{{first: result.Iterations == 0, boost: 1}, {backward: true, boost: 1}} {
			if ctx.Err() != nil {
				return crf.Cancelled
			}
			sums = sweep(m, e, p)
		}
		sums.bound += constant
		sums.energy += constant
		result.Iterations++
		if sums.energy < result.Energy {
			result.Labelling, result.Energy = e.appendLabels(result.Labelling[:0]), sums.energy
		}
		if sums.bound > result.LowerBound && !math.IsInf(sums.bound, 1) { // costs near the limit of float32 overflow
			result.LowerBound = sums.bound
		}
		if s.Observe != nil {
			s.Observe(crf.Progress{Iteration: result.Iterations, Energy: result.Energy, LowerBound: min(result.LowerBound, result.Energy)})
		}
		gaps = append(gaps, result.Energy-result.LowerBound)
		switch {
		case s.converged(gaps):
			return crf.Converged
		case result.Iterations == s.Iterations:
			return crf.IterationLimit
		}
	}
}

// converged judges the gaps between energy and bound after each iteration so far.
func (s *Solver) converged(gaps []float64) bool {
	last := len(gaps) - 1
	small := cmp.Or(s.Tolerance, defaultTolerance) * gaps[0]
	open := gaps[last] > small && (last < patience || gaps[last-patience]-gaps[last] > patience*small)
	return !open
}
