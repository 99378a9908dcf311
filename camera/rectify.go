package camera

import (
	"errors"
	"image"
	"math"
)

// A view is a raw camera, as seen from the rectified one.
type view struct {
	lens
	toRaw  rotation    // of rays
	size   image.Point // of the raw image
	cosine float64     // of the lens's widest angle
}

func newView(l lens, toRectified rotation, size image.Point) *view {
	return &view{lens: l, toRaw: toRectified.inverse(), size: size, cosine: math.Cos(l.widestAngle())}
}

// locate returns where the raw image shows the rectified camera's ray (u, v, 1), and how many pixels outside the image that is.
func (w *view) locate(u, v float64) (x, y, outside float64) {
	ray := w.toRaw.apply(vector{u, v, 1})
	if ray[2] <= w.cosine*ray.length() {
		return 0, 0, math.Inf(1)
	}
	x, y = w.project(ray)
	return x, y, max(0, -x, -y, x-float64(w.size.X-1), y-float64(w.size.Y-1))
}

// align returns the rotations that give both cameras one orientation: x along the baseline, and z as near as
// possible to the mean of their optical axes (Fusiello, Trucco and Verri, 2000). leftToRight is the pose between them.
func align(leftToRight pose) [2]rotation {
	right := leftToRight.inverse()
	x := right.translation.unit()
	y := identity[2].plus(right.rotation.apply(identity[2])).cross(x).unit()
	left := rotation{x, y, x.cross(y)}
	return [2]rotation{left, left.after(right.rotation)}
}

// fit returns the widest rectified camera, of the raw left image's size, that both views fill.
func fit(views [2]*view) (Calibration, error) {
	const (
		reach    = 2.75 // the tangent of 70 degrees, beyond which a view's extent does not move the principal point
		shortest = 0.35 // times the image's longer side: a field of 110 degrees, where a fisheye would allow any
		longest  = 4    // times the raw focal length
	)
	seen := func(u, v float64) bool {
		_, _, left := views[0].locate(u, v)
		_, _, right := views[1].locate(u, v)
		return left == 0 && right == 0
	}
	extent := func(u, v float64) float64 { return greatest(reach, func(t float64) bool { return seen(t*u, t*v) }) }
	middleU, middleV := (extent(1, 0)-extent(-1, 0))/2, (extent(0, 1)-extent(0, -1))/2
	size, raw := views[0].size, min(views[0].fx, views[0].fy)
	halfWidth, halfHeight := float64(size.X-1)/2, float64(size.Y-1)/2
	focal := 1 / greatest(1/min(raw, shortest*float64(max(size.X, size.Y))), func(pixel float64) bool {
		const steps = 32 // along each half of each side
		across, down := pixel*halfWidth, pixel*halfHeight
		for k := -steps; k <= steps; k++ {
			u, v := middleU+across*float64(k)/steps, middleV+down*float64(k)/steps
			if !seen(u, middleV-down) || !seen(u, middleV+down) || !seen(middleU-across, v) || !seen(middleU+across, v) {
				return false
			}
		}
		return true
	})
	if !(focal <= longest*raw) {
		return Calibration{}, errors.New("its two cameras have almost no view in common; check that it is for these images, and for a stereo pair")
	}
	return Calibration{Focal: focal, CentreX: halfWidth - focal*middleU, CentreY: halfHeight - focal*middleV}, nil
}

// greatest returns the value from 0 to limit up to which a condition holds, by bisection.
func greatest(limit float64, holds func(float64) bool) (value float64) {
	for step := limit / 2; step > limit*1e-12; step /= 2 {
		if holds(value + step) {
			value += step
		}
	}
	return value
}
