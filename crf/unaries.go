package crf

import "github.com/liftcrf/liftcrf/internal/parallel"

// The operations here, with Coarsen, are all that lifting and pruning need from a model's unaries.

// nodesPerTile is the share of a bulk operation that one thread takes at a time.
const nodesPerTile = 2048

// Cheapest returns each node's label of least unary cost, the lowest one in a tie.
func (m *Model) Cheapest() Labelling { return m.Best(1) }

// Best returns each node's k cheapest labels in order of cost, ties going to the lower label.
// Node i's are at [i*k : (i+1)*k], and end in -1 if it has fewer.
func (m *Model) Best(k int) []int32 {
	best := make([]int32, m.Nodes*k)
	parallel.Tiles(m.Nodes, nodesPerTile, func(from, to int) {
		for i := from; i < to; i++ {
			labels, costs := m.Node(i)
			ranked := best[i*k : (i+1)*k]
			found := rank(ranked, costs)
			for r := range ranked {
				if r < found {
					ranked[r] = labels[ranked[r]]
				} else {
					ranked[r] = -1
				}
			}
		}
	})
	return best
}

// rank fills ranked with the positions of the least costs, in order, and returns how many there are.
func rank(ranked []int32, costs []float32) int {
	found := 0
	var worst float32
	for position, cost := range costs {
		if found < len(ranked) {
			found++
		} else if cost >= worst {
			continue
		}
		r := found - 1
		for ; r > 0 && costs[ranked[r-1]] > cost; r-- {
			ranked[r] = ranked[r-1]
		}
		ranked[r] = int32(position)
		worst = costs[ranked[found-1]]
	}
	return found
}

// Restrict returns the model in which each node has only the given labels, all of which m must allow.
// The two models share their edges.
func (m *Model) Restrict(active *Active) *Model {
	restricted := *m
	restricted.Active, restricted.Unary = active, make([]float32, len(active.Labels))
	parallel.Tiles(m.Nodes, nodesPerTile, func(from, to int) {
		for i := from; i < to; i++ {
			labels, costs := restricted.Node(i)
			for k, label := range labels {
				costs[k], _ = m.Cost(i, label)
			}
		}
	})
	return &restricted
}
