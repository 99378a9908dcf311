package layout

import (
	"fmt"
	"image"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/camera"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/imagefile"
	"github.com/liftcrf/liftcrf/internal/surveys"
)

// saveRow writes a grey image of two equal rows.
func saveRow(t *testing.T, path string, values ...uint8) {
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, imagefile.WritePNG(path, &image.Gray{Pix: slices.Repeat(values, 2), Stride: len(values), Rect: image.Rect(0, 0, len(values), 2)}))
}

func saveMap(t *testing.T, path string, values ...float32) {
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, disparity.WriteFile(path, &disparity.Map{Width: len(values), Height: 2, Pix: slices.Repeat(values, 2)}))
}

// firstPair returns the only pair at a path, and the set's warnings.
func firstPair(t *testing.T, path string, c dataset.Capture) (*dataset.Pair, []string) {
	t.Helper()
	set, err := Open(path, dataset.Options{Capture: c})
	must(t, err)
	defer set.Close()
	pair, err := set.Entries[0].Read()
	if must(t, err); len(set.Entries) != 1 {
		t.Errorf("%s has %d pairs", path, len(set.Entries))
	}
	return pair, set.Warnings
}

func TestSideBySideFrames(t *testing.T) {
	t.Chdir(t.TempDir())
	saveRow(t, "a/1.png", 1, 2, 3, 4)
	saveRow(t, "b/frames/1.png", 1, 2, 3, 4)
	saveMap(t, "a/disparity/1.png", 5, 6)
	saveMap(t, "b/disparity/1.png", 5, 6)
	write(t, "list.txt", "a/1.png b/disparity/1.png\n")
	for _, path := range []string{"a", "b", "list.txt"} {
		pair, warnings := firstPair(t, path, dataset.Capture{SideBySide: true})
		if got := fmt.Sprint(pair.Name, pair.Left.Width, pair.Left.RGB()[9]>>8, pair.Right.RGB()[6]>>8, pair.Truth.Pix, warnings); got != "12 2 3 [5 6 5 6] []" {
			t.Errorf("%s gives %s", path, got)
		}
	}
	saveRow(t, "odd.png", 1, 2, 3)
	if _, err := dataset.ReadFrame("odd.png"); err == nil || !strings.Contains(err.Error(), "odd.png: a side-by-side frame") {
		t.Errorf("got %v", err)
	}
}

func TestDepthsServeAsTruth(t *testing.T) {
	t.Chdir(t.TempDir())
	saveRow(t, "own/left/1.png", 1, 2, 3)
	saveRow(t, "own/right/1.png", 2, 3, 4)
	saveMap(t, "own/depth/1.png", 2000.0/256, float32(math.NaN()), 500.0/256)
	saveMap(t, "metres.npy", 2, 0, 0.5)
	write(t, "list.txt", "own/left/1.png own/right/1.png metres.npy\n")
	cameras := camera.Settings{Focal: 100, Baseline: 0.1}
	for path, c := range map[string]dataset.Capture{"own": {Settings: cameras, DepthScale: 1000}, "list.txt": {Settings: cameras, TruthDepth: true}} {
		if pair, warnings := firstPair(t, path, c); fmt.Sprint(pair.Truth.Pix[:3], pair.Notes, warnings) != "[5 NaN 20] [] []" {
			t.Errorf("%s gives %v, %q and %q", path, pair.Truth, pair.Notes, warnings)
		}
	}
	set, err := Open("own", dataset.Options{})
	must(t, err)
	set.CheckTruth = true
	if _, err := surveys.Take(t.Context(), set, nil); err == nil || !strings.Contains(err.Error(), "only with `calibration`") {
		t.Errorf("depths without a calibration gave %v", err)
	}
}

func TestEuRoCBringsItsCalibration(t *testing.T) {
	t.Chdir(t.TempDir())
	for k := range 2 {
		saveRow(t, fmt.Sprintf("room/mav0/cam%d/data/14.png", k), 1, 2, 3, 4)
		write(t, fmt.Sprintf("room/mav0/cam%d/sensor.yaml", k), fmt.Sprintf("T_BS:\n  data: [1, 0, 0, 0.%d, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1]\n"+
			"intrinsics: [5, 5, 1.5, 0.5]\ndistortion_model: radial-tangential\ndistortion_coefficients: [-0.2, 0, 0, 0]\n", k))
	}
	saveRow(t, "room/mav0/cam0/data/15.png", 1, 2, 3, 4)
	zipUp(t, "room", "room.zip")
	for _, path := range []string{"room", "room.zip", "room/mav0/cam0"} {
		if pair, warnings := firstPair(t, path, dataset.Capture{}); !pair.Rig.Rectifies() || pair.Rig.Baseline != 0.1 || !strings.Contains(fmt.Sprint(warnings), "15.png has no partner") {
			t.Errorf("%s gives the rig %+v, and %q", path, pair.Rig, warnings)
		}
	}
	if pair, _ := firstPair(t, "room", dataset.Capture{Settings: camera.Settings{Focal: 3, Baseline: 1}}); pair.Rig.Focal != 3 {
		t.Errorf("the options' calibration gives way to %+v", pair.Rig)
	}
}

func TestTruthInDoubtIsRefused(t *testing.T) {
	capture := dataset.Capture{Settings: camera.Settings{Focal: 100, Baseline: 0.1}, DepthScale: 1000}
	for file, want := range map[string]string{
		"depth/1.png": "`truth_holes = 65535`", "disparity/1.exr": "convert it", "GT/1.pfm": "called disparity", "disp_left/1.png": "called disparity",
		"disparity/1_disp.png": "rename that", "disparity/gt_1.png": "rename that", "disparity/001.png": "rename that",
	} {
		t.Chdir(t.TempDir())
		saveRow(t, "left/1.png", 1, 2, 3)
		saveRow(t, "right/1.png", 2, 3, 4)
		saved := strings.Replace(file, ".exr", ".png", 1)
		saveMap(t, saved, 2000.0/256, 65535.0/256, 500.0/256)
		must(t, os.Rename(saved, file))
		set, err := Open(".", dataset.Options{Capture: capture})
		must(t, err)
		set.CheckTruth = true
		if _, err := surveys.Take(t.Context(), set, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", file, err)
		}
	}
}
