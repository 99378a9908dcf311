package nn

import (
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/liftcrf/liftcrf/nn/internal/kernel"
	"github.com/liftcrf/liftcrf/nn/internal/layer"
)

// An Op is a function on arrays, with its gradient. [Graph.Apply] makes it a node.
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

	activation      kernel.Finish // that Forward ends with; Backward gets the gradient from before it
	passesGradient  int           // to so many of the first inputs unchanged, without Backward
	gradientInPlace bool          // each DIn may be the memory of its In
	takesSlopes     bool          // Backward writes its DIn through Call.gradients
}

// A Call holds an [Op]'s arrays, in row-major order. They belong to the network, and are valid until the op returns.
// Those to be written hold arbitrary numbers.
type Call struct {
	In  [][]float32
	Out []float32

	// DOut and DIn are the loss's gradients with respect to Out and In.
	DOut []float32
	DIn  [][]float32

	activations []kernel.Finish // of each input, where the op is to take the gradient back through it
}

func (c *Call) gradients() (gradients []layer.Gradient) {
	for i, data := range c.DIn {
		gradients = append(gradients, layer.Gradient{Data: data, Activation: c.activations[i]})
	}
	return gradients
}

// Apply returns the node for an op of some inputs.
func (g *Graph) Apply(op Op, inputs ...*gorgonia.Node) *gorgonia.Node {
	if len(inputs) == 0 || op.Forward == nil || len(op.Shape) == 0 || slices.Min(op.Shape) < 1 {
		panic(fmt.Errorf("nn: the op %q needs inputs, a Forward, and a shape of positive sizes; its shape is %v", op.Name, op.Shape))
	}
	for _, x := range inputs {
		shapeOf(x)
	}
	return g.apply(op, inputs...)
}

func (g *Graph) apply(op Op, inputs ...*gorgonia.Node) *gorgonia.Node {
	return gorgonia.Must(gorgonia.ApplyOp(&forward{g.signature(op.Name, op.Shape, inputs), op, g}, inputs...))
}

// A forward is the Gorgonia op of an Op's Forward.
type forward struct {
	signature
	op    Op
	graph *Graph
}

// A backward is that of its Backward. Its inputs are DOut, and then those of In and Out that it needs.
// Gorgonia's ops have one result, so each DIn is the result of a part, whose input is the backward's node.
type backward struct {
	signature
	op          Op
	inputs      gorgonia.Nodes // of the forward op
	parts       gorgonia.Nodes
	activations []kernel.Finish
	results     [][]float32 // where a Gorgonia machine runs it
}

type part struct {
	signature
	of    *backward
	input int
}

func (f *forward) DiffWRT(inputs int) []bool {
	return slices.Repeat([]bool{f.op.Backward != nil || f.op.passesGradient > 0}, inputs)
}

func (f *forward) SymDiff(inputs gorgonia.Nodes, output, gradient *gorgonia.Node) (gorgonia.Nodes, error) {
	g, gradient := f.graph, f.throughActivation(output, gradient)
	passed := slices.Repeat(gorgonia.Nodes{gradient}, f.op.passesGradient)
	if len(passed) == len(inputs) {
		return passed, nil
	}
	needs := gorgonia.Nodes{gradient}
	if f.op.NeedsInputs {
		needs = append(needs, inputs...)
	}
	if f.op.NeedsOutput {
		needs = append(needs, output)
	}
	b := &backward{
		signature: g.signature("gradient of "+f.op.Name, []int{1}, needs),
		op:        f.op, inputs: inputs, activations: make([]kernel.Finish, len(inputs)),
	}
	node := gorgonia.Must(gorgonia.ApplyOp(b, needs...))
	for i, x := range inputs {
		p := &part{g.signature("part", x.Shape(), gorgonia.Nodes{node}), b, i}
		b.parts = append(b.parts, gorgonia.Must(gorgonia.ApplyOp(p, node)))
	}
	return append(passed, b.parts[len(passed):]...), nil
}

// throughActivation returns the gradient from before the op's activation. If the whole gradient comes from one op,
// and that op is able to, it applies the slope as it writes.
func (f *forward) throughActivation(output, gradient *gorgonia.Node) *gorgonia.Node {
	activation := f.op.activation
	if activation == kernel.Linear {
		return gradient
	}
	if p, ok := gradient.Op().(*part); ok && p.of.op.takesSlopes && p.of.inputs[p.input] == output {
		p.of.activations[p.input] = activation
		return gradient
	}
	return f.graph.apply(Op{Name: "slope of " + f.op.Name, Shape: output.Shape(), InPlace: true, Forward: func(c *Call) error {
		layer.Slope(activation, c.Out, c.In[0], c.In[1])
		return nil
	}}, output, gradient)
}

// call sorts the arrays of the backward's inputs into their places.
func (b *backward) call(needs, results [][]float32) *Call {
	c := &Call{DOut: needs[0], DIn: results, activations: b.activations}
	if b.op.NeedsInputs {
		c.In = needs[1 : 1+len(b.inputs)]
	}
	if b.op.NeedsOutput {
		c.Out = needs[len(needs)-1]
	}
	return c
}
