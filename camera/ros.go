package camera

import (
	"cmp"
	"image"
	"regexp"
	"slices"
)

func isROS(e *entries) bool {
	return e.has("projection_matrix") || e.has("K") && e.has("P") || e.has("camera matrix") && e.has("projection")
}

var (
	ostCamera = regexp.MustCompile(`(?im)^\s*\[image\]`)
	ostEntry  = regexp.MustCompile(`(?m)^[ \t]*([a-zA-Z][a-zA-Z ]*)[ \t]*\n([-+.\d\seE]+\n)`)
)

// parseOST reads the ost.txt of ROS's calibrator. Each camera starts with [image], and each name has its numbers below it.
func parseOST(text string) (cameras []*entries) {
	for _, part := range ostCamera.Split(comment.ReplaceAllString(text, ""), -1)[1:] {
		e := newEntries()
		for _, match := range ostEntry.FindAllStringSubmatch(part+"\n", -1) {
			e.add(match[1], match[2])
		}
		cameras = append(cameras, e)
	}
	return cameras
}

// ros reads camera_info, as a calibration file or as a printed message. The right camera's alone serves for rectified images.
func ros(files []*entries, model string) (s stated, err error) {
	var projections [][]float64
	for k, e := range files {
		window, size := e.rosWindow()
		raw := e.matrix(e.first("camera_matrix", "K"))
		raw = e.distorted(raw, e.first("distortion_coefficients", "D", "distortion"), cmp.Or(e.text("distortion_model"), model))
		projections = append(projections, window.projection(e.numbers(e.first("projection_matrix", "P", "projection"), 12)))
		s.lenses = append(s.lenses, window.lens(raw))
		s.rotations = append(s.rotations, e.rotation(e.first("rectification_matrix", "R", "rectification")))
		s.sizes[k] = size
	}
	left, right := slices.Clone(projections[0]), projections[len(files)-1]
	if len(files) == 1 {
		s.oneLens = !s.lenses[0].matches(s.rotations[0], right[0], right[2], right[6])
		left[3], s.lenses, s.rotations = 0, nil, nil
	}
	err = s.project(left, right)
	switch {
	case s.rectified.Baseline < 0 && len(files) == 2:
		files[0].fail("the second camera lies to the left of the first; exchange the two files")
	case s.rectified.Baseline == 0 && len(files) == 2:
		files[0].fail("neither projection_matrix has a baseline; calibrate the cameras together, as a stereo pair")
	case s.rectified.Baseline == 0:
		files[0].fail("its projection_matrix has no baseline, as a left camera's has none; give the right camera's file as `calibration_right`")
	}
	return s, err
}

// rosWindow returns the part of the sensor that a message's images show, and their size.
// The matrices and the roi are in the pixels of the whole sensor, before binning (REP 104).
func (e *entries) rosWindow() (window, image.Point) {
	width, height := e.optional(e.first("image_width", "width")), e.optional(e.first("image_height", "height"))
	w := window{
		left: e.optional("roi.x_offset"), across: 1 / max(e.optional("binning_x"), 1),
		top: e.optional("roi.y_offset"), down: 1 / max(e.optional("binning_y"), 1),
	}
	const rounding = 1e-6 // a third of 960 is 320
	return w, point(cmp.Or(e.optional("roi.width"), width)*w.across+rounding, cmp.Or(e.optional("roi.height"), height)*w.down+rounding)
}
