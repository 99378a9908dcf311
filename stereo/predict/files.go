package predict

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/imagefile"
	"github.com/liftcrf/liftcrf/internal/mapfile"
	"github.com/liftcrf/liftcrf/internal/picture"
)

// Files are the files to write for one pair, or the folders for many. Leave empty those that are not wanted.
// A map has the format of its name, as for [disparity.WriteFile].
type Files struct {
	Disparity  string // a map, in pixels
	Confidence string // a map, from 0 to 1
	Depth      string // a map, in metres; a PNG file holds [dataset.Capture.DepthScale] for each

	Picture           string // the disparities in colour, as PNG
	ConfidencePicture string // the confidence in colour, as PNG

	Cloud string // a coloured point cloud, as PLY

	// Rectified is a folder for left.png and right.png as they are matched, and for calibration.yaml if there is a
	// calibration. For many pairs it has such a folder for each.
	Rectified string
}

func (f Files) folders() []string {
	return []string{f.Disparity, f.Confidence, f.Depth, f.Picture, f.ConfidencePicture, f.Cloud, f.Rectified}
}

// paths returns one pair's files.
func (f Files) paths() []string {
	left, right, calibration := f.rectified()
	return []string{f.Disparity, f.Confidence, f.Depth, f.Picture, f.ConfidencePicture, f.Cloud, left, right, calibration}
}

func (f Files) rectified() (left, right, calibration string) {
	if f.Rectified == "" {
		return "", "", ""
	}
	return filepath.Join(f.Rectified, "left.png"), filepath.Join(f.Rectified, "right.png"), filepath.Join(f.Rectified, "calibration.yaml")
}

// of returns one pair's files within the folders f, with an extension for the disparities and one for the other maps.
func (f Files) of(name, disparities, mapExtension string) Files {
	in := func(folder, extension string) string {
		if folder == "" {
			return ""
		}
		return filepath.Join(folder, name+extension)
	}
	return Files{
		Disparity: in(f.Disparity, disparities), Confidence: in(f.Confidence, mapExtension), Depth: in(f.Depth, mapExtension),
		Picture: in(f.Picture, ".png"), ConfidencePicture: in(f.ConfidencePicture, ".png"), Cloud: in(f.Cloud, ".ply"), Rectified: in(f.Rectified, ""),
	}
}

// checkFormats refuses a name that does not suit what is written under it, and a scale of depths that nothing uses.
func (j Job) checkFormats(f Files) error {
	for _, path := range []string{f.Disparity, f.Confidence, f.Depth} {
		if err := mapfile.CheckName(cmp.Or(path, ".png")); err != nil {
			return err
		}
	}
	for _, file := range [][2]string{{f.Picture, ".png"}, {f.ConfidencePicture, ".png"}, {f.Cloud, ".ply"}} {
		if path, extension := file[0], file[1]; path != "" && !strings.EqualFold(filepath.Ext(path), extension) {
			return fmt.Errorf("%s: end the name in %s, which is the format of this output", path, extension)
		}
	}
	if j.Capture.DepthScale != 0 && !isPNG(f.Depth) && j.Capture.Hints.Path == "" && !j.Capture.TruthDepth {
		return errors.New("`depth_scale` is for a PNG file of `depth` or `hints`; PFM and NumPy files hold metres")
	}
	return nil
}

// checkNew refuses to replace files unasked.
func (j Job) checkNew(paths []string) error {
	for _, path := range paths {
		if _, err := os.Lstat(path); err == nil && !j.Overwrite {
			return fmt.Errorf("%s exists: choose another folder, or give `overwrite`", path)
		}
	}
	return nil
}

// checkReplaced refuses to write one pair's files over those of another program.
func (j Job) checkReplaced(f Files) error {
	if j.Overwrite {
		return nil
	}
	if err := fileio.CheckOwn(f.Disparity, f.Confidence, f.Depth, f.Picture, f.ConfidencePicture, f.Cloud); err != nil {
		return fmt.Errorf("%w, or give `overwrite`", err)
	}
	return j.checkNew(Files{Rectified: f.Rectified}.paths())
}

// write writes the files of a predicted pair.
func (w *worker) write(t *task, f Files) error {
	pair := t.pair
	left, right, calibration := f.rectified()
	if pair.Rig == nil {
		calibration = ""
	}
	if err := os.MkdirAll(filepath.Clean(f.Rectified), 0o777); err != nil {
		return err
	}
	t.warnIfBeyondPNG(f.Disparity)
	for _, file := range []struct {
		path  string
		write func(path string) error
	}{
		{f.Disparity, func(path string) error { return disparity.WriteFile(path, t.Disparity) }},
		{f.Confidence, func(path string) error { return disparity.WriteFile(path, t.Confidence) }},
		{f.Depth, func(path string) error { return t.writeDepths(path, cmp.Or(w.Capture.DepthScale, pngScale)) }},
		{f.Picture, func(path string) error { return imagefile.WritePNG(path, w.colours.picture(t.Disparity)) }},
		{f.ConfidencePicture, func(path string) error {
			return imagefile.WritePNG(path, picture.Range(0, 1, "").Inset(picture.Colour(t.Confidence, 1)))
		}},
		{f.Cloud, func(path string) error {
			return fileio.Write(path, func(to io.Writer) error { return t.calibration.EncodePLY(to, t.Disparity, pair.Left) })
		}},
		{left, func(path string) error { return imagefile.WritePNG(path, pair.Left) }},
		{right, func(path string) error { return imagefile.WritePNG(path, pair.Right) }},
		{calibration, func(path string) error { return fileio.Write(path, pair.Rig.Encode) }},
	} {
		if file.path != "" {
			if err := file.write(file.path); err != nil {
				return err
			}
		}
	}
	return nil
}
