package run_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/liftcrf/liftcrf/run"
	"github.com/liftcrf/liftcrf/stereo"
	_ "github.com/liftcrf/liftcrf/stereo/pretrained" // registers the built-in models
)

func TestAdaptingUsesNoTruthAndResumes(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	s, err := run.NewSettings(run.FromModel(storedPyramid), run.FromData("scenes"), run.Adapting)
	must(t, err)
	before, err := stereo.Open(storedPyramid)
	must(t, err)
	s.Data = start(t).Data
	s.Crop, s.SamplesPerItem, s.PretrainEpochs = stereo.Size{Width: 64, Height: 32}, 1, 1
	result, err := run.Train(t.Context(), "with-truth", s, run.Options{})
	must(t, err)
	if a := result.Adapted; a == nil || a.Pairs != 2 || !(a.Before > 0 && a.After > 0 && a.After < 1.2*a.Before) {
		t.Errorf("the report is %+v", a)
	}

	must(t, os.RemoveAll("scenes/training/disp_occ_0"))
	interrupt(t, "without", s)
	stored, err := run.Folder("without").Settings()
	must(t, err)
	after := train(t, "without", stored)
	if !bytes.Equal(content(t, "with-truth/model.safetensors"), content(t, "without/model.safetensors")) {
		t.Error("the truth, or the interruption, changed the result")
	}
	if slices.Equal(before.Network.Weights(), after.Network.Weights()) {
		t.Error("it learnt nothing")
	}
	_, err = run.NewSettings(run.FromData("synthetic"), run.Adapting)
	wantError(t, err, "your own pairs")
}

func TestAConfigFromTheOldBuiltInModelStillStartsFromIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config.toml")
	must(t, os.WriteFile(path, []byte("version = 1\ninit = 'built-in'\n[network]\ninputs = 3\nlayers = [{kernel = 3, channels = 8, dilation = 1, activation = 'none'}]"), 0o666))
	for want, change := range map[string]run.Change{stereo.BuiltIn1: run.FromFile(path), stereo.BuiltIn: run.FromModel(stereo.BuiltIn)} {
		if s, err := run.NewSettings(change); err != nil || s.Init != want {
			t.Errorf("got %q and %v, want %q", s.Init, err, want)
		}
	}
}

func TestSyntheticScenesTrainAndResume(t *testing.T) {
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
