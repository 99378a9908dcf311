package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/liftcrf/liftcrf/ibyl/scenes"
	"github.com/liftcrf/liftcrf/memory"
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

// fitFlags adds the flags that fit and sweep share.
func fitFlags(flags *pflag.FlagSet, s *sceneFlags, f *scenes.Fitting) {
	flags.StringVar(&s.model, "model", "", "take the unaries of images from this model `FILE`, or folder of a run")
	flags.StringVar(&s.energy, "energy", "", "or from the classical energy `NAME`: middlebury (the default), teddy, tsukuba or venus")
	flags.IntVar(&s.labels, "labels", 0, "disparities are 0 to `N`-1 (default: the model's or the energy's)")
	flags.TextVar(&s.memory, "memory", memory.Default, "one scene may take at most `SIZE`")
	flags.StringVar(&f.Solver, "solver", "", strings.Join(schedules.SolverNames(), ", ")+" (default: fastpd, or expansion for cliques and label costs)")
	flags.IntVar(&f.Iterations, "iterations", 0, "stop each solve after `N` iterations; 0 runs until the energy stops falling")
	flags.IntVar(&f.Options.Scales, "scales", 5, "the pyramid has `N` scales, the ground included")
	flags.BoolVar(&f.Options.PosterFeatures, "poster-features", false, "use only the three features of the IbyL poster")
}

func (a *app) fitCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "fit SCENE...",
		Short: "Fit a pruner on one scene or more",
		Long:  "A pruner discards unlikely labels. It makes solve --level ground faster on other scenes of the same kind.\n\n" + aboutScenes,
		Example: `  liftcrf ibyl fit scene.npz --lambda 1 -o pruner.json
  liftcrf ibyl fit Art/view1.png Art/view5.png --energy middlebury -o pruner.json`,
		Args: cobra.MinimumNArgs(1),
	}
	s, fitting := sceneFlags{}, scenes.Fitting{Lambdas: make([]float64, 1)}
	fitFlags(command.Flags(), &s, &fitting)
	command.Flags().Float64Var(&fitting.Lambdas[0], "lambda", 1, "weigh the labels to keep by `X`; a larger one prunes less")
	out := command.Flags().StringP("out", "o", "", "write the pruner to `FILE`, as JSON")
	command.RunE = func(command *cobra.Command, args []string) error {
		if *out == "" {
			return wrongCall(errors.New("give -o, the file for the pruner"))
		}
		list, err := s.list(args)
		if err != nil {
			return err
		}
		fitted, err := scenes.Fit(command.Context(), list, fitting, *out)
		if err != nil {
			return err
		}
		for _, warning := range fitted.Warnings {
			a.warn(warning)
		}
		return a.printResult(fitResult{Pruner: *out, Lambda: fitting.Lambdas[0], Scenes: len(list), Seconds: fitted.Seconds})
	}
	return command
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
