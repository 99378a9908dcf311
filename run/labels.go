package run

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/corpus"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/surveys"
	"github.com/liftcrf/liftcrf/stereo"
)

// labelsFolder keeps the labels of a run that adapts, so that a resumed run has the same ones on any machine.
// A file's name has the fingerprints of the model, the pair and the labels. An earlier release left out the last.
const labelsFolder = "labels"

// A labeller gives pairs the labels of the model to start from. It opens that model only if the folder lacks some.
type labeller struct {
	*training
	predictor *stereo.Predictor
}

func (l *labeller) open() error {
	if l.predictor != nil {
		return nil
	}
	start, err := l.openStart()
	if err == nil {
		l.predictor = l.newPredictor(start)
	}
	return err
}

// begin refuses what can be refused before the long work of labelling, and then stores the settings.
func (l *labeller) begin(ctx context.Context, c *corpus.Corpus) error {
	if err := l.open(); err != nil {
		return err
	}
	var bare dataset.Set
	for _, entry := range c.Training.Entries {
		bare.Entries = append(bare.Entries, &dataset.Entry{Name: entry.Name, Read: withTruth(entry.Read, func() (*disparity.Map, error) { return nil, nil })})
	}
	survey, err := surveys.Take(ctx, &bare, nil)
	if err != nil {
		return err
	}
	unlabelled := &Data{Corpus: c, trainingSurvey: survey, ValidationSurvey: &surveys.Survey{}}
	if _, err := unlabelled.Complete(l.settings); err != nil {
		return err
	}
	return l.folder.writeSettings(l.settings)
}

// withTruth returns a reader of the same pair with other truth.
func withTruth(read func() (*dataset.Pair, error), truth func() (*disparity.Map, error)) func() (*dataset.Pair, error) {
	return func() (*dataset.Pair, error) {
		pair, err := read()
		if err != nil {
			return nil, err
		}
		pair.Doubt = nil
		pair.Truth, err = truth()
		return pair, err
	}
}

// label makes an entry read its labels as truth, and writes them first if the folder has no sound ones.
func (l *labeller) label(ctx context.Context, entry *dataset.Entry) error {
	pair, err := entry.Read()
	if err != nil {
		return err
	}
	path := l.find(pair)
	if path == "" {
		if path, err = l.write(ctx, pair); err != nil {
			return fmt.Errorf("labelling %s: %w", pair.Name, err)
		}
	}
	entry.Read = withTruth(entry.Read, func() (*disparity.Map, error) { return disparity.ReadFile(path) })
	entry.Files = entry.Files[:min(len(entry.Files), 2)] // a file of truth no longer counts
	return nil
}

// find returns the file of a pair's labels, or "". Once there is a checkpoint, that vouches for the model and for an earlier release's files.
func (l *labeller) find(pair *dataset.Pair) string {
	folder, model := l.folder.path(labelsFolder), "*"
	if l.checkpoint == nil {
		model = l.predictor.Model.Fingerprint()[:8]
	}
	identity := pair.Fingerprint()
	names, _ := fs.Glob(os.DirFS(folder), model+"-"+identity+"*.pfm") // the pattern is sound
	for _, name := range names {
		labels, err := disparity.ReadFile(filepath.Join(folder, name))
		if err != nil {
			continue
		}
		sound := strings.HasSuffix(name, surveys.TruthFingerprint(labels)+".pfm")
		if sound || l.checkpoint != nil && strings.HasSuffix(name, identity+".pfm") {
			return filepath.Join(folder, name)
		}
	}
	return ""
}

func (l *labeller) write(ctx context.Context, pair *dataset.Pair) (path string, err error) {
	if err := l.open(); err != nil {
		return "", err
	}
	if pair.Truth, err = l.predictor.Consensus(ctx, pair); err != nil {
		return "", err
	}
	folder := l.folder.path(labelsFolder)
	path = filepath.Join(folder, fmt.Sprintf("%.8s-%s-%s.pfm", l.predictor.Model.Fingerprint(), pair.Fingerprint(), surveys.TruthFingerprint(pair.Truth)))
	return path, errors.Join(os.MkdirAll(folder, 0o777), disparity.WriteFile(path, pair.Truth))
}
