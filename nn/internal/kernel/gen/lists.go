package main

import (
	"fmt"
	"math"
)

// lists defines the kernels of the file lists.go in package kernel.
func (f *file) lists() string {
	logSoftmax := func(name string, both bool) string {
		return f.define(name, "(logs, probabilities, x *float32, step, rows, vectors int)", func(r *routine) { r.logSoftmax(both) })
	}
	return f.assign("argMax", "(greatest *float32, place *int32, x *float32, step, rows, vectors int)", (*routine).argMax) +
		fmt.Sprintf("s.logSoftmax[0], s.logSoftmax[1] = %s, %s\n", logSoftmax("logSoftmax", false), logSoftmax("logAndSoftmax", true)) +
		f.assign("sumProducts", "(dst, a, b *float32, step, rows, vectors int)", (*routine).sumProducts) +
		f.assign("lookup", "(dst, wanted, values, labels *float32, step, dstRows, srcRows, vectors int)", (*routine).lookup) +
		f.byBlock("dots", "(dst, left, right *float32, offsets *int32, pixelStep, blocks, step, rows, vectors int)", (*routine).dots) +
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
	r.inBlocks("vectors", func(n int) {
		greatest := several(n, func(i int) vector { return r.read(at(x, i*r.bytes())) })
		place, count := several(n, func(int) vector { return r.variable(0) }), r.variable(0)
		r.down("rows", step, func(row integer) {
			for i := range n {
				v := r.read(address{x, row, 1, i * r.bytes()})
				r.whereGreater(place[i], v, greatest[i], count)
				r.operate(maximum, greatest[i], greatest[i], v)
			}
			r.operate(add, count, count, one)
		})
		for i := range n {
			r.store(at(dst, i*r.bytes()), greatest[i])
			r.store(at(places, i*r.bytes()), r.do(toInteger, place[i], place[i]))
		}
		for _, p := range []integer{dst, places, x} {
			r.step(p, n*r.bytes())
		}
	})
}

func (r *routine) logSoftmax(both bool) {
	logs, probabilities, x, step := r.arg("logs"), r.arg("probabilities"), r.arg("x"), r.arg("step")
	r.along(func() {
		peak, sum := r.read(at(x, 0)), r.variable(0)
		below := func(row integer) vector { return r.do(subtract, r.read(address{x, row, 1, 0}), peak) }
		r.down("rows", step, func(row integer) { r.operate(maximum, peak, peak, r.read(address{x, row, 1, 0})) })
		r.down("rows", step, func(row integer) {
			power := r.exp(r.do(maximum, r.number(expFloor), below(row)), 1)
			r.operate(add, sum, sum, power)
			if both {
				r.store(address{probabilities, row, 1, 0}, power)
			}
		})
		scale, total := r.do(divide, r.number(1), sum), r.log(sum)
		r.down("rows", step, func(row integer) {
			r.store(address{logs, row, 1, 0}, r.do(subtract, below(row), total))
			if place := (address{probabilities, row, 1, 0}); both {
				r.store(place, r.do(multiply, r.read(place), scale))
			}
		})
	}, logs, probabilities, x)
}

func (r *routine) sumProducts() {
	dst, a, b, step := r.arg("dst"), r.arg("a"), r.arg("b"), r.arg("step")
	r.inBlocks("vectors", func(n int) {
		sums := several(n, func(int) vector { return r.variable(0) })
		r.down("rows", step, func(row integer) {
			for i, sum := range sums {
				r.operate(accumulate, sum, r.read(address{a, row, 1, i * r.bytes()}), r.read(address{b, row, 1, i * r.bytes()}))
			}
		})
		for i, sum := range sums {
			r.store(at(dst, i*r.bytes()), sum)
		}
		for _, p := range []integer{dst, a, b} {
			r.step(p, n*r.bytes())
		}
	})
}

func (r *routine) lookup() {
	dst, wanted, values, labels := r.arg("dst"), r.arg("wanted"), r.arg("values"), r.arg("labels")
	zero, one, step := r.variable(0), r.variable(1), r.arg("step")
	magnitude := r.variable(math.Float32frombits(math.MaxInt32))
	r.along(func() {
		from, to := r.pointer(at(wanted, 0)), r.pointer(at(dst, 0))
		r.inBlocks("dstRows", func(n int) {
			own := several(n, func(int) vector {
				defer r.advance(from, step)
				return r.read(at(from, 0))
			})
			sums := several(n, func(int) vector { return r.variable(0) })
			r.down("srcRows", step, func(entry integer) {
				label, value := r.read(address{labels, entry, 1, 0}), r.read(address{values, entry, 1, 0})
				for i, sum := range sums {
					share := r.do(subtract, one, r.do(and, r.do(subtract, label, own[i]), magnitude))
					r.operate(accumulate, sum, r.do(maximum, zero, share), value)
				}
			})
			for _, sum := range sums {
				r.store(at(to, 0), sum)
				r.advance(to, step)
			}
		})
	}, dst, wanted, values, labels)
}

// dots takes all rows for a vector of pixels, whose features then stay in the cache.
func (r *routine) dots(block int) {
	dst, offsets, left := r.arg("dst"), r.arg("offsets"), r.arg("left")
	r.along(func() {
		own, row := r.pointer(at(offsets, 0)), r.pointer(at(dst, 0))
		r.repeat(r.arg("rows"), func() {
			total, channel := r.variable(0), r.zero()
			r.repeat(r.arg("blocks"), func() {
				r.operate(add, total, total, r.blockDots(r.pointer(address{left, channel, 1, 0}), r.pointer(address{r.arg("right"), channel, 1, 0}), own, block))
				r.step(channel, 4*block)
			})
			r.store(at(row, 0), total)
			r.advance(row, r.arg("step"))
			r.advance(own, r.arg("step"))
		})
		for range r.lanes / 4 {
			r.locate(left, address{left, r.arg("pixelStep"), 4, 0})
		}
	}, dst, offsets)
}

// blockDots returns one block's part of the dot products of a vector of pixels. It sums them all in one tree, and moves left on.
func (r *routine) blockDots(left, right, offsets integer, block int) vector {
	step := r.arg("pixelStep")
	sums := several(r.lanes, func(i int) vector {
		offset := r.integer()
		r.loadOffset(offset, at(offsets, 4*i))
		defer r.advance(left, step)
		return r.products(at(left, 0), address{right, offset, 1, 0}, block)
	})
	for half := r.lanes / 2; half > 0; half /= 2 {
		for i := range half {
			lower, upper := r.mixed(trade, half, sums[i], sums[i+half])
			sums[i] = r.do(add, lower, upper)
		}
	}
	return sums[0]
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
