package cli

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/liftcrf/liftcrf/stereo"
)

func TestPredictOnFoldersAndEvalOfTheirFiles(t *testing.T) {
	const model = "../stereo/testdata/model-v1.safetensors"
	w := newWorkshop(t)
	lefts, rights := filepath.Join(w.data, "training/image_2"), filepath.Join(w.data, "training/image_3")
	args := []string{"predict", lefts, rights, "--model", model, "-o", w.path("maps"), "--format", "NPY", "--picture", w.path("pictures"), "--confidence", w.path("trust")}
	if got := callJSON[predictResult](t, args...); got.Pairs != 5 {
		t.Errorf("got %+v", got)
	}
	callJSON[predictResult](t, "predict", filepath.Join(lefts, "000003_10.png"), filepath.Join(rights, "000003_10.png"),
		"--model", model, "-o", w.path("one.npy"), "--confidence", w.path("trust.npy"))
	for one, many := range map[string]string{"one.npy": "maps/000003_10.npy", "trust.npy": "trust/000003_10.npy"} {
		if !bytes.Equal(w.read(t, one), w.read(t, many)) {
			t.Errorf("%s differs from %s", many, one)
		}
	}
	files := callJSON[evalResult](t, "eval", "--pred", w.path("maps"), "--data", w.data, "--error-pictures", w.path("errors"))
	direct := callJSON[evalResult](t, "eval", "--model", model, "--data", w.data)
	if files.Row != direct.Row || len(files.Parts) != 1 || files.Parts[0].D1 != direct.D1 || len(w.read(t, "errors", "000000_10-errors.png")) == 0 {
		t.Errorf("the files score %+v, and the model %+v", files, direct)
	}

	wantRefusal(t, 1, "--overwrite", args...)
	wantRefusal(t, 2, "named twice", "predict", "--overwrite", "--data", w.data, "--model", model, "-o", filepath.Join(w.data, "training/disp_occ_0"))
	wantRefusal(t, 2, "named twice", "predict", lefts, rights, "--model", model, "-o", lefts, "--overwrite")
	wantRefusal(t, 2, "tiff", "predict", lefts, rights, "--model", model, "-o", w.path("other"), "--format", "tiff")
	wantRefusal(t, 1, "has no 000000_10.png", "eval", "--pred", w.path("errors"), "--data", w.data)

	args = append(args, "--overwrite", "--fast", "--cloud", w.path("clouds"), "--calibration", w.path("calib"))
	if err := os.Mkdir(w.path("calib"), 0o700); err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, 1, "neither 000000_10.txt", args...)
	for _, name := range []string{"000000", "000001", "000002", "000003_10", "000004"} {
		w.write(t, "calib/"+name+".txt", "P0: 700 0 128 0 0 700 48 0 0 0 1 0\nP1: 700 0 128 -350 0 700 48 0 0 0 1 0\n")
	}
	if callJSON[predictResult](t, args...); !bytes.HasPrefix(w.read(t, "clouds", "000004_10.ply"), []byte("ply")) {
		t.Error("the last pair has no cloud")
	}
}

func TestFineTuningKeepsTheLearnedPairwiseTerm(t *testing.T) {
	w := newWorkshop(t)
	w.train(t, "learned", "--set", "pairwise_rate=0.01", "--set", "augmentation.warp=1", "--set", "augmentation.zoom=0.5", "--set", "optimiser=muon")
	w.config = w.write(t, "again.toml", "pretrain_epochs = 0\nschedule = 'none'\n")
	w.train(t, "again", "--init", w.path("learned", modelFile))
	first, _ := stereo.Open(w.path("learned", modelFile))
	again, _ := stereo.Open(w.path("again"))
	last := len(first.Edges.Weights()) - 1
	if first.Pairwise.Truncation == 2 || first.Edges.Weights()[last] == 0 || again.Pairwise != first.Pairwise || again.Edges.Weights()[last] != first.Edges.Weights()[last] {
		t.Errorf("the pairwise term was learnt as %+v, and carried on as %+v", first.Pairwise, again.Pairwise)
	}
}
