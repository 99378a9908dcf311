package trainer

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/schedules"
)

// Config holds everything about training that is not the task's.
type Config struct {
	Seed           uint64  `toml:"seed" comment:"the seed of the first weights and of the crops"`
	Batch          int     `toml:"batch" comment:"crops in a step"`
	SamplesPerItem int     `toml:"crops_per_pair" comment:"crops that an epoch draws from each pair"`
	Optimiser      string  `toml:"optimiser" comment:"adam, muon or sgd"`
	Momentum       float64 `toml:"momentum" comment:"the momentum of sgd"`
	WeightDecay    float64 `toml:"weight_decay" comment:"each step shrinks the filters by this times the learning rate"`
	GradientLimit  float64 `toml:"gradient_limit" comment:"the norm to which a longer gradient is clipped; 0 clips none"`

	PretrainEpochs int     `toml:"pretrain_epochs" comment:"the epochs of stage 1, whose loss is by default cross-entropy"`
	PretrainRate   float64 `toml:"pretrain_rate" comment:"the peak of stage 1's one-cycle learning rate"`

	Tune   bool `toml:"tune" comment:"after stage 1, fit the pairwise weight and the scores' temperature on training crops"`
	Retune bool `toml:"retune" comment:"do the same after stage 2"`

	Schedule schedules.Schedule `toml:"schedule,inline" comment:"the levels of stage 2, whose loss is by default the structured SVM"`
	Rate     float64            `toml:"rate" comment:"stage 2's first learning rate"`
	Decay    float64            `toml:"decay" comment:"the share of that rate that is left at the end"`

	Extensions []int `toml:"extensions,omitempty" comment:"the epochs by which the finished run was extended, each time"`

	PairwiseRate float64 `toml:"pairwise_rate" comment:"the first learning rate of the pairwise term; 0 leaves it as it is"`

	ValidateEvery int `toml:"validate_every" comment:"validate after so many epochs of stage 2; 0 validates only at the end of each stage"`

	schedules.Solvers

	// PretrainObjective and Objective, if not nil, replace [CrossEntropy] in stage 1 and [StructuredSVM] in stage 2.
	// No file stores them, so a run must be resumed with the same ones.
	PretrainObjective, Objective Objective `toml:"-" json:"-"`
}

// Check reports the first setting that cannot work.
func (c Config) Check() error {
	const most = 1 << 20
	switch {
	case c.Seed > math.MaxInt64:
		return errors.New("seed must be below 2^63")
	case c.Batch < 1 || c.Batch > most:
		return fmt.Errorf("batch must be from 1 to %d", most)
	case c.SamplesPerItem < 1 || c.SamplesPerItem > most:
		return fmt.Errorf("crops_per_pair must be from 1 to %d", most)
	case c.PretrainEpochs < 0 || c.PretrainEpochs > most:
		return fmt.Errorf("pretrain_epochs must be from 0 to %d", most)
	case slices.ContainsFunc(c.Extensions, func(epochs int) bool { return epochs < 1 || epochs > most }):
		return fmt.Errorf("an extension must have from 1 to %d epochs", most)
	case !(c.PretrainRate > 0 && c.Rate > 0) || math.IsInf(c.PretrainRate+c.Rate, 0):
		return errors.New("pretrain_rate and rate must be positive numbers")
	case !(c.PairwiseRate >= 0 && c.PairwiseRate <= 1):
		return errors.New("pairwise_rate must be from 0 to 1")
	case !(c.Decay >= 0 && c.Decay <= 1):
		return errors.New("decay must be from 0 to 1")
	case !(c.WeightDecay >= 0 && c.WeightDecay <= 1):
		return errors.New("weight_decay must be from 0 to 1")
	case !(c.GradientLimit >= 0 && c.GradientLimit <= most):
		return fmt.Errorf("gradient_limit must be from 0 to %d", most)
	case c.ValidateEvery < 0:
		return errors.New("validate_every cannot be negative")
	case !(c.Momentum >= 0 && c.Momentum < 1):
		return errors.New("momentum must be at least 0 and below 1")
	case optimisers[strings.ToLower(c.Optimiser)] == nil:
		return fmt.Errorf("there is no optimiser %q: choose adam, muon or sgd", c.Optimiser)
	}
	return c.Solvers.Check(c.Schedule)
}

var optimisers = map[string]func(c Config, n *nn.Network) *nn.Optimiser{
	"adam": func(Config, *nn.Network) *nn.Optimiser { return nn.NewAdam() },
	"muon": func(_ Config, n *nn.Network) *nn.Optimiser { return n.Muon() },
	"sgd":  func(c Config, _ *nn.Network) *nn.Optimiser { return nn.NewSGD(c.Momentum) },
}

func (c Config) newOptimiser(n *nn.Network) *nn.Optimiser {
	return optimisers[strings.ToLower(c.Optimiser)](c, n)
}

// tunesAfter reports whether tuning follows a stage.
func (c Config) tunesAfter(stage int) bool { return stage == 1 && c.Tune || stage == 2 && c.Retune }

// objective returns what a phase minimises, and whether that or its level is the user's own.
func (c Config) objective(phase schedules.Phase) (o Objective, replaced bool) {
	usual, own := StructuredSVM, c.Objective
	if phase.Level == schedules.CrossEntropy {
		usual, own = CrossEntropy, c.PretrainObjective
	} else if c.PairwiseRate > 0 {
		usual = PairwiseSVM
	}
	if own != nil {
		return own, true
	}
	return usual, slices.ContainsFunc(slices.Collect(maps.Keys(c.Custom)), func(name string) bool { return strings.EqualFold(name, phase.Level) })
}
