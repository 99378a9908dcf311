package main

import (
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/nn/internal/kernel/winograd"
)

// tile keeps rows x width vectors of C in registers, and adds to them the products of a column of A and a row of B.
func (r *routine) tile(rows, width int) {
	c, a, aColumn, bRow := r.arg("c"), r.arg("a"), r.arg("aColumn"), r.arg("bRow")
	r.repeat(r.arg("count"), func() {
		sums := make([]vector, rows*width)
		for i := range sums {
			sums[i] = r.variable(0)
		}
		eachSum := func(row integer, do func(sum vector, place address)) {
			cRow := r.arg("cRow")
			for line := range slices.Chunk(sums, width) {
				for j, sum := range line {
					do(sum, at(row, j*r.bytes()))
				}
				r.advance(row, cRow)
			}
		}
		r.unlessNegative(r.arg("add"), func() { eachSum(r.pointer(at(c, 0)), r.load) })

		// One pointer reaches three rows of A, since x86 scales an index by 1 or 2 for free.
		aRow, b := r.arg("aRow"), r.arg("b")
		var thirds []integer
		for i := range rows {
			if i%3 == 0 {
				thirds = append(thirds, r.pointer(at(a, 0)))
			}
			r.advance(a, aRow)
		}
		r.repeat(r.arg("depth"), func() {
			line := make([]vector, width)
			for j := range line {
				line[j] = r.read(at(b, j*r.bytes()))
			}
			for i := range rows {
				factor := r.spread(address{thirds[i/3], aRow, i % 3, 0})
				for j, v := range line {
					r.operate(accumulate, sums[i*width+j], factor, v)
				}
			}
			for _, p := range thirds {
				r.advance(p, aColumn)
			}
			r.advance(b, bRow)
		})
		eachSum(c, func(sum vector, place address) { r.store(place, sum) })
	})
}

func (r *routine) transform(matrix [][]float64, finish string) {
	for _, factor := range slices.Concat(matrix...) {
		if factor != 0 && factor != 1 {
			r.hoist(float32(math.Abs(factor)))
		}
	}
	// The kernel.Lines are read as they lie in memory: a slice is three words, and the first is its address.
	dst, src, to, from := r.arg("dst"), r.arg("src"), r.zero(), r.zero()
	element := func(starts integer, i int, offset integer) address {
		start := r.integer()
		r.loadInteger(start, at(starts, 24*i))
		return address{start, offset, 1, 0}
	}
	r.repeat(r.arg("lines"), func() {
		r.eachVector(func(p []integer) {
			line := make([]vector, len(matrix[0]))
			for j := range line {
				line[j] = r.read(element(src, j, p[1]))
			}
			r.apply(matrix, line, func(i int, v vector) {
				place := element(dst, i, p[0])
				r.store(place, r.finish(finish, v, place, at(p[2], 0)))
			})
		}, to, from, r.arg("bias"))
		r.advance(to, r.arg("dstStep"))
		r.advance(from, r.arg("srcStep"))
	})
}

func (r *routine) finishVectors(name string) {
	r.eachVector(func(p []integer) {
		r.store(at(p[0], 0), r.finish(name, r.read(at(p[1], 0)), at(p[0], 0), at(p[2], 0)))
	}, r.arg("dst"), r.arg("src"), r.arg("bias"))
}

// combineRows writes the kernel.Operation that o is.
func (r *routine) combineRows(o operation) {
	dst, a, b := r.arg("dst"), r.arg("a"), r.arg("b")
	r.repeat(r.arg("rows"), func() {
		r.eachVector(func(p []integer) {
			v := r.vector()
			if o == accumulate {
				r.load(v, at(p[0], 0))
			}
			r.operate(o, v, r.read(at(p[1], 0)), r.read(at(p[2], 0)))
			r.store(at(p[0], 0), v)
		}, dst, a, b)
		r.advance(dst, r.arg("dstStep"))
		r.advance(a, r.arg("aStep"))
		r.advance(b, r.arg("bStep"))
	})
}

func (r *routine) addScaled() {
	factor := r.floatArg("factor")
	r.eachVector(func(p []integer) {
		v := r.read(at(p[0], 0))
		r.operate(accumulate, v, factor, r.read(at(p[1], 0)))
		r.store(at(p[0], 0), v)
	}, r.arg("dst"), r.arg("src"))
}

func (r *routine) softmaxGradient() {
	probabilities, dp, mean := r.arg("p"), r.arg("dp"), r.variable(0)
	r.eachVector(func(p []integer) { r.operate(accumulate, mean, r.read(at(p[0], 0)), r.read(at(p[1], 0))) }, probabilities, dp)
	mean = r.reduce(add, mean)
	r.eachVector(func(p []integer) {
		v := r.read(at(p[2], 0))
		r.operate(accumulate, v, r.read(at(p[0], 0)), r.do(subtract, r.read(at(p[1], 0)), mean))
		r.store(at(p[0], 0), v)
	}, probabilities, dp, r.arg("extra"))
}

func (r *routine) prefetchLines() {
	src := r.arg("src")
	r.repeat(r.arg("cacheLines"), func() {
		r.prefetch(src)
		r.step(src, 64)
	})
}

// apply multiplies a line by a matrix, and hands over each result. The points ±p give two rows, or two columns,
// that differ only in some signs, and so share their products.
func (r *routine) apply(matrix [][]float64, line []vector, use func(i int, v vector)) {
	columns := winograd.Transposed(matrix)
	for j := 0; j+1 < len(columns); j++ {
		if same, opposite, ok := bySign(columns[j], columns[j+1]); ok {
			columns[j], columns[j+1] = same, opposite
			line[j], line[j+1] = r.do(add, line[j], line[j+1]), r.do(subtract, line[j], line[j+1])
		}
	}
	rows := append(winograd.Transposed(columns), nil)
	for i := 0; i < len(matrix); i++ {
		same, opposite, ok := bySign(rows[i], rows[i+1])
		if !ok {
			use(i, r.combine(rows[i], line))
			continue
		}
		a, b := r.combine(same, line), r.combine(opposite, line)
		use(i, r.do(add, a, b))
		i++
		use(i, r.do(subtract, a, b))
	}
}

// bySign splits x into the elements that y has too and those that it negates, if there are both kinds and no others.
func bySign(x, y []float64) (same, opposite []float64, ok bool) {
	same, opposite = make([]float64, len(x)), make([]float64, len(x))
	for i, v := range y {
		switch x[i] {
		case v:
			same[i] = v
		case -v:
			opposite[i] = -v
		default:
			return nil, nil, false
		}
	}
	return same, opposite, y != nil && !slices.Equal(same, x) && !slices.Equal(opposite, x)
}

// combine returns Σ factors[j]·line[j]. It starts from a factor of 1 if there is one, which saves a product.
func (r *routine) combine(factors []float64, line []vector) vector {
	var sum vector
	first := slices.Index(factors, 1)
	if first >= 0 {
		sum = r.do(move, line[first], line[first])
	} else {
		sum = r.variable(0)
	}
	for j, factor := range factors {
		switch {
		case j == first || factor == 0:
		case factor == 1:
			r.operate(add, sum, sum, line[j])
		case factor > 0:
			r.operate(accumulate, sum, r.number(float32(factor)), line[j])
		default:
			r.operate(deduct, sum, r.number(float32(-factor)), line[j])
		}
	}
	return sum
}

// finish applies the kernel.Finish of that name to v, which is on its way to dst.
func (r *routine) finish(name string, v vector, dst, bias address) vector {
	switch name {
	case "Linear":
		return r.do(add, v, r.read(bias))
	case "ReLU":
		return r.do(maximum, r.number(0), r.do(add, v, r.read(bias)))
	case "Tanh":
		// tanh x = (e²ˣ - 1)/(e²ˣ + 1), which is ±1 in float32 beyond ±10.
		v = r.do(minimum, r.number(10), r.do(maximum, r.number(-10), r.do(add, v, r.read(bias))))
		e, one := r.exp(v, 2), r.number(1)
		return r.do(divide, r.do(subtract, e, one), r.do(add, e, one))
	case "ReLUSlope":
		return r.do(wherePositive, r.read(dst), v)
	case "TanhSlope":
		y := r.read(dst)
		r.operate(deduct, v, r.do(multiply, v, y), y)
	}
	return v
}

// exp returns e^(rate·x) as 2ⁿ·2ᶠ, with n whole and |f| ≤ ½, where seven terms of Taylor's series leave an error of 1e-7.
func (r *routine) exp(x vector, rate float64) vector {
	// Adding this leaves n+127, which is the exponent field of 2ⁿ, in the lowest bits.
	const shifter = 3<<22 + 127
	toBinary, shifted := r.number(float32(rate*math.Log2E)), r.variable(shifter)
	r.operate(accumulate, shifted, x, toBinary)
	f := r.do(subtract, r.number(shifter), shifted)
	r.operate(accumulate, f, x, toBinary)

	term := func(k float64) vector { return r.variable(float32(math.Pow(math.Ln2, k) / math.Gamma(k+1))) }
	series := term(6)
	for k := 5.0; k >= 0; k-- {
		next := term(k)
		r.operate(accumulate, next, series, f)
		series = next
	}
	return r.do(multiply, series, r.shifted(shifted, mantissaBits))
}

func (r *routine) softmax() {
	dst, src := r.arg("dst"), r.arg("src")
	r.repeat(r.arg("rows"), func() {
		r.softmaxRow(dst, src)
		r.advance(dst, r.arg("dstStep"))
		r.advance(src, r.arg("srcStep"))
	})
}

func (r *routine) softmaxRow(dst, src integer) {
	peak := r.read(at(src, 0))
	r.eachVector(func(p []integer) { r.operate(maximum, peak, peak, r.read(at(p[0], 0))) }, src)
	peak = r.reduce(maximum, peak)

	sum := r.variable(0)
	r.eachVector(func(p []integer) {
		e := r.exp(r.do(maximum, r.number(expFloor), r.do(subtract, r.read(at(p[1], 0)), peak)), 1)
		r.store(at(p[0], 0), e)
		r.operate(add, sum, sum, e)
	}, dst, src)
	sum = r.reduce(add, sum)

	scale := r.do(divide, r.floatArg("scale"), sum)
	r.eachVector(func(p []integer) { r.store(at(p[0], 0), r.do(multiply, r.read(at(p[0], 0)), scale)) }, dst)
	r.result("peak", peak)
	r.result("sum", sum)
}
