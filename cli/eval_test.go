package cli

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/eval"
)

// An evalResult is what eval prints as JSON.
type evalResult struct {
	eval.Row
	Pairs          int
	Data           []string
	Split, Region  string
	Seen           int `json:"seen_in_training"`
	Chose          int `json:"chose_model"`
	LeftOut        int `json:"left_out"`
	Model          string
	Parts, Sets    []eval.Row
	PerPair        []eval.Row `json:"per_pair"`
	PostProcessing []string   `json:"post_processing"`
	Inference      *stereo.Inference
	Chosen         stereo.Choices
}

func TestEvalGivesTheDevelopmentKitsFigures(t *testing.T) {
	data := os.Getenv("LIFTCRF_DATA")
	if data == "" {
		t.Skip("LIFTCRF_DATA is not set")
	}
	got := callJSON[evalResult](t, "eval",
		"--pred", filepath.Join(data, "kitti-devkit", "disp_est.png"), "--truth", filepath.Join(data, "kitti-devkit", "disp_gt.png"))
	if got.Pairs != 1 || got.Pixels != 111326 || got.Bad3 != disparity.Percent(16636, 111326) ||
		got.D1 != disparity.Percent(15164, 111326) || math.Abs(float64(got.EPE)-2.3679) > 5e-5 {
		t.Errorf("got %+v", got)
	}
}

func TestTrainEvalAndPredictAgree(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	w := newWorkshop(t)
	trained := w.train(t, "run", "--schedule", "none")
	eval := func(more ...string) evalResult {
		return callJSON[evalResult](t, append([]string{"eval", "--model", trained.Model, "--data", w.data, "--level=unpruned", "--iterations=10", "--subpixel=false", "--cross-check=false"}, more...)...)
	}
	if got := callJSON[evalResult](t, "eval", "--model", trained.Model, "--data", w.data); got.Bad3 != trained.Bad3 || got.Pairs != 1 || got.Split != "val" || got.Region != "occ" || got.Seen != 0 {
		t.Errorf("eval gives %+v, and train %+v", got, trained)
	}
	for _, flags := range [][]string{{"--no-crf", "--subpixel=false", "--cross-check=false"}, {"--set", "pairwise.weight=0", "--level=unpruned", "--subpixel=false", "--cross-check=false"}} {
		if got := callJSON[evalResult](t, append([]string{"eval", "--model", trained.Model, "--data", w.data}, flags...)...); got.Bad3 != trained.Bad3CNN {
			t.Errorf("%q gives %v, want %v", flags, got.Bad3, trained.Bad3CNN)
		}
	}
	if got := eval("--split", "all", "--per-pair", "--level", "ground"); got.Seen != 4 || len(got.PerPair) != 5 || got.PerPair[0].Bad3 >= trained.Bad3CNN {
		t.Errorf("all pairs give %+v", got)
	}

	refined := callJSON[evalResult](t, "eval", "--model", trained.Model, "--data", w.data)
	if strings.Join(refined.PostProcessing, " ") != "subpixel cross-check" || len(eval().PostProcessing) != 0 || refined.EPE >= eval().EPE {
		t.Errorf("with post-processing, eval gives %+v", refined)
	}
	scenes := filepath.Join(w.data, "training")
	for _, format := range []string{"png", "pfm", "npy"} {
		out := filepath.Join(t.TempDir(), "000000_10."+format)
		callJSON[predictResult](t, "predict", filepath.Join(scenes, "image_2", "000000_10.png"), filepath.Join(scenes, "image_3", "000000_10.png"),
			"--model", w.path("run"), "-o", out)
		got := callJSON[evalResult](t, "eval", "--pred", out, "--truth", filepath.Join(scenes, "disp_occ_0"))
		if math.Abs(float64(got.Bad3-refined.Bad3)) > 0.02 { // a PNG file holds multiples of 1/256
			t.Errorf("the %s file scores %v, want %v", format, got.Bad3, refined.Bad3)
		}
	}

	wantRefusal(t, 1, "testing", "predict", "--model", trained.Model, "--data", w.data, "--submission", w.path("out.zip"))
	if err := os.Rename(scenes, filepath.Join(w.data, "testing")); err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, 1, "incomplete", "predict", "--model", trained.Model, "--data", w.data, "--submission", w.path("out.zip"))
}

func TestARunIsScoredOnItsOwnDataAndSplit(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	w := newWorkshop(t)
	if err := os.WriteFile(w.path("validation.txt"), []byte("000001\n000002\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	trained := w.train(t, "run", "--schedule", "none", "--val-list", w.path("validation.txt"))
	for _, model := range []string{w.path("run"), trained.Model} {
		if got := callJSON[evalResult](t, "eval", "--model", model); got.Bad3 != trained.Bad3 || got.Pairs != 2 || got.Seen != 0 || len(got.Data) != 1 || !strings.HasPrefix(got.Data[0], w.data) {
			t.Errorf("%s gives %+v, and train %+v", model, got, trained)
		}
	}
	if got := callJSON[evalResult](t, "eval", "--model", w.path("run"), "--split", "all", "--align=false"); got.Pairs != 5 || got.Seen != 3 {
		t.Errorf("with flags for the data, eval gives %+v", got)
	}
	if got := callJSON[evalResult](t, "eval", "--model", w.path("run"), "--data", w.data+"/."); got.Bad3 != trained.Bad3 {
		t.Errorf("with the run's own data named, eval gives %+v", got)
	}
	wantRefusal(t, 1, "disp_noc_0", "eval", "--model", w.path("run"), "--region", "noc")
	if err := os.Rename(w.data, w.data+"-moved"); err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, 1, filepath.Base(w.data), "eval", "--model", w.path("run"))
}

func TestModelsAreComparedOnPairsThatNeitherTrainedOn(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	w := newWorkshop(t)
	w.train(t, "a", "--schedule", "none", "--val-list", w.write(t, "a.txt", "000001\n000002\n000003\n"))
	w.train(t, "b", "--schedule", "none", "--val-list", w.write(t, "b.txt", "000002\n000003\n000004\n"))
	both := callJSON[[]evalResult](t, "eval", "--model", w.path("a"), "--model", w.path("b"), "--per-pair", "--report", w.path("report.html"))
	for _, got := range both {
		if got.Pairs != 2 || got.LeftOut != 1 || got.Seen != 0 || got.PerPair[0].Name != "000002_10" {
			t.Errorf("got %+v", got)
		}
	}
	if len(both) != 2 || !strings.Contains(string(w.read(t, "report.html")), "<h1>a against b</h1>") {
		t.Errorf("got %d results, or the report lacks its title", len(both))
	}
	wantRefusal(t, 1, "--split all", "eval", "--model", w.path("a"), "--val-list", w.write(t, "c.txt", "000000\n"))
	wantRefusal(t, 2, "--no-crf has no effect", "eval", "--pred", w.data, "--data", w.data, "--no-crf")

	whole := callJSON[evalResult](t, "eval", "--model", w.path("a"))
	sure := callJSON[evalResult](t, "eval", "--model", w.path("a"), "--min-confidence", "0.01")
	if sure.Kept != disparity.Percent(sure.Pixels, whole.Pixels) || sure.Kept >= 100 || !(sure.Bad3 < whole.Bad3) {
		t.Errorf("the confident pixels give %+v, and all %+v", sure.Row, whole.Row)
	}
}

func TestEvalAndPredictRefusals(t *testing.T) {
	const model = "../stereo/testdata/model-v1.safetensors"
	w := newWorkshop(t)
	left, right := filepath.Join(w.data, "training/image_2/000000_10.png"), filepath.Join(w.data, "training/image_3/000000_10.png")
	wantRefusal(t, 2, "named twice", "predict", left, right, "--model", model, "-o", right)
	wantRefusal(t, 2, `no split "test"`, "eval", "--model", model, "--split", "test")
	wantRefusal(t, 2, "truth", "eval", "--pred", left)
	wantRefusal(t, 2, "LEFT RIGHT", "predict", left, "--model", model)
	wantRefusal(t, 2, ".tiff", "predict", left, right, "--model", model, "-o", w.path("out.tiff"))
	wantRefusal(t, 1, "not a safetensors file", "eval", "--model", left)
	wantRefusal(t, 1, "cannot write", "predict", left, right, "--model", model, "-o", w.path("no", "out.pfm"))
	wantRefusal(t, 1, "1x1", "predict", left, w.write(t, "dot.pgm", "P5 1 1 255 x"), "--model", model, "-o", w.path("out.pfm"))

	wantRefusal(t, 1, "swapped", "predict", right, left, "--model", model, "-o", w.path("out.pfm"))
	if status, _, stderr := call(t, "predict", left, right, "--model", model, "-o", w.path("out.pfm"), "--labels", "8"); status != 0 || !strings.Contains(stderr, "needs more --labels") {
		t.Errorf("got status %d and %q, want a word on the labels", status, stderr)
	}
}

func TestPredictGivesDepths(t *testing.T) {
	w := newWorkshop(t)
	args := []string{"predict", filepath.Join(w.data, "training/image_2/000000_10.png"), filepath.Join(w.data, "training/image_3/000000_10.png"),
		"--model", "../stereo/testdata/model-v1.safetensors", "-o", w.path("disparity.pfm"), "--depth", w.path("depth.npy")}
	wantRefusal(t, 2, "--calibration", args...)
	wantRefusal(t, 2, "must be positive", append(args, "--focal", "-1", "--baseline", "1")...)
	wantRefusal(t, 1, "tiny.toml: it is not a calibration", append(args, "--calibration", w.config)...)
	wantRefusal(t, 1, "cannot write", append(args, "--focal", "1", "--baseline", "1", "--cloud", w.path("no", "cloud.ply"))...)

	callJSON[predictResult](t, append(args, "--focal", "600", "--baseline", "0.5", "--cloud", w.path("cloud.ply"))...)
	disparities, _ := disparity.ReadFile(w.path("disparity.pfm"))
	depths, _ := disparity.ReadFile(w.path("depth.npy"))
	for i, d := range disparities.Pix {
		if d > 0 && depths.Pix[i] != 300/d {
			t.Fatalf("the disparity %v has the depth %v", d, depths.Pix[i])
		}
	}
	if !strings.HasPrefix(string(w.read(t, "cloud.ply")), "ply\n") {
		t.Error("the cloud is not a PLY file")
	}
}
