package nn

import (
	"cmp"
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/liftcrf/liftcrf/nn/internal/op"
)

// A compiler turns the nodes of a graph into the steps of a program.
type compiler struct {
	parameters map[*gorgonia.Node]string              // leaves that have their own memory
	loads      map[*gorgonia.Node]func(dst []float32) // leaves that a function fills

	arrays  map[*gorgonia.Node]*op.Array
	values  map[*gorgonia.Node]*value         // a view shares that of its input
	foreign map[*gorgonia.Node]gorgonia.Value // during a run, what stock ops have given that is not float32
}

// compile returns the program that computes the results.
func (c *compiler) compile(results gorgonia.Nodes) *op.Program {
	c.arrays, c.values, c.foreign = map[*gorgonia.Node]*op.Array{}, map[*gorgonia.Node]*value{}, map[*gorgonia.Node]gorgonia.Value{}
	var computed gorgonia.Nodes
	for _, x := range inOrder(results) {
		f, _ := x.Op().(*forward)
		_, isPart := x.Op().(*part)
		switch {
		case f != nil && isView(f.op.Kind):
			input := children(x)[0]
			c.arrays[x], c.values[x] = &op.Array{Format: formatOf(x), Parameter: c.arrays[input].Parameter}, c.values[input]
		case f != nil: // it writes all its outputs, whether or not they are read
			c.declare(f.outputs...)
			computed = append(computed, x)
		case isPart || c.parameters[x] != "":
			c.declare(x)
		default:
			c.declare(x)
			computed = append(computed, x)
		}
	}
	program := &op.Program{}
	var uses []use
	for _, x := range computed {
		step, use := c.step(x)
		program.Steps, uses = append(program.Steps, step), append(uses, use)
	}
	program.Size = place(uses, lookUp(c.values, results))
	for x, v := range c.values {
		if v.block != nil {
			c.arrays[x].Offset = v.block.offset
		}
	}
	return program
}

func isView(kind op.Kind) bool {
	_, is := kind.(op.View)
	return is
}

func (c *compiler) declare(nodes ...*gorgonia.Node) {
	for _, x := range nodes {
		if c.arrays[x] == nil {
			c.arrays[x] = &op.Array{Format: formatOf(x), Parameter: c.parameters[x]}
			c.values[x] = &value{size: c.arrays[x].Size()}
		}
	}
}

// inOrder returns the nodes that the results depend on, each after its inputs, and otherwise in the order of their making.
func inOrder(results gorgonia.Nodes) (nodes gorgonia.Nodes) {
	seen := map[*gorgonia.Node]bool{}
	var visit func(xs gorgonia.Nodes)
	visit = func(xs gorgonia.Nodes) {
		for _, x := range xs {
			if !seen[x] {
				seen[x] = true
				visit(children(x))
				nodes = append(nodes, x)
			}
		}
	}
	visit(results)
	needed := slices.SortedStableFunc(slices.Values(nodes), func(a, b *gorgonia.Node) int { return cmp.Compare(a.ID(), b.ID()) })
	nodes = nil
	clear(seen)
	visit(needed)
	return nodes
}

func lookUp[T op.Array | value](table map[*gorgonia.Node]*T, nodes gorgonia.Nodes) (found []*T) {
	for _, x := range nodes {
		found = append(found, table[x])
	}
	return found
}

// step returns the step that computes a node, and how it uses memory.
func (c *compiler) step(x *gorgonia.Node) (op.Step, use) {
	inputs := children(x)
	reads, u := lookUp(c.arrays, inputs), use{reads: lookUp(c.values, inputs)}
	if b, ok := x.Op().(*backward); ok {
		step := op.Step{Op: b.of.op, Backward: true, DIn: lookUp(c.arrays, b.parts), Slopes: b.slopes}
		step.DOut, step.In, step.Out = sorted(b, reads)
		u.writes = lookUp(c.values, b.parts)
		if step.Kind.Traits().GradientInPlace {
			u.mayOverwrite = lookUp(c.values, b.inputs)
		}
		return step, u
	}
	step, outputs := op.Step{In: reads}, gorgonia.Nodes{x}
	if f, ok := x.Op().(*forward); ok {
		step.Op, outputs = f.op, f.outputs
	} else {
		step.Op = &op.Op{Name: x.Name(), Kind: c.stockKind(x, inputs), In: formatsOf(inputs), Out: formatsOf(outputs)}
	}
	step.Out, u.writes = lookUp(c.arrays, outputs), lookUp(c.values, outputs)
	if step.Kind.Traits().InPlace {
		u.mayOverwrite = u.reads[:1]
	}
	return step, u
}

// stockKind returns the kind of a node that no layer has made.
func (c *compiler) stockKind(x *gorgonia.Node, inputs gorgonia.Nodes) op.Kind {
	if load := c.loads[x]; load != nil {
		return op.Host{Forward: func(call *op.Call) error {
			load(call.Out[0])
			return nil
		}}
	}
	if isStockSum(x, inputs) {
		return op.Combine{Operation: op.Plus}
	}
	return op.Host{Forward: func(call *op.Call) error { return c.runStock(x, inputs, call) }}
}

// runStock computes a node that Gorgonia's own functions made. It copies the result, which may share its inputs' memory.
func (c *compiler) runStock(x *gorgonia.Node, inputs gorgonia.Nodes, call *op.Call) (err error) {
	v := x.Value()
	if x.Op() != nil {
		arguments := make([]gorgonia.Value, len(inputs))
		for i, in := range inputs {
			arguments[i] = c.foreign[in]
			if call.In[i] != nil {
				arguments[i] = valueOf(call.In[i], formatOf(in))
			}
		}
		v, err = x.Op().Do(arguments...)
	}
	switch {
	case err != nil:
		return fmt.Errorf("nn: %v: %w", x.Op(), err)
	case v == nil:
		return fmt.Errorf("nn: the node %s has no value; make it with Image or Parameter, or give it one", x.Name())
	case call.Out[0] == nil:
		c.foreign[x] = v
		return nil
	}
	data := numbers(v)
	if len(data) != len(call.Out[0]) {
		return fmt.Errorf("nn: %s gave %d numbers for the shape %v", x.Name(), len(data), x.Shape())
	}
	copy(call.Out[0], data)
	return nil
}
