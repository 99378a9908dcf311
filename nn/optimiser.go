package nn

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/nn/internal/gpu"
	"github.com/liftcrf/liftcrf/nn/internal/kernel"
)

// An Optimiser turns gradients into steps. Its rate starts at 0.001, and is not part of its state.
type Optimiser struct {
	state  OptimiserState
	rate   float64
	order  int // moments for each weight
	update func(weights, gradient, moments []float32, rate float64, step int64)

	rule gpu.Rule     // update, for a device
	home *accelerator // if not nil, it has the moments, and state has only old ones
}

// An OptimiserState is all that an Optimiser carries from one step to the next.
type OptimiserState struct {
	Steps   int64
	Moments []float32 // for each weight in turn; empty before the first step
}

// NewAdam returns Adam (Kingma and Ba, 2015) with β₁ = 0.9, β₂ = 0.999 and ε = 1e-8.
func NewAdam() *Optimiser {
	return &Optimiser{rate: initialRate, order: 2, update: adam, rule: adamRule}
}

const beta1, beta2, epsilon = 0.9, 0.999, 1e-8

var adamRule = gpu.Rule{Method: gpu.Adam, Beta1: beta1, Beta2: beta2, Epsilon: epsilon}

// corrected returns Adam's rate, and its factor on the root of the second moment.
func corrected(rate float64, step int64) (size, unbias float32) {
	return float32(rate / (1 - math.Pow(beta1, float64(step)))), float32(1 / math.Sqrt(1-math.Pow(beta2, float64(step))))
}

func adam(weights, gradient, moments []float32, rate float64, step int64) {
	size, unbias := corrected(rate, step)
	for i, g := range gradient {
		mean, square := flush(beta1*moments[2*i]+(1-beta1)*g), flush(beta2*moments[2*i+1]+(1-beta2)*g*g)
		moments[2*i], moments[2*i+1] = mean, square
		weights[i] -= size * mean / (float32(math.Sqrt(float64(square)))*unbias + epsilon)
	}
}

// NewSGD returns gradient descent with momentum: v = momentum·v + gradient, and weights -= rate·v.
func NewSGD(momentum float64) *Optimiser {
	rule := gpu.Rule{Method: gpu.SGD, Momentum: float32(momentum)}
	return &Optimiser{rate: initialRate, order: 1, rule: rule, update: func(weights, gradient, velocity []float32, rate float64, _ int64) {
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

// SetRate sets the learning rate of the next steps.
func (o *Optimiser) SetRate(rate float64) { o.rate = rate }

// State returns a copy of what the optimiser has learnt.
func (o *Optimiser) State() OptimiserState {
	_ = o.leave() // see Network.fetch
	return OptimiserState{o.state.Steps, slices.Clone(o.state.Moments)}
}

// Restore goes on from a state.
func (o *Optimiser) Restore(s OptimiserState) error {
	if s.Steps < 0 || len(s.Moments)%o.order != 0 || s.Steps > 0 && len(s.Moments) == 0 {
		return fmt.Errorf("nn: %d moments after %d steps are not a state of this optimiser", len(s.Moments), s.Steps)
	}
	if err := o.leave(); err != nil {
		return err
	}
	o.state = OptimiserState{s.Steps, slices.Clone(s.Moments)}
	return nil
}

// leave takes the moments back from a device, if they are on one. The optimiser may be nil.
func (o *Optimiser) leave() error {
	if o == nil || o.home == nil {
		return nil
	}
	if err := o.home.Read(gpu.Moments, o.state.Moments); err != nil {
		return err
	}
	o.home.optimiser, o.home = nil, nil
	return nil
}

// Step lets the optimiser apply the gradient that has been collected, and then zeroes that.
func (n *Network) Step(o *Optimiser) error {
	if n.gpu == nil {
		return Update(o, n.weights, n.gradient)
	}
	if o.home != n.gpu {
		if err := cmp.Or(n.gpu.optimiser.leave(), o.prepare(n.weights, n.gradient)); err != nil {
			return err
		}
		if err := n.gpu.Write(gpu.Moments, o.state.Moments); err != nil {
			return err
		}
		n.gpu.optimiser, o.home = o, n.gpu
	}
	rates := gpu.Rates{Rate: float32(o.rate)}
	rates.AdamRate, rates.Unbias = corrected(o.rate, o.state.Steps+1)
	if err := n.gpu.Update(o.rule, rates); err != nil {
		return err
	}
	o.state.Steps++
	return nil
}

// Decay takes a share from each filter's weights, as decoupled weight decay does (Loshchilov and Hutter, 2019).
func (n *Network) Decay(share float64) {
	if n.gpu != nil {
		_ = n.gpu.Update(gpu.Rule{Method: gpu.Decay}, gpu.Rates{Rate: float32(share)}) // see fetch
		return
	}
	for _, p := range n.parameters {
		if p.isFilter() {
			kernel.AddScaled(p.Values, -float32(share), p.Values)
		}
	}
}

// Clip shortens the gradient that has been collected to a Euclidean norm, if it is longer (Pascanu et al., 2013).
func (n *Network) Clip(norm float64) {
	if n.gpu != nil {
		_ = n.gpu.Update(gpu.Rule{Method: gpu.Clip}, gpu.Rates{Rate: float32(norm)}) // see fetch
		return
	}
	if factor := float32(norm / length(n.gradient)); factor < 1 {
		for i := range n.gradient {
			n.gradient[i] *= factor
		}
	}
}

func length(x []float32) float64 {
	var squares float64
	for _, v := range x {
		squares += float64(v) * float64(v)
	}
	return math.Sqrt(squares)
}

// Update is [Network.Step] for any weights.
func Update(o *Optimiser, weights, gradient []float32) error {
	if err := o.prepare(weights, gradient); err != nil {
		return err
	}
	o.state.Steps++
	o.update(weights, gradient, o.state.Moments, o.rate, o.state.Steps)
	clear(gradient)
	return nil
}

// prepare leaves the moments for some weights in the optimiser's state.
func (o *Optimiser) prepare(weights, gradient []float32) error {
	if len(o.state.Moments) == 0 {
		o.state.Moments = make([]float32, o.order*len(weights))
	}
	if len(o.state.Moments) != o.order*len(weights) || len(gradient) != len(weights) {
		return fmt.Errorf("nn: the optimiser is for %d weights, but there are %d, with a gradient of %d", len(o.state.Moments)/o.order, len(weights), len(gradient))
	}
	return o.leave()
}
