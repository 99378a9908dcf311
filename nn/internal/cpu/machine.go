// Package cpu is the back end that runs a program of ops on the processor, in float32. It maps each kind to package layer.
package cpu

import (
	"context"
	"slices"

	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/nn/internal/layer"
	"github.com/liftcrf/liftcrf/nn/internal/op"
)

// A Machine runs one program at a time, in memory that it keeps for the next. The zero value is ready to use.
type Machine struct {
	Plain bool // as in layer.Convolution

	Workspace layer.Workspace
	Memory    []float32
}

// An Executable is a program whose steps have their kernels.
type Executable struct {
	*op.Program
	machine    *Machine
	parameters map[string][]float32
	kernels    []func(c *op.Call) error
}

// Load prepares to run a program on these parameters, which it does not copy.
func (m *Machine) Load(p *op.Program, parameters map[string][]float32) *Executable {
	e := &Executable{Program: p, machine: m, parameters: parameters}
	for _, s := range p.Steps {
		e.kernels = append(e.kernels, m.Kernel(s.Op, s.Backward))
	}
	return e
}

// Run takes the steps, until one fails or ctx ends. If it needs new memory, it takes at least so many elements.
func (e *Executable) Run(ctx context.Context, reserve int) error {
	e.machine.Memory = buffer.Resize(e.machine.Memory, max(e.Size, reserve))
	for i, s := range e.Steps {
		if err := ctx.Err(); err != nil {
			return err
		}
		call := op.Call{In: e.each(s.In), Out: e.each(s.Out), DIn: e.each(s.DIn), DOut: e.Numbers(s.DOut), Slopes: s.Slopes}
		if err := e.kernels[i](&call); err != nil {
			return err
		}
	}
	return nil
}

// Numbers returns an array's own memory, or nil if it has none.
func (e *Executable) Numbers(a *op.Array) []float32 {
	switch {
	case a == nil || a.Type == op.Foreign:
		return nil
	case a.Parameter != "":
		return e.parameters[a.Parameter]
	}
	return slices.Clip(e.machine.Memory[a.Offset:][:a.Size()])
}

func (e *Executable) each(arrays []*op.Array) (numbers [][]float32) {
	for _, a := range arrays {
		numbers = append(numbers, e.Numbers(a))
	}
	return numbers
}
