package run_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/liftcrf/liftcrf/run"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/cascade"
	_ "github.com/liftcrf/liftcrf/stereo/pretrained" // registers the built-in models
)

// startAdapting enters a new folder with a trained cascade in "start", and returns the settings that adapt it at a rate.
func startAdapting(t *testing.T, rate float64) run.Settings {
	train(t, "start", startCascade(t, "crops_per_pair=16"))
	s, err := run.NewSettings(run.FromModel("start"), run.FromData("scenes"), run.Adapting)
	must(t, err)
	s.Crop, s.SamplesPerItem, s.Schedule[0].Epochs, s.Rate = stereo.Size{Width: 64, Height: 16}, 1, 1, rate
	return s
}

func TestAdaptingUsesNoTruthAndResumesWithoutItsStart(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	s := startAdapting(t, 1e-3)
	adapted := func(f run.Folder, err error) []byte {
		if err == nil {
			return content(t, f.Model())
		}
		wantError(t, err, "worse")
		return content(t, string(f)+"/rejected.safetensors")
	}
	want := adapted("with-truth", resume(t, "with-truth", s))
	if bytes.Equal(want, content(t, "start/model.safetensors")) {
		t.Error("it learnt nothing")
	}

	must(t, os.RemoveAll("scenes/training/disp_occ_0"))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := run.Train(ctx, "without", s, run.Options{Observer: run.Observer{Predicting: func(int, int) { cancel() }}})
	wantError(t, err, "adapt --resume")
	labels, _ := filepath.Glob("without/labels/*")
	sound := content(t, labels[0])
	must(t, os.WriteFile(labels[0], append(slices.Clone(sound[:100]), make([]byte, len(sound)-100)...), 0o600))
	stored, err := run.Folder("without").Settings()
	must(t, err)
	interrupt(t, "without", stored)

	must(t, os.RemoveAll("start"))
	if !bytes.Equal(adapted("without", resume(t, "without", stored)), want) {
		t.Error("the truth, the interruptions or the damaged labels changed the result")
	}
	_, err = run.NewSettings(run.FromData("synthetic"), run.Adapting)
	wantError(t, err, "your own pairs")
}

func TestAdaptingRefusesBeforeItLabels(t *testing.T) {
	s := startAdapting(t, 1e-3)
	small, other := s, s
	small.Memory, other.Design.Design = 1e6, cascade.Design{Width: 5}
	wantError(t, resume(t, "out", small), "`memory`")
	wantError(t, resume(t, "out", other), "other layers")
	must(t, os.Truncate("scenes/training/image_3/000001_10.png", 500))
	wantError(t, resume(t, "out", s), "000001_10.png")
	if _, err := os.Stat("out"); err == nil {
		t.Error("a refused run has left its folder")
	}
}

func TestAModelThatAdaptingMakesWorseIsNotTheRuns(t *testing.T) {
	s, err := run.NewSettings(run.FromModel(storedPyramid), run.FromData("scenes"), run.Adapting)
	must(t, err)
	s.Data = start(t).Data
	s.Crop, s.Batch, s.SamplesPerItem, s.PretrainEpochs = stereo.Size{Width: 32, Height: 16}, 16, 1, 1
	s.Optimiser, s.PretrainRate = "adam", 0.1
	wantError(t, resume(t, "out", s), "has made the model worse")
	if _, err := stereo.Open("out"); err == nil {
		t.Error("the run has a model")
	}
}

func TestSyntheticScenesTrainAndResume(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	s := start(t)
	s.Data = append(s.Data, "synthetic")
	train(t, "whole", s)
	interrupt(t, "broken", s)
	stored, err := run.Folder("broken").Settings()
	must(t, err)
	if train(t, "broken", stored); stored.Data[1] != "synthetic" || !bytes.Equal(content(t, "whole/model.safetensors"), content(t, "broken/model.safetensors")) {
		t.Errorf("the resumed run on %q differs", stored.Data)
	}
}
