package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/corpus"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/usage"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/stereo"
)

// Adapting is the [Change] that fine-tunes a model, by default the built-in one, on pairs that need no truth.
// The model labels the pairs with its [stereo.Predictor.Consensus], and then learns those labels from augmented crops.
// If that raises its [stereo.Predictor.Disagreement], [Train] fails, and the run has no model.
func Adapting(s *Settings) error {
	s.Adapt = true
	return nil
}

// adaptedItems is how many items an epoch of adapting has. Of more pairs, so many are taken at even steps; fewer are repeated.
const adaptedItems = 64

func (s *Settings) adaptDefaults() {
	const epochs = 12
	s.Val, s.Tune = "none", false
	if s.hasOwnCRFs() { // stage 1 would train it without them
		s.PretrainEpochs, s.Schedule = 0, schedules.Schedule{{Level: "ground", Epochs: epochs}}
		return
	}
	s.PretrainEpochs, s.PretrainRate, s.Schedule = epochs, 2e-3, nil
}

func isRecorded(path string) bool { return !corpus.IsProcedural(path) }

// Adapted compares a model before and after adapting, by [stereo.Predictor.Disagreement].
type Adapted struct {
	Pairs  int              `json:"pairs"`
	Before disparity.Figure `json:"disagreement_before"`
	After  disparity.Figure `json:"disagreement_after"`
}

// label replaces the truth of the recorded training pairs by the labels of the model to start from.
func (t *training) label(ctx context.Context, c *corpus.Corpus) (err error) {
	if t.Data != nil || t.Team != nil {
		return usage.Errorf("a run that adapts reads its own pairs, in one process")
	}
	drawn := func(e *dataset.Entry) bool { return e.Draw != nil }
	recorded := slices.DeleteFunc(slices.Clone(c.Training.Entries), drawn)
	scenes := slices.DeleteFunc(c.Training.Entries, func(e *dataset.Entry) bool { return !drawn(e) })
	if len(recorded) == 0 {
		return errors.New(strings.Join(append([]string{"there are no pairs to adapt to"}, c.Training.Warnings...), "; "))
	}
	items := evenly(recorded, adaptedItems*len(recorded)/(len(recorded)+len(scenes)))
	distinct := slices.Compact(slices.Clone(items))
	t.measured = slices.Compact(evenly(distinct, 8))
	c.Training.Entries, c.Training.CheckTruth = distinct, false // the labels are no file of the user's
	if t.settings.Memory > 0 {
		defer t.settings.Memory.Enforce()()
	}
	l := &labeller{training: t}
	if t.checkpoint == nil {
		if err := l.begin(ctx, c); err != nil {
			return err
		}
	}
	for i, entry := range distinct {
		if err := l.label(ctx, entry); err != nil {
			return err
		}
		t.Predicting(i+1, len(distinct))
	}
	c.Training.Entries = slices.Concat(items, evenly(scenes, adaptedItems-len(items)))
	if a := t.provenance.Adapted; a != nil && a.Before > 0 {
		return nil
	}
	t.provenance.Adapted = &Adapted{Pairs: len(t.measured), Before: noFigure, After: noFigure}
	if l.open() == nil { // an earlier release's checkpoint goes on without the model, and so without this figure
		t.provenance.Adapted.Before, err = t.disagreement(ctx, l.predictor.Model)
	}
	return err
}

// evenly returns so many entries, at even steps.
func evenly(entries []*dataset.Entry, count int) (taken []*dataset.Entry) {
	for k := 0; k < count && len(entries) > 0; k++ {
		taken = append(taken, entries[k*len(entries)/count])
	}
	return taken
}

// newPredictor returns one that keeps to the run's memory.
func (t *training) newPredictor(m *stereo.Model) *stereo.Predictor {
	p := stereo.NewPredictor(m)
	p.Memory = t.settings.Memory
	return p
}

// disagreement returns a model's mean over the measured pairs.
func (t *training) disagreement(ctx context.Context, m *stereo.Model) (mean disparity.Figure, err error) {
	predictor := t.newPredictor(m)
	for _, entry := range t.measured {
		pair, err := entry.Read()
		if err != nil {
			return 0, err
		}
		figure, err := predictor.Disagreement(ctx, pair)
		if err != nil {
			return 0, err
		}
		mean += figure / disparity.Figure(len(t.measured))
	}
	return mean, nil
}

// judgeAdapted keeps a model that adapting has made worse from becoming the run's.
// A run that an earlier release has finished only gets its figure.
func (t *training) judgeAdapted(ctx context.Context) (err error) {
	a := t.provenance.Adapted
	if a == nil || t.finished && a.After.Valid() {
		return nil
	}
	if a.After, err = t.disagreement(ctx, t.model); err != nil || t.finished {
		return err
	}
	if !(a.After > a.Before) {
		return t.save()
	}
	rejected := t.folder.path(rejectedFile)
	if err := fileio.Write(rejected, t.model.Encode); err != nil {
		return err
	}
	return fmt.Errorf("adapting has made the model worse: its two views disagree at %v%% of the pixels, and did at %v%%. "+
		"Keep %s, or try more pairs or `epochs`; the result is %s", a.After, a.Before, t.settings.Init, rejected)
}
