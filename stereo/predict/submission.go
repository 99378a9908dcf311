package predict

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/kitti"
	"github.com/liftcrf/liftcrf/dataset/layout"
	"github.com/liftcrf/liftcrf/depth"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/mapfile"
)

// Submission writes the zip archive that KITTI's server takes, for the testing pairs of the data set at a path.
// It refuses them unless all are there. It does not use j.Out, j.Capture or j.Filter.
func (j Job) Submission(ctx context.Context, data, archive string) (Result, error) {
	set, err := layout.Open(data, dataset.Options{Testing: true})
	if err != nil {
		return Result{}, err
	}
	defer set.Close()
	if err := (fileio.Plan{Reads: slices.Concat(set.Files, j.Keep), Writes: []string{archive}}).Check(); err != nil {
		return Result{}, err
	}
	if err := kitti.CheckSubmission(set); err != nil {
		return Result{}, fmt.Errorf("%s: %w", set.Path, err)
	}
	j.Capture, j.Filter = dataset.Capture{}, depth.Filter{}
	w := j.start()
	if _, err := w.survey(ctx, set, false); err != nil {
		return Result{}, err
	}
	err = fileio.Write(archive, func(file io.Writer) error {
		members := zip.NewWriter(file)
		name := func(t *task) string { return kitti.SubmissionPath(set, set.Entries[t.index].Name) }
		encode := func(t *task) error {
			var file bytes.Buffer
			err := mapfile.Encode(&file, name(t), (*mapfile.Map)(t.Disparity))
			t.encoded = file.Bytes()
			return err
		}
		err := w.predictEach(ctx, set, encode, func(t *task) error { return addMember(members, name(t), t.encoded) })
		if err != nil {
			return err
		}
		return members.Close()
	})
	return w.result(archive), err
}

func addMember(members *zip.Writer, name string, content []byte) error {
	member, err := members.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store}) // PNG is compressed already
	if err == nil {
		_, err = member.Write(content)
	}
	return err
}
