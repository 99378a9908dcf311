// Package trws minimises a CRF's energy by sequential tree-reweighted message passing (Kolmogorov 2006), which
// also bounds the optimum from below.
//
// Each pass proposes a labelling, and the solver keeps every region of it that lowers the energy. So a few
// iterations already give a good answer, long before the bound settles.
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

// PredictionIterations is the usual limit for a network's unaries. It is also enough to give another solver its start.
const PredictionIterations = 3

const (
	defaultTolerance = 1e-5

	// patience is the number of iterations over which progress is averaged, since the energy falls in jumps.
	patience = 10

	// trust and inertia are explained at type pass. Neither touches the bound, and half or twice these values do nearly as well.
	trust, inertia = 0.25, 1.0 / 3

	// Solver.Fast overshoots in so many iterations. More than 0.5 can diverge where the unaries are flat, and so can
	// any in a first iteration that has no start.
	fastIterations         = 6
	overshoot              = 0.4
	fastTrust, fastInertia = 0.5, 0.2
)

// Solver is a [crf.Solver]. Its zero value runs until it converges.
type Solver struct {
	// Iterations limits the number of iterations, each a forward and a backward pass. 0 sets no limit.
	Iterations int

	// Tolerance says when the solver has converged: when the gap between its energy and its bound is less than
	// this share of the first iteration's gap, or closes by less than that in each iteration. 0 means 1e-5.
	Tolerance float64

	// Fast reaches the same energy in about half the time and memory, with other labels.
	// Its early iterations overshoot, which settles the labels sooner but tightens the bound later. For Potts and
	// convex distances with a cap it also rounds all costs down to 16 bits, which leaves the bound valid.
	Fast bool

	// Observe, if not nil, is called after each iteration.
	Observe func(crf.Progress)

	dense  dense
	sparse sparse
}

// Solve implements [crf.Solver].
func (s *Solver) Solve(ctx context.Context, m *crf.Model, start crf.Labelling) (crf.Result, error) {
	return s.guarded(ctx, m, start, s.minimise)
}

func (s *Solver) guarded(ctx context.Context, m *crf.Model, start crf.Labelling, minimise func(context.Context, *crf.Model, crf.Labelling) (crf.Result, error)) (crf.Result, error) {
	if s.Iterations < 0 || !(s.Tolerance >= 0) {
		return crf.Result{}, fmt.Errorf("trws: the iterations (%d) and the tolerance (%v) must not be negative", s.Iterations, s.Tolerance)
	}
	return crf.Guard{Terms: s.Terms(), Minimise: minimise}.Solve(ctx, m, start)
}

// Terms returns the terms that the solver takes.
func (*Solver) Terms() crf.Terms { return crf.EdgeTypes | crf.InfiniteCosts }

func (s *Solver) minimise(ctx context.Context, m *crf.Model, start crf.Labelling) (crf.Result, error) {
	var e engine = &s.dense
	s.dense.mayCompact = s.Fast
	if hasShortLists(m) {
		e = &s.sparse
	}
	defer e.release()
	return s.run(ctx, e, m, start)
}

func (s *Solver) run(ctx context.Context, e engine, m *crf.Model, start crf.Labelling) (crf.Result, error) {
	r := &solve{model: m, engine: e, constant: e.reset(m), progress: crf.Progress{LowerBound: math.Inf(-1)}}
	if start != nil {
		e.propose(start)
		r.keep()
	} else {
		clear(e.common().Decoded)
	}
	startEnergy := r.progress.Energy
	status := s.iterate(ctx, r)

	var result crf.Result
	if !r.labelled {
		result = crf.NewResult(m, m.Cheapest())
	} else if result = crf.NewResult(m, e.labelling()); start != nil && result.Energy > startEnergy { // by rounding
		result = crf.NewResult(m, slices.Clone(start))
	}
	result.Status, result.Iterations, result.LowerBound = status, r.progress.Iteration, min(r.progress.LowerBound, result.Energy)
	result.Work = 2 * int64(result.Iterations) * int64(len(m.Unary))
	if status == crf.Cancelled {
		return result, ctx.Err()
	}
	return result, nil
}

// iterate runs until there is a reason to stop.
func (s *Solver) iterate(ctx context.Context, r *solve) crf.Status {
	var gaps []float64
	for ctx.Err() == nil {
		forward, backward := s.passes(r)
		r.iteration(forward, backward)
		if s.Observe != nil {
			s.Observe(r.progress)
		}
		if backward.overshoot == 0 {
			if gaps = append(gaps, r.progress.Energy-r.progress.LowerBound); s.converged(gaps) {
				return crf.Converged
			}
		}
		if r.progress.Iteration == s.Iterations {
			return crf.IterationLimit
		}
	}
	return crf.Cancelled
}

// A solve is the state of one call.
type solve struct {
	model    *crf.Model
	engine   engine
	constant float64 // the part of the energy that passes leave out
	labelled bool    // the engine has a best labelling
	progress crf.Progress
}

// passes returns those of the next iteration. The backward one decodes as Kolmogorov does, which is exact on a
// chain. The forward one decodes with inertia, once there are labels to lean on.
func (s *Solver) passes(r *solve) (forward, backward pass) {
	forward, backward = pass{first: r.progress.Iteration == 0}, pass{backward: true, decode: true}
	if r.labelled {
		forward.trust, forward.decode, forward.inertia = trust, true, inertia
	}
	if next := r.progress.Iteration + 1; s.Fast && r.labelled && next <= fastIterations {
		forward.overshoot, forward.trust, forward.inertia = overshoot, fastTrust, fastInertia
		// A pass decodes from the messages of the one before, so the last can prove a bound at no cost to the labels.
		if next != fastIterations && next != s.Iterations {
			backward.overshoot = overshoot
		}
	}
	return forward, backward
}

func (r *solve) iteration(forward, backward pass) {
	p := &r.progress
	r.pass(forward)
	// Costs near the limit of float32 can make the bound overflow.
	if bound := r.pass(backward); backward.overshoot == 0 && bound > p.LowerBound && !math.IsInf(bound, 1) {
		p.LowerBound = bound
	}
	p.Iteration, p.LowerBound = p.Iteration+1, min(p.LowerBound, p.Energy)
}

// pass makes a pass, keeps what is good of its labels, and returns its bound.
func (r *solve) pass(p pass) float64 {
	bound := sweep(r.model, r.engine, p)
	if p.decode {
		r.keep()
	}
	return r.constant + bound
}

// keep takes over the decoded labels: the first ones whole, and later ones where they lower the energy.
func (r *solve) keep() {
	g := r.engine.common()
	if r.labelled {
		r.progress.Energy += g.fuse()
		return
	}
	g.best, g.bestPaid = append(g.best[:0], g.Decoded...), append(g.bestPaid[:0], g.Paid...)
	r.progress.Energy, r.labelled = r.model.Energy(r.engine.labelling()), true
}

// converged judges the gaps between energy and bound after each iteration so far.
func (s *Solver) converged(gaps []float64) bool {
	last := len(gaps) - 1
	small := cmp.Or(s.Tolerance, defaultTolerance) * gaps[0]
	open := gaps[last] > small && (last < patience || gaps[last-patience]-gaps[last] > patience*small)
	return !open
}
