package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive,staticcheck
	. "github.com/mmcloughlin/avo/operand" //nolint:revive,staticcheck
	. "github.com/mmcloughlin/avo/reg"     //nolint:revive,staticcheck
)

// The layout of Arc and Step.
const (
	arcShift, arcNeighbour, arcWeight = 4, 8, 12
	stepShift, stepCost               = 3, 4
)

// addMessages adds the vector at label l of each arc's message to sum.
func addMessages(sum VecVirtual, messages, l Register, arcs span) {
	base := pointer(at(messages, l))
	arcs.each(func(arc Mem) { VADDPS(at(base, quad(arc)), sum, sum) })
}

// addRows adds the vector at label l of each row of the table to sum, times the row's weight.
func (s set) addRows(sum VecVirtual, table, l Register, rows span) {
	base := pointer(at(table, l))
	rows.each(func(row Mem) {
		VADDPS(s.apply(VMULPS, at(base, quad(row)), s.broadcast(row.Offset(arcWeight))), sum, sum)
	})
}

func (s set) gather() {
	s.kernel("gather", "func(belief []float32, unary, messages *float32, arcs []Arc, prefetch int) float32", func() {
		belief, n := slice("belief")
		unary, messages, arcs := word("unary"), word("messages"), spanOf(Param("arcs"), arcShift)
		soon := word("prefetch")
		ADDQ(unary, soon)
		floor := s.broadcast(infinity)
		s.eachVector(n, func(l Register) {
			PREFETCHT0(at(soon, l))
			sum := s.load(at(unary, l))
			addMessages(sum, messages, l, arcs)
			VMOVUPS(sum, at(belief, l))
			VMINPS(floor, sum, floor)
		})
		s.reduce(VMINPS, floor)
		returnFloat(floor)
	})
}

func (s set) send() {
	s.kernel("send", "func(message []float32, belief *float32, steps []Step, share, weight, limit float32, prefetch int) float32", func() {
		message, n := slice("message")
		belief, soon := word("belief"), word("prefetch")
		ADDQ(message, soon)
		share, floor := s.scalar("share"), s.broadcast(infinity)
		s.eachVector(n, func(l Register) {
			PREFETCHT0(at(soon, l))
			h := s.apply(VMULPS, at(belief, l), share)
			VSUBPS(at(message, l), h, h)
			VMOVUPS(h, at(message, l))
			VMINPS(floor, h, floor)
		})
		s.reduce(VMINPS, floor)
		spanOf(Param("steps"), stepShift).each(func(step Mem) { s.takeStep(message, n, step) })
		limit := s.scalar("limit")
		s.eachVector(n, func(l Register) {
			h := s.apply(VSUBPS, floor, s.load(at(message, l)))
			VMOVUPS(s.apply(VMINPS, limit, h), at(message, l))
		})
		returnFloat(floor)
	})
}

// takeStep sets h(l) = min(h(l), min(h(l-shift), h(l+shift)) + weight·cost). It shifts in registers, because an
// unaligned load from two fresh stores has to wait until both have reached the cache.
func (s set) takeStep(h, n Register, step Mem) {
	cost := s.apply(VMULPS, s.scalar("weight"), s.broadcast(step.Offset(stepCost)))
	shift, lane := s.broadcast(step), s.load(counting)
	up := s.window(s.apply(VPADDD, shift, lane))
	down := s.window(s.apply(VPADDD, s.broadcast(counting.Offset(4*s.lanes)), s.apply(VPSUBD, shift, lane)))

	below, here, above := s.broadcast(infinity), s.load(Mem{Base: h}), s.register()
	last := pointer(Mem{Base: n, Disp: -s.lanes})
	s.eachVector(n, func(l Register) {
		loaded := newLabel()
		VBROADCASTSS(infinity, above)
		CMPQ(l, last)
		JEQ(LabelRef(loaded))
		VMOVUPS(at(h, l).Offset(4*s.lanes), above)
		Label(loaded)
		nearest := s.apply(VMINPS, down(below, here), up(here, above))
		VMOVUPS(s.apply(VMINPS, here, s.apply(VADDPS, cost, nearest)), at(h, l))
		VMOVAPS(here, below)
		VMOVAPS(above, here)
	})
}

// window returns a function that picks the given lanes from two registers laid end to end.
func (s set) window(lanes VecVirtual) func(low, high VecVirtual) VecVirtual {
	if s.name == avx512.name {
		return func(low, high VecVirtual) VecVirtual {
			picked := s.load(lanes)
			VPERMI2PS(high, low, picked)
			return picked
		}
	}
	fromHigh := s.apply(VPSLLD, U8(28), lanes)
	return func(low, high VecVirtual) VecVirtual {
		picked := s.apply(VPERMPS, low, lanes)
		VBLENDVPS(fromHigh, s.apply(VPERMPS, high, lanes), picked, picked)
		return picked
	}
}

func (s set) relaxRow() {
	s.kernel("relaxRow", "func(message []float32, row *float32, base, weight float32)", func() {
		message, n := slice("message")
		row, base, weight := word("row"), s.scalar("base"), s.scalar("weight")
		s.eachVector(n, func(l Register) {
			cost := s.apply(VADDPS, base, s.apply(VMULPS, at(row, l), weight))
			VMOVUPS(s.apply(VMINPS, at(message, l), cost), at(message, l))
		})
	})
}

func (s set) choose() {
	s.kernel("choose", "func(unary []float32, messages *float32, ahead []Arc, table *float32, rows []Arc) int", func() {
		unary, n := slice("unary")
		messages, ahead := word("messages"), spanOf(Param("ahead"), arcShift)
		table, rows := word("table"), spanOf(Param("rows"), arcShift)
		best := s.newArgmin()
		s.eachVector(n, func(l Register) {
			score := s.load(at(unary, l))
			addMessages(score, messages, l, ahead)
			s.addRows(score, table, l, rows)
			best.add(score)
		})
		Store(best.position(), ReturnIndex(0))
	})
}

// An argmin finds the first least value of a run of vectors. Positions are kept as floats, so that VMINPS ranks them.
type argmin struct {
	set
	floor, where, next, stride VecVirtual
}

func (s set) newArgmin() argmin {
	return argmin{s, s.broadcast(infinity), s.zero(), s.apply(VCVTDQ2PS, counting),
		s.apply(VCVTDQ2PS, s.broadcast(counting.Offset(4*s.lanes)))}
}

func (a argmin) add(v VecVirtual) {
	a.replaceIf(v, less, a.floor, a.where, a.next)
	VMINPS(a.floor, v, a.floor)
	VADDPS(a.stride, a.next, a.next)
}

func (a argmin) position() Register {
	floor, first := a.load(a.floor), a.broadcast(infinity)
	a.reduce(VMINPS, floor)
	a.replaceIf(a.floor, equal, floor, first, a.where)
	a.reduce(VMINPS, first)
	position := GP64()
	VCVTTSS2SIQ(first.AsX(), position)
	return position
}
