package cli

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/pflag"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/corpus"
)

// dataFlags binds flags to s, and returns their names.
func dataFlags(flags *pflag.FlagSet, s *corpus.Settings) []string {
	flags.StringArrayVar(&s.Data, "data", nil, "a data set's folder, zip or list at `PATH`, or synthetic for endless rendered scenes (repeatable; default: built-in scenes)")
	flags.Float64Var(&s.SyntheticShare, "synthetic-share", 0, "beside real pairs, this `SHARE` of the crops is synthetic (default: a third)")
	flags.StringVar(&s.Region, "region", "", "use all the truth (occ), or only what the data set marks as not occluded (noc); default: occ, if there is one")
	flags.Float64Var(&s.TruthScale, "truth-scale", 0, "PNG truth holds `S` times the disparity (default: KITTI's 16-bit format)")
	flags.Float64Var(&s.TruthFloatScale, "truth-float-scale", 0, "PFM and NumPy truth holds `S` times the disparity; -1 if it is negated (default: 1)")
	flags.StringVar((*string)(&s.TruthHoles), "truth-holes", "", "a `LIST` of the values that mark unknown truth, such as 0 or -1,-999; or none")
	flags.BoolVar(&s.TruthDepth, "truth-depth", false, "the truth holds depths, which the calibration converts (default: if it lies in a folder called depth)")
	flags.BoolVar(&s.TrustTruth, "trust-truth", false, "use truth that the images contradict, or whose holes or sign are in doubt, as it stands")
	flags.StringVar(&s.Val, "val", "fifth", "validate on pairs whose number is divisible by 5 (fifth), or train on all (none)")
	flags.StringVar(&s.TrainList, "train-list", "", "train on the pairs that `FILE` names")
	flags.StringVar(&s.ValList, "val-list", "", "validate on the pairs that `FILE` names")
	return append(captureFlags(flags, &s.Capture), "data", "synthetic-share", "region", "truth-scale", "truth-float-scale", "truth-holes", "truth-depth", "trust-truth", "val", "train-list", "val-list")
}

// introduceSet tells the user what was found.
func (a *app) introduceSet(set *dataset.Set) {
	var facts []string
	if set.Layout != set.Path {
		facts = append(facts, set.Layout)
	}
	if set.Region != "" {
		facts = append(facts, fmt.Sprint(set.Region, " truth"))
	}
	fmt.Fprintf(a.Stderr, "%s: %s (%s)\n", set.Path, english.Plural(len(set.Entries), "pair", ""), strings.Join(facts, ", "))
}
