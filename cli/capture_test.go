package cli

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/draw"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/dataset/synthetic"
	"github.com/liftcrf/liftcrf/depth"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/imagefile"
)

// record writes the built-in scenes to a folder as side-by-side frames, with depths for the focal length 100 and the baseline 1.
// The right views are cut so many columns further left, which lowers the disparities by as much.
func record(t *testing.T, folder string, shift int) {
	t.Helper()
	const margin = 24
	for i, entry := range synthetic.New(2, 2).Entries {
		pair, err := entry.Read()
		if err != nil {
			t.Fatal(err)
		}
		window := image.Rect(margin, 0, pair.Left.Width, pair.Left.Height)
		frame, truth := image.NewRGBA(image.Rect(0, 0, 2*window.Dx(), window.Dy())), pair.Truth.Crop(window)
		draw.Draw(frame, frame.Rect, pair.Left, window.Min, draw.Src)
		draw.Draw(frame, frame.Rect.Add(image.Pt(window.Dx(), 0)), pair.Right, image.Pt(margin-shift, 0), draw.Src)
		hints := disparity.New(truth.Width, truth.Height)
		for k, d := range truth.Pix {
			if match := float32(k%truth.Width) - d; match < 0 || match >= float32(truth.Width-margin) || d <= 0 { // one of the cuts lacks it
				d = float32(math.NaN())
			}
			if truth.Pix[k] = d - float32(shift); k/truth.Width%4 == 0 {
				hints.Pix[k] = d
			}
		}
		in := func(kind, extension string) string {
			err = errors.Join(err, os.MkdirAll(folder+"/"+kind, 0o700))
			return fmt.Sprintf("%s/%s/%d.%s", folder, kind, i, extension)
		}
		depths := depth.Calibration{Focal: 100, Baseline: 1}.Map(truth)
		if written := errors.Join(imagefile.WritePNG(in("frames", "png"), frame), disparity.WriteFile(in("disparity", "pfm"), truth),
			disparity.WriteFile(in("depth", "npy"), depths), disparity.WriteFile(in("../"+folder+"-hints", "npy"), hints)); errors.Join(written, err) != nil {
			t.Fatal(written, err)
		}
	}
}

func TestEvalOfRecordedPairs(t *testing.T) {
	t.Chdir(t.TempDir())
	record(t, "twin", 0)
	record(t, "shifted", 24)
	score := func(data string, flags ...string) evalResult {
		return callJSON[evalResult](t, append([]string{"eval", "--data", data, "--side-by-side", "--split", "all", "--labels", "48", "--fast"}, flags...)...)
	}
	twin := score("twin")
	if got := score("shifted", "--min-disparity", "-24"); got.Pixels != twin.Pixels || math.Abs(float64(got.Bad3-twin.Bad3)) > 2 {
		t.Errorf("negative disparities score %+v, and their twin %+v", got.Row, twin.Row)
	}
	if got := score("twin", "--truth-depth", "--focal", "100", "--baseline", "1"); got.Pixels != twin.Pixels || math.Abs(float64(got.EPE-twin.EPE)) > 1e-4 {
		t.Errorf("depths score %+v, and their disparities %+v", got.Row, twin.Row)
	}
	if got := score("twin", "--hints", "twin-hints"); math.Abs(float64(got.Pixels)/float64(twin.Pixels)-0.75) > 0.02 {
		t.Errorf("with hints in every fourth row, %d of %d pixels are scored", got.Pixels, twin.Pixels)
	}
	wantRefusal(t, 1, "every pixel with truth has a hint", "eval", "--data", "twin", "--side-by-side", "--hints", "twin/disparity")
	wantRefusal(t, 1, "hints of one pair", "eval", "--data", "twin", "--side-by-side", "--hints", "twin-hints/0.npy")
	wantRefusal(t, 2, "--truth-depth goes with", "eval", "--data", "twin", "--truth-depth")
	wantRefusal(t, 2, "give those with --data", "eval", "--min-disparity", "3")
	wantRefusal(t, 2, "named twice", "predict", "twin/frames", "--hints", "twin-hints", "-o", "twin-hints", "--format", "npy", "--overwrite")
	wantRefusal(t, 2, "--max-depth goes with", "predict", "twin/frames", "-o", "maps", "--max-depth", "3")
}

func TestARunKeepsItsCameras(t *testing.T) {
	w := newWorkshop(t)
	t.Chdir(w.dir)
	record(t, "rig", 0)
	w.write(t, "rig.yml", "M1: &m [100, 0, 116, 0, 100, 48, 0, 0, 1]\nM2: *m\nD1: &d [-0.01, 0, 0, 0, 0]\nD2: *d\n"+
		"R1: &r [0, 0, 0]\nR2: *r\nP1: [100, 0, 116, 0, 0, 100, 48, 0, 0, 0, 1, 0]\nP2: [100, 0, 116, -100, 0, 100, 48, 0, 0, 0, 1, 0]\n")
	w.data = "rig"
	flags := []string{"--side-by-side", "--calibration", "rig.yml", "--truth-depth", "--schedule", "none", "--pretrain-epochs", "1"}
	for rectify, other := range map[string]string{"true": "false", "false": "true"} {
		callJSON[struct{}](t, w.args("train", rectify, append(flags, "--rectify="+rectify)...)...)
		if config := string(w.read(t, rectify, "config.toml")); !strings.Contains(config, "\nrectify = "+rectify) || !strings.Contains(config, w.path("rig.yml")) {
			t.Errorf("the run has the settings %s", config)
		}
		callJSON[struct{}](t, "train", "--out", w.path(rectify), "--resume")
		wantRefusal(t, 1, "rectify = "+other, "train", "--out", w.path(rectify), "--resume", "--rectify="+other)
	}
	if bytes.Equal(w.read(t, "true", "model.safetensors"), w.read(t, "false", "model.safetensors")) {
		t.Error("rectifying changes nothing in training")
	}
}

func TestAStreamHasOnlyMapsOnStdout(t *testing.T) {
	t.Chdir(t.TempDir())
	err := os.WriteFile("frames", make([]byte, 3*64*16), 0o600)
	frames, openErr := os.Open("frames")
	if err := errors.Join(err, openErr); err != nil {
		t.Fatal(err)
	}
	defer func(stdin *os.File) { os.Stdin = stdin; frames.Close() }(os.Stdin)
	os.Stdin = frames
	status, stdout, stderr := call(t, "stream", "--size", "64x16", "--pixels", "gray", "--labels", "8", "--fast", "--half", "--json")
	if status != 0 || len(stdout) != 3*32*16*4 || !strings.Contains(stderr, `"frames": 3`) {
		t.Errorf("got the status %d, %d bytes and %q", status, len(stdout), stderr)
	}
	wantRefusal(t, 2, "even width", "stream", "--size", "63x16")
	wantRefusal(t, 2, "gray16le", "stream", "--size", "64x16", "--pixels", "yuv420p")
	wantRefusal(t, 2, "--calibration", "stream", "--size", "64x16", "--output", "depth")
}
