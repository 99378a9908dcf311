package camera

import (
	"cmp"
	"image"
	"math"
	"slices"
)

// OpenCV's files have whatever keys their program chose. These are the usual ones, which a camera's number or side completes.
var (
	matrixKeys     = []string{"M", "K", "cameraMatrix", "CM", "mtx", "intrinsic", "intrinsicMatrix"}
	distortionKeys = []string{"D", "distCoeffs", "distortionCoefficients", "dist", "distCoeff", "distortionCoeffs"}
	rotationKeys   = []string{"R", "rect", "rectificationMatrix"}
	projectionKeys = []string{"P", "projMatrix", "projectionMatrix"}
)

// spellings returns the names that a matrix of the left camera (0) or the right one (1) may have.
func spellings(stems []string, camera int) (names []string) {
	for _, stem := range stems {
		for _, side := range [][]string{{"1", "_left", "L"}, {"2", "_right", "R"}}[camera] {
			names = append(names, stem+side, side+stem)
		}
	}
	return names
}

func isOpenCV(e *entries) bool {
	return !e.has("P0", "P3") && (e.has(spellings(slices.Concat(matrixKeys, projectionKeys), 0)...) || e.has("Q") || e.has("R") && e.has("T"))
}

// merged joins files such as the intrinsics.yml and extrinsics.yml of OpenCV's sample.
func merged(files []*entries) *entries {
	all := newEntries()
	for _, e := range files {
		for name, value := range e.values {
			all.add(name, value)
			all.ambiguous[name] = all.ambiguous[name] || e.ambiguous[name]
		}
	}
	return all
}

// openCV reads the results of stereoCalibrate, of stereoRectify, or of both.
func (e *entries) openCV(model string) (s stated, err error) {
	name := func(stems []string, camera int) string { return e.first(spellings(stems, camera)...) }
	s.anyUnit = true
	s.sizes[0] = cmp.Or(
		e.size(e.first("imageSize", "size", "resolution")),
		point(e.optional(e.first("image_width", "imageSize_width", "width", "LEFT.width")), e.optional(e.first("image_height", "imageSize_height", "height", "LEFT.height"))),
	)
	s.sizes[1] = point(e.optional("RIGHT.width"), e.optional("RIGHT.height"))
	defer s.orderSize()
	if e.has(name(projectionKeys, 0)) {
		err = s.project(e.numbers(name(projectionKeys, 0), 12), e.numbers(name(projectionKeys, 1), 12))
	} else if e.has("Q") {
		q := e.numbers("Q", 16)
		s.rectified = Calibration{Focal: q[11], Baseline: 1 / q[14], CentreX: -q[3], CentreY: -q[7], Offset: q[15] / q[14]}
	}
	if !e.has(name(matrixKeys, 0)) {
		if s.rectified.Focal == 0 {
			e.fail("it has neither camera matrices nor projections; give the file with M1, D1, M2 and D2 as `calibration`, and this one as `calibration_right`")
		}
		return s, err
	}
	model = cmp.Or(e.text("distortion_model"), model)
	if isORBSLAM(e) {
		model = cmp.Or(model, "radtan")
	}
	for camera := range 2 {
		side := []string{"left", "right"}[camera] // distortion2 might be one coefficient, so that word needs a side
		coefficients := e.first(append(spellings(distortionKeys, camera), side+"_distortion", "distortion_"+side)...)
		if fisheye := []string{"D_LEFT_FE", "D_RIGHT_FE"}[camera]; e.has(fisheye) { // from Stereolabs' calibration tool
			coefficients, model = fisheye, "equidistant"
		}
		if _, listed := e.values[key(coefficients)]; !listed && key(model) != "none" {
			e.fail("it has no D%d or distCoeffs%[1]d; add that camera's distortion, or give `lens = none` if it has none", camera+1)
		}
		s.lenses = append(s.lenses, e.distorted(e.matrix(name(matrixKeys, camera)), coefficients, model))
		if s.rectified.Focal != 0 && e.has(name(rotationKeys, 0)) {
			s.rotations = append(s.rotations, e.rotation(name(rotationKeys, camera)))
		}
	}
	if translation := e.first("T", "translation", "trans", "trns", "translationVector", "translationMatrix"); e.has(translation) {
		s.leftToRight = &pose{e.rotation(e.first("R", "rotation", "rot", "rotationMatrix", "rotationVector")), vector(e.numbers(translation, 3))}
		if err != nil { // the projections are K times the pose, and the pose serves without them
			s.rectified, s.rotations, err = Calibration{}, nil, nil
		}
	} else if s.rotations == nil {
		e.fail("it has neither R and T, nor R1, R2, P1 and P2; rename its keys to those, or give the file that has them as `calibration_right`")
	}
	return s, err
}

// orderSize exchanges the width and the height if the principal point shows that they are in the order of NumPy's shape.
func (s *stated) orderSize() {
	x, y := s.centre(0)
	fromMiddle := func(width, height int) float64 { return math.Hypot(x-float64(width)/2, y-float64(height)/2) }
	if size := s.sizes[0]; 3*fromMiddle(size.Y, size.X) < fromMiddle(size.X, size.Y) && size.Y > size.X {
		s.sizes[0] = image.Pt(size.Y, size.X)
	}
}
