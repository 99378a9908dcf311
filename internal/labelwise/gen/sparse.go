package main

import (
	. "github.com/mmcloughlin/avo/build" //nolint:revive,staticcheck
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand" //nolint:revive,staticcheck
	. "github.com/mmcloughlin/avo/reg"     //nolint:revive,staticcheck
)

// A lookup is one way to find the distances from a label to a vector of labels.
type lookup string

const byProfile, byTable lookup = "ByProfile", "ByTable"

// A sparse emits the kernels over a Sparse. Lists are short, so both instruction sets use eight lanes.
type sparse struct {
	set
	lookup lookup
	model  gotypes.Component
}

// sourcesAtOnce divides ListLanes. It trades work on the padding against branches that cannot be predicted.
const sourcesAtOnce = 4

// field returns the address of the first element of one of the model's slices.
func (s sparse) field(name string) Register { return Load(s.model.Field(name).Base(), GP64()) }

// element returns the address of an element of one of the model's slices.
func (s sparse) element(name string, index Register, size uint8) Mem {
	return Mem{Base: s.field(name), Index: index, Scale: size}
}

// list returns where a node's list begins, and its length with the padding.
func (s sparse) list(node Register) (offset, length Register) {
	entry := s.element("Offset", node, 8)
	offset, length = quad(entry), quad(entry.Offset(8))
	SUBQ(offset, length)
	return offset, length
}

// arcs returns a node's arcs to earlier nodes and to later ones.
func (s sparse) arcs(node Register) (earlier, later span) {
	start, arcs := s.element("Start", pointer(Mem{Base: node, Index: node, Scale: 1}), 8), s.field("Arcs")
	var ends [3]Register
	for k := range ends {
		ends[k] = quad(start.Offset(8 * k))
		SHLQ(U8(arcShift), ends[k])
		ADDQ(arcs, ends[k])
	}
	return span{ends[0], ends[1], 1 << arcShift}, span{ends[1], ends[2], 1 << arcShift}
}

// costs returns a function that gives an arc's costs from the label at an address to a vector of labels.
func (s sparse) costs(arc Mem) func(label Mem, others VecVirtual) VecVirtual {
	weight := s.broadcast(arc.Offset(arcWeight))
	if s.lookup == byTable {
		return func(label Mem, others VecVirtual) VecVirtual {
			row, all, distances := signed(label), s.zero(), s.zero()
			IMULQ(address(s.model.Field("Stride")), row)
			VPCMPEQD(all, all, all)
			VGATHERDPS(all, Mem{Base: pointer(s.element("Table", row, 4)), Index: others, Scale: 4}, distances)
			costs := s.apply(VMULPS, weight, distances)
			VORPS(others, all, all) // keeps avo from giving the indices' register to the mask or the result
			return costs
		}
	}
	profile := address(s.model.Field("Profile").Index(0))
	low, high := s.apply(VMULPS, profile, weight), s.apply(VMULPS, profile.Offset(4*s.lanes), weight)
	last := s.broadcast(counting.Offset(4 * 15))
	return func(label Mem, others VecVirtual) VecVirtual {
		apart := s.apply(VPABSD, s.apply(VPSUBD, s.broadcast(label), others))
		return s.window(s.apply(VPMINSD, last, apart))(low, high)
	}
}

// eachNode runs body for the nodes of the parameters first and count, and keeps the float64 sum at a pointer
// in a register meanwhile.
func (s sparse) eachNode(step Op, total string, body func(node Register, sum VecVirtual)) {
	sum, count, node := XMM(), AllocLocal(8), word("first")
	VMOVSD(Mem{Base: word(total)}, sum)
	MOVQ(word("count"), count)
	top, done := newLabel(), newLabel()
	Label(top)
	DECQ(count)
	JLT(LabelRef(done))
	body(node, sum)
	ADDQ(step, node)
	JMP(LabelRef(top))
	Label(done)
	VMOVSD(sum, Mem{Base: word(total)})
}

// double converts a float32 in memory or in the first lane of a register.
func double(v Op) VecVirtual {
	wide := XMM()
	VXORPS(wide, wide, wide)
	VCVTSS2SD(v, wide, wide)
	return wide
}

func (s sparse) pass() {
	s.kernel("pass"+string(s.lookup), "func(s *Sparse, first, count, step int, scratch []float32, bound *float64)", func() {
		s.model = Dereference(Param("s"))
		belief := Load(Param("scratch").Base(), GP64())
		// There are too few registers for what a node's arcs share.
		own := node{labels: AllocLocal(8), length: AllocLocal(8), count: AllocLocal(8)}
		aheadEnd := AllocLocal(8)
		s.eachNode(address(Param("step")), "bound", func(i Register, bound VecVirtual) {
			offset, length := s.list(i)
			MOVQ(pointer(s.element("Labels", offset, 4)), own.labels)
			MOVQ(length, own.length)
			MOVQ(signed(s.element("Count", i, 4)), own.count)
			unary, floor := pointer(s.element("Unary", offset, 4)), s.broadcast(infinity)
			earlier, ahead := s.arcs(i)
			s.eachVector(length, func(l Register) {
				sum := s.load(at(unary, l))
				addMessages(sum, s.field("Messages"), l, span{earlier.begin, ahead.end, ahead.size})
				VMOVUPS(sum, at(belief, l))
				VMINPS(floor, sum, floor)
			})
			s.reduce(VMINPS, floor)

			chains, one := earlier.count(), quad(U32(1))
			for _, n := range []Register{ahead.count(), one} {
				CMPQ(n, chains)
				CMOVQGT(n, chains)
			}
			CMPQ(address(Param("step")), U8(0))
			CMOVQLT(earlier.end, ahead.end)
			CMOVQLT(earlier.begin, ahead.begin)
			share, rest := s.float(one).AsX(), double(s.float(ahead.count()).AsX())
			VDIVSS(s.float(chains).AsX(), share, share)
			VMULSD(double(share), rest, rest)
			VSUBSD(rest, double(s.float(one).AsX()), rest)
			VMULSD(double(floor.AsX()), rest, rest)
			VADDSD(rest, bound, bound)

			shares := s.broadcast(share)
			MOVQ(ahead.end, aheadEnd)
			span{ahead.begin, aheadEnd, ahead.size}.each(func(arc Mem) {
				VADDSD(double(s.sendList(own, belief, shares, arc).AsX()), bound, bound)
			})
		})
	})
}

// A node holds, on the stack, the address of a list and its length with and without the padding.
type node struct{ labels, length, count Mem }

// sendList turns an arc's message round, and returns the constant that it took off.
func (s sparse) sendList(own node, belief Register, share VecVirtual, arc Mem) VecVirtual {
	message, h := pointer(s.element("Messages", quad(arc), 4)), pointer(at(belief, quad(own.length)))
	floor := s.broadcast(infinity)
	s.eachVector(own.length, func(l Register) {
		v := s.apply(VSUBPS, at(message, l), s.apply(VMULPS, at(belief, l), share))
		VMOVUPS(v, at(h, l))
		VMINPS(floor, v, floor)
	})
	s.reduce(VMINPS, floor)

	costs := s.costs(arc)
	offset, length := s.list(signed(arc.Offset(arcNeighbour)))
	others := pointer(s.element("Labels", offset, 4))
	s.eachVector(length, func(l Register) {
		targets, best := s.load(at(others, l)), s.broadcast(infinity)
		set{lanes: sourcesAtOnce}.eachVector(own.count, func(a Register) {
			for k := range sourcesAtOnce {
				cost := costs(at(quad(own.labels), a).Offset(4*k), targets)
				VMINPS(best, s.apply(VADDPS, s.broadcast(at(h, a).Offset(4*k)), cost), best)
			}
		})
		VMOVUPS(s.apply(VSUBPS, floor, best), at(message, l))
	})
	return floor
}

func (s sparse) decode() {
	s.kernel("decode"+string(s.lookup), "func(s *Sparse, first, count int, scratch []float32, energy *float64)", func() {
		s.model = Dereference(Param("s"))
		s.eachNode(I8(-1), "energy", func(i Register, energy VecVirtual) {
			offset, length := s.list(i)
			earlier, later := s.arcs(i)
			best := s.newArgmin()
			s.eachVector(length, func(l Register) {
				position := pointer(Mem{Base: offset, Index: l, Scale: 1})
				labels, score := s.load(s.element("Labels", position, 4)), s.load(s.element("Unary", position, 4))
				later.each(func(arc Mem) {
					VADDPS(s.costs(arc)(s.element("Decoded", signed(arc.Offset(arcNeighbour)), 4), labels), score, score)
				})
				VMOVUPS(score, at(Load(Param("scratch").Base(), GP64()), l))
				addMessages(score, s.field("Messages"), l, earlier)
				best.add(score)
			})
			position, label := best.position(), GP32()
			VADDSD(double(at(Load(Param("scratch").Base(), GP64()), position)), energy, energy)
			ADDQ(offset, position)
			MOVL(s.element("Labels", position, 4), label)
			MOVL(label, s.element("Decoded", i, 4))
		})
	})
}
