package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/corpus"
	"github.com/liftcrf/liftcrf/internal/usage"
	"github.com/liftcrf/liftcrf/run"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/eval"
)

func (a *app) evalCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "eval",
		Short: "Score a model or disparity files against their truth, as KITTI does",
		Long: `Without --data, a run is scored on its own data and split, and any other model on the built-in scenes.
Without --model, it scores the built-in model. With neither, it scores the run that a bare "liftcrf train" leaves, if there is one.`,
		Example: `  liftcrf eval --model kitti
  liftcrf eval --model kitti --data kitti2015 --split all --region noc --no-crf --json
  liftcrf eval --data MiddEval3 --split all --per-pair --error-pictures errors
  liftcrf eval --pred estimates --data kitti2015
  liftcrf eval --pred estimates --truth kitti2015/training/disp_occ_0`,
		Args:        cobra.NoArgs,
		Annotations: map[string]string{hasSettings: "yes"},
	}
	var job eval.Job
	var pred eval.Estimates
	flags := command.Flags()
	dataFlags(flags, &job.Data)
	hintFlags(flags, &job.Data.Hints)
	inference := newInferenceFlags(flags)
	flags.StringVar(&job.Split, "split", "", "the pairs to score: val, train or all (default: val)")
	perPair := flags.Bool("per-pair", false, "list each pair's scores too")
	flags.StringVar(&job.ErrorPictures, "error-pictures", "", "draw each pair's errors into `DIR`")
	flags.StringVar(&pred.Path, "pred", "", "score the disparity file at `PATH`, or a folder of them, in place of a model")
	flags.Float64Var(&pred.Scale, "pred-scale", 0, "the files of --pred hold `S` times the disparity, such as 16 for OpenCV's, or -1 (default: their format's)")
	flags.StringVar((*string)(&pred.Holes), "pred-holes", "", "a `LIST` of the values that mark holes in the files of --pred, such as 0 or -1,-999; or none")
	truth := flags.String("truth", "", "the file or folder at `PATH` holds the truth for --pred, in place of --data")
	command.MarkFlagsMutuallyExclusive("truth", "data")
	for _, ofModel := range append([]string{"model", "no-crf"}, inference.names...) {
		command.MarkFlagsMutuallyExclusive("pred", ofModel)
	}
	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		pairs := &pairMeter{app: a, what: "scoring"}
		result := &evalResult{Data: []string{}, PostProcessing: []string{}}
		job.Warn, job.Progress = pairs.warn, pairs.show
		job.Found = func(set *dataset.Set) {
			a.introduceSet(set)
			result.Data = append(result.Data, set.Path)
		}
		switch ctx := command.Context(); {
		case pred == eval.Estimates{} && *truth == "":
			err = a.evalModel(ctx, job, flags, inference, result)
		case pred.Path == "":
			err = usage.Errorf("--truth, --pred-scale and --pred-holes go with --pred")
		case *truth == "" && len(job.Data.Data) == 0:
			err = usage.Errorf("--pred goes with --truth or with --data")
		case len(a.sets) > 0:
			err = usage.Errorf("--set %s has no effect on --pred", a.sets[0])
		case *truth != "":
			result.Data = []string{*truth}
			result.Result, err = job.Files(ctx, pred, *truth)
		default:
			result.Result, err = job.Estimates(ctx, pred)
		}
		if pairs.clear(); err != nil {
			return err
		}
		a.sayChoices(result.Chosen)
		if !*perPair {
			result.PerPair = nil
		}
		return a.printResult(result)
	}
	return command
}

func (a *app) evalModel(ctx context.Context, job eval.Job, flags *pflag.FlagSet, inference *inferenceFlags, result *evalResult) error {
	name := inference.model
	if first, _ := defaultRuns(); name == "" && len(job.Data.Data) == 0 {
		name = string(first)
	}
	result.Model = cmp.Or(name, stereo.BuiltIn)
	predictor, err := a.newPredictor(result.Model, inference)
	if err != nil {
		return err
	}
	defer predictor.Memory.Enforce()()
	if len(job.Data.Data) == 0 {
		if job.Data, err = runData(result.Model, job.Split, flags); err != nil {
			return err
		}
	}
	settings, err := predictor.InEffect()
	if err != nil {
		return err
	}
	result.Inference, result.PostProcessing, result.summary = &settings, settings.PostProcessing(), predictor.String()
	job.Keep = []string{stereo.FileOf(result.Model)}
	result.Result, err = job.Model(ctx, predictor)
	return err
}

// runData returns the data of a model's run, as the given flags change it.
func runData(model, split string, given *pflag.FlagSet) (s corpus.Settings, err error) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	dataFlags(flags, &s)
	hintFlags(flags, &s.Hints)
	if s, err = run.DataOf(model); err != nil {
		return s, err
	}
	if split == "all" {
		s.TrainList, s.ValList = "", ""
	}
	given.Visit(func(f *pflag.Flag) {
		if flags.Lookup(f.Name) != nil {
			err = errors.Join(err, flags.Set(f.Name, f.Value.String()))
		}
	})
	return s, err
}

// evalResult adds to the scores what was scored.
type evalResult struct {
	eval.Result
	Data           []string          `json:"data"`
	Model          string            `json:"model,omitempty"`
	PostProcessing []string          `json:"post_processing"`
	Inference      *stereo.Inference `json:"inference,omitempty"`
	summary        string            // of Inference
}

func (r *evalResult) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s: %s", strings.Join(r.Data, ", "), english.Plural(r.Pairs, "pair", ""))
	if r.WithoutTruth > 0 {
		fmt.Fprintf(&text, ", of which %d without truth", r.WithoutTruth)
	}
	if r.Inference != nil {
		fmt.Fprintf(&text, " (split %s); model %s; %v", r.Split, r.Model, r.summary)
	}
	if r.Region != "" {
		fmt.Fprintf(&text, "; %s truth", r.Region)
	}
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "\n\tpixels\tbad1\tbad2\tbad3\tbad4\tbad5\tD1\tmean error\tdensity\t")
	all := r.Row
	all.Name = "all"
	rows := append(slices.Clone(r.PerPair), all)
	if len(r.Parts) > 1 { // a lone part is the whole
		rows = append(rows, r.Parts...)
	}
	for _, s := range rows {
		fmt.Fprintf(table, "%s\t%d\t%v\t%v\t%v\t%v\t%v\t%v\t%v\t%v\t\n", s.Name, s.Pixels, s.Bad1, s.Bad2, s.Bad3, s.Bad4, s.Bad5, s.D1, s.EPE, s.Density)
	}
	_ = table.Flush() // a strings.Builder cannot fail
	return text.String()
}
