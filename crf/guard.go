package crf

import (
	"context"
	"math"
	"slices"
)

// A Guard is the first step of a solver. It checks the call and keeps the hard constraints, so that Minimise sees only
// sound models with moderate costs.
//
// A hard cost first becomes a penalty, since huge numbers ruin both the precision and the moves of a solver. If the
// answer breaks a constraint, a search by constraint propagation mends it, and solving goes on from there with a
// higher penalty. Whether a set of constraints can be met is NP-hard, so that search has a limit.
type Guard struct {
	// Terms are those that the solver takes.
	Terms Terms

	// Minimise keeps the contract of [Solver], and need not check its arguments.
	Minimise func(ctx context.Context, m *Model, start Labelling) (Result, error)

	// Base is for a Minimise that looks at only some of the labellings, and so may have no way to meet the constraints.
	// If it is not nil, it goes on in Minimise's place: around the nodes that were mended, or else on the whole model.
	Base Solver
}

// penaltyRounds is the most times that a model with hard constraints is solved.
const penaltyRounds = 4

// Solve implements [Solver].
func (g Guard) Solve(ctx context.Context, m *Model, start Labelling) (Result, error) {
	largestCost, err := m.check(start)
	if err == nil {
		err = m.checkTerms(g.Terms, largestCost == infinity)
	}
	if err == nil {
		start, err = g.startWithoutDearLabels(ctx, m, start)
	}
	if err != nil {
		return Result{}, err
	}
	result, err := g.keepConstraints(ctx, m, m.constraints(largestCost), start)
	if err != nil || g.Base == nil || largestCost < hardFrom/2 || result.Status == Infeasible {
		return result, err
	}
	return g.leaveDearUnaries(ctx, m, result)
}

// keepConstraints minimises a model whose hard constraints are c, which may be nil.
func (g Guard) keepConstraints(ctx context.Context, m *Model, c *constraints, start Labelling) (Result, error) {
	if c == nil {
		result, err := g.Minimise(ctx, m, start)
		if result.Status == Infeasible { // sums in a coarse model can look like hard costs
			result.Status = Converged
		}
		return result, err
	}

	best := candidate{constraints: c}
	best.offer(start)
	total := Result{LowerBound: math.Inf(-1)}
	for round, penalty := 1, firstPenalty*c.ordinary; ; round, penalty = round+1, penalty*firstPenalty {
		soft, offset := c.soften(penalty)
		result, err := g.Minimise(ctx, soft, best.x)
		if err != nil && result.Status != Cancelled {
			return Result{}, err
		}
		total.add(result)
		total.LowerBound = max(total.LowerBound, result.LowerBound+offset)
		if broken := best.offer(result.Labelling); broken == 0 || err != nil {
			return best.result(total), err
		}
		mended := c.satisfy(ctx, result.Labelling)
		best.offer(mended)
		if g.Base != nil {
			return g.finish(ctx, &best, total, result.Labelling, mended)
		}
		if round == penaltyRounds {
			return best.result(total), nil
		}
	}
}

// finish runs Base near the nodes at which mended differs from x, or everywhere if mending has failed.
func (g Guard) finish(ctx context.Context, best *candidate, total Result, x, mended Labelling) (Result, error) {
	m, start := best.Model, best.x
	if mended != nil && best.broken == 0 {
		m, start = m.Restrict(m.aroundChanges(x, mended)), mended
	}
	result, err := g.Base.Solve(ctx, m, start)
	if err != nil && result.Status != Cancelled {
		return Result{}, err
	}
	best.offer(result.Labelling)
	result.Clusters, result.ActiveRatio = total.Clusters, total.ActiveRatio
	total.add(result)
	return best.result(total), err
}

// aroundChanges leaves all labels to the nodes that changed and to their neighbours, and to the others the one after.
func (m *Model) aroundChanges(before, after Labelling) *Active {
	free := make([]bool, m.Nodes)
	for _, e := range m.Edges {
		if before[e.From] != after[e.From] || before[e.To] != after[e.To] {
			free[e.From], free[e.To] = true, true
		}
	}
	active := &Active{Start: make([]int64, m.Nodes+1)}
	for i := range m.Nodes {
		labels, _ := m.Node(i)
		if !free[i] && before[i] == after[i] {
			labels = after[i : i+1]
		}
		active.Labels = append(active.Labels, labels...)
		active.Start[i+1] = int64(len(active.Labels))
	}
	return active
}

// add counts one more solve.
func (r *Result) add(next Result) {
	r.Status, r.Clusters, r.ActiveRatio = next.Status, next.Clusters, next.ActiveRatio
	r.Iterations, r.Work = r.Iterations+next.Iterations, r.Work+next.Work
}

// A candidate is the best labelling so far: of least energy and, among infinite energies, with the fewest broken constraints.
type candidate struct {
	*constraints
	x      Labelling
	energy float64
	broken int
}

// offer keeps x, which may be nil, if it is the best so far. It returns the number of constraints that x breaks.
func (c *candidate) offer(x Labelling) (broken int) {
	if x == nil {
		return 0
	}
	broken, _ = c.constraints.broken(x)
	if energy := c.Energy(x); c.x == nil || energy < c.energy || energy == c.energy && broken <= c.broken {
		c.x, c.energy, c.broken = slices.Clone(x), energy, broken
	}
	return broken
}

func (c *candidate) result(r Result) Result {
	r.Labelling, r.Energy, r.LowerBound = c.x, c.energy, min(r.LowerBound, c.energy)
	switch {
	case r.Status == Cancelled:
	case c.broken > 0:
		r.Status = Infeasible
	case r.Status == Infeasible:
		r.Status = Converged
	}
	return r
}
