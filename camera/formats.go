package camera

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// interpret tells the format of one or two files by their keys, and returns what they state.
func interpret(files []*entries, settings Settings, of images) (s stated, err error) {
	first, last := files[0], files[len(files)-1]
	first.err, last.err = nil, nil // of an earlier size
	switch {
	case isROS(first) && isROS(last):
		s = ros(files, settings.Lens)
	case first.has("T_BS") && last.has("T_BS"):
		s = euroc(files)
	case isOpenCV(first) && isOpenCV(last):
		first = merged(files)
		s = first.openCV(settings.Lens)
	case len(files) == 2:
		return s, errors.New("two files must both be ROS's, EuRoC's or OpenCV's; any other calibration describes both cameras, so leave out `calibration_right`")
	case first.has("cam0.intrinsics"):
		s = first.kalibr()
	case first.has("STEREO.Baseline") || slices.ContainsFunc(zedModes, first.hasMode):
		s = first.zed(of.size, cmp.Or(settings.CalibrationScale, 1))
	case first.has("cam0"):
		s = first.middlebury()
	case first.has("P0", "P3"):
		s = first.kitti("P", of.grey, false)
	case first.has("P_rect_00", "P_rect_02"):
		s = first.kitti("P_rect_0", of.grey, settings.Rectify != nil && *settings.Rectify)
	case first.has(bareNumbers):
		s = first.matrixAndBaseline()
	default:
		return s, errors.New("it is not a calibration of ROS, OpenCV, Kalibr, EuRoC, a ZED, KITTI or Middlebury, nor a K.txt")
	}
	return s, cmp.Or(first.err, last.err)
}

// project takes the rectified cameras from two 3x4 projections, whose first rows are (focal, 0, centre x, -focal · the camera's x).
func (s *stated) project(left, right []float64) {
	s.rectified = Calibration{Focal: left[0], Baseline: (left[3] - right[3]) / left[0], CentreX: left[2], CentreY: left[6], Offset: right[2] - left[2]}
	s.focalDown = left[5]
}

func (e *entries) middlebury() stated {
	c := e.matrix("cam0")
	return stated{
		rectified: Calibration{Focal: c.fx, CentreX: c.cx, CentreY: c.cy, Offset: e.number("doffs"), Baseline: e.number("baseline")},
		size:      point(e.optional("width"), e.optional("height")), unit: "mm", strict: e.has("width"),
	}
}

// kitti reads the lenses too if the images are raw, as those of its unsynced recordings are.
func (e *entries) kitti(prefix string, grey, raw bool) (s stated) {
	left := 0
	if !e.has(prefix+"0") || e.has(prefix+"2") && !grey {
		left = 2
	}
	s.project(e.numbers(fmt.Sprint(prefix, left), 12), e.numbers(fmt.Sprint(prefix, left+1), 12))
	s.size = e.size(fmt.Sprint("S_rect_0", left))
	if raw && e.has(fmt.Sprint("K_0", left)) {
		s.size, s.newSize = e.size(fmt.Sprint("S_0", left)), s.size
		for _, k := range []int{left, left + 1} {
			s.lenses = append(s.lenses, e.distorted(e.matrix(fmt.Sprint("K_0", k)), fmt.Sprint("D_0", k), ""))
			s.rotations = append(s.rotations, e.rotation(fmt.Sprint("R_rect_0", k)))
		}
	}
	return s
}

// matrixAndBaseline reads a K.txt.
func (e *entries) matrixAndBaseline() (s stated) {
	m := e.list(bareNumbers)
	if len(m) != 10 || m[6] != 0 || m[7] != 0 {
		e.fail("it has %d numbers; a K.txt has the camera matrix row by row, and then the baseline in metres", len(m))
		return s
	}
	s.rectified = Calibration{Focal: m[0], CentreX: m[2], CentreY: m[5], Baseline: m[9]}
	s.focalDown = m[4]
	return s
}

func isROS(e *entries) bool { return e.has("projection_matrix") || e.has("K") && e.has("P") }

// ros reads camera_info, as a calibration file or as a printed message. The right camera's alone serves for rectified images.
func ros(files []*entries, model string) (s stated) {
	var projections [][]float64
	for _, e := range files {
		projections = append(projections, e.numbers(e.first("projection_matrix", "P"), 12))
		s.size = point(e.optional(e.first("image_width", "width")), e.optional(e.first("image_height", "height")))
		s.lenses = append(s.lenses, e.distorted(e.matrix(e.first("camera_matrix", "K")), e.first("distortion_coefficients", "D"), cmp.Or(e.text("distortion_model"), model)))
		s.rotations = append(s.rotations, e.rotation(e.first("rectification_matrix", "R")))
	}
	left, right := slices.Clone(projections[0]), projections[len(files)-1]
	if len(files) == 1 {
		if !s.lenses[0].matches(s.rotations[0], right[0], right[2], right[6]) {
			s.oneLens = true
		}
		left[3], s.lenses, s.rotations = 0, nil, nil
	}
	switch s.project(left, right); {
	case s.rectified.Baseline < 0 && len(files) == 2:
		files[0].fail("the second camera lies to the left of the first; exchange the two files")
	case s.rectified.Baseline == 0 && len(files) == 2:
		files[0].fail("neither projection_matrix has a baseline; calibrate the cameras together, as a stereo pair")
	case s.rectified.Baseline == 0:
		files[0].fail("its projection_matrix has no baseline, as a left camera's has none; give the right camera's file as `calibration_right`")
	}
	return s
}

// pinhole reads one camera of Kalibr or EuRoC, whose keys start with a prefix.
func (e *entries) pinhole(prefix string) lens {
	if model := e.text(prefix + "camera_model"); model != "" && key(model) != "pinhole" {
		e.fail("%scamera_model is %.40q; calibrate with pinhole-radtan, or pinhole-equi for a fisheye", prefix, model)
	}
	m := e.numbers(prefix+"intrinsics", 4)
	return e.distorted(lens{fx: m[0], fy: m[1], cx: m[2], cy: m[3]}, e.first(prefix+"distortion_coeffs", prefix+"distortion_coefficients"), e.text(prefix+"distortion_model"))
}

func (e *entries) kalibr() stated {
	if !e.has("cam1.intrinsics") {
		e.fail("it describes one camera; calibrate both together, so that it has cam0 and cam1")
	}
	s := stated{lenses: []lens{e.pinhole("cam0."), e.pinhole("cam1.")}, size: e.size("cam0.resolution")}
	switch {
	case e.has("cam1.T_cn_cnm1") || !e.has("cam1.T_cam_imu", "cam1.T_imu_cam"):
		s.leftToRight = new(e.pose("cam1.T_cn_cnm1"))
	case e.has("cam1.T_cam_imu"):
		s.leftToRight = new(e.pose("cam1.T_cam_imu").after(e.pose("cam0.T_cam_imu").inverse()))
	default:
		s.leftToRight = new(e.pose("cam1.T_imu_cam").inverse().after(e.pose("cam0.T_imu_cam")))
	}
	if e.has("cam2.intrinsics") {
		s.warnings = append(s.warnings, "it describes more than two cameras, and cam0 and cam1 are used")
	}
	return s
}

// euroc reads sensor.yaml, whose T_BS is the pose from the camera to the vehicle.
func euroc(files []*entries) stated {
	left, right := files[0], files[len(files)-1]
	if len(files) == 1 {
		left.fail("it describes one camera; give cam0's file as `calibration` and cam1's as `calibration_right`")
	}
	return stated{
		lenses: []lens{left.pinhole(""), right.pinhole("")}, size: left.size("resolution"),
		leftToRight: new(right.pose("T_BS").inverse().after(left.pose("T_BS"))),
	}
}
