package gpu

import (
	"fmt"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/nn/internal/op"
)

// A value is some numbers on the device, which one instruction writes, or which are part of the state.
type value struct {
	size   int
	offset int // negative in the state; in the arena, it is set last
	writer *instruction
	reader *instruction // the last
	shared bool         // it is read outside its writer's job
	copy   []float32    // on the host, during a run in which a step there reads or writes it
}

func (v *value) inState() bool { return v.offset < 0 }

// An instruction is work for one kernel, cut into a piece for each group of threads.
type instruction struct {
	kernel          kernel
	opcode          opcode
	outputs, inputs []*value
	arguments       []int
	pieces          int
	items           int  // in each piece, for the kernel rows
	local           bool // each piece reads only that piece of its inputs
	run             func() error
	stage           int // it runs after all instructions of earlier stages

	job *job
}

// An array is a value with a shape.
type array struct {
	*value
	shape    []int
	gradient *array // so far, while a tape is played
}

// A builder collects instructions. Its methods that have a gradient also write a tape, so that ops need define only their forward step.
type builder struct {
	instructions []*instruction
	known        map[string]*instruction // by what they compute
	stage        int
	tape         tape
}

// A tape holds a function for each array, which takes its gradient back to those that it was made from.
type tape []func()

func newBuilder() *builder { return &builder{known: map[string]*instruction{}} }

func sizeOf(shape []int) int { return op.Format{Shape: shape}.Size() }

func ceil(a, b int) int { return (a + b - 1) / b }

func bits(x float32) int { return int(int32(math.Float32bits(x))) }

func flag(set bool) int {
	if set {
		return 1
	}
	return 0
}

func valuesOf(arrays ...*array) (values []*value) {
	for _, x := range arrays {
		values = append(values, x.value)
	}
	return values
}

// as returns the same numbers with another shape. No gradient passes to x.
func (x *array) as(shape ...int) *array { return &array{value: x.value, shape: shape} }

// with returns x's shape, with another size along an axis.
func (x *array) with(axis, size int) []int {
	return slices.Replace(slices.Clone(x.shape), axis, axis+1, size)
}

// around returns the products of the sizes before and after an axis.
func (x *array) around(axis int) (outer, inner int) {
	return sizeOf(x.shape[:axis]), sizeOf(x.shape[axis+1:])
}

func (x *array) lastAxis() int { return len(x.shape) - 1 }

// add appends an instruction whose outputs are set.
func (b *builder) add(in *instruction) {
	in.stage = max(in.stage, b.stage)
	for _, v := range in.outputs {
		v.writer = in
	}
	b.instructions = append(b.instructions, in)
}

// emit returns an instruction's outputs, which have these shapes. What has been computed before is not computed again.
func (b *builder) emit(in *instruction, shapes ...[]int) (outputs []*array) {
	key := fmt.Sprint(in.kernel, in.opcode, in.inputs, in.arguments, shapes)
	if b.known[key] == nil {
		for _, shape := range shapes {
			in.outputs = append(in.outputs, &value{size: sizeOf(shape)})
		}
		b.known[key] = in
		b.add(in)
	}
	for i, v := range b.known[key].outputs {
		outputs = append(outputs, &array{value: v, shape: shapes[i]})
	}
	return outputs
}

// inRows returns an instruction of the kernel rows, with an item for each number of a shape. It has a piece for each row of that.
// The work falls into so many equal blocks, of which each reads only that block of each input.
func inRows(o opcode, shape []int, blocks int, inputs []*array, arguments ...int) *instruction {
	pieces := 1
	for _, size := range shape[:len(shape)-1] {
		if pieces == 1 {
			pieces = size
		}
	}
	return &instruction{
		kernel: rows, opcode: o, inputs: valuesOf(inputs...), arguments: arguments,
		pieces: pieces, items: sizeOf(shape) / pieces, local: blocks%pieces == 0,
	}
}

// compute returns the one output of [inRows].
func (b *builder) compute(o opcode, shape []int, blocks int, inputs []*array, arguments ...int) *array {
	return b.emit(inRows(o, shape, blocks, inputs, arguments...), shape)[0]
}

// derived returns y, and notes how its gradient goes back.
func (b *builder) derived(y *array, back func(d *array)) *array {
	b.tape = append(b.tape, func() {
		if y.gradient != nil {
			back(y.gradient)
		}
	})
	return y
}

// pass adds to x's gradient.
func (b *builder) pass(x, d *array) {
	d = d.as(x.shape...)
	if x.gradient != nil {
		d = b.plus(x.gradient, d)
	}
	x.gradient = d
}
