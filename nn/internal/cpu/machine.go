// Package cpu is the back end that runs a program of ops on the processor. It maps each kind to package layer.
package cpu

import (
	"context"
	"slices"
	"time"

	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/parallel"
	"github.com/liftcrf/liftcrf/internal/timing"
	"github.com/liftcrf/liftcrf/nn/internal/layer"
	"github.com/liftcrf/liftcrf/nn/internal/op"
)

// A Machine runs one program at a time, in memory that it keeps for the next. The zero value is ready to use.
type Machine struct {
	Plain bool // as in layer.Convolution

	Workspace layer.Workspace
	Memory    []float32
	workers   []*worker
}

// A worker is one thread's memory.
type worker struct {
	*layer.Scratch
	parts  []part          // one for each step of the running stage
	rows   int             // of the slices for which those are filled in; 0 at a stage's start
	memory []float32       // of the arrays that stay within a stage
	spent  []time.Duration // on each of its steps, if those are timed
}

// An Executable is a program whose steps have their kernels, and whose arrays have their places.
type Executable struct {
	machine    *Machine
	parameters map[string][]float32
	stages     []*stage

	shared, local         map[*op.Array]int // offsets
	sharedSize, localSize int
}

// Load prepares to run a program on these parameters, which it does not copy. It places the arrays anew.
func (m *Machine) Load(p *op.Program, parameters map[string][]float32) *Executable {
	stages := inStages(fused(p))
	e := &Executable{machine: m, parameters: parameters, stages: stages}
	var steps [][]op.Step
	for _, t := range stages {
		steps = append(steps, t.steps)
	}
	slice := localArrays(stages, p.Results)
	e.local, e.localSize = op.Place(slices.Collect(slices.Chunk(slices.Concat(steps...), 1)), nil, func(a *op.Array) int { return slice[a] })
	e.shared, e.sharedSize = op.Place(steps, p.Results, func(a *op.Array) int {
		if slice[a] > 0 {
			return 0
		}
		return a.Size()
	})
	for _, t := range stages {
		if t.rows == 0 {
			t.run = e.whole(t.steps[0])
		} else {
			t.run = e.inSlices(t)
		}
	}
	return e
}

// Run takes the steps, until one fails or ctx ends. If it needs new memory, it takes at least so many elements.
func (e *Executable) Run(ctx context.Context, reserve int) error {
	m := e.machine
	size := max(e.sharedSize, reserve)
	if size > cap(m.Memory) {
		m.Memory, m.workers = nil, nil // their parts would keep the old memory
	}
	m.Memory = buffer.Resize(m.Memory, size)
	for _, scratch := range m.Workspace.Scratches()[len(m.workers):] {
		m.workers = append(m.workers, &worker{Scratch: scratch})
	}
	parts := timing.From(ctx)
	for _, t := range e.stages {
		if err := ctx.Err(); err != nil {
			return err
		}
		start := time.Now()
		if err := t.run(parts != nil); err != nil {
			return err
		}
		if parts != nil {
			m.share(parts, t, time.Since(start))
		}
	}
	return nil
}

// Numbers returns the memory of one of the program's results.
func (e *Executable) Numbers(a *op.Array) []float32 {
	return e.operand(a, 0).of(e.machine.Memory, nil, 0, 0)
}

func (e *Executable) whole(s op.Step) func(timed bool) error {
	run, operands := e.machine.Kernel(s.Op, s.Backward), e.operands(s, 0, nil)
	return func(bool) error {
		var call op.Call
		operands.fill(&call, e.machine.Memory, nil, 0, 0)
		return run(&call)
	}
}

func (e *Executable) inSlices(t *stage) func(timed bool) error {
	var all []operands
	var finer []int // each step's rows for one of the stage's
	for i, s := range t.steps {
		all = append(all, e.operands(s, t.rows, t.kernels[i].whole))
		finer = append(finer, t.kernels[i].rows/t.rows)
	}
	return func(timed bool) error {
		for _, w := range e.machine.workers {
			w.rows = 0
		}
		parallel.Spread((t.rows+t.slice-1)/t.slice, func(worker, slice int) {
			w, first := e.machine.workers[worker], slice*t.slice
			rows := min(t.slice, t.rows-first)
			fresh := w.prepare(len(all), rows, e.localSize)
			for i := range all {
				p, k := &w.parts[i], &t.kernels[i]
				if fresh || all[i].moves {
					all[i].fill(&p.Call, e.machine.Memory, w.memory, first, rows)
				}
				p.first = first * finer[i]
				if timed {
					w.time(k, i, len(all))
				} else {
					k.run(p)
				}
			}
		})
		return nil
	}
}

// prepare makes room for a slice of a stage's steps. It reports whether their parts are those of another stage or size.
func (w *worker) prepare(steps, rows, memory int) (fresh bool) {
	if w.rows == rows {
		return false
	}
	w.rows, w.memory = rows, buffer.Resize(w.memory, memory)
	for len(w.parts) < steps {
		w.parts = append(w.parts, part{Scratch: w.Scratch})
	}
	for i := range steps {
		w.parts[i].ring.Empty()
	}
	return true
}
