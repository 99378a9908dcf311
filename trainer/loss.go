package trainer

import (
	"context"
	"slices"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/schedules"
)

// An outcome is what one sample came to. Its loss, like its gradient, is a mean over the nodes with truth.
type outcome struct {
	skipped  bool
	loss     float64
	solution crf.Result       // in stage 2
	audit    *schedules.Audit // now and then, at ground level
	seconds  Seconds
	work     Work
}

// crossEntropy adds the gradient of stage 1's loss, times scale, to the network's.
func crossEntropy(network *nn.Network, s *Sample, scale float32) (outcome, error) {
	var mass float64
	for _, e := range s.Target {
		mass += float64(e.Value)
	}
	if mass == 0 {
		return outcome{skipped: true}, nil
	}
	loss, err := network.CrossEntropy(s.Input, scaled(slices.Clone(s.Target), scale/float32(mass)))
	return outcome{loss: loss / float64(scale)}, err
}

// An afterSolve may learn more from a loss-augmented model and its solution, and may overwrite the unaries.
type afterSolve func(ctx context.Context, m *crf.Model, s *Sample, solution crf.Labelling, scale float32) error

// structuredSVM adds the subgradient of stage 2's loss, times scale, to the network's gradient.
// It is steps 4 to 9 of the LIFT paper's Algorithm 2; the solver lifts, infers and grounds (steps 6 to 8).
func structuredSVM(ctx context.Context, network *nn.Network, s *Sample, solver crf.Solver, scale float32, then afterSolve) (outcome, error) {
	known := 0
	for _, label := range s.Truth {
		if label != Unknown {
			known++
		}
	}
	if known == 0 {
		return outcome{skipped: true}, nil
	}
	var o outcome
	err := network.Backpropagate(s.Input, func(unaries []float32) (gradient []nn.Entry, err error) {
		model := s.Model(unaries)
		truthMargin := augment(model, s)
		if o.solution, err = solver.Solve(ctx, model, nil); err != nil {
			return nil, err
		}
		truth := complete(s, o.solution.Labelling)
		o.loss = (model.Energy(truth) + truthMargin - o.solution.Energy) / float64(known)
		return scaled(subgradient(truth, o.solution.Labelling), scale/float32(known)), then(ctx, model, s, o.solution.Labelling, scale/float32(known))
	})
	return o, err
}

// augment subtracts the loss from the unaries of the nodes with truth, so that inference finds the labelling
// that most violates the margin. It returns what it took from the true labels, which need not be 0 if they
// are rounded.
func augment(m *crf.Model, s *Sample) (truthMargin float64) {
	margins := make([]float32, m.Labels())
	for i, truth := range s.Truth {
		if truth == Unknown {
			continue
		}
		s.Loss(i, margins)
		_, costs := m.Node(i)
		for label, margin := range margins {
			costs[label] -= margin
		}
		truthMargin += float64(margins[truth])
	}
	return truthMargin
}

// complete returns the truth with the solution's label wherever that is as good: where the truth is unknown, and
// where the loss forgives the difference. Blaming the network for what the loss forgives would teach it to flatten
// its unaries, since that is the surest way to make two neighbouring labels cost the same.
func complete(s *Sample, solution crf.Labelling) crf.Labelling {
	truth, margins := slices.Clone(s.Truth), make([]float32, s.Input.Labels)
	for i, label := range solution {
		if truth[i] != Unknown && truth[i] != label {
			if s.Loss(i, margins); margins[label] > margins[truth[i]] {
				continue
			}
		}
		truth[i] = label
	}
	return truth
}

// subgradient returns δ(truth) - δ(solution), the derivative by the unaries of the hinge loss E(truth) - E(solution).
func subgradient(truth, solution crf.Labelling) []nn.Entry {
	var gradient []nn.Entry
	for i, label := range truth {
		if label != solution[i] {
			gradient = append(gradient,
				nn.Entry{Pixel: int32(i), Label: label, Value: 1},
				nn.Entry{Pixel: int32(i), Label: solution[i], Value: -1})
		}
	}
	return gradient
}

func scaled(entries []nn.Entry, scale float32) []nn.Entry {
	for k := range entries {
		entries[k].Value *= scale
	}
	return entries
}
