package predict

import (
	"cmp"
	"fmt"
	"image"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/imagefile"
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

// of returns one pair's files within the folders f.
func (f Files) of(name, mapExtension string) Files {
	in := func(folder, extension string) string {
		if folder == "" {
			return ""
		}
		return filepath.Join(folder, name+extension)
	}
	return Files{
		Disparity: in(f.Disparity, mapExtension), Confidence: in(f.Confidence, mapExtension), Depth: in(f.Depth, mapExtension),
		Picture: in(f.Picture, ".png"), ConfidencePicture: in(f.ConfidencePicture, ".png"), Cloud: in(f.Cloud, ".ply"), Rectified: in(f.Rectified, ""),
	}
}

func (f Files) checkNames() error {
	for _, path := range []string{f.Disparity, f.Confidence, f.Depth} {
		if err := disparity.CheckName(cmp.Or(path, ".png")); err != nil {
			return err
		}
	}
	return nil
}

// write writes the files of a predicted pair.
func (w *worker) write(t *task, f Files) error {
	r, pair := w.finish(t), t.pair.Unshifted()
	left, right, calibration := f.rectified()
	if pair.Rig == nil {
		calibration = ""
	}
	w.baseline = r.calibration.Baseline
	if err := os.MkdirAll(filepath.Clean(f.Rectified), 0o777); err != nil {
		return err
	}
	w.warnIfBeyondPNG(f.Disparity, r.disparities)
	for _, file := range []struct {
		path  string
		write func(path string) error
	}{
		{f.Disparity, func(path string) error { return disparity.WriteFile(path, r.disparities) }},
		{f.Confidence, func(path string) error { return disparity.WriteFile(path, r.confidence) }},
		{f.Depth, func(path string) error { return w.writeDepths(path, r.calibration.Map(r.disparities)) }},
		{f.Picture, func(path string) error { return imagefile.WritePNG(path, w.picture(r.disparities, 0)) }},
		{f.ConfidencePicture, func(path string) error {
			return imagefile.WritePNG(path, picture.Range(0, 1, "").Inset(r.confidence.Colour(1)))
		}},
		{f.Cloud, func(path string) error {
			return fileio.Write(path, func(to io.Writer) error { return r.calibration.EncodePLY(to, r.disparities, pair.Left) })
		}},
		{left, func(path string) error { return imagefile.WritePNG(path, pair.Left.Compact()) }},
		{right, func(path string) error { return imagefile.WritePNG(path, pair.Right.Compact()) }},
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

// picture colours the disparities from the first label up, as [disparity.Map.Colour] does from 0, and adds the scale.
func (j Job) picture(disparities *disparity.Map, limit float32) *image.RGBA {
	labels, first := disparity.New(disparities.Width, disparities.Height), float32(j.Capture.MinDisparity)
	for i, d := range disparities.Pix {
		labels.Pix[i] = d - first
	}
	if limit == 0 {
		limit = picture.Limit(labels.Pix)
	}
	return picture.Range(first, first+limit, " px").Inset(labels.Colour(limit))
}

func isPNG(path string) bool { return strings.EqualFold(filepath.Ext(path), ".png") }

// pngScale is the value that stands for 1 in a map's PNG file, and so such a file holds values under pngLimit.
const pngScale, pngLimit = 256, 256

// writeDepths uses up the map. A PNG file at a scale of the job's has 0 for each depth that it cannot hold.
func (w *worker) writeDepths(path string, depths *disparity.Map) error {
	if scale := w.Capture.DepthScale; scale != 0 && isPNG(path) {
		w.warnIfLost(depths)
		for i, z := range depths.Pix {
			if depths.Pix[i] = float32(math.NaN()); whole(z, scale) != 0 {
				depths.Pix[i] = float32(whole(z, scale)) / pngScale
			}
		}
	} else if scale != 0 && w.Capture.Hints == (dataset.Hints{}) {
		w.warn("", "`depth_scale` is for PNG files; PFM and NumPy files hold metres")
	}
	return disparity.WriteFile(path, depths)
}

// whole returns scale times a depth in 16 bits, or 0 if it is unknown or does not fit.
func whole(depth float32, scale float64) uint16 {
	if stored := float64(depth)*scale + 0.5; stored < math.MaxUint16+1 {
		return uint16(stored)
	}
	return 0
}

// warnIfLost says when 16 bits at the job's scale cannot hold many of the depths. A little sky is no cause.
func (w *worker) warnIfLost(depths *disparity.Map) {
	lost, scale := 0, w.Capture.DepthScale
	for _, z := range depths.Pix {
		if disparity.Known(z) && whole(z, scale) == 0 {
			lost++
		}
	}
	if 4*lost > len(depths.Pix) {
		w.warn("", fmt.Sprintf("over a quarter of the depths are written as unknown, since 16 bits at `depth_scale = %v` hold only %.3g to %.3g m", scale, 1/scale, math.MaxUint16/scale))
	}
}

// warnIfBeyondPNG says when more than a few of a map's disparities become unknown in KITTI's format.
func (w *worker) warnIfBeyondPNG(path string, m *disparity.Map) {
	if !isPNG(path) {
		return
	}
	if share := m.BeyondPNG(); share > 1 {
		w.warn("", fmt.Sprintf("%s: %v%% of the disparities are negative or %d or more, and a PNG file marks them as unknown; write .pfm or .npy", path, share, pngLimit))
	}
}
