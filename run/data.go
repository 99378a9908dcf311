package run

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/corpus"
	"github.com/liftcrf/liftcrf/internal/surveys"
	"github.com/liftcrf/liftcrf/memory"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// Data is a corpus whose pairs have all been read once. Several runs may share it, also at the same time.
type Data struct {
	*corpus.Corpus
	trainingSurvey, ValidationSurvey *surveys.Survey

	cache      *dataset.Cache
	cacheLimit memory.Bytes
}

// ReadData reads every pair, so that a bad file is named before any long work, and keeps as many as fit in the cache.
func ReadData(ctx context.Context, c *corpus.Corpus, cache memory.Bytes, o Observer) (*Data, error) {
	o = o.complete()
	o.Opened(c)
	for _, set := range c.Sets {
		for _, warning := range set.Warnings {
			o.Warn(warning)
		}
	}
	if container := memory.Limit(0); container > 0 {
		cache = min(cache, container/2)
	}
	d := &Data{Corpus: c, cache: dataset.NewCache(int64(cache)), cacheLimit: cache}
	var err error
	if d.trainingSurvey, d.ValidationSurvey, err = c.Survey(ctx, d.cache); err != nil {
		return nil, err
	}
	for _, warning := range slices.Concat(d.trainingSurvey.Warnings, d.ValidationSurvey.Warnings) {
		o.Warn(warning)
	}
	if d.trainingSurvey.Labelled == 0 {
		return nil, errors.New("no training pair has any truth")
	}
	if d.ValidationSurvey.Labelled == 0 && len(c.Validation.Entries) > 0 {
		o.Warn("no validation pair has any truth, so there will be no scores")
	}
	return d, nil
}

// Complete returns the settings as a run on these pairs stores them, with Labels set from the truth if it is 0.
// It refuses settings that cannot work, or that need too much memory.
func (d *Data) Complete(s Settings) (Settings, error) {
	if s.Labels == 0 {
		s.Labels = int(min(max(math.Ceil((float64(d.trainingSurvey.Greatest)+1)/16), 1)*16, kind.MaxLabels))
	}
	if err := s.settle(); err != nil {
		return s, err
	}
	if err := s.checkWeights(); err != nil {
		return s, err
	}
	model, err := stereo.NewModel(s.Config)
	if err == nil {
		_, err = d.Task(model, s)
	}
	return s, err
}

// Task returns the task of training a model on these pairs, with complete settings. It refuses one that needs too much memory.
func (d *Data) Task(model *stereo.Model, s Settings) (*stereo.Task, error) {
	predictor := stereo.NewPredictor(model)
	predictor.Memory = s.Memory
	task := &stereo.Task{
		Predictor: predictor, Crop: s.Crop, Margin: s.Margin, Augmentation: s.Augmentation,
		Training: d.Training.Entries, Validation: d.Validation.Entries, Cache: d.cache,
	}
	var err error
	if predictor.Reserved, err = d.checkMemory(task, s); err != nil {
		return nil, err
	}
	for _, pair := range d.ValidationSurvey.Pairs {
		if err := predictor.CheckSize(stereo.Size{Width: pair.Width, Height: pair.Height}); err != nil {
			return nil, fmt.Errorf("validating on %s, in the memory that training leaves: %w", pair.Name, err)
		}
	}
	return task, nil
}

// addTraining returns the sorted fingerprints of the pairs that a model has seen, before and now.
func (d *Data) addTraining(seen []string) []string {
	seen = slices.Clone(seen)
	for _, pair := range d.trainingSurvey.Pairs {
		seen = append(seen, pair.Fingerprint)
	}
	slices.Sort(seen)
	return slices.Compact(seen)
}

// warnIfSeen warns of validation pairs that a model has trained on.
func (d *Data) warnIfSeen(m *stereo.Model, o Observer) {
	if seen, warning := corpus.Seen(d.ValidationSurvey, m.TrainedOn); seen > 0 {
		o.Warn(warning)
	}
}

// ValidatingWithout returns the data without the validation pairs that a starting model has trained on. It refuses to leave none.
func (d *Data) ValidatingWithout(trainedOn []string, o Observer) (*Data, error) {
	pairs, without := *d.Corpus, *d
	survey := &surveys.Survey{}
	without.Corpus, without.ValidationSurvey, pairs.Validation.Entries = &pairs, survey, nil
	for i, pair := range d.ValidationSurvey.Pairs {
		if !slices.Contains(trainedOn, pair.Fingerprint) {
			pairs.Validation.Entries = append(pairs.Validation.Entries, d.Validation.Entries[i])
			survey.Pairs = append(survey.Pairs, pair)
			survey.Pixels += int64(pair.Width * pair.Height)
			survey.Labelled += int64(pair.Labelled)
		}
	}
	all := len(d.ValidationSurvey.Pairs)
	if all > 0 && len(survey.Pairs) == 0 {
		return nil, errors.New("the model to start from has trained on each of the validation pairs: name others with `val_list`, or give `val = none` to train with no score")
	}
	if len(survey.Pairs) < all {
		o.Warn(fmt.Sprintf("the model to start from has trained on %d of the %d validation pairs, so those are left out", all-len(survey.Pairs), all))
	}
	return &without, nil
}
