package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/liftcrf/liftcrf/cli/internal/demo"
	"github.com/liftcrf/liftcrf/stereo"
)

func (a *app) demoCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "demo",
		Short: "Render a scene, predict it, and draw the result; needs no files",
		Long:  "The picture shows the left image, its disparities and their errors.",
		Example: `  liftcrf demo
  liftcrf demo --seed 7 --model synthetic -o seven.png
  liftcrf demo --files scene`,
		Args:        cobra.NoArgs,
		Annotations: map[string]string{hasSettings: "yes"},
	}
	var job demo.Job
	flags := command.Flags()
	inference := newInferenceFlags(flags)
	flags.StringVarP(&job.Picture, "out", "o", "demo.png", "write the picture to a PNG `FILE`")
	flags.StringVar(&job.Files, "files", "", "write the scene into `DIR` too, as left.png, right.png and its truth disparity.pfm")
	flags.Uint64Var(&job.Seed, "seed", 9, "each number `N` gives another scene")
	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		model := cmp.Or(inference.model, stereo.BuiltIn)
		if job.Predictor, err = a.newPredictor(model, inference); err != nil {
			return err
		}
		job.Keep = []string{stereo.FileOf(model)}
		result, err := job.Run(command.Context())
		if err != nil {
			return err
		}
		return a.printResult(result)
	}
	return command
}
