package camera

import (
	"fmt"
	"image"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/internal/imagefile"
)

func TestSizesAndUnits(t *testing.T) {
	kitti := func(baseline float64) string {
		return fmt.Sprintf("P_rect_00: 800 0 319.5 0 0 800 239.5 0 0 0 1 0\nP_rect_01: 800 0 327.5 %v 0 800 239.5 0 0 0 1 0\n", -800*baseline)
	}
	middlebury := func(baseline float64) string {
		return fmt.Sprintf("cam0=[800 0 319.5; 0 800 239.5; 0 0 1]\ndoffs=8\nbaseline=%v\nwidth=640\nheight=480\n", baseline)
	}
	openCV := func(baseline float64) string {
		return save(t, fmt.Sprintf("imageSize: [480, 640]\nP1: [800, 0, 319.5, 0, 0, 800, 239.5, 0, 0, 0, 1, 0]\nP2: [800, 0, 327.5, %v, 0, 800, 239.5, 0, 0, 0, 1, 0]\n", -800*baseline))
	}
	fallingThings := func(focal float64) string {
		camera := fmt.Sprintf(`"intrinsic_settings": {"fx": %v, "fy": %[1]v, "cx": 480, "cy": 270, "s": 0}, "captured_image_size": {"width": 960, "height": 540}`, focal)
		return save(t, fmt.Sprintf("{\n\t\"camera_settings\": [\n\t\t{\"name\": \"left\", %s},\n\t\t{\"name\": \"right\", %[1]s}\n\t]\n}", camera))
	}
	sized, unsized := save(t, "S_rect_00: 640 480\n"+kitti(0.25)), save(t, kitti(0.25))
	recorded := save(t, "P0: 718.856 0 607.25 0 0 718.856 185.25 0 0 0 1 0\nP1: 718.856 0 607.25 -359.428 0 718.856 185.25 0 0 0 1 0\n")
	full, half := Calibration{800, 0.25, 319.5, 239.5, 8, 0}, Calibration{400, 0.25, 159.5, 119.5, 4, 0}
	for name, c := range map[string]struct {
		settings      Settings
		width, height int
		want          Calibration // unless it is refused
		refusal       string
	}{
		"its own size":                  {Settings{Calibration: sized}, 640, 480, full, ""},
		"halved":                        {Settings{Calibration: sized}, 320, 240, full, "`calibration_scale = 0.5`"},
		"one view taken as a frame":     {Settings{Calibration: sized}, 320, 480, full, "needs the width 1280"},
		"cropped below":                 {Settings{Calibration: sized}, 640, 400, full, "height 480"},
		"halved, no stated size":        {Settings{Calibration: unsized}, 320, 240, full, "another size"},
		"doubled, none stated":          {Settings{Calibration: unsized}, 1280, 960, full, "another size"},
		"a quarter larger, none stated": {Settings{Calibration: unsized}, 800, 600, full, "another size"},
		"a tenth smaller, none stated":  {Settings{Calibration: unsized}, 576, 432, full, "another size"},
		"said to be halved":             {Settings{Calibration: sized, CalibrationScale: 0.5}, 320, 240, half, ""},
		"said to be cropped":            {Settings{Calibration: sized, CalibrationScale: 1}, 320, 240, full, ""},
		"said to be what it is not":     {Settings{Calibration: sized, CalibrationScale: 0.5}, 640, 480, half, "larger than"},
		"Middlebury's, halved":          {Settings{Calibration: save(t, middlebury(250)), CalibrationScale: 0.5}, 320, 240, half, ""},
		"KITTI's own":                   {Settings{Calibration: recorded}, 1241, 376, Calibration{718.856, 0.5, 607.25, 185.25, 0, 0}, ""},
		"KITTI's own, enlarged":         {Settings{Calibration: recorded}, 1280, 384, full, "`calibration_scale = 1.03"},
		"KITTI's in mm":                 {Settings{Calibration: save(t, kitti(250))}, 640, 480, full, "baseline_unit"},
		"Middlebury's in m":             {Settings{Calibration: save(t, middlebury(0.25))}, 640, 480, full, "baseline_unit"},
		"said to be in mm":              {Settings{Calibration: save(t, kitti(250)), BaselineUnit: "MM"}, 640, 480, full, ""},
		"said to be in m":               {Settings{Calibration: save(t, middlebury(0.25)), BaselineUnit: "m"}, 640, 480, full, ""},
		"OpenCV's, sized by NumPy":      {Settings{Calibration: openCV(0.25)}, 640, 480, full, ""},
		"OpenCV's in squares":           {Settings{Calibration: openCV(2)}, 640, 480, full, "squares"},
		"said to be in squares":         {Settings{Calibration: openCV(2), BaselineUnit: "12.5 cm"}, 640, 480, full, ""},
		"KITTI's on a lorry":            {Settings{Calibration: save(t, kitti(2))}, 640, 480, Calibration{800, 2, 319.5, 239.5, 8, 0}, ""},
		"Falling Things":                {Settings{Calibration: fallingThings(768.16058349609375)}, 960, 540, Calibration{768.16058349609375, 0.06, 480, 270, 0, 0}, ""},
		"other cameras in its format":   {Settings{Calibration: fallingThings(480)}, 960, 540, full, "`focal = 480`"},
		"a flag in cm":                  {Settings{Focal: 800, Baseline: 6.3}, 640, 480, full, "6.3 metres"},
		"said to be in cm":              {Settings{Focal: 800, Baseline: 25, BaselineUnit: "cm"}, 640, 480, Calibration{800, 0.25, 319.5, 239.5, 0, 0}, ""},
		"from an aircraft":              {Settings{Focal: 800, Baseline: 90, BaselineUnit: "m"}, 640, 480, Calibration{800, 90, 319.5, 239.5, 0, 0}, ""},
		"a focal length in mm":          {Settings{Focal: 35, Baseline: 0.25}, 640, 480, full, "millimetres"},
	} {
		rig, err := (&Reader{Settings: c.settings}).Rig("", image.Pt(c.width, c.height), coloured)
		if (err != nil) != (c.refusal != "") || !strings.Contains(fmt.Sprint(err), c.refusal) || err == nil && rig.Calibration != c.want {
			t.Errorf("%s: got %+v, %v", name, rig, err)
		}
	}
	for _, c := range []Settings{{Focal: 1}, {CalibrationRight: sized}, {Calibration: sized, Lens: "omni"}, {Calibration: sized, Focal: 1}, {Calibration: sized, BaselineUnit: "inch"}, {Calibration: sized, BaselineUnit: "25"}, {Calibration: sized, BaselineUnit: "-1mm"}, {Calibration: sized, CalibrationScale: -1}, {Calibration: sized, CalibrationScale: math.NaN()}} {
		if c.Check() == nil {
			t.Errorf("%+v is accepted", c)
		}
	}
}

func TestRealCalibrationsAreSilent(t *testing.T) {
	data := os.Getenv("LIFTCRF_DATA")
	if data == "" {
		t.Skip("LIFTCRF_DATA is not set")
	}
	for pattern, leftOf := range map[string]*strings.Replacer{
		"kitti2012/training/calib/*.txt":            strings.NewReplacer("calib", "image_0", ".txt", "_10.png"),
		"middlebury/stereo/MiddEval3/*/*/calib.txt": strings.NewReplacer("calib.txt", "im0.png"),
		"eth3d/two_view_training/*/calib.txt":       strings.NewReplacer("calib.txt", "im0.png"),
	} {
		files, _ := filepath.Glob(filepath.Join(data, pattern))
		if files == nil {
			t.Errorf("there is no %s", pattern)
		}
		for _, file := range files {
			width, height, err := imagefile.ReadSize(data + leftOf.Replace(strings.TrimPrefix(file, filepath.Clean(data))))
			if err != nil {
				t.Fatal(err)
			}
			if rig := mustRig(t, Settings{Calibration: file}, width, height); rig.Warnings != nil || rig.Rectifies() {
				t.Errorf("%s: got %q", file, rig.Warnings)
			}
		}
	}
}
