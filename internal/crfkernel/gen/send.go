package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive,staticcheck
	. "github.com/mmcloughlin/avo/operand" //nolint:revive,staticcheck
	. "github.com/mmcloughlin/avo/reg"     //nolint:revive,staticcheck
)

// The layout of a Step.
const stepShift, stepCost = 3, 4

// sourcesAtOnce divides ListLanes. It trades work on a list's padding against branches that cannot be predicted.
const sourcesAtOnce = 4

func (v *visitor) send(arc Mem, message Register, h row, floor VecVirtual) {
	if v.lists {
		v.sendToList(arc, message, h.stored(), floor)
		return
	}
	weight := v.broadcast(arc.Offset(arcWeight))
	limit := v.apply(VMULPS, v.broadcast(v.distance("Limit")), weight)
	CMPB(v.distance("Stepped"), U8(0))
	either(JNE, func() {
		spanOf(v.graph.Field("Distance").Field("Steps"), stepShift).each(func(step Mem) { v.takeStep(h, step, weight) })
		h.each(func(p place) { VMOVUPS(v.apply(VMINPS, limit, v.apply(VSUBPS, floor, h.get(p))), p.in(message)) })
	}, func() {
		h.update(func(_ place, excess VecVirtual) { VSUBPS(floor, excess, excess) })
		v.sendByTable(arc, message, h, weight, limit)
	})
}

// takeStep sets h(l) = min(h(l), min(h(l-shift), h(l+shift)) + weight·cost). It shifts in registers, because an
// unaligned load from two fresh stores has to wait until both have reached the cache.
func (v *visitor) takeStep(h row, step Mem, weight VecVirtual) {
	cost := v.apply(VMULPS, weight, v.broadcast(step.Offset(stepCost)))
	shift, lane := v.broadcast(step), v.load(counting)
	up := v.window(v.apply(VPADDD, shift, lane))
	down := v.window(v.apply(VPADDD, v.broadcast(counting.Offset(4*v.lanes)), v.apply(VPSUBD, shift, lane)))
	h.slide(func(below, here, above VecVirtual) VecVirtual {
		nearest := v.apply(VMINPS, down(below, here), up(here, above))
		return v.apply(VMINPS, here, v.apply(VADDPS, cost, nearest))
	})
}

func (v *visitor) sendByTable(arc Mem, message Register, h row, weight, limit VecVirtual) {
	excesses, best := h.stored(), h
	if best.scratch != nil {
		best.scratch = message
	} else {
		best = h.newRow(1)
	}
	best.fill(func(place) VecVirtual { return v.load(limit) })
	set{lanes: 1}.eachVector(v.distance("Labels"), func(a Register) {
		VUCOMISS(at(excesses, a), limit.AsX())
		unless(JLS, func() {
			k, excess := signed(arc.Offset(arcRow)), v.broadcast(at(excesses, a))
			ADDQ(a, k)
			distances := v.row(k)
			best.update(func(p place, m VecVirtual) {
				VMINPS(m, v.apply(VADDPS, excess, v.apply(VMULPS, p.in(distances), weight)), m)
			})
		})
	})
	best.each(func(p place) { VMOVUPS(best.get(p), p.in(message)) })
}

func (v *visitor) sendToList(arc Mem, message, h Register, floor VecVirtual) {
	offset, length := v.list(signed(arc.Offset(arcNeighbour)))
	others := pointer(v.element(offset, 4, "Lists", "Label"))
	v.withCosts(v.broadcast(arc.Offset(arcWeight)), func(costs costFunc) {
		v.eachVector(length, func(l Register) {
			targets, best := v.load(at(others, l)), v.broadcast(infinity)
			set{lanes: sourcesAtOnce}.eachVector(v.listed, func(a Register) {
				for k := range sourcesAtOnce {
					label := at(quad(v.labels), a).Offset(4 * k)
					cost := costs(label, func() Register {
						k := signed(label)
						ADDL(arc.Offset(arcRow), k.(GPVirtual).As32())
						return v.row(k)
					}, targets)
					VMINPS(best, v.apply(VADDPS, v.broadcast(at(h, a).Offset(4*k)), cost), best)
				}
			})
			VMOVUPS(v.apply(VSUBPS, floor, best), at(message, l))
		})
	})
}

// A costFunc gives an arc's costs between one label and a vector of others. It may ask for the label's row of the table.
type costFunc func(label Mem, row func() Register, others VecVirtual) VecVirtual

// withCosts emits body twice: for a profile, which is looked up in registers, and for a table, which is gathered from.
func (v *visitor) withCosts(weight VecVirtual, body func(costFunc)) {
	CMPB(v.distance("Profiled"), U8(0))
	either(JNE, func() {
		profile := address(v.graph.Field("Distance").Field("Profile").Index(0))
		low, high := v.apply(VMULPS, profile, weight), v.apply(VMULPS, profile.Offset(4*v.lanes), weight)
		last := v.broadcast(counting.Offset(4 * (2*v.lanes - 1)))
		body(func(label Mem, _ func() Register, others VecVirtual) VecVirtual {
			apart := v.apply(VPABSD, v.apply(VPSUBD, v.broadcast(label), others))
			return v.window(v.apply(VPMINSD, last, apart))(low, high)
		})
	}, func() {
		body(func(_ Mem, row func() Register, others VecVirtual) VecVirtual {
			all, distances := v.zero(), v.zero()
			VPCMPEQD(all, all, all)
			VGATHERDPS(all, Mem{Base: row(), Index: others, Scale: 4}, distances)
			return v.apply(VMULPS, weight, distances)
		})
	})
}
