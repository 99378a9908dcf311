package camera

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"math"
	"slices"
)

// interpret tells the format of one or two files by their keys, and returns what they state.
func interpret(files []*entries, settings Settings, of images) (s stated, err error) {
	first, last := files[0], files[len(files)-1]
	first.err, last.err = nil, nil // of an earlier size
	scale := cmp.Or(settings.CalibrationScale, 1)
	switch {
	case len(files) > 2:
		return s, errors.New("there are more than two cameras; leave out `calibration_right` if one file describes both")
	case isROS(first) && isROS(last):
		s, err = ros(files, settings.Lens)
	case first.has("T_BS") && last.has("T_BS"):
		s = euroc(files)
	case isOpenCV(first) && isOpenCV(last):
		first = merged(files)
		s, err = first.openCV(settings.Lens)
	case len(files) == 2:
		return s, errors.New("two files must both be ROS's, EuRoC's or OpenCV's; any other calibration describes both cameras, so leave out `calibration_right`")
	case first.has("cam0.intrinsics"):
		s = first.kalibr()
	case isORBSLAM(first):
		s = first.orbSLAM()
	case first.has("STEREO.Baseline") || len(first.zedModes()) > 0:
		s = first.zed(of.sizes[0], scale)
	case first.has("rectified.0.fx"):
		s = first.realSense(of.sizes[0], scale)
	case first.has("stereoRectificationData.leftCameraSocket"):
		s = first.oak()
	case first.has("camera_settings.intrinsic_settings.fx"):
		s = first.fallingThings()
	case first.has("cam0"):
		s = first.middlebury()
	case first.has("P0", "P3"):
		s, err = first.kitti("P", of, false)
	case first.has("P_rect_00", "P_rect_02"):
		s, err = first.kitti("P_rect_0", of, settings.Rectify != nil && *settings.Rectify)
	case first.has(bareNumbers):
		s = first.matrixAndBaseline()
	default:
		return s, errors.New("it is not a calibration of ROS, OpenCV, Kalibr, EuRoC, ORB-SLAM, a ZED, an OAK, a RealSense, KITTI, Middlebury or Falling Things, nor a K.txt")
	}
	return s, cmp.Or(first.err, last.err, err)
}

// project takes the rectified cameras from two 3x4 projections, whose first rows are (focal, 0, centre x, -focal · the camera's x).
func (s *stated) project(left, right []float64) error {
	s.rectified = Calibration{
		Focal: left[0], FocalY: left[5], Baseline: (left[3] - right[3]) / left[0],
		CentreX: left[2], CentreY: left[6], Offset: right[2] - left[2],
	}
	const slack = 0.05 // pixels, for numbers that were rounded
	off := max(math.Abs(left[0]-right[0]), math.Abs(left[5]-right[5]), math.Abs(left[6]-right[6]))
	for _, p := range [][]float64{left, right} {
		off = max(off, math.Abs(p[1]), math.Abs(p[4]), math.Abs(p[8]*p[0]), math.Abs(p[9]*p[0]))
	}
	if off > slack {
		return errors.New("its projections are not those of a rectified pair, as when ROS's calibrator has written K times R for a fisheye; " +
			"give a calibration with the pose R and T between the cameras")
	}
	return nil
}

func (e *entries) middlebury() stated {
	c := e.matrix("cam0")
	return stated{
		rectified: Calibration{Focal: c.fx, CentreX: c.cx, CentreY: c.cy, Offset: e.number("doffs"), Baseline: e.number("baseline")},
		sizes:     [2]image.Point{point(e.optional("width"), e.optional("height"))}, unit: "mm",
	}
}

// fallingThings reads _camera_settings.json, which has no baseline. So only the data set's own cameras will do, which are 6 cm apart.
func (e *entries) fallingThings() stated {
	const focal, baseline = 768.1606, 0.06
	l := e.namedLens("camera_settings.intrinsic_settings.")
	size := point(e.number("camera_settings.captured_image_size.width"), e.number("camera_settings.captured_image_size.height"))
	if math.Abs(l.fx-focal) > 0.01 || size != image.Pt(960, 540) {
		e.fail("it has no baseline, and its cameras are not those of Falling Things; give `focal = %.6g` and `baseline` in its place", l.fx)
	}
	return stated{rectified: Calibration{Focal: l.fx, Baseline: baseline, CentreX: l.cx, CentreY: l.cy}, sizes: [2]image.Point{size}}
}

// kitti reads the lenses too if the images are raw, as those of its unsynced recordings are.
func (e *entries) kitti(prefix string, given images, raw bool) (s stated, err error) {
	left := 0
	if !e.has(prefix+"0") || e.has(prefix+"2") && !given.grey {
		left = 2
	}
	err = s.project(e.numbers(fmt.Sprint(prefix, left), 12), e.numbers(fmt.Sprint(prefix, left+1), 12))
	s.sizes[0] = e.size(fmt.Sprint("S_rect_0", left))
	recorded := slices.Contains(kittiCameras, [2]float64{math.Floor(s.rectified.Focal), math.Floor(s.rectified.CentreX)})
	if s.sizes[0].X == 0 && recorded && (given.sizes[0].X < 1200 || given.sizes[0].X > 1260) {
		s.sizes[0] = image.Pt(1242, 375)
	}
	if raw && e.has(fmt.Sprint("K_0", left)) {
		s.sizes[0], s.newSize = e.size(fmt.Sprint("S_0", left)), s.sizes[0]
		for _, k := range []int{left, left + 1} {
			s.lenses = append(s.lenses, e.distorted(e.matrix(fmt.Sprint("K_0", k)), fmt.Sprint("D_0", k), "radtan"))
			s.rotations = append(s.rotations, e.rotation(fmt.Sprint("R_rect_0", k)))
		}
	}
	return s, err
}

// kittiCameras are the focal length and the principal point's column in each of KITTI's own recordings.
// Their files may state no size, but all their images have about 1242x375 pixels.
var kittiCameras = [][2]float64{{707, 601}, {707, 604}, {718, 600}, {718, 607}, {721, 609}}

// matrixAndBaseline reads a K.txt.
func (e *entries) matrixAndBaseline() (s stated) {
	m := e.list(bareNumbers)
	if len(m) != 10 || m[6] != 0 || m[7] != 0 {
		e.fail("it has %d numbers; a K.txt has the camera matrix row by row, and then the baseline in metres", len(m))
		return s
	}
	s.rectified = Calibration{Focal: m[0], FocalY: m[4], CentreX: m[2], CentreY: m[5], Baseline: m[9]}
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
	s := stated{lenses: []lens{e.pinhole("cam0."), e.pinhole("cam1.")}, sizes: [2]image.Point{e.size("cam0.resolution"), e.size("cam1.resolution")}}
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
		lenses: []lens{left.pinhole(""), right.pinhole("")}, sizes: [2]image.Point{left.size("resolution"), right.size("resolution")},
		leftToRight: new(right.pose("T_BS").inverse().after(left.pose("T_BS"))),
	}
}
