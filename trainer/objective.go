package trainer

import (
	"context"
	"errors"
	"slices"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/nn"
)

// An Objective is a loss to minimise. It returns the loss of one sample, and adds its gradient, times s.Scale,
// to the network's. For a sample that has nothing to learn from it returns [ErrNoTruth].
//
// It gets at the network through s.Network.Backpropagate, whose unaries are costs, -softmax(scores), or through
// s.Network.BackpropagateHeads. It must keep nothing between calls, or a resumed run would differ from an unbroken one.
type Objective func(ctx context.Context, s *Step) (loss float64, err error)

// ErrNoTruth makes the trainer skip a sample, and count it.
var ErrNoTruth = errors.New("the sample has no truth")

// A Step is what an [Objective] works on: one sample of a batch.
type Step struct {
	Network *nn.Network
	Sample  *Sample
	Scale   float32 // the sample's share of its batch

	// Solver solves a CRF at the schedule's present level, and Base with no lifting or pruning. The log counts
	// their time and work. Both are nil in stage 1, and at the level [schedules.CrossEntropy].
	Solver, Base crf.Solver

	// PairwiseGradient collects the gradient of a task's weights. It is nil unless they are being learnt.
	PairwiseGradient []float32

	second crf.Solver // for the second solve of PairwiseSVM; nil means Base
}

// CrossEntropy is stage 1's default objective: -Σ Target·log softmax(score), as a mean over the nodes with truth.
func CrossEntropy(_ context.Context, s *Step) (float64, error) {
	var mass float64
	for _, e := range s.Sample.Target {
		mass += float64(e.Value)
	}
	if mass == 0 {
		return 0, ErrNoTruth
	}
	loss, err := s.Network.CrossEntropy(s.Sample.Input, scaled(slices.Clone(s.Sample.Target), s.Scale/float32(mass)))
	return loss / float64(s.Scale), err
}

func scaled(entries []nn.Entry, scale float32) []nn.Entry {
	for k := range entries {
		entries[k].Value *= scale
	}
	return entries
}
