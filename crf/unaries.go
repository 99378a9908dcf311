package crf

import (
	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/crfkernel"
	"github.com/liftcrf/liftcrf/internal/parallel"
)

// The operations here, with Coarsen, are all that lifting and pruning need from a model's unaries.

// nodesPerTile is the share of a bulk operation that one thread takes at a time.
const nodesPerTile = 2048

// Cheapest returns each node's label of least unary cost, the lowest one in a tie.
func (m *Model) Cheapest() Labelling { return m.Best(1) }

// Best returns each node's k cheapest labels in order of cost, ties going to the lower label.
// Node i's are at [i*k : (i+1)*k], and end in -1 if it has fewer of finite cost.
func (m *Model) Best(k int) []int32 {
	best := make([]int32, m.Nodes*k)
	parallel.Tiles(m.Nodes, nodesPerTile, func(from, to int) {
		var rest []float32
		for i := from; i < to; i++ {
			labels, costs := m.Node(i)
			if k > 1 { // winners are struck out, in a copy
				rest = append(rest[:0], costs...)
				costs = rest
			}
			for rank := range k {
				winner := crfkernel.Argmin(costs)
				if rank > 0 && costs[winner] == infinity {
					best[i*k+rank] = -1
					continue
				}
				best[i*k+rank] = labels[winner]
				if rank+1 < k {
					costs[winner] = infinity
				}
			}
		}
	})
	return best
}

// Restrict returns the model in which each node has only the given labels, all of which m must allow.
// The two models share their edges.
func (m *Model) Restrict(active *Active) *Model {
	restricted := *m
	restricted.Active, restricted.Unary = active, buffer.Resize[float32](nil, len(active.Labels))
	parallel.Tiles(m.Nodes, nodesPerTile, func(from, to int) {
		for i := from; i < to; i++ {
			labels, costs := restricted.Node(i)
			if m.Active != nil {
				for k, label := range labels {
					costs[k], _ = m.Cost(i, label)
				}
				continue
			}
			all := m.Unary[i*m.Labels():]
			for k, label := range labels {
				costs[k] = all[label]
			}
		}
	})
	return &restricted
}
