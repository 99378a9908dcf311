package trainer

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/liftcrf/liftcrf/crf"
)

// potts is stripes with a learned weight on its edges.
type potts struct {
	*stripes
	weight float32
}

func (p *potts) PairwiseWeights() []float32           { return []float32{p.weight} }
func (p *potts) SetPairwiseWeights(weights []float32) { p.weight = max(weights[0], 0) }

func (p *potts) Sample(item int, seed uint64) (*Sample, error) {
	sample, err := p.stripes.Sample(item, seed)
	var edges []crf.Edge
	sample.Model = func(unaries []float32) *crf.Model {
		edges = p.grid.Edges(func(_, _ int) float32 { return p.weight })
		return &crf.Model{Nodes: len(sample.Truth), Unary: unaries, Grid: p.grid, Edges: edges, Distance: crf.Potts(classes)}
	}
	sample.PairwiseGradient = func(truth, solution crf.Labelling) ([]float32, error) {
		var cuts int32
		for _, e := range edges {
			cuts += min(truth[e.From]^truth[e.To], 1) - min(solution[e.From]^solution[e.To], 1)
		}
		return []float32{float32(cuts)}, nil
	}
	return sample, err
}

func TestPairwiseSubgradientWithSparseTruth(t *testing.T) {
	task := &potts{newStripes(t, crf.Grid{Width: 3, Height: 2}), 0.03}
	task.edit = func(_ int, s *Sample) { s.Truth[1], s.Truth[3] = Unknown, Unknown }
	// The ramp loss: the least energy with the loss added, less the least with the loss taken away.
	definition := func(weight float32, seed uint64) float64 {
		sample, _ := (&potts{task.stripes, weight}).Sample(0, seed)
		unaries, _ := task.network.Unaries(t.Context(), sample.Input, nil)
		energy := func(wrong float32) float64 {
			m := sample.Model(slices.Clone(unaries))
			for k := range m.Unary {
				if truth := sample.Truth[k/classes]; truth != Unknown && truth != int32(k%classes) {
					m.Unary[k] += wrong
				}
			}
			best, _ := bruteForce{}.Solve(t.Context(), m, nil)
			return best.Energy
		}
		return (energy(0.3) - energy(-0.3)) / 4
	}
	var moved bool
	for seed := range uint64(6) {
		sample, _ := task.Sample(0, seed)
		step := &Step{Network: task.network, Sample: sample, Scale: 1, Solver: bruteForce{}, Base: bruteForce{}, PairwiseGradient: []float32{0}}
		if _, err := PairwiseSVM(t.Context(), step); err != nil {
			t.Fatal(err)
		}
		if want := (definition(0.0301, seed) - definition(0.0299, seed)) / 2e-4; math.Abs(float64(step.PairwiseGradient[0])-want) > 0.01 {
			t.Errorf("seed %d: the subgradient is %v, and finite differences give %v", seed, step.PairwiseGradient[0], want)
		}
		moved = moved || step.PairwiseGradient[0] != 0
	}
	if !moved {
		t.Error("every subgradient is 0")
	}
}

func TestBlocksMakeBothSolves(t *testing.T) {
	for level, want := range map[string]bool{"blocks2": true, "blocks4": true, "top1": false} {
		task, inBlocks := &potts{newStripes(t, small), 0}, true
		c := testConfig(t, 0, level+":1")
		c.PairwiseRate = 1e-6
		c.Objective = func(ctx context.Context, s *Step) (float64, error) {
			s.Sample.PairwiseGradient = func(latent, _ crf.Labelling) ([]float32, error) {
				for i, label := range latent {
					x, y := i%small.Width, i/small.Width
					inBlocks = inBlocks && label == latent[y/2*2*small.Width+x/2*2]
				}
				return []float32{0}, nil
			}
			return PairwiseSVM(ctx, s)
		}
		if train(t, task, c); inBlocks != want {
			t.Errorf("at the level %s, that the completed truth is constant in each block is %v", level, inBlocks)
		}
	}
}

func TestThePairwiseTermLearnsAndResumes(t *testing.T) {
	c := testConfig(t, 2, "unpruned:2,cross-entropy:1,ground:1")
	c.PairwiseRate, c.Optimiser = 0.02, "muon"
	unbroken, resumed := &potts{newStripes(t, small), 0}, &potts{newStripes(t, small), 0}
	if train(t, unbroken, c); unbroken.weight < 0.05 {
		t.Errorf("noisy stripes need smoothing, but the weight has only grown to %v", unbroken.weight)
	}
	for trainer := newTrainer(t, resumed, c); errors.Is(trainer.Run(t.Context(), func(Progress) error { return errPause }), errPause); {
		resumed = &potts{newStripes(t, small), 0}
		trainer = reopen(t, trainer, resumed)
	}
	if resumed.weight != unbroken.weight || !slices.Equal(resumed.network.Weights(), unbroken.network.Weights()) {
		t.Errorf("resumed after every step, the weight is %v and not %v", resumed.weight, unbroken.weight)
	}
	if _, err := New(newStripes(t, small), c); err == nil {
		t.Error("a task without pairwise weights takes a pairwise rate")
	}
}
