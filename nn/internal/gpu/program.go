package gpu

import (
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/nn/internal/op"
)

// A translation turns the steps of one program into instructions.
type translation struct {
	*builder
	machine *Machine
	written map[int]*value // last, at each offset of the program's memory
	traces  map[*op.Op]trace
	onHost  *instruction // the last
}

// A trace is what an op's backward step needs of its forward one.
type trace struct {
	in   []*array
	out  *array
	tape tape
}

// lastStage is that of the steps that only read a program's results, so that the host waits for the device once.
const lastStage = math.MaxInt

func (m *Machine) translate(b *builder, p *op.Program) *translation {
	t := &translation{builder: b, machine: m, written: map[int]*value{}, traces: map[*op.Op]trace{}}
	for _, s := range p.Steps {
		places, results := s.Out, t.step(s)
		if s.Backward {
			places = s.DIn
		}
		for i, a := range places {
			if a != nil && results[i] != nil {
				t.written[a.Offset] = results[i].value
			}
		}
	}
	return t
}

// postponeReadout moves the last step on the host to the end, if it only reads.
func (t *translation) postponeReadout() {
	readsIt := func(in *instruction) bool {
		return slices.ContainsFunc(in.inputs, func(v *value) bool { return v.writer == t.onHost })
	}
	if t.onHost != nil && !slices.ContainsFunc(t.instructions, readsIt) {
		t.onHost.stage = lastStage
	}
}

// array returns the numbers that one of the program's arrays now holds, or nil if it has none.
func (t *translation) array(a *op.Array) *array {
	switch {
	case a == nil || a.Type == op.Foreign:
		return nil
	case a.Parameter != "":
		return t.machine.parameters[a.Parameter].weights.as(a.Shape...)
	}
	return &array{value: t.written[a.Offset], shape: a.Shape}
}

func (t *translation) arrays(places []*op.Array) (arrays []*array) {
	for _, a := range places {
		arrays = append(arrays, t.array(a))
	}
	return arrays
}

// step returns a step's outputs, or its inputs' gradients.
func (t *translation) step(s op.Step) (results []*array) {
	t.tape = nil
	if !s.Backward {
		in := t.arrays(s.In)
		if results = t.forward(s.Op, in); results == nil {
			return t.hostStep(s)
		}
		t.traces[s.Op] = trace{in, results[0], t.tape}
		return results
	}
	forward, found := t.traces[s.Op]
	if !found {
		return t.hostStep(s)
	}
	t.pass(forward.out, t.array(s.DOut))
	for _, back := range slices.Backward(forward.tape) {
		back()
	}
	results = make([]*array, len(forward.in))
	for i, x := range forward.in {
		if x.gradient != nil {
			results[i] = t.slope(s.Slopes[i], x, x.gradient)
		}
	}
	return results
}

// hostStep is step for a user's own op, a way in or out of the program, or a kind that has no kernel here.
func (t *translation) hostStep(s op.Step) (results []*array) {
	run := t.machine.host.Kernel(s.Op, s.Backward)
	in, out, dOut := t.arrays(s.In), []*array(nil), t.array(s.DOut)
	places := s.Out
	if s.Backward {
		out, places = t.arrays(s.Out), s.DIn
	}
	for _, a := range places {
		results = append(results, nil)
		if a != nil && a.Type != op.Foreign {
			results[len(results)-1] = &array{value: &value{size: a.Size()}, shape: a.Shape}
		}
	}
	t.onHost = t.callHost(results, slices.Concat(in, out, []*array{dOut}), func() error {
		if s.Backward {
			return run(&op.Call{In: copiesOf(in...), Out: copiesOf(out...), DOut: copiesOf(dOut)[0], DIn: copiesOf(results...), Slopes: s.Slopes})
		}
		return run(&op.Call{In: copiesOf(in...), Out: copiesOf(results...)})
	})
	return results
}

// callHost adds an instruction that runs on the host. Any of its arrays may be nil.
func (b *builder) callHost(outputs, inputs []*array, run func() error) *instruction {
	present := func(arrays []*array) []*value {
		return valuesOf(slices.DeleteFunc(slices.Clone(arrays), func(x *array) bool { return x == nil })...)
	}
	in := &instruction{kernel: host, outputs: present(outputs), inputs: present(inputs), run: run}
	b.add(in)
	return in
}

func copiesOf(arrays ...*array) (copies [][]float32) {
	for i, x := range arrays {
		if copies = append(copies, nil); x != nil {
			copies[i] = x.copy
		}
	}
	return copies
}
