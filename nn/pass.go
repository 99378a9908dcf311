package nn

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/liftcrf/liftcrf/nn/internal/cpu"
	"github.com/liftcrf/liftcrf/nn/internal/layer"
	"github.com/liftcrf/liftcrf/nn/internal/op"
)

// A readout is what a pass does with the network's heads. It is the last op of the graph.
type readout struct {
	heads       []string // none stands for all
	softmax     bool     // of the head Scores, through a layer.Match, so that a correlation's scores are never stored
	auxiliaries bool     // and of those too
	summed      bool     // the one head is the loss, so its gradient is known beforehand, and a device need not wait for the host
}

var (
	softmaxOfScores = readout{heads: []string{Scores}, softmax: true}
	sumOfLoss       = readout{heads: []string{Loss}, summed: true}
)

// A pass is the network compiled for one readout of inputs of one size: forward, and in training backward too.
type pass struct {
	*op.Program
	executable op.Executable // nil until it runs

	heads     []string
	shapes    [][]int           // of the heads
	softmaxes []softmax         // the head's, and then the auxiliaries'
	gradients map[int]*op.Array // by the parameter's index

	// These are set for one run. In prediction read sees the heads, and in training it also writes their gradients.
	band  band
	read  func(c *op.Call) error
	scale float32 // the gradient of a summed head
}

// A softmax is one of those in a readout.
type softmax struct {
	match    layer.Match // without its data
	from, to int         // among the readout's inputs
	weight   float32
}

type passKey struct {
	images                 string // their names and sizes
	level                  string
	labels, first, outside int
	margins                [2]int
	readout                string
	training               bool
}

// mostPasses bounds the compiled passes that a network keeps. They are small, and compiling one takes about a millisecond.
const mostPasses = 64

// pass returns the pass for a band.
func (n *Network) pass(b band, r readout, training bool) (*pass, error) {
	in := b.input()
	key := passKey{in.sizes(), in.Level, in.Labels, in.FirstLabel, in.Outside, b.margins, fmt.Sprint(r), training}
	if p := n.passes[key]; p != nil {
		return p, nil
	}
	g, err := n.build(&in, b.margins)
	if err != nil {
		return nil, err
	}
	p, err := g.compile(r, training)
	if err != nil {
		return nil, err
	}
	if len(n.passes) == mostPasses {
		clear(n.passes)
	}
	n.passes[key], g.in = p, nil // the ops keep the graph, which must not keep the images
	return p, nil
}

func (g *Graph) compile(r readout, training bool) (p *pass, err error) {
	defer recoverAs(&err)
	n := g.network
	p = &pass{gradients: map[int]*op.Array{}}
	c := compiler{parameters: map[*gorgonia.Node]string{}, loads: map[*gorgonia.Node]func([]float32, int){}}
	var root, seed *gorgonia.Node
	if r.summed {
		root = g.head(Loss)
		seed = g.variable("gradient of the loss", root.Shape()...)
		c.loads[seed] = p.loadScale
	}
	results := gorgonia.Nodes{p.addReadout(g, r, training && !r.summed)}
	if !r.summed { // the readout is the loss, and ignores the gradient that it is given
		root, seed = results[0], results[0]
	}
	var parameters gorgonia.Nodes
	for _, parameter := range n.parameters {
		if x := g.parameters[parameter.Name]; x != nil {
			parameters = append(parameters, x)
			c.parameters[x] = parameter.Name
		}
	}
	for name, x := range g.images {
		c.loads[x] = func(dst []float32, first int) { p.band.load(dst, name, first) }
	}
	var varying, gradients gorgonia.Nodes
	if training {
		if varying, gradients, err = differentiate(root, seed, parameters); err != nil {
			return nil, err
		}
	}
	p.Program = c.compile(append(results, gradients...))
	for k, x := range varying {
		p.gradients[n.index[c.parameters[x]]] = c.arrays[gradients[k]]
	}
	return p, nil
}

func (p *pass) loadScale(dst []float32, _ int) {
	for i := range dst {
		dst[i] = p.scale
	}
}

func (g *Graph) head(name string) *gorgonia.Node {
	if g.heads[name] == nil {
		panic(fmt.Errorf("nn: the network has no head %q", name))
	}
	return g.heads[name]
}

// addReadout ends the graph with the op that calls p.read.
func (p *pass) addReadout(g *Graph, r readout, training bool) *gorgonia.Node {
	if p.heads = slices.Clone(r.heads); len(p.heads) == 0 {
		p.heads = slices.Sorted(maps.Keys(g.heads))
	}
	var inputs gorgonia.Nodes
	for _, name := range p.heads {
		inputs = append(inputs, g.head(name))
		p.shapes = append(p.shapes, g.head(name).Shape())
	}
	read := func(c *op.Call) error { return p.read(c) }
	kind := op.Host{Forward: read}
	if training {
		kind = op.Host{Own: op.Traits{Varying: op.All, NeedsInputs: true}, Forward: func(*op.Call) error { return nil }, Backward: read}
	}
	if r.softmax {
		inputs, kind.Own.GradientInPlace, kind.Own.TakesSlopes = p.addSoftmaxes(g, r), true, true
	}
	return g.apply("readout", kind, scalar.Shape, inputs...)
}

// addSoftmaxes returns the features that they read.
func (p *pass) addSoftmaxes(g *Graph, r readout) (inputs gorgonia.Nodes) {
	all := []auxiliary{{g.heads[Scores], 1}}
	if r.auxiliaries {
		all = append(all, g.auxiliaries...)
	}
	for _, a := range all {
		c := g.correlationOf(a.scores)
		if g.network.gpu != nil { // it computes the correlation, and the host only the softmax
			c = correlation{op.Correlate{Labels: c.kind.Labels}, gorgonia.Nodes{a.scores}}
		}
		if !slices.Equal(a.scores.Shape(), p.shapes[0]) {
			panic(fmt.Errorf("nn: auxiliary scores are %v, and the head %q is %v", a.scores.Shape(), Scores, p.shapes[0]))
		} else if c.kind.Labels != g.Labels() {
			panic(fmt.Errorf("nn: there are %d labels, but the head %q has %d channels", g.Labels(), Scores, c.kind.Labels))
		}
		p.softmaxes, inputs = append(p.softmaxes, softmax{cpu.Match(c.kind, formatsOf(c.inputs)), len(inputs), len(inputs) + len(c.inputs), a.weight}), append(inputs, c.inputs...)
	}
	return inputs
}

// reserved returns how much memory a pass takes at least. Large ones take the whole budget, of which they touch only their part.
// Otherwise each band that is a little larger than the last would need new memory.
func (n *Network) reserved(p *pass) int {
	if p.Size > n.budget/2 {
		return n.budget
	}
	return 0
}

// run takes a band through a pass. In training it adds the weights' gradient, unless it fails.
func (n *Network) run(ctx context.Context, b bandPass, read func(c *op.Call) error) (err error) {
	defer recoverAs(&err)
	p := b.pass
	p.band, p.read = b.band, read
	defer func() { p.band, p.read = band{}, nil }()
	n.load(p)
	if err = p.executable.Run(ctx, n.reserved(p)); err == nil {
		n.collect(p)
	}
	return err
}
