package run_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/liftcrf/liftcrf/ibyl"
	"github.com/liftcrf/liftcrf/memory"
	"github.com/liftcrf/liftcrf/run"
)

func TestVersion1sDefaultMemoryIsNoLimitOnTheProcess(t *testing.T) {
	for text, want := range map[string]memory.Bytes{
		"version = 1\nmemory = '4.0 GB'": 0,
		"version = 1\nmemory = '2 GB'":   2e9,
		"version = 2\nmemory = '4.0 GB'": 4e9,
		"memory = '4GB'":                 4e9,
		"":                               0,
	} {
		path := filepath.Join(t.TempDir(), "config.toml")
		must(t, os.WriteFile(path, []byte(text), 0o600))
		if s, err := run.NewSettings(run.FromFile(path)); err != nil || s.Memory != want {
			t.Errorf("%q gives %v (%v), want %v", text, s.Memory, err, want)
		}
	}
}

func TestSettingsThatNoFileCanHoldAreRefused(t *testing.T) {
	type unregistered struct{ twoLayers }
	for cause, change := range map[string]func(*run.Settings){
		"UTF-8":      func(s *run.Settings) { s.Data = []string{"caf\xe9"} },
		"own pruner": func(s *run.Settings) { s.Pruner = &ibyl.Pruner{} },
		"Register":   func(s *run.Settings) { s.Design.Design = unregistered{} },
		"no preset":  func(s *run.Settings) { s.Preset = "slow" },
	} {
		s, err := run.NewSettings()
		must(t, err)
		change(&s)
		wantError(t, s.Check(), cause)
	}
}

func TestPrepareTakesNewPathsAndNoOtherTraining(t *testing.T) {
	s, f := start(t), run.Folder("later")
	if _, err := f.Settings(); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("before there are settings, got %v", err)
	}
	s.Labels = 32
	must(t, f.Prepare(s, run.Observer{}))
	s.Data = []string{"moved"}
	must(t, f.Prepare(s, run.Observer{}))
	s.Network.Layers = append(s.Network.Layers, s.Network.Layers[0])
	wantError(t, f.Prepare(s, run.Observer{}), "network.layers.kernel = 3 in entry 2")
	if stored, err := f.Settings(); err != nil || filepath.Base(stored.Data[0]) != "moved" || len(stored.Network.Layers) != 1 {
		t.Errorf("got %+v, %v", stored, err)
	}
}

func TestTheExampleConfigCanTrain(t *testing.T) {
	s, err := run.NewSettings(run.FromFile("../examples/small-network.toml"))
	if must(t, errors.Join(err, s.Check())); len(s.Network.Layers) != 4 || s.PairwiseRate == 0 || !s.Retune {
		t.Errorf("the settings are %+v", s)
	}
}
