package cli

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/layout"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/atomicfile"
	"github.com/liftcrf/liftcrf/stereo"
)

// batchFlags are predict's flags for many pairs.
type batchFlags struct {
	data, format string
	overwrite    bool
}

func (b batchFlags) open(folders []string) (*dataset.Set, error) {
	if b.data != "" {
		return layout.Open(b.data, dataset.Options{})
	}
	return layout.OpenFolders(folders[0], folders[1])
}

func (a *app) predictMany(ctx context.Context, predictor *stereo.Predictor, inputs []string, b batchFlags, folders outputs) error {
	extension := "." + strings.ToLower(b.format)
	if err := cmp.Or(wrongCall(disparity.CheckName(extension)), folders.checkApart(inputs...)); err != nil {
		return err
	}
	set, err := b.open(inputs)
	if err != nil {
		return err
	}
	defer set.Close()
	files, err := folders.forEach(set, extension, b.overwrite)
	if err != nil {
		return err
	}
	if _, err := a.survey(ctx, set, nil); err != nil {
		return err
	}
	meter := a.newMeter("pairs", 0, len(set.Entries))
	defer meter.clear()
	result := predictResult{Out: folders.disparity}
	for i, entry := range set.Entries {
		pair, err := entry.Read()
		if err != nil {
			return err
		}
		if err := errors.Join(files[i].calibrate(pair.Left), files[i].makeFolders()); err != nil {
			return err
		}
		if err := a.predict(ctx, predictor, pair, files[i], &result); err != nil {
			return err
		}
		meter.show(i+1, "predicting")
	}
	meter.clear()
	return a.printResult(result)
}

// forEach returns the files of each pair within the folders.
func (o outputs) forEach(set *dataset.Set, extension string, overwrite bool) ([]outputs, error) {
	names, err := fileNames(set.Entries)
	if err != nil {
		return nil, err
	}
	files := make([]outputs, len(names))
	for i, name := range names {
		files[i] = o
		for k, file := range files[i].paths() {
			if *file == "" {
				continue
			}
			*file = filepath.Join(*file, name+[]string{extension, extension, ".png", extension, ".ply"}[k])
			if _, err := os.Lstat(*file); err == nil && !overwrite {
				return nil, fmt.Errorf("%s exists: choose another folder, or give --overwrite", *file)
			}
		}
		if files[i].calibration, err = calibrationOf(set.Entries[i].Name, o.calibration); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// fileName returns what a pair's files are called, without an extension.
func fileName(pair string) string { return strings.NewReplacer("/", "-", `\`, "-").Replace(pair) }

// fileNames refuses pairs whose files would have one name.
func fileNames(entries []*dataset.Entry) (names []string, err error) {
	owners := map[string]string{}
	for _, entry := range entries {
		name := fileName(entry.Name)
		if other, taken := owners[strings.ToLower(name)]; taken {
			return nil, fmt.Errorf("the pairs %s and %s would share the file name %s; take them in separate calls", other, entry.Name, name)
		}
		names, owners[strings.ToLower(name)] = append(names, name), entry.Name
	}
	return names, nil
}

func (o outputs) makeFolders() (err error) {
	for _, file := range o.paths() {
		err = cmp.Or(err, os.MkdirAll(filepath.Dir(*file), 0o777))
	}
	return err
}

// submit writes the zip that KITTI's server takes: 2015's maps lie in disp_0, and 2012's at the root.
func (a *app) submit(ctx context.Context, predictor *stereo.Predictor, data, out string) error {
	set, err := layout.Open(data, dataset.Options{Testing: true})
	if err != nil {
		return err
	}
	defer set.Close()
	if _, err := set.Survey(ctx, nil); err != nil {
		return err
	}
	prefix := ""
	if strings.Contains(set.Layout, "2015") {
		prefix = "disp_0"
	}
	meter := a.newMeter("pairs", 0, len(set.Entries))
	err = atomicfile.Write(out, func(w io.Writer) error {
		archive := zip.NewWriter(w)
		for i, entry := range set.Entries {
			if err := addPrediction(ctx, archive, path.Join(prefix, entry.Name+".png"), predictor, entry); err != nil {
				return err
			}
			meter.show(i+1, "predicting")
		}
		return archive.Close()
	})
	meter.clear()
	if err != nil {
		return err
	}
	return a.printResult(predictResult{Out: out, Pairs: len(set.Entries)})
}

func addPrediction(ctx context.Context, archive *zip.Writer, name string, predictor *stereo.Predictor, entry *dataset.Entry) error {
	pair, err := entry.Read()
	if err != nil {
		return err
	}
	prediction, err := predictor.Predict(ctx, pair)
	if err != nil {
		return err
	}
	member, err := archive.Create(name)
	if err != nil {
		return err
	}
	return disparity.Encode(member, name, prediction.Disparity)
}
