package layer

import (
	"sync/atomic"

	"github.com/liftcrf/liftcrf/internal/parallel"
)

// A Workspace is the scratch memory of the layers, which run one at a time. The zero value is ready to use.
type Workspace struct {
	taps, filters, bias []float32 // the running convolution's weights, rearranged
	shares              []float32 // each share's part of the weights' gradient
	latest              []float32 // beliefs at the middle of the columns
	losses              []float64 // each row's part of the loss
	folded              folded
	claimed             atomic.Int64
	convolvers          []*convolver
	rowConvolvers       []*rowConvolver
	matchers            []*matcher
	scratches           []*Scratch
}

// Scratches returns one for each thread.
func (s *Workspace) Scratches() []*Scratch {
	s.scratches = perThread(s.scratches)
	return s.scratches
}

// perThread makes sure that there is a worker for each thread.
func perThread[T convolver | rowConvolver | matcher | Scratch](workers []*T) []*T {
	for len(workers) < parallel.Workers() {
		workers = append(workers, new(T))
	}
	return workers
}
