package cli

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/liftcrf/liftcrf/depth"
	"github.com/liftcrf/liftcrf/internal/usage"
	"github.com/liftcrf/liftcrf/run"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/predict"
)

func (a *app) predictCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "predict {LEFT RIGHT -o OUT | FRAME -o OUT | --data PATH -o DIR | --data PATH --submission OUT.zip}",
		Short: "Find the disparities of a pair, or of many",
		Long: `The images are rectified, or else raw with a --calibration. One image is a frame that holds both views side by side.
--labels and --min-disparity are widened where the pair's own matches or hints lie outside them.
With two folders of images that have matching names, or with --data, each output is a folder with a file for each pair.
The built-in model was trained on KITTI, whose licence rules out commercial use. --model synthetic is free for any use.`,
		Example: `  liftcrf predict left.png right.png -o disparity.pfm --picture disparity.png
  liftcrf predict im0.png im1.png -o disparity.pfm --calibration calib.txt --depth depth.npy --cloud scene.ply
  liftcrf predict frame.png -o disparity.pfm --calibration SN1234.conf --depth depth.png --depth-scale 1000 --min-confidence 0.5
  liftcrf predict lefts rights -o disparities --format npy --picture pictures --fast
  liftcrf predict --model kitti --data data_scene_flow.zip --submission submission.zip`,
		Annotations: map[string]string{hasSettings: "yes"},
	}
	var job predict.Job
	flags := command.Flags()
	inference := newInferenceFlags(flags)
	outputFlags(flags, &job)
	filterFlags(flags, &job.Filter)
	hintFlags(flags, &job.Capture.Hints)
	data := flags.String("data", "", "take the pairs from a data set's folder, zip or list at `PATH`")
	submission := flags.String("submission", "", "write a KITTI submission for the testing pairs of --data, or of a run's own, to the zip `FILE`")
	for _, other := range append(captureFlags(flags, &job.Capture), "out", "picture", "confidence", "confidence-picture", "depth", "cloud", "format", "rectified", "hints", "min-confidence", "max-depth", "drop-edges") {
		command.MarkFlagsMutuallyExclusive("submission", other)
	}
	command.MarkFlagsRequiredTogether("focal", "baseline")
	command.MarkFlagsMutuallyExclusive("calibration", "focal")
	command.RunE = func(command *cobra.Command, args []string) error {
		if *submission != "" && *data == "" {
			trained, err := run.DataOf(inference.model)
			if err != nil {
				return err
			}
			if len(trained.Data) == 1 {
				*data = trained.Data[0]
			}
		}
		if *data == "" && (len(args) < 1 || len(args) > 2 || job.Out.Disparity == "") || *data != "" && (len(args) != 0 || job.Out.Disparity+*submission == "") {
			return usage.Errorf("give LEFT RIGHT -o OUT, FRAME -o OUT, --data PATH -o DIR, or --data PATH --submission OUT.zip")
		}
		model := cmp.Or(inference.model, stereo.BuiltIn)
		predictor, err := a.newPredictor(model, inference)
		if err != nil {
			return err
		}
		defer predictor.Memory.Enforce()()
		pairs := &pairMeter{app: a, what: "predicting"}
		job.Predictor, job.Keep, job.Warn, job.Progress = predictor, []string{stereo.FileOf(model)}, pairs.warn, pairs.show
		var result predict.Result
		switch ctx := command.Context(); {
		case *submission != "":
			result, err = job.Submission(ctx, *data, *submission)
		case *data != "":
			result, err = job.Data(ctx, *data)
		case len(args) == 2 && job.Capture.SideBySide:
			err = usage.Errorf("--side-by-side takes one frame, or one folder of them")
		case len(args) == 1 && isFolder(args[0]):
			job.Capture.SideBySide = true
			result, err = job.Data(ctx, args[0])
		case isFolder(args[0]) && isFolder(args[1]):
			result, err = job.Folders(ctx, args[0], args[1])
		case flags.Changed("format"):
			err = usage.Errorf("--format is for many pairs; one pair's files have the format of their names")
		case len(args) == 1:
			result, err = job.Frame(ctx, args[0])
		default:
			result, err = job.Pair(ctx, args[0], args[1])
		}
		if pairs.clear(); err != nil {
			return err
		}
		a.sayChoices(result.Chosen)
		return a.printResult(predictResult{result, job.Out})
	}
	return command
}

// outputFlags binds the flags that say what predict writes.
func outputFlags(flags *pflag.FlagSet, job *predict.Job) {
	out := &job.Out
	flags.StringVarP(&out.Disparity, "out", "o", "", "write the disparities to `FILE`: .png (KITTI's 16 bits), .pfm or .npy")
	flags.StringVar(&out.Picture, "picture", "", "write them in colour to a PNG `FILE` too")
	flags.StringVar(&out.Confidence, "confidence", "", "write each one's confidence, from 0 to 1, to `FILE`: .png (256 is 1), .pfm or .npy")
	flags.StringVar(&out.ConfidencePicture, "confidence-picture", "", "write the confidence in colour, from dark at 0 to light at 1, to a PNG `FILE`")
	flags.StringVar(&out.Depth, "depth", "", "write the depths, in metres, to `FILE`: .png (see --depth-scale), .pfm or .npy")
	flags.StringVar(&out.Cloud, "cloud", "", "write a coloured point cloud to a PLY `FILE`")
	flags.StringVar(&out.Rectified, "rectified", "", "write the rectified left.png and right.png, and their calibration.yaml, into `DIR`")
	flags.StringVar(&job.Format, "format", "", "for many pairs, the `FORMAT` of the maps: png, pfm or npy (default: png, but pfm for disparities under 0 or over 255)")
	flags.BoolVar(&job.Overwrite, "overwrite", false, "replace the files in an output folder, or one that liftcrf did not make")
}

func filterFlags(flags *pflag.FlagSet, f *depth.Filter) {
	flags.Float64Var(&f.MinConfidence, "min-confidence", 0, "drop the pixels whose confidence is under `C`, from 0 to 1")
	flags.Float64Var(&f.MaxDepth, "max-depth", 0, "drop the pixels that are further away than so many `METRES`")
	flags.BoolVar(&f.Edges, "drop-edges", false, "drop the pixels at depth edges, whose points float in a cloud")
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

type predictResult struct {
	predict.Result
	files predict.Files
}

func (r predictResult) String() string {
	f := r.files
	paths := []string{r.Out, f.Picture, f.Confidence, f.ConfidencePicture, f.Depth, f.Cloud, f.Rectified}
	wrote := "wrote " + strings.Join(slices.DeleteFunc(paths, func(path string) bool { return path == "" }), ", ")
	if r.Baseline != 0 {
		wrote += fmt.Sprintf(", with a baseline of %.4g m", r.Baseline)
	}
	return wrote
}

// A pairMeter shows a job's way through its pairs, whose number the job tells it, and keeps warnings clear of the bar.
type pairMeter struct {
	app   *app
	what  string
	meter *meter
}

func (m *pairMeter) show(done, total int) {
	if m.meter == nil {
		m.meter = m.app.newMeter("pairs", done, total)
	}
	m.meter.show(done, m.what)
}

func (m *pairMeter) warn(message string) {
	m.clear()
	m.app.warn(message)
}

func (m *pairMeter) clear() { m.meter.clear() }
