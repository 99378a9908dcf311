package eval

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/interpret"
	"github.com/liftcrf/liftcrf/internal/usage"
	"github.com/liftcrf/liftcrf/stereo"
)

// A method is a [Method] with its scores so far.
type method struct {
	Method
	files     *mapFiles         // nil for a predictor
	inference *stereo.Inference // nil for files

	trainedOn, chosenOn int // how many of the scored pairs
	choices             stereo.Choices

	all         tally
	perPair     []Row
	setOf       []string // of each pair
	sets, parts tallies
	byDepth     bands
}

func openMethod(given Method) (m *method, err error) {
	m = &method{Method: given, byDepth: newBands(depthEdges)}
	if m.Predictor != nil {
		inference, err := m.Predictor.InEffect()
		m.inference = &inference
		return m, err
	}
	if err := (disparity.Encoding{FloatScale: m.Scale, Holes: m.Holes}).Check(); err != nil {
		return nil, usage.Mark(err)
	}
	m.Name = cmp.Or(m.Name, m.Path)
	m.files, err = listMaps(m.Path)
	return m, err
}

// model returns the predictor's, or an empty one.
func (m *method) model() *stereo.Model {
	if m.Predictor == nil {
		return &stereo.Model{}
	}
	return m.Predictor.Model
}

func (m *method) inputs() []string {
	if m.files != nil {
		return append([]string{m.Path}, m.files.all...)
	}
	return []string{stereo.FileOf(m.Name)}
}

// labels returns the methods' names, without the folders that they all have in common.
func labels(methods []*method) (names []string) {
	for _, m := range methods {
		names = append(names, filepath.Clean(cmp.Or(m.Name, "the model")))
	}
	for shared := filepath.Dir(names[0]); shared != filepath.Dir(shared); shared = filepath.Dir(shared) {
		var short []string
		for _, name := range names {
			if rest, err := filepath.Rel(shared, name); err == nil && filepath.IsLocal(rest) && rest != "." {
				short = append(short, rest)
			}
		}
		if len(short) == len(names) {
			return short
		}
	}
	return names
}

// An estimate is a method's maps of a pair. Files have no confidence.
type estimate struct{ disparity, confidence *disparity.Map }

func (m *method) estimate(ctx context.Context, t *trial) (estimate, error) {
	if m.Predictor != nil {
		prediction, err := m.Predictor.Predict(ctx, t.pair)
		if err != nil {
			return estimate{}, err
		}
		m.choices.Add(prediction)
		return estimate{t.pair.Restore(prediction.Disparity), t.pair.Trim(prediction.Confidence)}, nil
	}
	path, err := m.files.find(t.stem)
	if err != nil {
		return estimate{}, err
	}
	found, warnings, err := interpret.EstimateFile(path, m.Scale, m.Holes, t.pair.Unshifted().Truth)
	m.files.note(path, warnings)
	return estimate{disparity: found}, err
}

// add scores the method's map of a pair.
func (m *method) add(v *view, s scored) {
	m.addPair(v.entry, s.tally(v.truth))
	for _, part := range v.parts {
		m.parts.add(part.Name, s.tally(part.Truth))
	}
	if v.camera != nil {
		m.byDepth.add(s, v.camera.Map(s.filled), v.camera.Map(v.truth))
	}
}

func (m *method) addPair(pair entry, t tally) {
	m.all.add(t)
	m.sets.add(pair.set, t)
	m.perPair = append(m.perPair, t.row(pair.name))
	m.setOf = append(m.setOf, pair.set)
}

func (m *method) result(s subject) Result {
	return Result{Row: m.all.row(""), Pairs: len(m.perPair), Parts: m.parts.rows(), PerPair: slices.Clone(m.perPair), method: m, subject: s}
}

// A tally is the score of the pixels that a filter has kept.
type tally struct {
	disparity.Score
	labelled int64 // the pixels with truth, kept or not
}

func (t *tally) add(other tally) {
	t.Add(other.Score)
	t.labelled += other.labelled
}

func (t tally) row(name string) Row {
	return Row{name, t.Pixels, t.Bad(1), t.Bad(2), t.Bad(3), t.Bad(4), t.Bad(5), t.D1(), t.MeanError(), t.Density(), disparity.Percent(t.Pixels, t.labelled)}
}

// tallies are pooled by name, and keep the order in which the names came.
type tallies struct {
	names  []string
	pooled []tally
}

func (t *tallies) add(name string, more tally) {
	if !slices.Contains(t.names, name) {
		t.names, t.pooled = append(t.names, name), append(t.pooled, tally{})
	}
	t.pooled[slices.Index(t.names, name)].add(more)
}

func (t tallies) rows() (rows []Row) {
	for k, name := range t.names {
		rows = append(rows, t.pooled[k].row(name))
	}
	return rows
}
