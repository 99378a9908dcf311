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
	coarse := new(Model)
	if err := CoarsenInto(coarse, m, p); err != nil {
		return nil, err
	}
	return coarse, nil
}

// CoarsenInto is [Coarsen] in the memory of coarse's unaries and edges, which no other model may share.
func CoarsenInto(coarse, m *Model, p Partition) (err error) {
	if err := p.check(m.Nodes); err != nil {
		return err
	}
	*coarse = Model{Nodes: p.Clusters, Distance: m.Distance, Unary: coarse.Unary, Edges: coarse.Edges[:0]}
	start, members := p.Members()
	size := p.Clusters * m.Labels()
	if m.Active != nil {
		if coarse.Active, err = commonLabels(m, start, members); err != nil {
			return err
		}
		size = len(coarse.Active.Labels)
	}
	merge := mergeEdges
	if p.blocksOf == m.Grid && m.Grid != (Grid{}) {
		coarse.Grid, merge = p.coarse, mergeBlockEdges
	}
	coarse.Edges = merge(coarse.Edges, m, p)
	var inside []float64 // the weight of each cluster's own edges, if they cost anything
	if !m.Distance.zeroDiagonal {
		inside = make([]float64, p.Clusters)
		for _, e := range m.Edges {
			if c := p.Cluster[e.From]; c == p.Cluster[e.To] {
				inside[c] += float64(e.Weight)
			}
		}
	}
	coarse.Unary = buffer.Resize(coarse.Unary, size)
	parallel.Tiles(p.Clusters, min(nodesPerTile, p.Clusters/16+1), func(from, to int) {
		sums := make([]float64, m.Labels())
		for c := from; c < to; c++ {
			labels, costs := coarse.Node(c)
			sumUnaries(m, members[start[c]:start[c+1]], labels, costs, sums)
			if inside == nil {
				continue
			}
			for k, label := range labels {
				costs[k] += float32(inside[c] * float64(m.Distance.At(label, label)))
			}
		}
	})
	return nil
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
func mergeBlockEdges(edges []Edge, m *Model, p Partition) []Edge {
	width, height := m.Grid.Width, m.Grid.Height
	// Each row but the last has 2·width-1 edges. The last has none downwards, and the last column none to the right.
	right := func(x, y int) float32 {
		switch y {
		case height:
			return 0
		case height - 1:
			return m.Edges[y*(2*width-1)+x].Weight
		}
		return m.Edges[y*(2*width-1)+2*x].Weight
	}
	below := func(x, y int) float32 {
		if x == width {
			return 0
		}
		return m.Edges[y*(2*width-1)+min(2*x+1, 2*width-2)].Weight
	}
	edges = slices.Grow(edges, p.coarse.edgeCount())
	for y, block := 0, int32(0); y < height; y += 2 {
		for x := 0; x < width; x, block = x+2, block+1 {
			if x+2 < width {
				edges = append(edges, Edge{From: block, To: block + 1, Weight: right(x+1, y) + right(x+1, y+1)})
			}
			if y+2 < height {
				edges = append(edges, Edge{From: block, To: block + int32(p.coarse.Width), Weight: below(x, y+1) + below(x+1, y+1)})
			}
		}
	}
	return edges
}

// mergeEdges appends the edges between clusters, ordered by their ends.
func mergeEdges(edges []Edge, m *Model, p Partition) []Edge {
	tails, heads := make([]int32, len(m.Edges)), make([]int32, len(m.Edges))
	for k, e := range m.Edges {
		from, to := p.Cluster[e.From], p.Cluster[e.To]
		if from == to {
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
	return edges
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
