package trws

import (
	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/labelwise"
)

type arc = labelwise.Arc

// A graph lists each node's arcs. Node i's lead to earlier nodes from start[2i] and to later ones from start[2i+1].
type graph struct {
	start []int
	arcs  []arc

	// incoming marks the arcs whose node is the To of its edge. It is empty for a symmetric distance.
	incoming []bool
}

// reset lists the edges, and gives the message of each the length that size returns. It returns their total.
func (g *graph) reset(nodes int, edges []crf.Edge, symmetric bool, size func(crf.Edge) int) int {
	side := func(node, neighbour int32) int {
		if neighbour > node {
			return 2*int(node) + 1
		}
		return 2 * int(node)
	}
	next := buffer.Resize(g.start, 2*nodes+2)
	clear(next)
	for _, e := range edges {
		next[side(e.From, e.To)+2]++
		next[side(e.To, e.From)+2]++
	}
	for k := 2; k < len(next); k++ {
		next[k] += next[k-1]
	}
	g.start, g.arcs, g.incoming = next, buffer.Resize(g.arcs, 2*len(edges)), g.incoming[:0]
	if !symmetric {
		g.incoming = buffer.Resize(g.incoming, len(g.arcs))
	}
	offset := 0
	for _, e := range edges {
		out, in := &next[side(e.From, e.To)+1], &next[side(e.To, e.From)+1]
		g.arcs[*out] = arc{Offset: int64(offset), Neighbour: e.To, Weight: e.Weight}
		g.arcs[*in] = arc{Offset: int64(offset), Neighbour: e.From, Weight: e.Weight}
		if !symmetric {
			g.incoming[*out], g.incoming[*in] = false, true
		}
		*out++
		*in++
		offset += size(e)
	}
	return offset
}

// direction is 1 if arc k runs against its edge and the distance cares, and otherwise 0.
func (g *graph) direction(k int) int {
	if k < len(g.incoming) && g.incoming[k] {
		return 1
	}
	return 0
}
