package moves

import "github.com/liftcrf/liftcrf/internal/maxflow"

// A Move offers one label to the nodes. Those on the source side of its cut take it.
type Move struct {
	Label int32
	Nodes []int32 // those that have the label in their lists
	Unary []int32 // the label's unary at every node of the model
}

// Load is a [maxflow.Loader] for the current move.
//
// An edge has four costs: now, alone if only this end switches, left if only the other does, and both. Each end takes
// a share of both - now into its excess, and the arcs carry the rest. That is exact if this end's share lies
// between both - left and alone - now. It is one half plus lean[k], as far as those limits allow, and lean[k] is set
// to match. The other end must lean the opposite way.
//
// If the limits cross, as only a distance that is not a metric lets them, the share lies midway. That overcharges
// alone and left, so the cut minimises an upper bound that is tight at the current labelling.
func (p *Problem) Load(i, first int32, arcs []maxflow.Arc, lean []int32) (excess int32) {
	alpha, own := p.Move.Label, p.X[i]
	excess = p.held[i] - p.Move.Unary[i]
	for k := range arcs {
		link, j := p.Links[int(first)+k], arcs[k].Head
		now, both := p.Cost(link, own, p.X[j]), p.Cost(link, alpha, alpha)
		half, most := (both-now)/2, p.Cost(link, alpha, p.X[j])-now
		share := most
		if p.Move.Unary[j] != Barred {
			if least := both - p.Cost(link, own, alpha); least <= most {
				share = min(max(half+lean[k], least), most)
			} else {
				share = (least + most) / 2
			}
		}
		arcs[k].Residual, lean[k] = max(0, most-share), share-half
		excess -= share
	}
	return excess
}

// AppendTempted appends the nodes that may have an excess in the current move when no edge leans.
func (p *Problem) AppendTempted(seeds []int32) []int32 {
	for _, i := range p.Move.Nodes {
		if p.Move.Unary[i] < p.stake[i] && p.X[i] != p.Move.Label {
			seeds = append(seeds, i)
		}
	}
	return seeds
}

// Switch gives a node the current move's label.
func (p *Problem) Switch(i int32) {
	alpha, own := p.Move.Label, p.X[i]
	p.stake[i] += p.Move.Unary[i] - p.held[i]
	first, arcs := p.Graph.Arcs(i)
	for k, arc := range arcs {
		link, other := p.Links[int(first)+k], p.X[arc.Head]
		change := p.Cost(link, alpha, other) - p.Cost(link, own, other)
		p.stake[i] += change
		p.stake[arc.Head] += change
	}
	p.X[i], p.held[i] = alpha, p.Move.Unary[i]
}

func (p *Problem) setStakes() {
	p.stake = Resize(p.stake, len(p.X))
	for i := range int32(len(p.X)) {
		p.stake[i] = p.held[i]
		first, arcs := p.Graph.Arcs(i)
		p.Degree = max(p.Degree, len(arcs))
		for k, arc := range arcs {
			p.stake[i] += p.Cost(p.Links[int(first)+k], p.X[i], p.X[arc.Head])
		}
	}
}
