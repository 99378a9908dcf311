package trainer

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/nn"
)

// StructuredSVM is stage 2's default objective: the hinge loss, max over x of Loss(x) + E(truth) - E(x), as a mean over
// the nodes with truth. It is steps 4 to 9 of the LIFT paper's Algorithm 2.
func StructuredSVM(ctx context.Context, s *Step) (float64, error) { return hinge(ctx, s, nil) }

// PairwiseSVM is [StructuredSVM], and also adds the subgradient of the pairwise weights to s.PairwiseGradient.
// It is stage 2's default objective where [Config.PairwiseRate] is positive.
//
// That subgradient needs a true label at every node. As in a latent structured SVM, a second solve completes the truth. It adds
// the loss to the energy where the first took it away, which makes the hinge a ramp (Do et al., 2008). Clamping the nodes
// instead would turn each stray measurement into a spike, and teach the edges to allow spikes.
// The second solve is that of s.Base, unless the level has fixed clusters.
func PairwiseSVM(ctx context.Context, s *Step) (float64, error) {
	if s.PairwiseGradient == nil {
		return StructuredSVM(ctx, s)
	}
	return hinge(ctx, s, func(augmented *crf.Model, solution crf.Labelling, scale float32) error {
		latent, err := s.Sample.latent(ctx, cmp.Or(s.second, s.Base), augmented)
		if err != nil {
			return err
		}
		gradient, err := s.Sample.PairwiseGradient(latent, solution)
		for k, g := range gradient {
			s.PairwiseGradient[k] += scale * g
		}
		return err
	})
}

// hinge is the structured SVM. then, if not nil, learns more from the solution, and may overwrite the model's unaries.
func hinge(ctx context.Context, s *Step, then func(augmented *crf.Model, solution crf.Labelling, scale float32) error) (loss float64, err error) {
	sample, known := s.Sample, s.Sample.Known()
	if known == 0 {
		return 0, ErrNoTruth
	} else if s.Solver == nil {
		return 0, errors.New("the structured SVM needs a level that solves a CRF, so it cannot be stage 1's objective")
	}
	scale := s.Scale / float32(known)
	err = s.Network.Backpropagate(sample.Input, func(unaries []float32) ([]nn.Entry, error) { // 4: U ← NN(W, I)
		model := sample.Model(unaries)
		v, err := sample.violate(ctx, s.Solver, model) // 5 to 8
		if err != nil {
			return nil, err
		}
		if loss = v.Loss; then != nil {
			err = then(model, v.Solution, scale)
		}
		return scaled(subgradient(v.Truth, v.Solution), scale), err // 9: δ(truth) - δ(solution)
	})
	return loss, err
}

// violate finds the labelling that most violates the margin, and its loss. It leaves the model's unaries loss-augmented.
func (s *Sample) violate(ctx context.Context, solver crf.Solver, model *crf.Model) (Violation, error) {
	truthMargin := s.Augment(model, -1)            // 5: loss-augmented unaries
	solution, err := solver.Solve(ctx, model, nil) // 6 to 8: lift, infer and ground
	if err != nil {
		return Violation{}, err
	}
	v := Violation{Solution: solution.Labelling, Truth: complete(s, solution.Labelling), Known: s.Known(), Result: solution}
	v.Loss = (model.Energy(v.Truth) + truthMargin - solution.Energy) / float64(v.Known)
	return v, nil
}

// latent makes the second solve of [PairwiseSVM]. It overwrites the loss-augmented unaries.
func (s *Sample) latent(ctx context.Context, solver crf.Solver, augmented *crf.Model) (crf.Labelling, error) {
	s.Augment(augmented, 2)
	result, err := solver.Solve(ctx, augmented, nil)
	return result.Labelling, err
}

// Known returns how many nodes have truth.
func (s *Sample) Known() (nodes int) {
	for _, label := range s.Truth {
		if label != Unknown {
			nodes++
		}
	}
	return nodes
}

// Augment adds factor times the loss to the unaries of the nodes with truth. With a factor of -1, inference then finds the
// labelling that most violates the margin. It returns the loss of the true labels, which need not be 0 if they are rounded.
func (s *Sample) Augment(m *crf.Model, factor float32) (truthLoss float64) {
	margins := make([]float32, m.Labels())
	for i, truth := range s.Truth {
		if truth == Unknown {
			continue
		}
		s.Loss(i, margins)
		_, costs := m.Node(i)
		for label, margin := range margins {
			costs[label] += factor * margin
		}
		truthLoss += float64(margins[truth])
	}
	return truthLoss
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
