package maxflow

type state uint8

const (
	unloaded state = iota
	free
	inTree
)

const (
	root   = -1
	orphan = -2
)

type node struct {
	first  int32
	excess int32
	parent int32
	down   int32 // the arc from the parent
	time   int32
	depth  int32
	state  state
	queued bool
}

type search struct {
	queue, next, orphans []int32
	time                 int32
}

func (g *Graph) visit(i int32) {
	first, arcs := g.Arcs(i)
	n := &g.nodes[i]
	n.excess, n.state = g.load(i, first, arcs), free
	g.visited = append(g.visited, i)
	if n.excess > 0 {
		n.state, n.parent = inTree, root
		g.activate(i)
	}
}

func (g *Graph) activate(i int32) {
	if n := &g.nodes[i]; !n.queued {
		n.queued = true
		g.next = append(g.next, i)
	}
}

func (g *Graph) run(seeds []int32) {
	g.time = 0
	for _, i := range seeds {
		if g.nodes[i].state == unloaded {
			g.visit(i)
		}
	}
	for len(g.next) > 0 {
		g.queue, g.next = g.next, g.queue[:0]
		for _, i := range g.queue {
			g.nodes[i].queued = false
			g.grow(i)
		}
	}
}

func (g *Graph) grow(i int32) {
	n := &g.nodes[i]
	for a, end := n.first, g.nodes[i+1].first; a < end && n.state == inTree; {
		arc := &g.arcs[a]
		if arc.Residual == 0 {
			a++
			continue
		}
		h := &g.nodes[arc.Head]
		if h.state == unloaded {
			g.visit(arc.Head)
		}
		if h.state == inTree {
			if h.time <= n.time && h.depth > n.depth+1 {
				h.parent, h.down, h.time, h.depth = i, a, n.time, n.depth+1
			}
			a++
			continue
		}
		if h.excess < 0 {
			g.augment(i, arc, h)
			continue
		}
		h.state, h.parent, h.down, h.time, h.depth = inTree, i, a, n.time, n.depth+1
		g.activate(arc.Head)
		a++
	}
}

func (g *Graph) augment(i int32, last *Arc, sink *node) {
	flow := min(last.Residual, -sink.excess)
	n := &g.nodes[i]
	for ; n.parent != root; n = &g.nodes[n.parent] {
		flow = min(flow, g.arcs[n.down].Residual)
	}
	flow = min(flow, n.excess)
	sink.excess += flow
	last.Residual -= flow
	g.arcs[last.Sister].Residual += flow
	for n = &g.nodes[i]; n.parent != root; n = &g.nodes[i] {
		arc, parent := &g.arcs[n.down], n.parent
		arc.Residual -= flow
		g.arcs[arc.Sister].Residual += flow
		if arc.Residual == 0 {
			n.parent = orphan
			g.orphans = append(g.orphans, i)
		}
		i = parent
	}
	if n.excess -= flow; n.excess == 0 {
		n.parent = orphan
		g.orphans = append(g.orphans, i)
	}
	if len(g.orphans) > 0 {
		g.time++
		for k := 0; k < len(g.orphans); k++ {
			g.adopt(g.orphans[k])
		}
		g.orphans = g.orphans[:0]
	}
}

func (g *Graph) adopt(i int32) {
	n := &g.nodes[i]
	_, arcs := g.Arcs(i)
	best := int32(1 << 30)
	for _, arc := range arcs {
		if g.nodes[arc.Head].state == inTree && g.arcs[arc.Sister].Residual > 0 {
			if depth, rooted := g.depthOf(arc.Head); rooted && depth < best {
				best, n.down = depth, arc.Sister
			}
		}
	}
	if best < 1<<30 {
		n.parent, n.time, n.depth = g.arcs[g.arcs[n.down].Sister].Head, g.time, best+1
		return
	}
	n.state = free
	for _, arc := range arcs {
		if h := &g.nodes[arc.Head]; h.state == inTree {
			if g.arcs[arc.Sister].Residual > 0 {
				g.activate(arc.Head)
			}
			if h.parent == i {
				h.parent = orphan
				g.orphans = append(g.orphans, arc.Head)
			}
		}
	}
}

func (g *Graph) depthOf(i int32) (int32, bool) {
	depth := int32(0)
	n := &g.nodes[i]
	for ; n.time != g.time && n.parent >= 0; n = &g.nodes[n.parent] {
		depth++
	}
	if n.parent == orphan {
		return 0, false
	}
	n.time = g.time
	depth += n.depth
	d := depth
	for n = &g.nodes[i]; n.time != g.time; n = &g.nodes[n.parent] {
		n.time, n.depth = g.time, d
		d--
	}
	return depth, true
}
