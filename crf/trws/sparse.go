package trws

import (
	"slices"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/labelwise"
)

// hasShortLists reports whether messages between lists, which cost the product of their lengths, are cheaper than
// messages over all labels.
func hasShortLists(m *crf.Model) bool {
	if m.Active == nil {
		return false
	}
	var products int64
	for i := range m.Nodes {
		length := m.Active.Start[i+1] - m.Active.Start[i]
		products += length * length
	}
	return products <= 8*int64(m.Nodes)*int64(m.Labels())
}

// sparse is the engine whose time and memory follow the active labels. A node with one label is settled: it
// drops out, and its edges become part of its neighbours' unaries. Messages pass between the other, free nodes.
type sparse struct {
	graph
	edges   []crf.Edge    // between free nodes
	free    []int32       // free[i] counts the free nodes before node i
	settled crf.Labelling // the label of each node that is not free
}

func (s *sparse) reset(m *crf.Model) float64 {
	constant := s.copyNodes(m) + s.copyEdges(m)
	return constant + s.graph.reset(len(s.Count), s.edges, m.Distance, func(e crf.Edge) int {
		return int(max(s.Count[e.From], s.Count[e.To]))
	})
}

// copyNodes lays out the free nodes' lists, and returns the unaries of the settled ones.
func (s *sparse) copyNodes(m *crf.Model) (constant float64) {
	s.free, s.settled = buffer.Resize(s.free, m.Nodes+1), buffer.Resize(s.settled, m.Nodes)
	s.Offset, s.Count = buffer.Resize(s.Offset, m.Nodes+1)[:1], buffer.Resize(s.Count, m.Nodes)[:0]
	size := 0
	for i := range m.Nodes {
		labels, costs := m.Node(i)
		if s.settled[i] = labels[0]; len(labels) == 1 {
			constant += float64(costs[0])
		} else {
			size += labelwise.RoundUp(len(labels), labelwise.ListLanes)
			s.Offset, s.Count = append(s.Offset, int64(size)), append(s.Count, int32(len(labels)))
		}
		s.free[i+1] = int32(len(s.Count))
	}
	s.Label, s.Unary = buffer.Resize(s.Label, size), buffer.Resize(s.Unary, size)
	clear(s.Label)
	fill(s.Unary, infinity)
	for i := range m.Nodes {
		if labels, costs := m.Node(i); len(labels) > 1 {
			copy(s.Label[s.Offset[s.free[i]]:], labels)
			copy(s.Unary[s.Offset[s.free[i]]:], costs)
		}
	}
	return constant
}

func (s *sparse) isFree(i int32) bool { return s.free[i+1] > s.free[i] }

// copyEdges keeps the edges between free nodes, and returns the cost of those between settled ones.
func (s *sparse) copyEdges(m *crf.Model) (constant float64) {
	s.edges = buffer.Resize(s.edges, len(m.Edges))[:0]
	for _, e := range m.Edges {
		from, to := s.free[e.From], s.free[e.To]
		switch fromFree, toFree := s.isFree(e.From), s.isFree(e.To); {
		case fromFree && toFree:
			s.edges = append(s.edges, crf.Edge{From: from, To: to, Weight: e.Weight})
		case fromFree:
			labels, costs := s.List(int(from))
			for k, label := range labels {
				costs[k] += e.Weight * m.Distance.At(label, s.settled[e.To])
			}
		case toFree:
			labels, costs := s.List(int(to))
			for k, label := range labels {
				costs[k] += e.Weight * m.Distance.At(s.settled[e.From], label)
			}
		default:
			constant += float64(e.Weight) * float64(m.Distance.At(s.settled[e.From], s.settled[e.To]))
		}
	}
	return constant
}

func (s *sparse) release() {}

func (s *sparse) visit(p pass, worker, from, to int, bound float64) float64 {
	run := s.workers[worker].begin(p, int(s.free[from]), int(s.free[to]), bound)
	s.VisitLists(run)
	return run.Bound
}

func (s *sparse) inward(x crf.Labelling) crf.Labelling {
	free := make(crf.Labelling, len(s.Count)+1)
	for i, label := range x { // a settled node's label is overwritten by the next free node's
		free[s.free[i]] = label
	}
	return free[:len(s.Count)]
}

func (s *sparse) outward(free crf.Labelling) crf.Labelling {
	x := slices.Clone(s.settled)
	for i := range x {
		if s.isFree(int32(i)) {
			x[i] = free[s.free[i]]
		}
	}
	return x
}

func (s *sparse) unary(node, label int32) float32 {
	labels, costs := s.List(int(node))
	return costs[slices.Index(labels, label)]
}
