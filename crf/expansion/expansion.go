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
	seeds, lean []int32
}

func (e *expander) Begin() { e.lean = moves.Resize(e.lean, e.Degree) }

func (e *expander) Expand() (changed bool) {
	e.seeds = e.AppendTempted(e.seeds[:0])
	for _, i := range e.Graph.Cut(e.seeds, e.load) {
		if e.Graph.SourceSide(i) {
			e.Switch(i)
			changed = true
		}
	}
	return changed
}

func (e *expander) load(i, first int32, arcs []maxflow.Arc) (excess int32) {
	clear(e.lean[:len(arcs)])
	return e.Load(i, first, arcs, e.lean)
}
