package maxflow

import (
	"math"
	"slices"
)

// trapped marks a node from which no deficit can be reached. No flow leaves such nodes, so they stay trapped.
const trapped = math.MaxInt32

// A node with more than hubArcs arcs is a hub.
const hubArcs = 1024

// Slide pushes excess along the given edges, forwards in their order and then backwards. That is optional, but on
// an image's edges it fills the nearby deficits in two streaming passes, and gathers the rest at a few nodes.
func (g *Graph) Slide(edges []int32) {
	excess, all := g.Excess, g.Edges
	for _, k := range edges {
		if e := &all[k]; excess[e.From] > 0 {
			push(&excess[e.From], &excess[e.To], &e.Residual[0], &e.Residual[1])
		}
	}
	for _, k := range slices.Backward(edges) {
		if e := &all[k]; excess[e.To] > 0 {
			push(&excess[e.To], &excess[e.From], &e.Residual[1], &e.Residual[0])
		}
	}
}

func push(tail, head, residual, opposite *int32) {
	flow := min(*tail, *residual)
	*tail, *residual = *tail-flow, *residual-flow
	*head, *opposite = *head+flow, *opposite+flow
}

// Cut completes a maximum flow and returns the source's side of the minimum cut, or of several the smallest.
// The next call reuses that slice. The seeds must include every node of positive excess.
//
// It reads only the nodes that it reaches from those, and the edges at them. If reach is not nil, it is called each
// time before a node is read, so that a large graph can be filled in on demand.
func (g *Graph) Cut(seeds []int32, reach func(node int32)) (source []int32) {
	s := &g.whole
	for _, i := range s.source {
		g.mark[i] = 0
	}
	s.source = s.source[:0]
	s.drainAll(seeds, reach, math.MaxInt32)
	return s.source
}

// Drain sends flow within the nodes from to to-1, which the seeds lie among, as if there were no others. It stops once
// its searches have covered half as many nodes, since flow that has far to go is cheaper to send in the whole graph.
// Threads may drain different nodes at once, each with its own searcher. A Cut afterwards gives the same answer as
// without, and has less left to do.
func (s *Searcher) Drain(g *Graph, from, to int, seeds []int32) {
	s.reset(g, from, to)
	s.drainAll(seeds, nil, int32(to-from)/2+1)
	clear(g.mark[from:to])
}

// drainAll goes on until no root is left, or the clock has passed the deadline.
//
// Each root has one turn a round, since the others' turns often bring it deficits. But a search that comes to a hub, such as
// a large clique's node, pays for all of its arcs. Once that has cost as much as the whole graph, the roots take a turn together.
func (s *Searcher) drainAll(seeds []int32, reach func(node int32), deadline int32) {
	done := func(root int32) bool { return s.Excess[root] <= 0 || s.mark[root] == trapped || s.clock > deadline }
	s.roots = append(s.roots[:0], seeds...)
	s.spentOnHubs = 0
	for roots := slices.DeleteFunc(s.roots, done); len(roots) > 0; roots = slices.DeleteFunc(roots, done) {
		if s.spentOnHubs > len(s.arcs) {
			s.drain(roots, reach)
			s.spentOnHubs = 0
		}
		for k := 0; k < len(roots) && s.spentOnHubs <= len(s.arcs); k++ {
			if !done(roots[k]) {
				s.drain(roots[k:k+1], reach)
			}
		}
	}
}

// SourceSide reports whether the last cut returned the node.
func (g *Graph) SourceSide(node int32) bool { return g.mark[node] == trapped }

// drain cancels some of the roots' excess, or finds them all trapped.
func (s *Searcher) drain(roots []int32, reach func(node int32)) {
	if int(s.clock)+len(s.queue) >= trapped {
		s.rewind()
	}
	queued, farthest := s.search(roots, reach)
	if farthest > 0 {
		s.pull(farthest)
	} else {
		s.source = append(s.source, s.queue[:queued]...)
		for _, i := range s.queue[:queued] {
			s.mark[i] = trapped
		}
	}
	s.clock += queued
}

func (s *Searcher) rewind() {
	s.clock = 1
	marks := s.mark[s.from:][:s.count]
	for i, mark := range marks {
		if mark != trapped {
			marks[i] = 0
		}
	}
}

// search goes breadth first from the roots, and marks the k-th node of the queue with clock + k. Once the deficits that
// it has met outweigh the excesses, it goes on for as many nodes again: the surplus will serve the roots nearby,
// which saves them crossing the same ground. It returns the queue's length and the last deficit's place, or 0.
func (s *Searcher) search(roots []int32, reach func(node int32)) (queued, farthest int32) {
	g, queue, mark, clock, from, count := s.Graph, s.queue, s.mark, s.clock, s.from, s.count
	for _, root := range roots {
		if mark[root] < clock { // a seed may be given twice
			queue[queued], mark[root] = root, clock+queued
			queued++
		}
	}
	var balance int64
	for k, limit := int32(0), int32(math.MaxInt32); k < min(queued, limit); k++ {
		i := queue[k]
		if reach != nil {
			reach(i)
		}
		balance += int64(g.Excess[i])
		if g.Excess[i] < 0 {
			farthest = k
			if balance <= 0 {
				limit = min(limit, 2*k+1)
			}
		}
		arcs := g.Arcs(i)
		if len(arcs) > hubArcs {
			s.spentOnHubs += len(arcs)
		}
		for _, a := range arcs { // with masks, because a branch here cannot be predicted
			if uint32(a.Head)-from >= count {
				continue
			}
			seen := mark[a.Head]
			take := (-g.Edges[a.id>>1].Residual[a.id&1] & (seen - clock)) >> 31 // -1 if the arc is open and its head new
			queue[queued], mark[a.Head] = a.Head, seen+(clock+queued-seen)&take
			queued -= take
		}
	}
	return queued, farthest
}

// pull moves the deficits that search met towards the roots, the farthest first so that they merge on the way.
// Each passes to nodes earlier in the queue, as far as the arcs allow. The nearest always gets through to an excess.
func (s *Searcher) pull(farthest int32) {
	g := s.Graph
	for k := farthest; k > 0; k-- {
		i := s.queue[k]
		deficit := -g.Excess[i]
		if deficit <= 0 {
			continue
		}
		for _, a := range g.Arcs(i) {
			if uint32(a.Head)-s.from >= s.count {
				continue
			}
			residual, place := &g.Edges[a.id>>1].Residual, g.mark[a.Head]-s.clock
			flow := min(deficit, residual[a.id&1^1]) & ((place - k) &^ place >> 31) // 0 unless 0 ≤ place < k
			residual[a.id&1] += flow
			residual[a.id&1^1] -= flow
			g.Excess[a.Head] -= flow
			deficit -= flow
		}
		g.Excess[i] = -deficit
	}
}
