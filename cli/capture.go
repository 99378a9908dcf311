package cli

import (
	"strconv"

	"github.com/spf13/pflag"

	"github.com/liftcrf/liftcrf/dataset"
)

// captureFlags binds the flags that say how pairs were recorded, and returns their names.
func captureFlags(flags *pflag.FlagSet, c *dataset.Capture) []string {
	flags.BoolVar(&c.SideBySide, "side-by-side", false, "each image of --data holds the left view and then the right one")
	return append(cameraFlags(flags, c), "side-by-side")
}

// cameraFlags binds those of captureFlags that hold for a stream too.
func cameraFlags(flags *pflag.FlagSet, c *dataset.Capture) []string {
	flags.StringVar(&c.Calibration, "calibration", "", "the cameras, as a `FILE` of ROS, OpenCV, Kalibr, EuRoC, ORB-SLAM, a ZED, an OAK, a RealSense, KITTI or Middlebury, or a K.txt; for many pairs also a folder of them")
	flags.StringVar(&c.CalibrationRight, "calibration-right", "", "the right camera's `FILE` where each camera has one, or OpenCV's extrinsics")
	flags.Float64Var(&c.CalibrationScale, "calibration-scale", 0, "the images were resized to `S` times the size that was calibrated")
	flags.Float64Var(&c.Focal, "focal", 0, "the focal length in `PIXELS`, in place of --calibration")
	flags.Float64Var(&c.Baseline, "baseline", 0, "the distance between the cameras in `METRES`, with --focal")
	flags.StringVar(&c.BaselineUnit, "baseline-unit", "", "the `UNIT` of --baseline, or of the calibration's baseline: m, cm, mm, or a length such as 25mm")
	flags.StringVar(&c.Lens, "lens", "", "the `MODEL` of distortion, if the calibration does not name it: radtan, equidistant or none")
	switchVar(flags, &c.Rectify, "rectify", "rectify the images, or with --rectify=false take them as they are (default: if the calibration is of raw cameras)")
	switchVar(flags, &c.Align, "align", "bring the right image to the left one's rows, widen the labels to the scene, and refuse a pair that cannot be matched; --align=false takes it as it is (default true)")
	flags.IntVar(&c.MinDisparity, "min-disparity", 0, "the labels start at the disparity `N`, which may be negative")
	flags.Float64Var(&c.DepthScale, "depth-scale", 0, "a PNG file of depths holds `S` for each metre, such as 1000 for millimetres (default: 256)")
	return []string{"calibration", "calibration-right", "calibration-scale", "focal", "baseline", "baseline-unit", "lens", "rectify", "align", "min-disparity", "depth-scale"}
}

// switchVar binds a switch that stays nil unless it is given.
func switchVar(flags *pflag.FlagSet, value **bool, name, usage string) {
	flags.VarPF(optionalSwitch{value}, name, "", usage).NoOptDefVal = "true"
}

type optionalSwitch struct{ value **bool }

func (optionalSwitch) Type() string { return "bool" }

func (s optionalSwitch) String() string {
	if *s.value == nil {
		return ""
	}
	return strconv.FormatBool(**s.value)
}

func (s optionalSwitch) Set(text string) error {
	on, err := strconv.ParseBool(text)
	*s.value = &on
	return err
}

func hintFlags(flags *pflag.FlagSet, h *dataset.Hints) {
	flags.StringVar(&h.Path, "hints", "", "guide the CRF by the sparse map in `FILE`, or for many pairs by a folder of them")
	flags.StringVar(&h.As, "hints-as", "", "`WHAT` the hints hold: disparity or depth (default: depth with a calibration, else disparity)")
}
