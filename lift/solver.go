// Package lift solves a CRF approximately, by giving all nodes of a cluster one label.
//
// It is steps 6 to 8 of Algorithm 2 in "Lifted Inference for Faster Training (LIFT) in End-to-End Neural-CRF
// Models" (Nandwani, Anand, Mausam and Singla): lift the unaries, run inference, and ground the labels.
// [TopK] makes the clusters, and [ColourPass] and [Connected] refine them. [Blocks] clusters by position alone.
package lift

import (
	"context"
	"slices"

	"github.com/liftcrf/liftcrf/crf"
)

// Solver runs Base on the lifted model.
type Solver struct {
	Base crf.Solver

	// Partition chooses the clusters.
	Partition func(*crf.Model) crf.Partition

	// Shortlist, if positive, leaves each cluster only its own Shortlist cheapest labels and its neighbours'.
	// Many small clusters with all their labels would cost more than the pruned ground model.
	Shortlist int
}

// Clusters returns the partition that Solve would use.
func (s *Solver) Clusters(m *crf.Model) crf.Partition { return s.Partition(m) }

// Solve implements [crf.Solver]. The lifted model's bound says nothing about m, so the result has none.
// Where the clusters leave no way to keep a hard constraint, Base goes on without them.
func (s *Solver) Solve(ctx context.Context, m *crf.Model, start crf.Labelling) (crf.Result, error) {
	return crf.Guard{Terms: s.Terms(), Minimise: s.minimise, Base: s.Base}.Solve(ctx, m, start)
}

// Unwrap returns Base.
func (s *Solver) Unwrap() crf.Solver { return s.Base }

// Terms returns the terms that Base takes.
func (s *Solver) Terms() crf.Terms { return crf.TermsOf(s.Base) }

func (s *Solver) minimise(ctx context.Context, m *crf.Model, start crf.Labelling) (crf.Result, error) {
	p := s.Partition(m)
	lifted, err := crf.Coarsen(m, p)
	if err != nil {
		return crf.Result{}, err
	}
	if s.Shortlist > 0 {
		lifted = lifted.Restrict(shortlists(lifted, min(s.Shortlist, m.Labels())))
	}
	inner, err := s.Base.Solve(ctx, lifted, nil)
	if err != nil && inner.Status != crf.Cancelled {
		return crf.Result{}, err
	}

	result := crf.NewResult(m, p.Ground(inner.Labelling))
	if start != nil && m.Energy(start) < result.Energy { // a start need not respect the clusters
		result = crf.NewResult(m, slices.Clone(start))
	}
	result.Status, result.Iterations = inner.Status, inner.Iterations
	result.Clusters, result.ActiveRatio = inner.Clusters, inner.ActiveRatio
	result.Work = inner.Work + 2*int64(len(m.Unary)) // one pass to cluster and one to sum
	return result, err
}

// shortlists gives each node its k cheapest labels, and those of its neighbours that it may take.
func shortlists(m *crf.Model, k int) *crf.Active {
	best := m.Best(k)
	start, arcs := adjacency(m)
	active := &crf.Active{Start: make([]int64, m.Nodes+1)}
	listedBy := make([]int, m.Labels())
	for i := range m.Nodes {
		borrow := func(lender int) {
			for _, label := range best[lender*k : (lender+1)*k] {
				if _, allowed := m.Cost(i, label); allowed && listedBy[label] != i+1 {
					listedBy[label] = i + 1
					active.Labels = append(active.Labels, label)
				}
			}
		}
		borrow(i)
		for _, a := range arcs[start[i]:start[i+1]] {
			borrow(int(a.neighbour))
		}
		active.Start[i+1] = int64(len(active.Labels))
		slices.Sort(active.Of(i))
	}
	return active
}
