// Command gen writes the assembly of package crfkernel. Each kernel is described once, for any register width.
package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"   //nolint:revive,staticcheck // avo is a language, and meant to be read so
	. "github.com/mmcloughlin/avo/operand" //nolint:revive,staticcheck
)

// Tables in read-only memory.
var (
	infinity, unity, magnitude, counting Mem

	// For counts of 16 bits.
	maxCount, wholeCount, allOnes, sixteen, countingCounts, evenCounts, countingBytes Mem
)

// table emits n numbers of one size.
func table[T Constant](name string, n int, value func(k int) T) Mem {
	m := GLOBL(name, RODATA|NOPTR)
	for k := range n {
		DATA(k*value(k).Bytes(), value(k))
	}
	return m
}

func main() {
	Package("github.com/liftcrf/liftcrf/internal/crfkernel")
	infinity = ConstData("infinity", U32(math.Float32bits(float32(math.Inf(1)))))
	unity = ConstData("unity", U32(math.Float32bits(1)))
	magnitude = ConstData("magnitude", U32(math.MaxInt32))
	counting = table("counting", avx512.lanes+1, func(k int) U32 { return U32(k) })
	maxCount = ConstData("maxCount", U32(math.Float32bits(math.MaxUint16)))
	wholeCount = ConstData("wholeCount", U32(math.Float32bits(1<<16)))
	allOnes = ConstData("allOnes", U32(math.MaxUint32))
	sixteen = table("sixteen", 2, func(k int) U8 { return []U8{16, 128 - 16}[k] })
	countingCounts = table("countingCounts", 64, func(k int) U16 { return U16(k) })
	evenCounts = table("evenCounts", 32, func(k int) U16 { return U16(2 * k) })
	countingBytes = table("countingBytes", 32, func(k int) U8 { return U8(k) })
	avx2.visit("visitDense", dense, 0)
	avx2.visit("visitCompact", compact, 0)
	avx512.visit("visitDense", dense, 8)
	avx512.visit("visitCompact", compact, 7)
	for _, s := range []set{avx2, avx512} {
		set{s.name, avx2.lanes}.visit("visitLists", lists, 1) // lists are short, so eight lanes serve both sets
		s.magnitude()
		s.argmin()
		s.sumRows()
		s.score()
		s.keep()
	}
	Generate()
}
