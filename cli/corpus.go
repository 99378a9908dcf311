package cli

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/pflag"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/layout"
	"github.com/liftcrf/liftcrf/dataset/synthetic"
)

// dataSettings say which pairs to use, and how to split them.
type dataSettings struct {
	Data       []string `toml:"data" comment:"none stands for the built-in scenes"`
	Region     string   `toml:"region" comment:"of the truth: occ or noc; empty takes occ where there is one"`
	TruthScale float64  `toml:"truth_scale" comment:"the value of one pixel in PNG truth; 0 is KITTI's format"`
	Val        string   `toml:"val" comment:"fifth, or none to train on everything"`
	TrainList  string   `toml:"train_list"`
	ValList    string   `toml:"val_list"`

	parts bool // as in dataset.Options
}

// dataFlags adds the flags of dataSettings, and returns their names.
func dataFlags(flags *pflag.FlagSet) []string {
	flags.StringArray("data", nil, "a data set's folder, zip or list at `PATH` (repeatable; default: built-in scenes)")
	flags.String("region", "", "use the truth of all pixels (occ) or of visible ones (noc); default: occ, if there is one")
	flags.Float64("truth-scale", 0, "truth files hold `S` times the disparity (default: KITTI's 16-bit format)")
	flags.String("val", "fifth", "validate on pairs whose number is divisible by 5 (fifth), or train on all (none)")
	flags.String("train-list", "", "train on the pairs that `FILE` names")
	flags.String("val-list", "", "validate on the pairs that `FILE` names")
	return []string{"data", "region", "truth-scale", "val", "train-list", "val-list"}
}

func (s dataSettings) options() dataset.Options {
	return dataset.Options{Region: dataset.Region(strings.ToLower(s.Region)), TruthScale: s.TruthScale, Parts: s.parts}
}

func (s dataSettings) check() error {
	switch val := strings.ToLower(s.Val); {
	case val != "fifth" && val != "none":
		return fmt.Errorf("val is %q: choose fifth or none, or give --val-list", s.Val)
	case val == "none" && s.ValList != "":
		return errors.New("--val none and --val-list contradict each other")
	}
	return s.options().Check()
}

// A corpus is the pairs of one or more data sets, split in two.
type corpus struct {
	sets                 []*dataset.Set
	training, validation dataset.Set
}

// builtInScenes returns what the commands use without --data.
func builtInScenes() *dataset.Set { return synthetic.New(1, 30) }

// open lists the pairs, and reads none.
func (s dataSettings) open() (*corpus, error) {
	c := &corpus{}
	if len(s.Data) == 0 {
		c.sets = append(c.sets, builtInScenes())
	}
	for _, path := range s.Data {
		set, err := layout.Open(path, s.options())
		if err != nil {
			c.close()
			return nil, err
		}
		c.sets = append(c.sets, set)
	}
	if err := c.split(s); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *corpus) split(s dataSettings) error {
	trainingNames, err := dataset.ReadNames(s.TrainList)
	if err != nil {
		return err
	}
	validationNames, err := dataset.ReadNames(s.ValList)
	if err != nil {
		return err
	}
	if strings.EqualFold(s.Val, "none") {
		validationNames = []string{}
	}
	sets := c.sets
	if len(sets) > 1 && (trainingNames != nil || validationNames != nil) { // a list may name pairs of any set
		all := &dataset.Set{Path: strings.Join(s.Data, ", ")}
		for _, set := range sets {
			all.Entries = append(all.Entries, set.Entries...)
		}
		sets = []*dataset.Set{all}
	}
	for _, set := range sets {
		training, validation, err := set.SplitBy(trainingNames, validationNames)
		if err != nil {
			return err
		}
		c.training.Entries = append(c.training.Entries, training.Entries...)
		c.validation.Entries = append(c.validation.Entries, validation.Entries...)
	}
	return nil
}

func (c *corpus) close() {
	for _, set := range c.sets {
		_ = set.Close() // it was only read
	}
}

// regions names the truth in use, such as "noc".
func (c *corpus) regions() string {
	var regions []string
	for _, set := range c.sets {
		if set.Region != "" && !slices.Contains(regions, string(set.Region)) {
			regions = append(regions, string(set.Region))
		}
	}
	return strings.Join(regions, "+")
}

// introduce tells the user what was found.
func (a *app) introduce(c *corpus) {
	for _, set := range c.sets {
		truth := ""
		if set.Region != "" {
			truth = fmt.Sprintf(", %s truth", set.Region)
		}
		fmt.Fprintf(a.Stderr, "%s: %s (%s%s)\n", set.Path, english.Plural(len(set.Entries), "pair", ""), set.Layout, truth)
		for _, warning := range set.Warnings {
			a.warn(warning)
		}
	}
}

// survey reads each pair once, so that a bad file is named before any long work.
func (a *app) survey(ctx context.Context, set *dataset.Set, cache *dataset.Cache) (*dataset.Survey, error) {
	survey, err := set.Survey(ctx, cache)
	if err != nil {
		return nil, err
	}
	for _, warning := range survey.Warnings {
		a.warn(warning)
	}
	return survey, nil
}

// warnIfSeen says how many of the pairs to be scored were trained on, and returns that number.
func (a *app) warnIfSeen(scored *dataset.Survey, trainedOn []string) (seen int) {
	for _, pair := range scored.Pairs {
		if slices.Contains(trainedOn, pair.Fingerprint) {
			seen++
		}
	}
	if seen > 0 {
		a.warn(fmt.Sprintf("%d of the %d pairs to be scored are among the model's training pairs, so the scores flatter it", seen, len(scored.Pairs)))
	}
	return seen
}

// digest identifies surveyed pairs by their content and order, wherever they lie and whatever their names.
func digest(surveys ...*dataset.Survey) string {
	hash := sha256.New()
	for _, survey := range surveys {
		for _, pair := range survey.Pairs {
			fmt.Fprintln(hash, pair.Fingerprint, pair.Labelled, pair.Least, pair.Greatest)
		}
		fmt.Fprintln(hash)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:12])
}
