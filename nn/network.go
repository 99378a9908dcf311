// Package nn holds the networks that give a CRF its unaries.
//
// A [Design] is ordinary code that composes layers on a Gorgonia graph: the methods of [Graph], stock Gorgonia ops,
// and any [Op] of your own. An [Architecture] is the design of a chain of convolutions. A [Network] is a design with
// weights. It builds the graph for each size of input, lets Gorgonia differentiate it, and compiles it to a list of
// ops. Those run on all cores, in memory that is reused as soon as no op needs it.
//
// A network collects gradients from [Network.Minimise], [Network.CrossEntropy], [Network.Backpropagate] and
// [Network.BackpropagateHeads] until [Network.Step] hands them to an [Optimiser]. A [File] stores it as safetensors.
//
// Results depend on the [Device], the instruction set and the [Arithmetic], and never on the number of threads.
package nn

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/liftcrf/liftcrf/nn/internal/cpu"
	"github.com/liftcrf/liftcrf/nn/internal/gpu"
	"github.com/liftcrf/liftcrf/nn/internal/layer"
	"github.com/liftcrf/liftcrf/nn/internal/op"
)

// A Network is a [Design] with weights. It is not safe for concurrent use.
type Network struct {
	design            Design
	parameters        []Parameter
	index             map[string]int // of each parameter's name
	weights, gradient []float32

	passes     map[passKey]*pass
	replicas   []*Network
	budget     int
	machine    cpu.Machine
	gpu        *accelerator // if not nil, it runs every pass
	predictor  op.Backend   // if not nil, it runs the passes that have no gradient
	inIntegers bool         // it is the result of [Network.InIntegers]
	entries    []layer.Entry
	unaries    []float32
}

// A Parameter is a named part of a network's weights.
type Parameter struct {
	Name             string
	Shape            []int
	Values, Gradient []float32 // parts of [Network.Weights] and [Network.Gradient]

	start Initialiser
}

// isFilter reports whether the parameter is a matrix, with a row for each output. Biases are not, nor are factors that are broadcast.
func (p Parameter) isFilter() bool { return len(p.Shape) > 1 && p.Shape[0]*p.Shape[1] > 1 }

// NewNetwork returns a network with first weights that depend on the seed alone. The design must not change afterwards.
func NewNetwork(d Design, seed uint64) (*Network, error) {
	n, err := declared(d)
	if err != nil {
		return nil, err
	}
	n.allocate()
	random := rand.New(rand.NewPCG(seed, 0))
	for _, p := range n.parameters {
		if p.start != nil {
			p.start(p.Values, random)
		}
	}
	return n, nil
}

// CountWeights returns how many weights a network of the design has, and allocates none.
func CountWeights(d Design) (int, error) {
	n, err := declared(d)
	if err != nil {
		return 0, err
	}
	return n.WeightCount(), nil
}

// declared returns a network that knows its parameters, and has no memory for them yet.
func declared(d Design) (*Network, error) {
	if d == nil {
		return nil, errors.New("nn: a network needs a design")
	}
	n := &Network{design: d, index: map[string]int{}, passes: map[passKey]*pass{}, budget: defaultBudget}
	g, err := n.build(nil, [2]int{})
	if err != nil {
		return nil, err
	}
	if len(g.heads) == 0 || len(n.parameters) == 0 {
		return nil, errors.New("nn: a network needs a head and a parameter")
	}
	return n, nil
}

func (n *Network) declare(name string, start Initialiser, shape []int) {
	size := 1.0
	for _, length := range shape {
		size *= float64(max(length, 0))
	}
	if len(shape) == 0 || size < 1 || size > math.MaxUint32 {
		panic(fmt.Errorf("nn: the parameter %s cannot have the shape %v", name, shape))
	}
	n.index[name] = len(n.parameters)
	n.parameters = append(n.parameters, Parameter{Name: name, Shape: slices.Clone(shape), start: start})
}

// WeightCount returns the number of weights.
func (n *Network) WeightCount() (count int) {
	for _, p := range n.parameters {
		count += sizeOf(p.Shape)
	}
	return count
}

func (n *Network) allocate() {
	n.weights, n.gradient = make([]float32, n.WeightCount()), make([]float32, n.WeightCount())
	from := 0
	for i := range n.parameters {
		p := &n.parameters[i]
		to := from + sizeOf(p.Shape)
		p.Values, p.Gradient, from = n.weights[from:to:to], n.gradient[from:to:to], to
	}
}

// Design returns what the network was made from.
func (n *Network) Design() Design { return n.design }

// Parameters returns copies of the parameters, in the order in which the design first uses them.
func (n *Network) Parameters() (copies []Parameter) {
	_ = n.fetch()
	for _, p := range n.parameters {
		copies = append(copies, Parameter{Name: p.Name, Shape: slices.Clone(p.Shape), Values: slices.Clone(p.Values), Gradient: slices.Clone(p.Gradient)})
	}
	return copies
}

// Weights returns a copy of the weights: one parameter after another.
// A chain has each layer's filter, as [output][input][row][column], and then its bias.
func (n *Network) Weights() []float32 {
	_ = n.fetch()
	return slices.Clone(n.weights)
}

// Gradient returns a copy of the gradient that has been collected since the last Step, laid out like Weights.
func (n *Network) Gradient() []float32 {
	_ = n.fetch()
	return slices.Clone(n.gradient)
}

// SetWeights replaces the weights, which are laid out as [Network.Weights] gives them.
func (n *Network) SetWeights(weights []float32) error {
	err := fill(n.weights, weights)
	if err == nil {
		n.weightsChanged()
	}
	return err
}

// SetGradient replaces the gradient, such as by its sum over several processes.
func (n *Network) SetGradient(gradient []float32) error {
	if err := fill(n.gradient, gradient); err != nil || n.gpu == nil {
		return err
	}
	return n.gpu.Write(gpu.Gradient, gradient)
}

func fill(own, given []float32) error {
	if len(given) != len(own) {
		return fmt.Errorf("nn: the network has %d weights, and was given %d numbers", len(own), len(given))
	}
	copy(own, given)
	return nil
}

// GradientIsFinite reports whether the gradient is free of NaN and infinities.
func (n *Network) GradientIsFinite() bool {
	if n.gpu != nil {
		return n.gpu.GradientIsFinite()
	}
	return layer.Finite(n.gradient)
}

// ZeroGradient discards the gradient that has been collected.
func (n *Network) ZeroGradient() {
	if n.gpu != nil {
		n.gpu.ZeroGradient()
	}
	clear(n.gradient)
}

// SameDesign reports whether two networks have the same design and settings, so that one can take the other's weights.
func (n *Network) SameDesign(other *Network) bool {
	return sameDesign(n.design, other.design) && len(n.weights) == len(other.weights)
}

// Multiplications counts those of the convolutions in a forward pass, by their definition.
// It stands in for time where no clock may decide.
func (n *Network) Multiplications(in Input) (int64, error) {
	if err := in.check(); err != nil {
		return 0, err
	}
	in.Outside = 0 // changes no count, and would need a pass of its own
	p, err := n.pass(wholeBand(in), readout{}, false)
	if err != nil {
		return 0, err
	}
	var count int64
	for _, s := range p.Steps {
		if _, ok := s.Kind.(op.Convolution); ok {
			count += int64(s.Out[0].Size()) * int64(sizeOf(s.In[1].Shape[1:])+1)
		}
	}
	return count, nil
}
