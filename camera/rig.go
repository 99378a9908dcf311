// Package camera reads the calibrations of stereo cameras, and rectifies their images.
//
// [Settings] name a calibration, and a [Reader] makes the [Rig] for each size of image. Most programs need only the
// settings, since [github.com/liftcrf/liftcrf/dataset.Capture] applies them to each pair that is read.
package camera

import (
	"cmp"
	"fmt"
	"image"
	"io"
	"math"
	"strings"

	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/parallel"
	"github.com/liftcrf/liftcrf/internal/raster"
)

// A Calibration describes a rectified pair of cameras. Baseline is in metres, and all else in pixels.
type Calibration struct {
	Focal, Baseline  float64
	CentreX, CentreY float64 // the left camera's principal point
	Offset           float64 // how far to the right of it the right camera's lies, which Middlebury calls doffs
	FocalY           float64 // the focal length down the columns, if the pixels are not square; else 0
}

// check reports a calibration that gives no depths.
func (c Calibration) check() error {
	if !(c.Focal > 0 && c.Baseline > 0) || math.IsInf(c.Focal*c.Baseline, 0) {
		return fmt.Errorf("the focal length is %v and the baseline %v, and both must be positive", c.Focal, c.Baseline)
	}
	return nil
}

// A Rig is a pair of cameras at one size of image. Several goroutines may use it at once.
type Rig struct {
	Calibration             // of the rectified images
	Size        image.Point // of the rectified images

	// Warnings say which cameras were taken, where the calibration leaves a choice.
	Warnings []string

	views [2]*view // nil if the images are rectified already
	taps  [2]taps

	otherSize bool // the calibration may be for another size, and no setting says
}

// Rectifies reports whether the rig's images are raw, and need [Rig.Rectify].
func (r *Rig) Rectifies() bool { return r != nil && r.views[0] != nil }

// Rectify returns the rectified images. Where a camera sees nothing, the raw image's border goes on.
func (r *Rig) Rectify(left, right *raster.Image) (_, _ *raster.Image) {
	if !r.Rectifies() {
		return left, right
	}
	return r.taps[0].resample(left), r.taps[1].resample(right)
}

// Disparities converts the depths of the left camera's own image, in metres along its axis, into the disparities of the
// rectified image. A depth that is not positive is unknown.
func (r *Rig) Disparities(depths *disparity.Map) *disparity.Map {
	disparities := disparity.New(r.Size.X, r.Size.Y)
	for i := range disparities.Pix {
		source, along := i, 1.0 // along is the raw camera's depth of a point at the rectified depth 1
		if r.Rectifies() {
			if !r.taps[0].seen[i] {
				continue
			}
			source = r.taps[0].nearest(i) // a mean could lie between two surfaces
			along = r.views[0].toRaw[2].dot(vector{(float64(i%r.Size.X) - r.CentreX) / r.Focal, (float64(i/r.Size.X) - r.CentreY) / r.Focal, 1})
		}
		if z := float64(depths.Pix[source]); z > 0 {
			disparities.Pix[i] = float32(r.Focal*r.Baseline*along/z - r.Offset)
		}
	}
	return disparities
}

// DropUnseen makes each pixel of a rectified left image unknown that lies outside the left camera's view, or whose match
// lies outside the right camera's. It leaves the maps of a rig that does not rectify alone.
func (r *Rig) DropUnseen(disparities *disparity.Map) {
	if !r.Rectifies() {
		return
	}
	width, unknown := r.Size.X, float32(math.NaN())
	parallel.For(r.Size.Y, func(_, y int) {
		row, left, right := disparities.Pix[y*width:][:width], r.taps[0].seen[y*width:][:width], r.taps[1].seen[y*width:][:width]
		for x, d := range row {
			if match := uint(int(float32(x)+1.5-d) - 1); !left[x] || match >= uint(len(right)) || !right[match] { // rounded, also just below 0
				row[x] = unknown
			}
		}
	})
}

// Encode writes the rectified cameras as OpenCV's YAML: the projections P1 and P2, and the rotations R1 and R2 from
// the raw cameras. The file is a calibration for the rectified images.
func (r *Rig) Encode(w io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "%%YAML:1.0\n---\nimage_width: %d\nimage_height: %d\n", r.Size.X, r.Size.Y)
	matrix := func(name string, values ...float64) {
		data := strings.ReplaceAll(fmt.Sprintf("%.16e", values), " ", ", ")
		fmt.Fprintf(&text, "%s: !!opencv-matrix\n   rows: 3\n   cols: %d\n   dt: d\n   data: %s\n", name, len(values)/3, data)
	}
	for k, view := range r.views {
		m, side := identity, float64(k)
		if view != nil {
			m = view.toRaw.inverse()
		}
		matrix(fmt.Sprint("R", k+1), m[0][0], m[0][1], m[0][2], m[1][0], m[1][1], m[1][2], m[2][0], m[2][1], m[2][2])
		matrix(fmt.Sprint("P", k+1), r.Focal, 0, r.CentreX+side*r.Offset, 0-side*r.Focal*r.Baseline, 0, cmp.Or(r.FocalY, r.Focal), r.CentreY, 0, 0, 0, 1, 0)
	}
	_, err := io.WriteString(w, text.String())
	return err
}
