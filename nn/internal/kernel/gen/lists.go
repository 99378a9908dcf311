package main

// lists defines the kernels of the file lists.go in package kernel.
func (f *file) lists() string {
	return f.assign("argMax", "(greatest *float32, place *int32, x *float32, step, rows, vectors int)", (*routine).argMax) +
		f.assign("logSoftmax", "(dst, x *float32, step, rows, vectors int)", (*routine).logSoftmax) +
		f.assign("lookup", "(dst, wanted, values, labels *float32, step, dstRows, srcRows, vectors int)", (*routine).lookup) +
		f.assign("dots", "(dst, left, right *float32, offsets *int32, pixelStep, blocks, vectors int)", (*routine).dots) +
		f.assign("dotsBackward", "(dLeft, dRight, dDst, left, right *float32, offsets *int32, pixels, vectors int)", (*routine).dotsBackward)
}

// down runs body for as many rows as an argument says, with the offset of each.
func (r *routine) down(rows string, step integer, body func(row integer)) {
	row := r.zero()
	r.repeat(r.arg(rows), func() {
		body(row)
		r.advance(row, step)
	})
}

func (r *routine) argMax() {
	dst, places, x := r.arg("greatest"), r.arg("place"), r.arg("x")
	one, step := r.variable(1), r.arg("step")
	r.along(func() {
		greatest, place, count := r.read(at(x, 0)), r.variable(0), r.variable(0)
		r.down("rows", step, func(row integer) {
			v := r.read(address{x, row, 1, 0})
			r.whereGreater(place, v, greatest, count)
			r.operate(maximum, greatest, greatest, v)
			r.operate(add, count, count, one)
		})
		r.store(at(dst, 0), greatest)
		r.store(at(places, 0), r.do(toInteger, place, place))
	}, dst, places, x)
}

func (r *routine) logSoftmax() {
	dst, x, step := r.arg("dst"), r.arg("x"), r.arg("step")
	r.along(func() {
		peak, sum := r.read(at(x, 0)), r.variable(0)
		below := func(row integer) vector { return r.do(subtract, r.read(address{x, row, 1, 0}), peak) }
		r.down("rows", step, func(row integer) { r.operate(maximum, peak, peak, r.read(address{x, row, 1, 0})) })
		r.down("rows", step, func(row integer) { r.operate(add, sum, sum, r.exp(r.do(maximum, r.number(expFloor), below(row)), 1)) })
		sum = r.log(sum)
		r.down("rows", step, func(row integer) { r.store(address{dst, row, 1, 0}, r.do(subtract, below(row), sum)) })
	}, dst, x)
}

func (r *routine) lookup() {
	dst, wanted, values, labels := r.arg("dst"), r.arg("wanted"), r.arg("values"), r.arg("labels")
	zero, one, step := r.variable(0), r.variable(1), r.arg("step")
	r.along(func() {
		r.down("dstRows", step, func(row integer) {
			own := r.read(address{wanted, row, 1, 0})
			below, above, sum := r.do(subtract, own, one), r.do(add, own, one), r.variable(0)
			r.down("srcRows", step, func(entry integer) {
				label := r.read(address{labels, entry, 1, 0})
				share := r.do(maximum, zero, r.do(minimum, r.do(subtract, label, below), r.do(subtract, above, label)))
				r.operate(accumulate, sum, share, r.read(address{values, entry, 1, 0}))
			})
			r.store(address{dst, row, 1, 0}, sum)
		})
	}, dst, wanted, values, labels)
}

// dots takes as many pixels at a time as a vector has lanes, and sums their products in one tree.
func (r *routine) dots() {
	dst, offsets, left, step := r.arg("dst"), r.arg("offsets"), r.arg("left"), r.arg("pixelStep")
	triple := r.pointer(address{step, step, 2, 0})
	r.along(func() {
		total, channel := r.variable(0), r.zero()
		r.repeat(r.arg("blocks"), func() {
			right := r.pointer(address{r.arg("right"), channel, 1, 0})
			quarters := []integer{r.pointer(address{left, channel, 1, 0})} // each reaches four pixels
			for i := range r.lanes/4 - 1 {
				quarters = append(quarters, r.pointer(address{quarters[i], step, 4, 0}))
			}
			// sums returns those of every pixel that lies a multiple of distance after the first, in runs of so many lanes.
			var sums func(first, distance int) vector
			sums = func(first, distance int) vector {
				if distance < r.lanes {
					lower, upper := r.mixed(trade, distance, sums(first, 2*distance), sums(first+distance, 2*distance))
					return r.do(add, lower, upper)
				}
				offset := r.integer()
				r.loadOffset(offset, at(offsets, 4*first))
				pixel := address{quarters[first/4], step, first % 4, 0}
				if pixel.scale == 3 {
					pixel.index, pixel.scale = triple, 1
				}
				return r.products(pixel, address{right, offset, 1, 0})
			}
			r.operate(add, total, total, sums(0, 1))
			r.step(channel, 4*block)
		})
		r.store(at(dst, 0), total)
		for range r.lanes / 4 {
			r.locate(left, address{left, step, 4, 0})
		}
	}, dst, offsets)
}

func (r *routine) dotsBackward() {
	dDst, left, right, dLeft, dRight, offsets := r.arg("dDst"), r.arg("left"), r.arg("right"), r.arg("dLeft"), r.arg("dRight"), r.arg("offsets")
	r.repeat(r.arg("pixels"), func() {
		offset, gradient := r.integer(), r.spread(at(dDst, 0))
		r.loadOffset(offset, at(offsets, 0))
		addTo := func(dst, src address) { r.store(dst, r.fused(accumulate, r.read(dst), gradient, r.read(src))) }
		r.along(func() {
			addTo(at(dLeft, 0), address{right, offset, 1, 0})
			addTo(address{dRight, offset, 1, 0}, at(left, 0))
		}, left, dLeft, offset)
		r.step(offsets, 4)
		r.step(dDst, 4)
	})
}
