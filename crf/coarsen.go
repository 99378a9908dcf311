package crf

import (
	"fmt"
	"slices"

	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/labelwise"
	"github.com/liftcrf/liftcrf/internal/parallel"
)

// Coarsen returns the model in which the nodes of each cluster share one variable:
//
//	unary'(c, l)  = Σ_(i in c) unary(i, l) + Σ_(edges inside c) weight · V(l, l)
//	weight'(c, d) = Σ_(edges from c to d) weight
//
// so that a coarse labelling has the energy of its grounding. Opposite edges merge only if V is symmetric.
// A cluster may take the labels that all its members may take, and it is an error if there are none.
// m must pass [Model.Check].
func Coarsen(m *Model, p Partition) (*Model, error) {
	if err := p.check(m.Nodes); err != nil {
		return nil, err
	}
	coarse := &Model{Nodes: p.Clusters, Distance: m.Distance}
	start, members := p.Members()
	size := p.Clusters * m.Labels()
	if m.Active != nil {
		var err error
		if coarse.Active, err = commonLabels(m, start, members); err != nil {
			return nil, err
		}
		size = len(coarse.Active.Labels)
	}
	var inside []float64
	if p.blocksOf == m.Grid && m.Grid != (Grid{}) {
		coarse.Grid = p.coarse
		coarse.Edges, inside = mergeBlockEdges(m, p)
	} else {
		coarse.Edges, inside = mergeEdges(m, p)
	}
	coarse.Unary = buffer.Resize(coarse.Unary, size)
	parallel.Tiles(p.Clusters, min(nodesPerTile, p.Clusters/16+1), func(from, to int) {
		sums := make([]float64, m.Labels())
		for c := from; c < to; c++ {
			labels, costs := coarse.Node(c)
			sumUnaries(m, members[start[c]:start[c+1]], labels, costs, sums)
			if m.Distance.zeroDiagonal {
				continue
			}
			for k, label := range labels {
				costs[k] += float32(inside[c] * float64(m.Distance.At(label, label)))
			}
		}
	})
	return coarse, nil
}

// shortSum is the most terms that are added in float32. A cluster can be a whole image, which needs float64.
const shortSum = 16

// sumUnaries sets costs to the nodes' total unary for each of the labels. sums is scratch memory.
func sumUnaries(m *Model, nodes, labels []int32, costs []float32, sums []float64) {
	if m.Active == nil && len(nodes) <= shortSum {
		labelwise.SumRows(costs, m.Unary, nodes)
		return
	}
	clear(sums)
	if m.Active == nil {
		for few := range slices.Chunk(nodes, shortSum) {
			labelwise.SumRows(costs, m.Unary, few)
			for label, cost := range costs {
				sums[label] += float64(cost)
			}
		}
	} else {
		for _, i := range nodes {
			own, costs := m.Node(int(i))
			for k, label := range own {
				sums[label] += float64(costs[k])
			}
		}
	}
	for k, label := range labels {
		costs[k] = float32(sums[label])
	}
}

// mergeBlockEdges is mergeEdges for the blocks of a grid, where each coarse edge's place is known in advance.
func mergeBlockEdges(m *Model, p Partition) (edges []Edge, inside []float64) {
	inside = make([]float64, p.Clusters)
	right, below := make([]float32, p.Clusters), make([]float32, p.Clusters)
	for _, e := range m.Edges {
		switch from, to := p.Cluster[e.From], p.Cluster[e.To]; int(to - from) {
		case 0:
			inside[from] += float64(e.Weight)
		case p.coarse.Width:
			below[from] += e.Weight
		default:
			right[from] += e.Weight
		}
	}
	return p.coarse.Edges(func(from, to int) float32 {
		if to-from == p.coarse.Width {
			return below[from]
		}
		return right[from]
	}), inside
}

// mergeEdges returns the edges between clusters, ordered by their ends, and the weight inside each cluster.
func mergeEdges(m *Model, p Partition) (edges []Edge, inside []float64) {
	inside = make([]float64, p.Clusters)
	tails, heads := make([]int32, len(m.Edges)), make([]int32, len(m.Edges))
	for k, e := range m.Edges {
		from, to := p.Cluster[e.From], p.Cluster[e.To]
		if from == to {
			inside[from] += float64(e.Weight)
			from = -1
		} else if from > to && m.Distance.symmetric {
			from, to = to, from
		}
		tails[k], heads[k] = from, to
	}
	start, leaving := groupBy(tails, p.Clusters)

	weight, seenFrom := make([]float64, p.Clusters), make([]int32, p.Clusters)
	var neighbours []int32
	for from := range int32(p.Clusters) {
		neighbours = neighbours[:0]
		for _, k := range leaving[start[from]:start[from+1]] {
			to := heads[k]
			if seenFrom[to] != from+1 {
				seenFrom[to], weight[to] = from+1, 0
				neighbours = append(neighbours, to)
			}
			weight[to] += float64(m.Edges[k].Weight)
		}
		slices.Sort(neighbours)
		for _, to := range neighbours {
			edges = append(edges, Edge{From: from, To: to, Weight: float32(weight[to])})
		}
	}
	return edges, inside
}

// commonLabels intersects the active lists of each cluster's members.
func commonLabels(m *Model, start, members []int32) (*Active, error) {
	common := &Active{Start: make([]int64, 1, len(start))}
	for c := range len(start) - 1 {
		nodes := members[start[c]:start[c+1]]
		for _, label := range m.Active.Of(int(nodes[0])) {
			lacks := func(i int32) bool { _, allowed := m.Cost(int(i), label); return !allowed }
			if !slices.ContainsFunc(nodes[1:], lacks) {
				common.Labels = append(common.Labels, label)
			}
		}
		if int64(len(common.Labels)) == common.Start[c] {
			return nil, fmt.Errorf("crf: the nodes of cluster %d have no active label in common", c)
		}
		common.Start = append(common.Start, int64(len(common.Labels)))
	}
	return common, nil
}
