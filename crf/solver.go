package crf

import (
	"context"
	"math"
)

// A Solver minimises a model's energy. It may keep memory between calls, so one goroutine uses it at a time.
// It is given only the [Terms] that it declares: see [TermsOf].
type Solver interface {
	// Solve returns a labelling that is no worse than start, which may be nil and is left unchanged.
	// The result depends on m and start alone: not on the clock, the number of threads or earlier calls.
	// If ctx ends first, Solve returns its best labelling so far, the status Cancelled and the context's error.
	Solve(ctx context.Context, m *Model, start Labelling) (Result, error)
}

// Status says why a solver stopped.
type Status int

// The reasons to stop.
const (
	Converged      Status = iota // more iterations would gain nothing, or less than the tolerance
	IterationLimit               // the solver used the iterations that it was allowed
	Cancelled                    // the context ended
	Infeasible                   // the labelling breaks a hard constraint, and the solver found none that keeps them all
)

func (s Status) String() string {
	return [...]string{"converged", "iteration limit", "cancelled", "breaks a hard constraint"}[s]
}

// A Result is a solver's answer.
type Result struct {
	Labelling Labelling
	Energy    float64
	Status    Status

	// LowerBound is at most the energy of every labelling that the model allows. It is -Inf if none is known.
	LowerBound float64

	Iterations int

	// Work counts the (node, label) pairs that were visited. It stands in for time where no clock may decide.
	Work int64

	// Clusters is the number of nodes of the problem that was solved in the end, and ActiveRatio the share of
	// that problem's (node, label) pairs that were left after pruning, from 0 to 1.
	Clusters    int
	ActiveRatio float64
}

// NewResult returns the result of stopping at x, with no bound and no work done. Solvers fill in the rest.
func NewResult(m *Model, x Labelling) Result {
	return Result{Labelling: x, Energy: m.Energy(x), LowerBound: math.Inf(-1), Clusters: m.Nodes, ActiveRatio: m.activeRatio()}
}

// Progress is what an iterative solver reports to an observer while it runs.
type Progress struct {
	Iteration  int
	Energy     float64 // of the best labelling so far
	LowerBound float64 // -Inf if none is known
}

// Gap places an energy on a scale from that of a reference solution, at 0, to that of each node's cheapest label, at 1.
// It suits a network's unaries, whose energies have no natural zero. If the reference is no better than the cheapest
// labels, the gap is 0.
func Gap(energy, reference, cheapest float64) float64 {
	if cheapest <= reference {
		return 0
	}
	return (energy - reference) / (cheapest - reference)
}
