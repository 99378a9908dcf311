package trws

import (
	"slices"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/crfkernel"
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
	nodes   []int32       // the free ones
	edges   []crf.Edge    // between them
	types   []int32       // of those edges, if the model has any
	before  []int32       // before[i] counts the free nodes before node i
	settled crf.Labelling // each node's only label, or the complement of its place among the free nodes
}

func (s *sparse) reset(m *crf.Model) float64 {
	constant := s.copyNodes(m) + s.copyEdges(m)
	s.setDistances(m.AllDistances(), crfkernel.Lanes)
	return constant + s.graph.reset(len(s.Count), s.edges, s.types, 0)
}

// copyNodes lays out the free nodes' lists, and returns the unaries of the settled ones.
func (s *sparse) copyNodes(m *crf.Model) (constant float64) {
	s.before, s.settled = buffer.Resize(s.before, m.Nodes+1), buffer.Resize(s.settled, m.Nodes)
	nodes, size := buffer.Resize(s.nodes, m.Nodes)[:0], 0
	for i := range m.Nodes {
		if first, end := m.Active.Start[i], m.Active.Start[i+1]; end-first == 1 {
			s.settled[i] = m.Active.Labels[first]
			constant += float64(m.Unary[first])
		} else {
			s.settled[i], nodes = ^int32(len(nodes)), append(nodes, int32(i))
			size += crfkernel.RoundUp(int(end-first), crfkernel.ListLanes)
		}
		s.before[i+1] = int32(len(nodes))
	}
	s.nodes, s.Offset, s.Count = nodes, buffer.Resize(s.Offset, len(nodes)+1), buffer.Resize(s.Count, len(nodes))
	s.Label, s.Unary = buffer.Resize(s.Label, size), buffer.Resize(s.Unary, size)
	const lanes = crfkernel.ListLanes
	padding := [lanes]float32(slices.Repeat([]float32{infinity}, lanes))
	for k, i := range nodes {
		labels, costs := m.Node(int(i))
		offset := int(s.Offset[k])
		end := offset + crfkernel.RoundUp(len(labels), lanes)
		*(*[lanes]int32)(s.Label[end-lanes:]), *(*[lanes]float32)(s.Unary[end-lanes:]) = [lanes]int32{}, padding
		for l, label := range labels {
			s.Label[offset+l], s.Unary[offset+l] = label, costs[l]
		}
		s.Count[k], s.Offset[k+1] = int32(len(labels)), int64(end)
	}
	return constant
}

// copyEdges keeps the edges between free nodes, and returns the cost of those between settled ones.
func (s *sparse) copyEdges(m *crf.Model) (constant float64) {
	edges, settled := buffer.Resize(s.edges, len(m.Edges))[:0], s.settled
	s.types = nil
	for k, e := range m.Edges {
		v := m.EdgeDistance(k)
		switch from, to := settled[e.From], settled[e.To]; {
		case from >= 0 && to >= 0:
			constant += float64(e.Weight) * float64(v.At(from, to))
		case from < 0 && to < 0:
			edges = append(edges, crf.Edge{From: ^from, To: ^to, Weight: e.Weight})
			if m.EdgeTypes != nil {
				s.types = append(s.types, m.EdgeTypes[k])
			}
		case from < 0:
			labels, costs := s.List(int(^from))
			for k, label := range labels {
				costs[k] += float32(e.Weight * v.At(label, to))
			}
		default:
			labels, costs := s.List(int(^to))
			for k, label := range labels {
				costs[k] += float32(e.Weight * v.At(from, label))
			}
		}
	}
	s.edges = edges
	return constant
}

func (s *sparse) release() {}

func (s *sparse) visit(p pass, worker, from, to int, bound float64) float64 {
	run := s.workers[worker].begin(p, int(s.before[from]), int(s.before[to]), bound)
	s.VisitLists(run)
	return run.Bound
}

func (s *sparse) propose(x crf.Labelling) {
	for k, i := range s.nodes {
		labels, costs := s.List(k)
		s.Decoded[k], s.Paid[k] = x[i], costs[slices.Index(labels, x[i])]
	}
}

func (s *sparse) labelling() crf.Labelling {
	x := slices.Clone(s.settled)
	for k, i := range s.nodes {
		x[i] = s.best[k]
	}
	return x
}
