package run_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/gorgonia"

	"github.com/liftcrf/liftcrf/dataset/kitti"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/memtest"
	"github.com/liftcrf/liftcrf/memory"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/run"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/trainer"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, want an error with %q", err, cause)
	}
}

func content(t *testing.T, path string) []byte {
	t.Helper()
	stored, err := os.ReadFile(path)
	must(t, err)
	return stored
}

const tiny = "testdata/config-v2.toml"

// start enters a new folder that holds "scenes": one pair to validate on, and one to train on. It returns the settings of a tiny run.
func start(t *testing.T) run.Settings {
	t.Helper()
	s, err := run.NewSettings(run.FromFile(tiny))
	must(t, err)
	t.Chdir(t.TempDir())
	must(t, kitti.Write("scenes", strips(32)))
	s.Data = []string{"scenes"}
	return s
}

func train(t *testing.T, f run.Folder, s run.Settings) *stereo.Model {
	t.Helper()
	_, err := run.Train(t.Context(), f, s, run.Options{Resume: true})
	must(t, err)
	model, err := stereo.Open(f.Model())
	must(t, err)
	return model
}

func resume(t *testing.T, f run.Folder, s run.Settings) error {
	_, err := run.Train(t.Context(), f, s, run.Options{Resume: true})
	return err
}

// afterAStep returns a context that ends after the first step that the observer sees.
func afterAStep(t *testing.T) (context.Context, run.Observer) {
	ctx, cancel := context.WithCancel(t.Context())
	t.Cleanup(cancel)
	return ctx, run.Observer{Progress: func(trainer.Progress) { cancel() }}
}

func interrupt(t *testing.T, f run.Folder, s run.Settings) {
	t.Helper()
	ctx, observer := afterAStep(t)
	if _, err := run.Train(ctx, f, s, run.Options{Observer: observer, Resume: true}); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want an interruption", err)
	}
}

// swapTruth swaps two values of a pair's truth, which keeps its range and its number of pixels. A second call undoes it.
func swapTruth(t *testing.T, pair string) {
	t.Helper()
	path := filepath.Join("scenes/training/disp_occ_0", pair+"_10.png")
	truth, err := disparity.ReadFile(path)
	must(t, err)
	other := len(truth.Pix) - 1
	truth.Pix[0], truth.Pix[other] = truth.Pix[other], truth.Pix[0]
	must(t, disparity.WriteFile(path, truth))
}

func TestResumingNoticesTwoChangedPixelsOfTruth(t *testing.T) {
	s := start(t)
	interrupt(t, "stopped", s)
	train(t, "finished", s)
	for _, pair := range []string{"000000", "000001"} {
		swapTruth(t, pair)
		wantError(t, resume(t, "stopped", s), "other truth")
		wantError(t, resume(t, "finished", s), "other truth")
		swapTruth(t, pair)
	}
	if train(t, "stopped", s).Fingerprint() != train(t, "finished", s).Fingerprint() {
		t.Error("with the first truth, the resumed run differs from the unbroken one")
	}
}

func TestResumingLosesNoModel(t *testing.T) {
	s := start(t)
	train(t, "whole", s)
	interrupt(t, "begun", s)
	model := content(t, "whole/model.safetensors")
	for cause, files := range map[string]map[string][]byte{
		"no checkpoint":     {"checkpoint.safetensors": nil},
		"holds another run": {"config.toml": nil, "checkpoint.safetensors": nil},
		"cut short":         {"model.safetensors": model[:len(model)/2]},
		"before the end":    {"checkpoint.safetensors": content(t, "begun/checkpoint.safetensors")},
	} {
		f := run.Folder(cause)
		must(t, os.CopyFS(cause, os.DirFS("whole")))
		for name, replacement := range files {
			if must(t, os.Remove(filepath.Join(cause, name))); replacement != nil {
				must(t, os.WriteFile(filepath.Join(cause, name), replacement, 0o600))
			}
		}
		before := content(t, f.Model())
		err := resume(t, f, s)
		if err == nil || strings.Count(err.Error(), cause) < 2 || !bytes.Equal(content(t, f.Model()), before) { // once as the folder's name
			t.Errorf("%s: got %v, or the model has changed", cause, err)
		}
	}
}

func TestAnEmptyModelIsWrittenAgain(t *testing.T) {
	s, f := start(t), run.Folder("run")
	want := train(t, f, s).Fingerprint()
	must(t, os.Truncate(f.Model(), 0))
	if status, err := f.Status(); err != nil || status.State != run.Stopped {
		t.Errorf("got %+v, %v", status, err)
	}
	if train(t, f, s).Fingerprint() != want {
		t.Error("the new model is another")
	}
}

func TestARunWritesOverNoInput(t *testing.T) {
	s := start(t)
	s.ValList = "run/log.jsonl"
	must(t, os.Mkdir("run", 0o700))
	must(t, os.WriteFile(s.ValList, []byte("000000\n"), 0o600))
	wantError(t, resume(t, "run", s), "holds another run")

	s.ValList = ""
	interrupt(t, "linked", s)
	const image = "scenes/training/image_2/000001_10.png"
	before := content(t, image)
	must(t, os.Rename(image, "linked/validation.png"))
	must(t, os.Symlink("../../../linked/validation.png", image))
	wantError(t, resume(t, "linked", s), "named twice")
	if !bytes.Equal(content(t, image), before) || string(content(t, "run/log.jsonl")) != "000000\n" {
		t.Error("an input has changed")
	}
}

func writeModel(t *testing.T, path string, m *stereo.Model) {
	t.Helper()
	var stored bytes.Buffer
	must(t, m.Encode(&stored))
	must(t, os.WriteFile(path, stored.Bytes(), 0o600))
}

func TestFineTuningKeepsTheVoteAndItsPrunerAcrossAnInterruption(t *testing.T) {
	s := start(t)
	first := train(t, "first", s)
	const features, candidates = 24, 51
	voter, err := nn.New(nn.Architecture{Inputs: features, Layers: []nn.Layer{{Kernel: 1, Channels: candidates, Dilation: 1, Activation: nn.None}}}, 1)
	must(t, err)
	first.SetNetwork("voter", voter)
	writeModel(t, "voting", first)
	s.Init, s.Seed = "voting", 2
	interrupt(t, "tuned", s)
	s.Pruning.Lambda *= 2
	refitted := train(t, "refitted", s)
	s.Pruning.Lambda /= 2

	must(t, os.Remove("voting"))
	tuned := train(t, "tuned", s)
	if slices.Equal(tuned.Network.Weights(), first.Network.Weights()) {
		t.Error("the network has not changed")
	}
	if tuned.Network, tuned.Solving = first.Network, first.Solving; tuned.Fingerprint() != first.Fingerprint() {
		t.Error("another part than the network has changed")
	}
	if refitted.Networks["voter"] == nil || refitted.Pruner.Lambda() != 2*first.Pruner.Lambda() {
		t.Error("with another lambda, the vote is lost or the pruner is the old one")
	}
}

type twoLayers struct{ Channels int }

func init() { nn.Register[twoLayers]("two-layers") }

func (d twoLayers) Build(g *nn.Graph) {
	features := func(image string) *gorgonia.Node {
		x := g.Conv("first", g.Image(image, 3), nn.Conv{Channels: d.Channels, Kernel: 3, Activation: nn.Tanh})
		return g.Conv("second", x, nn.Conv{Channels: d.Channels, Kernel: 1})
	}
	g.Head(nn.Scores, g.Correlate(features(nn.Left), features(nn.Right), g.Labels(), g.Outside()))
}

func TestANetworkAndAnObjectiveOfOnesOwnResumeAndFineTune(t *testing.T) {
	s, calls := start(t), 0
	s.Design.Design = twoLayers{Channels: 4}
	s.Objective = func(ctx context.Context, step *trainer.Step) (float64, error) {
		calls++
		return trainer.StructuredSVM(ctx, step)
	}
	interrupt(t, "own", s)
	stored, err := run.Folder("own").Settings()
	must(t, err)
	wantError(t, resume(t, "own", stored), "another objective")
	stored.Objective = s.Objective
	if model := train(t, "own", stored); calls != 2 || model.Network.Design() != s.Design.Design {
		t.Errorf("the objective had %d calls, and the network is %+v", calls, model.Network.Design())
	}
	stored.Design.Design = twoLayers{Channels: 5}
	wantError(t, resume(t, "own", stored), `it has design = 'two-layers {"Channels":4}'`)

	tuning, err := run.NewSettings(run.FromModel("own"), run.FromData("scenes"))
	must(t, err)
	tuning.Crop, tuning.PretrainEpochs, tuning.Schedule = s.Crop, 0, schedules.Schedule{{Level: "unary", Steps: 1}}
	if design := train(t, "tuned", tuning).Network.Design(); design != s.Design.Design {
		t.Errorf("the tuned network is %+v", design)
	}
}

func TestMemoryCoversMoreThanOneCRF(t *testing.T) {
	s := start(t)
	s.Memory = 40e6 // a crop's CRF takes 1.3 MB
	if err := resume(t, "small", s); !errors.Is(err, memory.ErrLimit) || run.Folder("small").HoldsRun() {
		t.Errorf("got %v, or the refused run has left files", err)
	}
	s.Memory, s.Network = 150e6, nn.Paper()
	s.Crop, s.Data = stereo.Size{}, nil // the built-in scenes are larger
	wantError(t, resume(t, "wide", s), "their network")
}

func TestAHugeNetworkIsRefusedBeforeItIsAllocated(t *testing.T) {
	s, err := run.NewSettings(run.FromText(`design=pyramid {"features":[16,32,48,6400],"aggregation":[4]}`))
	must(t, err)
	s.Data = start(t).Data
	memtest.Within(t, 100e6, func() { wantError(t, resume(t, "huge", s), "a smaller network") })
}

func TestAGivenMemoryLeavesTheWeightsAsTheyAre(t *testing.T) {
	s := start(t)
	want := train(t, "free", s).Fingerprint()
	s.Memory = 150e6
	if train(t, "bounded", s).Fingerprint() != want {
		t.Error("the models differ")
	}
}
