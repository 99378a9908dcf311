package nn

import (
	"fmt"
	"math"
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/liftcrf/liftcrf/nn/internal/kernel"
)

// An Optimiser is a Gorgonia solver whose learning rate can follow a schedule, and whose state can be saved.
// The rate starts at 0.001, and is not part of the state.
type Optimiser interface {
	gorgonia.Solver
	SetRate(rate float64)
	// State returns a copy of what the optimiser has learnt.
	State() OptimiserState
	Restore(OptimiserState) error
}

// An OptimiserState is all that an Optimiser carries from one step to the next.
type OptimiserState struct {
	Steps   int64
	Moments []float32 // for each weight in turn; empty before the first step
}

// NewAdam returns Adam (Kingma and Ba, 2015) with β₁ = 0.9, β₂ = 0.999 and ε = 1e-8.
func NewAdam() Optimiser { return &optimiser{rate: initialRate, order: 2, update: adam} }

func adam(weights, gradient, moments []float32, rate float64, step int64) {
	const beta1, beta2, epsilon = 0.9, 0.999, 1e-8
	size := float32(rate / (1 - math.Pow(beta1, float64(step))))
	unbias := float32(1 / math.Sqrt(1-math.Pow(beta2, float64(step))))
	for i, g := range gradient {
		mean, square := flush(beta1*moments[2*i]+(1-beta1)*g), flush(beta2*moments[2*i+1]+(1-beta2)*g*g)
		moments[2*i], moments[2*i+1] = mean, square
		weights[i] -= size * mean / (float32(math.Sqrt(float64(square)))*unbias + epsilon)
	}
}

// NewSGD returns gradient descent with momentum: v = momentum·v + gradient, and weights -= rate·v.
func NewSGD(momentum float64) Optimiser {
	return &optimiser{rate: initialRate, order: 1, update: func(weights, gradient, velocity []float32, rate float64, _ int64) {
		for i, g := range gradient {
			velocity[i] = flush(float32(momentum)*velocity[i] + g)
			weights[i] -= float32(rate) * velocity[i]
		}
	}}
}

const initialRate = 1e-3

// flush keeps the moments of a weight with no gradient from decaying into denormal numbers, which are slow.
func flush(x float32) float32 {
	const exponent, tiny = 0xff << 23, 24 << 23 // 2⁻¹⁰³
	if math.Float32bits(x)&exponent < tiny {
		return 0
	}
	return x
}

type optimiser struct {
	state  OptimiserState
	rate   float64
	order  int // moments for each weight
	size   int // the number of weights that a parameter must have, or 0 for any
	update func(weights, gradient, moments []float32, rate float64, step int64)
}

func (o *optimiser) SetRate(rate float64) { o.rate = rate }

func (o *optimiser) State() OptimiserState {
	return OptimiserState{o.state.Steps, slices.Clone(o.state.Moments)}
}

func (o *optimiser) Restore(s OptimiserState) error {
	if s.Steps < 0 || len(s.Moments)%o.order != 0 || s.Steps > 0 && len(s.Moments) == 0 {
		return fmt.Errorf("nn: %d moments after %d steps are not a state of this optimiser", len(s.Moments), s.Steps)
	}
	o.state = OptimiserState{s.Steps, slices.Clone(s.Moments)}
	return nil
}

// Step updates the values, which are float32 tensors, and zeroes their gradients, as Gorgonia's own solvers do.
func (o *optimiser) Step(model []gorgonia.ValueGrad) error {
	weights, gradients, count := make([][]float32, len(model)), make([][]float32, len(model)), 0
	for i, p := range model {
		gradient, err := p.Grad()
		if err != nil {
			return fmt.Errorf("nn: %w", err)
		}
		weights[i], _ = p.Value().Data().([]float32)
		gradients[i], _ = gradient.Data().([]float32)
		if weights[i] == nil || len(gradients[i]) != len(weights[i]) {
			return fmt.Errorf("nn: parameter %d and its gradient are not float32 tensors of one size", i)
		}
		if o.size > 0 && len(weights[i]) != o.size {
			return fmt.Errorf("nn: the optimiser is for networks of %d weights, and parameter %d has %d", o.size, i, len(weights[i]))
		}
		count += len(weights[i])
	}
	if len(o.state.Moments) == 0 {
		o.state.Moments = make([]float32, o.order*count)
	}
	if len(o.state.Moments) != o.order*count {
		return fmt.Errorf("nn: the optimiser's state is for %d weights, but there are %d", len(o.state.Moments)/o.order, count)
	}
	o.state.Steps++
	moments := o.state.Moments
	for i := range model {
		o.update(weights[i], gradients[i], moments, o.rate, o.state.Steps)
		clear(gradients[i])
		moments = moments[o.order*len(weights[i]):]
	}
	return nil
}

// Step lets the solver apply Gradient to Weights, and then zeroes Gradient.
func (n *Network) Step(solver gorgonia.Solver) error { return Update(solver, n.weights, n.gradient) }

// Decay takes a share from each filter's weights, as decoupled weight decay does (Loshchilov and Hutter, 2019).
func (n *Network) Decay(share float64) {
	for _, p := range n.parameters {
		if p.isFilter() {
			kernel.AddScaled(p.Values, -float32(share), p.Values)
		}
	}
}

// Update is [Network.Step] for any weights.
func Update(solver gorgonia.Solver, weights, gradient []float32) error {
	if err := solver.Step([]gorgonia.ValueGrad{valueGrad{dense(weights, []int{len(weights)}), dense(gradient, []int{len(gradient)})}}); err != nil {
		return err
	}
	clear(gradient)
	return nil
}

type valueGrad struct{ value, gradient *tensor.Dense }

func (p valueGrad) Value() gorgonia.Value         { return p.value }
func (p valueGrad) Grad() (gorgonia.Value, error) { return p.gradient, nil }
