package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive,staticcheck
	. "github.com/mmcloughlin/avo/operand" //nolint:revive,staticcheck
	. "github.com/mmcloughlin/avo/reg"     //nolint:revive,staticcheck
)

// eachOverlapping runs body with l = 0, lanes, ... and at last n-lanes, which must not be negative.
func (s set) eachOverlapping(n Register, body func(l Register)) {
	last := pointer(Mem{Base: n, Disp: -s.lanes})
	s.eachVector(n, func(l Register) {
		CMPQ(l, last)
		CMOVQGT(last, l)
		body(l)
	})
}

func (s set) finite() {
	s.kernel("finite", "func(values []float32) bool", func() {
		values, n := slice("values")
		bits := s.zero() // of v-v, which is +0 or NaN
		s.eachOverlapping(n, func(l Register) {
			v := s.load(at(values, l))
			VORPS(s.apply(VSUBPS, v, v), bits, bits)
		})
		s.reduce(VORPS, bits)
		any32 := GP32()
		VMOVD(bits.AsX(), any32)
		TESTL(any32, any32)
		SETEQ(address(ReturnIndex(0)))
	})
}

func (s set) argmin() {
	s.kernel("argmin", "func(values []float32) int", func() {
		values, n := slice("values")
		best, lane := s.newArgmin(), s.apply(VCVTDQ2PS, counting)
		s.eachOverlapping(n, func(l Register) {
			VADDPS(s.broadcast(s.float(l).AsX()), lane, best.next)
			best.add(s.load(at(values, l)))
		})
		Store(best.position(), ReturnIndex(0))
	})
}

func (s set) sumRows() {
	s.kernel("sumRows", "func(sum []float32, matrix *float32, rows []int32)", func() {
		sum, n := slice("sum")
		matrix, rows := word("matrix"), spanOf(Param("rows"), 2)
		s.eachOverlapping(n, func(l Register) {
			total, base := s.zero(), pointer(at(matrix, l))
			rows.each(func(row Mem) {
				offset := signed(row)
				IMULQ(n, offset)
				VADDPS(at(base, offset), total, total)
			})
			VMOVUPS(total, at(sum, l))
		})
	})
}

func (s set) score() {
	s.kernel("score", "func(scores []float32, s *Scoring)", func() {
		scores, n := slice("scores")
		scoring := Dereference(Param("s"))
		unary, table, fine := Load(scoring.Field("Unary"), GP64()), Load(scoring.Field("Table"), GP64()), Load(scoring.Field("Fine"), GP64())
		unaryWeight, share := s.broadcast(address(scoring.Field("UnaryWeight"))), s.broadcast(address(scoring.Field("Share")))
		rows, children := spanOf(scoring.Field("Rows"), arcShift), spanOf(scoring.Field("Children"), arcShift)
		unsigned := s.broadcast(magnitude)
		s.eachOverlapping(n, func(l Register) {
			u := s.load(at(unary, l))
			score, mean := s.apply(VMULPS, u, unaryWeight), s.apply(VMULPS, u, share)
			s.addRows(score, table, l, rows)
			base := pointer(at(fine, l))
			children.each(func(child Mem) {
				deviation := s.apply(VANDPS, unsigned, s.apply(VSUBPS, at(base, quad(child)), mean))
				VADDPS(s.apply(VMULPS, deviation, s.broadcast(child.Offset(arcWeight))), score, score)
			})
			VMOVUPS(score, at(scores, l))
		})
	})
}
