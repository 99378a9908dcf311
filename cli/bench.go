package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/liftcrf/liftcrf/cli/internal/bench"
	"github.com/liftcrf/liftcrf/run"
)

func (a *app) benchCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "bench [LEFT RIGHT]",
		Short: "Time each part of a training step and of a prediction",
		Long: "It trains briefly, with train's settings, and times a step at each level. A cascade's CRFs count as its network.\n" +
			"It then predicts with --init's model, or the built-in one. With a pair, it only predicts.",
		Example:     "  liftcrf bench\n  liftcrf bench --data kitti2015 --init run",
		Args:        cobra.MaximumNArgs(2),
		Annotations: map[string]string{hasSettings: "yes"},
	}
	var bound run.Settings
	names := append(trainFlags(command.Flags(), &bound), "schedule")
	scheduleFlag(command.Flags(), &bound.Schedule, "time the levels of this `SPEC` (default: the preset's)")
	for _, unused := range []string{"epochs", "pretrain-epochs", "crops-per-pair"} {
		command.Flag(unused).Hidden = true
	}
	command.RunE = func(command *cobra.Command, pair []string) error {
		if len(pair) == 1 {
			return wrongCall(errors.New("give both images of a pair, or none"))
		}
		for _, name := range append(names, "set", "config") {
			if len(pair) > 0 && command.Flags().Changed(name) && name != "init" && name != "device" {
				return wrongCall(fmt.Errorf("--%s is for training, and with a pair bench only predicts", name))
			}
		}
		s, err := run.NewSettings(a.trainChanges(command.Flags(), &bound, names)...)
		if err != nil {
			return err
		}
		result, err := bench.Run(command.Context(), s, run.Observer{Opened: a.introduceSets, Warn: a.warn}, pair)
		if err != nil {
			return err
		}
		return a.printResult(result)
	}
	return command
}
