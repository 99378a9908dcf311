// Package eval scores a model, or another method's disparity files, against the truth, as liftcrf eval does.
//
// Fill in a [Job], and call the method for what is to be scored. For two maps in memory, use [disparity.Compare].
package eval

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/corpus"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/usage"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/internal/pipeline"
)

// A Job says which pairs to score. Its zero value takes the validation pairs of the built-in scenes.
type Job struct {
	Data  corpus.Settings
	Split string // "val" (or ""), "train" or "all"

	// ErrorPictures, if not empty, is a folder that gets a picture of each pair's errors.
	ErrorPictures string

	// Keep lists further files that no picture may replace, such as the model's. The data's and the estimates' are always kept.
	Keep []string

	// Those of these functions that are not nil hear of each data set, of each doubt about the inputs, and of each scored pair.
	Found    func(set *dataset.Set)
	Warn     func(message string)
	Progress func(done, total int)
}

func (j Job) warn(format string, args ...any) {
	if j.Warn != nil {
		j.Warn(fmt.Sprintf(format, args...))
	}
}

// Model scores a predictor on the job's pairs.
func (j Job) Model(ctx context.Context, p *stereo.Predictor) (Result, error) {
	settings, err := p.InEffect()
	if err != nil {
		return Result{}, err
	}
	s, err := j.open()
	if err != nil {
		return Result{}, err
	}
	defer s.corpus.Close()
	if p.Limit() > 0 {
		s.cache = nil
	}
	survey, err := s.survey(ctx, nil)
	if err != nil {
		return Result{}, err
	}
	largest := 0
	for _, pair := range survey.Pairs {
		largest = max(largest, pair.Width*pair.Height)
		if err := p.CheckSize(stereo.Size{Width: pair.Width, Height: pair.Height}); err != nil && pair.Labelled > 0 {
			return Result{}, fmt.Errorf("%s: %w", pair.Name, err)
		}
	}
	if beyond := survey.Beyond(settings.Labels); beyond > 0 && settings.Labels > 0 {
		j.warn("%v%% of the truth lies beyond the %d labels, and is scored like the rest; see `labels`", beyond, settings.Labels)
	}
	seen, warning := corpus.Seen(survey, p.Model.TrainedOn)
	if s.result.Seen = seen; seen > 0 {
		j.warn("%s", warning)
	}
	return s.score(ctx, pipeline.Fits(largest, int64(p.Limit())), func(ctx context.Context, _ string, pair *dataset.Pair) (*disparity.Map, error) {
		prediction, err := p.Predict(ctx, pair)
		if err != nil {
			return nil, err
		}
		s.result.Chosen.Add(prediction)
		return pair.Restore(prediction.Disparity), nil
	})
}

// A split is the pairs that a job scores.
type split struct {
	*scorer
	corpus *corpus.Corpus
	set    *dataset.Set
	cache  *dataset.Cache
}

func (j Job) open() (*split, error) {
	j.Split, j.Data.Parts = strings.ToLower(cmp.Or(j.Split, "val")), true
	if !slices.Contains([]string{"val", "train", "all"}, j.Split) {
		return nil, usage.Errorf("there is no split %q: choose val, train or all", j.Split)
	}
	if err := j.Data.Check(); err != nil {
		return nil, usage.Mark(err)
	}
	if j.Split == "all" {
		if j.Data.TrainList+j.Data.ValList != "" {
			return nil, usage.Errorf("`split = all` scores every pair: leave out `train_list` and `val_list`, or choose their split")
		}
		j.Data.Val = "none"
	}
	c, err := corpus.Open(j.Data)
	if err != nil {
		return nil, err
	}
	for _, set := range c.Sets {
		if j.Found != nil {
			j.Found(set)
		}
		for _, warning := range set.Warnings {
			j.warn("%s", warning)
		}
	}
	s := &split{&scorer{Job: j, result: Result{Split: j.Split, Region: c.Region()}}, c, &c.Training, dataset.NewCache(256e6)}
	switch j.Split {
	case "val":
		s.set = &c.Validation
	case "all":
		s.set = c.All()
	}
	return s, nil
}

func (s *split) names() (names []string) {
	for _, entry := range s.set.Entries {
		names = append(names, entry.Name)
	}
	return names
}

// survey checks the outputs against the data and the other inputs. Then it reads each pair once, so that a bad file is named before any long work.
func (s *split) survey(ctx context.Context, inputs []string) (*dataset.Survey, error) {
	if len(s.set.Entries) == 0 {
		return nil, fmt.Errorf("the split %s has no pairs; try `split = all`", s.Split)
	}
	if err := s.plan(s.names(), slices.Concat(inputs, s.corpus.Files())); err != nil {
		return nil, err
	}
	survey, err := s.set.Survey(ctx, s.cache)
	if err != nil {
		return nil, err
	}
	for _, warning := range survey.Warnings {
		s.warn("%s", warning)
	}
	if survey.Labelled == 0 {
		s.warn("there is no truth, so nothing to score")
	}
	return survey, nil
}

// score compares with its truth what estimate returns for each pair, given the name that its files have.
// With overlap, estimate runs on another goroutine, one pair ahead of the scores.
func (s *split) score(ctx context.Context, overlap bool, estimate func(ctx context.Context, name string, pair *dataset.Pair) (*disparity.Map, error)) (Result, error) {
	type task struct {
		name     string
		pair     *dataset.Pair
		estimate *disparity.Map
	}
	err := pipeline.Stages[*task]{
		Read: func(i int) (*task, error) {
			pair, err := s.cache.Read(s.set.Entries[i])
			return &task{name: s.set.Entries[i].Name, pair: pair}, err
		},
		Work: func(ctx context.Context, t *task) (err error) {
			if t.pair.Truth != nil {
				t.estimate, err = estimate(ctx, fileio.OutputName(t.name), t.pair)
			}
			return err
		},
		Finish: func(_ int, t *task) error {
			truth, parts := t.pair.ScoredTruth()
			if err := s.add(t.name, t.estimate, truth, parts); err != nil {
				return fmt.Errorf("%s: %w", t.name, err)
			}
			return nil
		},
	}.Run(ctx, len(s.set.Entries), overlap)
	if err != nil {
		return Result{}, err
	}
	return s.result, nil
}
