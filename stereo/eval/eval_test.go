package eval_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/dataset/corpus"
	"github.com/liftcrf/liftcrf/dataset/kitti"
	"github.com/liftcrf/liftcrf/dataset/synthetic"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/stereo/eval"
)

const truths = "data/training/disp_occ_0"

var estimates = eval.Estimates{Path: "pred"}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// A trial is a working folder with two scenes in data and their truth in pred, and a job on all of them.
type trial struct {
	*testing.T
	eval.Job
	warnings []string
}

func enter(t *testing.T) *trial {
	t.Chdir(t.TempDir())
	must(t, kitti.Write("data", synthetic.New(2, 2)), os.CopyFS("pred", os.DirFS(truths)))
	r := &trial{T: t}
	r.Job = eval.Job{Data: corpus.Settings{Data: []string{"data"}}, Split: "all", Warn: func(w string) { r.warnings = append(r.warnings, w) }}
	return r
}

// save writes the first scene's truth, with each value changed.
func (r *trial) save(path string, change func(i int, d float32) float32) {
	m, err := disparity.ReadFile(truths + "/000000_10.png")
	must(r.T, err)
	for i, d := range m.Pix {
		m.Pix[i] = change(i, d)
	}
	must(r.T, disparity.WriteFile(path, m))
}

// said returns a check that a call scores so many pairs, and gives one warning with some words, or none for "".
func (r *trial) said(pairs int, words string) func(eval.Result, error) eval.Result {
	return func(result eval.Result, err error) eval.Result {
		r.Helper()
		if err != nil || result.Pairs != pairs || len(r.warnings) != min(len(words), 1) || !strings.Contains(strings.Join(r.warnings, ""), words) {
			r.Errorf("got %d pairs, %q and %v; want %d and %q", result.Pairs, r.warnings, err, pairs, words)
		}
		r.warnings = nil
		return result
	}
}

func (r *trial) refused(cause string) func(eval.Result, error) {
	return func(_ eval.Result, err error) {
		r.Helper()
		if r.warnings = nil; err == nil || !strings.Contains(err.Error(), cause) {
			r.Errorf("got %v, want an error with %q", err, cause)
		}
	}
}

func TestTwoFilesForOnePairAreRefused(t *testing.T) {
	r, ctx := enter(t), t.Context()
	r.said(2, "")(r.Estimates(ctx, estimates))
	r.save("pred/000000_10.PFM", func(_ int, d float32) float32 { return d })
	const clash = "000000_10.png are for the same pair"
	r.refused(clash)(r.Estimates(ctx, estimates))
	r.refused(clash)(r.Files(ctx, estimates, truths))
	r.refused(clash)(r.Files(ctx, eval.Estimates{Path: truths}, "pred"))
}

func TestWhatIsNotScoredIsNamed(t *testing.T) {
	r, ctx := enter(t), t.Context()
	r.Split = "val"
	r.said(1, "000001_10.png: not scored")(r.Estimates(ctx, estimates))
	r.Split, r.Data.ValList = "all", "list"
	r.refused("`val_list`")(r.Estimates(ctx, estimates))
	r.refused("`val_list`")(r.Files(ctx, estimates, truths))
	r.Data.ValList = ""
	r.save("pred/000009_10.png", func(_ int, d float32) float32 { return d })
	r.refused("000009_10.png: the data has no pair")(r.Estimates(ctx, estimates))
	r.refused("000009_10.png has no truth")(r.Files(ctx, estimates, truths))
	must(t, os.Remove("pred/000009_10.png"))

	must(t, os.Rename("pred/000001_10.png", "pred/000001_10.exr"))
	r.refused("000001_10.exr is not read")(r.Files(ctx, estimates, truths))
	r.refused("000001_10.exr is not read")(r.Estimates(ctx, estimates))
	r.refused("000001_10.exr is not read")(r.Files(ctx, eval.Estimates{Path: truths}, "pred"))
	must(t, os.Remove("pred/000001_10.exr"))
	r.refused("there is none for")(r.Files(ctx, estimates, truths))
	r.said(1, "")(r.Files(ctx, eval.Estimates{Path: "pred/000000_10.png"}, truths))
}

func TestPairsWithoutTruthAreCounted(t *testing.T) {
	r := enter(t)
	must(t, os.Remove(truths+"/000001_10.png"))
	r.Split = "all"
	if got, err := r.Compare(t.Context(), eval.Method{Estimates: estimates}); err != nil || !strings.Contains(got.String(), "2 pairs (split all), of which 1 without truth") {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestTheNamedSettingSettlesEachDoubt(t *testing.T) {
	r, ctx, truth := enter(t), t.Context(), truths+"/000000_10.png"
	exact := func(result eval.Result) {
		t.Helper()
		if result.Bad3 > 0.5 {
			t.Errorf("bad3 is %v", result.Bad3)
		}
	}
	for _, scale := range []float32{-1, 16} {
		r.save("e.npy", func(_ int, d float32) float32 { return scale * d })
		r.refused("pred_scale")(r.Files(ctx, eval.Estimates{Path: "e.npy"}, truth))
		exact(r.said(1, "")(r.Files(ctx, eval.Estimates{Path: "e.npy", Scale: float64(scale)}, truth)))
	}
	r.save("holes.pfm", func(i int, d float32) float32 {
		if i%13 == 5 {
			return -99
		}
		return d
	})
	r.refused("pred_holes")(r.Files(ctx, eval.Estimates{Path: "holes.pfm"}, truth))
	exact(r.said(1, "")(r.Files(ctx, eval.Estimates{Path: "holes.pfm", Holes: "-99"}, truth)))
	r.refused("truth_holes")(r.Files(ctx, eval.Estimates{Path: truth}, "holes.pfm"))
	r.Data.TrustTruth = true
	if _, err := r.Files(ctx, eval.Estimates{Path: truth}, "holes.pfm"); err != nil {
		t.Error(err)
	}
	r.Data.TrustTruth, r.Data.TruthHoles, r.warnings = false, "-99", nil
	exact(r.said(1, "")(r.Files(ctx, eval.Estimates{Path: truth}, "holes.pfm")))
}

func TestNoPictureReplacesAnInput(t *testing.T) {
	r, ctx := enter(t), t.Context()
	r.save("pred/000000_10-errors.png", func(_ int, d float32) float32 { return d })
	r.ErrorPictures = "data/../pred"
	r.refused("named twice")(r.Estimates(ctx, estimates))

	must(t, os.Mkdir("out", 0o700), os.Rename("pred/000000_10-errors.png", "out/000001_10.png-errors.png"))
	r.ErrorPictures = "out"
	r.refused("named twice")(r.Files(ctx, eval.Estimates{Path: "pred/000001_10.png"}, "out/000001_10.png-errors.png"))

	r.Report = "out/link.html"
	must(t, os.Symlink("../pred/000001_10.png", r.Report))
	r.refused("named twice")(r.Estimates(ctx, estimates))
	r.Report = "out/model.safetensors"
	r.refused(".html")(r.Estimates(ctx, estimates))
	if entries, _ := os.ReadDir("out"); len(entries) != 2 {
		t.Errorf("a refused job wrote %v", entries)
	}
}

func TestNoPictureIsPutAmongTheInputs(t *testing.T) {
	r := enter(t)
	for _, r.ErrorPictures = range []string{"pred", truths, "data/training/image_2"} {
		r.refused("named twice")(r.Estimates(t.Context(), estimates))
	}
	r.ErrorPictures = truths
	r.refused("named twice")(r.Files(t.Context(), estimates, truths))
	r.ErrorPictures = "data/errors"
	r.said(2, "")(r.Estimates(t.Context(), estimates))
}

func TestEstimatesThatAreNumberedOneOffAreRefused(t *testing.T) {
	r := enter(t)
	r.save("pred/000001_10.png", func(_ int, d float32) float32 { return d + 0.5 })
	const cause = "the estimate for 000001_10 fits the truth of 000000_10"
	r.refused(cause)(r.Estimates(t.Context(), estimates))
	r.refused(cause)(r.Files(t.Context(), estimates, truths))
	r.Data.TrustTruth = true
	r.said(2, "")(r.Estimates(t.Context(), estimates))

	r.Data.TrustTruth = false
	r.save("pred/000001_10.png", func(i int, d float32) float32 { return d + float32(i%3*2) }) // poor for both pairs
	r.said(2, "")(r.Estimates(t.Context(), estimates))
}

func TestATestPartIsScoredWhole(t *testing.T) {
	r := enter(t)
	must(t, kitti.Write("train", synthetic.New(2, 2)))
	for side, folder := range map[string]string{"left": "image_2", "right": "image_3", "disparity": "disp_occ_0"} {
		must(t, os.CopyFS("test/"+side, os.DirFS("data/training/"+folder)))
	}
	r.Data.Data, r.Split = []string{"test"}, ""
	r.said(2, "")(r.Estimates(t.Context(), estimates))
}
