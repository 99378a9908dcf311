package trainer

import (
	"context"
	"errors"
	"slices"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/nn"
)

// A PairwiseTask is a [Task] whose pairwise term has weights. Stage 2 learns them if [Config.PairwiseRate] is
// positive, from each sample's PairwiseGradient.
type PairwiseTask interface {
	Task

	// PairwiseWeights returns a copy of the weights. It is empty if this model has none.
	PairwiseWeights() []float32

	// SetPairwiseWeights takes the nearest weights that are allowed.
	SetPairwiseWeights(weights []float32)
}

// A pairwiseLearner moves the pairwise weights, with an Adam of their own. Those of a plain Task are empty.
type pairwiseLearner struct {
	task      PairwiseTask
	optimiser nn.Optimiser
	gradient  []float32
}

func newPairwiseLearner(task Task, c Config) (pairwiseLearner, error) {
	p := pairwiseLearner{optimiser: nn.NewAdam()}
	if owner, ok := task.(PairwiseTask); ok && len(owner.PairwiseWeights()) > 0 {
		p.task = owner
		owner.SetPairwiseWeights(owner.PairwiseWeights()) // as a checkpoint would
	}
	if c.PairwiseRate > 0 {
		if p.task == nil {
			return p, errors.New("pairwise_rate is set, but the pairwise term has no weights")
		}
		p.gradient = make([]float32, len(p.task.PairwiseWeights()))
	}
	return p, nil
}

func (p *pairwiseLearner) step(rate float64) error {
	weights := p.task.PairwiseWeights()
	p.optimiser.SetRate(rate)
	err := nn.Update(p.optimiser, weights, p.gradient)
	p.task.SetPairwiseWeights(weights)
	return err
}

// addPairwiseGradient adds the subgradient by the pairwise weights, times scale, to gradient.
//
// That needs a true label at every node. As in a latent structured SVM, a second solve completes the truth. It adds the
// loss to the energy where the first took it away, which makes the hinge a ramp (Do et al., 2008). Clamping the nodes
// instead would turn each stray measurement into a spike, and teach the edges to allow spikes.
// The second solve overwrites m's unaries, which are loss-augmented.
func addPairwiseGradient(ctx context.Context, gradient []float32, m *crf.Model, s *Sample, solver crf.Solver, solution crf.Labelling, scale float32) error {
	margins := make([]float32, m.Labels())
	for i, truth := range s.Truth {
		if truth == Unknown {
			continue
		}
		s.Loss(i, margins)
		_, costs := m.Node(i)
		for label, margin := range margins {
			costs[label] += 2 * margin
		}
	}
	latent, err := solver.Solve(ctx, m, nil)
	if err != nil {
		return err
	}
	own, err := s.PairwiseGradient(latent.Labelling, solution)
	if err == nil && slices.ContainsFunc(own, notFinite) {
		err = errors.New("the pairwise term's gradient is not finite; try a lower pairwise_rate")
	}
	for k, g := range own {
		gradient[k] += scale * g
	}
	return err
}
