package nn

import (
	"errors"
	"fmt"
	"hash"
	"hash/fnv"
	"slices"

	"github.com/chewxy/hm"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/liftcrf/liftcrf/nn/internal/op"
)

var (
	_ gorgonia.SDOp = (*forward)(nil)
	_ gorgonia.Op   = (*backward)(nil)
	_ gorgonia.SDOp = (*part)(nil)
)

// A signature is what Gorgonia asks of every op.
type signature struct {
	name   string // unique in the graph, because Gorgonia merges nodes that hash alike
	result op.Format
	inputs []hm.Type
}

// scalar is the format of a loss, and of a node that stands only for its parts.
var scalar = op.Format{Shape: []int{1}, Type: op.Float32}

func (g *Graph) signature(name string, result op.Format, inputs gorgonia.Nodes) signature {
	g.ops++
	s := signature{name: fmt.Sprintf("%s #%d", name, g.ops), result: result}
	for _, x := range inputs {
		s.inputs = append(s.inputs, x.Type())
	}
	return s
}

func (s *signature) Type() hm.Type {
	result := gorgonia.TensorType{Dims: len(s.result.Shape), Of: tensor.Float32}
	if s.result.Type == op.Int32 {
		result.Of = tensor.Int32
	}
	return hm.NewFnType(append(slices.Clip(s.inputs), result)...)
}

func (s *signature) InferShape(...gorgonia.DimSizer) (tensor.Shape, error) {
	return slices.Clone(s.result.Shape), nil
}

func (s *signature) Hashcode() uint32 {
	h := fnv.New32a()
	s.WriteHash(h)
	return h.Sum32()
}

func (s *signature) WriteHash(h hash.Hash) { h.Write([]byte(s.name)) }
func (s *signature) Arity() int            { return len(s.inputs) }
func (s *signature) ReturnsPtr() bool      { return false }
func (s *signature) CallsExtern() bool     { return false }
func (s *signature) OverwritesInput() int  { return -1 }
func (s *signature) String() string        { return s.name }

// The Do methods serve Gorgonia's own machines, and allocate their results.

func (f *forward) Do(inputs ...gorgonia.Value) (gorgonia.Value, error) {
	f.results = allocated(f.op.Out)
	err := f.graph.network.machine.Kernel(f.op, false)(&op.Call{In: numbersOfEach(inputs), Out: f.results})
	return valueOf(f.results[0], f.result), err
}

func (b *backward) Do(needs ...gorgonia.Value) (gorgonia.Value, error) {
	b.results = allocated(b.of.op.In)
	call := &op.Call{DIn: b.results, Slopes: b.slopes}
	call.DOut, call.In, call.Out = sorted(b, numbersOfEach(needs))
	return valueOf([]float32{0}, scalar), b.of.graph.network.machine.Kernel(b.of.op, true)(call)
}

func (p *part) Do(...gorgonia.Value) (gorgonia.Value, error) {
	return valueOf((*p.results)[p.index], p.result), nil
}

func allocated(formats []op.Format) (arrays [][]float32) {
	for _, f := range formats {
		arrays = append(arrays, make([]float32, f.Size()))
	}
	return arrays
}

// valueOf returns an array as Gorgonia's own ops take it.
func valueOf(data []float32, f op.Format) gorgonia.Value {
	if len(f.Shape) == 0 {
		return gorgonia.NewF32(data[0])
	}
	return tensor.New(tensor.WithShape(f.Shape...), tensor.WithBacking(data))
}

func formatOf(x *gorgonia.Node) op.Format {
	if p, ok := x.Op().(*part); ok {
		return p.result
	} else if x.Dtype() != gorgonia.Float32 {
		return op.Format{Type: op.Foreign}
	}
	return op.Format{Shape: x.Shape(), Type: op.Float32}
}

func formatsOf(nodes gorgonia.Nodes) (formats []op.Format) {
	for _, x := range nodes {
		formats = append(formats, formatOf(x))
	}
	return formats
}

// numbers returns a value's numbers in row-major order, or nil if they are not float32.
func numbers(v gorgonia.Value) []float32 {
	if t, ok := v.(*tensor.Dense); ok {
		v = t.Materialize() // of a slice or a transpose
	}
	if x, ok := v.Data().(float32); ok {
		return []float32{x}
	}
	data, _ := v.Data().([]float32)
	return data
}

func numbersOfEach(values []gorgonia.Value) (arrays [][]float32) {
	for _, v := range values {
		arrays = append(arrays, numbers(v))
	}
	return arrays
}

// children returns a node's inputs, in order.
func children(x *gorgonia.Node) (inputs gorgonia.Nodes) {
	if x.Op() == nil || x.Op().Arity() == 0 {
		return nil
	}
	for each := x.Graph().From(x.ID()); each.Next(); {
		inputs = append(inputs, each.Node().(*gorgonia.Node))
	}
	return inputs
}

// isStockSum reports whether a node is Gorgonia's own sum of two arrays of one shape, which is also how it adds up
// the gradients of a node with several consumers. A graph holds each expression once, so asking for that sum again tells.
func isStockSum(x *gorgonia.Node, inputs gorgonia.Nodes) bool {
	fits := func(y *gorgonia.Node) bool { return isArray(y) && slices.Equal(y.Shape(), x.Shape()) }
	if len(inputs) != 2 || !fits(inputs[0]) || !fits(inputs[1]) {
		return false
	}
	sum, err := gorgonia.Add(inputs[0], inputs[1])
	return err == nil && sum == x
}

// differentiate adds the gradient of root with respect to those of the parameters that have one. The seed is that of root itself.
func differentiate(root, seed *gorgonia.Node, parameters gorgonia.Nodes) (varying, gradients gorgonia.Nodes, err error) {
	reached := map[*gorgonia.Node]bool{}
	var visit func(x *gorgonia.Node)
	visit = func(x *gorgonia.Node) {
		reached[x] = true
		if op, ok := x.Op().(gorgonia.SDOp); ok {
			inputs := children(x)
			for i, varies := range op.DiffWRT(len(inputs)) {
				if varies && !reached[inputs[i]] {
					visit(inputs[i])
				}
			}
		}
	}
	visit(root)
	varying = slices.DeleteFunc(slices.Clone(parameters), func(p *gorgonia.Node) bool { return !reached[p] })
	if len(varying) == 0 {
		return nil, nil, errors.New("nn: no parameter affects the heads")
	}
	gradients, err = gorgonia.Backpropagate(gorgonia.Nodes{root}, gorgonia.Nodes{seed}, varying)
	return varying, gradients, err
}
