package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/ibyl"
	"github.com/liftcrf/liftcrf/internal/atomicfile"
	"github.com/liftcrf/liftcrf/schedules"
)

const aboutScenes = `A SCENE is a .npz file in the format of solve, or a left and a right image. Images become a CRF through a
trained --model, or else through a classical --energy.`

func (a *app) ibylCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "ibyl",
		Short: "Learn to prune a CRF's labels from coarse to fine, and measure what that gains",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return wrongCall(errors.New("choose ibyl fit or ibyl sweep")) },
	}
	command.AddCommand(a.fitCommand(), a.sweepCommand())
	return command
}

// fitSettings are the flags that fit and sweep share.
type fitSettings struct {
	scenes     sceneSettings
	solver     string
	iterations int
	options    ibyl.Options
}

func (s *fitSettings) addFlags(flags *pflag.FlagSet) {
	s.scenes.addFlags(flags)
	flags.StringVar(&s.solver, "solver", "fastpd", "expansion, fastpd or trws")
	flags.IntVar(&s.iterations, "iterations", 0, "stop each solve after `N` iterations; 0 runs until the energy stops falling")
	flags.IntVar(&s.options.Scales, "scales", 5, "the pyramid has `N` scales, the ground included")
	flags.BoolVar(&s.options.PosterFeatures, "poster-features", false, "use only the three features of the IbyL poster")
}

// start checks the call, and returns its base solver and scenes.
func (s *fitSettings) start(args []string, lambdas ...float64) (crf.Solver, []scene, error) {
	base, err := schedules.NewSolver(s.solver, s.iterations)
	if err != nil {
		return nil, nil, wrongCall(err)
	}
	for _, lambda := range lambdas {
		if !(lambda > 0) || math.IsInf(lambda, 1) {
			return nil, nil, wrongCall(fmt.Errorf("--lambda is %v, and must be a positive number such as 1", lambda))
		}
	}
	if s.options.Scales < 2 || s.options.Scales > ibyl.MaxScales {
		return nil, nil, wrongCall(fmt.Errorf("--scales must be from 2 to %d", ibyl.MaxScales))
	}
	scenes, err := s.scenes.parse(args)
	return base, scenes, err
}

func (a *app) fitCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "fit SCENE...",
		Short: "Fit a pruner on one scene or more",
		Long:  "Fit a pruner on one scene or more, for solve --level ground on others of the same kind.\n\n" + aboutScenes,
		Example: `  liftcrf ibyl fit scene.npz --lambda 1 -o pruner.json
  liftcrf ibyl fit Art/view1.png Art/view5.png --energy middlebury -o pruner.json`,
		Args: cobra.MinimumNArgs(1),
	}
	var s fitSettings
	s.addFlags(command.Flags())
	command.Flags().Float64Var(&s.options.Lambda, "lambda", 1, "weigh the labels to keep by `X`; a larger one prunes less")
	out := command.Flags().StringP("out", "o", "", "write the pruner to `FILE`, as JSON")
	command.RunE = func(command *cobra.Command, args []string) error { return a.fit(command.Context(), args, s, *out) }
	return command
}

func (a *app) fit(ctx context.Context, args []string, s fitSettings, out string) error {
	if out == "" {
		return wrongCall(errors.New("give -o, the file for the pruner"))
	}
	if err := checkFolders(out); err != nil {
		return err
	}
	base, scenes, err := s.start(args, s.options.Lambda)
	if err != nil {
		return err
	}
	models, err := readScenes(ctx, scenes)
	if err != nil {
		return err
	}
	began := time.Now()
	pruner, err := ibyl.Fit(ctx, models, base, s.options)
	if err != nil {
		return err
	}
	result := fitResult{Pruner: out, Lambda: s.options.Lambda, Scenes: len(scenes), Seconds: time.Since(began).Seconds()}
	for k, m := range models {
		if pruner.Suits(m) != nil {
			a.warn(scenes[k].name + " is unlike the other scenes; a pruner works best on one kind of model")
		}
	}
	text, err := json.MarshalIndent(pruner, "", "  ")
	if err != nil {
		return err
	}
	if err := atomicfile.WriteBytes(out, append(text, '\n')); err != nil {
		return err
	}
	return a.printResult(result)
}

type fitResult struct {
	Pruner  string  `json:"pruner"`
	Lambda  float64 `json:"lambda"`
	Scenes  int     `json:"scenes"`
	Seconds float64 `json:"seconds"` // of fitting
}

func (r fitResult) String() string {
	return fmt.Sprintf("wrote %s, fitted with λ = %v in %.2f s", r.Pruner, r.Lambda, r.Seconds)
}
