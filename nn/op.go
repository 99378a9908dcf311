package nn

import (
	"hash"
	"hash/fnv"
	"slices"

	"github.com/chewxy/hm"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// An op is a Gorgonia operation from flat vectors to a flat vector that it owns.
type op struct {
	// name must be unique in the graph, because Gorgonia merges nodes that hash alike.
	name   string
	result *tensor.Dense
	// compute fills the result from the values of the inputs.
	compute func(inputs []gorgonia.Value) error
	// varies says which inputs have a gradient, and derive returns its nodes, given that of the result.
	varies []bool
	derive func(gradient *gorgonia.Node) (gorgonia.Nodes, error)
}

var _ gorgonia.SDOp = (*op)(nil)

// apply adds the op to its inputs' graph.
func (o *op) apply(inputs ...*gorgonia.Node) (*gorgonia.Node, error) {
	if o.varies == nil {
		o.varies = make([]bool, len(inputs))
	}
	return gorgonia.ApplyOp(o, inputs...)
}

func vector(data []float32) *tensor.Dense {
	return tensor.New(tensor.WithShape(len(data)), tensor.WithBacking(data))
}

func numbers(v gorgonia.Value) []float32 { return v.(*tensor.Dense).Float32s() }

func (o *op) Do(inputs ...gorgonia.Value) (gorgonia.Value, error) { return o.result, o.compute(inputs) }

func (o *op) SymDiff(_ gorgonia.Nodes, _, gradient *gorgonia.Node) (gorgonia.Nodes, error) {
	return o.derive(gradient)
}

func (o *op) Type() hm.Type {
	return hm.NewFnType(slices.Repeat([]hm.Type{gorgonia.TensorType{Dims: 1, Of: tensor.Float32}}, o.Arity()+1)...)
}

func (o *op) InferShape(...gorgonia.DimSizer) (tensor.Shape, error) {
	return o.result.Shape().Clone(), nil
}

func (o *op) Hashcode() uint32 {
	h := fnv.New32a()
	o.WriteHash(h)
	return h.Sum32()
}

func (o *op) WriteHash(h hash.Hash) { h.Write([]byte(o.name)) }
func (o *op) Arity() int            { return len(o.varies) }
func (o *op) DiffWRT(int) []bool    { return o.varies }
func (o *op) ReturnsPtr() bool      { return false }
func (o *op) CallsExtern() bool     { return false }
func (o *op) OverwritesInput() int  { return -1 }
func (o *op) String() string        { return o.name }
