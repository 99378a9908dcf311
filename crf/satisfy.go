package crf

import (
	"context"
	"slices"

	"github.com/liftcrf/liftcrf/internal/counting"
)

// maxFailures is the number of dead ends after which one search gives up.
const maxFailures = 20_000

// A search looks for labels that break no hard unary and no hard edge, by backtracking that maintains arc consistency
// (Sabin and Freuder, 1994). Only the free nodes may change.
type search struct {
	*constraints
	x Labelling

	// Node i has the edges edges[firstEdge[i]:firstEdge[i+1]] that forbid anything.
	firstEdge []int
	edges     []int32

	free, queued []bool
	queue        []int32 // free nodes that have lost a label since their neighbours were last revised

	possible []bool    // parallel to Unary
	removed  []removal // in order, so that they can be undone
}

// A removal names the k-th label of a node.
type removal struct{ node, k int32 }

// satisfy returns a labelling near x that breaks no hard unary and no hard edge, or nil if it finds none.
// It frees the nodes of the broken constraints, and then ever wider rings around them.
func (c *constraints) satisfy(ctx context.Context, x Labelling) Labelling {
	s := &search{constraints: c, x: x, free: make([]bool, c.Nodes), queued: make([]bool, c.Nodes), possible: make([]bool, len(c.Unary))}
	s.listEdges()
	var region []int32
	release := func(i int32) {
		if !s.free[i] {
			s.free[i], region = true, append(region, i)
		}
	}
	_, broken := c.broken(x)
	for _, i := range broken {
		release(i)
	}
	for rings, inner := 1, 0; ctx.Err() == nil; rings *= 2 {
		if mended := s.run(ctx, slices.Sorted(slices.Values(region))); mended != nil {
			return mended
		}
		tried := len(region)
		for range rings {
			for outer := len(region); inner < outer; inner++ {
				for _, k := range s.edgesOf(region[inner]) {
					release(s.Edges[k].From)
					release(s.Edges[k].To)
				}
			}
		}
		if len(region) == tried {
			break
		}
	}
	return nil
}

func (s *search) listEdges() {
	var hard []int32
	sort := counting.New[int](nil, s.Nodes)
	for k, e := range s.Edges {
		if d := s.EdgeDistance(k); weigh(float64(e.Weight), d.largest-d.least) > s.ordinary {
			hard = append(hard, int32(k))
			sort.Count(int(e.From))
			sort.Count(int(e.To))
		}
	}
	s.edges = make([]int32, sort.Sum())
	for _, k := range hard {
		s.edges[sort.Place(int(s.Edges[k].From))], s.edges[sort.Place(int(s.Edges[k].To))] = k, k
	}
	s.firstEdge = sort.Starts()
}

func (s *search) edgesOf(i int32) []int32 { return s.edges[s.firstEdge[i]:s.firstEdge[i+1]] }

// domain returns a node's labels, and which of them are still possible.
func (s *search) domain(i int32) (labels []int32, possible []bool) {
	labels, _ = s.Node(int(i))
	if s.Active != nil {
		return labels, s.possible[s.Active.Start[i]:][:len(labels)]
	}
	return labels, s.possible[int(i)*len(labels):][:len(labels)]
}

// run searches over the free nodes, in the given order. Each tries its label in x first, and then its cheapest.
func (s *search) run(ctx context.Context, nodes []int32) Labelling {
	if !s.begin(nodes) {
		return nil
	}
	type choice struct {
		position int   // in nodes
		k        int32 // the label's place in the node's list
		undo     int   // the removals before the choice
	}
	var choices []choice
	x, failures := slices.Clone(s.x), 0
	for position := 0; position < len(nodes); position++ {
		if position%1024 == 0 && ctx.Err() != nil {
			return nil
		}
		i := nodes[position]
		labels, possible := s.domain(i)
		chosen := s.preferred(i)
		x[i], choices = labels[chosen], append(choices, choice{position, chosen, len(s.removed)})
		for k := range int32(len(labels)) {
			if k != chosen && possible[k] {
				s.remove(i, k)
			}
		}
		for consistent := s.propagate(); !consistent; {
			if failures++; len(choices) == 0 || failures > maxFailures {
				return nil
			}
			last := choices[len(choices)-1]
			choices, position = choices[:len(choices)-1], last.position-1
			for _, r := range s.removed[last.undo:] {
				_, possible := s.domain(r.node)
				possible[r.k] = true
			}
			s.removed = s.removed[:last.undo]
			s.remove(nodes[last.position], last.k)
			consistent = s.propagate()
		}
	}
	return x
}

// begin gives each free node the labels that its unaries and its fixed neighbours allow.
func (s *search) begin(nodes []int32) (consistent bool) {
	s.removed = s.removed[:0]
	for _, i := range nodes {
		labels, possible := s.domain(i)
		_, costs := s.Node(int(i))
		least := baseOf(costs, s.offsets)
		for n, label := range labels {
			possible[n] = float64(costs[n]-least) <= s.ordinary && !slices.ContainsFunc(s.edgesOf(i), func(k int32) bool {
				j := s.Edges[k].From + s.Edges[k].To - i
				return !s.free[j] && s.forbidsAt(k, i, label, s.x[j])
			})
		}
		s.enqueue(i)
	}
	return s.propagate()
}

// forbidsAt is forbids with the labels given from the side of node i.
func (s *search) forbidsAt(k, i, own, other int32) bool {
	if s.Edges[k].From != i {
		own, other = other, own
	}
	return s.forbids(int(k), own, other)
}

func (s *search) preferred(i int32) int32 {
	labels, possible := s.domain(i)
	_, costs := s.Node(int(i))
	best := -1
	for k, label := range labels {
		if possible[k] && label == s.x[i] {
			return int32(k)
		} else if possible[k] && (best < 0 || costs[k] < costs[best]) {
			best = k
		}
	}
	return int32(best)
}

func (s *search) remove(i, k int32) {
	_, possible := s.domain(i)
	possible[k], s.removed = false, append(s.removed, removal{i, k})
	s.enqueue(i)
}

func (s *search) enqueue(i int32) {
	if !s.queued[i] {
		s.queued[i], s.queue = true, append(s.queue, i)
	}
}

// propagate removes each label that no label of some neighbour goes with (AC-3), and reports whether every node keeps one.
func (s *search) propagate() (consistent bool) {
	consistent = true
	var left []int32
	for n := 0; n < len(s.queue); n++ {
		i := s.queue[n]
		s.queued[i], left = false, left[:0]
		labels, possible := s.domain(i)
		for k, label := range labels {
			if possible[k] {
				left = append(left, label)
			}
		}
		if consistent = consistent && len(left) > 0; !consistent {
			continue
		}
		for _, edge := range s.edgesOf(i) {
			j := s.Edges[edge].From + s.Edges[edge].To - i
			if !s.free[j] {
				continue
			}
			labels, possible := s.domain(j)
			for k, label := range labels {
				if possible[k] && !slices.ContainsFunc(left, func(own int32) bool { return !s.forbidsAt(edge, i, own, label) }) {
					s.remove(j, int32(k))
				}
			}
		}
	}
	s.queue = s.queue[:0]
	return consistent
}
