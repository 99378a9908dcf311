package cli

import (
	"github.com/spf13/cobra"

	"github.com/liftcrf/liftcrf/run"
	"github.com/liftcrf/liftcrf/schedules"
)

func (a *app) adaptCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "adapt --data PATH --out DIR",
		Short: "Fine-tune a model on your own pairs, without truth",
		Long: `The model labels each pair with the median of several predictions, and then learns those labels from harder copies of the images.
It fails if the result is worse than the start, by the pixels at which the two views disagree.
The folder is a run like that of train: its config.toml lists every setting, and --set changes any of them.`,
		Example: `  liftcrf adapt --data recordings --out ours
  liftcrf adapt --data recordings --calibration camchain.yaml --init synthetic --out ours
  liftcrf adapt --data recordings --out trial --epochs 1 --set crop=128x64
  liftcrf adapt --out ours --resume`,
		Args:        cobra.NoArgs,
		Annotations: map[string]string{hasSettings: "yes"},
	}
	var bound run.Settings
	flags := command.Flags()
	flags.StringArrayVar(&bound.Data, "data", nil, "a folder, zip or list of pairs at `PATH` (repeatable)")
	flags.StringVar(&bound.Init, "init", "", "the `MODEL` to adapt (default: built-in, which is not for commercial use)")
	var epochs int
	flags.IntVar(&epochs, "epochs", 0, "`N` epochs of 512 crops (default: 12)")
	flags.IntVar(&epochs, "pretrain-epochs", 0, "the same as --epochs `N`")
	command.MarkFlagsMutuallyExclusive("epochs", "pretrain-epochs")
	flags.Uint64Var(&bound.Seed, "seed", 1, "the seed of the crops")
	names := append(captureFlags(flags, &bound.Capture), "data", "init", "seed")
	out := flags.String("out", "", "write the run to `DIR`")
	resume := flags.Bool("resume", false, "go on with the run in --out, or start it if there is none")
	_ = command.MarkFlagRequired("out") // it exists
	command.RunE = func(command *cobra.Command, _ []string) error {
		changes := append(a.trainChanges(flags, &bound, names), run.Adapting)
		if flags.Changed("epochs") || flags.Changed("pretrain-epochs") {
			changes = append([]run.Change{adaptedEpochs(epochs)}, changes...) // --set may change the rest
		}
		return a.train(command.Context(), run.Folder(*out), changes, run.Options{Resume: *resume})
	}
	return command
}

// adaptedEpochs sets the length of the one stage in which a model is adapted. For a cascade that is stage 2.
func adaptedEpochs(epochs int) run.Change {
	return func(s *run.Settings) error {
		switch {
		case !s.SolvesItself("ground") || epochs < 0:
			s.PretrainEpochs = epochs
		case epochs == 0:
			s.Schedule = nil
		default:
			s.Schedule = schedules.Schedule{{Level: "ground", Epochs: epochs}}
		}
		return nil
	}
}
