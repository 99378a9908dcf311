package cli

import (
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/liftcrf/liftcrf/memory"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/solve"
)

func (a *app) solveCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "solve FILE.npz",
		Short: "Minimise the energy of a CRF that is given as NumPy arrays",
		Long: `The file holds these arrays:

  a grid       unary (H, W, L), pairwise (L, L), and optionally weights_x (H, W-1) and weights_y (H-1, W)
  any graph    unary (N, L), pairwise (L, L), edges (M, 2), and optionally weights (M,)
  edge types   for any graph: pairwise (K, L, L) and edge_types (M,)
  cliques      cliques (all members, one clique after another), clique_sizes (C,), and optionally
               clique_weights (C,) and clique_truncations (C,); pixel (y, x) of a grid is node y*W + x
  label costs  label_costs (L,), each paid once if any node takes the label
  a start      start (H, W) or (N,)

An edge from i to j costs its weight times pairwise[label of i, label of j]. A clique of n nodes, of which m share its
commonest label, costs weight * min(1, (n - m) / truncation). Missing weights and truncations are 1.
+Inf, or a cost such as 1e6, forbids a label or a pair. If no labelling is found that avoids those, solve fails.`,
		Example: `  liftcrf solve crf.npz -o labels.npy
  liftcrf solve crf.npz --solver trws --iterations 10 --json
  liftcrf solve crf.npz --level ground --pruner pruner.json`,
		Args: cobra.ExactArgs(1),
	}
	s, paths := solve.Settings{Levels: a.Levels}, solve.Paths{}
	flags := command.Flags()
	flags.StringVar(&s.Solver, "solver", "", strings.Join(schedules.SolverNames(), ", ")+" (default: fastpd, or another if that does not suit the CRF)")
	flags.IntVar(&s.Iterations, "iterations", 0, "stop the solver after `N` iterations; 0 runs until the energy stops falling")
	flags.StringVar(&s.Level, "level", "", "solve at this `LEVEL`: unpruned (the default), ground, topK[+cpN][+connected], blocks2, blocks4 or unary")
	flags.StringVar(&paths.Pruner, "pruner", "", "the `FILE` from ibyl fit that the level ground prunes with; implies that level")
	flags.StringVarP(&paths.Labels, "out", "o", "", "write the labels to a .npy `FILE`, as int32 of shape (H, W) or (N,)")
	flags.StringVar(&paths.MinMarginals, "min-marginals", "", "write to a .npy `FILE` what each label of each node would add to the energy; implies trws")
	flags.TextVar(&s.Memory, "memory", memory.Default, "the CRF and its solver may take about `SIZE`")
	command.RunE = func(command *cobra.Command, args []string) error {
		defer s.Memory.Enforce()()
		paths.CRF = args[0]
		r, err := solve.Files(command.Context(), paths, s)
		if err != nil {
			return err
		}
		for _, warning := range r.Warnings {
			a.warn(warning)
		}
		return a.printResult(newSolveResult(r))
	}
	return command
}

type solveResult struct {
	Solver      string   `json:"solver"`
	Level       string   `json:"level"`
	Energy      float64  `json:"energy"`
	LowerBound  *float64 `json:"lower_bound"`
	Seconds     float64  `json:"seconds"`
	ActiveRatio float64  `json:"active_ratio"` // in percent, like every rate that the program prints
	Clusters    int      `json:"clusters"`
	Iterations  int      `json:"iterations"`
	Status      string   `json:"status"`
}

func newSolveResult(r *solve.Result) solveResult {
	result := solveResult{
		Solver: r.Solver, Level: r.Level, Energy: r.Energy, Seconds: r.Seconds,
		ActiveRatio: 100 * r.ActiveRatio, Clusters: r.Clusters, Iterations: r.Iterations, Status: r.Status.String(),
	}
	if !math.IsInf(r.LowerBound, 0) {
		result.LowerBound = &r.LowerBound
	}
	return result
}

func (r solveResult) String() string {
	text := fmt.Sprintf("energy       %.10g\n", r.Energy)
	if r.LowerBound != nil {
		text += fmt.Sprintf("lower bound  %.10g\n", *r.LowerBound)
	}
	text += fmt.Sprintf("solved       %d nodes at level %s, with %.3g%% of the labels active\n", r.Clusters, r.Level, r.ActiveRatio)
	return text + fmt.Sprintf("%-12s %d iterations in %.3f s: %s", r.Solver, r.Iterations, r.Seconds, r.Status)
}
