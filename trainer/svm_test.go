package trainer

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/nn"
)

// bruteForce tries every labelling.
type bruteForce struct{}

func (bruteForce) Solve(_ context.Context, m *crf.Model, _ crf.Labelling) (crf.Result, error) {
	x := make(crf.Labelling, m.Nodes)
	best := crf.NewResult(m, slices.Clone(x))
	for code := range int(math.Pow(classes, float64(m.Nodes))) {
		for i := range x {
			x[i], code = int32(code%classes), code/classes
		}
		if m.Energy(x) < best.Energy {
			best = crf.NewResult(m, slices.Clone(x))
		}
	}
	return best, nil
}

func TestSubgradientAgainstFiniteDifferences(t *testing.T) {
	task := newStripes(t, crf.Grid{Width: 3, Height: 2})
	sample, _ := task.Sample(0, 7)
	network := task.network
	// The hinge loss from its definition: max over x of loss(x) + E(truth) - E(x), for each node.
	definition := func() float64 {
		unaries, err := network.Unaries(t.Context(), sample.Input, nil)
		if err != nil {
			t.Fatal(err)
		}
		m := sample.Model(unaries)
		truthEnergy := m.Energy(sample.Truth)
		for k := range unaries {
			if int32(k%classes) != sample.Truth[k/classes] {
				unaries[k] -= 0.3
			}
		}
		worst, _ := bruteForce{}.Solve(t.Context(), m, nil)
		return (truthEnergy - worst.Energy) / float64(m.Nodes)
	}

	loss, err := StructuredSVM(t.Context(), &Step{Network: network, Sample: sample, Scale: 1, Solver: bruteForce{}})
	if want := definition(); err != nil || want < 0.1 || math.Abs(loss-want) > 1e-6 {
		t.Fatalf("the loss is %v, %v; want %v", loss, err, want)
	}
	const step = 2e-3
	weights := network.Weights()
	for k, got := range network.Gradient() {
		was := weights[k]
		at := func(weight float32) float64 {
			weights[k] = weight
			_ = network.SetWeights(weights)
			return definition()
		}
		above, below := at(was+step), at(was-step)
		weights[k] = was
		if want := (above - below) / (2 * step); math.Abs(float64(got)-want) > 1e-4+0.01*math.Abs(want) {
			t.Errorf("weight %d has the subgradient %v, and finite differences give %v", k, got, want)
		}
	}
}

func TestOnlyLabelsThatTheLossMindsHaveAGradient(t *testing.T) {
	sample := &Sample{Input: nn.Input{Labels: 3}, Truth: crf.Labelling{Unknown, 2, 2, 2}}
	sample.Loss = func(_ int, margins []float32) { copy(margins, []float32{1, 0, 0}) } // it forgives an error of one
	solution := crf.Labelling{0, 2, 1, 0}
	want := []nn.Entry{{Pixel: 3, Label: 2, Value: 1}, {Pixel: 3, Label: 0, Value: -1}}
	if got := subgradient(complete(sample, solution), solution); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
