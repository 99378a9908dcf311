package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/fastpd"
	"github.com/liftcrf/liftcrf/crf/npz"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/ibyl"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/imagefile"
	"github.com/liftcrf/liftcrf/internal/usage"
	"github.com/liftcrf/liftcrf/memory"
	"github.com/liftcrf/liftcrf/schedules"
)

// A Job finds the flow between two frames in files, as liftcrf flow does. Its zero value is ready to use.
type Job struct {
	// Out lists the files to write. A .flo file gets the flow, a .png a picture of it, and an .npz the CRF.
	Out []string

	// Truth, if not empty, is a .flo file to score against.
	Truth string

	// Window holds the motions to try. If it is nil, the frames decide, and the truth has no say.
	Window *Window

	Solver crf.Solver   // nil is Fast-PD
	Pruner string       // a file from liftcrf ibyl fit, or "" to keep all labels
	Memory memory.Bytes // the most that the process may take; 0 is [memory.Default]
}

// A Result is what a [Job] has found.
type Result struct {
	Field         *Field
	Window        Window
	Solution      crf.Result
	Seconds       float64 // of solving
	EndPointError float64 // NaN without truth
	Warnings      []string
}

var writers = map[string]func(path string, m *crf.Model, f *Field) error{
	".flo": func(path string, _ *crf.Model, f *Field) error { return WriteFile(path, f) },
	".png": func(path string, _ *crf.Model, f *Field) error { return imagefile.WritePNG(path, f.withScale()) },
	".npz": func(path string, m *crf.Model, _ *Field) error { return npz.WriteFile(path, m) },
}

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

// Run finds the flow, and writes the outputs. Before any work, it refuses one that is also an input or another output.
func (j Job) Run(ctx context.Context, first, second string) (*Result, error) {
	if err := j.check(first, second); err != nil {
		return nil, usage.Mark(err)
	}
	r := &Result{EndPointError: math.NaN()}
	model, truth, err := j.pose(ctx, first, second, r)
	if err != nil {
		return nil, err
	}
	solver := cmp.Or[crf.Solver](j.Solver, &fastpd.Solver{})
	if j.Pruner != "" {
		pruner, err := ibyl.ReadFile(j.Pruner)
		if err != nil {
			return nil, err
		}
		if err := pruner.Suits(model); err != nil {
			r.Warnings = append(r.Warnings, err.Error())
		}
		solver = schedules.Pruned(solver, pruner)
	}
	began := time.Now()
	if r.Solution, err = solver.Solve(ctx, model, nil); err != nil {
		return nil, err
	}
	r.Seconds, r.Field = time.Since(began).Seconds(), r.Window.Field(model.Grid, r.Solution.Labelling)
	if truth != nil {
		r.EndPointError, _ = endPointError(r.Field, truth) // pose has compared the sizes
		if !slices.ContainsFunc(truth.Pix, Vector.known) {
			r.Warnings = append(r.Warnings, j.Truth+": no pixel has a known motion, so there is nothing to score")
		}
	}
	if share := r.Window.shareAtEdge(r.Solution.Labelling); share > 0.2 && r.Window.Labels() > 1 {
		r.Warnings = append(r.Warnings, fmt.Sprintf("%.0f%% of the motions are at the edge of the window %v; try a larger `radius`", 100*share, r.Window))
	}
	for _, path := range j.Out {
		if err := writers[extension(path)](path, model, r.Field); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (j Job) check(first, second string) error {
	for _, path := range j.Out {
		if writers[extension(path)] == nil {
			return fmt.Errorf("%s: cannot tell the format from the name; end it in .flo, .png or .npz", path)
		}
	}
	plan := fileio.Plan{Reads: []string{first, second, j.Truth, j.Pruner}, Writes: j.Out}
	err := cmp.Or(plan.Check(), fileio.CheckOwn(j.Out...))
	if j.Window != nil {
		err = errors.Join(err, j.Window.check())
	}
	return err
}

// pose returns the CRF of two frames and the truth, which may be nil. It sets r.Window.
func (j Job) pose(ctx context.Context, first, second string, r *Result) (model *crf.Model, truth *Field, err error) {
	from, err := dataset.ReadImage(first)
	if err != nil {
		return nil, nil, err
	}
	if j.Truth != "" {
		if truth, err = ReadFile(j.Truth); err != nil {
			return nil, nil, err
		}
		if truth.Width != from.Width || truth.Height != from.Height {
			return nil, nil, fmt.Errorf("%s is %dx%d and %s %dx%d; they must have one size", j.Truth, truth.Width, truth.Height, first, from.Width, from.Height)
		}
	}
	r.Window = *cmp.Or(j.Window, &Window{})
	if err := j.checkMemory(from, r.Window.Labels()); err != nil { // before more is read
		return nil, nil, fmt.Errorf("%s: %w", first, err)
	}
	to, err := dataset.ReadImage(second)
	if err == nil {
		err = imagefile.Named(second, checkSizes(from, to))
	}
	if err != nil {
		return nil, nil, err
	}
	frames, err := j.evened(ctx, &dataset.Pair{Left: from, Right: to})
	if err != nil {
		return nil, nil, imagefile.Named(first, err)
	}
	if j.Window == nil {
		if r.Window, err = j.chooseWindow(ctx, frames); err != nil {
			return nil, nil, imagefile.Named(first, err)
		}
	}
	model, err = j.model(frames, r.Window)
	return model, truth, imagefile.Named(first, err)
}

// model is [CRF], within the limit on memory.
func (j Job) model(frames *dataset.Pair, window Window) (*crf.Model, error) {
	if err := cmp.Or(window.check(), j.checkMemory(frames.Left, window.Labels())); err != nil {
		return nil, err
	}
	return CRF(frames.Left, frames.Right, window)
}

// checkMemory counts the CRF, its table of distances, and 64 bytes a pixel for the frames and the fields.
func (j Job) checkMemory(frame *dataset.Image, labels int) error {
	need := memory.Program + memory.GridCRF(frame.Width, frame.Height, labels) + memory.Bytes(4*labels*labels+64*frame.Width*frame.Height)
	what := fmt.Sprintf("%dx%d pixels with %d labels", frame.Width, frame.Height, labels)
	return memory.Check(what, need, memory.Limit(cmp.Or(j.Memory, memory.Default)))
}
