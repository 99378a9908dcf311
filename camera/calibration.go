package camera

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"math"

	"github.com/liftcrf/liftcrf/internal/imagefile"
)

// stated is what a calibration's files say, in any format. They give the rectified cameras, the raw ones, or both.
type stated struct {
	rectified Calibration // its Focal is 0 if they do not

	lenses      []lens         // the left and the right one, or none
	rotations   []rotation     // from each raw camera to the rectified one, or none
	leftToRight *pose          // nil if they do not say
	oneLens     bool           // the images may be raw, but the other camera's file is missing
	sizes       [2]image.Point // of the left and the right images; 0 if they do not say
	newSize     image.Point    // of the rectified images, if that is another

	unit     string // of the baseline; empty for the metre
	anyUnit  bool   // the baseline has the unit in which the calibration's target was measured
	warnings []string
}

// rig returns the rig for a left and a right image of these sizes.
func (s stated) rig(settings Settings, sizes [2]image.Point) (*Rig, error) {
	if err := s.orient(); err != nil {
		return nil, err
	}
	raw, err := s.isRaw(settings.Rectify)
	if err != nil {
		return nil, err
	}
	if !raw && sizes[0] != sizes[1] {
		return nil, fmt.Errorf("it is for rectified images, which have one size, and these are %dx%d and %dx%d", sizes[0].X, sizes[0].Y, sizes[1].X, sizes[1].Y)
	}
	if err := s.checkSizes(sizes, settings.CalibrationScale); err != nil {
		return nil, err
	}
	scale := cmp.Or(settings.CalibrationScale, 1)
	r := &Rig{Calibration: resizing(scale).calibration(s.camera()), Size: sizes[0], Warnings: s.warnings}
	if err := r.check(); err != nil {
		return nil, err
	}
	if raw || r.FocalY == r.Focal {
		r.FocalY = 0
	}
	if raw {
		if err := s.rectify(r, sizes, scale); err != nil {
			return nil, err
		}
		r.otherSize = settings.CalibrationScale == 0 && s.suitsOtherSize(r.views)
	}
	r.Baseline /= unitsPerMetre(cmp.Or(settings.BaselineUnit, s.unit, "m"))
	if err := s.checkUnits(r, settings.BaselineUnit != ""); err != nil {
		return nil, err
	}
	return r, nil
}

// isRaw reports whether the images are to be rectified. said is the setting.
func (s *stated) isRaw(said *bool) (bool, error) {
	const bothFiles = "it describes one raw camera; to rectify, give the left camera's file as `calibration` and the right one's as `calibration_right`"
	switch {
	case said == nil && s.oneLens:
		s.warnings = append(s.warnings, bothFiles+", or give `rectify = false` if the images are rectified already")
		return false, nil
	case said == nil:
		return !s.aligned(), nil
	case !*said && s.rectified.Focal == 0 && !s.aligned():
		return false, errors.New("it does not state the rectified cameras, whose focal length the depths need; " +
			"give the calibration that the rectifying program wrote, or `focal` and `baseline`")
	case !*said:
		return false, nil
	case s.oneLens:
		return false, errors.New(bothFiles)
	case s.lenses == nil:
		return false, errors.New("the calibration describes only rectified cameras, so it cannot rectify; leave out `rectify`")
	}
	return !s.aligned(), nil
}

// orient makes the first lens the left one, and refuses cameras that are not side by side.
func (s *stated) orient() error {
	for _, l := range s.lenses {
		if !(l.fx > 0 && l.fy > 0) {
			return fmt.Errorf("a camera has the focal lengths %v and %v, and both must be positive; calibrate it first", l.fx, l.fy)
		}
	}
	if s.lenses == nil || s.leftToRight == nil || s.rectified.Baseline > 0 {
		return nil
	}
	switch right := s.leftToRight.inverse().translation; {
	case right.length() == 0:
		return errors.New("its two cameras are in one place; calibrate them together, as a stereo pair")
	case math.Abs(right[0]) < max(math.Abs(right[1]), math.Abs(right[2])):
		return errors.New("its cameras lie above or behind one another; turn the images so that they lie side by side, and calibrate those")
	case right[0] < 0:
		s.lenses, s.leftToRight = []lens{s.lenses[1], s.lenses[0]}, new(s.leftToRight.inverse())
		s.sizes = [2]image.Point{cmp.Or(s.sizes[1], s.sizes[0]), s.sizes[0]}
		s.warnings = append(s.warnings, "its first camera lies to the right of its second, so the left image is taken to be from the second")
	}
	s.rectified, s.rotations = Calibration{}, nil
	return nil
}

// camera returns the rectified cameras, or if none are stated, the raw ones as if they were rectified.
func (s stated) camera() Calibration {
	if s.rectified.Focal != 0 || s.leftToRight == nil || s.lenses == nil {
		return s.rectified
	}
	left, right := s.lenses[0], s.lenses[1]
	return Calibration{Focal: left.fx, Baseline: s.leftToRight.translation.length(), CentreX: left.cx, CentreY: left.cy, Offset: right.cx - left.cx}
}

func (s stated) toRectified() [2]rotation {
	if s.rotations != nil {
		return [2]rotation(s.rotations)
	}
	return align(*s.leftToRight)
}

// aligned reports whether the raw cameras, if any are stated, are the rectified ones already.
func (s stated) aligned() bool {
	c := s.camera()
	for k, l := range s.lenses {
		if !l.matches(s.toRectified()[k], c.Focal, c.CentreX+float64(k)*c.Offset, c.CentreY) {
			return false
		}
	}
	return true
}

// matches reports whether rectifying to a camera would move no pixel by more than about a hundredth.
func (l lens) matches(toRectified rotation, focal, centreX, centreY float64) bool {
	for _, ray := range []vector{{-0.5, -0.5, 1}, {0.5, -0.5, 1}, {-0.5, 0.5, 1}, {0.5, 0.5, 1}} {
		if x, y := l.project(toRectified.inverse().apply(ray)); math.Hypot(focal*ray[0]+centreX-x, focal*ray[1]+centreY-y) > 0.01 {
			return false
		}
	}
	return !l.distorts()
}

// rectify completes a rig whose size is still that of the raw left image.
func (s stated) rectify(r *Rig, sizes [2]image.Point, scale float64) error {
	for k, size := range sizes {
		if min(size.X, size.Y) < 2 {
			return fmt.Errorf("images of %dx%d pixels are too small to rectify", size.X, size.Y)
		}
		r.views[k] = newView(resizing(scale).lens(s.lenses[k]), s.toRectified()[k], size)
	}
	if s.rotations == nil { // a stated camera is of no use without its orientation
		c, err := fit(r.views)
		if err != nil {
			return err
		}
		c.Baseline = s.leftToRight.translation.length()
		r.Calibration = c
	} else if s.newSize != (image.Point{}) {
		r.Size = image.Pt(int(math.Round(float64(s.newSize.X)*scale)), int(math.Round(float64(s.newSize.Y)*scale)))
		if err := imagefile.CheckSize(r.Size.X, r.Size.Y); err != nil {
			return err
		}
	}
	for k, view := range r.views {
		r.taps[k] = view.taps(r.Focal, r.CentreX+float64(k)*r.Offset, r.CentreY, r.Size)
	}
	return nil
}

// checkSizes refuses images that are not those that were calibrated, unless a scale says how they differ.
func (s stated) checkSizes(sizes [2]image.Point, scale float64) error {
	if sizes[0] == sizes[1] {
		s.sizes[1] = cmp.Or(s.sizes[1], s.sizes[0])
	}
	for k, size := range sizes {
		x, y := s.centre(k)
		if err := checkSize(size, s.sizes[k], x, y, scale); err != nil {
			return err
		}
	}
	return nil
}

// centre returns the principal point of the left images (0) or the right ones (1).
func (s stated) centre(camera int) (x, y float64) {
	if s.lenses != nil {
		return s.lenses[camera].cx, s.lenses[camera].cy
	}
	return s.rectified.CentreX, s.rectified.CentreY
}

// checkSize compares an image's size with the stated one, or if that is 0, with the principal point (x, y).
func checkSize(size, stated image.Point, x, y, scale float64) error {
	const (
		settle    = "give `calibration_scale = %s` if they were resized, or 1 if they were only cropped at the right or the bottom"
		offCentre = 0.12  // of the width or height; 720 rows for 1080 make 0.17, and a sensor's mounting far less
		bothAxes  = 0.045 // resizing by a tenth makes 0.05 along both, and mounting seldom does
	)
	width, height := float64(size.X), float64(size.Y)
	across, down := (x+0.5)/width-0.5, (y+0.5)/height-0.5
	resized := across*down > 0 && min(math.Abs(across), math.Abs(down)) > bothAxes
	switch widest := float64(stated.X) * scale; {
	case widest > 0 && width > 1.01*widest+1:
		return fmt.Errorf("at `calibration_scale = %v` it is for images of width %.0f, and these are larger than that", scale, widest)
	case scale != 0:
	case stated == image.Pt(2*size.X, size.Y):
		return fmt.Errorf("it is for views of width %v, and these have half of that; a side-by-side frame needs the width %v, and cropped images `calibration_scale = 1`", stated.X, 2*stated.X)
	case stated.X > 0 && stated.X != size.X:
		return fmt.Errorf("it is for images of width %v, and these have %v; "+settle, stated.X, size.X, fmt.Sprintf("%.6g", width/float64(stated.X)))
	case stated.Y > 0 && stated.Y != size.Y:
		return fmt.Errorf("it is for images of height %v, and these have %v; "+settle, stated.Y, size.Y, "S")
	case stated.X == 0 && (max(math.Abs(across), math.Abs(down)) > offCentre || resized):
		return fmt.Errorf("its principal point (%.0f, %.0f) is far from the middle of these %vx%v images, so it may be for another size; "+settle, x, y, size.X, size.Y, "S")
	}
	return nil
}

// checkUnits refuses a baseline or a focal length that only another unit explains.
func (s stated) checkUnits(r *Rig, unitGiven bool) error {
	const (
		shortest, longest = 0.002, 2.5 // metres: under an endoscope's, and over a lorry's
		oneSquare         = 1          // a baseline is seldom shorter than a chessboard's square
		widestView        = 8          // the width over the focal length, at 152 degrees
	)
	switch {
	case !unitGiven && s.anyUnit && r.Baseline > oneSquare:
		return fmt.Errorf("the baseline is read as %.4g metres, which is unusual; give its unit as `baseline_unit = m`, cm or mm, "+
			"or a length such as 25mm if it counts the chessboard's squares", r.Baseline)
	case !unitGiven && (r.Baseline < shortest || r.Baseline > longest):
		return fmt.Errorf("the baseline is read as %.4g metres, which is unusual; give its unit as `baseline_unit = m`, cm or mm", r.Baseline)
	case s.lenses == nil && widestView*r.Focal < float64(r.Size.X):
		return fmt.Errorf("a focal length of %.4g pixels is too short for images of width %d; "+
			"if it is in millimetres, divide it by the width of a pixel and give that as `focal`", r.Focal, r.Size.X)
	}
	return r.check()
}
