package cpu

import (
	"slices"

	"github.com/liftcrf/liftcrf/nn/internal/op"
)

// An operand says where a step finds an array. The zero value stands for none.
type operand struct {
	parameter []float32
	local     bool // it lies in a thread's own memory, which holds only the current slice
	offset    int
	size, row int // one of them is 0: the step gets the whole array, or some rows
}

// operand returns that of an array which divides into so many rows, or for 0 that of the whole array.
func (e *Executable) operand(a *op.Array, rows int) (o operand) {
	if a == nil || a.Type == op.Foreign {
		return o
	}
	o.parameter = e.parameters[a.Parameter]
	if o.offset, o.local = e.local[a.Owner()]; !o.local {
		o.offset = e.shared[a.Owner()]
	}
	if rows == 0 {
		o.size = a.Size()
	} else {
		o.row = a.Size() / rows
	}
	return o
}

func (o operand) of(shared, local []float32, first, rows int) []float32 {
	size := o.size + rows*o.row
	switch {
	case size == 0:
		return nil
	case o.local:
		return local[o.offset:][:size:size]
	case o.parameter != nil:
		shared = o.parameter
	}
	return shared[o.offset+first*o.row:][:size:size]
}

// operands are those of a step.
type operands struct {
	in, out, dIn []operand
	dOut         operand
	slopes       []op.Activation
	moves        bool // some are not local, so each slice has others
}

func (e *Executable) operands(s op.Step, rows int, whole []int) operands {
	each := func(arrays []*op.Array) (all []operand) {
		for _, a := range arrays {
			all = append(all, e.operand(a, rows))
		}
		return all
	}
	o := operands{each(s.In), each(s.Out), each(s.DIn), e.operand(s.DOut, rows), s.Slopes, false}
	for _, i := range whole {
		if i == dOut {
			o.dOut = e.operand(s.DOut, 0)
		} else {
			o.in[i] = e.operand(s.In[i], 0)
		}
	}
	o.moves = slices.ContainsFunc(slices.Concat(s.Reads(), s.Writes()), func(a *op.Array) bool { return a != nil && !e.operand(a, rows).local })
	return o
}

// fill gives a call so many rows from the first on.
func (o *operands) fill(c *op.Call, shared, local []float32, first, rows int) {
	each := func(numbers [][]float32, operands []operand) [][]float32 {
		numbers = slices.Grow(numbers[:0], len(operands))[:len(operands)]
		for i := range operands {
			numbers[i] = operands[i].of(shared, local, first, rows)
		}
		return numbers
	}
	c.In, c.Out, c.DIn = each(c.In, o.in), each(c.Out, o.out), each(c.DIn, o.dIn)
	c.DOut, c.Slopes = o.dOut.of(shared, local, first, rows), o.slopes
}
