package trainer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/internal/traits"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/schedules"
)

// A level hands samples to the objective of one phase of a schedule, with that phase's solver, and measures the work.
type level struct {
	name      string
	objective Objective
	replaced  bool      // the objective, or the level of that name, is the user's own
	margin    float64   // the phase's own, or 0
	pairwise  []float32 // see Step.PairwiseGradient

	// The phase's solver, the base solver inside it, and the base solver as the objective calls it directly.
	// What the first takes beyond the second is lifting or pruning. All are empty for cross-entropy.
	whole, inner, direct stopwatch

	traits.Traits // of the phase's solver
}

// newLevel makes a phase's solver. One that learns as it goes starts from state, unless that is nil.
func newLevel(c Config, phase schedules.Phase, state []byte) (*level, error) {
	l := &level{name: phase.Level, margin: phase.Margin, Traits: traits.Of(nil)}
	l.objective, l.replaced = c.objective(phase)
	if phase.Level == schedules.CrossEntropy {
		return l, nil
	}
	wrap, err := c.Level(phase.Level)
	if err != nil {
		return nil, err
	}
	if l.inner.Solver, err = c.Base(phase); err != nil {
		return nil, err
	}
	l.whole.Solver, l.direct.Solver = wrap(&l.inner), l.inner.Solver
	l.Traits = traits.Of(l.whole.Solver)
	if state != nil {
		err = l.UnmarshalBinary(state)
	}
	return l, err
}

// second returns the solver that completes the truth for the pairwise term's gradient. Fixed clusters are the same in both solves,
// so the term learns from a coarser CRF. Clusters by the best labels would differ between the two, which ruins it.
func (l *level) second() *stopwatch {
	if l.FixedClusters {
		return &l.whole
	}
	return &l.direct
}

// withMargin returns the sample with the phase's own margin, if that has one.
func (l *level) withMargin(sample *Sample) *Sample {
	if l.margin == 0 || sample.Loss == nil {
		return sample
	}
	scaled, factor := *sample, float32(l.margin/cmp.Or(sample.MarginScale, 1))
	scaled.MarginScale, scaled.Loss = l.margin, func(node int, margins []float32) {
		sample.Loss(node, margins)
		for label := range margins {
			margins[label] *= factor
		}
	}
	return &scaled
}

// learn adds the gradient of some samples, times scale, to the network's, and returns their part of the log.
func (l *level) learn(ctx context.Context, network *nn.Network, scale float32, samples ...*Sample) (sum tally, err error) {
	var within solvedBatch
	for _, sample := range samples {
		if err := ctx.Err(); err != nil {
			return sum, err
		}
		if sample.Within != nil && !l.replaced && sample.Known() > 0 {
			if solved := sample.Within(l.name, cmp.Or(l.margin, sample.MarginScale)); solved != nil {
				within.add(sample.Name, solved)
				continue
			}
		}
		t, err := l.withSolver(ctx, &Step{Network: network, Sample: l.withMargin(sample), Scale: scale, PairwiseGradient: l.pairwise})
		if errors.Is(err, ErrNoTruth) {
			t = tally{Skipped: 1}
		} else if err := cmp.Or(err, l.checkFinite(network, t.Loss)); err != nil {
			return sum, fmt.Errorf("training on %s: %w", sample.Name, err)
		}
		sum.merge(t)
	}
	if len(within.inputs) == 0 {
		return sum, nil
	}
	err = within.minimise(ctx, network, scale)
	if err := cmp.Or(err, l.checkFinite(network, within.Loss)); err != nil {
		return sum, fmt.Errorf("training on %s: %w", strings.Join(within.names, " and "), err)
	}
	sum.merge(within.tally)
	return sum, nil
}

func (l *level) checkFinite(network *nn.Network, loss float64) error {
	switch {
	case notFinite(loss) || !network.GradientIsFinite():
		return errors.New("the loss or its gradient is not finite; try a lower learning rate")
	case slices.ContainsFunc(l.pairwise, notFinite):
		return errors.New("the pairwise term's gradient is not finite; try a lower pairwise_rate")
	}
	return nil
}

// A solvedBatch is samples whose CRFs the network solves itself. Those are ops among the others, so their time counts as the network's.
type solvedBatch struct {
	tally
	names  []string
	inputs []nn.Input
}

func (b *solvedBatch) add(name string, s *Solved) {
	b.names, b.inputs = append(b.names, name), append(b.inputs, s.Input)
	b.merge(tally{Samples: 1, Clusters: float64(s.Clusters), ActiveRatio: 100 * s.ActiveRatio, Work: Work{Inference: s.Work}})
}

func (b *solvedBatch) minimise(ctx context.Context, network *nn.Network, scale float32) error {
	began := time.Now()
	losses, err := network.Minimise(ctx, scale, b.inputs...)
	b.Seconds.Network = time.Since(began).Seconds()
	for i, loss := range losses {
		work, _ := network.Multiplications(b.inputs[i]) // it has just run
		b.merge(tally{Loss: loss, Work: Work{Network: work}})
	}
	return err
}

// withSolver takes the objective, and gives it the level's solver.
func (l *level) withSolver(ctx context.Context, s *Step) (tally, error) {
	began := time.Now()
	if l.whole.Solver != nil {
		if err := s.Sample.prepare(ctx); err != nil {
			return tally{}, err
		}
		s.Solver, s.Base, s.second = l.whole.reset(), l.direct.reset(), l.second()
		l.inner.reset()
	}
	loss, err := l.objective(ctx, s)
	elapsed := time.Since(began)
	if err != nil {
		return tally{}, err
	}
	t := tally{
		Samples: 1, Loss: loss, Clusters: float64(l.whole.last.Clusters), ActiveRatio: 100 * l.whole.last.ActiveRatio,
		Work: Work{Lifting: max(0, l.whole.work-l.inner.work), Inference: l.inner.work + l.direct.work},
		Seconds: Seconds{
			Network:   (elapsed - l.whole.elapsed - l.direct.elapsed).Seconds(),
			Lifting:   (l.whole.elapsed - l.inner.elapsed).Seconds(),
			Inference: (l.inner.elapsed + l.direct.elapsed).Seconds(),
		},
		Audit: l.Audit(),
	}
	t.Work.Network, err = s.Network.Multiplications(s.Sample.Input)
	return t, err
}

func notFinite[Real float32 | float64](v Real) bool {
	return !(math.Abs(float64(v)) <= math.MaxFloat64)
}

// A stopwatch adds up a solver's time and work, and keeps its last result.
type stopwatch struct {
	crf.Solver
	elapsed time.Duration
	work    int64
	last    crf.Result
}

func (s *stopwatch) reset() *stopwatch {
	*s = stopwatch{Solver: s.Solver}
	return s
}

func (s *stopwatch) Solve(ctx context.Context, m *crf.Model, start crf.Labelling) (result crf.Result, err error) {
	began := time.Now()
	s.last, err = s.Solver.Solve(ctx, m, start)
	s.elapsed += time.Since(began)
	s.work += s.last.Work
	return s.last, err
}

// Terms returns those that the timed solver takes.
func (s *stopwatch) Terms() crf.Terms { return crf.TermsOf(s.Solver) }
