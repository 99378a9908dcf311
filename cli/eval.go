package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
)

func (a *app) evalCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "eval",
		Short: "Score a model on a data set, or disparity files against their truth",
		Long: `Score a model on a data set, or disparity files against their truth, as KITTI does.

With neither --model nor --data, it scores the run that a bare "liftcrf train" leaves, on the built-in scenes.`,
		Example: `  liftcrf eval --model kitti/model.safetensors --data data_scene_flow.zip
  liftcrf eval --model kitti --data kitti2015 --split all --region noc --no-crf --json
  liftcrf eval --pred estimates --truth kitti2015/training/disp_occ_0`,
		Args:        cobra.NoArgs,
		Annotations: map[string]string{hasSettings: "yes"},
	}
	flags := command.Flags()
	dataNames, inferenceNames := dataFlags(flags), inferenceFlags(flags)
	split := flags.String("split", "val", "the pairs to score: val, train or all")
	perPair := flags.Bool("per-pair", false, "list each pair's scores too")
	pred := flags.String("pred", "", "score the disparity file at `PATH`, or a folder of them, in place of a model")
	truth := flags.String("truth", "", "the file or folder at `PATH` holds the truth for --pred")
	command.MarkFlagsRequiredTogether("pred", "truth")
	command.MarkFlagsMutuallyExclusive("pred", "model")
	command.MarkFlagsMutuallyExclusive("pred", "data")
	command.RunE = func(command *cobra.Command, _ []string) error {
		data := dataSettings{Val: "fifth"}
		if err := errors.Join(apply(&data, flagOverrides(flags, dataNames...)), data.check()); err != nil {
			return wrongCall(err)
		}
		var result *evalResult
		var err error
		if *pred != "" {
			result, err = a.evalFiles(*pred, *truth, data.TruthScale)
		} else {
			result, err = a.evalModel(command.Context(), data, *split, flags, inferenceNames)
		}
		if err != nil {
			return err
		}
		if !*perPair {
			result.PerPair = nil
		}
		return a.printResult(result)
	}
	return command
}

func (a *app) evalModel(ctx context.Context, data dataSettings, split string, flags *pflag.FlagSet, names []string) (*evalResult, error) {
	if !slices.Contains([]string{"val", "train", "all"}, split) {
		return nil, wrongCall(fmt.Errorf("there is no split %q: choose val, train or all", split))
	}
	path, _ := flags.GetString("model")
	if path == "" && len(data.Data) == 0 && folder(defaultRun).holdsRun() {
		path = defaultRun
	}
	predictor, settings, err := a.newPredictor(path, flags, names)
	if err != nil {
		return nil, err
	}
	if split == "all" {
		data.Val, data.TrainList, data.ValList = "none", "", ""
	}
	pairs, err := data.open()
	if err != nil {
		return nil, err
	}
	defer pairs.close()
	a.introduce(pairs)
	set := &pairs.training
	if split == "val" {
		set = &pairs.validation
	}
	if len(set.Entries) == 0 {
		return nil, fmt.Errorf("the split %s has no pairs; try --split all", split)
	}
	cache := dataset.NewCache(256e6)
	survey, err := a.survey(ctx, set, cache)
	if err != nil {
		return nil, err
	}
	if beyond := survey.Beyond(settings.Labels); beyond > 0 {
		a.warn(fmt.Sprintf("%v%% of the truth lies beyond the %d labels, and is scored like the rest; see --labels", beyond, settings.Labels))
	}

	result := &evalResult{Split: split, Region: pairs.regions(), Inference: &settings, PostProcessing: []string{}}
	result.Seen = a.warnIfSeen(survey, predictor.Model.TrainedOn)
	meter := a.newMeter("pairs", 0, len(set.Entries))
	defer meter.clear()
	for i, entry := range set.Entries {
		pair, err := cache.Read(entry)
		if err != nil {
			return nil, err
		}
		var score disparity.Score
		if pair.Truth != nil {
			prediction, err := predictor.Predict(ctx, pair)
			if err != nil {
				return nil, err
			}
			score, _ = disparity.Compare(prediction.Disparity, pair.Truth) // Predict has checked the sizes
		}
		result.add(entry.Name, score)
		meter.show(i+1, "scoring")
	}
	return result, nil
}
