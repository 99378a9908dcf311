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
	lists, compact bool
	graph, run     gotypes.Component

	bound VecVirtual

	// What a node's work shares is on the stack, for want of registers.
	node, unary, length, labels, listed, cheapest Mem
	ahead, behind                                 span
}

// A layout is one of the ways to keep messages.
type layout int

const (
	dense layout = iota
	compact
	lists
)

func (s set) visit(name string, messages layout, inRegisters int) {
	s.kernel(name, "func(graph *Graph, run *Run)", func() {
		v := &visitor{set: s, lists: messages == lists, compact: messages == compact, graph: Dereference(Param("graph")), run: Dereference(Param("run")), bound: XMM(),
			node: AllocLocal(8), unary: AllocLocal(8), length: AllocLocal(8), labels: AllocLocal(8), listed: AllocLocal(8), cheapest: AllocLocal(8),
			ahead: span{AllocLocal(8), AllocLocal(8), 1 << arcShift}, behind: span{AllocLocal(8), AllocLocal(8), 1 << arcShift}}
		left := AllocLocal(8)
		for _, move := range [][2]Mem{{v.of("Count"), left}, {v.of("First"), v.node}, {v.of("Unary"), v.unary}, {v.distance("Stride"), v.length}} {
			MOVQ(quad(move[0]), move[1])
		}
		VMOVSD(v.of("Bound"), v.bound)
		visit := v.visit
		if v.compact {
			visit = v.visitCompact
			SHRQ(U8(1), v.length)
		}

		top, next, done := newLabel(), newLabel(), newLabel()
		Label(top)
		DECQ(left)
		JLT(LabelRef(done))
		v.locate()
		for vectors := inRegisters; vectors > 0; vectors-- {
			CMPQ(v.length, U32(vectors*s.lanes))
			unless(JNE, func() {
				visit(shape{v, vectors})
				JMP(LabelRef(next))
			})
		}
		visit(shape{v, 0})
		Label(next)
		step := quad(v.of("Step"))
		ADDQ(step, v.node)
		IMULQ(v.distance("Stride"), step)
		MOVQ(pointer(at(quad(v.unary), step)), v.unary)
		JMP(LabelRef(top))
		Label(done)
		VMOVSD(v.bound, v.of("Bound"))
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
		MOVQ(signed(v.element(node, 4, "Lists", "Count")), v.listed)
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
		sh.each(func(p place) { PREFETCHT1(p.in(soon)) })
	}
}

func (v *visitor) visit(sh shape) {
	CMPB(v.of("Fresh"), U8(0))
	unless(JEQ, func() {
		v.ahead.each(func(arc Mem) {
			v.eachCost(sh, arc, v.broadcast(v.of("Trust")), func(p place, cost VecVirtual) { VMOVUPS(cost, p.in(v.message(arc))) })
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
	CMPB(v.of("Decode"), U8(0))
	unless(JEQ, func() { v.decode(belief) })
	v.behind.each(addMessages)

	ahead, chains := v.chains()
	share := v.broadcast(unity).AsX()
	VDIVSS(v.float(chains).AsX(), share, share)
	CMPQ(ahead, chains)
	unless(JEQ, func() {
		rest := double(v.float(ahead).AsX())
		VMULSD(double(share), rest, rest)
		VSUBSD(rest, double(unity), rest)
		VMULSD(double(belief.least().AsX()), rest, rest)
		VADDSD(rest, v.bound, v.bound)
	})
	VMULSS(v.of("Relaxation"), share, share)
	VMINSS(unity, share, share)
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

// chains returns the number of arcs ahead, and of the chains through the node.
func (v *visitor) chains() (ahead, chains Register) {
	ahead, chains = v.ahead.count(), v.behind.count()
	for _, n := range []Register{ahead, quad(U32(1))} {
		CMPQ(n, chains)
		CMOVQGT(n, chains)
	}
	return ahead, chains
}

// mirroredRow returns which row of the table has an arc's distances to a label of its neighbour.
func (v *visitor) mirroredRow(arc, label Mem) Register {
	k := signed(label)
	ADDQ(v.distance("Mirror"), k)
	SUBQ(signed(arc.Offset(arcRow)), k)
	return k
}

// eachCost runs body with a share of an arc's cost for each vector of labels, given the neighbour's decoded label.
func (v *visitor) eachCost(sh shape, arc Mem, share VecVirtual, body func(p place, cost VecVirtual)) {
	weight := v.apply(VMULPS, share, v.broadcast(arc.Offset(arcWeight)))
	label := Mem{Base: pointer(v.element(signed(arc.Offset(arcNeighbour)), 4, "Decoded"))}
	row := func() Register { return v.row(v.mirroredRow(arc, label)) }
	if v.lists {
		v.withCosts(weight, func(costs costFunc) {
			sh.each(func(p place) { body(p, costs(label, row, v.load(p.in(quad(v.labels))))) })
		})
		return
	}
	distances := row()
	sh.each(func(p place) { body(p, v.apply(VMULPS, p.in(distances), weight)) })
}

func (v *visitor) decode(outlook row) {
	scores, inertia := outlook.newRow(1), v.broadcast(v.of("Inertia"))
	scores.fill(func(p place) VecVirtual { return v.load(outlook.get(p)) })
	addCosts := func(arcs span, share VecVirtual) {
		arcs.each(func(arc Mem) { v.eachCost(scores.shape, arc, share, scores.add) })
	}
	CMPL(v.of("Inertia"), U8(0))
	unless(JEQ, func() {
		scores.each(func(p place) { scores.add(p, v.apply(VMULPS, p.in(quad(v.unary)), inertia)) })
		addCosts(v.ahead, inertia)
	})
	addCosts(v.behind, v.apply(VADDPS, v.broadcast(unity), inertia))
	v.record(scores.argmin())
}

// record stores the node's label and its unary, given its position.
func (v *visitor) record(label Register) {
	paid := GP32()
	MOVL(at(quad(v.unary), label), paid)
	MOVL(paid, v.element(quad(v.node), 4, "Paid"))
	if v.lists {
		label = signed(at(quad(v.labels), label))
	}
	// Most labels stay as they were. A branch lets the processor bet on that, and begin the next node at once.
	decoded := v.element(quad(v.node), 4, "Decoded")
	CMPL(decoded, label.(GPVirtual).As32())
	unless(JEQ, func() { MOVL(label.(GPVirtual).As32(), decoded) })
}
