// Package maxflow finds minimum cuts in a graph whose shape is fixed and whose capacities change from cut to cut.
//
// It keeps a pseudoflow (Hochbaum, 2008): there are no terminals, only an excess at each node, which is its capacity
// from the source less its capacity to the sink. A negative excess is a deficit. The flow is maximal when no path
// with capacity left leads from an excess to a deficit.
//
// In a move of a multi-label solver a little excess drains into very many small deficits, so augmenting one path at
// a time walks the same arcs over and over. Here flow moves in bulk: see [Graph.Slide] and [Graph.Cut].
package maxflow

import (
	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/counting"
)

// An Edge joins two nodes.
type Edge struct {
	From, To int32
	Residual [2]int32 // the capacity that is left from From to To, and the other way
}

// An Arc is an edge as one of its ends sees it.
type Arc struct {
	Head int32  // the other end
	id   uint32 // twice the edge's index, and one more at its To end
}

// Edge returns the index of the arc's edge.
func (a Arc) Edge() int32 { return int32(a.id >> 1) }

// Forward reports whether the arc leaves its edge's From end.
func (a Arc) Forward() bool { return a.id&1 == 0 }

// A Graph is a flow network. Set the ends of its Edges and call Connect; then set Excess and the residuals before
// each cut. A node's excess and the capacities to and from it must sum to less than 2³¹ in magnitude.
type Graph struct {
	Edges  []Edge
	Excess []int32

	first []int32 // node i has arcs[first[i]:first[i+1]]
	arcs  []Arc

	mark  []int32 // when a search last reached the node, or trapped
	whole Searcher
}

// A Searcher is the memory of one thread's searches.
type Searcher struct {
	*Graph
	from, count uint32 // the nodes that it may enter
	clock       int32  // later than every mark among them but trapped

	spentOnHubs int // their arcs that have been read since the roots last took a turn together

	queue, roots, source []int32
}

func (s *Searcher) reset(g *Graph, from, to int) {
	s.Graph, s.from, s.count, s.clock = g, uint32(from), uint32(to-from), 1
	s.queue, s.source = buffer.Resize(s.queue, to-from+1), s.source[:0]
	clear(g.mark[from:to])
}

// Connect lists the arcs of each node, in the graph's old memory if that is large enough.
// A node's arcs are in the order of their edges. With as many nodes as before, the excesses stay as they are.
func (g *Graph) Connect(nodes int) {
	g.Excess, g.mark = buffer.Resize(g.Excess, nodes), buffer.Resize(g.mark, nodes)
	g.whole.reset(g, 0, nodes)
	sort := counting.New(g.first, nodes)
	for _, e := range g.Edges {
		sort.Count(int(e.From))
		sort.Count(int(e.To))
	}
	g.arcs = buffer.Resize(g.arcs, int(sort.Sum()))
	for k, e := range g.Edges {
		g.arcs[sort.Place(int(e.From))], g.arcs[sort.Place(int(e.To))] = Arc{e.To, uint32(2 * k)}, Arc{e.From, uint32(2*k + 1)}
	}
	g.first = sort.Starts()
}

// Arcs returns the arcs that leave a node.
func (g *Graph) Arcs(node int32) []Arc { return g.arcs[g.first[node]:g.first[node+1]] }

// Incoming returns the capacity that is left from an arc's head to its own node.
func (g *Graph) Incoming(a Arc) int32 { return g.Edges[a.id>>1].Residual[a.id&1^1] }
