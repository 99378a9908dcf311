package cpu

import (
	"slices"

	"github.com/liftcrf/liftcrf/nn/internal/op"
)

// A stage is one step that runs whole, or some that all take a slice of rows before any takes the next.
// Arrays that only such a stage uses then never leave a thread's cache.
type stage struct {
	steps   []op.Step
	kernels []rowKernel
	rows    int // divides those of each kernel; 0 if the step runs whole
	slice   int // rows at a time

	run     func(timed bool) error
	written map[*op.Array]bool
}

// inStages keeps the order of the steps, but for those on a few numbers, which go before a stage and so do not end it.
func inStages(steps []op.Step) (stages []*stage) {
	const few = 1024
	open := &stage{}
	for _, s := range steps {
		k := rowKernelOf(s.Op, s.Backward)
		if k.run != nil && k.rows > 1 {
			if !open.takes(s, k) {
				stages, open = append(stages, open), &stage{rows: k.rows, written: map[*op.Array]bool{}}
			}
			open.add(s, k)
			continue
		}
		if slices.ContainsFunc(s.Reads(), open.writes) || largest(s.Writes()) > few {
			stages, open = append(stages, open), &stage{}
		}
		stages = append(stages, &stage{steps: []op.Step{s}})
	}
	return slices.DeleteFunc(append(stages, open), func(s *stage) bool { return len(s.steps) == 0 })
}

func (t *stage) writes(a *op.Array) bool { return t.written[a.Owner()] }

func (t *stage) takes(s op.Step, k rowKernel) bool {
	const finest = 8 // times as many rows, beyond which a slice would be too large
	if t.rows == 0 || k.rows%t.rows != 0 || k.rows > finest*t.rows {
		return false
	}
	return !slices.ContainsFunc(k.whole, func(i int) bool {
		if i == dOut {
			return t.writes(s.DOut)
		}
		return t.writes(s.In[i])
	})
}

func (t *stage) add(s op.Step, k rowKernel) {
	const worthwhile = 20 << 10 // numbers in the largest array of a slice, beside which calling a kernel costs little
	t.steps, t.kernels = append(t.steps, s), append(t.kernels, k)
	for _, a := range s.Writes() {
		t.written[a] = true
	}
	rows := min(max(worthwhile*t.rows/max(largest(s.Writes()), 1), 1), t.rows)
	if t.slice == 0 || rows < t.slice {
		t.slice = rows
	}
}

func largest(arrays []*op.Array) (size int) {
	for _, a := range arrays {
		if a != nil {
			size = max(size, a.Size())
		}
	}
	return size
}

// localArrays returns those that a stage of slices writes and nothing else reads, each with the size of its slice.
func localArrays(stages []*stage, results []*op.Array) map[*op.Array]int {
	sizes := map[*op.Array]int{}
	for _, t := range stages {
		for _, s := range t.steps {
			for _, a := range s.Reads() {
				if !t.writes(a) {
					delete(sizes, a.Owner())
				}
			}
			for _, a := range s.Writes() {
				if a != nil && t.rows > 0 {
					sizes[a] = a.Size() / t.rows * t.slice
				}
			}
		}
	}
	for _, a := range results {
		delete(sizes, a.Owner())
	}
	return sizes
}
