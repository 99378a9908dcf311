package camera

import (
	"errors"
	"math"
)

// CheckFit refuses a rig that rectifies if its images show a slight fault that its file explains. Either alone proves nothing.
// off says that the rectified rows need aligning. turn is the angle about the vertical that their keystone stands for, in radians.
func (r *Rig) CheckFit(off bool, turn float64) error {
	const sound = 0.015 // KITTI's calibration leaves up to so much
	left, right := r.views[0], r.views[1]
	toeOut := left.toRaw.apply(right.toRaw.inverse().apply(identity[2]))[0]
	switch {
	case off && r.otherSize:
		return errors.New("the calibration does not fit: the rows are off, and its principal points suit images of another size; " +
			"give `calibration_scale = S` if they were resized, or 1 if they were not")
	case off && turn != 0 && left.toRaw == right.toRaw:
		return errors.New("the calibration does not fit: the cameras are turned against each other, and it gives them no rotation; calibrate that too")
	case math.Abs(turn) <= sound:
	case math.Abs(turn-2*toeOut) < math.Abs(turn)/2:
		return errors.New("the calibration does not fit: the cameras are turned the other way; check that R is not transposed")
	case !left.distorts() && !right.distorts():
		return errors.New("the calibration does not fit: the rows are not parallel, and it gives the lenses no distortion; calibrate that too")
	}
	return nil
}

// suitsOtherSize reports whether the file states no size, and its principal points lie towards the top left or the bottom right,
// as those of smaller or larger images do.
func (s stated) suitsOtherSize(views [2]*view) bool {
	const offCentre = 0.025 // of the width and the height
	var x, y float64
	for _, w := range views {
		x += ((w.cx+0.5)/float64(w.size.X) - 0.5) / 2
		y += ((w.cy+0.5)/float64(w.size.Y) - 0.5) / 2
	}
	return s.sizes[0].X == 0 && (min(x, y) > offCentre || max(x, y) < -offCentre)
}
