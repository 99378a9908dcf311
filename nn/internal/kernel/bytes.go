package kernel

import (
	"math"
	"unsafe"
)

// The kernels of this file work on rows of pixels, which may have any length. A row of words holds a [Group] of channels,
// a byte for each, in the bits of a float32. The first channel is the lowest byte.

// Group is how many channels a word holds, and how many a filter computes together.
const Group = 4

// GreatestByte is the greatest of a channel and of a weight, and the least are 0 and its negative.
// With 8 bits for a channel, the sum of two products would overflow the 16 bits that AVX2 has for it.
const GreatestByte = 127

// TapRun divides the number of a filter's taps, if those are words. AVX2 sums the products of such a run in 16 bits, apart for
// the first two bytes and the last two. So the positive weights among those eight sum to at most [GreatestRun], and the negative ones to its negative.
const (
	TapRun      = 4
	GreatestRun = math.MaxInt16 / GreatestByte
)

// A Line is the function Slope·x + Offset.
type Line = struct{ Slope, Offset float32 }

func through(l Line, x float32) float32 { return fused(l.Slope, x, l.Offset) }

// Word packs a group's bytes.
func Word(bytes [Group]int8) float32 {
	var bits uint32
	for i, b := range bytes {
		bits |= uint32(uint8(b)) << (8 * i)
	}
	return math.Float32frombits(bits)
}

func byteOf(word float32, i int) int32 { return int32(int8(math.Float32bits(word) >> (8 * i))) }

func nearestByte(x float32) int8 {
	return int8(math.RoundToEven(float64(min(max(x, 0), GreatestByte))))
}

// Quantise takes each plane through its line, and packs the nearest bytes into the words.
// The planes are as long as the words. If they are fewer than a group, the last one repeats.
func Quantise(words, planes []float32, lines *[Group]Line) {
	whole := alongWords(words, planes, lines, func(s *set) converter { return s.quantise })
	for x := whole; x < len(words); x++ {
		var bytes [Group]int8
		for i := range Group {
			bytes[i] = nearestByte(through(lines[i], *ofWord(words, planes, i, x)))
		}
		words[x] = Word(bytes)
	}
}

// Dequantise takes each byte of the words through its line, to its plane.
func Dequantise(words, planes []float32, lines *[Group]Line) {
	whole := alongWords(words, planes, lines, func(s *set) converter { return s.dequantise })
	for x := whole; x < len(words); x++ {
		for i := range Group {
			*ofWord(words, planes, i, x) = through(lines[i], float32(byteOf(words[x], i)))
		}
	}
}

type converter = func(words, a, b, c, d *float32, lines *float32, vectors int)

// ofWord returns the number that belongs to the ith byte of a word.
func ofWord(words, planes []float32, i, x int) *float32 {
	return &planes[min(i*len(words), len(planes)-len(words))+x]
}

func alongWords(words, planes []float32, lines *[Group]Line, routine func(*set) converter) (whole int) {
	return inVectors(len(words), func(s *set, x, vectors int) {
		at := func(i int) *float32 { return ofWord(words, planes, i, x) }
		routine(s)(&words[x], at(0), at(1), at(2), at(3), &lines[0].Slope, vectors)
	})
}

// A Filter gives each of its channels a weighted sum of some rows, its taps, and takes that through a line.
type Filter struct {
	// Weights holds for each group of channels a weight for each tap and channel, and then a [Line] for each channel.
	Weights []float32

	FromBytes bool // the taps and the weights are words, and their products are those of vectors
	ToBytes   bool // the results are quantised
}

// filters holds the routines that give floats and those that give bytes, for one vector of pixels at a time, for two, and so on.
type filters [2][]func(dst *float32, taps **float32, weights *float32, dstStep, offset, depth, runs, groups, count int)

// Apply writes a row of so many pixels for each channel, or for each group. It trusts that each tap has that many.
func (f *Filter) Apply(dst []float32, taps []*float32, width int) {
	size := Group * (len(taps) + 2)
	groups, rows, result := len(f.Weights)/size, Group, 0
	if f.ToBytes {
		rows, result = 1, 1
	}
	dst = dst[:groups*rows*width]
	s := fitting(width)
	if s == nil {
		for g := range groups {
			for x := 0; x < width; x += strip {
				f.applyGo(dst[g*rows*width+x:], width, taps, f.Weights[g*size:][:size], x, min(x+strip, width))
			}
		}
		return
	}
	routines := s.floatFilters[result]
	if f.FromBytes {
		routines = s.byteFilters[result]
	}
	s.cover(width, func(x, vectors int) {
		for blocks := (vectors + len(routines) - 1) / len(routines); blocks > 0; { // nearly equal ones, since a narrow one is slow
			size, count := vectors/blocks, blocks-vectors%blocks
			routines[size-1](&dst[0], &taps[0], &f.Weights[0], width*floatBytes, x*floatBytes, len(taps), len(taps)/TapRun, groups, count)
			x, vectors, blocks = x+size*count*s.lanes, vectors-size*count, blocks-count
		}
	})
}

// strip is how many pixels the Go twin sums at a time.
const strip = 128

// applyGo computes one group for the pixels from one up to another.
func (f *Filter) applyGo(dst []float32, dstStep int, taps []*float32, weights []float32, from, to int) {
	var bytes [strip][Group]int8
	for channel := range Group {
		var sums [strip]float32
		var wholes [strip]int32
		for i, tap := range taps {
			if pixels, weight := unsafe.Slice(tap, to)[from:], weights[Group*i+channel]; f.FromBytes {
				addByteProducts(wholes[:], pixels, weight)
			} else {
				for x, pixel := range pixels {
					sums[x] = fused(pixel, weight, sums[x])
				}
			}
		}
		line := weights[Group*len(taps)+2*channel:]
		for x := range to - from {
			result := through(Line{line[0], line[1]}, sums[x]+float32(wholes[x]))
			if f.ToBytes {
				bytes[x][channel] = nearestByte(result)
			} else {
				dst[channel*dstStep+x] = result
			}
		}
	}
	for x := 0; x < to-from && f.ToBytes; x++ {
		dst[x] = Word(bytes[x])
	}
}

func addByteProducts(sums []int32, words []float32, weight float32) {
	a, b, c, d := byteOf(weight, 0), byteOf(weight, 1), byteOf(weight, 2), byteOf(weight, 3)
	sums = sums[:len(words)]
	for x, word := range words {
		sums[x] += a*byteOf(word, 0) + b*byteOf(word, 1) + c*byteOf(word, 2) + d*byteOf(word, 3)
	}
}
