// Package moves holds what the graph-cut solvers share: a model in integers, laid out label by label, the graph of
// an expansion move, and the loop over the labels.
package moves

import (
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/internal/maxflow"
	"github.com/liftcrf/liftcrf/internal/buffer"
)

// span bounds the sum of a node's pairwise costs, which leaves room in an int32 for its excess and its flows.
const span = 1 << 28

// A Problem is a model with integer costs, none negative, and a labelling of it.
type Problem struct {
	Model *crf.Model
	Graph maxflow.Graph
	Label int32 // the one that the current move offers

	x    crf.Labelling
	held []int32 // each node's unary for its label in x

	// Edge k costs int32(weight[k] · distance[(t*labels+a)*labels+b]), where t is its type, or 0.
	types            []int32
	labels           int
	weight, distance []float32
	plain            bool    // there is one distance, symmetric and zero on its diagonal
	maxCost          float64 // no term but a unary costs more, in the model's units

	// Label l has the unaries unary[start[l]:start[l+1]]. With active lists, nodes says whose they are and leaves
	// out those that have no choice. Without, it lists each node once.
	start        []int
	unary, nodes []int32

	// Cliques and label costs add nodes to the graph, after the model's.
	higherOrder bool
	cliques     []clique
	labelCosts  []int32 // nil if there are none
	seeds       []int32
	tally       []int64 // zeros, one for each label

	// The moves are counted from 1. These say when any node last switched, when each label was last offered, and when
	// each node or a neighbour last switched.
	moves, lastChange    int32
	offeredAt, changedAt []int32

	edges, uneven []int32 // the current move's edges, and scratch space for some of them
	bands         []int32 // where each band's edges begin in edges; nil if there are no bands
	bandNodes     int
	searchers     []maxflow.Searcher
	place         []int32 // of each node among those of the current move, or -1
}

// reset makes p stand for m, reusing its memory. The moves will change x.
func (p *Problem) reset(m *crf.Model, x crf.Labelling) {
	p.Model, p.x, p.labels, p.types = m, x, m.Labels(), m.EdgeTypes
	edges := len(m.Edges)
	p.Graph.Edges, p.weight = buffer.Resize(p.Graph.Edges, edges), buffer.Resize(p.weight, edges)
	p.edges, p.uneven = buffer.Resize(p.edges, edges), buffer.Resize(p.uneven, edges)
	for k, e := range m.Edges {
		p.Graph.Edges[k], p.edges[k] = maxflow.Edge{From: e.From, To: e.To}, int32(k)
	}
	p.divide()
	nodes := p.addCliques()
	if p.labelCosts = nil; slices.ContainsFunc(m.LabelCosts, func(cost float32) bool { return cost > 0 }) {
		p.labelCosts, nodes = make([]int32, p.labels), nodes+p.treeNodes()
	}
	p.higherOrder = nodes > m.Nodes
	p.Graph.Connect(nodes)
}

// quantise sets the integer costs, given that the energy of x is slack above the floor.
func (p *Problem) quantise(slack float64) {
	m := p.Model

	// No better labelling has a term above the slack. Capping the factors there keeps the precision for the costs
	// that matter when others stand for "forbidden".
	lightest := math.Inf(1)
	for _, e := range m.Edges {
		if e.Weight > 0 && float64(e.Weight) < lightest {
			lightest = float64(e.Weight)
		}
	}
	nearest, spread := p.setDistance(2 * slack / lightest)
	heaviest := 2 * slack / nearest
	weight := func(e crf.Edge) float64 { return min(float64(e.Weight), heaviest) * spread }

	reach := make([]float64, m.Nodes) // the most that a node's other terms can gain from a change of its label
	p.maxCost = 0
	for _, e := range m.Edges {
		w := weight(e)
		reach[e.From] += w
		reach[e.To] += w
		p.maxCost = max(p.maxCost, w)
	}
	largest := p.addCliqueReach(reach, 2*slack)
	if p.labelCosts != nil {
		cost := min(float64(slices.Max(m.LabelCosts)), 2*slack)
		for i := range reach {
			reach[i] += cost
		}
		largest, p.maxCost = max(largest, (treeBranches+1)*cost), max(p.maxCost, cost)
	}
	scale := span / powerAbove(slices.Max(append(reach, largest)))
	p.scaleCliques(scale, 2*slack)
	for label := range p.labelCosts {
		p.labelCosts[label] = int32(min(float64(m.LabelCosts[label]), 2*slack) * scale)
	}
	for k, e := range m.Edges {
		p.weight[k] = float32(weight(e) * scale)
	}
	p.setUnaries(reach, scale)
	p.moves, p.lastChange, p.offeredAt, p.changedAt = 0, 0, make([]int32, p.labels), buffer.Resize(p.changedAt, m.Nodes)
	clear(p.changedAt)
}

// powerAbove returns the least power of two that is at least v, or 1 for 0. Scaling by one keeps whole costs exact.
func powerAbove(v float64) float64 {
	fraction, exponent := math.Frexp(v)
	if fraction == 0.5 {
		return v
	}
	return math.Ldexp(1, exponent)
}

// setDistance stores min(V - min V, limit) / spread, which lies between 0 and 1.
// nearest is the least positive value before the division.
func (p *Problem) setDistance(limit float64) (nearest, spread float64) {
	p.distance, p.plain, nearest = p.distance[:0], p.types == nil && p.Model.Distance.Symmetric(), math.Inf(1)
	for _, d := range p.Model.AllDistances() {
		least := leastDistance(d)
		for a := range int32(p.labels) {
			p.plain = p.plain && d.At(a, a) == least
			for _, v := range d.Row(a) {
				above := min(v-least, float32(min(limit, math.MaxFloat32)))
				p.distance = append(p.distance, above)
				if above > 0 {
					nearest = min(nearest, float64(above))
				}
			}
		}
	}
	spread = powerAbove(float64(slices.Max(p.distance)))
	for k, v := range p.distance {
		p.distance[k] = float32(float64(v) / spread)
	}
	return nearest, spread
}

func leastDistance(d *crf.Distance) float32 {
	least := d.At(0, 0)
	for a := range int32(d.Labels()) {
		least = min(least, slices.Min(d.Row(a)))
	}
	return least
}
