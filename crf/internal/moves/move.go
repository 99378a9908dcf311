package moves

import (
	"slices"

	"github.com/liftcrf/liftcrf/crf/internal/maxflow"
)

// A move offers one label, α, to the nodes, and those on the source's side of its cut take it.
// Cut makes it. A Method for pairwise models may instead fill the graph with Open and BuildAll, or piece by piece
// with Gain and Build, and cut that.

// Cut builds the move's whole graph, and returns the nodes that should switch.
func (p *Problem) Cut() (switched []int32) {
	g := &p.Graph
	p.BuildAll(p.Open(), nil, nil)
	if !p.higherOrder {
		return g.Cut(p.Nodes(), nil)
	}
	p.seeds = p.seeds[:0]
	for k := range p.cliques {
		c := &p.cliques[k]
		if p.openClique(c); g.Excess[c.node] > 0 || p.labelCosts != nil { // removableLabels reads all edges
			p.buildClique(c, true)
			p.seeds = append(p.seeds, c.node)
		}
	}
	for _, i := range p.Nodes() {
		if g.Excess[i] > 0 {
			p.buildCliquesAt(i, true)
			p.seeds = append(p.seeds, i)
		}
	}
	if fixed := len(g.Edges); p.labelCosts != nil {
		if roots := p.buildLabelCosts(); roots != nil {
			p.seeds = append(p.seeds, roots...)
			g.Connect(len(g.Excess))
			defer func() {
				g.Edges = g.Edges[:fixed]
				g.Connect(len(g.Excess))
			}()
		}
	}
	source := g.Cut(p.seeds, func(i int32) { p.buildCliquesAt(i, false) })
	switched = slices.DeleteFunc(slices.Clone(source), func(i int32) bool { return int(i) >= len(p.x) || p.x[i] == p.Label })
	if p.labelCosts != nil && !p.paysForLabel(switched) {
		return nil
	}
	return switched
}

// arcs returns a node's arcs along the model's own edges.
func (p *Problem) arcs(node int32) []maxflow.Arc {
	arcs := p.Graph.Arcs(node)
	for p.higherOrder && len(arcs) > 0 && int(arcs[len(arcs)-1].Head) >= len(p.x) {
		arcs = arcs[:len(arcs)-1]
	}
	return arcs
}

// column returns the nodes that may take α, and their unaries for it.
func (p *Problem) column() (nodes, unary []int32) {
	from, to := p.start[p.Label], p.start[p.Label+1]
	if p.Model.Active == nil {
		return p.nodes, p.unary[from:to]
	}
	return p.nodes[from:to], p.unary[from:to]
}

// Nodes returns those that may take α.
func (p *Problem) Nodes() []int32 {
	nodes, _ := p.column()
	return nodes
}

// Offered reports whether a node may take α.
func (p *Problem) Offered(node int32) bool { return p.place[node] >= 0 }

// AppendChanged appends the nodes that may take α and that have switched, or seen a neighbour switch, in or since
// the last move to α.
func (p *Problem) AppendChanged(changed []int32) []int32 {
	last := p.offeredAt[p.Label]
	for _, i := range p.Nodes() {
		if p.changedAt[i] >= last {
			changed = append(changed, i)
		}
	}
	return changed
}

// Open gives each node that may take α its Gain as excess. It returns the edges between those nodes, always in the
// same order, in a slice that the next move may reuse.
func (p *Problem) Open() (edges []int32) {
	nodes, unary := p.column()
	g := &p.Graph
	if p.Model.Active == nil {
		excess, held := g.Excess[:len(unary)], p.held[:len(unary)]
		for i, cost := range unary {
			excess[i] = held[i] - cost
		}
		return p.edges
	}
	edges = p.edges[:0]
	for k, i := range nodes {
		excess := p.held[i] - unary[k]
		for _, a := range p.arcs(i) {
			if !p.Offered(a.Head) {
				excess += p.close(i, a)
			} else if a.Forward() {
				edges = append(edges, a.Edge())
			}
		}
		g.Excess[i] = excess
	}
	return edges
}

// Gain returns what a node would gain from α on its unary and on its edges to nodes that may not take α.
// It leaves those edges no capacity.
func (p *Problem) Gain(node int32) int32 {
	gain := p.held[node] - p.unary[p.start[p.Label]+int(p.place[node])]
	for _, a := range p.arcs(node) {
		if !p.Offered(a.Head) {
			gain += p.close(node, a)
		}
	}
	return gain
}

// close takes an arc out of the move, and returns what its edge would gain if the node alone took α.
func (p *Problem) close(node int32, a maxflow.Arc) (gain int32) {
	e, own, other := a.Edge(), p.x[node], p.x[a.Head]
	p.Graph.Edges[e].Residual = [2]int32{}
	if a.Forward() {
		return p.cost(e, own, other) - p.cost(e, p.Label, other)
	}
	return p.cost(e, other, own) - p.cost(e, other, p.Label)
}

func (p *Problem) cost(edge, from, to int32) int32 {
	return int32(p.weight[edge] * p.row(edge, from)[to])
}

// row returns an edge's distances from a label.
func (p *Problem) row(edge, from int32) []float32 {
	if p.types != nil {
		from += p.types[edge] * int32(p.labels)
	}
	return p.distance[int(from)*p.labels:]
}

// Build adds edges to the move's graph.
//
// If both ends of an edge switch, its cost changes by both - now. The From end takes a share of that into its
// excess and the To end the rest, and the two capacities make up the costs of one end switching alone:
//
//	Residual = {most - share, share - least}
//	most     = cost(α, x_To) - now
//	least    = both - cost(x_From, α)
//
// Any share between those limits gives the same cut, as flow along the edge only moves the share. Build takes one
// half or, if warm is set, shares[edge] as far as the limits allow. If shares is not nil it sets shares[edge] so that
// subtracting Residual[0] gives the share, whatever flows later.
//
// The limits cross if the labels break the triangle inequality. The share then lies midway, which overcharges an end
// that switches alone. So the cut minimises an upper bound that is tight at x, and the energy still cannot rise.
func (p *Problem) Build(edges, shares []int32, warm bool) { p.build(edges, p.uneven, shares, warm) }

// build takes scratch memory as long as the edges.
func (p *Problem) build(edges, scratch, shares []int32, warm bool) {
	if p.plain {
		edges = p.buildEven(edges, scratch, shares, warm)
	}
	alpha, x, excess := p.Label, p.x, p.Graph.Excess
	for _, k := range edges {
		e := &p.Graph.Edges[k]
		from, to := x[e.From], x[e.To]
		weight, fromRow, alphaRow := p.weight[k], p.row(k, from), p.row(k, alpha)
		now, both := int32(weight*fromRow[to]), int32(weight*alphaRow[alpha])
		most, least := int32(weight*alphaRow[to])-now, both-int32(weight*fromRow[alpha])
		share := (both - now) >> 1
		if warm {
			share = shares[k]
		}
		if share = min(max(share, least), most); least > most {
			share = (least + most) >> 1
		}
		e.Residual = [2]int32{max(0, most-share), max(0, share-least)}
		excess[e.From] -= share
		excess[e.To] -= both - now - share
		if shares != nil {
			shares[k] = max(most, share)
		}
	}
}

// buildEven is Build's short cut for the many edges whose ends agree, where most = -least. It returns the others.
func (p *Problem) buildEven(edges, scratch, shares []int32, warm bool) (uneven []int32) {
	x, all, weight := p.x, p.Graph.Edges[:len(p.weight)], p.weight
	distance, excess := p.distance[int(p.Label)*p.labels:][:p.labels], p.Graph.Excess[:len(x)]
	uneven = scratch[:0]
	for _, k := range edges {
		e := &all[k]
		label := x[e.From]
		if label != x[e.To] {
			uneven = append(uneven, k)
			continue
		}
		most, share := int32(weight[k]*distance[label]), int32(0)
		if warm {
			share = min(max(shares[k], -most), most)
			excess[e.From] -= share
			excess[e.To] += share
		}
		e.Residual = [2]int32{most - share, most + share}
		if shares != nil {
			shares[k] = most
		}
	}
	return uneven
}

// move makes the move to α.
func (p *Problem) move(method Method) {
	nodes, unary := p.column()
	if p.Model.Active != nil {
		for k, i := range nodes {
			p.place[i] = int32(k)
		}
		defer func() {
			for _, i := range nodes {
				p.place[i] = -1
			}
		}()
	}
	switched := method.Expand()
	p.moves++
	p.offeredAt[p.Label] = p.moves
	if len(switched) > 0 {
		p.lastChange = p.moves
	}
	for _, i := range switched {
		p.x[i], p.held[i], p.changedAt[i] = p.Label, unary[p.place[i]], p.moves
		for _, a := range p.arcs(i) {
			p.changedAt[a.Head] = p.moves
		}
	}
	for k := 0; len(p.cliques) > 0 && k < len(switched); k++ {
		for _, a := range p.furtherArcs(switched[k]) {
			p.cliqueOf(a.Head).counted = false
		}
	}
}
