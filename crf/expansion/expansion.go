// Package expansion minimises a CRF by alpha-expansion (Boykov, Veksler and Zabih, 2001).
package expansion

import (
	"context"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/internal/maxflow"
	"github.com/liftcrf/liftcrf/internal/moves"
)

// Solver is a [crf.Solver]. The zero value runs until the energy plateaus.
type Solver struct {
	// Iterations, if positive, limits the sweeps over the labels.
	Iterations int

	// Tolerance stops the solver after a sweep that gains less than this share of the energy, counted from the
	// sum of each term's least value. Zero means 1e-4, and a negative value runs until a sweep gains nothing.
	Tolerance float64

	// Observe, if not nil, is called after each sweep.
	Observe func(crf.Progress)

	state expander
}

// Solve implements [crf.Solver].
func (s *Solver) Solve(ctx context.Context, m *crf.Model, start crf.Labelling) (crf.Result, error) {
	return s.state.Solve(ctx, m, start, &s.state, moves.Settings{Iterations: s.Iterations, Tolerance: s.Tolerance, Observe: s.Observe})
}

type expander struct {
	moves.Problem
	move  moves.Move
	stake []int32 // what a node pays now, with all its edges: a label with a higher unary gives it no excess
	seeds []int32
}

func (e *expander) Begin() {
	e.stake = moves.Resize(e.stake, len(e.X))
	for i := range int32(len(e.X)) {
		e.stake[i] = e.Held[i]
		first, arcs := e.Graph.Arcs(i)
		for k, arc := range arcs {
			e.stake[i] += e.Cost(e.Links[int(first)+k], e.X[i], e.X[arc.Head])
		}
	}
}

func (e *expander) Expand(move moves.Move) (changed bool) {
	e.move, e.seeds = move, e.seeds[:0]
	for _, i := range move.Nodes {
		if move.Unary[i] < e.stake[i] && e.X[i] != move.Label {
			e.seeds = append(e.seeds, i)
		}
	}
	for _, i := range e.Graph.Cut(e.seeds, e.load) {
		if e.Graph.SourceSide(i) {
			e.relabel(i)
			changed = true
		}
	}
	return changed
}

func (e *expander) load(i, first int32, arcs []maxflow.Arc) (excess int32) {
	alpha, own := e.move.Label, e.X[i]
	excess = e.Held[i] - e.move.Unary[i]
	for k := range arcs {
		link, j := e.Links[int(first)+k], arcs[k].Head
		now := e.Cost(link, own, e.X[j])
		alone := e.Cost(link, alpha, e.X[j]) - now
		share := alone
		if e.move.Unary[j] != moves.Barred {
			both := e.Cost(link, alpha, alpha)
			if last := both - e.Cost(link, own, alpha); last <= alone {
				share = min(max((both-now)/2, last), alone)
			} else {
				share = (last + alone) / 2
			}
		}
		arcs[k].Residual = max(0, alone-share)
		excess -= share
	}
	return excess
}

func (e *expander) relabel(i int32) {
	alpha, own := e.move.Label, e.X[i]
	e.stake[i] += e.move.Unary[i] - e.Held[i]
	first, arcs := e.Graph.Arcs(i)
	for k, arc := range arcs {
		link, other := e.Links[int(first)+k], e.X[arc.Head]
		change := e.Cost(link, alpha, other) - e.Cost(link, own, other)
		e.stake[i] += change
		e.stake[arc.Head] += change
	}
	e.X[i], e.Held[i] = alpha, e.move.Unary[i]
}
