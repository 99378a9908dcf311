package camera

import "image"

func isORBSLAM(e *entries) bool { return e.has("Camera.fx", "Camera1.fx") }

// orbSLAM reads the settings of ORB-SLAM 2 or 3. Those with LEFT.K and RIGHT.K are read as OpenCV's instead.
func (e *entries) orbSLAM() stated {
	left := "Camera."
	if e.has("Camera1.fx") {
		left = "Camera1."
	}
	s := stated{sizes: [2]image.Point{point(e.optional("Camera.width"), e.optional("Camera.height"))}}
	l := e.orbLens(left)
	if rightToLeft := e.first("Stereo.T_c1_c2", "Tlr"); e.has(rightToLeft) && e.has("Camera2.fx") {
		s.lenses = []lens{l, e.orbLens("Camera2.")}
		s.leftToRight = new(e.pose(rightToLeft).inverse())
		return s
	}
	s.rectified = Calibration{Focal: l.fx, FocalY: l.fy, CentreX: l.cx, CentreY: l.cy}
	switch {
	case l.distorts() || !e.has("Stereo.b", "Camera.bf"):
		e.fail("it describes one camera; give ORB-SLAM's settings for a stereo pair")
	case e.has("Stereo.b"):
		s.rectified.Baseline = e.number("Stereo.b")
	default:
		s.rectified.Baseline = e.number("Camera.bf") / l.fx
	}
	return s
}

func (e *entries) orbLens(camera string) lens {
	l := e.namedLens(camera)
	switch model := e.text("Camera.type"); key(model) {
	case "kannalabrandt8":
		l.equidistant = true
		e.coefficients(&l, camera, "k1", "k2", "k3", "k4")
	case "pinhole", "":
		e.coefficients(&l, camera, "k1", "k2", "p1", "p2", "k3")
	case "rectified":
	default:
		e.fail("Camera.type is %.40q, and not PinHole, KannalaBrandt8 or Rectified", model)
	}
	return l
}
