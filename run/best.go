package run

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/kind"
	"github.com/liftcrf/liftcrf/trainer"
)

// A snapshot is all of a model that training changes.
type snapshot struct {
	History     []kind.Run      `json:"history,omitempty"`
	Pairwise    stereo.Pairwise `json:"pairwise"`
	Temperature float64         `json:"temperature"`
	Stage1      bool            `json:"stage1,omitempty"` // it was validated before any phase, and is solved as it was then

	weights, edges []float32 // a checkpoint has them as tensors
}

func snapshotOf(m *stereo.Model) *snapshot {
	s := &snapshot{Pairwise: m.Pairwise, Temperature: m.Temperature, History: m.History, weights: m.Network.Weights()}
	if m.Edges != nil {
		s.edges = m.Edges.Weights()
	}
	return s
}

func (s *snapshot) equal(other *snapshot) bool {
	return s.Pairwise == other.Pairwise && s.Temperature == other.Temperature && s.Stage1 == other.Stage1 &&
		slices.Equal(s.weights, other.weights) && slices.Equal(s.edges, other.edges)
}

func withSnapshot(all []*snapshot, s *snapshot) []*snapshot {
	if slices.ContainsFunc(all, s.equal) {
		return all
	}
	return append(slices.Clip(all), s)
}

// rivals returns the models that may beat the last one once they are fitted too.
func (t *training) rivals(log []trainer.Epoch) []*snapshot {
	if t.provenance.Best == nil || lastIsBest(log) {
		return t.provenance.Rivals
	}
	best := *t.provenance.Best
	best.Stage1 = bestOf(log).Stage < 2
	return withSnapshot(t.provenance.Rivals, &best)
}

// keepRivals notes the models among which a run would have chosen without the extension that begins, so that this cannot make the choice worse.
func (t *training) keepRivals() {
	if t.trainer.AtExtension() && t.provenance.Best != nil {
		t.provenance.Rivals = withSnapshot(t.rivals(t.trainer.Log()), snapshotOf(t.model))
	}
}

// fitted returns a snapshot's model, with the parts that are fitted at the end.
func (t *training) fitted(ctx context.Context, s *snapshot) (*stereo.Model, error) {
	config := t.settings.Config
	if s.Stage1 {
		config.Schedule = nil
	}
	m, err := stereo.NewModel(config)
	if err != nil {
		return nil, err
	}
	m.Parts, m.TrainedOn = t.provenance.Parts, t.provenance.TrainedOn
	m.Pairwise, m.Temperature, m.History = s.Pairwise, s.Temperature, s.History
	if m.Edges != nil {
		err = m.Edges.SetWeights(s.edges)
	}
	if err := errors.Join(err, m.Network.SetWeights(s.weights)); err != nil {
		return nil, err
	}
	if err := t.fit(ctx, m); err != nil {
		return nil, err
	}
	return reread(m)
}

// bestOf returns the first epoch with the best validation.
func bestOf(log []trainer.Epoch) (best trainer.Epoch) {
	for _, e := range validated(log) {
		if best.Validation == nil || e.Validation.CRF < best.Validation.CRF {
			best = e
		}
	}
	return best
}

// lastIsBest reports whether the log ends with a validation that is better than all before it.
func lastIsBest(log []trainer.Epoch) bool {
	best := bestOf(log).Validation
	return best != nil && best == log[len(log)-1].Validation
}

// writeBest notes in the model the pairs that chose it, if there was a choice. It leaves alone a file with the same content.
func (t *training) writeBest(m stereo.Model, log []trainer.Epoch) error {
	if len(validated(log)) > 1 {
		for _, pair := range t.Data.ValidationSurvey.Pairs {
			m.ChosenOn = append(m.ChosenOn, pair.Fingerprint)
		}
	}
	var content bytes.Buffer
	path := t.folder.path(bestFile)
	stored, _ := os.ReadFile(path) // a damaged one is written again
	if err := m.Encode(&content); err != nil || bytes.Equal(stored, content.Bytes()) {
		return err
	}
	return fileio.WriteBytes(path, content.Bytes())
}

func validated(log []trainer.Epoch) []trainer.Epoch {
	return slices.DeleteFunc(slices.Clone(log), func(e trainer.Epoch) bool { return e.Validation == nil })
}

// takeFormerBest serves a checkpoint of an earlier release, which left the best model to its file.
func (t *training) takeFormerBest() error {
	if t.finished || t.provenance.Config != "" || !t.folder.has(bestFile) {
		return nil
	}
	best, err := stereo.ReadFile(t.folder.path(bestFile))
	if err != nil {
		return fmt.Errorf("%w; remove it to go on without it", err)
	}
	t.provenance.Best = snapshotOf(best)
	return nil
}

// chooseBest scores the finished model and its rivals, and writes the best. Only these scores have the parts that are fitted at the end.
func (t *training) chooseBest(ctx context.Context) (err error) {
	var earlier []*stereo.Model
	for _, rival := range t.rivals(t.log) {
		m, err := t.fitted(ctx, rival)
		if err != nil {
			return err
		}
		earlier = append(earlier, m)
	}
	if t.model, err = reread(t.model); err != nil {
		return err
	}
	t.task, t.trainer = nil, nil // lets go of their memory
	if t.lastScore, err = t.evaluate(ctx, t.model); err != nil || t.provenance.Best == nil {
		return err
	}
	best := t.model
	for _, m := range earlier {
		score, err := t.evaluate(ctx, m)
		if err != nil {
			return err
		}
		if score.CRF < cmp.Or(t.earlierScore, t.lastScore).CRF {
			best, t.earlierScore = m, score
		}
	}
	return t.writeBest(*best, t.log)
}

func (t *training) fit(ctx context.Context, m *stereo.Model) error {
	t.task.Predictor = stereo.NewPredictor(m) // lets go of validation's memory
	return t.task.Fit(ctx, t.settings.Pruning.Lambda)
}

// evaluate returns the score that liftcrf eval gives a model with no flags, or nil if there is none.
func (t *training) evaluate(ctx context.Context, m *stereo.Model) (*trainer.Score, error) {
	task, err := t.Data.Task(m, t.settings)
	if err != nil {
		return nil, err
	}
	task.Predictor.Reserved = 0
	if m == t.model && !t.finished {
		task.Validated = t.drawValidation
	}
	return task.Validate(ctx)
}

// reread returns a model as its file gives it, without the graphs and the arithmetic of training.
func reread(m *stereo.Model) (*stereo.Model, error) {
	var file bytes.Buffer
	if err := m.Encode(&file); err != nil {
		return nil, err
	}
	return stereo.Decode(&file)
}

// bare returns the settings with which an earlier release validated: the model's labels, and no steps after the solver.
func bare(s stereo.Inference, m *stereo.Model) stereo.Inference {
	s.Labels, s.Subpixel, s.CrossCheck, s.Detail, s.Vote = m.Labels, false, false, false, false
	return s
}
