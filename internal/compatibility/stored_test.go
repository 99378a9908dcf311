package compatibility

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/dataset/kitti"
	"github.com/liftcrf/liftcrf/dataset/synthetic"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/run"
)

// modelWithVote unpacks a model of version 2 that has an edge network and a vote.
func modelWithVote(t *testing.T) string {
	t.Helper()
	packed, err := os.Open("testdata/model-v2-vote.safetensors.gz")
	must(t, err)
	defer packed.Close()
	unpacked, err := gzip.NewReader(packed)
	must(t, err)
	content, err := io.ReadAll(unpacked)
	path := filepath.Join(t.TempDir(), "model.safetensors")
	must(t, errors.Join(err, os.WriteFile(path, content, 0o600)))
	return path
}

func TestStoredModelsGiveTheReleasesMaps(t *testing.T) {
	const near, mostDiffering = 0.01, 0.5 // in pixels of disparity, and in percent of the pixels
	dir := t.TempDir()
	must(t, kitti.Write(dir, synthetic.New(7, 1)))
	left, right := filepath.Join(dir, "training/image_2/000000_10.png"), filepath.Join(dir, "training/image_3/000000_10.png")
	for name, flags := range map[string][]string{
		"map-v1":         {"--model", "../../stereo/testdata/model-v1.safetensors"},
		"map-v1-no-crf":  {"--model", "../../stereo/testdata/model-v1.safetensors", "--no-crf", "--subpixel=false", "--cross-check=false"},
		"map-v2":         {"--model", "../../stereo/testdata/model-v2.safetensors"},
		"map-v2-vote":    {"--model", modelWithVote(t)},
		"map-v3":         {"--model", "../../stereo/testdata/model-v3.safetensors"},
		"map-v3-pyramid": {"--model", "../../stereo/testdata/model-v3-pyramid.safetensors"},
	} {
		out := filepath.Join(dir, name+".pfm")
		liftcrf(t, append([]string{"predict", left, right, "-o", out}, flags...)...)
		estimate, err := disparity.ReadFile(out)
		must(t, err)
		got, want := pinned(t, name, estimate.Pix)
		var differing float64
		for i := range want {
			if !(math.Abs(float64(got[i]-want[i])) <= near) {
				differing += 100 / float64(len(want))
			}
		}
		t.Logf("%s differs from the release's by over %g at %.2f%% of the pixels; the tolerance is %g%%", name, near, differing, mostDiffering)
		if differing > mostDiffering {
			t.Fail()
		}
	}
}

// Sums in another order, as on other kernels, change a gradient by rounding. That may switch a ReLU, and in stage 2 give
// a pixel another label. A learning rate that is 3% off fails both tolerances.
const (
	stage1Tolerance = 1e-2
	stage2Tolerance = 2e-2
)

// Each run was interrupted within an epoch, so its checkpoint holds the optimiser's moments and a part of a tally.
func TestStoredCheckpointsResumeToTheReleasesWeights(t *testing.T) {
	slow(t)
	for name, tolerance := range map[string]float64{
		"run-in-stage1":         stage1Tolerance,
		"run-in-stage2":         stage2Tolerance,
		"run-pyramid-in-stage1": stage1Tolerance,
		"run-pyramid-in-stage2": stage2Tolerance,
	} {
		dir := copyOf(t, name)
		stored, err := os.Open(filepath.Join(dir, "checkpoint.safetensors"))
		must(t, err)
		checkpoint, err := nn.Decode(stored)
		must(t, errors.Join(err, stored.Close()))
		liftcrf(t, "train", "--resume", "--out", dir)
		model := readModel(t, dir, "model.safetensors")
		wantPinnedChange(t, name, checkpoint.Network.Weights(), model.Network.Weights(), tolerance)
		if model.Edges != nil {
			wantPinned(t, name+"-edges", model.Edges.Weights(), tolerance)
		}
	}
}

// comparison is the part of results.json that no later release may change.
type comparison struct {
	Bad3CNN   float64 `json:"bad3_cnn"`
	Schedules []struct {
		Name, Schedule string
		Bad3, Seconds  float64
		Runs           []struct{ Folder string }
	}
}

const tunedFlags = "--preset fast --init ../../stereo/testdata/model-v2.safetensors --crop 64x32 --pretrain-epochs 0 --schedule top1:2steps --control-seeds 0"

// The seconds come from the stored logs, so a run that was trained again would change them.
func TestStoredComparisonsAreReusedWithoutTraining(t *testing.T) {
	slow(t)
	for name, flags := range map[string]string{
		"comparison":         "--preset fast --config testdata/tiny.toml --schedule unpruned:4steps --schedule top1+connected:2steps,ground:2steps",
		"comparison-tuned":   tunedFlags,
		"comparison-pyramid": "--preset pyramid --config testdata/tiny-pyramid.toml --schedule top1+connected:2steps,ground:2steps --control-seeds 0",
	} {
		dir := copyOf(t, name)
		var got, want comparison
		stored, err := os.ReadFile(filepath.Join(dir, "results.json"))
		must(t, errors.Join(err, json.Unmarshal(stored, &want)))
		stdout, stderr := liftcrf(t, append(strings.Fields("compare --seeds 1 --json "+flags), "--out", dir)...)
		must(t, json.Unmarshal([]byte(stdout), &got))
		got.Schedules = got.Schedules[:min(len(got.Schedules), len(want.Schedules))] // the tuned CRF is a later control, with no schedule
		if stderr = regexp.MustCompile("seed-1/none-.*").ReplaceAllString(stderr, ""); strings.Contains(stderr, " epoch ") || len(want.Schedules) == 0 || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v; it printed\n%s", name, got, want, stderr)
		}
	}
}

// The names in comparison-tuned leave out the edge network of the model to start from.
func TestAStoredComparisonIsNotReusedForAnotherEdgeNetwork(t *testing.T) {
	slow(t)
	model := readModel(t, "../../stereo/testdata/model-v2.safetensors")
	weights := model.Edges.Weights()
	weights[0]++
	must(t, model.Edges.SetWeights(weights))
	other, err := os.Create(filepath.Join(t.TempDir(), "other"))
	must(t, errors.Join(err, model.Encode(other), other.Close()))
	for _, reusedBefore := range []bool{false, true} {
		compare := append(strings.Fields("compare --seeds 1 "+tunedFlags), "--out", copyOf(t, "comparison-tuned"))
		if reusedBefore {
			liftcrf(t, compare...)
		}
		compare[slices.Index(compare, "--init")+1] = other.Name()
		if _, stderr := liftcrf(t, compare...); !strings.Contains(stderr, " epoch ") {
			t.Errorf("nothing was trained:\n%s", stderr)
		}
	}
}

// A job on Slurm has only its config.toml, whose version must give it the measure of the runs beside it.
func TestANewRunOfAStoredComparisonHasItsMeasure(t *testing.T) {
	slow(t)
	dir := copyOf(t, "comparison-tuned")
	liftcrf(t, append(strings.Fields("compare --seeds 1 "+tunedFlags), "--schedule", "unary:1steps", "--out", dir)...)
	added, _ := filepath.Glob(filepath.Join(dir, "seed-1", "unary-*"))
	job := t.TempDir()
	must(t, os.Link(filepath.Join(added[0], "config.toml"), filepath.Join(job, "config.toml")))
	liftcrf(t, "train", "--resume", "--out", job)
	for _, folder := range []string{added[0], job} {
		if status, err := run.Folder(folder).Status(); err != nil || !strings.Contains(string(status.LastLine), `"version":1,`) {
			t.Errorf("%s has %+v, %v", folder, status, err)
		}
	}
}
