package camera

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Settings say where a calibration comes from: a file, or else Focal and Baseline, with the principal point in the middle.
// The zero value has none.
type Settings struct {
	// Calibration is a file of ROS, OpenCV, Kalibr, EuRoC, ORB-SLAM, a ZED, an OAK, a RealSense, KITTI, Middlebury or Falling Things, or a K.txt.
	// For many pairs it may be a folder with NAME.txt or NAME/calib.txt for each.
	Calibration string `toml:"calibration,omitempty" comment:"the cameras' file, or a folder with one for each pair"`

	// Content, if not empty, stands for that of the file Calibration, which then only names it in messages.
	Content string `toml:"-" json:"-"`

	// CalibrationRight is the right camera's file where each camera has one, or OpenCV's second file.
	CalibrationRight string `toml:"calibration_right,omitempty" comment:"the right camera's file, or OpenCV's extrinsics"`

	// CalibrationScale, if not 0, says that the images have been resized to so many times the size that was calibrated.
	CalibrationScale float64 `toml:"calibration_scale,omitempty" comment:"the images' size over the calibrated size"`

	Focal    float64 `toml:"focal,omitempty" comment:"the focal length in pixels, in place of a calibration"`
	Baseline float64 `toml:"baseline,omitempty" comment:"the distance between the cameras, with focal"`

	// BaselineUnit is "m", "cm", "mm", or a length such as "25mm" for a chessboard's square.
	// If it is empty, the unit is that of the file's format, or else the metre.
	BaselineUnit string `toml:"baseline_unit,omitempty" comment:"m, cm, mm, or a length such as 25mm"`

	// Lens is the model of distortion, such as "radtan" or "equidistant", for a file that does not name it.
	Lens string `toml:"lens,omitempty" comment:"radtan or equidistant, if the calibration does not say"`

	// Rectify says whether the images are raw. If it is nil, they are if the calibration has lenses that distort or
	// cameras that are not aligned, and is not KITTI's.
	Rectify *bool `toml:"rectify,omitempty" comment:"whether the images are raw; by default the calibration decides"`
}

// Given reports whether the settings name a calibration.
func (s Settings) Given() bool { return s.Calibration != "" || s.Focal != 0 || s.Baseline != 0 }

// unitsPerMetre returns how many of a baseline's units make a metre, or 0 if that is no length.
func unitsPerMetre(unit string) float64 {
	unit = strings.ToLower(unit)
	number := strings.TrimRight(unit, "cm")
	length, err := strconv.ParseFloat(cmp.Or(strings.TrimSpace(number), "1"), 64)
	if err != nil || !(length > 0) {
		return 0
	}
	return map[string]float64{"m": 1, "cm": 100, "mm": 1000}[unit[len(number):]] / length
}

// Check reports settings that cannot work. It reads no file.
func (s Settings) Check() error {
	switch _, known := equidistant[key(s.Lens)]; {
	case s.BaselineUnit != "" && unitsPerMetre(s.BaselineUnit) == 0:
		return fmt.Errorf("the baseline's unit is %q: choose m, cm, mm, or a length such as 25mm", s.BaselineUnit)
	case !(s.CalibrationScale >= 0) || math.IsInf(s.CalibrationScale, 0):
		return fmt.Errorf("the calibration's scale is %v; give a positive number", s.CalibrationScale)
	case !known:
		return fmt.Errorf("the lens is %q: choose radtan, equidistant or none", s.Lens)
	case s.Calibration == "" && s.CalibrationRight != "":
		return errors.New("`calibration_right` goes with `calibration`, which is the left camera's file")
	case s.Focal == 0 && s.Baseline == 0:
		return nil
	case s.Calibration != "":
		return errors.New("give a calibration file, or a focal length and a baseline, but not both")
	}
	return Calibration{Focal: s.Focal, Baseline: s.Baseline}.check()
}

// Files returns the calibration files of the pair that has a name.
func (s Settings) Files(pair string) ([]string, error) {
	var files []string
	for _, path := range []string{s.Calibration, s.CalibrationRight} {
		if path != "" {
			file, err := fileOf(pair, path)
			if err != nil {
				return nil, err
			}
			files = append(files, file)
		}
	}
	return files, nil
}

// fileOf returns path, or if that is a folder, the pair's file in it as KITTI or Middlebury names it.
func fileOf(pair, path string) (string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return path, nil // reading it names the fault
	}
	for _, name := range []string{pair + ".txt", strings.TrimSuffix(pair, "_10") + ".txt", pair + "/calib.txt"} {
		if _, err := os.Lstat(filepath.Join(path, name)); err == nil {
			return filepath.Join(path, name), nil
		}
	}
	return "", fmt.Errorf("%s has neither %s.txt nor %[2]s/calib.txt", path, pair)
}
