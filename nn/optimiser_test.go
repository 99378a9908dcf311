package nn

import (
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// descend takes the steps from first up to last on a small network, each with a random gradient of its own.
func descend(t *testing.T, n *Network, o *Optimiser, first, last uint64) *Network {
	if n == nil {
		n = must(New(Architecture{2, []Layer{{2, 3, 1, None}}}, 1))
	}
	for step := first; step < last; step++ {
		random := rand.New(rand.NewPCG(step, 0))
		for i := range n.gradient {
			n.gradient[i] += float32(random.NormFloat64())
		}
		if err := n.Step(o); err != nil {
			t.Fatal(err)
		}
	}
	return n
}

// A stockParameter is weights with their gradient, as Gorgonia's solvers take them.
type stockParameter struct{ weights, gradient []float32 }

func (p stockParameter) Value() gorgonia.Value { return tensor.New(tensor.WithBacking(p.weights)) }

func (p stockParameter) Grad() (gorgonia.Value, error) {
	return tensor.New(tensor.WithBacking(p.gradient)), nil
}

func TestOptimisersMatchGorgonias(t *testing.T) {
	rate := gorgonia.WithLearnRate(0.01)
	for ours, stock := range map[*Optimiser]gorgonia.Solver{NewAdam(): gorgonia.NewAdamSolver(rate), NewSGD(0.8): gorgonia.NewMomentum(rate, gorgonia.WithMomentum(0.8))} {
		ours.SetRate(0.01)
		adapted := &Optimiser{order: 1, update: func(weights, gradient, _ []float32, _ float64, _ int64) {
			if err := stock.Step([]gorgonia.ValueGrad{stockParameter{weights, gradient}}); err != nil {
				t.Fatal(err)
			}
		}}
		got, want := descend(t, nil, ours, 0, 20).Weights(), descend(t, nil, adapted, 0, 20).Weights()
		if !floats.EqualApprox(widen(got), widen(want), 1e-5) {
			t.Errorf("got %v, but %T gives %v", got, stock, want)
		}
	}
}

func TestClippingShortensOnlyALongerGradient(t *testing.T) {
	n := descend(t, nil, nil, 0, 0)
	for norm, want := range map[float64][]float32{2.5: {1.5, -2}, 5: {3, -4}, 9: {3, -4}} {
		copy(n.gradient, []float32{3, -4})
		if n.Clip(norm); !slices.Equal(n.gradient[:2], want) {
			t.Errorf("clipping to %v gives %v", norm, n.gradient)
		}
	}
	n.ZeroGradient()
	if n.Clip(1); !n.GradientIsFinite() {
		t.Errorf("clipping zeros gives %v", n.gradient)
	}
}

func TestARestoredOptimiserGoesOnExactly(t *testing.T) {
	for _, create := range []func() *Optimiser{NewAdam, func() *Optimiser { return NewSGD(0.9) }} {
		before, after := create(), create()
		n := descend(t, nil, before, 0, 3)
		if err := after.Restore(before.State()); err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(descend(t, n, after, 3, 6).Weights(), descend(t, nil, create(), 0, 6).Weights()) {
			t.Error("the weights differ from those of an unbroken run")
		}
		if must(New(Fast(), 1)).Step(after) == nil || after.Restore(OptimiserState{Steps: 1}) == nil {
			t.Error("a state that does not fit was accepted")
		}
	}
}
