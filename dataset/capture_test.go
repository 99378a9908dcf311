package dataset_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/camera"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
)

func saveMap(t *testing.T, path string, m *disparity.Map) {
	t.Helper()
	if err := disparity.WriteFile(path, m); err != nil {
		t.Fatal(err)
	}
}

func prepare(t *testing.T, c dataset.Capture, recorded *dataset.Pair) *dataset.Pair {
	t.Helper()
	pair, err := c.Preparer().Prepare(recorded)
	if err != nil {
		t.Fatal(err)
	}
	return pair
}

func wantWarning(t *testing.T, pair *dataset.Pair, words string) {
	t.Helper()
	if got := pair.Notes; (got == nil) != (words == "") || !strings.Contains(strings.Join(got, "\n"), words) {
		t.Errorf("got the warnings %q, want %q", got, words)
	}
}

func TestShiftingKeepsEveryMatch(t *testing.T) {
	const width = 9
	row := func(first int) *dataset.Image {
		m := &dataset.Image{Width: width, Height: 2, Channels: dataset.Channels}
		for i := range 2 * width {
			m.Pix = append(m.Pix, slices.Repeat([]uint8{uint8(100*(i/width) + first + i%width)}, dataset.Channels)...)
		}
		return m
	}
	for least := -3; least <= 3; least++ {
		for d := least; d <= 4; d++ {
			pair := &dataset.Pair{Left: row(10), Right: row(10 + d), Truth: disparity.New(width, 2)}
			for i := range pair.Truth.Pix {
				if match := i%width - d; match >= 0 && match < width {
					pair.Truth.Pix[i] = float32(d)
				}
			}
			shifted := prepare(t, dataset.Capture{MinDisparity: least}, pair)
			for i, label := range shifted.Truth.Pix {
				if disparity.Known(label) && (label < 0 || shifted.Left.Pix[i*dataset.Channels] != shifted.Right.Pix[(i-int(label))*dataset.Channels]) {
					t.Fatalf("from %d up, at the disparity %d: pixel %d has no match at the label %v", least, d, i, label)
				}
			}
			if want := fmt.Sprint(pair.Truth); shifted.Check() != nil || shifted.Unshifted().Left != pair.Left || fmt.Sprint(shifted.Restore(shifted.Truth)) != want {
				t.Errorf("from %d up, the disparity %d is not restored", least, d)
			}
		}
	}
}

func TestRectifyingUndoesARollAndRefusesASecondTime(t *testing.T) {
	t.Chdir(t.TempDir())
	sound := scene(t)
	k := fmt.Sprintf("[200, 0, %v, 0, 200, %v, 0, 0, 1]", float64(sound.Left.Width-1)/2, float64(sound.Left.Height-1)/2)
	sine, cosine := math.Sincos(4 * math.Pi / 180)
	text := fmt.Sprintf("M1: %s\nM2: %[1]s\nD1: [0, 0, 0, 0]\nD2: [0, 0, 0, 0]\nR: [0, 0, %v]\nT: [%v, %v, 0]", k, math.Asin(sine), -0.1*cosine, -0.1*sine)
	if err := os.WriteFile("rig.yml", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	raw, c := &dataset.Pair{Left: sound.Left, Right: moved(sound.Right, 4, 0, 0)}, dataset.Capture{Settings: camera.Settings{Calibration: "rig.yml"}}
	wantWarning(t, prepare(t, c, raw), "")
	wantRefused(t, c, &dataset.Pair{Left: sound.Left, Right: sound.Right}, "rectified already")
	c.Rectify = new(false)
	wantRefused(t, c, sound, "does not state the rectified cameras")
}

func TestHintsAsDisparitiesOrDepths(t *testing.T) {
	t.Chdir(t.TempDir())
	sound, cameras := scene(t), camera.Settings{Focal: 500, Baseline: 0.2}
	sound.Name = "drive/1"
	sparse := func(hole float32, value func(d float32) float32) *disparity.Map {
		m := disparity.New(sound.Left.Width, sound.Left.Height)
		for i, d := range sound.Truth.Pix {
			if m.Pix[i] = hole; i%7 == 0 && d > 2 {
				m.Pix[i] = value(d)
			}
		}
		return m
	}
	unknown, same := float32(math.NaN()), func(d float32) float32 { return d }
	want := sparse(unknown, same)
	saveMap(t, "drive-1.npy", sparse(0, same))
	saveMap(t, "marked.pfm", sparse(-1, same))
	saveMap(t, "kitti.png", want)
	saveMap(t, "metres.npy", sparse(0, func(d float32) float32 { return 100 / d }))
	saveMap(t, "millimetres.png", sparse(unknown, func(d float32) float32 { return 100 / d * 1000 / 256 }))
	for _, c := range []dataset.Capture{
		{Hints: dataset.Hints{Path: "."}}, {Hints: dataset.Hints{Path: "marked.pfm"}}, {Hints: dataset.Hints{Path: "kitti.png"}},
		{Settings: cameras, Hints: dataset.Hints{Path: "kitti.png", As: "Disparity"}},
		{Settings: cameras, Hints: dataset.Hints{Path: "metres.npy"}},
		{Settings: cameras, Hints: dataset.Hints{Path: "millimetres.png"}, DepthScale: 1000},
	} {
		pair := prepare(t, c, sound)
		wantWarning(t, pair, "")
		for i, d := range want.Pix {
			if got := pair.Hints.Pix[i]; disparity.Known(got) != disparity.Known(d) || math.Abs(float64(got-d)) > 0.02 {
				t.Fatalf("%+v: hint %d is %v, want %v", c.Hints, i, got, d)
			}
		}
	}
	wantRefused(t, dataset.Capture{Settings: cameras, Hints: dataset.Hints{Path: "millimetres.png"}}, sound, "`depth_scale`")
	wantRefused(t, dataset.Capture{Hints: dataset.Hints{Path: "metres.npy"}}, sound, "`hints_as`")
	wantRefused(t, dataset.Capture{Hints: dataset.Hints{Path: t.TempDir()}}, sound, "has no hints named")
	saveMap(t, "small.npy", disparity.New(3, 2))
	if _, err := (dataset.Capture{Hints: dataset.Hints{Path: "small.npy"}}).Preparer().Prepare(sound); err == nil || !strings.Contains(err.Error(), "small.npy is 3x2") {
		t.Errorf("got %v", err)
	}
}

func TestEuRoCIsRectifiedOnce(t *testing.T) {
	for _, entry := range openReal(t, "euroc").Entries {
		pair := read(t, entry)
		wantWarning(t, pair, "")
		if math.Abs(pair.Rig.Baseline-0.110) > 0.0005 { // Burri et al. (2016) give 11 cm
			t.Errorf("the baseline is %v", pair.Rig.Baseline)
		}
		cameras := filepath.Join(os.Getenv("LIFTCRF_DATA"), "euroc/mav0")
		again := dataset.Capture{Settings: camera.Settings{Calibration: cameras + "/cam0/sensor.yaml", CalibrationRight: cameras + "/cam1/sensor.yaml"}}
		wantRefused(t, again, pair, "look rectified already")
	}
}

func TestHintsThatAreSlightlyOffAreRefused(t *testing.T) {
	const lowest = -20 // this makes all disparities so large that a tenth of them is over a pixel
	shifted := scene(t).Shifted(lowest)
	pair := &dataset.Pair{Left: shifted.Left, Right: shifted.Right}
	times := func(factor float32) dataset.Capture {
		m := shifted.Truth.Crop(pair.Left.Bounds())
		for i := range m.Pix {
			m.Pix[i] *= factor
		}
		return dataset.Capture{Hints: dataset.Hints{Map: m}}
	}
	prepare(t, times(1.02), pair)
	wantRefused(t, times(1.1), pair, "the baseline")
	wantRefused(t, times(0.9), pair, "the baseline")

	mirrored := times(1)
	for row := range slices.Chunk(mirrored.Hints.Map.Pix, pair.Left.Width) {
		slices.Reverse(row)
	}
	wantRefused(t, mirrored, pair, "this left image's")
	mirrored.Align = new(false)
	prepare(t, mirrored, pair)
}
