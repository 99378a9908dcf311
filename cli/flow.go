package cli

import (
	"github.com/spf13/cobra"

	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/flow"
	"github.com/liftcrf/liftcrf/internal/usage"
	"github.com/liftcrf/liftcrf/memory"
	"github.com/liftcrf/liftcrf/schedules"
)

func (a *app) flowCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "flow FIRST SECOND",
		Short: "Find the optical flow between two frames, in whole pixels, with a classical energy",
		Long: `An output's extension says what it holds: .flo the flow, .png a picture of it on Middlebury's colour wheel,
and .npz the CRF, for solve and ibyl.`,
		Example: `  liftcrf flow frame10.png frame11.png -o flow.flo -o flow.png
  liftcrf flow frame10.png frame11.png --truth flow10.flo --pruner army.json`,
		Args: cobra.ExactArgs(2),
	}
	var job flow.Job
	flags := command.Flags()
	flags.StringArrayVarP(&job.Out, "out", "o", nil, "write a .flo, .png or .npz `FILE` (repeatable)")
	flags.StringVar(&job.Truth, "truth", "", "score against a .flo `FILE`")
	radius := flags.Int("radius", 0, "look up to `N` pixels along each axis (default: as far as the frames move at half their size)")
	solver := flags.String("solver", "fastpd", "expansion, fastpd or trws")
	iterations := flags.Int("iterations", 0, "stop the solver after `N` iterations; 0 runs until the energy stops falling")
	flags.StringVar(&job.Pruner, "pruner", "", "prune labels with a `FILE` from ibyl fit")
	flags.TextVar(&job.Memory, "memory", memory.Default, "the process may take at most `SIZE`")
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		if len(job.Out) == 0 && job.Truth == "" {
			return usage.Errorf("give -o to keep the flow, or --truth to score it")
		}
		if flags.Changed("radius") {
			job.Window = new(flow.Square(*radius))
		}
		if job.Solver, err = schedules.NewSolver(*solver, *iterations); err != nil {
			return wrongCall(err)
		}
		defer job.Memory.Enforce()()
		r, err := job.Run(command.Context(), args[0], args[1])
		if err != nil {
			return err
		}
		for _, warning := range r.Warnings {
			a.warn(warning)
		}
		return a.printResult(flowResult{
			Window: r.Window.String(), Labels: r.Window.Labels(), EPE: disparity.Figure(r.EndPointError),
			Energy: r.Solution.Energy, ActiveRatio: 100 * r.Solution.ActiveRatio, Seconds: r.Seconds,
		})
	}
	return command
}

type flowResult struct {
	Window      string           `json:"window"`
	Labels      int              `json:"labels"`
	Energy      float64          `json:"energy"`
	ActiveRatio float64          `json:"active_ratio"`
	Seconds     float64          `json:"seconds"` // of solving
	EPE         disparity.Figure `json:"epe"`
}

func (r flowResult) String() string {
	var facts factSheet
	facts.add("window", "%s, %d labels, %.1f%% active", r.Window, r.Labels, r.ActiveRatio)
	facts.add("energy", "%.0f, in %.2f s", r.Energy, r.Seconds)
	facts.add("end-point error", "%v", r.EPE)
	return facts.String()
}
