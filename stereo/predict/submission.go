package predict

import (
	"archive/zip"
	"context"
	"fmt"
	"io"
	"path"
	"slices"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/layout"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/fileio"
)

// A benchmark is what KITTI's server takes: a map for each of the pairs 000000_10 and on, in a folder of the zip.
type benchmark struct {
	folder string
	pairs  int
}

var benchmarks = map[string]benchmark{"KITTI 2015": {"disp_0", 200}, "KITTI 2012": {"", 195}}

// Submission writes the zip archive that KITTI's server takes, for the testing pairs of the data set at a path.
// It warns if they are not all there. It does not use j.Out, j.Capture or j.Filter.
func (j Job) Submission(ctx context.Context, data, archive string) (Result, error) {
	set, err := layout.Open(data, dataset.Options{Testing: true})
	if err != nil {
		return Result{}, err
	}
	defer set.Close()
	if err := (fileio.Plan{Reads: slices.Concat(set.Files, j.Keep), Writes: []string{archive}}).Check(); err != nil {
		return Result{}, err
	}
	w := &worker{Job: j}
	w.warn(set.Path, submissionWarnings(set)...)
	if err := w.survey(ctx, set); err != nil {
		return Result{}, err
	}
	err = fileio.Write(archive, func(file io.Writer) error {
		members := zip.NewWriter(file)
		err := w.predictEach(ctx, set, func(i int, t *task) error {
			return addMember(members, path.Join(benchmarks[set.Layout].folder, set.Entries[i].Name+".png"), t.prediction.Disparity)
		})
		if err != nil {
			return err
		}
		return members.Close()
	})
	return w.result(archive), err
}

func addMember(members *zip.Writer, name string, m *disparity.Map) error {
	member, err := members.Create(name)
	if err != nil {
		return err
	}
	return disparity.Encode(member, name, m)
}

// submissionWarnings compares a set's pairs with those that the server asks for.
func submissionWarnings(set *dataset.Set) (warnings []string) {
	b, known := benchmarks[set.Layout]
	if !known {
		return []string{fmt.Sprintf("its layout (%s) is not that of KITTI 2015 or 2012, so KITTI's server may not take the submission", set.Layout)}
	}
	var missing, unknown []string
	for n := range b.pairs {
		missing = append(missing, fmt.Sprintf("%06d_10", n))
	}
	for _, entry := range set.Entries {
		if k := slices.Index(missing, entry.Name); k >= 0 {
			missing = slices.Delete(missing, k, k+1)
		} else {
			unknown = append(unknown, entry.Name)
		}
	}
	if len(missing) > 0 {
		warnings = append(warnings, fmt.Sprintf("the submission is incomplete: %s has %d testing pairs, and this lacks %s", set.Layout, b.pairs, fileio.ListNames(missing)))
	}
	if len(unknown) > 0 {
		warnings = append(warnings, fmt.Sprintf("the testing pairs of %s do not include %s", set.Layout, fileio.ListNames(unknown)))
	}
	return warnings
}
