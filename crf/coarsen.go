package crf

import (
	"fmt"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/crfkernel"
	"github.com/liftcrf/liftcrf/internal/parallel"
)

// Coarsen returns the model in which the nodes of each cluster share one variable:
//
//	unary'(c, l)  = Σ_(i in c) unary(i, l) + Σ_(edges inside c) weight · V(l, l)
//	weight'(c, d) = Σ_(edges from c to d) weight
//
// so that a coarse labelling has the energy of its grounding. Only edges of one type merge, and opposite
// ones only if V is symmetric. A clique counts each cluster once for each of its nodes in it.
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
	*coarse = Model{Nodes: p.Clusters, Distance: m.Distance, Unary: coarse.Unary, Edges: coarse.Edges[:0],
		Distances: m.Distances, Cliques: coarsenCliques(m.Cliques, p), LabelCosts: m.LabelCosts}
	start, members := p.Members()
	size := p.Clusters * m.Labels()
	if m.Active != nil {
		if coarse.Active, err = commonLabels(m, start, members); err != nil {
			return err
		}
		size = len(coarse.Active.Labels)
	}
	if blocks := p.blocksOf == m.Image() && p.blocksOf != (Grid{}); blocks && m.Grid != (Grid{}) && m.EdgeTypes == nil {
		coarse.Grid, coarse.Edges = p.coarse, mergeBlockEdges(coarse.Edges, m, p)
	} else if coarse.Edges, coarse.EdgeTypes = mergeEdges(coarse.Edges, m, p); blocks {
		coarse.Pixels = p.coarse
	}
	distances := m.AllDistances()
	var inside []float64 // the weight of each cluster's own edges of each type, if they cost anything
	if slices.ContainsFunc(distances, func(d *Distance) bool { return !d.zeroDiagonal }) {
		inside = make([]float64, p.Clusters*len(distances))
		for k, e := range m.Edges {
			if c := p.Cluster[e.From]; c == p.Cluster[e.To] {
				inside[int(c)*len(distances)+m.edgeType(k)] += float64(e.Weight)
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
			for t, d := range distances {
				for k, label := range labels {
					costs[k] += float32(weigh(inside[c*len(distances)+t], d.At(label, label)))
				}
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
		crfkernel.SumRows(costs, m.Unary, nodes)
		return
	}
	clear(sums)
	if m.Active == nil {
		for few := range slices.Chunk(nodes, shortSum) {
			crfkernel.SumRows(costs, m.Unary, few)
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

func (m *Model) edgeType(k int) int {
	if m.EdgeTypes == nil {
		return 0
	}
	return int(m.EdgeTypes[k])
}

// mergeEdges appends the edges between clusters, ordered by their ends and then by type.
func mergeEdges(edges []Edge, m *Model, p Partition) (_ []Edge, edgeTypes []int32) {
	tails, heads := make([]int32, len(m.Edges)), make([]int32, len(m.Edges))
	for k, e := range m.Edges {
		from, to := p.Cluster[e.From], p.Cluster[e.To]
		if from == to {
			from = -1
		} else if from > to && m.EdgeDistance(k).symmetric {
			from, to = to, from
		}
		tails[k], heads[k] = from, to
	}
	start, leaving := groupBy(tails, p.Clusters)

	types := len(m.AllDistances())
	weight, seenFrom := make([]float64, p.Clusters*types), make([]int32, p.Clusters*types)
	var targets []int // each is a head times types, plus a type
	for from := range int32(p.Clusters) {
		targets = targets[:0]
		for _, k := range leaving[start[from]:start[from+1]] {
			target := int(heads[k])*types + m.edgeType(int(k))
			if seenFrom[target] != from+1 {
				seenFrom[target], weight[target] = from+1, 0
				targets = append(targets, target)
			}
			weight[target] += float64(m.Edges[k].Weight)
		}
		slices.Sort(targets)
		for _, target := range targets {
			edges = append(edges, Edge{From: from, To: int32(target / types), Weight: float32(min(weight[target], math.MaxFloat32))})
			if m.EdgeTypes != nil {
				edgeTypes = append(edgeTypes, int32(target%types))
			}
		}
	}
	return edges, edgeTypes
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
