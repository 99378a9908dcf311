package solve

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/crf/npz"
	"github.com/liftcrf/liftcrf/ibyl"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/npy"
	"github.com/liftcrf/liftcrf/internal/usage"
)

// Paths names the files of a call. All but CRF may be empty.
type Paths struct {
	CRF    string // a .npz file
	Pruner string // takes the place of Settings.Pruner

	// These are written as .npy files, of int32 and of float32.
	Labels, MinMarginals string
}

// Files solves the CRF in a file, and writes the answer. Before any work it refuses an output that is also an input.
func Files(ctx context.Context, paths Paths, s Settings) (r *Result, err error) {
	writes := []string{paths.Labels, paths.MinMarginals}
	for _, path := range writes {
		if path != "" && !strings.EqualFold(filepath.Ext(path), ".npy") {
			return nil, usage.Errorf("cannot write an array to %s: name a .npy file", path)
		}
	}
	if paths.Pruner != "" {
		if s.Pruner, err = ibyl.ReadFile(paths.Pruner); err != nil {
			return nil, err
		}
	}
	s.MinMarginals = s.MinMarginals || paths.MinMarginals != ""
	if err := s.complete(); err != nil {
		return nil, err
	}
	plan := fileio.Plan{Reads: []string{paths.CRF, paths.Pruner}, Writes: writes}
	if err := cmp.Or(plan.Check(), fileio.CheckOwn(writes...)); err != nil {
		return nil, err
	}
	p, err := npz.ReadFile(paths.CRF, s.limit())
	if err != nil {
		return nil, err
	}
	if r, err = problem(ctx, p, s); err != nil {
		return nil, err
	}
	if err := write(paths.Labels, r.Shape, r.Labelling); err != nil {
		return nil, err
	}
	return r, write(paths.MinMarginals, slices.Concat(r.Shape, []int{p.Model.Labels()}), r.MinMarginals)
}

func write[T float32 | int32](path string, shape []int, values []T) error {
	if path == "" {
		return nil
	}
	return fileio.Write(path, func(w io.Writer) error { return npy.Write(w, shape, values) })
}
