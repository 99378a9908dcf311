package main

import (
	"bytes"
	"fmt"
	"math"
	"regexp"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/reg"
)

// x86 is AVX2 with eight lanes, and AVX-512 with sixteen. Avo allocates its registers.
type x86 struct {
	*build.Context
	target
	integers  map[integer]reg.GPVirtual
	vectors   map[vector]reg.VecVirtual
	constants map[string]operand.Mem
	labels    int
}

func newX86(t target) *x86 {
	return &x86{Context: build.NewContext(), target: t, constants: map[string]operand.Mem{}}
}

func (m *x86) begin(name, signature string) {
	m.Function(name)
	m.Attributes(attr.NOSPLIT)
	m.SignatureExpr("func" + signature)
	m.integers, m.vectors, m.labels = map[integer]reg.GPVirtual{}, map[vector]reg.VecVirtual{}, 0
}

func (m *x86) end() {
	m.VZEROUPPER()
	m.RET()
}

func (m *x86) wide() bool { return m.lanes == 16 }

func (m *x86) i(x integer) reg.GPVirtual {
	if m.integers[x] == nil {
		m.integers[x] = m.GP64()
	}
	return m.integers[x]
}

func (m *x86) v(x vector) reg.VecVirtual {
	if m.vectors[x] == nil {
		m.vectors[x] = m.temporary()
	}
	return m.vectors[x]
}

func (m *x86) temporary() reg.VecVirtual {
	if m.wide() {
		return m.ZMM()
	}
	return m.YMM()
}

func (m *x86) memory(a address) operand.Mem {
	mem := operand.Mem{Base: m.i(a.base), Disp: a.offset}
	if a.scale > 0 {
		mem.Index, mem.Scale = m.i(a.index), uint8(a.scale)
	}
	return mem
}

func (m *x86) bits(x uint32) operand.Mem {
	name := fmt.Sprintf("x%08x", x)
	if _, ok := m.constants[name]; !ok {
		m.constants[name] = m.ConstData(name, operand.U32(x))
	}
	return m.constants[name]
}

// table returns a vector of integers in memory.
func (m *x86) table(name string, of func(lane int) int) operand.Mem {
	if _, ok := m.constants[name]; !ok {
		m.constants[name] = m.StaticGlobal(name)
		m.DataAttributes(attr.RODATA | attr.NOPTR)
		for lane := range m.lanes {
			m.AppendDatum(operand.U32(of(lane)))
		}
	}
	return m.constants[name]
}

func (m *x86) label(name string) string {
	m.labels++
	return fmt.Sprint(name, m.labels)
}

func (m *x86) argument(dst integer, name string) { m.Load(m.Param(name), m.i(dst)) }

func (m *x86) floatArgument(dst vector, name string) {
	m.VBROADCASTSS(m.Load(m.Param(name), m.XMM()), m.v(dst))
}

func (m *x86) result(name string, src vector) {
	place, err := m.Return(name).Resolve()
	if err != nil {
		panic(err)
	}
	m.VMOVSS(m.v(src).AsX(), place.Addr)
}

func (m *x86) loadInteger(dst integer, src address) { m.MOVQ(m.memory(src), m.i(dst)) }
func (m *x86) loadOffset(dst integer, src address)  { m.MOVLQSX(m.memory(src), m.i(dst)) }
func (m *x86) locate(dst integer, a address)        { m.LEAQ(m.memory(a), m.i(dst)) }
func (m *x86) retreat(p, by integer)                { m.SUBQ(m.i(by), m.i(p)) }
func (m *x86) prefetch(p integer)                   { m.PREFETCHT1(m.memory(at(p, 0))) }
func (m *x86) clear(dst integer)                    { m.XORQ(m.i(dst), m.i(dst)) }
func (m *x86) load(dst vector, src address)         { m.VMOVUPS(m.memory(src), m.v(dst)) }
func (m *x86) broadcast(dst vector, src address)    { m.VBROADCASTSS(m.memory(src), m.v(dst)) }
func (m *x86) store(dst address, src vector)        { m.VMOVUPS(m.v(src), m.memory(dst)) }

func (m *x86) repeat(count integer, body func()) {
	loop := m.label("loop")
	m.Label(loop)
	body()
	m.DECQ(m.i(count))
	m.JNZ(operand.LabelRef(loop))
}

func (m *x86) unlessNegative(x integer, body func()) {
	skip := m.label("skip")
	m.TESTQ(m.i(x), m.i(x))
	m.JS(operand.LabelRef(skip))
	body()
	m.Label(skip)
}

func (m *x86) untilNegative(x integer, body func()) {
	m.unlessNegative(x, func() {
		loop := m.label("loop")
		m.Label(loop)
		body()
		m.TESTQ(m.i(x), m.i(x))
		m.JNS(operand.LabelRef(loop))
	})
}

func (m *x86) constant(dst vector, x float32) {
	if x == 0 {
		m.VXORPS(m.v(dst), m.v(dst), m.v(dst))
	} else {
		m.VBROADCASTSS(m.bits(math.Float32bits(x)), m.v(dst))
	}
}

func (m *x86) operate(o operation, dst, first, second vector) {
	d, a, b := m.v(dst), m.v(first), m.v(second)
	switch o {
	case move:
		m.VMOVAPS(a, d)
	case toInteger:
		m.VCVTPS2DQ(a, d)
	case toFloat:
		m.VCVTDQ2PS(a, d)
	case root:
		m.VSQRTPS(a, d)
	case accumulateHalves:
		sums := m.temporary()
		m.VPMADDWD(m.table("ones", func(int) int { return 1<<16 | 1 }), a, sums)
		m.VPADDD(sums, d, d)
	case wherePositive:
		zero := m.temporary()
		m.VXORPS(zero, zero, zero)
		if m.wide() {
			mask := m.K()
			m.VCMPPS(greater, zero, a, mask)
			m.VMOVAPS_Z(b, mask, d)
		} else {
			m.VCMPPS(greater, zero, a, zero)
			m.VANDPS(b, zero, d)
		}
	default:
		map[operation]func(...operand.Op){
			add: m.VADDPS, subtract: m.VSUBPS, multiply: m.VMULPS, divide: m.VDIVPS, minimum: m.VMINPS, maximum: m.VMAXPS,
			accumulate: m.VFMADD231PS, deduct: m.VFNMADD231PS, and: m.VANDPS, or: m.VORPS,
			dotBytes: m.VPDPBUSD, dotPairs: m.VPMADDUBSW, addHalves: m.VPADDW,
			addShorts: m.VPADDSW, subtractShorts: m.VPSUBSW, multiplyShorts: m.VPMULLW, minimumShorts: m.VPMINSW,
			minimumUnsigned: m.VPMINUW, maximumUnsigned: m.VPMAXUW,
		}[o](b, a, d)
	}
}

// greater is that predicate of VCMPPS.
const greater = operand.U8(0x1e)

func (m *x86) whereGreater(dst, a, b, value vector) {
	if m.wide() {
		mask := m.K()
		m.VCMPPS(greater, m.v(b), m.v(a), mask)
		m.VBLENDMPS(m.v(value), m.v(dst), mask, m.v(dst))
		return
	}
	mask := m.temporary()
	m.VCMPPS(greater, m.v(b), m.v(a), mask)
	m.VBLENDVPS(mask, m.v(value), m.v(dst), m.v(dst))
}

func (m *x86) shift(dst, src vector, bits int) {
	if bits < 0 {
		m.VPSRLD(operand.U8(-bits), m.v(src), m.v(dst))
	} else {
		m.VPSLLD(operand.U8(bits), m.v(src), m.v(dst))
	}
}

func (m *x86) mix(x mix, dst, first, second vector) {
	d, a, b := m.v(dst), m.v(first), m.v(second)
	either := func(forFirst, forSecond operand.U8) operand.U8 {
		if x.second {
			return forSecond
		}
		return forFirst
	}
	const oddLanes = operand.U8(0b1010_1010)
	halves := either(0x20, 0x31)
	switch {
	case x.distance == 2 && x.second:
		m.VUNPCKHPD(b, a, d)
	case x.distance == 2:
		m.VUNPCKLPD(b, a, d)
	case x.distance == 8:
		m.VSHUFF32X4(either(0x44, 0xee), b, a, d)
	case m.wide():
		m.VMOVUPS(m.table(fmt.Sprintf("mix%d_%d_%t", x.kind, x.distance, x.second), func(lane int) int { return x.source(lane, m.lanes) }), d)
		m.VPERMI2PS(b, a, d)
	case x.kind == zip:
		upper := m.temporary()
		m.VUNPCKLPS(b, a, d)
		m.VUNPCKHPS(b, a, upper)
		m.VPERM2F128(halves, upper, d, d)
	case x.kind == unzip:
		m.VSHUFPS(either(0x88, 0xdd), b, a, d)
		m.VPERMPD(operand.U8(0b11_01_10_00), d, d)
	case x.distance == 4:
		m.VPERM2F128(halves, b, a, d)
	case x.second:
		m.VMOVSHDUP(a, d)
		m.VBLENDPS(oddLanes, b, d, d)
	default:
		m.VMOVSLDUP(b, d)
		m.VBLENDPS(oddLanes, d, a, d)
	}
}

func (m *x86) exchange(dst, src vector, distance int) {
	// Each picks among four things, lanes or groups of four lanes, by two bits apiece.
	const neighbours, halves = operand.U8(0b10_11_00_01), operand.U8(0b01_00_11_10)
	d, s := m.v(dst), m.v(src)
	switch {
	case distance == 1:
		m.VPERMILPS(neighbours, s, d)
	case distance == 2:
		m.VPERMILPS(halves, s, d)
	case !m.wide():
		m.VPERM2F128(operand.U8(1), s, s, d)
	case distance == 4:
		m.VSHUFF32X4(neighbours, s, s, d)
	default:
		m.VSHUFF32X4(halves, s, s, d)
	}
}

var highRegister = regexp.MustCompile(`\b[XY](1[6-9]|[23]\d)\b`)

func (m *x86) assembly() ([]byte, error) {
	file, err := m.Result()
	if err != nil {
		return nil, err
	}
	if err := pass.Compile.Execute(file); err != nil {
		return nil, err
	}
	text, err := printer.NewGoAsm(printer.Config{}).Print(file)
	if !m.wide() && highRegister.Match(text) {
		return nil, fmt.Errorf("a routine needs more registers than %s has", m.name)
	}
	_, text, _ = bytes.Cut(text, []byte("\n\n")) // avo's own header
	return text, err
}
