package camera

import "math"

// A lens says where a camera's raw image shows each ray. Coordinates count from the middle of the first pixel.
type lens struct {
	fx, fy, cx, cy, skew float64

	// distortion is in OpenCV's order: k1, k2, p1, p2, k3, k4, k5, k6, s1 to s4, τx and τy.
	// An equidistant lens has only k1 to k4.
	distortion  [14]float64
	equidistant bool
}

func (l *lens) distorts() bool { return l.equidistant || l.distortion != [14]float64{} }

// project returns the pixel that shows a ray.
func (l *lens) project(ray vector) (x, y float64) {
	x, y = l.distort(ray)
	return l.fx*x + l.skew*y + l.cx, l.fy*y + l.cy
}

// distort is project for the focal length 1 and the principal point 0.
func (l *lens) distort(ray vector) (x, y float64) {
	d := &l.distortion
	if l.equidistant { // Kannala and Brandt (2006)
		radius := math.Sqrt(ray[0]*ray[0] + ray[1]*ray[1])
		angle := math.Atan2(radius, ray[2])
		a2 := angle * angle
		gain := angle * (1 + a2*(d[0]+a2*(d[1]+a2*(d[2]+a2*d[3])))) / max(radius, 1e-300)
		return gain * ray[0], gain * ray[1]
	}
	x, y = ray[0]/ray[2], ray[1]/ray[2]
	r2 := x*x + y*y
	gain := (1 + r2*(d[0]+r2*(d[1]+r2*d[4]))) / (1 + r2*(d[5]+r2*(d[6]+r2*d[7])))
	x, y = gain*x+2*d[2]*x*y+d[3]*(r2+2*x*x)+r2*(d[8]+r2*d[9]), gain*y+d[2]*(r2+2*y*y)+2*d[3]*x*y+r2*(d[10]+r2*d[11])
	if d[12] == 0 && d[13] == 0 {
		return x, y
	}
	sinX, cosX := math.Sincos(d[12]) // of the sensor's tilt (Louhichi et al., 2007)
	sinY, cosY := math.Sincos(d[13])
	depth := sinY*x - cosY*sinX*y + cosY*cosX
	return cosX * x / depth, (cosY*y - sinX*sinY*x) / depth
}

// widestAngle returns the angle from the axis up to which the model holds. Beyond the field that was calibrated,
// its polynomial may turn back, and would show the middle of the image a second time.
func (l *lens) widestAngle() (angle float64) {
	const step = 0.02
	span := func(angle float64) float64 {
		sine, cosine := math.Sincos(angle)
		right, _ := l.distort(vector{sine, 0, cosine})
		left, _ := l.distort(vector{-sine, 0, cosine})
		return right - left
	}
	// A rational lens may have a pole that a zero all but cancels. The median of three spans passes over it.
	smooth := func(angle float64) float64 {
		a, b, c := span(angle-step), span(angle), span(angle+step)
		return max(min(a, b), min(max(a, b), c))
	}
	for angle+step < math.Pi/2 && smooth(angle+step) >= smooth(angle) {
		angle += step
	}
	return angle - step // the median turns a step late
}

// A window is the part of a sensor that images show: from a corner on, and resized by a factor along each axis.
type window struct{ left, top, across, down float64 }

func resizing(scale float64) window { return window{across: scale, down: scale} }

// point returns where the images show a point of the sensor.
func (w window) point(x, y float64) (_, _ float64) {
	return (x-w.left)*w.across + (w.across-1)/2, (y-w.top)*w.down + (w.down-1)/2
}

func (w window) lens(l lens) lens {
	l.fx, l.fy, l.skew = l.fx*w.across, l.fy*w.down, l.skew*w.across
	l.cx, l.cy = w.point(l.cx, l.cy)
	return l
}

func (w window) calibration(c Calibration) Calibration {
	c.Focal, c.FocalY, c.Offset = c.Focal*w.across, c.FocalY*w.down, c.Offset*w.across
	c.CentreX, c.CentreY = w.point(c.CentreX, c.CentreY)
	return c
}

// projection changes a 3x4 matrix in place.
func (w window) projection(p []float64) []float64 {
	x, y := w.point(0, 0)
	for k := range 4 {
		p[k] = p[k]*w.across + x*p[8+k]
		p[4+k] = p[4+k]*w.down + y*p[8+k]
	}
	return p
}
