package maxflow

import (
	"math"
	"slices"
)

// trapped marks a node from which no deficit can be reached. No flow leaves such nodes, so they stay trapped.
const trapped = math.MaxInt32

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
	for _, i := range g.source {
		g.mark[i] = 0
	}
	g.source, g.roots = g.source[:0], g.roots[:0]
	for _, i := range seeds {
		if g.Excess[i] > 0 {
			g.roots = append(g.roots, i)
		}
	}
	for len(g.roots) > 0 { // each root has one turn a round, since the others' turns often bring it deficits
		g.roots = slices.DeleteFunc(g.roots, func(root int32) (done bool) {
			if g.Excess[root] <= 0 || g.mark[root] == trapped {
				return true
			}
			g.drain(root, reach)
			return false
		})
	}
	return g.source
}

// SourceSide reports whether the last cut returned the node.
func (g *Graph) SourceSide(node int32) bool { return g.mark[node] == trapped }

// drain cancels some of a root's excess, or finds it trapped.
func (g *Graph) drain(root int32, reach func(node int32)) {
	if int(g.clock)+len(g.queue) >= trapped {
		g.rewind()
	}
	queued, farthest := g.search(root, reach)
	if farthest > 0 {
		g.pull(farthest)
	} else {
		g.source = append(g.source, g.queue[:queued]...)
		for _, i := range g.queue[:queued] {
			g.mark[i] = trapped
		}
	}
	g.clock += queued
}

func (g *Graph) rewind() {
	g.clock = 1
	for i, mark := range g.mark {
		if mark != trapped {
			g.mark[i] = 0
		}
	}
}

// search goes breadth first from root, and marks the k-th node of the queue with clock + k. Once the deficits that
// it has met outweigh the excesses, it goes on for as many nodes again: the surplus will serve the roots nearby,
// which saves them crossing the same ground. It returns the queue's length and the last deficit's place, or 0.
func (g *Graph) search(root int32, reach func(node int32)) (queued, farthest int32) {
	queue, mark, clock := g.queue, g.mark, g.clock
	queue[0], mark[root], queued = root, clock, 1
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
		for _, a := range g.Arcs(i) { // with masks, because a branch here is a coin toss
			seen := mark[a.Head]
			take := (-g.Edges[a.id>>1].Residual[a.id&1] & (seen - clock)) >> 31 // -1 if the arc is open and its head new
			queue[queued], mark[a.Head] = a.Head, seen+(clock+queued-seen)&take
			queued -= take
		}
	}
	return queued, farthest
}

// pull moves the deficits that search met towards the root, the farthest first so that they merge on the way.
// Each passes to nodes earlier in the queue, as far as the arcs allow. The nearest always gets through to an excess.
func (g *Graph) pull(farthest int32) {
	for k := farthest; k > 0; k-- {
		i := g.queue[k]
		deficit := -g.Excess[i]
		if deficit <= 0 {
			continue
		}
		for _, a := range g.Arcs(i) {
			residual, place := &g.Edges[a.id>>1].Residual, g.mark[a.Head]-g.clock
			flow := min(deficit, residual[a.id&1^1]) & ((place - k) &^ place >> 31) // 0 unless 0 ≤ place < k
			residual[a.id&1] += flow
			residual[a.id&1^1] -= flow
			g.Excess[a.Head] -= flow
			deficit -= flow
		}
		g.Excess[i] = -deficit
	}
}
