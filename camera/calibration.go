package camera

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"math"
	"strings"

	"github.com/liftcrf/liftcrf/internal/imagefile"
)

// stated is what a calibration's files say, in any format. They give the rectified cameras, the raw ones, or both.
type stated struct {
	rectified Calibration // its Focal is 0 if they do not
	focalDown float64     // its focal length along the columns; 0 if that is Focal

	lenses      []lens      // the left and the right one, or none
	rotations   []rotation  // from each raw camera to the rectified one, or none
	leftToRight *pose       // nil if they do not say
	oneLens     bool        // the images may be raw, but the other camera's file is missing
	size        image.Point // of the images; 0 if they do not say
	newSize     image.Point // of the rectified images, if that is another

	unit     string // of the baseline; empty for the metre
	strict   bool   // the format is published in several sizes, so another width means the wrong file
	warnings []string
}

// rig returns the rig for images of a size.
func (s stated) rig(settings Settings, size image.Point) (*Rig, error) {
	if err := s.orient(); err != nil {
		return nil, err
	}
	r, scale := &Rig{Size: size, Warnings: s.warnings}, cmp.Or(settings.CalibrationScale, 1)
	raw := !s.aligned()
	const bothFiles = "it describes one raw camera; to rectify, give the left camera's file as `calibration` and the right one's as `calibration_right`"
	switch {
	case settings.Rectify == nil && s.oneLens:
		r.Warnings = append(r.Warnings, bothFiles+", or give `rectify = false` if the images are rectified already")
	case settings.Rectify == nil:
	case !*settings.Rectify:
		raw = false
	case s.oneLens:
		return nil, errors.New(bothFiles)
	case s.lenses == nil:
		return nil, errors.New("the calibration describes only rectified cameras, so it cannot rectify; leave out `rectify`")
	}
	doubt, certain := s.sizeDoubt(size, settings.CalibrationScale)
	if certain && (raw || s.strict && s.size.X != size.X) {
		return nil, errors.New(doubt)
	} else if doubt != "" {
		r.Warnings = append(r.Warnings, doubt)
	}
	r.Calibration = s.camera().resized(scale)
	if err := r.check(); err != nil {
		return nil, err
	}
	switch {
	case raw:
		if err := s.rectify(r, scale); err != nil {
			return nil, err
		}
	case s.rectified.Focal == 0 && !s.aligned():
		r.Warnings = append(r.Warnings, "it does not state the rectified cameras, so depths rest on the raw left camera's focal length; "+
			"give the calibration that the rectifying program wrote, or `focal` and `baseline`")
	case s.focalDown != 0 && math.Abs(s.focalDown/s.rectified.Focal-1) > 0.01:
		r.Warnings = append(r.Warnings, "its focal lengths across and down differ, and a cloud is made with the first alone")
	}
	r.Baseline /= unitsPerMetre[strings.ToLower(cmp.Or(settings.BaselineUnit, s.unit, "m"))]
	r.Warnings = append(r.Warnings, r.unitDoubts(settings.BaselineUnit != "")...)
	return r, r.check()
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
		s.warnings = append(s.warnings, "its first camera lies to the right of its second, so the left image is taken to be from the second")
	}
	s.rectified, s.focalDown, s.rotations = Calibration{}, 0, nil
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

// rectify completes a rig whose size is still that of the raw images.
func (s stated) rectify(r *Rig, scale float64) error {
	if min(r.Size.X, r.Size.Y) < 2 {
		return fmt.Errorf("images of %dx%d pixels are too small to rectify", r.Size.X, r.Size.Y)
	}
	for k, l := range s.lenses {
		r.views[k] = newView(l.resized(scale), s.toRectified()[k], r.Size)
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

// sizeDoubt says why the files seem to be for images of another size, or returns "". It is certain if they state one.
func (s stated) sizeDoubt(size image.Point, scale float64) (doubt string, certain bool) {
	const settle = "give `calibration_scale = %s` if they were resized, or 1 if they were cropped"
	width, height, c := float64(size.X), float64(size.Y), s.camera()
	switch widest := float64(s.size.X) * scale; {
	case widest > 0 && width > 1.01*widest+1:
		return fmt.Sprintf("at `calibration_scale = %v` it is for images of width %.0f, and these are larger than that", scale, widest), false
	case scale != 0:
	case s.size == image.Pt(2*size.X, size.Y):
		return fmt.Sprintf("it is for views of width %v, and these have half of that; a side-by-side frame needs the width %v, and cropped images `calibration_scale = 1`", s.size.X, 2*s.size.X), true
	case s.size.X > 0 && s.size.X != size.X:
		return fmt.Sprintf("it is for images of width %v, and these have %v; "+settle, s.size.X, size.X, fmt.Sprintf("%.6g", width/float64(s.size.X))), true
	case s.size.Y > 0 && s.size.Y != size.Y:
		return fmt.Sprintf("it is for images of height %v, and these have %v; "+settle, s.size.Y, size.Y, "S"), true
	case s.size.X == 0 && max(math.Abs(c.CentreX+0.5-width/2)/width, math.Abs(c.CentreY+0.5-height/2)/height) > 0.12:
		return fmt.Sprintf("its principal point (%.0f, %.0f) is far from the middle of these %vx%v images, so it may be for another size; "+settle,
			c.CentreX, c.CentreY, size.X, size.Y, "S"), false
	}
	return "", false
}

func (r *Rig) unitDoubts(unitGiven bool) (warnings []string) {
	const shortest, longest = 0.002, 2.5 // metres: under an endoscope's, and over a lorry's
	if !unitGiven && (r.Baseline < shortest || r.Baseline > longest) {
		warnings = append(warnings, fmt.Sprintf("the baseline is read as %.4g metres, which is unusual; give `baseline_unit` as m, cm or mm", r.Baseline))
	}
	if r.Focal < float64(r.Size.X)/5 { // a view wider than 136 degrees
		warnings = append(warnings, fmt.Sprintf("a focal length of %.4g pixels is very short for images of width %d; "+
			"if it is in millimetres, divide it by the width of a pixel and give that as `focal`", r.Focal, r.Size.X))
	}
	return warnings
}
