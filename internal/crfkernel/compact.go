package crfkernel

import (
	"math"
	"slices"
	"unsafe"
)

// CompactLanes is the width of the widest vector register, in 16-bit counts.
const CompactLanes = 32

// Compact is what [Graph.VisitCompact] needs beyond a graph. It works in whole units, and rounds every cost down.
// Sums stop at 65535. Both only lower the energy that the passes see, so their bound holds for the true one.
type Compact struct {
	PerUnit float32 // the units in a cost of 1
	Unit    float64 // its inverse

	// Shares is the distance's Table, in 65535ths of its Limit.
	Shares []uint16
}

// NodeCounts is the most units that all the edges of one node may cost together.
const NodeCounts = 1<<15 - 1

// SetShares fills Shares from the table.
func (g *Graph) SetShares() {
	g.Shares = slices.Grow(g.Shares[:0], len(g.Table))
	for _, v := range g.Table {
		g.Shares = append(g.Shares, uint16(float64(v)/float64(g.Limit)*math.MaxUint16))
	}
}

// VisitCompact is VisitDense with 16 bits for each entry of a message. It does half the work and moves half the bytes.
// The distance must be Stepped, and its Stride a multiple of CompactLanes.
func (g *Graph) VisitCompact(r *Run) { active.visitCompact(g, r) }

func visitCompactGo(g *Graph, r *Run) {
	for n := range r.Count {
		g.visitCompact(r, r.First+n*r.Step, vector(r.Unary, int64(n*r.Step*g.Stride), g.Stride))
	}
}

// countsAt returns n counts in the memory of some floats.
func countsAt(memory []float32, n int) []uint16 {
	return unsafe.Slice((*uint16)(unsafe.Pointer(&memory[:n/2][0])), n)
}

func (g *Graph) counts(arc Arc) []uint16 { return countsAt(g.Message(arc, g.Stride/2), g.Stride) }

func plus(a, b uint16) uint16  { return uint16(min(uint32(a)+uint32(b), math.MaxUint16)) }
func times(a, b uint16) uint16 { return uint16(uint32(a) * uint32(b) >> 16) } // b is in 65536ths

func leastCount(counts []uint16) (position int) {
	for l, count := range counts {
		if count < counts[position] {
			position = l
		}
	}
	return position
}

// visitCompact follows visit.
func (g *Graph) visitCompact(r *Run, i int, costs []float32) {
	n := len(costs)
	belief, h, unary := countsAt(r.Scratch, n), countsAt(r.Scratch[n/2:], n), countsAt(r.Scratch[n:], n)
	ahead, behind := g.sides(r, i)
	if r.Fresh {
		for _, arc := range ahead {
			clear(g.counts(arc))
			g.addCostCounts(g.counts(arc), arc, r.Trust)
		}
	}
	cheapest := costs[argminGo(costs)]
	for l, cost := range costs {
		unary[l] = uint16(least((cost-cheapest)*g.PerUnit, math.MaxUint16))
	}
	copy(belief, unary)
	g.addCounts(belief, ahead)
	if r.Decode {
		scores := h
		copy(scores, belief)
		if r.Inertia > 0 {
			for l, u := range unary {
				scores[l] = plus(scores[l], times(u, uint16(r.Inertia*(1<<16))))
			}
			for _, arc := range ahead {
				g.addCostCounts(scores, arc, r.Inertia)
			}
		}
		for _, arc := range behind {
			g.addCostCounts(scores, arc, 1+r.Inertia)
		}
		best := leastCount(scores)
		g.Decoded[i], g.Paid[i] = int32(best), costs[best]
	}
	g.addCounts(belief, behind)

	chains := max(len(ahead), len(behind), 1)
	share := uint16(least(float32(r.Relaxation*(1<<16))/float32(chains), math.MaxUint16))
	var bound int64
	if len(ahead) < chains {
		bound = (1<<16 - int64(len(ahead))*int64(share)) * int64(belief[leastCount(belief)]) >> 16
	}
	for _, arc := range ahead {
		message, weight := g.counts(arc), arc.Weight*g.PerUnit
		limit := uint16(weight * g.Limit)
		for l, m := range message { // adding the limit keeps h from going below 0
			h[l] = plus(times(belief[l], share), limit-min(m, limit))
		}
		floor := h[leastCount(h)]
		for _, step := range g.Steps {
			shift, cost := int(step.Shift), uint16(weight*step.Cost)
			copy(message, h)
			for l := range h {
				if l >= shift {
					h[l] = min(h[l], plus(message[l-shift], cost))
				}
				if l+shift < n {
					h[l] = min(h[l], plus(message[l+shift], cost))
				}
			}
		}
		for l := range message {
			message[l] = min(h[l]-floor, limit)
		}
		bound += int64(floor) - int64(limit)
	}
	r.Bound += float64(float64(bound)*g.Unit) + float64(cheapest)
}

func (g *Graph) addCounts(sum []uint16, arcs []Arc) {
	for _, arc := range arcs {
		for l, m := range g.counts(arc) {
			sum[l] = plus(sum[l], m)
		}
	}
}

// addCostCounts follows addCosts.
func (g *Graph) addCostCounts(sum []uint16, arc Arc, share float32) {
	most := uint16(float32(float32(arc.Weight*g.PerUnit)*g.Limit) * share)
	for l, v := range g.Shares[int(int32(g.Mirror)-arc.Row+g.Decoded[arc.Neighbour])*g.Stride:][:len(sum)] {
		sum[l] = plus(sum[l], times(v, most))
	}
}
