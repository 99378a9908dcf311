package main

import (
	"fmt"
	"math"
)

// greatestShort is as in package kernel.
const greatestShort = 16000

// shorts defines the kernels of the file shorts.go in package kernel.
func (f *file) shorts() (code string) {
	for i, name := range []string{"pack", "packExcess"} {
		routine := f.define(name, "(words, low, high *float32, wordStep, step, rows, vectors int, scale float32)", func(r *routine) { r.pack(i == 1) })
		code += fmt.Sprintf("s.pack[%d] = %s\n", i, routine)
	}
	return code + f.assign("unpack", "(low, high, words, srcLow, srcHigh *float32, wordStep, step, rows, vectors int, unit float32)", (*routine).unpack)
}

// A shortMachine adds, subtracts and compares two shorts in each lane. Its only constant is far.
type shortMachine struct{ machine }

func (m shortMachine) constant(dst vector, _ float32) {
	m.machine.constant(dst, math.Float32frombits(math.MaxInt16<<16|math.MaxInt16))
}

func (m shortMachine) operate(o operation, dst, a, b vector) {
	if own, differs := map[operation]operation{add: addShorts, subtract: subtractShorts, minimum: minimumShorts}[o]; differs {
		o = own
	}
	m.machine.operate(o, dst, a, b)
}

// inShorts changes the machine for the rest of a link, and returns the function that changes it back.
func (l link) inShorts() (undo func()) {
	plain := l.machine
	l.machine = shortMachine{plain}
	l.constant(l.least, far)
	return func() { l.machine = plain }
}

func (l link) sendAllShorts() {
	defer l.inShorts()()
	l.sendAll()
}

// bounded returns a slope from 1 to the cap, and a jump that costs more than any cap at that slope, but still fits a short.
func (l link) bounded(slope vector) (own, reach vector) {
	own = l.do(maximumUnsigned, l.do(minimumShorts, slope, l.limit), l.number(math.Float32frombits(1<<16|1)))
	reachOf := func(short vector) vector {
		v := l.do(divide, l.number(greatestShort), l.do(toFloat, short, short))
		return l.do(toInteger, v, v)
	}
	return own, l.do(or, reachOf(l.lowShort(own)), l.shifted(reachOf(l.shifted(own, -16)), 16))
}

// sendActiveShorts prices each jump both as a rise and as a fall. Without its sign, one in the other direction lies beyond the reach.
func (l link) sendActiveShorts() {
	l.prefetchNext(unaries, marginals, labels)
	rise, up := l.bounded(l.rise)
	fall, down := l.bounded(l.fall)
	fall, down = l.do(subtractShorts, l.number(0), fall), l.do(subtractShorts, l.number(0), down)
	defer l.inShorts()()
	belief, held, k := l.list(beliefs, l.held), l.list(firstSpare), l.zero()
	l.each(func(j integer) {
		own := l.read(belief(j))
		l.operate(minimum, l.least, l.least, own)
		l.store(held(j), own)
	})
	l.inBlocks("labels", func(n int) {
		next := l.pointer(at(k, 0))
		targets := several(n, func(int) vector {
			defer l.advance(next, l.stride)
			return l.read(l.target(labels)(next))
		})
		least, held, label := several(n, func(int) vector { return l.variable(far) }), l.list(firstSpare), l.source(labels)
		l.each(func(j integer) {
			own, from := l.read(held(j)), l.read(label(j))
			for i, to := range targets {
				jump := l.do(subtract, to, from)
				rising, falling := l.do(multiplyShorts, rise, l.do(minimumUnsigned, jump, up)), l.do(multiplyShorts, fall, l.do(maximumUnsigned, jump, down))
				l.operate(minimum, least[i], least[i], l.do(add, own, l.do(minimum, rising, falling)))
			}
		})
		for _, cost := range least {
			l.deliverer()(k, cost)
			l.advance(k, l.stride)
		}
	})
}

func (r *routine) lowShort(v vector) vector {
	return r.do(and, v, r.number(math.Float32frombits(math.MaxUint16)))
}

// eachRow runs body for each of the argument "rows", with its offset in the planes and that in the words.
func (r *routine) eachRow(body func(inPlanes, inWords func(integer) address)) {
	k, j := r.zero(), r.zero()
	r.repeat(r.arg("rows"), func() {
		body(func(p integer) address { return address{p, k, 1, 0} }, func(p integer) address { return address{p, j, 1, 0} })
		r.advance(k, r.arg("step"))
		r.advance(j, r.arg("wordStep"))
	})
}

func (r *routine) pack(excess bool) {
	words, sources, scale := r.arg("words"), []integer{r.arg("low"), r.arg("high")}, r.floatArg("scale")
	lowest, highest := r.variable(-greatestShort), r.variable(greatestShort)
	r.along(func() {
		var least []vector
		if excess {
			least = several(2, func(i int) vector { return r.read(at(sources[i], 0)) })
			r.eachRow(func(inPlanes, _ func(integer) address) {
				for i, p := range sources {
					r.operate(minimum, least[i], least[i], r.read(inPlanes(p)))
				}
			})
		}
		r.eachRow(func(inPlanes, inWords func(integer) address) {
			both := several(2, func(i int) vector {
				v := r.read(inPlanes(sources[i]))
				if excess {
					v = r.do(subtract, v, least[i])
				}
				v = r.do(minimum, highest, r.do(maximum, lowest, r.do(multiply, v, scale)))
				return r.do(toInteger, v, v)
			})
			r.store(inWords(words), r.do(or, r.lowShort(both[0]), r.shifted(both[1], 16)))
		})
	}, words, sources[0], sources[1])
}

func (r *routine) unpack() {
	low, high, words, srcLow, srcHigh, unit := r.arg("low"), r.arg("high"), r.arg("words"), r.arg("srcLow"), r.arg("srcHigh"), r.floatArg("unit")
	r.along(func() {
		r.eachRow(func(inPlanes, inWords func(integer) address) {
			word := r.read(inWords(words))
			sum := func(src integer, short vector) vector {
				return r.fused(accumulate, r.read(inPlanes(src)), unit, r.do(toFloat, short, short))
			}
			first, second := sum(srcLow, r.lowShort(word)), sum(srcHigh, r.shifted(word, -16))
			r.store(inPlanes(high), second)
			r.store(inPlanes(low), first)
		})
	}, low, high, words, srcLow, srcHigh)
}
