package cli

import (
	"github.com/spf13/cobra"

	"github.com/liftcrf/liftcrf/ibyl/sweep"
)

func (a *app) sweepCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "sweep SCENE SCENE...",
		Short: "Measure speed-up, active labels, energy ratio and agreement against λ",
		Long: `Fit a pruner for each λ on the first scene, and solve the others with it and without. The controls are
the pyramid with no pruning, and keeping each node's K cheapest labels. Times include coarsening and features.

` + aboutScenes,
		Example: `  liftcrf ibyl sweep a.npz b.npz c.npz --threads 1 -o sweep
  liftcrf ibyl sweep tsukuba-imL.png tsukuba-imR.png venus-imL.png venus-imR.png --energy tsukuba --labels 20`,
		Args: cobra.MinimumNArgs(1),
	}
	var given sceneFlags
	var s sweep.Settings
	flags := command.Flags()
	fitFlags(flags, &given, &s.Fitting)
	flags.Float64SliceVar(&s.Lambdas, "lambda", nil, "the values `X,Y,...` of λ (default 0.01,0.1,1,10)")
	flags.Lookup("lambda").DefValue = "" // or the help would add "(default [])"
	flags.IntSliceVar(&s.Keep, "keep", []int{8}, "the control keeps each node's `K,...` cheapest labels")
	flags.BoolVar(&s.OneSolver, "one-solver", false, "use --solver at every scale, as the poster does; otherwise TRW-S gives graph cuts their start")
	flags.IntVar(&s.Fit, "fit", 1, "fit on the first `N` scenes")
	flags.IntVar(&s.Rounds, "rounds", 1, "time each solve `N` times, and take the median")
	flags.StringVarP(&s.Out, "out", "o", "", "write sweep.json and the plots, sweep.svg, into `DIR`")
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(s.Lambdas) == 0 {
			s.Lambdas = []float64{0.01, 0.1, 1, 10}
		}
		list, err := given.list(args)
		if err != nil {
			return err
		}
		meter := a.newMeter("scenes", 0, len(list))
		s.Progress = meter.show
		result, err := sweep.Run(command.Context(), list, s)
		meter.clear()
		if err != nil {
			return err
		}
		for _, warning := range result.Warnings {
			a.warn(warning)
		}
		return a.printResult(result)
	}
	return command
}
