package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/stereo"
)

// inferenceSettings say how eval and predict apply a model.
type inferenceSettings struct {
	Labels     int             `toml:"labels" json:"labels"`
	Solver     string          `toml:"solver" json:"solver"`
	Iterations int             `toml:"iterations" json:"iterations"`
	Level      string          `toml:"level" json:"level"`
	Pairwise   stereo.Pairwise `toml:"pairwise" json:"pairwise"`
	Arithmetic nn.Arithmetic   `toml:"arithmetic" json:"arithmetic"`
	Memory     byteCount       `toml:"memory" json:"-"`
}

// inferenceFlags adds the flags of inferenceSettings, and returns their names.
func inferenceFlags(flags *pflag.FlagSet) []string {
	flags.String("model", "", "the model `FILE`, or the folder of a run")
	flags.Bool("no-crf", false, "give each pixel the network's best label")
	flags.Int("labels", 0, "disparities are 0 to `N`-1 (default: the model's)")
	flags.String("solver", "trws", "expansion, fastpd or trws")
	flags.Int("iterations", 10, "stop the solver after `N` iterations; 0 runs until the energy stops falling")
	flags.String("level", "unpruned", "solve at this `LEVEL`; ground uses the model's pruner")
	return []string{"labels", "solver", "iterations", "level"}
}

// newPredictor reads a model, and changes its settings as the call asks.
func (a *app) newPredictor(path string, flags *pflag.FlagSet, names []string) (*stereo.Predictor, inferenceSettings, error) {
	s := inferenceSettings{Solver: "trws", Iterations: 10, Level: "unpruned", Arithmetic: nn.Float32, Memory: stereo.DefaultMemory}
	if path == "" {
		return nil, s, wrongCall(errors.New("give --model: a model file, or the folder of a run of liftcrf train"))
	}
	model, err := readModel(path)
	if err != nil {
		return nil, s, err
	}
	s.Labels, s.Pairwise = model.Labels, model.Pairwise
	if err := apply(&s, append(flagOverrides(flags, names...), setOverrides(a.sets)...)); err != nil {
		return nil, s, err
	}
	if noCRF, _ := flags.GetBool("no-crf"); noCRF {
		s.Level = "unary"
	}
	s.Solver, s.Level = strings.ToLower(s.Solver), strings.ToLower(s.Level)
	model.Labels, model.Pairwise = s.Labels, s.Pairwise
	base, baseErr := schedules.NewSolver(s.Solver, s.Iterations)
	level, levelErr := schedules.Solvers{Custom: a.Levels, Pruner: model.Pruner}.Level(s.Level)
	if err := errors.Join(model.Check(), model.Network.SetArithmetic(s.Arithmetic), baseErr, levelErr); err != nil {
		return nil, s, wrongCall(err)
	}
	return &stereo.Predictor{Model: model, Solver: level(base), Memory: int64(s.Memory)}, s, nil
}

func (s inferenceSettings) String() string {
	if s.Level == "unary" {
		return fmt.Sprintf("%d labels, no CRF", s.Labels)
	}
	return fmt.Sprintf("%d labels, %s at level %s", s.Labels, s.Solver, s.Level)
}

// warnIfCramped says when a pair seems to have disparities beyond the labels.
func (a *app) warnIfCramped(pair *dataset.Pair, estimate *disparity.Map, labels int) {
	if share := estimate.ShareFrom(float32(labels) - 1.5); share > 2 {
		a.warn(fmt.Sprintf("%s: %v%% of the pixels are at the last label; try more --labels than %d", pair.Name, share, labels))
	}
}
