package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/usage"
)

// Estimates are disparities in a file, or in a folder of files that are named like their pairs.
type Estimates struct {
	Path  string
	Scale float64 // as for [disparity.ReadEstimate]; 0 is that of each file's format
	Holes disparity.Holes
}

func listEstimates(e Estimates) (*mapFiles, error) {
	if err := (disparity.Encoding{FloatScale: e.Scale, Holes: e.Holes}).Check(); err != nil {
		return nil, usage.Mark(err)
	}
	return list(e.Path)
}

// Estimates scores files against the truth of the job's pairs.
func (j Job) Estimates(ctx context.Context, e Estimates) (Result, error) {
	s, err := j.open()
	if err != nil {
		return Result{}, err
	}
	defer s.corpus.Close()
	files, err := listEstimates(e)
	if err := cmp.Or(err, fileio.CheckNames(s.names())); err != nil {
		return Result{}, err
	}
	if _, err := s.survey(ctx, files.all); err != nil {
		return Result{}, err
	}
	result, err := s.score(ctx, false, func(_ context.Context, name string, pair *dataset.Pair) (*disparity.Map, error) {
		path, err := files.take(name)
		if err != nil {
			return nil, fmt.Errorf("%w; see `split` for the pairs that are scored", err)
		}
		estimate, warnings, err := disparity.ReadEstimate(path, e.Scale, e.Holes, pair.Unshifted().Truth)
		files.note(path, warnings)
		return estimate, err
	})
	files.report(j)
	if unused := files.untaken(); err == nil && len(unused) > 0 {
		j.warn("%s: not scored, since the split %s has no truth of that name; see `split`", fileio.ListNames(unused), s.Split)
	}
	return result, err
}

// Files scores one file against another, or each file of a folder against the truth of the same name in another folder.
// A folder of estimates must have one for each truth.
// Of j.Data, it uses only what says how the truth is stored.
func (j Job) Files(ctx context.Context, e Estimates, truth string) (Result, error) {
	if err := j.Data.Check(); err != nil {
		return Result{}, usage.Mark(err)
	}
	if j.Data.Region+j.Data.TrainList+j.Data.ValList != "" || j.Split != "" && !strings.EqualFold(j.Split, "all") {
		return Result{}, usage.Errorf("`region`, `split`, `train_list` and `val_list` go with `data`, and not with `truth`, whose files are all scored")
	}
	if j.Data.Capture != (dataset.Capture{}) {
		return Result{}, usage.Errorf("a calibration, hints and `min_disparity` go with `data`, and not with `truth`")
	}
	estimates, err := listEstimates(e)
	if err != nil {
		return Result{}, err
	}
	truths, err := list(truth)
	if err != nil {
		return Result{}, err
	}
	paths, partners, names := estimates.untaken(), map[string]string{}, []string(nil)
	for _, path := range paths {
		name := stem(path)
		if truths.all[0] == truth && len(paths) == 1 { // two files need not share a name
			name = stem(truth)
		}
		if partners[path], err = truths.take(name); err != nil {
			return Result{}, fmt.Errorf("%s has no truth of the same name: %w", path, err)
		}
		names = append(names, filepath.Base(path))
	}
	s := &scorer{Job: j, result: Result{Split: "all"}}
	if err := s.plan(names, slices.Concat(estimates.all, truths.all)); err != nil {
		return Result{}, err
	}
	if unused := truths.untaken(); len(unused) > 0 && estimates.all[0] != e.Path {
		for _, path := range unused {
			if other := estimates.others[fileio.NameKey(stem(path))]; other != "" {
				return Result{}, unreadFormat(other)
			}
		}
		return Result{}, fmt.Errorf("only %d of the %d files in %s have an estimate, and there is none for %s: to score some pairs, give `data` with `split` or `val_list`",
			len(paths), len(paths)+len(unused), truth, fileio.ListNames(unused))
	}
	defer estimates.report(j)
	defer truths.report(j)
	for i, path := range paths {
		want, warnings, err := disparity.ReadTruth(partners[path], j.Data.Options().TruthEncoding())
		if _, doubted := errors.AsType[disparity.Doubt](err); doubted && j.Data.TrustTruth {
			warnings, err = append(warnings, err.Error()), nil
		}
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return Result{}, err
		}
		truths.note(partners[path], warnings)
		got, warnings, err := disparity.ReadEstimate(path, e.Scale, e.Holes, want)
		if err != nil {
			return Result{}, err
		}
		estimates.note(path, warnings)
		if err := s.add(names[i], got, want, nil); err != nil {
			return Result{}, fmt.Errorf("%s and %s: %w", path, partners[path], err)
		}
	}
	return s.result, nil
}
