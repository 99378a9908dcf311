package moves

import "slices"

// A move offers one label, α, to the nodes, and those on the source's side of its cut take it.
// A Method finds them with Open, Build, Graph.Slide and Graph.Cut.

// column returns the nodes that may take α, and their unaries for it.
func (p *Problem) column() (nodes, unary []int32) {
	from, to := p.start[p.Label], p.start[p.Label+1]
	if p.Model.Active == nil {
		return p.nodes, p.unary[from:to]
	}
	return p.nodes[from:to], p.unary[from:to]
}

// Open returns the nodes that may take α and the edges between them, always in the same order, and gives each node
// an excess of what it would gain alone if those edges did not exist.
func (p *Problem) Open() (nodes, edges []int32) {
	nodes, unary := p.column()
	g := &p.Graph
	if p.Model.Active == nil {
		excess, held := g.Excess[:len(unary)], p.held[:len(unary)]
		for i, cost := range unary {
			excess[i] = held[i] - cost
		}
		return nodes, p.edges
	}
	for _, i := range nodes {
		p.offered[i] = true
	}
	edges = p.edges[:0]
	for k, i := range nodes {
		excess := p.held[i] - unary[k]
		for _, a := range g.Arcs(i) {
			e := a.Edge()
			switch {
			case !p.offered[a.Head] && a.Forward():
				excess += p.cost(e, p.x[i], p.x[a.Head]) - p.cost(e, p.Label, p.x[a.Head])
			case !p.offered[a.Head]:
				excess += p.cost(e, p.x[a.Head], p.x[i]) - p.cost(e, p.x[a.Head], p.Label)
			case a.Forward():
				edges = append(edges, e)
			}
			g.Edges[e].Residual = [2]int32{}
		}
		g.Excess[i] = excess
	}
	for _, i := range nodes {
		p.offered[i] = false
	}
	return nodes, edges
}

// Gain returns what a node's unary would gain from α, in a model without active lists.
func (p *Problem) Gain(node int32) int32 { return p.held[node] - p.unary[p.start[p.Label]+int(node)] }

func (p *Problem) cost(edge, from, to int32) int32 {
	return int32(p.weight[edge] * p.distance[int(from)*p.labels+int(to)])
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
func (p *Problem) Build(edges, shares []int32, warm bool) {
	if p.plain {
		edges = p.buildEven(edges, shares, warm)
	}
	alpha, x, excess := p.Label, p.x, p.Graph.Excess
	for _, k := range edges {
		e := &p.Graph.Edges[k]
		from, to := x[e.From], x[e.To]
		now, both := p.cost(k, from, to), p.cost(k, alpha, alpha)
		most, least := p.cost(k, alpha, to)-now, both-p.cost(k, from, alpha)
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
func (p *Problem) buildEven(edges, shares []int32, warm bool) (uneven []int32) {
	x, all, weight := p.x, p.Graph.Edges, p.weight[:len(p.Graph.Edges)]
	distance, excess := p.distance[int(p.Label)*p.labels:][:p.labels], p.Graph.Excess[:len(x)]
	uneven = p.uneven[:0]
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

// apply gives α to some of the nodes that may take it.
func (p *Problem) apply(switched []int32) {
	nodes, unary := p.column()
	for _, i := range switched {
		k := int(i)
		if p.Model.Active != nil {
			k, _ = slices.BinarySearch(nodes, i)
		}
		p.x[i], p.held[i], p.changedAt[i] = p.Label, unary[k], p.moves
		for _, a := range p.Graph.Arcs(i) {
			p.changedAt[a.Head] = p.moves
		}
	}
}
