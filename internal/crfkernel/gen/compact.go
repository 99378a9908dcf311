package main

import (
	"slices"

	. "github.com/mmcloughlin/avo/build"   //nolint:revive,staticcheck
	. "github.com/mmcloughlin/avo/operand" //nolint:revive,staticcheck
	. "github.com/mmcloughlin/avo/reg"     //nolint:revive,staticcheck
)

// This file follows Graph.visitCompact line by line. A row of counts is addressed as a row of half as many floats.

func (v *visitor) ofCompact(field string) Mem { return address(v.graph.Field("Compact").Field(field)) }

// product multiplies some float32 numbers, from the left.
func product(first Op, others ...Op) VecVirtual {
	x := XMM()
	VBROADCASTSS(first, x)
	for _, factor := range others {
		VMULSS(factor, x, x)
	}
	return x
}

// count rounds a float32 down, into each lane of counts.
func (v *visitor) count(x VecVirtual) VecVirtual {
	whole := XMM()
	VCVTTPS2DQ(x, whole)
	return v.apply(VPBROADCASTW, whole)
}

// integer returns the first lane of counts.
func integer(counts VecVirtual) Register {
	n := GP64()
	VMOVD(counts.AsX(), n.As32())
	MOVWQZX(n.As16(), n)
	return n
}

// costsAt is the address of one of the two vectors of unaries that make a vector of counts.
func (p place) costsAt(base Register, half, lanes int) Mem {
	m := Mem{Base: base, Disp: 4 * (2*p.k + half) * lanes}
	if p.l != nil {
		m.Index, m.Scale = p.l, 8
	}
	return m
}

// unaryCounts converts the node's unaries, and returns the least as well.
func (v *visitor) unaryCounts(sh shape) (row, VecVirtual) {
	costs, cheapest := quad(v.unary), v.broadcast(infinity)
	soon := pointer(Mem{Base: costs, Index: quad(v.of("Prefetch")), Scale: 1})
	sh.each(func(p place) {
		PREFETCHT1(p.costsAt(soon, 0, v.lanes))
		if v.set == avx512 {
			PREFETCHT1(p.costsAt(soon, 1, v.lanes))
		}
		VMINPS(v.apply(VMINPS, p.costsAt(costs, 1, v.lanes), v.load(p.costsAt(costs, 0, v.lanes))), cheapest, cheapest)
	})
	v.reduce(VMINPS, cheapest)
	perUnit, most, unary := v.broadcast(v.ofCompact("PerUnit")), v.broadcast(maxCount), sh.newRow(2)
	unary.fill(func(p place) VecVirtual {
		var halves [2]VecVirtual
		for half := range halves {
			above := v.apply(VSUBPS, cheapest, v.load(p.costsAt(costs, half, v.lanes)))
			halves[half] = v.apply(VCVTTPS2DQ, v.apply(VMINPS, most, v.apply(VMULPS, perUnit, above)))
		}
		if v.set == avx512 {
			VPERMT2W(halves[1], v.load(evenCounts), halves[0])
			return halves[0]
		}
		return v.apply(VPERMQ, U8(0xd8), v.apply(VPACKUSDW, halves[1], halves[0]))
	})
	return unary, cheapest
}

// leastCount returns the row's minimum in every lane.
func (r row) leastCount() VecVirtual {
	var floor VecVirtual
	if r.scratch != nil {
		floor = r.broadcast(allOnes)
		r.each(func(p place) { VPMINUW(floor, r.get(p), floor) })
	} else {
		queue := slices.Clone(r.registers)
		for len(queue) > 1 {
			queue = append(queue[2:], r.apply(VPMINUW, queue[0], queue[1]))
		}
		floor = queue[0]
	}
	// VPHMINPOSUW cannot name the upper 16 registers, so these two are fixed.
	if r.set == avx512 {
		VEXTRACTI64X4(U8(1), floor, Y14)
		VPMINUW(floor.AsY(), Y14, Y14)
	} else {
		VMOVUPS(floor, Y14)
	}
	VEXTRACTI128(U8(1), Y14, X15)
	VPMINUW(X14, X15, X15)
	VPHMINPOSUW(X15, X15)
	return r.apply(VPBROADCASTW, X15)
}

// leastPosition returns the position of the row's first least count.
func (r row) leastPosition() Register {
	floor, position := r.leastCount(), quad(U32(1<<30))
	r.each(func(p place) {
		lane := GP64()
		if r.set == avx512 {
			mask := K()
			VPCMPEQW(floor, r.get(p), mask)
			KMOVD(mask, lane.As32())
		} else {
			VPMOVMSKB(r.apply(VPCMPEQW, floor, r.get(p)), lane.As32())
		}
		BSFQ(lane, lane)
		unless(JEQ, func() { // the least is usually where it was at the node before
			if r.set == avx2 {
				SHRQ(U8(1), lane)
			}
			first := Mem{Base: lane, Disp: 2 * p.k * p.lanes}
			if p.l != nil {
				first.Index, first.Scale = p.l, 2
			}
			LEAQ(first, lane)
			CMPQ(lane, position)
			CMOVQLT(lane, position)
		})
	})
	return position
}

func (v *visitor) visitCompact(sh shape) {
	CMPB(v.of("Fresh"), U8(0))
	unless(JEQ, func() {
		v.ahead.each(func(arc Mem) {
			message := v.message(arc)
			v.eachCostCount(sh, arc, v.of("Trust"), func(p place, cost VecVirtual) { VMOVUPS(cost, p.in(message)) })
		})
	})
	unary, cheapest := v.unaryCounts(sh)
	VMOVSS(cheapest.AsX(), v.cheapest)
	belief := sh.newRow(0)
	belief.fill(func(p place) VecVirtual { return v.load(unary.get(p)) })
	addMessages := func(arc Mem) {
		message := v.message(arc)
		belief.update(func(p place, sum VecVirtual) { VPADDUSW(p.in(message), sum, sum) })
	}
	v.ahead.each(addMessages)
	CMPB(v.of("Decode"), U8(0))
	unless(JEQ, func() { v.decodeCounts(belief, unary) })
	v.behind.each(addMessages)

	ahead, chains := v.chains()
	share := product(v.of("Relaxation"), wholeCount)
	VDIVSS(v.float(chains).AsX(), share, share)
	VMINSS(maxCount, share, share)
	shares, bound := v.count(share), quad(U32(0))
	CMPQ(ahead, chains)
	unless(JEQ, func() {
		IMULQ(integer(shares), ahead)
		MOVQ(U32(1<<16), bound)
		SUBQ(ahead, bound)
		IMULQ(integer(belief.leastCount()), bound)
		SARQ(U8(16), bound)
	})
	belief.update(func(_ place, b VecVirtual) { VPMULHUW(shares, b, b) })

	v.ahead.each(func(arc Mem) {
		message, h, weight := v.message(arc), sh.newRow(1), product(arc.Offset(arcWeight), v.ofCompact("PerUnit"))
		v.prefetch(sh, message, 1)
		limit := v.count(product(weight, v.distance("Limit")))
		h.fill(func(p place) VecVirtual {
			return v.apply(VPADDUSW, v.apply(VPSUBUSW, p.in(message), limit), belief.get(p))
		})
		floor := h.leastCount()
		ADDQ(integer(floor), bound)
		SUBQ(integer(limit), bound)
		spanOf(v.graph.Field("Distance").Field("Steps"), stepShift).each(func(step Mem) {
			v.takeCountStep(h, step, v.count(product(weight, step.Offset(stepCost))))
		})
		h.each(func(p place) { VMOVUPS(v.apply(VPMINUW, limit, v.apply(VPSUBW, floor, h.get(p))), p.in(message)) })
	})
	term := v.zero().AsX()
	VCVTSI2SDQ(bound, term, term)
	VMULSD(v.ofCompact("Unit"), term, term)
	VADDSD(double(v.cheapest), term, term)
	VADDSD(term, v.bound, v.bound)
}

// eachCostCount follows eachCost.
func (v *visitor) eachCostCount(sh shape, arc Mem, share Op, body func(p place, cost VecVirtual)) {
	most := v.count(product(arc.Offset(arcWeight), v.ofCompact("PerUnit"), v.distance("Limit"), share))
	k := v.mirroredRow(arc, v.element(signed(arc.Offset(arcNeighbour)), 4, "Decoded"))
	IMULQ(v.distance("Stride"), k)
	shares := pointer(v.element(k, 2, "Compact", "Shares"))
	sh.each(func(p place) { body(p, v.apply(VPMULHUW, p.in(shares), most)) })
}

func (v *visitor) decodeCounts(outlook, unary row) {
	scores := outlook.newRow(1)
	scores.fill(func(p place) VecVirtual { return v.load(outlook.get(p)) })
	addCosts := func(arcs span, share Op) {
		arcs.each(func(arc Mem) { v.eachCostCount(scores.shape, arc, share, scores.add) })
	}
	CMPL(v.of("Inertia"), U8(0))
	unless(JEQ, func() {
		inertia := v.count(product(v.of("Inertia"), wholeCount))
		scores.each(func(p place) { scores.add(p, v.apply(VPMULHUW, unary.get(p), inertia)) })
		addCosts(v.ahead, v.of("Inertia"))
	})
	whole := product(unity)
	VADDSS(v.of("Inertia"), whole, whole)
	addCosts(v.behind, whole)
	v.record(scores.leastPosition())
}

// takeCountStep follows takeStep.
func (v *visitor) takeCountStep(h row, step Mem, cost VecVirtual) {
	var up, down func(low, high VecVirtual) VecVirtual
	if v.set == avx512 {
		shift, lane := v.apply(VPBROADCASTW, step), v.load(countingCounts)
		window := func(lanes VecVirtual) func(low, high VecVirtual) VecVirtual {
			return func(low, high VecVirtual) VecVirtual {
				picked := v.load(lanes)
				VPERMI2W(high, low, picked)
				return picked
			}
		}
		up, down = window(v.apply(VPADDW, shift, lane)), window(v.apply(VPSUBW, shift, v.load(countingCounts.Offset(64))))
	} else {
		// AVX2 picks bytes only within each half of a register, and writes 0 for an index whose top bit is set.
		shift := v.apply(VPBROADCASTB, step)
		VPADDB(shift, shift, shift)
		window := func(bytes VecVirtual) func(low, high VecVirtual) VecVirtual {
			fromHigh := v.apply(VPSUBB, v.apply(VPBROADCASTB, sixteen), bytes)
			VPADDUSB(v.apply(VPBROADCASTB, sixteen.Offset(1)), bytes, bytes)
			return func(low, high VecVirtual) VecVirtual {
				return v.apply(VORPS, v.apply(VPSHUFB, bytes, low), v.apply(VPSHUFB, fromHigh, high))
			}
		}
		between := func(low, high VecVirtual) VecVirtual {
			middle := YMM()
			VPERM2I128(U8(0x21), high, low, middle)
			return middle
		}
		first, second := YMM(), YMM()
		VBROADCASTI128(countingBytes, first)
		VBROADCASTI128(countingBytes.Offset(16), second)
		upper := window(v.apply(VPADDB, shift, first))
		lower := window(v.apply(VPSUBB, shift, second))
		up = func(here, above VecVirtual) VecVirtual { return upper(here, between(here, above)) }
		down = func(below, here VecVirtual) VecVirtual { return lower(between(below, here), here) }
	}
	h.slide(func(below, here, above VecVirtual) VecVirtual {
		nearest := down(below, here)
		VPMINUW(up(here, above), nearest, nearest)
		return v.apply(VPMINUW, here, v.apply(VPADDUSW, cost, nearest))
	})
}
