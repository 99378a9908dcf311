package trainer

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/liftcrf/liftcrf/nn"
)

const (
	checkpointVersion = 1
	stateKey          = "trainer"
	momentsKey        = "optimiser.moments"

	pairwiseKey        = "pairwise.weights"
	pairwiseMomentsKey = "pairwise.moments"
)

type checkpoint struct {
	Version        int   `json:"version"`
	OptimiserSteps int64 `json:"optimiser_steps"`
	PairwiseSteps  int64 `json:"pairwise_steps,omitempty"`
	state
}

// Checkpoint returns the run's state, to be encoded before training goes on. The caller may add metadata.
func (t *Trainer) Checkpoint() (nn.File, error) {
	optimiser, pairwise := t.optimiser.State(), t.pairwise.optimiser.State()
	extra := map[string][]float32{momentsKey: optimiser.Moments}
	if t.pairwise.task != nil {
		extra[pairwiseKey], extra[pairwiseMomentsKey] = t.pairwise.task.PairwiseWeights(), pairwise.Moments
	}
	text, err := json.Marshal(checkpoint{Version: checkpointVersion, OptimiserSteps: optimiser.Steps, PairwiseSteps: pairwise.Steps, state: t.state})
	return nn.File{Network: t.network, Metadata: map[string]string{stateKey: string(text)}, Extra: extra}, err
}

// Restore continues from a checkpoint of a run with the same task and settings.
func (t *Trainer) Restore(file nn.File) error {
	var c checkpoint
	err := json.Unmarshal([]byte(file.Metadata[stateKey]), &c)
	switch {
	case c.Version > checkpointVersion:
		return fmt.Errorf("the checkpoint has format version %d, and this liftcrf reads up to %d: upgrade liftcrf", c.Version, checkpointVersion)
	case err != nil || c.Version < 1:
		return errors.New("it is not a training checkpoint")
	case !t.network.SameDesign(file.Network):
		return errors.New("the checkpoint is of another network")
	case c.Position < 0 || c.Position > len(t.plan.epochs) || c.Tally.Steps < 0:
		return errors.New("the checkpoint lies outside this run's schedule")
	}
	optimiser := t.newOptimiser()
	if err := optimiser.Restore(nn.OptimiserState{Steps: c.OptimiserSteps, Moments: file.Extra[momentsKey]}); err != nil {
		return err
	}
	if t.pairwise.task != nil {
		weights := file.Extra[pairwiseKey]
		if len(weights) != len(t.pairwise.task.PairwiseWeights()) {
			return errors.New("the checkpoint is of another pairwise term")
		}
		if err := t.pairwise.optimiser.Restore(nn.OptimiserState{Steps: c.PairwiseSteps, Moments: file.Extra[pairwiseMomentsKey]}); err != nil {
			return err
		}
		t.pairwise.task.SetPairwiseWeights(weights)
	}
	if tuned, ok := t.task.(tunedTask); ok && c.Tuning != nil {
		if err := tuned.SetTuning(c.Tuning); err != nil {
			return err
		}
	}
	t.optimiser, t.level, t.state = optimiser, nil, c.state
	return t.network.SetWeights(file.Network.Weights())
}
