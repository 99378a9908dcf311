package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/corpus"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/usage"
	"github.com/liftcrf/liftcrf/stereo"
)

// Adapting is the [Change] that fine-tunes a model, by default the built-in one, on pairs that need no truth.
// The model labels the pairs with its [stereo.Predictor.Consensus], and then learns those labels from augmented crops.
func Adapting(s *Settings) error {
	s.Adapt = true
	return nil
}

// adaptedItems is how many items an epoch of adapting has. Of more pairs, so many are taken at even steps; fewer are repeated.
const adaptedItems = 64

const labelsFolder = "labels"

func (s *Settings) adaptDefaults() {
	s.Val, s.PretrainEpochs, s.PretrainRate, s.Schedule, s.Tune = "none", 12, 2e-3, nil, false
}

func isRecorded(path string) bool { return !corpus.IsProcedural(path) }

// Adapted compares a model before and after adapting, by [stereo.Predictor.Disagreement].
type Adapted struct {
	Pairs  int              `json:"pairs"`
	Before disparity.Figure `json:"disagreement_before"`
	After  disparity.Figure `json:"disagreement_after"`
}

// label replaces the truth of the recorded training pairs by the labels of the model to start from.
// The folder keeps those, so that a resumed run has the same ones on any machine.
func (t *training) label(ctx context.Context, c *corpus.Corpus) (err error) {
	if t.Data != nil || t.Team != nil {
		return usage.Errorf("a run that adapts reads its own pairs, in one process")
	}
	drawn := func(e *dataset.Entry) bool { return e.Draw != nil }
	recorded := slices.DeleteFunc(slices.Clone(c.Training.Entries), drawn)
	scenes := slices.DeleteFunc(c.Training.Entries, func(e *dataset.Entry) bool { return !drawn(e) })
	if len(recorded) == 0 {
		return errors.New("there are no pairs to adapt to")
	}
	items := evenly(recorded, adaptedItems*len(recorded)/(len(recorded)+len(scenes)))
	distinct := slices.Compact(slices.Clone(items))
	t.measured = slices.Compact(evenly(distinct, 8))
	if t.labeller, err = openPredictor(t.settings.Init); err != nil {
		return err
	}
	for i, entry := range distinct {
		if err := t.labelPair(ctx, entry); err != nil {
			return err
		}
		t.Predicting(i+1, len(distinct))
	}
	c.Training.Entries = slices.Concat(items, evenly(scenes, adaptedItems-len(items)))
	return nil
}

// evenly returns so many entries, at even steps.
func evenly(entries []*dataset.Entry, count int) (taken []*dataset.Entry) {
	for k := 0; k < count && len(entries) > 0; k++ {
		taken = append(taken, entries[k*len(entries)/count])
	}
	return taken
}

func openPredictor(name string) (*stereo.Predictor, error) {
	model, err := stereo.Open(name)
	if err != nil {
		return nil, err
	}
	return stereo.NewPredictor(model), nil
}

// labelPair makes an entry read its labels as truth, and writes them first if the folder lacks them.
func (t *training) labelPair(ctx context.Context, entry *dataset.Entry) error {
	read := entry.Read
	pair, err := read()
	if err != nil {
		return err
	}
	path := filepath.Join(t.folder.path(labelsFolder), fmt.Sprintf("%s-%s.pfm", t.labeller.Model.Fingerprint()[:8], pair.Fingerprint()))
	if _, err := os.Stat(path); err != nil {
		labels, err := t.labeller.Consensus(ctx, pair)
		if err != nil {
			return err
		}
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o777), disparity.WriteFile(path, labels)); err != nil {
			return err
		}
	}
	entry.Read = func() (*dataset.Pair, error) {
		pair, err := read()
		if err == nil {
			pair.Truth, err = disparity.ReadFile(path)
		}
		return pair, err
	}
	return nil
}

func (t *training) compareWithStart(ctx context.Context) (*Adapted, error) {
	adapted, err := openPredictor(t.folder.Model())
	if err != nil {
		return nil, err
	}
	a := &Adapted{Pairs: len(t.measured)}
	for i, entry := range t.measured {
		t.Predicting(i, a.Pairs)
		pair, err := t.Data.cache.Read(entry)
		if err != nil {
			return nil, err
		}
		before, errBefore := t.labeller.Disagreement(ctx, pair)
		after, errAfter := adapted.Disagreement(ctx, pair)
		if err := cmp.Or(errBefore, errAfter); err != nil {
			return nil, err
		}
		a.Before += before / disparity.Figure(a.Pairs)
		a.After += after / disparity.Figure(a.Pairs)
	}
	return a, nil
}
