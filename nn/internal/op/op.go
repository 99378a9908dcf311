// Package op describes a network's computation as data: a list of ops, and a place in memory for each array.
//
// Package nn makes a [Program] from a Gorgonia graph. A back end runs it, by mapping each [Kind] to its kernels.
package op

import (
	"cmp"
	"slices"
)

// A Type is that of an array's elements.
type Type string

// The types. All but the last take four bytes.
const (
	Float32 Type = "float32"
	Int32   Type = "int32"
	Words   Type = "words"   // a byte for each of four channels
	Foreign Type = "foreign" // any other that a stock Gorgonia op gives; a program has no memory for it
)

// A Format is an array without its numbers, which lie in row-major order.
type Format struct {
	Shape []int
	Type  Type
}

// Size returns the number of elements.
func (f Format) Size() int {
	size := 1
	for _, n := range f.Shape {
		size *= n
	}
	return size
}

// An Op is a function from some arrays to one or more others. Only its first output has a gradient.
type Op struct {
	Name    string // for error messages
	Kind    Kind
	In, Out []Format
}

// A Kind says what an op computes. Its fields are the op's attributes.
type Kind interface{ Traits() Traits }

// Traits are what differentiating a kind, and planning its memory, must know of it.
type Traits struct {
	Varying int // so many of the first inputs have a gradient
	Passes  int // to so many of those it passes unchanged, with no kernel

	NeedsInputs, NeedsOutputs bool // in the backward step

	InPlace         bool // the first output may be the memory of the first input
	GradientInPlace bool // each input's gradient may be that input's memory

	Activation  Activation // that the op ends with; its backward step gets the gradient from before it
	TakesSlopes bool       // the backward step can take each gradient back through its input's activation too
}

// All stands for any number of inputs.
const All = 1 << 30

// An Activation is "relu", "tanh", or empty for none.
type Activation string

// An Array is a format with a place in memory.
type Array struct {
	Format
	Parameter string // the parameter that it is, if any
	Offset    int    // otherwise, where it starts in the program's memory, in elements
	Of        *Array // if it is a view, the array whose memory it shares
}

// Owner returns the array of which a is a view, or a itself.
func (a *Array) Owner() *Array { return cmp.Or(a.Of, a) }

// A Step runs an op forward, from In to Out, or backward, from DOut to DIn. Arrays that it does not need are nil.
type Step struct {
	*Op
	Backward     bool
	In, Out, DIn []*Array
	DOut         *Array
	Slopes       []Activation // of each input, where the step is to take the gradient back through it
}

// Reads returns the arrays that the step reads.
func (s Step) Reads() []*Array {
	reads := s.In
	if s.Backward {
		reads = slices.Concat(s.In, s.Out, []*Array{s.DOut})
	}
	return slices.DeleteFunc(slices.Clone(reads), func(a *Array) bool { return a == nil })
}

// Writes returns the arrays that the step writes. A gradient that nothing needs is nil.
func (s Step) Writes() []*Array {
	if s.Backward {
		return s.DIn
	}
	return s.Out
}

// A Program is some steps, which share one piece of memory.
type Program struct {
	Steps   []Step
	Results []*Array // which keep their numbers when the steps have run
	Size    int      // of the memory, in elements
}

// A Call holds the numbers of a step's arrays, in the host's memory. Those of an Int32 array are its bits.
type Call struct {
	In, Out, DIn [][]float32
	DOut         []float32
	Slopes       []Activation
}

// Host is the one kind that is code: a user's own op, a stock Gorgonia op, or a way in or out of the program.
type Host struct {
	Own               Traits
	Forward, Backward func(c *Call) error

	// Rows, if not nil, writes some rows of what Forward gives, from the row first on. Several threads may call it at once.
	Rows func(dst []float32, first int)
}

// Traits implements [Kind].
func (k Host) Traits() Traits { return k.Own }
