// Package labelwise holds the inner loops that run over a node's labels, for package crf, TRW-S and IbyL.
//
// Each kernel has a plain Go twin, which is its specification. The assembly does the same float32 operations in
// the same order, so all instruction sets give the same bits. Kernels trust their callers with the lengths.
package labelwise

import "github.com/liftcrf/liftcrf/internal/isa"

//go:generate go run ./gen -out kernels_amd64.s -stubs stubs_amd64.go -pkg labelwise

// The kernels of the instruction set in use. See their twins, whose names end in Go.
var (
	Gather   = active.gather
	Send     = active.send
	RelaxRow = active.relaxRow
	Choose   = active.choose
)

type kernels struct {
	gather   func(belief []float32, unary, messages *float32, arcs []Arc, prefetch int) float32
	send     func(message []float32, belief *float32, steps []Step, share, weight, limit float32, prefetch int) float32
	relaxRow func(message []float32, row *float32, base, weight float32)
	choose   func(unary []float32, messages *float32, ahead []Arc, table *float32, rows []Arc) int

	finite  func(values []float32) bool
	argmin  func(values []float32) int
	sumRows func(sum []float32, matrix *float32, rows []int32)
	score   func(scores []float32, s *Scoring)

	byProfile, byTable sparseKernels
}

var (
	twins  = kernels{gatherGo, sendGo, relaxRowGo, chooseGo, finiteGo, argminGo, sumRowsGo, scoreGo, sparseTwins, sparseTwins}
	active = kernelsOf(isa.Active)
)
