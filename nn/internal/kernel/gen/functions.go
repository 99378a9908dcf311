package main

import (
	"fmt"
	"math"
)

// These are as in package kernel.
const (
	expFloor, expCeiling = -30, 80
	lengthFloor          = 1e-12
	mantissaBits         = 23
)

// functions defines the kernel.Function of each name, and kernel.UnitLength.
func (f *file) functions() (code string) {
	for _, name := range []string{"Affine", "Clamp", "Inside", "Exp", "Log", "Reciprocal", "Partner", "ClampSlope", "ExpSlope", "LogSlope", "ReciprocalSlope"} {
		routine := f.define("apply"+name, "(dst, x, dy *float32, vectors int, a, b float32)", func(r *routine) {
			a, b := r.floatArg("a"), r.floatArg("b")
			r.eachVector(func(p []integer) {
				r.store(at(p[0], 0), r.function(name, r.read(at(p[1], 0)), at(p[2], 0), a, b))
			}, r.arg("dst"), r.arg("x"), r.arg("dy"))
		})
		code += fmt.Sprintf("s.apply[%s] = %s\n", name, routine)
	}
	const signature = "(dst, x, dy *float32, pixels, blocks, vectors int)"
	return code + f.byBlock("unitLength", signature, func(r *routine, block int) { r.unitLength(block, false) }) +
		f.byBlock("unitLengthBackward", signature, func(r *routine, block int) { r.unitLength(block, true) })
}

// byBlock is assign for a routine that sums channels in blocks, with one for each size of those.
func (f *file) byBlock(name, signature string, body func(r *routine, block int)) (code string) {
	for i, block := range []int{16, 32, 64} {
		code += fmt.Sprintf("s.%s[%d] = %s\n", name, i, f.define(fmt.Sprint(name, block), signature, func(r *routine) { body(r, block) }))
	}
	return code
}

func (r *routine) function(name string, x vector, dy address, a, b vector) vector {
	clamped := func(low, high vector) vector { return r.do(minimum, high, r.do(maximum, low, x)) }
	inside := func(v vector) vector {
		return r.do(wherePositive, r.do(minimum, r.do(subtract, x, a), r.do(subtract, b, x)), v)
	}
	switch name {
	case "Affine":
		return r.fused(accumulate, b, a, x)
	case "Clamp":
		return clamped(a, b)
	case "Inside":
		return inside(r.number(1))
	case "Exp":
		return r.exp(clamped(r.number(expFloor), r.number(expCeiling)), 1)
	case "Log":
		return r.log(r.do(add, x, a))
	case "Reciprocal":
		return r.do(divide, r.number(1), r.do(add, x, a))
	case "Partner":
		v := r.fused(accumulate, b, b, r.do(minimum, a, r.do(maximum, x, r.number(-1)))) // a NaN ends as 0
		return r.do(toInteger, v, v)
	case "ClampSlope":
		return inside(r.read(dy))
	case "ExpSlope":
		return r.do(multiply, r.function("Exp", x, dy, a, b), r.read(dy))
	case "LogSlope":
		return r.do(divide, r.read(dy), r.do(add, x, a))
	}
	sum := r.do(add, x, a)
	return r.do(divide, r.do(divide, r.read(dy), sum), r.do(subtract, r.number(0), sum))
}

// fused returns c + a·b with accumulate, or c - a·b with deduct.
func (r *routine) fused(o operation, c, a, b vector) vector {
	v := r.do(move, c, c)
	r.operate(o, v, a, b)
	return v
}

// log returns n·ln 2 + 2·artanh z, with 2ⁿ the nearest power of two and z = (x - 2ⁿ)/(x + 2ⁿ).
// As |z| < 0.172, four terms of Taylor's series leave an error of 3e-8.
func (r *routine) log(x vector) vector {
	const bias = 127
	scaled := r.do(multiply, x, r.number(math.Sqrt2))
	field := r.shifted(scaled, -mantissaBits)
	power := r.shifted(field, mantissaBits)
	z := r.do(divide, r.do(subtract, x, power), r.do(add, x, power))
	square, series := r.do(multiply, z, z), r.variable(2.0/7)
	for _, factor := range []float32{2.0 / 5, 2.0 / 3, 2} {
		series = r.fused(accumulate, r.number(factor), series, square)
	}
	n := r.do(subtract, r.do(toFloat, field, field), r.number(bias))
	return r.fused(accumulate, r.do(multiply, z, series), n, r.number(math.Ln2))
}

// products multiplies a block of channels, and adds the upper half of the results to the lower until one vector is left.
func (r *routine) products(a, b address, block int) vector {
	var sum func(first, distance int) vector
	sum = func(first, distance int) vector {
		if distance < 4*block {
			return r.do(add, sum(first, 2*distance), sum(first+distance, 2*distance))
		}
		a.offset, b.offset = first, first
		return r.do(multiply, r.read(a), r.read(b))
	}
	return sum(0, r.bytes())
}

// dot returns Σ a·b over the argument "blocks", in all lanes.
func (r *routine) dot(a, b integer, block int) vector {
	sum, offset := r.variable(0), r.zero()
	r.repeat(r.arg("blocks"), func() {
		r.operate(add, sum, sum, r.reduce(add, r.products(address{a, offset, 1, 0}, address{b, offset, 1, 0}, block)))
		r.step(offset, 4*block)
	})
	return sum
}

// along is eachVector, but moves the pointers themselves.
func (r *routine) along(body func(), pointers ...integer) {
	r.repeat(r.arg("vectors"), func() {
		body()
		for _, p := range pointers {
			r.step(p, r.bytes())
		}
	})
}

func (r *routine) unitLength(block int, backward bool) {
	dst, x, dy := r.arg("dst"), r.arg("x"), r.arg("dy")
	r.repeat(r.arg("pixels"), func() {
		square := r.do(add, r.dot(x, x, block), r.number(lengthFloor))
		scale := r.do(divide, r.number(1), r.do(root, square, square))
		if !backward {
			r.along(func() { r.store(at(dst, 0), r.do(multiply, scale, r.read(at(x, 0)))) }, dst, x)
			return
		}
		projection := r.do(multiply, r.dot(x, dy, block), r.do(multiply, scale, scale))
		r.along(func() {
			r.store(at(dst, 0), r.do(multiply, scale, r.fused(deduct, r.read(at(dy, 0)), projection, r.read(at(x, 0)))))
		}, dst, x, dy)
	})
}
