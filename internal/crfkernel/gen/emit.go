package main

import (
	"fmt"
	"math/bits"

	. "github.com/mmcloughlin/avo/build" //nolint:revive,staticcheck
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand" //nolint:revive,staticcheck
	. "github.com/mmcloughlin/avo/reg"     //nolint:revive,staticcheck
)

// A set emits instructions for one register width.
type set struct {
	name  string
	lanes int
}

var avx2, avx512 = set{"AVX2", 8}, set{"AVX512", 16}

// The predicates of VCMPPS.
const (
	equal  = U8(0)
	less   = U8(1)
	atMost = U8(2)
)

// kernel emits a function around body.
func (s set) kernel(name, signature string, body func()) {
	TEXT(name+s.name, NOSPLIT, signature)
	Pragma("noescape")
	body()
	VZEROUPPER()
	RET()
}

func (s set) register() VecVirtual {
	if s == avx512 {
		return ZMM()
	}
	return YMM()
}

// apply returns op(operands...) in a new register. Operands are in the order of Go's assembler: last first.
func (s set) apply(op func(...Op), operands ...Op) VecVirtual {
	result := s.register()
	op(append(operands, result)...)
	return result
}

func (s set) load(from Op) VecVirtual      { return s.apply(VMOVUPS, from) }
func (s set) broadcast(from Op) VecVirtual { return s.apply(VBROADCASTSS, from) }

func (s set) zero() VecVirtual {
	v := s.register()
	VXORPS(v, v, v)
	return v
}

// replaceIf sets each lane of into to that of with, where the predicate holds of a and b.
func (s set) replaceIf(a VecVirtual, predicate U8, b, into, with VecVirtual) {
	if s == avx512 {
		mask := K()
		VCMPPS(predicate, b, a, mask)
		VBLENDMPS(with, into, mask, into)
		return
	}
	VBLENDVPS(s.apply(VCMPPS, predicate, b, a), with, into, into)
}

// lanesWhere returns a bit for each lane in which the predicate holds of a and b.
func (s set) lanesWhere(a VecVirtual, predicate U8, b Op) Register {
	lanes := GP64()
	if s == avx512 {
		mask := K()
		VCMPPS(predicate, b, a, mask)
		KMOVW(mask, lanes.As32())
	} else {
		VMOVMSKPS(s.apply(VCMPPS, predicate, b, a), lanes.As32())
	}
	return lanes
}

// reduce leaves op over all lanes of v in each of them.
func (s set) reduce(op func(...Op), v VecVirtual) {
	other := s.register()
	if s == avx512 {
		VSHUFF32X4(U8(0x4e), v, v, other)
		op(other, v, v)
		VSHUFF32X4(U8(0xb1), v, v, other)
	} else {
		VPERM2F128(U8(1), v, v, other)
	}
	op(other, v, v)
	for _, order := range []U8{0x4e, 0xb1} {
		VPERMILPS(order, v, other)
		op(other, v, v)
	}
}

// eachVector runs body with l = 0, lanes, ... below n, which is positive.
func (s set) eachVector(n Op, body func(l Register)) {
	l, top := GP64(), newLabel()
	XORL(l.As32(), l.As32())
	Label(top)
	body(l)
	ADDQ(U8(s.lanes), l)
	CMPQ(l, n)
	JLT(LabelRef(top))
}

// A span is a slice of records, as the addresses of its ends.
type span struct {
	begin, end Op
	size       int
}

// count returns the number of records in a new register.
func (s span) count() Register {
	n := quad(s.end)
	SUBQ(s.begin, n)
	SHRQ(U8(bits.TrailingZeros(uint(s.size))), n)
	return n
}

// spanOf loads a slice whose records have a size of 1<<shift.
func spanOf(records gotypes.Component, shift int) span {
	begin, end := Load(records.Base(), GP64()), Load(records.Len(), GP64())
	SHLQ(U8(shift), end)
	ADDQ(begin, end)
	return span{begin, end, 1 << shift}
}

// each runs body for each record, of which there may be none.
func (s span) each(body func(record Mem)) {
	record, top, done := GP64(), newLabel(), newLabel()
	MOVQ(s.begin, record)
	CMPQ(record, s.end)
	JCC(LabelRef(done))
	Label(top)
	body(Mem{Base: record})
	ADDQ(U8(s.size), record)
	CMPQ(record, s.end)
	JCS(LabelRef(top))
	Label(done)
}

// unless runs body if the flags do not make jump jump.
func unless(jump func(Op), body func()) {
	skip := newLabel()
	jump(LabelRef(skip))
	body()
	Label(skip)
}

// either runs taken if the flags make jump jump, and otherwise other.
func either(jump func(Op), taken, other func()) {
	done := newLabel()
	unless(jump, func() {
		other()
		JMP(LabelRef(done))
	})
	taken()
	Label(done)
}

var labels int

func newLabel() string {
	labels++
	return fmt.Sprint("l", labels)
}

func word(name string) Register { return Load(Param(name), GP64()) }

func slice(name string) (base, length Register) {
	return Load(Param(name).Base(), GP64()), Load(Param(name).Len(), GP64())
}

// at is the address of base[index], for elements of four bytes.
func at(base, index Register) Mem { return Mem{Base: base, Index: index, Scale: 4} }

// pointer returns an address in a new register.
func pointer(m Mem) Register {
	r := GP64()
	LEAQ(m, r)
	return r
}

// quad loads eight bytes into a new register.
func quad(from Op) Register {
	r := GP64()
	MOVQ(from, r)
	return r
}

// signed loads an int32 into a new register.
func signed(from Mem) Register {
	r := GP64()
	MOVLQSX(from, r)
	return r
}

// float converts an integer into the first lane of a new register.
func (s set) float(n Register) VecVirtual {
	v := s.zero()
	VCVTSI2SSQ(n, v.AsX(), v.AsX())
	return v
}

// double converts a float32 in memory or in the first lane of a register.
func double(v Op) VecVirtual {
	wide := XMM()
	VXORPS(wide, wide, wide)
	VCVTSS2SD(v, wide, wide)
	return wide
}

// address is where a parameter or a result lies on the stack.
func address(c gotypes.Component) Mem {
	basic, err := c.Resolve()
	if err != nil {
		panic(err)
	}
	return basic.Addr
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
