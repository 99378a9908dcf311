// Package crf describes conditional random fields and the contract that their solvers keep.
//
// A [Model] gives each labelling x the energy
//
//	E(x) = Σ_i unary(i, x_i) + Σ_(i,j) weight(i,j) · distance(x_i, x_j) + Σ_c clique_c(x) + Σ_(l in x) label cost(l)
//
// and a [Solver] looks for the labelling of least energy. [Coarsen] merges the nodes of a [Partition], which
// is both the lifting of LIFT and the coarsening of IbyL.
package crf

import "cmp"

// A Labelling holds one label for each node.
type Labelling []int32

// An Edge costs Weight · distance(label of From, label of To). Edges may repeat.
type Edge struct {
	From, To int32
	Weight   float32
}

// A Model is a CRF. Solvers never change it.
//
// A unary or a distance of +Inf forbids its label or its pair of labels; an edge of weight 0 forbids nothing.
// That, cliques, label costs and edge types are [Terms] which a solver takes only if it says so.
type Model struct {
	Nodes int

	// Unary holds the cost of each label that a node may take. Node i's cost for label l is Unary[i*Labels()+l].
	// With active lists, Unary runs parallel to Active.Labels instead, so pruned labels take no memory.
	Unary []float32

	Edges    []Edge
	Distance *Distance

	// Active, if not nil, lists the labels that each node may take.
	Active *Active

	// Grid, if not zero, promises that the nodes are its pixels and that Edges are in the order of Grid.Edges.
	Grid Grid

	// Pixels, if not zero, says that the nodes are its pixels, and promises nothing of the edges. It is for images
	// with other edges than a Grid's, so that they too can be coarsened in blocks.
	Pixels Grid

	// If EdgeTypes is not nil, edge k has the distance Distances[EdgeTypes[k]], and Distance is Distances[0].
	EdgeTypes []int32
	Distances []*Distance

	Cliques []Clique

	// LabelCosts, if not nil, has a cost for each label, which is paid once if any node takes it (Delong et al., 2012).
	// They are finite and not negative.
	LabelCosts []float32
}

// Active lists labels for each node: node i has Labels[Start[i]:Start[i+1]], ascending and never empty.
// It is the pruning matrix A of IbyL, stored by rows.
type Active struct {
	Start  []int64
	Labels []int32
}

// Of returns the labels of node i.
func (a *Active) Of(i int) []int32 { return a.Labels[a.Start[i]:a.Start[i+1]] }

// find returns where a label of node i is in Labels, or -1. Lists are too short to gain from bisection.
func (a *Active) find(i int, label int32) int64 {
	for k, end := a.Start[i], a.Start[i+1]; k < end; k++ {
		if a.Labels[k] == label {
			return k
		}
	}
	return -1
}

// Labels returns the size of the label set.
func (m *Model) Labels() int { return m.Distance.labels }

// Image returns the grid of the model's pixels, from Grid or Pixels. It is zero if the nodes are not pixels.
func (m *Model) Image() Grid { return cmp.Or(m.Grid, m.Pixels) }

// EdgeDistance returns the distance of the k-th edge.
func (m *Model) EdgeDistance(k int) *Distance {
	if m.EdgeTypes == nil {
		return m.Distance
	}
	return m.Distances[m.EdgeTypes[k]]
}

// AllDistances returns the distance of each type of edge, which without edge types is Distance alone.
func (m *Model) AllDistances() []*Distance {
	if m.EdgeTypes == nil {
		return []*Distance{m.Distance}
	}
	return m.Distances
}

// Node returns the labels that node i may take, ascending, and their costs. Both belong to the model.
func (m *Model) Node(i int) (labels []int32, costs []float32) {
	if a := m.Active; a != nil {
		return a.Of(i), m.Unary[a.Start[i]:a.Start[i+1]]
	}
	n := m.Labels()
	return m.Distance.all, m.Unary[i*n : (i+1)*n]
}

// Cost returns the unary of a label at node i, and whether the node may take that label.
func (m *Model) Cost(i int, label int32) (cost float32, allowed bool) {
	if m.Active == nil {
		if labels := m.Labels(); label >= 0 && int(label) < labels {
			return m.Unary[i*labels+int(label)], true
		}
	} else if k := m.Active.find(i, label); k >= 0 {
		return m.Unary[k], true
	}
	return 0, false
}

// Energy returns E(x), for a labelling that [Model.Check] accepts.
func (m *Model) Energy(x Labelling) float64 {
	var energy float64
	labels, distances := m.Labels(), m.Distance.table
	if m.Active == nil { // with no call in the loop, many of its cache misses overlap
		for i, label := range x {
			energy += float64(m.Unary[i*labels+int(label)])
		}
	} else {
		for i, label := range x {
			energy += float64(m.Unary[m.Active.find(i, label)])
		}
	}
	if m.EdgeTypes == nil && m.Distance.largest < infinity {
		for _, e := range m.Edges {
			energy += float64(e.Weight) * float64(distances[int(x[e.From])*labels+int(x[e.To])])
		}
	} else {
		for k, e := range m.Edges {
			energy += weigh(float64(e.Weight), m.EdgeDistance(k).At(x[e.From], x[e.To]))
		}
	}
	if m.Cliques == nil && m.LabelCosts == nil {
		return energy
	}
	tally := make([]int64, labels)
	for _, c := range m.Cliques {
		energy += c.cost(x, tally)
	}
	if m.LabelCosts != nil {
		for _, label := range x {
			if tally[label]++; tally[label] == 1 {
				energy += float64(m.LabelCosts[label])
			}
		}
	}
	return energy
}

// weigh returns weight · distance, where 0 · Inf is 0.
func weigh(weight float64, distance float32) float64 {
	if weight == 0 {
		return 0
	}
	return weight * float64(distance)
}

// activeRatio returns the share of all (node, label) pairs that the model allows, from 0 to 1.
func (m *Model) activeRatio() float64 {
	if m.Active == nil || m.Nodes == 0 {
		return 1
	}
	return float64(len(m.Unary)) / (float64(m.Nodes) * float64(m.Labels()))
}
