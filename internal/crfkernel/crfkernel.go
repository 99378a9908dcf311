// Package crfkernel holds the inner loops that run over a node's labels, for package crf, TRW-S and IbyL.
//
// Each kernel has a plain Go twin, which is its specification. The assembly does the same float32 operations in
// the same order, so all instruction sets give the same results. Kernels trust their callers with the lengths.
package crfkernel

import (
	"math"
	"unsafe"

	"github.com/liftcrf/liftcrf/internal/isa"
)

//go:generate go run ./gen -out kernels_amd64.s -stubs stubs_amd64.go -pkg crfkernel

// Lanes is the width of the widest vector register.
const Lanes = 16

type kernels struct {
	visitDense, visitCompact, visitLists func(g *Graph, r *Run)

	magnitude func(values []float32) float32
	argmin    func(values []float32) int
	sumRows   func(sum []float32, matrix *float32, rows []int32)
	score     func(scores []float32, s *Scoring)
	keep      func(positions *int32, scores []float32) int
}

var (
	twins  = kernels{visitDenseGo, visitCompactGo, visitListsGo, magnitudeGo, argminGo, sumRowsGo, scoreGo, keepGo}
	active = kernelsOf(isa.Active)
)

var infinity = float32(math.Inf(1))

// vector returns the n values that begin at base[offset].
func vector(base *float32, offset int64, n int) []float32 {
	return unsafe.Slice((*float32)(unsafe.Add(unsafe.Pointer(base), 4*offset)), n)
}

// least is min without its care for NaN, which makes it several times slower.
func least(a, b float32) float32 {
	if b < a {
		return b
	}
	return a
}
