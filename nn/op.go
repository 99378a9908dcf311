package nn

import (
	"errors"
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/liftcrf/liftcrf/nn/internal/op"
)

// An Op is a function of your own on arrays, with its gradient. [Graph.Apply] makes it a node.
// It declares what it needs, so that the network can reuse all other memory.
type Op struct {
	Name  string // for error messages
	Shape []int  // of the output

	// Forward writes all of Out, from In.
	Forward func(c *Call) error

	// Backward writes all of each DIn that is not nil, from DOut. If Backward is nil, no gradient passes through the op.
	Backward func(c *Call) error

	// NeedsInputs and NeedsOutput say that Backward reads In and Out. Otherwise those are nil there.
	NeedsInputs, NeedsOutput bool

	// InPlace says that Forward also works if Out is the memory of In[0].
	InPlace bool
}

// A Call holds an [Op]'s arrays, in row-major order. They belong to the network, and are valid until the op returns.
// Those to be written hold arbitrary numbers.
type Call struct {
	In  [][]float32
	Out []float32

	// DOut and DIn are the loss's gradients with respect to Out and In.
	DOut []float32
	DIn  [][]float32
}

// Apply returns the node for an op of some inputs.
func (g *Graph) Apply(own Op, inputs ...*gorgonia.Node) *gorgonia.Node {
	if len(inputs) == 0 || own.Forward == nil || len(own.Shape) == 0 || slices.Min(own.Shape) < 1 {
		panic(fmt.Errorf("nn: the op %q needs inputs, a Forward, and a shape of positive sizes; its shape is %v", own.Name, own.Shape))
	}
	for _, x := range inputs {
		shapeOf(x)
	}
	calling := func(f func(*Call) error) func(*op.Call) error {
		return func(c *op.Call) error {
			return f(&Call{In: c.In, Out: append(c.Out, nil)[0], DOut: c.DOut, DIn: c.DIn})
		}
	}
	traits := op.Traits{NeedsInputs: own.NeedsInputs, NeedsOutputs: own.NeedsOutput, InPlace: own.InPlace}
	if own.Backward != nil {
		traits.Varying = op.All
	}
	return g.apply(own.Name, op.Host{Own: traits, Forward: calling(own.Forward), Backward: calling(own.Backward)}, own.Shape, inputs...)
}

// apply returns the node of an op with one output.
func (g *Graph) apply(name string, kind op.Kind, shape []int, inputs ...*gorgonia.Node) *gorgonia.Node {
	return g.applyAll(name, kind, []op.Format{{Shape: slices.Clone(shape), Type: op.Float32}}, inputs...)[0]
}

// applyAll returns a node for each output of an op.
func (g *Graph) applyAll(name string, kind op.Kind, outputs []op.Format, inputs ...*gorgonia.Node) gorgonia.Nodes {
	f := &forward{signature: g.signature(name, outputs[0], inputs), graph: g, op: &op.Op{Name: name, Kind: kind, In: formatsOf(inputs), Out: outputs}}
	f.outputs = gorgonia.Nodes{gorgonia.Must(gorgonia.ApplyOp(f, inputs...))}
	for i := 1; i < len(outputs); i++ {
		f.outputs = append(f.outputs, g.part(f.outputs[0], &f.results, i, outputs[i]))
	}
	return f.outputs
}

// A forward is the Gorgonia op of a forward step. Its own result is the step's first output.
type forward struct {
	signature
	graph   *Graph
	op      *op.Op
	outputs gorgonia.Nodes
	results [][]float32 // where a Gorgonia machine runs it
}

// A backward is that of a backward step. Its inputs are DOut, and then those of In and Out that it needs.
type backward struct {
	signature
	of      *forward
	inputs  gorgonia.Nodes // of the forward step
	parts   gorgonia.Nodes // their gradients
	slopes  []op.Activation
	results [][]float32
}

// Gorgonia's ops have one result. So any other is the result of a part, whose input is the op's node.
type part struct {
	signature
	results *[][]float32
	index   int
}

func (g *Graph) part(of *gorgonia.Node, results *[][]float32, index int, f op.Format) *gorgonia.Node {
	return gorgonia.Must(gorgonia.ApplyOp(&part{g.signature("part", f, gorgonia.Nodes{of}), results, index}, of))
}

func (*part) DiffWRT(int) []bool { return []bool{false} }

func (*part) SymDiff(gorgonia.Nodes, *gorgonia.Node, *gorgonia.Node) (gorgonia.Nodes, error) {
	return nil, errors.New("nn: only an op's first output has a gradient")
}

func (f *forward) DiffWRT(inputs int) []bool {
	varies := make([]bool, inputs)
	for i := range varies {
		varies[i] = i < f.op.Kind.Traits().Varying
	}
	return varies
}

func (f *forward) SymDiff(inputs gorgonia.Nodes, output, gradient *gorgonia.Node) (gorgonia.Nodes, error) {
	g, traits := f.graph, f.op.Kind.Traits()
	if _, isView := f.op.Kind.(op.View); isView {
		return gorgonia.Nodes{g.Reshape(gradient, inputs[0].Shape()...)}, nil
	}
	gradient = f.throughActivation(output, gradient)
	passed := slices.Repeat(gorgonia.Nodes{gradient}, traits.Passes)
	if len(passed) == len(inputs) {
		return passed, nil
	}
	needs := gorgonia.Nodes{gradient}
	if traits.NeedsInputs {
		needs = append(needs, inputs...)
	}
	if traits.NeedsOutputs {
		needs = append(needs, f.outputs...)
	}
	b := &backward{signature: g.signature("gradient of "+f.op.Name, scalar, needs), of: f, inputs: inputs, slopes: make([]op.Activation, len(inputs))}
	node := gorgonia.Must(gorgonia.ApplyOp(b, needs...))
	for i, format := range f.op.In {
		b.parts = append(b.parts, g.part(node, &b.results, i, format))
	}
	return append(passed, b.parts[len(passed):]...), nil
}

// throughActivation returns the gradient from before the op's activation. If the whole gradient comes from one op,
// and that op is able to, it applies the slope as it writes.
func (f *forward) throughActivation(output, gradient *gorgonia.Node) *gorgonia.Node {
	activation := f.op.Kind.Traits().Activation
	if activation == "" {
		return gradient
	}
	if p, ok := gradient.Op().(*part); ok {
		if b := children(gradient)[0].Op().(*backward); b.of.op.Kind.Traits().TakesSlopes && b.inputs[p.index] == output {
			b.slopes[p.index] = activation
			return gradient
		}
	}
	return f.graph.apply("slope of "+f.op.Name, op.Slope{Activation: activation}, output.Shape(), output, gradient)
}

// sorted returns the places of what a backward's inputs stand for.
func sorted[T *op.Array | []float32](b *backward, needs []T) (dOut T, in, out []T) {
	traits := b.of.op.Kind.Traits()
	if traits.NeedsInputs {
		in = needs[1:][:len(b.inputs)]
	}
	if traits.NeedsOutputs {
		out = needs[1+len(in):]
	}
	return needs[0], in, out
}
