package nn

import (
	"cmp"
	"context"
	"fmt"
	"runtime"

	"gorgonia.org/gorgonia"

	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/layer"
)

// A head ends the graph. It gets the last feature map and, in training, returns the loss and replaces the map by its gradient.
type head func(features layer.Map) (float64, error)

// A graph is the network compiled for one band.
type graph struct {
	band      band
	images    layer.Map
	machine   gorgonia.VM
	gradients gorgonia.Nodes // of each layer's weights

	// The state of one run. Errors are kept here because Gorgonia's wrapping hides them from errors.Is.
	ctx  context.Context
	head head
	loss float64
	err  error
}

// run takes one band of the input through the layers and the head. In training it adds the weights' gradient.
func (n *Network) run(ctx context.Context, in Input, b band, h head) (loss float64, err error) {
	if n.graph == nil || n.graph.band != b {
		if n.graph, err = n.compile(b); err != nil {
			return 0, fmt.Errorf("nn: building the graph: %w", err)
		}
	}
	g := n.graph
	g.ctx, g.head, g.err = ctx, h, nil
	in.load(g.images)
	g.machine.Reset()
	err = g.machine.RunAll()
	g.ctx, g.head = nil, nil
	if err != nil {
		return 0, cmp.Or(g.err, err)
	}
	sum := n.gradient
	for _, node := range g.gradients {
		part := numbers(node.Value())
		for i, v := range part {
			sum[i] += v
		}
		sum = sum[len(part):]
	}
	return g.loss, nil
}

func (n *Network) compile(b band) (*graph, error) {
	shapes := n.shapes(b)
	starts, size := b.place(shapes)
	n.arena = buffer.Resize(n.arena, size)
	maps := make([]layer.Map, len(shapes))
	for i, s := range shapes {
		maps[i] = layer.Map{Shape: s, Data: n.arena[starts[i]:][:s.Len()]}
	}

	g, expressions := &graph{band: b, images: maps[0]}, gorgonia.NewGraph()
	variable := func(name string, data []float32) *gorgonia.Node {
		return gorgonia.NewVector(expressions, gorgonia.Float32, gorgonia.WithName(name), gorgonia.WithShape(len(data)), gorgonia.WithValue(vector(data)))
	}
	features := variable("images", maps[0].Data)
	var weights gorgonia.Nodes
	var err error
	for i, data := range n.architecture.split(n.weights) {
		weights = append(weights, variable(fmt.Sprint("weights ", i), data))
		if features, err = g.convolve(&n.workspace, n.convolutions[i], maps[i+1], maps[i], features, weights[i], i > 0); err != nil {
			return nil, err
		}
	}
	loss, err := g.finish(maps[len(maps)-1], features)
	if err != nil {
		return nil, err
	}
	if b.training {
		// The loss is the root, so it is its own seed: the head's gradient needs no factor.
		if g.gradients, err = gorgonia.Backpropagate(gorgonia.Nodes{loss}, gorgonia.Nodes{loss}, weights); err != nil {
			return nil, err
		}
	}
	g.machine = gorgonia.NewTapeMachine(expressions)
	// The machine's finalizer is for CUDA alone, and would keep it for ever, since its ops point back at g.
	runtime.SetFinalizer(g.machine, nil)
	return g, nil
}

// convolve adds a layer that takes x, which is laid out as in, to out. With propagate, x has a gradient too.
func (g *graph) convolve(s *layer.Workspace, c layer.Convolution, out, in layer.Map, x, weights *gorgonia.Node, propagate bool) (*gorgonia.Node, error) {
	forward := &op{name: "convolution by " + weights.Name(), result: vector(out.Data), varies: []bool{propagate, true}}
	forward.compute = func(v []gorgonia.Value) error {
		if g.err = g.ctx.Err(); g.err == nil {
			c.Forward(s, out, with(in, v[0]), numbers(v[1]))
		}
		return g.err
	}
	forward.derive = func(dOut *gorgonia.Node) (gorgonia.Nodes, error) {
		// One pass gives both gradients. It leaves that of x in x's place, where the second node finds it.
		gradient := make([]float32, weights.Shape().TotalSize())
		backward := &op{name: "gradient of " + weights.Name(), result: vector(gradient), compute: func(v []gorgonia.Value) error {
			c.Backward(s, with(out, v[0]), with(in, v[1]), numbers(v[2]), gradient, propagate)
			return nil
		}}
		dWeights, err := backward.apply(dOut, x, weights)
		if err != nil || !propagate {
			return gorgonia.Nodes{nil, dWeights}, err
		}
		dx, err := overwritten(in, dWeights, "gradient before "+weights.Name())
		return gorgonia.Nodes{dx, dWeights}, err
	}
	return forward.apply(x, weights)
}

// finish adds the head, and returns the loss.
func (g *graph) finish(last layer.Map, features *gorgonia.Node) (*gorgonia.Node, error) {
	loss := []float32{0}
	o := &op{name: "loss", result: vector(loss), varies: []bool{true}}
	o.compute = func(v []gorgonia.Value) error {
		g.loss, g.err = g.head(with(last, v[0]))
		loss[0] = float32(g.loss)
		return g.err
	}
	o.derive = func(seed *gorgonia.Node) (gorgonia.Nodes, error) {
		gradient, err := overwritten(last, seed, "gradient of the features")
		return gorgonia.Nodes{gradient}, err
	}
	return o.apply(features)
}

// overwritten adds a node for the gradient that the writer's op leaves in a map's place.
func overwritten(m layer.Map, writer *gorgonia.Node, name string) (*gorgonia.Node, error) {
	return (&op{name: name, result: vector(m.Data), compute: func([]gorgonia.Value) error { return nil }}).apply(writer)
}

// with returns a map of m's shape that holds v.
func with(m layer.Map, v gorgonia.Value) layer.Map {
	return layer.Map{Shape: m.Shape, Data: numbers(v)}
}
