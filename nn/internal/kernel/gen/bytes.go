package main

import (
	"fmt"
	"math"
)

// These are as in package kernel.
const (
	tapRun       = 4
	group        = 4
	greatestByte = 127
)

// convolutions defines the kernels of the file bytes.go in package kernel.
func (f *file) convolutions() string {
	code := "s.floatFilters = " + f.filters("floatFilter", accumulate) + "s.byteFilters = " + f.filters("plainByteFilter", dotPairs)
	if f.dotBytes {
		code += "if isa.HasByteProducts {\ns.byteFilters = " + f.filters("byteFilter", dotBytes) + "}\n"
	}
	return code + f.assign("quantise", "(words, a, b, c, d *float32, lines *float32, vectors int)", (*routine).quantise) +
		f.assign("dequantise", "(words, a, b, c, d *float32, lines *float32, vectors int)", (*routine).dequantise)
}

// filters defines a kernel.filters.
func (f *file) filters(name string, product operation) string {
	code := "filters{\n"
	for _, result := range []string{"ToFloats", "ToBytes"} {
		code += "{"
		for width := 1; width <= f.filterWidth; width++ {
			code += f.define(fmt.Sprint(name, result, width), "(dst *float32, taps **float32, weights *float32, dstStep, offset, depth, runs, groups, count int)",
				func(r *routine) { r.filter(width, product, result == "ToBytes") }) + ", "
		}
		code += "},\n"
	}
	return code + "}\n"
}

// filter keeps the sums of a group of channels for so many vectors of pixels in registers.
func (r *routine) filter(width int, product operation, toBytes bool) {
	offset, dstStep := r.arg("offset"), r.arg("dstStep")
	r.repeat(r.arg("count"), func() {
		dst, weights := r.pointer(address{r.arg("dst"), offset, 1, 0}), r.arg("weights")
		r.repeat(r.arg("groups"), func() {
			words, lines := make([]vector, width), r.integer()
			r.eachChannel(width, product, weights, offset, lines, func(channel int, sums []vector) {
				line := r.line(lines, channel)
				for j, sum := range sums {
					if product != accumulate {
						sum = r.do(toFloat, sum, sum)
					}
					if toBytes {
						words[j] = r.withByte(words[j], channel, line(sum))
					} else {
						r.store(at(dst, j*r.bytes()), line(sum))
					}
				}
				if !toBytes {
					r.advance(dst, dstStep)
				}
			})
			if toBytes {
				for j, word := range words {
					r.store(at(dst, j*r.bytes()), word)
				}
				r.advance(dst, dstStep)
			}
			r.locate(weights, at(lines, 8*group))
		})
		r.step(offset, width*r.bytes())
	})
}

// eachChannel calls use with the sums of each channel of a group. By then p points to the group's lines.
// With dotPairs, a run of taps is summed in 16 bits first, which leaves registers for half of the channels at a time.
func (r *routine) eachChannel(width int, product operation, weights, offset, p integer, use func(channel int, sums []vector)) {
	together, run, count := group, 1, "depth"
	if product == dotPairs {
		together, run, count = group/2, tapRun, "runs"
	}
	for first := 0; first < group; first += together {
		sums, taps := several(together*width, func(int) vector { return r.variable(0) }), r.arg("taps")
		r.locate(p, at(weights, 0))
		r.repeat(r.arg(count), func() {
			halves := make([]vector, len(sums))
			for tap := range run {
				r.eachProduct(width, together, at(taps, 8*tap), offset, at(p, 4*(group*tap+first)), func(i int, pixels, weight vector) {
					switch {
					case product != dotPairs:
						r.operate(product, sums[i], pixels, weight)
					case tap == 0:
						halves[i] = r.do(dotPairs, pixels, weight)
					default:
						r.operate(addHalves, halves[i], halves[i], r.do(dotPairs, pixels, weight))
					}
				})
			}
			for i := 0; i < len(sums) && product == dotPairs; i++ {
				r.operate(accumulateHalves, sums[i], halves[i], halves[i])
			}
			r.step(taps, 8*run)
			r.step(p, 4*group*run)
		})
		for i := range together {
			use(first+i, sums[i*width:][:width])
		}
	}
}

// eachProduct calls do with a tap's pixels and weight for each sum.
func (r *routine) eachProduct(width, channels int, tap address, offset integer, weights address, do func(sum int, pixels, weight vector)) {
	row := r.integer()
	r.loadInteger(row, tap)
	r.advance(row, offset)
	pixels := several(width, func(j int) vector { return r.read(at(row, j*r.bytes())) })
	for channel := range channels {
		weight := r.spread(at(weights.base, weights.offset+4*channel))
		for j, v := range pixels {
			do(channel*width+j, v, weight)
		}
	}
}

// line returns the function of the ith kernel.Line.
func (r *routine) line(lines integer, i int) func(vector) vector {
	slope, offset := r.spread(at(lines, 8*i)), r.spread(at(lines, 8*i+4))
	return func(x vector) vector { return r.fused(accumulate, offset, slope, x) }
}

// withByte returns words whose ith bytes are the nearest to v. The bytes after those are 0.
func (r *routine) withByte(words vector, i int, v vector) vector {
	v = r.do(minimum, r.number(greatestByte), r.do(maximum, r.number(0), v))
	v = r.do(toInteger, v, v)
	if i == 0 {
		return v
	}
	return r.do(or, words, r.shifted(v, 8*i))
}

// eachWord runs body along the words and their four planes.
func (r *routine) eachWord(body func(words integer, planes []integer, lines []func(vector) vector)) {
	pointers := []integer{r.arg("words"), r.arg("a"), r.arg("b"), r.arg("c"), r.arg("d")}
	var lines []func(vector) vector
	for i := range group {
		lines = append(lines, r.line(r.arg("lines"), i))
	}
	r.along(func() { body(pointers[0], pointers[1:], lines) }, pointers...)
}

func (r *routine) quantise() {
	r.eachWord(func(words integer, planes []integer, lines []func(vector) vector) {
		var word vector
		for i, plane := range planes {
			word = r.withByte(word, i, lines[i](r.read(at(plane, 0))))
		}
		r.store(at(words, 0), word)
	})
}

func (r *routine) dequantise() {
	mask := r.variable(math.Float32frombits(0xff))
	r.eachWord(func(words integer, planes []integer, lines []func(vector) vector) {
		word := r.read(at(words, 0))
		for i, plane := range planes {
			if i > 0 {
				word = r.shifted(word, -8)
			}
			own := r.do(and, word, mask)
			r.store(at(plane, 0), lines[i](r.do(toFloat, own, own)))
		}
	})
}
