package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive,staticcheck
	. "github.com/mmcloughlin/avo/operand" //nolint:revive,staticcheck
	. "github.com/mmcloughlin/avo/reg"     //nolint:revive,staticcheck
)

// prefetchBytes is how far ahead the rows of a cost volume are asked for, where nodes come in reading order.
const prefetchBytes = 4096

// eachOverlapping runs body with l = 0, lanes, ... and at last n-lanes, which must not be negative.
func (s set) eachOverlapping(n Register, body func(l Register)) {
	last := pointer(Mem{Base: n, Disp: -s.lanes})
	s.eachVector(n, func(l Register) {
		CMPQ(l, last)
		CMOVQGT(last, l)
		body(l)
	})
}

func (s set) magnitude() {
	s.kernel("magnitude", "func(values []float32) float32", func() {
		values, n := slice("values")
		largest, unsigned := s.zero(), s.broadcast(magnitude)
		s.eachOverlapping(n, func(l Register) { VPMAXSD(s.apply(VANDPS, at(values, l), unsigned), largest, largest) })
		s.reduce(VPMAXSD, largest)
		VMOVSS(largest.AsX(), address(ReturnIndex(0)))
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
				PREFETCHT0(at(base, offset).Offset(prefetchBytes))
				VADDPS(at(base, offset), total, total)
			})
			VMOVUPS(total, at(sum, l))
		})
	})
}

// The layout of a Term.
const termShift, termValue = 4, 8

func (s set) score() {
	s.kernel("score", "func(scores []float32, s *Scoring)", func() {
		scores, n := slice("scores")
		scoring := Dereference(Param("s"))
		base := func(field string, l Register) Register { return pointer(at(Load(scoring.Field(field), GP64()), l)) }
		number := func(field string) VecVirtual { return s.broadcast(address(scoring.Field(field))) }
		terms := func(field string) span { return spanOf(scoring.Field(field), termShift) }
		unsigned, clip := s.broadcast(magnitude), number("Clip")
		s.eachOverlapping(n, func(l Register) {
			u := s.load(Mem{Base: base("Unary", l)})
			score, mean := s.apply(VADDPS, number("Bias"), s.apply(VMULPS, number("UnaryWeight"), u)), s.apply(VMULPS, number("Share"), u)
			add := func(weight, v VecVirtual) { VADDPS(s.apply(VMULPS, weight, v), score, score) }
			nearest, best, spread := s.broadcast(infinity), s.broadcast(infinity), s.zero()
			table := base("Table", l)
			terms("Rows").each(func(row Mem) { add(s.broadcast(row.Offset(termValue)), s.load(at(table, quad(row)))) })
			terms("Near").each(func(row Mem) { VMINPS(at(table, quad(row)), nearest, nearest) })
			fine := base("Fine", l)
			terms("Children").each(func(child Mem) {
				unary := at(fine, quad(child))
				PREFETCHT0(unary.Offset(prefetchBytes))
				v := s.load(unary)
				VADDPS(s.apply(VANDPS, unsigned, s.apply(VSUBPS, mean, v)), spread, spread)
				VMINPS(s.apply(VSUBPS, s.broadcast(child.Offset(termValue)), v), best, best)
			})
			own, support := base("Unary", l), s.zero()
			terms("Around").each(func(node Mem) {
				excess := s.apply(VSUBPS, s.broadcast(node.Offset(termValue)), s.load(at(own, quad(node))))
				VADDPS(s.apply(VMINPS, clip, excess), support, support)
			})
			add(number("NearWeight"), nearest)
			add(number("SpreadWeight"), spread)
			add(number("BestWeight"), best)
			add(number("AroundWeight"), support)
			VMOVUPS(score, at(scores, l))
		})
	})
}

func (s set) keep() {
	s.kernel("keep", "func(positions *int32, scores []float32) int", func() {
		scores, n := slice("scores")
		positions, kept, zero := word("positions"), quad(U32(0)), s.zero()
		seen := quad(U32(0)) // the labels below it have been looked at
		s.eachOverlapping(n, func(l Register) {
			lanes := s.lanesWhere(zero, atMost, at(scores, l))
			top := newLabel()
			Label(top)
			label := GP64()
			BSFQ(lanes, label)
			unless(JEQ, func() {
				ANDQ(pointer(Mem{Base: lanes, Disp: -1}), lanes)
				ADDQ(l, label)
				MOVL(label.As32(), at(positions, kept))
				CMPQ(label, seen)
				SBBQ(I8(-1), kept) // adds 1 unless the label is in the overlap
				JMP(LabelRef(top))
			})
			LEAQ(Mem{Base: l, Disp: s.lanes}, seen)
		})
		Store(kept, ReturnIndex(0))
	})
}
