// Package eval scores models, or other methods' disparity files, against the truth, as liftcrf eval does.
//
// Fill in a [Job], and call the method for what is to be scored. For two maps in memory, use [disparity.Compare].
package eval

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/corpus"
	"github.com/liftcrf/liftcrf/depth"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/imagefile"
	"github.com/liftcrf/liftcrf/internal/picture"
	"github.com/liftcrf/liftcrf/internal/usage"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/internal/pipeline"
)

// A Job says which pixels to score, and what to draw. Its zero value takes the validation pairs of the built-in scenes.
type Job struct {
	Data  corpus.Settings
	Split string // "val" (or ""), which leaves out the pairs that a model has trained on; "train"; or "all"

	// Truth, if not empty, is a file or a folder that takes the place of the data. Data then only says how it is stored.
	Truth string

	// Filter, unless it is zero, limits the scores to the pixels that it keeps.
	Filter depth.Filter

	ErrorPictures string // if not empty, a folder that gets a picture of each pair's errors
	Report        string // if not empty, an HTML file that gets the scores, the kinds of error and the worst pairs

	// Those of these functions that are not nil hear of each doubt about the inputs, and of each scored pair.
	Warn     func(message string)
	Progress func(done, total int)
}

// A Method is what is scored: a predictor, or else files.
type Method struct {
	Name      string // for a predictor, its model's name for [stereo.Open]; no output replaces that file
	Predictor *stereo.Predictor
	Estimates
}

// Estimates are disparities in a file, or in a folder of files that are named like their pairs.
type Estimates struct {
	Path  string
	Scale float64 // the stored value of a disparity of 1; 0 is that of each file's format
	Holes disparity.Holes
}

// Model scores a predictor on the job's pairs.
func (j Job) Model(ctx context.Context, p *stereo.Predictor) (Result, error) {
	return only(j.Compare(ctx, Method{Predictor: p}))
}

// Estimates scores files against the truth of the job's pairs.
func (j Job) Estimates(ctx context.Context, e Estimates) (Result, error) {
	return only(j.Compare(ctx, Method{Estimates: e}))
}

// Files scores one file against another, or each file of a folder against the truth of the same name in another folder.
func (j Job) Files(ctx context.Context, e Estimates, truth string) (Result, error) {
	j.Truth = truth
	return j.Estimates(ctx, e)
}

func only(results Results, err error) (Result, error) {
	if err != nil {
		return Result{}, err
	}
	return results[0], nil
}

// An evaluation is a job under way.
type evaluation struct {
	Job
	methods []*method
	pairs   []entry
	subject

	overlap bool    // whether reading and scoring may run beside predicting
	report  *report // nil if none is wanted
}

// Compare scores several methods on the same pairs.
func (j Job) Compare(ctx context.Context, methods ...Method) (Results, error) {
	if err := j.check(methods); err != nil {
		return nil, usage.Mark(err)
	}
	e := &evaluation{Job: j, subject: subject{filter: describe(j.Filter), hinted: j.Data.Hints != dataset.Hints{}}}
	for _, m := range methods {
		opened, err := openMethod(m)
		if err != nil {
			return nil, err
		}
		e.methods = append(e.methods, opened)
	}
	if j.Truth != "" {
		return e.scoreFiles(ctx)
	}
	return e.scoreData(ctx)
}

func (j Job) check(methods []Method) error {
	for _, m := range methods {
		if m.Predictor != nil && j.Truth != "" {
			return usage.Errorf("a model needs images: give `data` in place of `truth`")
		}
		if m.Predictor == nil && j.Filter.MinConfidence > 0 {
			return usage.Errorf("%s has no confidence, so leave out `min_confidence`", m.Path)
		}
	}
	if len(methods) == 0 {
		return usage.Errorf("there is nothing to score")
	}
	if j.Report != "" && !strings.EqualFold(filepath.Ext(j.Report), ".html") {
		return usage.Errorf("%s: end the name in .html, which is the format of the report", j.Report)
	}
	return cmp.Or(j.Data.Check(), j.Filter.Check())
}

func (j Job) warn(format string, args ...any) {
	if j.Warn != nil {
		j.Warn(fmt.Sprintf(format, args...))
	}
}

// checkOutputs refuses one that would replace an input or another output, or would be read as an input the next time.
func (e *evaluation) checkOutputs(data []string) error {
	plan := fileio.Plan{Reads: data, Writes: []string{e.Report}, Folders: []string{e.ErrorPictures}}
	byName := e.ErrorPictures != ""
	for _, m := range e.methods {
		plan.Reads = append(plan.Reads, m.inputs()...)
		byName = byName || m.files != nil
	}
	var names []string
	for _, pair := range e.pairs {
		names = append(names, pair.name)
		plan.Writes = append(plan.Writes, e.picturePath(pair.name))
	}
	if err := fileio.CheckNames(names); err != nil && byName {
		return err
	}
	return cmp.Or(plan.Check(), fileio.CheckOwn(plan.Writes...))
}

func (j Job) picturePath(pair string) string {
	if j.ErrorPictures == "" {
		return ""
	}
	return filepath.Join(j.ErrorPictures, fileio.OutputName(pair)+"-errors.png")
}

// A trial is a pair with each method's maps. One without truth has none.
type trial struct {
	entry
	pair      *dataset.Pair
	estimates []estimate
}

func (e *evaluation) score(ctx context.Context) (Results, error) {
	if e.Report != "" {
		e.report = newReport(e.methods)
	}
	err := pipeline.Stages[*trial]{
		Read: func(i int) (*trial, error) {
			pair, err := e.pairs[i].read()
			return &trial{entry: e.pairs[i], pair: pair}, err
		},
		Work: e.estimate,
		Finish: func(i int, t *trial) error {
			err := e.add(t)
			if e.Progress != nil {
				e.Progress(i+1, len(e.pairs))
			}
			return err
		},
	}.Run(ctx, len(e.pairs), e.overlap)
	var results Results
	for _, m := range e.methods {
		m.files.report(e.Job)
		results = append(results, m.result(e.subject))
	}
	if err == nil && e.report != nil {
		err = e.report.write(e.Report, results)
	}
	if err != nil {
		return nil, err
	}
	return results, nil
}

func (e *evaluation) estimate(ctx context.Context, t *trial) error {
	if t.pair.Truth == nil {
		return nil
	}
	for _, m := range e.methods {
		found, err := m.estimate(ctx, t)
		if err == nil && m.files != nil && !e.Data.TrustTruth {
			err = t.checkNumber(m, found.disparity)
		}
		if err != nil {
			return err
		}
		t.estimates = append(t.estimates, found)
	}
	return nil
}

// checkNumber refuses a poor estimate that is a good one of the pair before or after, as when files are numbered from 1 and pairs from 0.
func (t *trial) checkNumber(m *method, estimate *disparity.Map) error {
	const good, times, worse = 15, 3, 10 // of bad3
	bad3 := func(p *dataset.Pair) disparity.Figure {
		score, _ := disparity.Compare(estimate, p.Unshifted().Truth) // truth of another size has no figure
		return score.Bad(3)
	}
	own := bad3(t.pair)
	for k := 0; own > worse && k < len(t.beside); k++ {
		if other, err := t.beside[k].read(); err == nil && other.Truth != nil && bad3(other) < min(good, (own-worse)/times) {
			return fmt.Errorf("%s: the estimate for %s fits the truth of %s far better; check the files' numbers. `trust_truth` scores it as it stands",
				m.Path, t.stem, t.beside[k].stem)
		}
	}
	return nil
}

// add scores a pair, and draws it.
func (e *evaluation) add(t *trial) error {
	if t.estimates == nil {
		for _, m := range e.methods {
			m.addPair(t.entry, tally{})
		}
		return nil
	}
	v, err := newView(t, e.Filter)
	if err != nil {
		return fmt.Errorf("%s: %w", t.name, err)
	}
	for k, m := range e.methods {
		m.add(v, v.maps[k])
	}
	if e.report != nil {
		e.report.add(v)
	}
	if e.ErrorPictures == "" {
		return nil
	}
	sheet := picture.Table(v.panels(labels(e.methods))...)
	return cmp.Or(os.MkdirAll(filepath.Clean(e.ErrorPictures), 0o777), imagefile.WritePNG(e.picturePath(t.name), sheet))
}
