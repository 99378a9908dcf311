// Package kernel holds the inner loops of the network.
//
// [Multiply] does nearly all the arithmetic of training, and a [Filter] that of prediction in integers. [Transform] applies one of
// Winograd's matrices and a [Finish], such as an activation. [Softmax] turns scores into probabilities.
// [Combine], [AddScaled] and a [Function] work number by number. [Lookup], [ArgMax] and [Dots] serve lists of labels,
// and [Chains] pass a CRF's messages.
// Each has a plain Go twin, which says what it computes, and assembly that the program in ./gen writes for
// AVX2, AVX-512 and NEON from one description. The kernels that prediction in integers needs give the same bits in all four.
//
// Unless it says otherwise, every length along which a kernel works is a multiple of the vector width: see [Pad].
package kernel

//go:generate go run ./gen

import (
	"math/bits"

	"github.com/liftcrf/liftcrf/internal/isa"
	"github.com/liftcrf/liftcrf/nn/internal/kernel/winograd"
)

// A set is the assembly for one instruction set. Its routines take strides in bytes and lengths in vectors.
type set struct {
	lanes                          int
	narrower                       *set // that the same processors run, or nil
	tiles                          tiles
	transform                      [winograd.Methods][winograd.Filter][finishes]func(dst, src *[]float32, bias *float32, dstStep, srcStep, lines, vectors int)
	finish                         [finishes]func(dst, src, bias *float32, vectors int)
	combine                        [operations]func(dst, a, b *float32, dstStep, aStep, bStep, rows, vectors int)
	addScaled                      func(dst, src *float32, vectors int, factor float32)
	apply                          [functions]func(dst, x, dy *float32, vectors int, a, b float32)
	argMax                         func(greatest *float32, place *int32, x *float32, step, rows, vectors int)
	logSoftmax                     [2]func(logs, probabilities, x *float32, step, rows, vectors int) // without those, and with them
	sumProducts                    func(dst, a, b *float32, step, rows, vectors int)
	lookup                         func(dst, wanted, values, labels *float32, step, dstRows, srcRows, vectors int)
	dots                           [blockSizes]func(dst, left, right *float32, offsets *int32, pixelStep, blocks, step, rows, vectors int)
	dotsBackward                   func(dLeft, dRight, dDst, left, right *float32, offsets *int32, pixels, vectors int)
	unitLength, unitLengthBackward [blockSizes]func(dst, x, dy *float32, pixels, blocks, vectors int)
	send, sendBack, sendShorts     [2]func(w **float32, towards, nodeStep, beliefStep, costStep, labelStep, labels, vectors, count, add, ahead int) // with all labels, and with active ones
	transpose                      func(dst, src *float32, dstRow, srcRow, squares int)
	zip, unzip                     func(a, b, c *float32, vectors int)
	floatFilters, byteFilters      filters
	quantise, dequantise           converter
	pack                           [2]func(words, low, high *float32, wordStep, step, rows, vectors int, scale float32) // the numbers, and their excess
	unpack                         func(low, high, words, srcLow, srcHigh *float32, wordStep, step, rows, vectors int, unit float32)
	softmaxGradient                func(p, dp, extra *float32, vectors int)
	prefetch                       func(src *float32, cacheLines int)
	softmax                        func(dst, src *float32, dstStep, srcStep, rows, vectors int, scale float32) (peak, sum float32)
}

var (
	sets   = map[isa.Set]*set{} // filled by the generated files
	active *set                 // nil selects the Go twins
)

func register(name isa.Set, s *set) {
	sets[name] = s
	if wide := sets[isa.AVX512]; wide != nil {
		wide.narrower = sets[isa.AVX2]
	}
	active = sets[isa.Active]
}

// Pad rounds n up to a whole number of vectors.
func Pad(n int) int {
	if active == nil {
		return (n + 3) &^ 3
	}
	return (n + active.lanes - 1) &^ (active.lanes - 1)
}

// Prefetch starts to bring x, which is not empty, into the second-level cache.
func Prefetch(x []float32) {
	const cacheLine = 16
	if active != nil {
		active.prefetch(&x[0], (len(x)+cacheLine-1)/cacheLine)
	}
}

// vectors returns how many vectors hold n numbers.
func (s *set) vectors(n int) int { return n >> bits.TrailingZeros(uint(s.lanes)) }

const floatBytes = 4
