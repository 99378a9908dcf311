package main

import (
	"slices"

	. "github.com/mmcloughlin/avo/build"   //nolint:revive,staticcheck
	. "github.com/mmcloughlin/avo/operand" //nolint:revive,staticcheck
	. "github.com/mmcloughlin/avo/reg"     //nolint:revive,staticcheck
)

// A shape is the number of vectors that a node's labels take, so that its rows can stay in registers and its
// loops be unrolled, which is more than twice as fast. The shape 0 fits any node, with loops over scratch memory.
type shape struct {
	*visitor
	vectors int
}

// A place is one vector of a row: the k-th, counted from label l if it is in a real loop.
type place struct {
	k, lanes int
	l        Register
	inner    bool // in a real loop, another vector is sure to follow
}

// in is the place's address in a row in memory.
func (p place) in(base Register) Mem {
	if p.l != nil {
		return at(base, p.l).Offset(4 * p.k * p.lanes)
	}
	return Mem{Base: base, Disp: 4 * p.k * p.lanes}
}

func (sh shape) each(body func(place)) {
	if sh.vectors == 0 && sh.lists {
		sh.eachVector(sh.length, func(l Register) { body(place{l: l}) })
	} else if sh.vectors == 0 {
		sh.loop(body)
	}
	for k := range sh.vectors {
		body(place{k: k, lanes: sh.lanes})
	}
}

// loop takes four vectors at a time while it can, since a body is often no longer than the loop around it.
func (sh shape) loop(body func(place)) {
	l := quad(U32(0))
	for _, vectors := range []int{4, 1} {
		end, top := pointer(Mem{Base: quad(sh.length), Disp: -vectors * sh.lanes}), newLabel()
		CMPQ(l, end)
		unless(JGT, func() {
			Label(top)
			for k := range vectors {
				body(place{k, sh.lanes, l, k+1 < vectors})
			}
			ADDQ(U8(vectors*sh.lanes), l)
			CMPQ(l, end)
			JLE(LabelRef(top))
		})
	}
}

// A row holds a value for each of a node's labels.
type row struct {
	shape
	registers []VecVirtual
	scratch   Register
}

// newRow returns a row that, if it needs memory, takes one of the rows of the run's scratch.
func (sh shape) newRow(number int) row {
	if sh.vectors > 0 {
		return row{shape: sh, registers: make([]VecVirtual, sh.vectors)}
	}
	return row{shape: sh, scratch: sh.scratchRow(number)}
}

func (v *visitor) scratchRow(number int) Register {
	base := Load(v.run.Field("Scratch").Base(), GP64())
	length := v.distance("Stride")
	if v.compact {
		length = v.length
	}
	for range number {
		base = pointer(at(base, quad(length)))
	}
	return base
}

// fill gives the row its first values. value returns a register that the row may keep.
func (r row) fill(value func(place) VecVirtual) {
	r.each(func(p place) {
		if r.scratch != nil {
			VMOVUPS(value(p), p.in(r.scratch))
		} else {
			r.registers[p.k] = value(p)
		}
	})
}

func (r row) get(p place) VecVirtual {
	if r.scratch != nil {
		return r.load(p.in(r.scratch))
	}
	return r.registers[p.k]
}

// update lets change write to each vector.
func (r row) update(change func(place, VecVirtual)) {
	r.each(func(p place) {
		v := r.get(p)
		change(p, v)
		if r.scratch != nil {
			VMOVUPS(v, p.in(r.scratch))
		}
	})
}

// add adds to one vector.
func (r row) add(p place, term VecVirtual) {
	add := VADDPS
	if r.compact {
		add = VPADDUSW
	}
	if r.scratch != nil {
		VMOVUPS(r.apply(add, r.get(p), term), p.in(r.scratch))
	} else {
		add(term, r.get(p), r.get(p))
	}
}

// stored returns the address of the row, putting it into the second row of the scratch if it is in registers.
func (r row) stored() Register {
	if r.scratch != nil {
		return r.scratch
	}
	base := r.scratchRow(1)
	r.each(func(p place) { VMOVUPS(r.get(p), p.in(base)) })
	return base
}

// least returns the row's minimum in every lane.
func (r row) least() VecVirtual {
	var floor VecVirtual
	if r.scratch != nil {
		floor = r.broadcast(infinity)
		r.each(func(p place) { VMINPS(floor, r.get(p), floor) })
	} else {
		queue := slices.Clone(r.registers) // pairs, then pairs of pairs: a shorter chain than one by one
		for len(queue) > 1 {
			queue = append(queue[2:], r.apply(VMINPS, queue[0], queue[1]))
		}
		floor = r.load(queue[0])
	}
	r.reduce(VMINPS, floor)
	return floor
}

// argmin returns the position of the row's first least value. The next node waits for it, so a row in registers
// takes the quick way: compare with the minimum, and find the first bit.
func (r row) argmin() Register {
	if r.scratch != nil {
		best := r.newArgmin()
		r.each(func(p place) { best.add(r.get(p)) })
		return best.position()
	}
	floor, position := r.least(), quad(U32(0))
	for k := r.vectors - 1; k >= 0; k-- {
		lane := r.lanesWhere(r.registers[k], equal, floor)
		BSFQ(lane, lane)
		CMOVQNE(pointer(Mem{Base: lane, Disp: k * r.lanes}), position)
	}
	return position
}

// slide replaces each vector by a function of itself and of the old ones on either side, which are +Inf at the ends.
func (r row) slide(next func(below, here, above VecVirtual) VecVirtual) {
	outside := infinity
	if r.compact {
		outside = allOnes
	}
	below := r.broadcast(outside)
	r.update(func(p place, here VecVirtual) {
		var above VecVirtual
		switch {
		case p.k+1 < r.vectors:
			above = r.registers[p.k+1]
		case p.inner:
			above = r.load(p.in(r.scratch).Offset(4 * r.lanes))
		default:
			above = r.broadcast(outside)
			if p.l != nil {
				CMPQ(pointer(Mem{Base: p.l, Disp: (p.k + 1) * r.lanes}), r.length)
				unless(JEQ, func() { VMOVUPS(p.in(r.scratch).Offset(4*r.lanes), above) })
			}
		}
		value := next(below, here, above)
		VMOVAPS(here, below)
		VMOVAPS(value, here)
	})
}
