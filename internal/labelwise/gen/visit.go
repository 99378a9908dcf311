package main

import (
	. "github.com/mmcloughlin/avo/build" //nolint:revive,staticcheck
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand" //nolint:revive,staticcheck
	. "github.com/mmcloughlin/avo/reg"     //nolint:revive,staticcheck
)

// The layout of an Arc.
const arcShift, arcNeighbour, arcWeight, arcRow = 4, 4, 8, 12

// A visitor emits a kernel over a Graph and a Run. It follows Graph.visit line by line.
type visitor struct {
	set
	lists      bool
	graph, run gotypes.Component

	bound, energy VecVirtual

	// What a node's work shares is on the stack, for want of registers.
	node, unary, length, labels, count Mem
	ahead, behind                      span
}

func (s set) visit(name string, lists bool, inRegisters int) {
	s.kernel(name, "func(graph *Graph, run *Run)", func() {
		v := &visitor{set: s, lists: lists, graph: Dereference(Param("graph")), run: Dereference(Param("run")), bound: XMM(), energy: XMM(),
			node: AllocLocal(8), unary: AllocLocal(8), length: AllocLocal(8), labels: AllocLocal(8), count: AllocLocal(8),
			ahead: span{AllocLocal(8), AllocLocal(8), 1 << arcShift}, behind: span{AllocLocal(8), AllocLocal(8), 1 << arcShift}}
		left := AllocLocal(8)
		for _, move := range [][2]Mem{{v.of("Count"), left}, {v.of("First"), v.node}, {v.of("Unary"), v.unary}, {v.distance("Stride"), v.length}} {
			MOVQ(quad(move[0]), move[1])
		}
		VMOVSD(v.of("Bound"), v.bound)
		VMOVSD(v.of("Energy"), v.energy)

		top, next, done := newLabel(), newLabel(), newLabel()
		Label(top)
		DECQ(left)
		JLT(LabelRef(done))
		v.locate()
		for vectors := inRegisters; vectors > 0; vectors-- {
			CMPQ(v.length, U32(vectors*s.lanes))
			unless(JNE, func() {
				v.visit(shape{v, vectors})
				JMP(LabelRef(next))
			})
		}
		v.visit(shape{v, 0})
		Label(next)
		step := quad(v.of("Step"))
		ADDQ(step, v.node)
		IMULQ(v.length, step)
		MOVQ(pointer(at(quad(v.unary), step)), v.unary)
		JMP(LabelRef(top))
		Label(done)
		VMOVSD(v.bound, v.of("Bound"))
		VMOVSD(v.energy, v.of("Energy"))
	})
}

// of is the address of a field of the run, and distance of the graph's Distance.
func (v *visitor) of(field string) Mem { return address(v.run.Field(field)) }
func (v *visitor) distance(field string) Mem {
	return address(v.graph.Field("Distance").Field(field))
}

// element is the address of an element of a slice, at a path from the graph.
func (v *visitor) element(index Register, size uint8, path ...string) Mem {
	c := v.graph
	for _, field := range path {
		c = c.Field(field)
	}
	return Mem{Base: Load(c.Base(), GP64()), Index: index, Scale: size}
}

// message returns the address of an arc's message.
func (v *visitor) message(arc Mem) Register {
	m := GP64()
	MOVL(arc, m.As32())
	SHLQ(U8(5), m)
	ADDQ(address(v.graph.Field("Messages").Base()), m)
	return m
}

// row returns the address of a row of the table, and spoils k.
func (v *visitor) row(k Register) Register {
	IMULQ(v.distance("Stride"), k)
	return pointer(v.element(k, 4, "Distance", "Table"))
}

// list returns where a node's list begins, and its length with the padding.
func (v *visitor) list(node Register) (offset, length Register) {
	entry := v.element(node, 8, "Lists", "Offset")
	offset, length = quad(entry), quad(entry.Offset(8))
	SUBQ(offset, length)
	return offset, length
}

// locate finds the node's arcs, and its list if it has one.
func (v *visitor) locate() {
	node := quad(v.node)
	if v.lists {
		offset, length := v.list(node)
		MOVQ(length, v.length)
		MOVQ(pointer(v.element(offset, 4, "Lists", "Label")), v.labels)
		MOVQ(pointer(v.element(offset, 4, "Lists", "Unary")), v.unary)
		MOVQ(signed(v.element(node, 4, "Lists", "Count")), v.count)
	}
	ADDQ(node, node)
	start := v.element(node, 8, "Start")
	var ends [3]Register
	for k := range ends {
		ends[k] = quad(start.Offset(8 * k))
		SHLQ(U8(arcShift), ends[k])
		ADDQ(address(v.graph.Field("Arcs").Base()), ends[k])
	}
	assign := func(earlier, later span) {
		MOVQ(ends[0], earlier.begin)
		MOVQ(ends[1], earlier.end)
		MOVQ(ends[1], later.begin)
		MOVQ(ends[2], later.end)
	}
	CMPQ(v.of("Step"), U8(0))
	either(JLT, func() { assign(v.ahead, v.behind) }, func() { assign(v.behind, v.ahead) })
}

// prefetch asks for the row that lies some times Run.Prefetch from base.
func (v *visitor) prefetch(sh shape, base Register, times uint8) {
	if !v.lists {
		soon := pointer(Mem{Base: base, Index: quad(v.of("Prefetch")), Scale: times})
		sh.each(func(p place) { PREFETCHT0(p.in(soon)) })
	}
}

func (v *visitor) visit(sh shape) {
	CMPB(v.of("Clear"), U8(0))
	unless(JEQ, func() {
		v.ahead.each(func(arc Mem) {
			message, zero := v.message(arc), v.zero()
			sh.each(func(p place) { VMOVUPS(zero, p.in(message)) })
		})
	})
	belief, unary := sh.newRow(0), quad(v.unary)
	v.prefetch(sh, unary, 1)
	belief.fill(func(p place) VecVirtual { return v.load(p.in(unary)) })
	addMessages := func(arc Mem) {
		message := v.message(arc)
		belief.update(func(p place, sum VecVirtual) { VADDPS(p.in(message), sum, sum) })
	}
	v.ahead.each(addMessages)
	CMPQ(v.of("Step"), U8(0))
	unless(JGT, func() { v.decode(belief) })
	v.behind.each(addMessages)

	ahead, chains, one := v.ahead.count(), v.behind.count(), quad(U32(1))
	for _, n := range []Register{ahead, one} {
		CMPQ(n, chains)
		CMOVQGT(n, chains)
	}
	share := v.float(one).AsX()
	VDIVSS(v.float(chains).AsX(), share, share)
	CMPQ(ahead, chains)
	unless(JEQ, func() {
		rest := double(v.float(ahead).AsX())
		VMULSD(double(share), rest, rest)
		VSUBSD(rest, double(v.float(one).AsX()), rest)
		VMULSD(double(belief.least().AsX()), rest, rest)
		VADDSD(rest, v.bound, v.bound)
	})
	VMULSS(v.of("Boost"), share, share)
	shares := v.broadcast(share)
	belief.update(func(_ place, b VecVirtual) { VMULPS(shares, b, b) })

	v.ahead.each(func(arc Mem) {
		message, h := v.message(arc), sh.newRow(1)
		v.prefetch(sh, message, 2)
		h.fill(func(p place) VecVirtual { return v.apply(VSUBPS, p.in(message), belief.get(p)) })
		floor := h.least()
		VADDSD(double(floor.AsX()), v.bound, v.bound)
		v.send(arc, message, h, floor)
	})
}

func (v *visitor) decode(outlook row) {
	// labelRow returns the row of the table for the label of an arc's neighbour.
	labelRow := func(arc Mem) Register {
		label, k := v.element(signed(arc.Offset(arcNeighbour)), 4, "Decoded"), quad(v.distance("Labels"))
		SUBQ(signed(arc.Offset(arcRow)), k)
		ADDQ(signed(label), k)
		return v.row(k)
	}
	scores := outlook.newRow(1)
	scores.fill(func(p place) VecVirtual { return v.load(outlook.get(p)) })
	v.behind.each(func(arc Mem) {
		if !v.lists {
			distances := labelRow(arc)
			weight := v.broadcast(arc.Offset(arcWeight))
			scores.update(func(p place, s VecVirtual) { VADDPS(v.apply(VMULPS, p.in(distances), weight), s, s) })
			return
		}
		v.withCosts(arc, func(costs costFunc) {
			label := v.element(signed(arc.Offset(arcNeighbour)), 4, "Decoded")
			scores.update(func(p place, s VecVirtual) {
				VADDPS(costs(label, func() Register { return labelRow(arc) }, v.load(p.in(quad(v.labels)))), s, s)
			})
		})
	})
	best := v.newArgmin()
	scores.each(func(p place) { best.add(scores.get(p)) })
	label := best.position()
	VADDSD(double(at(quad(v.unary), label)), v.energy, v.energy)
	if v.lists {
		label = signed(at(quad(v.labels), label))
	}
	MOVL(label.(GPVirtual).As32(), v.element(quad(v.node), 4, "Decoded"))
	v.behind.each(func(arc Mem) {
		distances := labelRow(arc)
		cost := XMM()
		VMOVSS(arc.Offset(arcWeight), cost)
		VMULSS(at(distances, label), cost, cost)
		VADDSD(double(cost), v.energy, v.energy)
	})
}
