package moves

import (
	"slices"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/internal/maxflow"
)

// In the move to α, let d be a clique's commonest label other than α, and θ its weight W over its truncation. It costs
//
//	min(W, A, D)    A = θ · (its nodes that do not have α after the move), D = θ · (those that do not have d)
//
// or less, if a third label becomes the commonest and has more than n - truncation nodes, which needs 2·truncation > n.
// Two more nodes of the graph express that (Kohli, Ladický and Torr, 2009). On the source's side, the first gains W and
// pays A along its edges to the members. On the sink's side, the second gains W and pays D along its edges from
// them. An edge from the first to the second takes back one of the gains.
type clique struct {
	*crf.Clique
	node, edge int32 // the first of its two nodes, and of its edges: two for each member, and then the one between
	weight     int32
	shares     []int32 // θ times each member's count, but at most the weight

	// The two commonest labels, or -1, and the sum of the shares of the members without each.
	// They hold until a member switches.
	counted   bool
	commonest [2]int32
	others    [2]int64

	// In the current move: the flow that the first node has sent to the first few members, and whether the edges
	// have their capacities yet.
	sent  []int32
	built bool
}

// addCliques appends the cliques' edges to the graph, and returns the number of its nodes with theirs.
func (p *Problem) addCliques() (nodes int) {
	g := &p.Graph
	p.cliques, nodes = p.cliques[:0], p.Model.Nodes
	for k := range p.Model.Cliques {
		c := clique{Clique: &p.Model.Cliques[k], node: int32(nodes), edge: int32(len(g.Edges))}
		g.Edges = slices.Grow(g.Edges, 2*len(c.Nodes)+1)
		for _, i := range c.Nodes {
			g.Edges = append(g.Edges, maxflow.Edge{From: c.node, To: i}, maxflow.Edge{From: i, To: c.node + 1})
		}
		g.Edges = append(g.Edges, maxflow.Edge{From: c.node, To: c.node + 1})
		p.cliques, nodes = append(p.cliques, c), nodes+2
	}
	p.tally = make([]int64, p.labels)
	return nodes
}

// share returns what the k-th member adds to the clique's cost by differing, if no cost may pass the limit.
func (c *clique) share(k int, limit float64) float64 {
	return min(float64(c.Weight)*min(1, float64(c.Count(k))/float64(c.Truncation)), limit)
}

// addCliqueReach adds what the cliques can gain to the reach of their members, and returns the largest sum of
// capacities at a clique's own nodes.
func (p *Problem) addCliqueReach(reach []float64, limit float64) (largest float64) {
	for _, c := range p.cliques {
		weight := min(float64(c.Weight), limit)
		sum := 2 * weight
		for k, i := range c.Nodes {
			reach[i] += 2 * c.share(k, limit)
			sum += c.share(k, limit)
		}
		largest, p.maxCost = max(largest, sum), max(p.maxCost, weight)
	}
	return largest
}

func (p *Problem) scaleCliques(scale, limit float64) {
	for n := range p.cliques {
		c := &p.cliques[n]
		c.counted = false
		c.weight, c.shares = int32(min(float64(c.Weight), limit)*scale), make([]int32, len(c.Nodes))
		for k := range c.shares {
			c.shares[k] = int32(c.share(k, limit) * scale)
		}
	}
}

// commonestOther returns the commonest label in a clique other than α, or -1, and the shares of the members without it.
func (p *Problem) commonestOther(c *clique) (label int32, others int64) {
	if !c.counted {
		p.count(c)
	}
	if c.commonest[0] == p.Label {
		return c.commonest[1], c.others[1]
	}
	return c.commonest[0], c.others[0]
}

func (p *Problem) count(c *clique) {
	for k, i := range c.Nodes {
		p.tally[p.x[i]] += int64(c.Count(k))
	}
	var most [2]int64
	c.counted, c.commonest, c.others = true, [2]int32{-1, -1}, [2]int64{}
	for _, i := range c.Nodes {
		label := p.x[i]
		if count := p.tally[label]; count > most[0] {
			most, c.commonest = [2]int64{count, most[0]}, [2]int32{label, c.commonest[0]}
		} else if count > most[1] {
			most[1], c.commonest[1] = count, label
		}
		p.tally[label] = 0
	}
	for k, i := range c.Nodes {
		for rank, label := range c.commonest {
			if p.x[i] != label {
				c.others[rank] += int64(c.shares[k])
			}
		}
	}
}

// openClique sets the excess of the clique's first node, and sends as much of it as the members' deficits take.
// Usually a few take it all. The move then needs no more of the clique, unless a search comes to one of its members.
func (p *Problem) openClique(c *clique) {
	excess, gain := p.Graph.Excess, int64(c.weight)
	for k := 0; p.Model.Active != nil && k < len(c.Nodes); k++ {
		if i := c.Nodes[k]; p.x[i] != p.Label && !p.Offered(i) {
			gain -= int64(c.shares[k])
		}
	}
	supply := int32(max(gain, 0))
	c.sent, c.built = c.sent[:0], false
	for k := 0; supply > 0 && k < len(c.Nodes); k++ {
		var flow int32
		if i := c.Nodes[k]; p.x[i] != p.Label && p.Offered(i) {
			flow = min(supply, c.shares[k], max(-excess[i], 0))
			supply, excess[i] = supply-flow, excess[i]+flow
		}
		c.sent = append(c.sent, flow)
	}
	excess[c.node] = supply
}

// buildClique completes an open clique. Before the cut, it also sends what excess it can straight to the second node.
func (p *Problem) buildClique(c *clique, beforeCut bool) {
	c.built = true
	commonest, others := p.commonestOther(c)
	demand := int32(max(int64(c.weight)-others, 0)) // the second node's gain, less what no move can save
	if demand == 0 {
		commonest = -1
	}
	x, excess, edges := p.x, p.Graph.Excess, p.Graph.Edges[c.edge:][:2*len(c.Nodes)+1]
	supplied, dense := int32(min(len(c.sent), 1)), p.Model.Active == nil
	for k, i := range c.Nodes {
		share, label := c.shares[k], x[i]
		if label == p.Label || !dense && !p.Offered(i) {
			share = 0
		}
		edges[2*k].Residual = [2]int32{supplied * share, 0}
		if label != commonest {
			share = 0
		}
		var flow int32
		if beforeCut && demand > 0 && excess[i] > 0 {
			flow = min(demand, share, excess[i])
			demand, excess[i] = demand-flow, excess[i]-flow
		}
		edges[2*k+1].Residual = [2]int32{share - flow, flow}
	}
	for k, flow := range c.sent {
		edges[2*k].Residual = [2]int32{edges[2*k].Residual[0] - flow, flow}
	}
	flow := min(demand, excess[c.node]) // 0 during the cut, since a clique with excess is built before
	edges[len(edges)-1].Residual = [2]int32{c.weight - flow, flow}
	excess[c.node], excess[c.node+1] = excess[c.node]-flow, flow-demand
}

// cliqueOf returns the clique that one of the graph's further nodes belongs to, or nil.
func (p *Problem) cliqueOf(node int32) *clique {
	if k := (int(node) - len(p.x)) / 2; k < len(p.cliques) {
		return &p.cliques[k]
	}
	return nil
}

// furtherArcs returns a node's arcs to the nodes that are not the model's.
func (p *Problem) furtherArcs(node int32) []maxflow.Arc {
	return p.Graph.Arcs(node)[len(p.arcs(node)):]
}

// buildCliquesAt builds those of a node's cliques that are only open. The node may be a clique's own.
func (p *Problem) buildCliquesAt(node int32, beforeCut bool) {
	build := func(own int32) {
		if c := p.cliqueOf(own); c != nil && !c.built {
			p.buildClique(c, beforeCut)
		}
	}
	if int(node) >= len(p.x) {
		build(node)
		return
	}
	for _, a := range p.furtherArcs(node) {
		build(a.Head)
	}
}
