package kernel

import (
	"math"

	"golang.org/x/sys/cpu"
)

// HasBFloat16 reports whether Pack, and Multiply with Pairs, run as assembly.
func HasBFloat16() bool { return active != nil && active.pack != nil && cpu.X86.HasAVX512BF16 }

// Pack rounds two matrices to bfloat16, and stores each pair of their elements in the bits of one float32:
//
//	dst[i*n+j] = (src[i*stride+j], src[i*stride+j+partner])    for i < rows and j < n
func Pack(dst, src []float32, rows, n, stride, partner int) {
	if !HasBFloat16() {
		packGo(dst, src, rows, n, stride, partner)
		return
	}
	_, _ = dst[rows*n-1], src[(rows-1)*stride+n-1+partner]
	active.pack(&dst[0], &src[0], n*floatBytes, stride*floatBytes, partner*floatBytes, rows, active.vectors(n))
}

func packGo(dst, src []float32, rows, n, stride, partner int) {
	round := func(x float32) uint32 { return (math.Float32bits(x) + 1<<15) >> 16 }
	for i := range rows {
		for j := range n {
			dst[i*n+j] = math.Float32frombits(round(src[i*stride+j]) | round(src[i*stride+j+partner])<<16)
		}
	}
}

func dotPairs(a, b float32) float32 {
	low := func(x float32) float32 { return math.Float32frombits(math.Float32bits(x) << 16) }
	high := func(x float32) float32 { return math.Float32frombits(math.Float32bits(x) >> 16 << 16) }
	return low(a)*low(b) + high(a)*high(b)
}
