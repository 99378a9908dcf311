package predict

import (
	"archive/zip"
	"context"
	"io"
	"slices"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/kitti"
	"github.com/liftcrf/liftcrf/dataset/layout"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/fileio"
)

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
	if err := kitti.CheckSubmission(set); err != nil {
		w.warn(set.Path, err.Error())
	}
	if err := w.survey(ctx, set); err != nil {
		return Result{}, err
	}
	err = fileio.Write(archive, func(file io.Writer) error {
		members := zip.NewWriter(file)
		err := w.predictEach(ctx, set, func(i int, t *task) error {
			return addMember(members, kitti.SubmissionPath(set, set.Entries[i].Name), t.prediction.Disparity)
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
