package trws

import (
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/crf"
)

// Messages are passed with a moderate penalty in place of each hard cost. This file gives min-marginals the true costs.

// isChain reports whether each edge joins a node to the next, and no two join the same nodes.
func isChain(m *crf.Model) bool {
	joined := make([]bool, m.Nodes)
	for _, e := range m.Edges {
		first := min(e.From, e.To)
		if max(e.From, e.To) != first+1 || joined[first] {
			return false
		}
		joined[first] = true
	}
	return true
}

// edgeCost returns the k-th edge's term, given the label at its end i and that at its other end.
func edgeCost(m *crf.Model, k int, i, own, other int32) float64 {
	e := m.Edges[k]
	if e.Weight == 0 {
		return 0
	}
	if e.From != i {
		own, other = other, own
	}
	return float64(e.Weight) * float64(m.EdgeDistance(k).At(own, other))
}

// A table has a float64 for each label of each node.
type table [][]float64

func newTable(m *crf.Model) table {
	t, values := make(table, m.Nodes), make([]float64, len(m.Unary))
	for i := range t {
		labels, _ := m.Node(i)
		t[i], values = values[:len(labels)], values[len(labels):]
	}
	return t
}

// store writes each node's values, counted from their least.
func (t table) store(marginals []float32) {
	for _, values := range t {
		least := slices.Min(values)
		for n, v := range values {
			marginals[n] = infinity
			if !math.IsInf(v, 1) {
				marginals[n] = float32(v - least)
			}
		}
		marginals = marginals[len(values):]
	}
}

// chainMarginals finds a chain's by dynamic programming. Unlike TRW-S it subtracts no message, so any cost is safe.
func chainMarginals(m *crf.Model, marginals []float32) {
	toNext := slices.Repeat([]int{-1}, m.Nodes)
	for k, e := range m.Edges {
		toNext[min(e.From, e.To)] = k
	}
	before, after := newTable(m), newTable(m) // the least energy of the nodes on each side
	extend := func(side table, i, j int) {
		k := toNext[min(i, j)]
		if k < 0 {
			return
		}
		labels, _ := m.Node(i)
		others, costs := m.Node(j)
		for n, label := range labels {
			least := math.Inf(1)
			for o, other := range others {
				least = min(least, side[j][o]+float64(costs[o])+edgeCost(m, k, int32(i), label, other))
			}
			side[i][n] = least
		}
	}
	for i := 1; i < m.Nodes; i++ {
		extend(before, i, i-1)
		extend(after, m.Nodes-1-i, m.Nodes-i)
	}
	for i := range m.Nodes {
		_, costs := m.Node(i)
		for n, cost := range costs {
			before[i][n] += float64(cost) + after[i][n]
		}
	}
	before.store(marginals)
}

// restoreHardCosts adds to the min-marginals of soft what its penalties leave out of the dearest constraint that each
// label must break. That is found by arc consistency: a label owes the least that any label of a neighbour makes it owe.
func restoreHardCosts(m, soft *crf.Model, marginals []float32) {
	owed := newTable(m)
	for i := range m.Nodes {
		_, costs := m.Node(i)
		_, penalties := soft.Node(i)
		for n := range costs {
			owed[i][n] = float64(costs[n]) - float64(penalties[n])
		}
	}
	revise := func(k int, i, j int32) (raised bool) {
		labels, _ := m.Node(int(i))
		others, _ := m.Node(int(j))
		for n, label := range labels {
			least := math.Inf(1)
			for step := 0; step < len(others) && least > owed[i][n]; step++ {
				o := (n + step) % len(others) // the same label usually settles it
				least = min(least, max(owed[j][o], edgeCost(m, k, i, label, others[o])-edgeCost(soft, k, i, label, others[o])))
			}
			if least > owed[i][n] {
				owed[i][n], raised = least, true
			}
		}
		return raised
	}
	for raised := true; raised; {
		raised = false
		for k, e := range m.Edges {
			raised = revise(k, e.To, e.From) || raised
		}
		for k, e := range slices.Backward(m.Edges) {
			raised = revise(k, e.From, e.To) || raised
		}
	}
	estimates := marginals
	for _, values := range owed {
		least := slices.Min(values) // every label owes this, which so says nothing about any of them
		for n := range values {
			if values[n] > least {
				values[n] -= least
			} else if !math.IsInf(least, 1) {
				values[n] = 0
			}
			values[n] += float64(estimates[n])
		}
		estimates = estimates[len(values):]
	}
	owed.store(marginals)
}
