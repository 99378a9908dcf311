package cpu

import (
	"slices"

	"github.com/liftcrf/liftcrf/nn/internal/op"
)

// These kinds do the work of two steps on planes in one pass.
type (
	softmax     struct{ op.LogSoftmax } // has the exponentials as its second output
	sumProducts struct{ op.Sum }        // of its two inputs
)

// fused returns the program's steps, with one in place of two where it can.
func fused(p *op.Program) []op.Step {
	steps, readers, writers := slices.Clone(p.Steps), map[*op.Array]int{}, map[*op.Array]*op.Step{}
	for _, s := range append(slices.Clip(steps), op.Step{In: p.Results}) {
		for _, a := range s.Reads() {
			readers[a.Owner()]++
		}
	}
	for i := range steps {
		s := &steps[i]
		if s.Backward || len(s.Out) == 0 {
			continue
		}
		writers[s.Out[0]] = s
		if len(s.In) == 0 || len(s.Out[0].Shape) != 3 || writers[s.In[0]] == nil {
			continue
		}
		before, alone := writers[s.In[0]], readers[s.In[0]] == 1
		switch host, _ := before.Kind.(op.Host); {
		case s.Kind == op.Map{Function: op.Exp} && before.Kind == op.LogSoftmax{}:
			delete(writers, s.Out[0])
			*before, *s = newStep(softmax{}, before.In, before.Out[0], s.Out[0]), op.Step{}
		case s.Kind == op.Sum{Axis: 1} && before.Kind == op.Combine{Operation: op.Times} && alone:
			*before, *s = op.Step{}, newStep(sumProducts{}, before.In, s.Out[0])
		case s.Kind == op.Window{Extend: true} && host.Rows != nil && alone:
			*before, *s = op.Step{}, newStep(extended(host, s.In[0].Format), nil, s.Out[0])
		}
	}
	return slices.DeleteFunc(steps, func(s op.Step) bool { return s.Op == nil })
}

// extended returns a way in whose last row repeats without end.
func extended(host op.Host, f op.Format) op.Host {
	rows := func(dst []float32, y int) {
		for row := range slices.Chunk(dst, f.Size()/f.Shape[0]) {
			host.Rows(row, min(y, f.Shape[0]-1))
			y++
		}
	}
	return op.Host{Rows: rows, Forward: func(c *op.Call) error {
		rows(c.Out[0], 0)
		return nil
	}}
}

func newStep(kind op.Kind, in []*op.Array, out ...*op.Array) op.Step {
	formats := func(arrays []*op.Array) (all []op.Format) {
		for _, a := range arrays {
			all = append(all, a.Format)
		}
		return all
	}
	return op.Step{Op: &op.Op{Kind: kind, In: formats(in), Out: formats(out)}, In: in, Out: out}
}
