package predict

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/layout"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/usage"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/internal/pipeline"
)

// Folders writes the files of each pair in two folders of images with matching names.
func (j Job) Folders(ctx context.Context, lefts, rights string) (Result, error) {
	if err := j.check(); err != nil {
		return Result{}, usage.Mark(err)
	}
	j.Capture.Steady = true
	set, err := layout.OpenCaptured(lefts, rights, j.Capture)
	if err != nil {
		return Result{}, err
	}
	j.Keep = append([]string{lefts, rights}, j.Keep...)
	return j.many(ctx, set)
}

// Data writes the files of each pair in a data set, whose path is as for [layout.Open].
func (j Job) Data(ctx context.Context, path string) (Result, error) {
	if err := j.check(); err != nil {
		return Result{}, usage.Mark(err)
	}
	j.Capture.Steady = true
	set, err := layout.Open(path, dataset.Options{Capture: j.Capture})
	if err != nil {
		return Result{}, err
	}
	defer set.Close()
	return j.many(ctx, set)
}

func (j Job) many(ctx context.Context, set *dataset.Set) (Result, error) {
	extension := "." + strings.ToLower(cmp.Or(j.Format, "png"))
	if _, err := j.plan(set, extension, extension); err != nil {
		return Result{}, err
	}
	// The first pair shows how the others are aligned, and whether the data set has a calibration. The survey names a fault.
	if first, err := set.Entries[0].Read(); err == nil {
		if err := j.checkCalibrated(first.Unshifted().Rig != nil); err != nil {
			return Result{}, usage.Mark(err)
		}
	}
	w := j.start()
	scenes, err := w.survey(ctx, set)
	if err != nil {
		return Result{}, err
	}
	disparities := extension
	if j.Format == "" && slices.ContainsFunc(scenes, scene.beyondPNG) {
		disparities = ".pfm"
		w.warn("the disparities are written as PFM, since a PNG file holds only 0 to 255")
	}
	for _, s := range scenes {
		if err := j.checkPNG(j.Out.of("", disparities, extension), s); err != nil {
			return Result{}, err
		}
		w.colours.low = min(w.colours.low, float32(s.least))
		w.colours.high = max(w.colours.high, float32(s.greatest+s.greatest/8))
	}
	release, err := fileio.Lock(j.Out.Disparity, func(string) {}) // without locks, the plan still finds files that exist
	if err != nil {
		return Result{}, err
	}
	defer release()
	defer os.Remove(filepath.Join(j.Out.Disparity, fileio.LockFile))
	files, err := j.plan(set, disparities, extension) // another call may have written meanwhile
	if err != nil {
		return Result{}, err
	}
	for _, folder := range j.Out.folders() {
		if err := os.MkdirAll(filepath.Clean(folder), 0o777); err != nil {
			return Result{}, err
		}
	}
	err = w.predictEach(ctx, set, func(i int, t *task) error { return w.write(t, files[i]) })
	return w.result(j.Out.Disparity), err
}

// plan returns the files of each pair, unless writing those files would lose any other. The extensions are as for [Files.of].
func (j Job) plan(set *dataset.Set, disparities, others string) (files []Files, err error) {
	if err := usage.Mark(cmp.Or(disparity.CheckName(others), j.checkFormats(j.Out.of("", disparities, others)))); err != nil {
		return nil, err
	}
	plan := fileio.Plan{Reads: slices.Concat(set.Files, j.Keep), Folders: j.Out.folders()}
	var names []string
	for i, entry := range set.Entries {
		names = append(names, entry.Name)
		files = append(files, j.Out.of(fileio.OutputName(entry.Name), disparities, others))
		plan.Writes = append(plan.Writes, files[i].paths()...)
	}
	return files, cmp.Or(fileio.CheckNames(names), plan.Check(), j.checkNew(plan.Writes))
}

// survey reads each pair once, so that one that is damaged or too large is named before any long work.
func (w *worker) survey(ctx context.Context, set *dataset.Set) ([]scene, error) {
	scenes := make([]scene, len(set.Entries))
	watched := &dataset.Set{Warnings: set.Warnings}
	for i, entry := range set.Entries {
		watched.Entries = append(watched.Entries, &dataset.Entry{Name: entry.Name, Draw: entry.Draw, Read: func() (*dataset.Pair, error) {
			pair, err := entry.Read()
			if err == nil {
				scenes[i] = sceneOf(pair)
			}
			return pair, err
		}})
	}
	survey, err := watched.Survey(ctx, nil)
	if err != nil {
		return nil, err
	}
	w.warn(survey.Warnings...)
	for _, pair := range survey.Pairs {
		if err := w.Predictor.CheckSize(stereo.Size{Width: pair.Width, Height: pair.Height}); err != nil {
			return nil, fmt.Errorf("%s: %w", pair.Name, err)
		}
		w.largest = max(w.largest, pair.Width*pair.Height)
	}
	return scenes, nil
}

// predictEach predicts the pairs of a surveyed set, and hands them to write in order.
func (w *worker) predictEach(ctx context.Context, set *dataset.Set, write func(i int, t *task) error) error {
	return pipeline.Stages[*task]{
		Read: func(i int) (*task, error) {
			pair, err := set.Entries[i].Read()
			return &task{pair: pair}, err
		},
		Work: w.predict,
		Finish: func(i int, t *task) error {
			w.report(t)
			err := write(i, t)
			if err == nil && w.Progress != nil {
				w.Progress(i+1, len(set.Entries))
			}
			return err
		},
	}.Run(ctx, len(set.Entries), pipeline.Fits(w.largest, int64(w.Predictor.Limit())))
}
