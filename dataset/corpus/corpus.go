// Package corpus opens one or more data sets, and splits their pairs into those to train on and those to validate on.
package corpus

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/layout"
	"github.com/liftcrf/liftcrf/dataset/synthetic"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/surveys"
	"github.com/liftcrf/liftcrf/internal/usage"
)

// Settings say which pairs to use, and how to split them. The zero value takes the built-in scenes, and validates on every fifth.
type Settings struct {
	Data            []string        `toml:"data" comment:"the data sets; with none, the built-in scenes"` // paths, as for [layout.Open]; see [IsProcedural]
	SyntheticShare  float64         `toml:"synthetic_share,omitempty" comment:"the share of crops from synthetic scenes, beside real pairs; 0 is a third"`
	Region          string          `toml:"region" comment:"which truth to use: occ or noc; empty takes occ where there is one"`
	TruthScale      float64         `toml:"truth_scale" comment:"the stored value of a disparity of 1 in PNG truth; 0 is KITTI's format"`
	TruthFloatScale float64         `toml:"truth_float_scale,omitempty" comment:"the same in PFM and NumPy truth; 0 is 1"`
	TruthHoles      disparity.Holes `toml:"truth_holes,omitempty" comment:"the values that mark unknown truth"`
	TrustTruth      bool            `toml:"trust_truth,omitempty" comment:"use truth that the images contradict"`
	Terms           string          `toml:"terms,omitempty" comment:"the data's licence, which the model records"`
	Val             string          `toml:"val" comment:"fifth validates on every fifth pair, and none trains on all"`
	TrainList       string          `toml:"train_list" comment:"a file that names the training pairs"`
	ValList         string          `toml:"val_list" comment:"a file that names the validation pairs"`

	dataset.Capture

	Parts bool `toml:"-"` // as in [dataset.Options]

	// Stored splits the pairs as they were split for a run whose config.toml has version 1 or 2, trusts their truth, aligns none,
	// and renders the scenes of that time.
	// Such a run may have test pairs among its training pairs. Set it only to go on with one.
	Stored bool `toml:"-"`
}

// Options returns what each data set is opened with.
func (s Settings) Options() dataset.Options {
	if s.Stored && s.Align == nil {
		s.Align = new(false)
	}
	return dataset.Options{
		Region: dataset.Region(strings.ToLower(s.Region)), Parts: s.Parts, Capture: s.Capture,
		TruthScale: s.TruthScale, TruthFloatScale: s.TruthFloatScale, TruthHoles: s.TruthHoles,
	}
}

// Check reports the first setting that cannot work.
func (s Settings) Check() error {
	switch val := strings.ToLower(s.Val); {
	case val != "" && val != "fifth" && val != "none":
		return fmt.Errorf("val is %q: choose fifth or none, or give `val_list`", s.Val)
	case val == "none" && s.ValList != "":
		return errors.New("`val = none` and `val_list` contradict each other")
	case !(s.SyntheticShare >= 0 && s.SyntheticShare <= 0.95):
		return fmt.Errorf("the synthetic share is %g: give a number from 0 to 0.95", s.SyntheticShare)
	}
	return s.Options().Check()
}

func (s Settings) checksTruth() bool { return !s.TrustTruth && !s.Stored }

// A Corpus is the pairs of one or more data sets, split in two. The Warnings of Training say which are in neither split, and why.
type Corpus struct {
	Sets                 []*dataset.Set
	Training, Validation dataset.Set

	settings Settings
}

// Open lists the pairs, and reads none. Close the corpus when it is no longer read.
func Open(s Settings) (*Corpus, error) {
	if err := s.Check(); err != nil {
		return nil, usage.Mark(err)
	}
	c := &Corpus{settings: s}
	if len(s.Data) == 0 {
		c.Sets = append(c.Sets, synthetic.New(1, 30))
	}
	paths := slices.DeleteFunc(slices.Clone(s.Data), IsProcedural)
	if len(paths) == 0 && s.Capture != (dataset.Capture{}) {
		return nil, usage.Errorf("a calibration, hints and `min_disparity` are for recorded pairs: give those with `data`")
	}
	for _, path := range paths {
		set, err := layout.Open(path, s.Options())
		if err != nil {
			return nil, errors.Join(err, c.Close())
		}
		c.Sets = append(c.Sets, set)
	}
	named := len(paths) < len(s.Data)
	if named && len(paths) == 0 {
		c.Sets = append(c.Sets, s.scenes(scenesAlone))
	}
	split := c.split
	if s.Stored {
		split = c.splitAsStored
	}
	if err := cmp.Or(c.checkScales(), split()); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	c.Training.CheckTruth, c.Validation.CheckTruth = s.checksTruth(), s.checksTruth()
	if named && len(paths) > 0 {
		c.mixInScenes()
	} else if s.SyntheticShare > 0 {
		return nil, errors.Join(usage.Errorf("a synthetic share needs both `data = synthetic` and real pairs"), c.Close())
	}
	return c, nil
}

// All returns every pair of the data sets, whichever split it is in.
func (c *Corpus) All() *dataset.Set {
	all := &dataset.Set{Path: strings.Join(c.settings.Data, ", "), CheckTruth: c.settings.checksTruth()}
	for _, set := range c.Sets {
		all.Entries = append(all.Entries, set.Entries...)
	}
	return all
}

// Close releases the archives that the pairs are read from.
func (c *Corpus) Close() (err error) {
	for _, set := range c.Sets {
		err = errors.Join(err, set.Close())
	}
	return err
}

// Files returns the paths of all that the corpus is read from: its archives and lists, and the files of every pair.
func (c *Corpus) Files() []string {
	files := []string{c.settings.TrainList, c.settings.ValList}
	for _, set := range c.Sets {
		files = append(files, set.Files...)
	}
	return slices.DeleteFunc(files, func(path string) bool { return path == "" })
}

// Region names the truth in use, such as "noc" or "occ+noc". It is empty if no layout says.
func (c *Corpus) Region() string {
	var regions []string
	for _, set := range c.Sets {
		if set.Region != "" && !slices.Contains(regions, string(set.Region)) {
			regions = append(regions, string(set.Region))
		}
	}
	return strings.Join(regions, "+")
}

// Seen counts the pairs to be scored whose fingerprints are among those that a model trained on.
// If there are any, it returns a warning too.
func Seen(scored *surveys.Survey, trainedOn []string) (seen int, warning string) {
	for _, pair := range scored.Pairs {
		if slices.Contains(trainedOn, pair.Fingerprint) {
			seen++
		}
	}
	if seen > 0 {
		warning = fmt.Sprintf("%d of the %d pairs to be scored are among the model's training pairs, so the scores flatter it", seen, len(scored.Pairs))
	}
	return seen, warning
}
