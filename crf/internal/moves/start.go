package moves

import (
	"cmp"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/internal/maxflow"
)

// smooth gives each node in turn the best of its own label and its neighbours'. That clears most of the speckle
// from the cheapest labelling, which would otherwise make the first cuts the slowest by far.
func (p *Problem) smooth() {
	tried := make([]int32, p.labels) // one more than the last node that tried the label
	for i := range int32(len(p.x)) {
		arcs, least := p.arcs(i), math.Inf(1)
		tried[p.x[i]] = i + 1
		for _, a := range arcs {
			label := p.x[a.Head]
			if tried[label] == i+1 {
				continue
			}
			tried[label] = i + 1
			if math.IsInf(least, 1) {
				least = p.localEnergy(i, p.x[i], arcs)
			}
			if energy := p.localEnergy(i, label, arcs); energy < least {
				least, p.x[i] = energy, label
			}
		}
	}
}

// localEnergy returns the sum of the unary and the edges at a node if it had the label, or +Inf if it may not.
func (p *Problem) localEnergy(node, label int32, arcs []maxflow.Arc) float64 {
	m := p.Model
	unary, allowed := m.Cost(int(node), label)
	if !allowed {
		return math.Inf(1)
	}
	energy := float64(unary)
	for _, a := range arcs {
		from, to := label, p.x[a.Head]
		if !a.Forward() {
			from, to = to, from
		}
		energy += float64(m.Edges[a.Edge()].Weight) * float64(m.EdgeDistance(int(a.Edge())).At(from, to))
	}
	return energy
}

// byFrequency orders the labels from the commonest in x to the rarest. The early moves then settle most of the nodes
// for good, where an ascending order would drag whole regions through one wrong label after another.
func byFrequency(x crf.Labelling, labels int) []int32 {
	order, count := make([]int32, labels), make([]int, labels)
	for l := range order {
		order[l] = int32(l)
	}
	for _, l := range x {
		count[l]++
	}
	slices.SortStableFunc(order, func(a, b int32) int { return cmp.Compare(count[b], count[a]) })
	return order
}
