package nn

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

func TestAChainsHeadAndItsGradient(t *testing.T) {
	a := Architecture{3, []Layer{{3, 5, 2, Tanh}, {1, 2, 1, Tanh}}}
	random := rand.New(rand.NewPCG(3, 4))
	image, upstream := randomImage(random, 9, 31, 3), randomImage(random, 9, 31, 2).Pix
	for _, budget := range []int{defaultBudget, 1} { // one band, and several
		n := must(New(a, 1))
		n.budget = budget
		weights := widen(n.weights)
		if got := must(n.Heads(t.Context(), Input{Left: image}))[Scores].Data; !floats.EqualApprox(widen(got), referenceFeatures(a, weights, image), 1e-4) {
			t.Error("the outputs differ from their definition")
		}
		err := n.BackpropagateHeads(t.Context(), Input{Left: image}, func(_, gradients map[string]Array) error {
			copy(gradients[Scores].Data, upstream)
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		for k, got := range n.gradient {
			at := func(step float64) float64 {
				weights[k] += step
				defer func() { weights[k] -= step }()
				return floats.Dot(referenceFeatures(a, weights, image), widen(upstream))
			}
			if want := (at(1e-5) - at(-1e-5)) / 2e-5; math.Abs(float64(got)-want) > 1e-3*(1+math.Abs(want)) {
				t.Fatalf("weight %d has the gradient %v, and finite differences give %v", k, got, want)
			}
		}
	}
}

func TestAnIdentityStartPassesFeaturesOn(t *testing.T) {
	a := Fast()
	n, image := must(New(a, 1)), randomImage(rand.New(rand.NewPCG(5, 6)), 12, 12, 3)
	likeness := func() float64 {
		first := referenceFeatures(Architecture{3, a.Layers[:1]}, widen(n.weights), image)
		return stat.Correlation(first, referenceFeatures(Architecture{3, a.Layers[:6]}, widen(n.weights), image), nil)
	}
	before := likeness()
	if n.StartNearIdentity(); before > 0.2 || likeness() < 0.6 {
		t.Errorf("the first and sixth layers correlate by %v, and without the start by %v", likeness(), before)
	}
}
