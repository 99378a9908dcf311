package vote

import (
	"context"
	"math/rand/v2"

	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/stereo/kind"
	"github.com/liftcrf/liftcrf/trainer"
)

// An Example is evidence with the truth, which has its size.
type Example struct {
	Name string
	Evidence
	Truth *disparity.Map
}

// A Task trains a voter in a [trainer.Trainer]'s first stage, and has no second one; see [Task.NewTrainer].
// Its score is bad3: Network before the vote, and CRF after it.
type Task struct {
	Voter                *Voter
	Training, Validation []*Example
}

// Network implements [trainer.Task].
func (t *Task) Network() *nn.Network { return t.Voter.network }

// Items implements [trainer.Task].
func (t *Task) Items() int { return len(t.Training) }

// AddTo makes the voter one of a model's parts.
func (t *Task) AddTo(parts *kind.Parts) { parts.SetNetwork(Part, t.Voter.network) }

// NewTrainer returns a trainer whose objective is the vote's loss.
func (t *Task) NewTrainer(c trainer.Config) (*trainer.Trainer, error) {
	c.PretrainObjective = objective
	return trainer.New(t, c)
}

// Sample implements [trainer.Task]. It has no Target, and suits only the objective of [Task.NewTrainer].
func (t *Task) Sample(item int, seed uint64) (*trainer.Sample, error) {
	if err := t.Training[item].check(); err != nil {
		return nil, err
	}
	return t.Training[item].crop(rand.New(rand.NewPCG(seed, 0x766f7465))).sample(), nil
}

// Validate implements [trainer.Task].
func (t *Task) Validate(ctx context.Context) (*trainer.Score, error) {
	var before, after disparity.Score
	for _, e := range t.Validation {
		corrected, err := t.Voter.Vote(ctx, e.Evidence)
		if err != nil {
			return nil, err
		}
		score, err := disparity.Compare(e.Disparity, e.Truth)
		if err != nil {
			return nil, err
		}
		before.Add(score)
		score, _ = disparity.Compare(corrected, e.Truth) // of the same size
		after.Add(score)
	}
	if after.Pixels == 0 {
		return nil, nil
	}
	return &trainer.Score{Network: float64(before.Bad(3)), CRF: float64(after.Bad(3))}, nil
}
