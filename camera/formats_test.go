package camera

import (
	"compress/gzip"
	"errors"
	"fmt"
	"image"
	"io"
	"math"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/liftcrf/liftcrf/internal/memtest"
	"github.com/liftcrf/liftcrf/internal/raster"
)

// written returns the rig of testdata/radtan.yml in each format, as one file or two.
// Some formats state the rectified cameras, and the others do not.
func written(t testing.TB) (stating, others map[string][]string) {
	file, _ := parse(load(t, "testdata/radtan.yml"))
	list := func(values []float64) string { return strings.ReplaceAll(fmt.Sprint(values), " ", ", ") }
	of := func(stem string, camera int) []float64 { return file.list(fmt.Sprint(stem, camera)) }
	rows := func(p pose) (matrix []float64) {
		for k, row := range p.rotation {
			matrix = append(matrix, row[0], row[1], row[2], p.translation[k])
		}
		return append(matrix, 0, 0, 0, 1)
	}
	nested := func(name string, p pose) string {
		m := rows(p)
		return fmt.Sprintf("  %s:\n  - %s\n  - %s\n  - %s\n  - %s\n", name, list(m[:4]), list(m[4:8]), list(m[8:12]), list(m[12:]))
	}
	raw, _ := file.openCV("")
	leftToRight, leftToBody := *raw.leftToRight, pose{rodrigues(vector{1, -0.5, 0.3}), vector{0.3, 0.1, -0.2}}
	toBody := []pose{leftToBody, leftToBody.after(leftToRight.inverse())}
	stating, others = map[string][]string{}, map[string][]string{}
	var kalibr [2]string
	var orbSLAM, orbSLAM3, intrinsics, kitti, ost string
	var oak []string
	for k := 1; k <= 2; k++ {
		m, d, r, p := of("M", k), of("D", k), of("R", k), of("P", k)
		stating["ROS"] = append(stating["ROS"], fmt.Sprintf("image_width: 160\nimage_height: 120\ncamera_name: narrow_stereo/left\n"+
			"camera_matrix:\n  rows: 3\n  cols: 3\n  data: %s\ndistortion_model: plumb_bob\ndistortion_coefficients:\n  rows: 1\n  cols: 5\n  data: %s\n"+
			"rectification_matrix:\n  rows: 3\n  cols: 3\n  data: %s\nprojection_matrix:\n  rows: 3\n  cols: 4\n  data: %s\n", list(m), list(d), list(r), list(p)))
		stating["a ROS message"] = append(stating["a ROS message"], fmt.Sprintf("header:\n  frame_id: ''\nheight: 120\nwidth: 160\ndistortion_model: \"plumb_bob\"\n"+
			"d: %s\nk: %s\nr: %s\np: %s\nroi:\n  height: 0\n  width: 0\n---\n", list(d), list(m), list(r), list(p)))
		camera := fmt.Sprintf("  camera_model: pinhole\n  intrinsics: %s #fu, fv, cu, cv\n  resolution: [160, 120]\n", list([]float64{m[0], m[4], m[2], m[5]}))
		kalibr[k-1] = fmt.Sprintf("cam%d:\n%s  distortion_model: radtan\n  distortion_coeffs: %s\n", k-1, camera, list(d))
		others["EuRoC"] = append(others["EuRoC"], fmt.Sprintf("%%YAML:1.0\n  T_BS:\n    cols: 4\n    rows: 4\n    data: %s\n%s"+
			"  distortion_model: radial-tangential\n  distortion_coefficients: %s\n", list(rows(toBody[k-1])), camera, list(d)))
		for _, stem := range []string{"M", "D", "R", "P"} {
			orbSLAM += fmt.Sprintf("%s.%s: !!opencv-matrix\n   dt: d\n   data:%s\n", []string{"LEFT", "RIGHT"}[k-1], strings.Replace(stem, "M", "K", 1), list(of(stem, k)))
		}
		ost += strings.NewReplacer("([", "", "])", "").Replace(fmt.Sprintf("# oST version 5.0 parameters\n[image]\n\nwidth\n160\n\nheight\n120\n\n[narrow_stereo/%d]\n\n"+
			"camera matrix\n(%v)\n(%v)\n\ndistortion\n(%v)\n\nrectification\n(%v)\n\nprojection\n(%v)\n", k, m[:3], m[3:], d, r, p))
		for i, value := range append([]float64{m[0], m[4], m[2], m[5]}, d...) {
			orbSLAM3 += fmt.Sprintf("Camera%d.%s: %v\n", k, strings.Fields("fx fy cx cy k1 k2 p1 p2 k3")[i], value)
		}
		link := []pose{leftToRight, toBody[1]}[k-1] // from left to right, and on to the colour camera
		turn, cm := link.rotation, link.translation.scaled(100)
		oak = append(oak, fmt.Sprintf(`[%d, {"cameraType": 0, "width": 160, "height": 120, "intrinsicMatrix": [%s, %s, %s], "distortionCoeff": %s,
			"extrinsics": {"toCameraSocket": %d, "rotationMatrix": [%s, %s, %s], "translation": {"x": %v, "y": %v, "z": %v}}}]`,
			k, list(m[:3]), list(m[3:6]), list(m[6:]), list(append(d, make([]float64, 9)...)), (k+1)%3, list(turn[0][:]), list(turn[1][:]), list(turn[2][:]), cm[0], cm[1], cm[2]))
		intrinsics += fmt.Sprintf("cameraMatrix%d: %s\ndist_coeffs_%[1]d: %[3]s\n", k, list(m), list(d))
		kitti += strings.NewReplacer("[", "", "]", "").Replace(fmt.Sprintf("S_0%d: 160 120\nK_0%[1]d: %v\nD_0%[1]d: %[3]v\nR_rect_0%[1]d: %[4]v\nP_rect_0%[1]d: %[5]v\nS_rect_0%[1]d: 160 120\n", k+1, m, d, r, p))
	}
	stating["ORB-SLAM"], stating["KITTI"] = []string{"%YAML:1.0\n" + orbSLAM}, []string{kitti}
	stating["ost.txt"] = []string{ost}
	stating["ROS's messages, cut short"] = []string{stating["a ROS message"][0] + "k: [1, ", stating["a ROS message"][1]}
	rightToLeft := rows(leftToRight.inverse())
	others["ORB-SLAM3"] = []string{"%YAML:1.0\nCamera.type: \"PinHole\"\n" + orbSLAM3 + "Stereo.T_c1_c2: !!opencv-matrix\n  data: " + list(rightToLeft) + "\nViewer.PointSize:2\n"}
	others["ORB-SLAM3's first release"] = []string{strings.ReplaceAll(orbSLAM3, "Camera1", "Camera") + "Tlr: " + list(rightToLeft[:12])}
	others["OAK"] = []string{`{"cameraData": [` + oak[1] + `, [0, {"extrinsics": {"toCameraSocket": -1}}], ` + oak[0] + `],
		"stereoRectificationData": {"leftCameraSocket": 1, "rightCameraSocket": 2}}`}
	others["OpenCV's two files"] = []string{intrinsics, "R: [0.02, -0.03, 0.015]\nT: [-0.12, 0.004, -0.003]\n"}
	others["Kalibr"] = []string{kalibr[0] + kalibr[1] + nested("T_cn_cnm1", leftToRight)}
	others["Kalibr with an IMU"] = []string{kalibr[0] + nested("T_cam_imu", toBody[0].inverse()) + kalibr[1] + nested("T_cam_imu", toBody[1].inverse())}
	others["OpenVINS"] = []string{kalibr[0] + nested("T_imu_cam", toBody[0]) + kalibr[1] + nested("T_imu_cam", toBody[1])}
	others["Kalibr from the right"] = []string{strings.NewReplacer("cam0", "cam1", "cam1", "cam0").Replace(kalibr[1] + kalibr[0] + nested("T_cn_cnm1", leftToRight.inverse()))}
	return stating, others
}

func settingsOf(t testing.TB, texts ...string) Settings {
	s := Settings{Calibration: save(t, texts[0])}
	if len(texts) == 2 {
		s.CalibrationRight = save(t, texts[1])
	}
	return s
}

func sameRig(a, b *Rig) bool {
	if !near(a.Calibration, b.Calibration) || !a.Rectifies() {
		return false
	}
	for side, view := range a.views {
		x, y, _ := view.locate(0.4, -0.3)
		if u, v, _ := b.views[side].locate(0.4, -0.3); math.Hypot(x-u, y-v) > 1e-4 {
			return false
		}
	}
	return true
}

func TestEachFormatGivesTheSameRig(t *testing.T) {
	stating, others := written(t)
	for want, formats := range map[*Rig]map[string][]string{
		mustRig(t, fromOpenCV[0], width, height): stating, mustRig(t, withoutRectified(t, fromOpenCV[0]), width, height): others,
	} {
		for name, texts := range formats {
			for _, saved := range []func(string) string{
				func(text string) string { return text },
				func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", " \r\n\r\n") },
				func(text string) string {
					utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ToUpper(text))
					return utf16
				},
			} {
				s := settingsOf(t, append([]string{saved(texts[0])}, texts[1:]...)...)
				if name == "KITTI" {
					if mustRig(t, s, width, height).Rectifies() {
						t.Error("KITTI's file rectifies unasked")
					}
					s.Rectify = new(true)
				}
				if got := mustRig(t, s, width, height); !sameRig(got, want) || (got.Warnings != nil) != (name == "Kalibr from the right") {
					t.Errorf("%s gives %+v and %q, want %+v", name, got.Calibration, got.Warnings, want.Calibration)
				}
			}
		}
	}
}

const zedText = `[LEFT_CAM_HD]
fx=1
[LEFT_CAM_VGA]
fx=350
fy=351
cx=330
cy=190
k1=-0.17
k2=0.027
p1=0.001
[RIGHT_CAM_VGA]
fx = 349
fy = 349.5
cx = 338
cy = 186
k1 = -0.16
k3 = 0.002
[STEREO]
Baseline=120
TY=0.4
TZ=-0.7
CV_HD=1
RX_VGA=0.001
CV_VGA=0.006
RZ_VGA=-0.002
`

func TestAZEDIsItsOpenCVTwin(t *testing.T) {
	const twin = "K1: [350, 0, 330, 0, 351, 190, 0, 0, 1]\nK2: [349, 0, 338, 0, 349.5, 186, 0, 0, 1]\nR: [0.001, 0.006, -0.002]\nT: [-0.12, 0.0004, -0.0007]\n"
	both := func(keys string) string { return "[LEFT_DISTO]\n" + keys + "[RIGHT_DISTO]\n" + keys }
	for added, lenses := range map[string]string{
		"": "D1: [-0.17, 0.027, 0.001, 0, 0]\nD2: [-0.16, 0, 0, 0, 0.002]",
		both("k1=1\nk2=2\nk3=0.3\nk4=1.1\nk5=2.2\nk6=0.4\np1=0.001\np2=0\n"):  "D1: &d [1, 2, 0.001, 0, 0.3, 1.1, 2.2, 0.4]\nD2: *d",
		both("k1=0.2\nk2=0.02\nk3=0.003\nk4=0.004\nk5=0\nk6=0\np1=0\np2=0\n"): "D_LEFT_FE: &d [0.2, 0.02, 0.003, 0.004]\nD_RIGHT_FE: *d",
		both("k1=0.1\nk2=0.02\nk3=0.003\nk4=0.004\n"):                         "D_LEFT_FE: &d [0.1, 0.02, 0.003, 0.004]\nD_RIGHT_FE: *d",
	} {
		for _, scale := range []float64{1, 0.25} {
			zed, openCV := settingsOf(t, zedText+added), settingsOf(t, twin+lenses)
			zed.CalibrationScale, openCV.CalibrationScale = scale, scale
			if got, want := mustRig(t, zed, int(672*scale), int(376*scale)), mustRig(t, openCV, int(672*scale), int(376*scale)); !sameRig(got, want) || got.Warnings != nil {
				t.Errorf("%q at the scale %v gives %+v and %q, want %+v", added, scale, got.Calibration, got.Warnings, want.Calibration)
			}
		}
	}
}

const realSenseText = `{"baseline": "-250", "intrinsic_left.x.x": "0.5",
"rectified.0.fx": "900", "rectified.0.fy": "900", "rectified.0.ppx": "950", "rectified.0.ppy": "540", "rectified.0.width": "1920", "rectified.0.height": "1080",
"rectified.1.fx": "0", "rectified.1.fy": "0", "rectified.1.ppx": "0", "rectified.1.ppy": "0", "rectified.1.width": "160", "rectified.1.height": "120",
"rectified.2.fx": "100", "rectified.2.fy": "100", "rectified.2.ppx": "80", "rectified.2.ppy": "60", "rectified.2.width": "160", "rectified.2.height": "120"}`

const (
	idealROS    = "K: [100, 0, 80, 0, 100, 60, 0, 0, 1]\nD: []\nR: [0, 0, 0, 0, 0, 0, 0, 0, 0]\nP: [100, 0, 80, -25, 0, 100, 60, 0, 0, 0, 1, 0]\n"
	idealOpenCV = "M1: [100, 0, 80, 0, 100, 60, 0, 0, 1]\nM2: [100, 0, 83, 0, 100, 60, 0, 0, 1]\nD1: [0, 0, 0, 0]\nD2: [0, 0, 0, 0]\nR: [0, 0, 0]\nT: [-0.25, 0, 0]\n"
)

func TestRectifiedCamerasAreLeftAlone(t *testing.T) {
	for text, offset := range map[string]float64{
		idealROS: 0, idealOpenCV: 3,
		strings.NewReplacer("D1", "left_distortion", "D2", "right_distortion").Replace(idealOpenCV):                3,
		"Camera.fx: 100\nCamera.fy: 100\nCamera.cx: 80\nCamera.cy: 60\nCamera.k1: 0.0\nCamera.bf: 25":              0,
		"Camera.type: Rectified\nCamera1.fx: 100\nCamera1.fy: 100\nCamera1.cx: 80\nCamera1.cy: 60\nStereo.b: 0.25": 0,
		realSenseText: 0,
		"width: 640\nheight: 480\nbinning_x: 2\nbinning_y: 3\nroi: {x_offset: 200, y_offset: 30, width: 320, height: 360}\n" +
			"K: [200, 0, 360.5, 0, 300, 211, 0, 0, 1]\nD: []\nR: [0, 0, 0]\nP: [200, 0, 360.5, -50, 0, 300, 211, 0, 0, 0, 1, 0]": 0,
		"# by hand\n100 0 80 0 100 60 0 0 1\n0.25\n":                   0,
		"[[1e2, 0, 80],\n [0, 100, 60],\n [0, 0, 1]]\n0.25":            0,
		"100,0,80\n0,100,60\n0,0,1\n0.25":                              0,
		"Q: [1, 0, 0, -80, 0, 1, 0, -60, 0, 0, 0, 100, 0, 0, 4, 12]\n": 3,
	} {
		if got := mustRig(t, settingsOf(t, text), width, height); got.Rectifies() || got.Warnings != nil || !near(got.Calibration, Calibration{100, 0.25, 80, 60, offset, 0}) {
			t.Errorf("%q gives %+v and %q", text, got.Calibration, got.Warnings)
		}
	}
}

func TestDoubtsAndFaultsAreNamed(t *testing.T) {
	stating, others := written(t)
	ros, kalibr := stating["ROS"], others["Kalibr"][0]
	changed := func(text, from, to string) Settings { return settingsOf(t, strings.Replace(text, from, to, 1)) }
	forced := func(s Settings, rectify bool) Settings {
		s.Rectify = &rectify
		return s
	}
	for cause, s := range map[string]Settings{
		"warning: ... `calibration_right`":            settingsOf(t, ros[1]),
		"error: ... `lens = equidistant`":             {Calibration: "testdata/equidistant.json"},
		"error: ... not state the rectified":          forced(settingsOf(t, kalibr), false),
		"warning: ... more than two cameras":          settingsOf(t, kalibr+"cam2:\n  intrinsics: [1, 1, 1, 1]\n"),
		"error: ... no D2":                            changed(idealOpenCV, "D2", "distortion2"),
		"error: ... no D1":                            changed(idealOpenCV, "D1", "bend"),
		"error: ... 250 metres":                       changed(idealOpenCV, "-0.25", "-250"),
		"error: ... describes one raw camera":         forced(settingsOf(t, ros[1]), true),
		"error: ... cannot rectify":                   forced(settingsOf(t, "100 0 80 0 100 60 0 0 1 0.25"), true),
		"error: ... go with `calibration`":            forced(Settings{}, true),
		"error: ... has no baseline":                  settingsOf(t, ros[0]),
		"error: ... exchange the two files":           settingsOf(t, ros[1], ros[0]),
		"error: ... as a stereo pair":                 settingsOf(t, ros[0], ros[0]),
		"error: ... in one place":                     settingsOf(t, others["EuRoC"][0], others["EuRoC"][0]),
		"error: ... cam1's as":                        settingsOf(t, others["EuRoC"][0]),
		"error: ... two files must both be":           settingsOf(t, kalibr, ros[1]),
		"error: ... neither R and T":                  settingsOf(t, others["OpenCV's two files"][0]),
		"error: ... neither camera matrices":          settingsOf(t, others["OpenCV's two files"][1]),
		"error: ... camera_model is \"omni\"":         changed(kalibr, "pinhole", "omni"),
		"error: ... distortion is \"fov\"":            changed(kalibr, "radtan", "fov"),
		"error: ... equidistant lens needs 4":         changed(kalibr, "radtan", "equidistant"),
		"error: ... describes one camera":             settingsOf(t, strings.Split(kalibr, "cam1")[0]),
		"error: ... `calibration_scale = 0.5` ":       changed(kalibr, "[160, 120]", "[320, 240]"),
		"error: ... is not a rotation":                changed(idealOpenCV, "R: [0, 0, 0]", "R: [1, 0, 0, 0, 1, 0, 0, 0, -1]"),
		"error: ... above or behind":                  changed(idealOpenCV, "-0.25, 0", "0, -0.25"),
		"error: ... no view in common":                changed(idealOpenCV, "R: [0, 0, 0]\nT: [-0.25, 0, 0]", "R: [1.2, 0, 0]\nT: [-0.25, 0, 0]"),
		"error: ... MATLAB":                           changed(idealOpenCV, "0, 80, 0, 100, 60, 0, 0, 1", "0, 0, 0, 100, 0, 80, 60, 1"),
		"error: ... K times R":                        settingsOf(t, strings.Replace(idealROS, "-25", "0", 1), strings.Replace(idealROS, "0, 0, 1, 0]", "0.01, 0, 1, 0]", 1)),
		"error: ... sizes [1920x1080]":                settingsOf(t, strings.ReplaceAll(realSenseText, "rectified.2", "other")),
		"error: ... ORB-SLAM's settings for a stereo": changed(others["ORB-SLAM3"][0], "Stereo.T_c1_c2", "Stereo.b"),
		"error: ... no extrinsics lead":               changed(others["OAK"][0], `"toCameraSocket": 2`, `"toCameraSocket": -1`),
		"error: ... \"cameraType 2\"":                 changed(others["OAK"][0], `"cameraType": 0`, `"cameraType": 2`),
		"error: ... cut short":                        settingsOf(t, load(t, "testdata/arrays.npz")[:500]),
		"error: ... a pickle":                         settingsOf(t, "\x80\x04\x95\x0b\x00}\x94."),
		"error: ... two lines give T":                 settingsOf(t, idealOpenCV+"T: [-0.3, 0, 0]\n"),
		"error: ... sizes [1280x720, 672x376]":        settingsOf(t, zedText),
		"error: ... then the baseline":                settingsOf(t, "100 0 80 0 100 60 0 0 1"),
		"error: ... not a number such as":             settingsOf(t, "100 0 80 0 100 60 0 0 1 0,25"),
		"error: ... or is damaged":                    settingsOf(t, kalibr[:len(kalibr)-9]),
		"error: ... not a calibration of ROS":         settingsOf(t, ""),
		"error: ... XML syntax error on line 20":      settingsOf(t, strings.Join(strings.Split(load(t, "testdata/rational.xml"), "\n")[:20], "\n")),
	} {
		rig, err := (&Reader{Settings: s}).Rig("", image.Pt(width, height), coloured)
		got := fmt.Sprint("error: ", err)
		if err == nil {
			got = fmt.Sprint("warning: ", rig.Warnings)
		}
		if kind, words, _ := strings.Cut(cause, " ... "); !strings.HasPrefix(got, kind) || !strings.Contains(got, words) || !strings.Contains(got, s.Calibration) {
			t.Errorf("got %q, want %q", got, cause)
		}
	}
}

func TestAZEDNeedsEachAngle(t *testing.T) {
	for _, angle := range []string{"RX_VGA", "CV_VGA", "RZ_VGA"} {
		reader := Reader{Settings: settingsOf(t, strings.Replace(zedText, angle, "other", 1))}
		if _, err := reader.Rig("", image.Pt(672, 376), coloured); err == nil || !strings.Contains(err.Error(), angle) {
			t.Errorf("without %s, got %v", angle, err)
		}
	}
}

func TestOtherWaysOfStoring(t *testing.T) {
	want := mustRig(t, withoutRectified(t, fromOpenCV[0]), width, height)
	for _, name := range []string{"appended.yml", "appended.xml", "appended.json", "arrays.npz"} {
		if got := mustRig(t, Settings{Calibration: "testdata/" + name}, width, height); !sameRig(got, want) {
			t.Errorf("%s gives %+v, want %+v", name, got.Calibration, want.Calibration)
		}
	}
}

func TestMapsAndCompressionChangeNothing(t *testing.T) {
	want, numbers := mustRig(t, withoutRectified(t, fromOpenCV[0]), width, height), strings.Repeat("-1.25e+02, 17,\n    ", 100_000)+"0"
	for name, change := range map[string]*strings.Replacer{
		"appended.yml": strings.NewReplacer("\nR:", "\nmap: !!opencv-matrix\n  data: ["+numbers+"]\nR:"),
		"appended.xml": strings.NewReplacer("<R ", "<map><data>"+numbers+"</data></map><R "),
	} {
		content, err := os.ReadFile("testdata/" + name)
		text := change.Replace(string(content))
		var packed strings.Builder
		packer := gzip.NewWriter(&packed)
		_, _ = io.WriteString(packer, text)
		if err = errors.Join(err, packer.Close()); err != nil || len(text) < largestFile {
			t.Fatalf("%s has %d bytes: %v", name, len(text), err)
		}
		for _, stored := range []string{text, packed.String()} {
			if got := mustRig(t, Settings{Calibration: save(t, stored)}, width, height); !sameRig(got, want) {
				t.Errorf("%s gives %+v, want %+v", name, got.Calibration, want.Calibration)
			}
		}
	}
}

func TestOblongPixelsKeepBothFocalLengths(t *testing.T) {
	if got := mustRig(t, settingsOf(t, "100 0 80 0 110 60 0 0 1 0.25"), width, height); got.Focal != 100 || got.FocalY != 110 {
		t.Errorf("got %+v", got.Calibration)
	}
}

func TestCamerasOfTwoSizes(t *testing.T) {
	const lenses = "M1: [100, 0, 79.5, 0, 100, 59.5, 0, 0, 1]\nM2: [%v, 0, %v, 0, %[1]v, %[3]v, 0, 0, 1]\nD1: &d [-0.1, 0, 0, 0, 0]\nD2: *d\nR: [0.01, 0, 0]\nT: [-0.1, 0, 0]"
	twin := mustRig(t, settingsOf(t, fmt.Sprintf(lenses, 100, 79.5, 59.5)), width, height)
	for _, times := range []float64{0.5, 2} {
		right := point(times*width, times*height)
		reader := Reader{Settings: settingsOf(t, fmt.Sprintf(lenses, 100*times, 80*times-0.5, 60*times-0.5))}
		rig, err := reader.RigOfSizes("", twin.Size, right, coloured)
		if err != nil {
			t.Fatal(err)
		}
		x, y, _ := rig.views[1].locate(0.3, -0.2)
		u, v, _ := twin.views[1].locate(0.3, -0.2)
		if rig.Size != twin.Size || math.Abs(rig.Focal/twin.Focal-1) > 0.02 || math.Hypot((x+0.5)/times-0.5-u, (y+0.5)/times-0.5-v) > 1e-6 {
			t.Errorf("a right camera of %v gives %+v, and its twin %+v", right, rig.Calibration, twin.Calibration)
		}
		if _, err := reader.Rig("", twin.Size, coloured); err == nil {
			t.Errorf("a right camera of %v takes images of %v", right, twin.Size)
		}
	}
}

func FuzzCalibration(f *testing.F) {
	stating, others := written(f)
	for _, text := range []string{zedText, idealROS, idealOpenCV, stating["KITTI"][0], others["Kalibr"][0], others["OAK"][0], others["ORB-SLAM3"][0], realSenseText, load(f, "testdata/appended.yml"), load(f, "testdata/rational.xml"), "a: &a [*a, *a]"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		memtest.Within(t, 1<<26+2000*len(text), func() {
			file, err := parse(text)
			if err != nil {
				return
			}
			r := Reader{Settings: Settings{CalibrationScale: 1.0 / 8}, files: []*entries{file}, images: images{sizes: [2]image.Point{{84, 47}, {84, 47}}}}
			if rig, err := r.build(); err == nil {
				raw := raster.New(84, 47, 3, false)
				if left, _ := rig.Rectify(raw, raw); rig.check() != nil || len(left.Pix) != rig.Size.X*rig.Size.Y*3 {
					t.Errorf("accepted %+v", rig.Calibration)
				}
			}
		})
	})
}
