package trainer

import (
	"errors"

	"github.com/liftcrf/liftcrf/nn"
)

type pairwiseTask interface {
	PairwiseWeights() []float32
	SetPairwiseWeights(weights []float32)
}

// A pairwiseLearner moves the pairwise weights, with an Adam of their own. Those of a plain Task are empty.
type pairwiseLearner struct {
	task      pairwiseTask
	optimiser *nn.Optimiser
	gradient  []float32
}

func newPairwiseLearner(task Task, c Config) (pairwiseLearner, error) {
	p := pairwiseLearner{optimiser: nn.NewAdam()}
	if owner, ok := task.(pairwiseTask); ok && len(owner.PairwiseWeights()) > 0 {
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
