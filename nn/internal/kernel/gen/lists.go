package main

// lists defines the kernels of the file lists.go in package kernel.
func (f *file) lists() string {
	return f.assign("argMax", "(greatest, place, x *float32, step, rows, vectors int)", (*routine).argMax) +
		f.assign("lookup", "(dst, wanted, values, labels *float32, dstStep, srcStep, dstRows, srcRows, vectors int, weight float32)", (*routine).lookup) +
		f.assign("dots", "(dst, left, right *float32, offsets *int, pixels, vectors int)", (*routine).dots) +
		f.assign("dotsBackward", "(dLeft, dRight, dDst, left, right *float32, offsets *int, pixels, vectors int)", (*routine).dotsBackward)
}

func (r *routine) argMax() {
	one, step := r.variable(1), r.arg("step")
	r.eachVector(func(p []integer) {
		x := r.pointer(at(p[2], 0))
		greatest, place, row := r.read(at(x, 0)), r.variable(0), r.variable(0)
		r.repeat(r.arg("rows"), func() {
			v := r.read(at(x, 0))
			r.operate(whereNegative, place, r.do(subtract, greatest, v), row)
			r.operate(maximum, greatest, greatest, v)
			r.operate(add, row, row, one)
			r.advance(x, step)
		})
		r.store(at(p[0], 0), greatest)
		r.store(at(p[1], 0), place)
	}, r.arg("greatest"), r.arg("place"), r.arg("x"))
}

func (r *routine) lookup() {
	dst, wanted, values, labels := r.arg("dst"), r.arg("wanted"), r.arg("values"), r.arg("labels")
	weight, zero, one, step := r.floatArg("weight"), r.variable(0), r.variable(1), r.arg("srcStep")
	r.along(func() {
		row := r.zero()
		r.repeat(r.arg("dstRows"), func() {
			own := r.read(address{wanted, row, 1, 0})
			below, above, sum, entry := r.do(subtract, own, one), r.do(add, own, one), r.variable(0), r.zero()
			r.repeat(r.arg("srcRows"), func() {
				label := r.read(address{labels, entry, 1, 0})
				share := r.do(maximum, zero, r.do(minimum, r.do(subtract, label, below), r.do(subtract, above, label)))
				r.operate(accumulate, sum, share, r.read(address{values, entry, 1, 0}))
				r.advance(entry, step)
			})
			place := address{dst, row, 1, 0}
			r.store(place, r.fused(accumulate, r.read(place), weight, sum))
			r.advance(row, r.arg("dstStep"))
		})
	}, dst, wanted, values, labels)
}

// eachOffset runs body for each pixel, with the offset of its partner.
func (r *routine) eachOffset(dst integer, body func(offset integer)) {
	offsets := r.arg("offsets")
	r.repeat(r.arg("pixels"), func() {
		offset := r.integer()
		r.loadInteger(offset, at(offsets, 0))
		body(offset)
		r.step(offsets, 8)
		r.step(dst, 4)
	})
}

func (r *routine) dots() {
	dst, left, right := r.arg("dst"), r.arg("left"), r.arg("right")
	r.eachOffset(dst, func(offset integer) {
		sum := r.variable(0)
		r.along(func() { r.operate(accumulate, sum, r.read(at(left, 0)), r.read(address{right, offset, 1, 0})) }, left, offset)
		r.storeFirst(at(dst, 0), r.reduce(add, sum))
	})
}

func (r *routine) dotsBackward() {
	dDst, left, right, dLeft, dRight := r.arg("dDst"), r.arg("left"), r.arg("right"), r.arg("dLeft"), r.arg("dRight")
	r.eachOffset(dDst, func(offset integer) {
		gradient := r.vector()
		r.broadcast(gradient, at(dDst, 0))
		addTo := func(dst, src address) { r.store(dst, r.fused(accumulate, r.read(dst), gradient, r.read(src))) }
		r.along(func() {
			addTo(at(dLeft, 0), address{right, offset, 1, 0})
			addTo(address{dRight, offset, 1, 0}, at(left, 0))
		}, left, dLeft, offset)
	})
}
