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
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/mapfile"
	"github.com/liftcrf/liftcrf/internal/parallel"
	"github.com/liftcrf/liftcrf/internal/surveys"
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
	set, err := layout.Open(path, dataset.Options{Capture: j.Capture, WithoutTruth: true})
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
	w := j.start()
	if first, err := w.cache.Read(set.Entries[0]); err == nil {
		if err := j.checkCalibrated(first.Unshifted().Rig != nil); err != nil {
			return Result{}, usage.Mark(err)
		}
	}
	scenes, err := w.survey(ctx, set, extension == ".png" || j.Out.Picture != "")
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
	err = w.predictEach(ctx, set, func(t *task) error { return w.write(t, files[t.index]) }, nil)
	return w.result(j.Out.Disparity), err
}

// plan returns the files of each pair, unless writing those files would lose any other. The extensions are as for [Files.of].
func (j Job) plan(set *dataset.Set, disparities, others string) (files []Files, err error) {
	if err := usage.Mark(cmp.Or(mapfile.CheckName(others), j.checkFormats(j.Out.of("", disparities, others)))); err != nil {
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
// Unless their ranges are wanted, the scenes are empty.
func (w *worker) survey(ctx context.Context, set *dataset.Set, ranges bool) ([]scene, error) {
	scenes, sizes := make([]scene, len(set.Entries)), make([]stereo.Size, len(set.Entries))
	warnings, err := surveys.Visit(ctx, set, w.cache, func(i int, pair *dataset.Pair) {
		sizes[i] = stereo.Size{Width: pair.Left.Width, Height: pair.Left.Height}
		if ranges {
			scenes[i] = sceneOf(pair)
		}
	})
	if err != nil {
		return nil, err
	}
	w.warn(warnings...)
	checked := map[stereo.Size]bool{}
	for i, size := range sizes {
		if checked[size] {
			continue
		}
		if err := w.Predictor.CheckSize(size); err != nil {
			return nil, fmt.Errorf("%s: %w", set.Entries[i].Name, err)
		}
		checked[size] = true
		w.largest = stereo.Size{Width: max(w.largest.Width, size.Width), Height: max(w.largest.Height, size.Height)}
	}
	return scenes, nil
}

// predictEach reads, predicts and writes several pairs of a surveyed set at once. finish, if not nil, then takes them in order.
func (w *worker) predictEach(ctx context.Context, set *dataset.Set, write, finish func(*task) error) error {
	return overlap(ctx, w, len(set.Entries), pipeline.Stages[*task]{
		Read: func(i int) (*task, error) { return &task{index: i}, nil },
		Work: func(ctx context.Context, t *task) (err error) {
			if t.pair, err = w.cache.Read(set.Entries[t.index]); err != nil {
				return err
			}
			if err := w.predict(ctx, t); err != nil {
				return err
			}
			return write(t)
		},
		Finish: func(i int, t *task) error {
			w.report(t)
			if w.Progress != nil {
				w.Progress(i+1, len(set.Entries))
			}
			if finish == nil {
				return nil
			}
			return finish(t)
		},
	})
}

// overlap runs the stages with a predictor for each thread, as far as the memory allows.
// It has a further worker, which keeps a thread busy while another waits for a file.
func overlap[T any](ctx context.Context, w *worker, n int, stages pipeline.Stages[T]) error {
	threads, pixels, limit := min(parallel.Workers(), n), w.largest.Width*w.largest.Height, int64(w.Predictor.Limit())
	copies, err := w.Predictor.Copies(w.largest, threads)
	if err != nil {
		return err
	}
	w.idle = idle(copies...)
	stages.Workers = len(copies)
	if pipeline.Fits(threads*pixels, limit) {
		stages.Workers = threads + 1
	}
	return stages.Run(ctx, n, len(copies) > 1 || pipeline.Fits(pixels, limit))
}
