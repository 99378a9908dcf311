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
	parameters map[*gorgonia.Node]string                         // leaves that have their own memory
	loads      map[*gorgonia.Node]func(dst []float32, first int) // leaves whose rows a function fills

	arrays  map[*gorgonia.Node]*op.Array
	foreign map[*gorgonia.Node]gorgonia.Value // during a run, what stock ops have given that is not float32
}

// compile returns the program that computes the results.
func (c *compiler) compile(results gorgonia.Nodes) *op.Program {
	c.arrays, c.foreign = map[*gorgonia.Node]*op.Array{}, map[*gorgonia.Node]gorgonia.Value{}
	var computed gorgonia.Nodes
	for _, x := range inOrder(results) {
		f, _ := x.Op().(*forward)
		_, isPart := x.Op().(*part)
		switch {
		case f != nil && isView(f.op.Kind):
			input := c.arrays[children(x)[0]]
			c.arrays[x] = &op.Array{Format: formatOf(x), Parameter: input.Parameter, Of: input.Owner()}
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
	program := &op.Program{Results: c.lookUp(results)}
	for _, x := range computed {
		program.Steps = append(program.Steps, c.step(x))
	}
	offsets, size := op.Place(slices.Collect(slices.Chunk(program.Steps, 1)), program.Results, (*op.Array).Size)
	for _, a := range c.arrays {
		a.Offset = offsets[a.Owner()]
	}
	program.Size = size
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

func (c *compiler) lookUp(nodes gorgonia.Nodes) (found []*op.Array) {
	for _, x := range nodes {
		found = append(found, c.arrays[x])
	}
	return found
}

// step returns the step that computes a node.
func (c *compiler) step(x *gorgonia.Node) op.Step {
	inputs := children(x)
	switch o := x.Op().(type) {
	case *backward:
		step := op.Step{Op: o.of.op, Backward: true, DIn: c.lookUp(o.parts), Slopes: o.slopes}
		step.DOut, step.In, step.Out = sorted(o, c.lookUp(inputs))
		return step
	case *forward:
		return op.Step{Op: o.op, In: c.lookUp(inputs), Out: c.lookUp(o.outputs)}
	}
	stock := &op.Op{Name: x.Name(), Kind: c.stockKind(x, inputs), In: formatsOf(inputs), Out: []op.Format{formatOf(x)}}
	return op.Step{Op: stock, In: c.lookUp(inputs), Out: []*op.Array{c.arrays[x]}}
}

// stockKind returns the kind of a node that no layer has made.
func (c *compiler) stockKind(x *gorgonia.Node, inputs gorgonia.Nodes) op.Kind {
	if load := c.loads[x]; load != nil {
		return op.Host{Rows: load, Forward: func(call *op.Call) error {
			load(call.Out[0], 0)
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
