package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/liftcrf/liftcrf/dataset/corpus"
	"github.com/liftcrf/liftcrf/internal/usage"
	"github.com/liftcrf/liftcrf/run"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/eval"
)

func (a *app) evalCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "eval",
		Short: "Score models or disparity files against their truth, as KITTI does",
		Long: `Without --data, it takes the data and split of the first run among the models, or else the built-in scenes.
With no --model either, it scores the run that a bare "liftcrf train" leaves, if there is one.`,
		Example: `  liftcrf eval --model kitti
  liftcrf eval --model kitti --model tuned --report report.html
  liftcrf eval --pred estimates --data kitti2015`,
		Args:        cobra.NoArgs,
		Annotations: map[string]string{hasSettings: "yes"},
	}
	var job eval.Job
	var stored eval.Estimates
	flags := command.Flags()
	dataFlags(flags, &job.Data)
	hintFlags(flags, &job.Data.Hints)
	filterFlags(flags, &job.Filter)
	ofModel := pflag.NewFlagSet("", pflag.ContinueOnError)
	inference := newInferenceFlags(ofModel)
	models := flags.StringArray("model", nil, ofModel.Lookup("model").Usage+"; repeat it to compare")
	flags.AddFlagSet(ofModel) // but for --model
	flags.StringVar(&job.Split, "split", "", "the pairs to score: val, train or all (default: val, or all of a test part)")
	perPair := flags.Bool("per-pair", false, "list each pair's scores too")
	flags.StringVar(&job.ErrorPictures, "error-pictures", "", "draw each pair's errors into `DIR`")
	flags.StringVar(&job.Report, "report", "", "show where each method fails, in an HTML `FILE`")
	preds := flags.StringArray("pred", nil, "score the disparity file at `PATH`, or a folder of them (repeatable)")
	flags.Float64Var(&stored.Scale, "pred-scale", 0, "the files of --pred hold `S` times the disparity, such as 16 for OpenCV's, or -1 (default: their format's)")
	flags.StringVar((*string)(&stored.Holes), "pred-holes", "", "a `LIST` of the values that mark holes in the files of --pred, such as 0 or -1,-999; or none")
	flags.StringVar(&job.Truth, "truth", "", "the file or folder at `PATH` holds the truth for --pred, in place of --data")
	command.MarkFlagsMutuallyExclusive("truth", "data")
	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		if *models == nil && *preds == nil {
			*models = []string{defaultModel(job)}
		}
		switch {
		case *preds == nil && (job.Truth != "" || stored != eval.Estimates{}):
			return usage.Errorf("--truth, --pred-scale and --pred-holes go with --pred")
		case *models == nil:
			err = a.checkNoModelIsMeant(ofModel)
		}
		if err == nil && job.Truth == "" {
			job.Data, err = runData(*models, job, flags)
		}
		if err != nil {
			return err
		}
		if *preds != nil && job.Truth == "" && len(job.Data.Data) == 0 {
			return usage.Errorf("--pred goes with --truth or with --data")
		}
		var methods []eval.Method
		for _, name := range *models {
			predictor, err := a.newPredictor(cmp.Or(name, stereo.BuiltIn), inference)
			if err != nil {
				return err
			}
			defer predictor.Memory.Enforce()()
			methods = append(methods, eval.Method{Name: cmp.Or(name, stereo.BuiltIn), Predictor: predictor})
		}
		for _, stored.Path = range *preds {
			methods = append(methods, eval.Method{Estimates: stored})
		}
		return a.evaluate(command.Context(), job, methods, *perPair)
	}
	return command
}

func defaultModel(job eval.Job) string {
	if first, _ := defaultRuns(); first != "" && len(job.Data.Data) == 0 {
		return string(first)
	}
	return stereo.BuiltIn
}

// checkNoModelIsMeant refuses the flags and settings that only a model has.
func (a *app) checkNoModelIsMeant(ofModel *pflag.FlagSet) (err error) {
	if len(a.sets) > 0 {
		return usage.Errorf("--set %s has no effect on --pred", a.sets[0])
	}
	ofModel.VisitAll(func(f *pflag.Flag) {
		if f.Changed {
			err = usage.Errorf("--%s has no effect on --pred", f.Name)
		}
	})
	return err
}

func (a *app) evaluate(ctx context.Context, job eval.Job, methods []eval.Method, perPair bool) error {
	pairs := &pairMeter{app: a, what: "scoring"}
	job.Warn, job.Progress = pairs.warn, pairs.show
	results, err := job.Compare(ctx, methods...)
	if pairs.clear(); err != nil {
		return err
	}
	for k := 0; !perPair && k < len(results); k++ {
		results[k].PerPair = nil
	}
	return a.printResult(results)
}

// runData returns the data of the first of the models that has a run, as the given flags change it, unless the job names other data.
func runData(models []string, job eval.Job, given *pflag.FlagSet) (s corpus.Settings, err error) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	dataFlags(flags, &s)
	hintFlags(flags, &s.Hints)
	s, err = run.DataOf(models...)
	if len(job.Data.Data) > 0 && (err != nil || !slices.EqualFunc(job.Data.Data, s.Data, sameFile)) {
		return job.Data, nil
	} else if err != nil {
		return s, err
	}
	if strings.EqualFold(job.Split, "all") || given.Changed("train-list") || given.Changed("val-list") {
		s.TrainList, s.ValList = "", ""
	}
	given.Visit(func(f *pflag.Flag) {
		if flags.Lookup(f.Name) != nil && f.Name != "data" {
			err = errors.Join(err, flags.Set(f.Name, f.Value.String()))
		}
	})
	return s, err
}

func sameFile(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}
