package grid

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/synthetic"
	"github.com/liftcrf/liftcrf/internal/crfkernel"
	"github.com/liftcrf/liftcrf/stereo/kind"
	"github.com/liftcrf/liftcrf/trainer"
)

func TestPairwiseGradientAgainstFiniteDifferences(t *testing.T) {
	k := New(1, 0)
	edges, err := k.NewEdges(1)
	if err != nil {
		t.Fatal(err)
	}
	model := &kind.Model{Labels: 8, Edges: edges, Pairwise: kind.Pairwise{Weight: 0.3, Contrast: 5, Truncation: 4, Discount: 0.4}}
	task := &kind.Training{Model: model, Crop: kind.Size{Width: 7, Height: 5}, Pairs: synthetic.New(1, 1).Entries}
	// prepared sets the weights only after the sample has been drawn, as a trainer that loads ahead does.
	prepared := func(weights []float32) *trainer.Sample {
		sample, err := k.Sample(task, 0, 1)
		k.SetPairwiseWeights(model, weights)
		if err := errors.Join(err, sample.Prepare(t.Context())); err != nil {
			t.Fatal(err)
		}
		return sample
	}
	random := rand.New(rand.NewPCG(1, 2))
	truth, solution := make(crf.Labelling, 35), make(crf.Labelling, 35)
	for i := range truth {
		truth[i], solution[i] = random.Int32N(8), random.Int32N(3)
	}
	hinge := func(weights []float32) float64 {
		m := prepared(weights).Model(make([]float32, 35*8))
		return m.Energy(truth) - m.Energy(solution)
	}
	weights := k.PairwiseWeights(model)
	untrained := prepared(weights)
	pair, _ := task.Pairs[0].Read()
	if !slices.Equal(untrained.Model(make([]float32, 35*8)).Edges, term(model.Pairwise).edges((dataset.Augmentation{}).Crop(pair, 7, 5, 8, 1))) {
		t.Error("an edge network that has learnt nothing changes the edges")
	}
	for k := edgeWeights; k < len(weights); k++ {
		weights[k] += 0.05 * float32(random.NormFloat64())
	}
	gradient, err := prepared(weights).PairwiseGradient(truth, solution)
	if err != nil {
		t.Fatal(err)
	}
	for _, k := range []int{discountWeight, truncationWeight, 5, 440, 3000, len(weights) - 20, len(weights) - 2, len(weights) - 1} {
		const step = 1e-3
		above, below := slices.Clone(weights), slices.Clone(weights)
		above[k], below[k] = above[k]+step, below[k]-step
		if want := (hinge(above) - hinge(below)) / (2 * step); math.Abs(float64(gradient[k])-want) > 0.01+0.02*math.Abs(want) {
			t.Errorf("weight %d has the gradient %v, and finite differences give %v", k, gradient[k], want)
		}
	}
}

// A distance that is not convex up to its cap would cost TRW-S the square of the labels.
func TestEveryLearnedDistanceKeepsMessagesLinear(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		p := term{Truncation: 14 * random.Float64(), Discount: random.Float64()}
		distance := crf.DistanceFunc(32, func(a, b int) float32 { return float32(p.distance(a, b)) })
		if !crfkernel.NewDistance(crfkernel.Lanes, distance).Stepped {
			t.Fatalf("%+v has the profile %v", p, distance.Profile())
		}
	}
}
