package main

import (
	"fmt"
	"math"
)

// These are as in package kernel.
const (
	group        = 4
	greatestByte = 127
)

// convolutions defines the kernels of the file bytes.go in package kernel.
func (f *file) convolutions() string {
	code := "s.floatFilters = " + f.filters("floatFilter", accumulate) + "s.byteFilters = " + f.filters("plainByteFilter", dotBytesInSteps)
	if f.dotBytes {
		code += "if isa.HasByteProducts {\ns.byteFilters = " + f.filters("byteFilter", dotBytes) + "}\n"
	}
	return code + f.assign("quantise", "(words, a, b, c, d *float32, lines *float32, vectors int)", (*routine).quantise) +
		f.assign("dequantise", "(words, a, b, c, d *float32, lines *float32, vectors int)", (*routine).dequantise)
}

// filters defines a kernel.filters. The widest leaves half of the registers to its sums.
func (f *file) filters(name string, product operation) string {
	code := "filters{\n"
	for _, result := range []string{"ToFloats", "ToBytes"} {
		code += "{"
		for width := 1; 2*group*width <= f.registers; width *= 2 {
			code += f.define(fmt.Sprint(name, result, width), "(dst *float32, taps **float32, weights *float32, dstStep, offset, depth, groups, count int)",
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
			sums := r.filterSums(width, product, weights, offset)
			words := make([]vector, width)
			for channel, row := range sums {
				line := r.line(weights, channel)
				for j, sum := range row {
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
			}
			if toBytes {
				for j, word := range words {
					r.store(at(dst, j*r.bytes()), word)
				}
				r.advance(dst, dstStep)
			}
			r.step(weights, 8*group)
		})
		r.step(offset, width*r.bytes())
	})
}

// filterSums moves weights on past the taps.
func (r *routine) filterSums(width int, product operation, weights, offset integer) (sums [group][]vector) {
	for channel := range sums {
		for range width {
			sums[channel] = append(sums[channel], r.variable(0))
		}
	}
	taps := r.arg("taps")
	r.repeat(r.arg("depth"), func() {
		row, pixels := r.integer(), make([]vector, width)
		r.loadInteger(row, at(taps, 0))
		r.advance(row, offset)
		for j := range pixels {
			pixels[j] = r.read(at(row, j*r.bytes()))
		}
		for channel := range sums {
			weight := r.spread(at(weights, 4*channel))
			for j, v := range pixels {
				r.operate(product, sums[channel][j], v, weight)
			}
		}
		r.step(taps, 8)
		r.step(weights, 4*group)
	})
	return sums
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
