// Package maxflow finds minimum cuts in a graph whose shape is fixed and whose capacities change from cut to cut.
//
// In a move of a multi-label solver few nodes have anything to gain, so the search starts from those alone and asks
// for a node's capacities only when it gets there. A cut costs time for the nodes that it visits, not for the graph.
package maxflow

import "slices"

// An Arc is one direction of an edge.
type Arc struct {
	Head     int32
	Sister   int32 // the position of the opposite arc
	Residual int32 // the capacity that is left
}

// A Loader sets the Residual of each of a node's arcs, which begin at position first, and returns the node's
// excess: its capacity from the source less its capacity to the sink. The excess and the capacities to and from
// the node must sum to less than 2³¹ in magnitude.
type Loader func(node, first int32, arcs []Arc) (excess int32)

// A Graph is a flow network. The zero value is ready for Reset.
type Graph struct {
	nodes []node // with one more at the end, to close the last node's arcs
	arcs  []Arc

	load    Loader
	visited []int32
	search
}

// Reset gives the graph a new shape, in its old memory if that is large enough. It calls placed with the positions
// of each edge's two arcs.
func (g *Graph) Reset(nodes, edges int, ends func(edge int) (from, to int32), placed func(edge int, forward, backward int32)) {
	g.nodes = slices.Grow(g.nodes[:0], nodes+1)[:nodes+1]
	g.arcs = slices.Grow(g.arcs[:0], 2*edges)[:2*edges]
	g.visited = g.visited[:0]
	clear(g.nodes)
	for e := range edges {
		from, to := ends(e)
		g.nodes[from].first++
		g.nodes[to].first++
	}
	for i := range nodes {
		g.nodes[i+1].first += g.nodes[i].first
	}
	for e := edges - 1; e >= 0; e-- { // each node's arcs fill from the back, which leaves first at the front
		from, to := ends(e)
		g.nodes[from].first--
		g.nodes[to].first--
		forward, backward := g.nodes[from].first, g.nodes[to].first
		g.arcs[forward], g.arcs[backward] = Arc{Head: to, Sister: backward}, Arc{Head: from, Sister: forward}
		placed(e, forward, backward)
	}
}

// Arcs returns the arcs that leave a node, and the position of the first.
func (g *Graph) Arcs(node int32) (first int32, arcs []Arc) {
	first = g.nodes[node].first
	return first, g.arcs[first:g.nodes[node+1].first]
}

// Cut finds a maximum flow. The seeds must include every node of positive excess.
// It returns the nodes that it loaded, in a slice that the next call reuses. No flow touches any other node.
func (g *Graph) Cut(seeds []int32, load Loader) (visited []int32) {
	for _, i := range g.visited {
		g.nodes[i] = node{first: g.nodes[i].first}
	}
	g.visited, g.load = g.visited[:0], load
	g.run(seeds)
	return g.visited
}

// SourceSide reports whether the node is on the source's side of the last cut. Of all minimum cuts, that is the one
// with the fewest such nodes.
func (g *Graph) SourceSide(node int32) bool { return g.nodes[node].state == inTree }

// Residual returns the capacity that the last cut left on an arc of a node that it loaded.
func (g *Graph) Residual(arc int32) int32 { return g.arcs[arc].Residual }
