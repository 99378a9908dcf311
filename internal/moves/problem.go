// Package moves holds what the graph-cut solvers share: a model in integers, laid out label by label, the binary
// energy of an expansion move, and the loop over the labels.
package moves

import (
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/internal/maxflow"
	"github.com/liftcrf/liftcrf/internal/parallel"
)

// Barred is the unary of a label that a node may not take, or that is so dear that no neighbours could make up for it.
const Barred = math.MaxInt32

// span bounds the sum of a node's pairwise costs, which leaves room in an int32 for its excess and its flows.
const span = 1 << 28

// A Problem is a model with integer costs, none negative, and a labelling of it.
type Problem struct {
	Graph maxflow.Graph
	Links []Link // one for each arc

	Degree int // no node has more arcs

	X     crf.Labelling
	Move  Move    // the current one
	held  []int32 // each node's unary for its label in X
	stake []int32 // that and the costs of all its edges

	Model    *crf.Model
	floor    float64 // the sum of each term's least value
	labels   int
	distance []float32 // V(a, b) - min V is distance[a*labels+b]

	// Label l has the unaries unary[start[l]:start[l+1]]. With active lists, nodes says whose they are.
	start        []int
	unary, nodes []int32
	column       []int32 // one label's unaries spread over all nodes, and Barred between moves
}

// A Link is an edge as one of its ends sees it.
type Link struct {
	weight float32
	edge   int32 // twice the edge's index, and one more at its To end
}

// Edge returns the index of the model's edge.
func (l Link) Edge() int32 { return l.edge >> 1 }

// Backward reports whether the link leaves the edge's To end.
func (l Link) Backward() bool { return l.edge&1 != 0 }

// Cost returns the cost of a link with the label near at its own end and far at the other.
// It is even, so that the two ends can take equal shares.
func (p *Problem) Cost(l Link, near, far int32) int32 {
	if l.Backward() {
		near, far = far, near
	}
	return 2 * int32(l.weight*p.distance[int(near)*p.labels+int(far)])
}

// reset makes p stand for m, reusing its memory. It takes over x, and improves the labels in it that are barred.
func (p *Problem) reset(m *crf.Model, x crf.Labelling) {
	p.Model, p.X, p.labels = m, x, m.Labels()
	least, spread := p.setDistance(m.Distance)

	reach := make([]float64, m.Nodes) // the most that a node's edges can gain from a change of its label
	p.floor = 0
	widest := 0.0
	for _, e := range m.Edges {
		reach[e.From] += float64(e.Weight) * spread
		reach[e.To] += float64(e.Weight) * spread
		widest = max(widest, reach[e.From], reach[e.To])
		p.floor += float64(e.Weight) * least
	}
	_, exponent := math.Frexp(widest)
	scale := math.Ldexp(span, -exponent) // a power of two keeps whole costs exact

	p.Links = Resize(p.Links, 2*len(m.Edges))
	p.Graph.Reset(m.Nodes, len(m.Edges),
		func(e int) (from, to int32) { return m.Edges[e].From, m.Edges[e].To },
		func(e int, forward, backward int32) {
			weight := float32(float64(m.Edges[e].Weight) * spread * scale / 2)
			p.Links[forward], p.Links[backward] = Link{weight, int32(2 * e)}, Link{weight, int32(2*e + 1)}
		})
	p.setUnaries(reach, scale)
	p.setStakes()
}

// setDistance stores (V - least) / spread, which lies between 0 and 1.
func (p *Problem) setDistance(d *crf.Distance) (least, spread float64) {
	least, most := math.Inf(1), math.Inf(-1)
	for a := range int32(p.labels) {
		least, most = min(least, float64(slices.Min(d.Row(a)))), max(most, float64(slices.Max(d.Row(a))))
	}
	fraction, exponent := math.Frexp(most - least)
	if fraction == 0.5 {
		exponent--
	}
	spread = math.Ldexp(1, exponent)
	p.distance = p.distance[:0]
	for a := range int32(p.labels) {
		for _, v := range d.Row(a) {
			p.distance = append(p.distance, float32((float64(v)-least)/spread))
		}
	}
	return least, spread
}

func (p *Problem) setUnaries(reach []float64, scale float64) {
	m := p.Model
	p.unary, p.held = Resize(p.unary, len(m.Unary)), Resize(p.held, m.Nodes)
	cheapest := m.Cheapest()
	least := make([]float32, m.Nodes)
	integer := func(i int, cost float32) int32 {
		if above := float64(cost) - float64(least[i]); above <= reach[i] {
			return int32(above * scale)
		}
		return Barred
	}
	for i, label := range cheapest {
		least[i], _ = m.Cost(i, label)
		p.floor += float64(least[i])
		cost, _ := m.Cost(i, p.X[i])
		if p.held[i] = integer(i, cost); p.held[i] == Barred {
			p.X[i], p.held[i] = label, 0
		}
	}

	p.start = Resize(p.start, p.labels+1)
	if m.Active == nil {
		p.nodes = Resize(p.nodes, m.Nodes)
		for i := range p.nodes {
			p.nodes[i] = int32(i)
		}
		for l := range p.start {
			p.start[l] = l * m.Nodes
		}
		parallel.Tiles(m.Nodes, 64, func(from, to int) {
			for l := range p.labels {
				for i := from; i < to; i++ {
					p.unary[l*m.Nodes+i] = integer(i, m.Unary[i*p.labels+l])
				}
			}
		})
		return
	}
	clear(p.start)
	for _, l := range m.Active.Labels {
		p.start[l]++
	}
	for l := range p.labels {
		p.start[l+1] += p.start[l]
	}
	p.nodes, p.column = Resize(p.nodes, len(m.Unary)), Resize(p.column, m.Nodes)
	for i := m.Nodes - 1; i >= 0; i-- {
		p.column[i] = Barred
		labels, costs := m.Node(i)
		for k, l := range labels {
			p.start[l]--
			p.nodes[p.start[l]], p.unary[p.start[l]] = int32(i), integer(i, costs[k])
		}
	}
}

// Resize returns a slice of length n with any content, in the memory of s if that is large enough.
func Resize[T any](s []T, n int) []T {
	if n > cap(s) {
		return make([]T, n)
	}
	return s[:n]
}
