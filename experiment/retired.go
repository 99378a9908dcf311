package experiment

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/liftcrf/liftcrf/run"
	"github.com/liftcrf/liftcrf/stereo"
)

// The built-in models of earlier releases are gone. A comparison that began with one goes on from its stored stage 1.

func wasBuiltIn(model string) bool { return model == stereo.BuiltIn || model == "built-in-1" }

// retiredPyramid has the defaults that the former "built-in" gave, beside its network. The chain before it had its preset's.
var retiredPyramid = []string{
	"edge_network=true", "pairwise.weight=0.4", "pairwise.contrast=30", "pairwise.truncation=6.031085968017578", "pairwise.discount=0.05518868938088417",
	"pretrain_epochs=10", "pretrain_rate=2e-4", "batch=4", "weight_decay=0", "tune=false",
}

// retiredStarts returns the stage 1 runs of a comparison that started from a former built-in model, with their settings.
func retiredStarts(folder string) (runs []run.Folder, settings []run.Settings) {
	for _, f := range slices.DeleteFunc(storedRuns(folder, "stage1-*"), func(f run.Folder) bool { return !isFormer(f) }) {
		if s, err := f.Settings(); err == nil && wasBuiltIn(s.Init) {
			runs, settings = append(runs, f), append(settings, s)
		}
	}
	return runs, settings
}

// Resuming adds to the changes the defaults with which the comparison in a folder began, if there is one:
// those of its preset, and those of a former built-in model.
func Resuming(folder string, changes []run.Change) []run.Change {
	changes = append(slices.Clone(changes), presetsOf(folder))
	_, stored := retiredStarts(folder)
	if len(stored) == 0 {
		return changes
	}
	network, _ := stored[0].ChosenNetwork() // the settings have been checked
	former := []run.Change{run.FromNetwork(network)}
	if _, isPyramid := network.(stereo.Pyramid); isPyramid {
		for _, assignment := range retiredPyramid {
			former = append(former, run.FromText(assignment))
		}
	}
	former = append(former, changes...)
	var start string
	peek := func(s *run.Settings) error { start = s.Init; return nil }
	if _, _ = run.NewSettings(append(slices.Clone(former), peek)...); !wasBuiltIn(start) { // the caller meets any error again
		return changes
	}
	return former
}

// lacksStart reports whether a variant goes on from a former built-in model.
func (e *experiment) lacksStart(v *variant) bool {
	if !wasBuiltIn(v.Settings.Init) {
		return false
	}
	runs, _ := retiredStarts(e.folder)
	return len(runs) > 0
}

// storedStage1 finds a run by its settings, since its name depends on the model that is gone. Its checkpoint vouches for the data.
func (e *experiment) storedStage1(s run.Settings) (string, error) {
	runs, settings := retiredStarts(e.folder)
	for i, f := range runs {
		_, err := os.Lstat(filepath.Join(string(f), "checkpoint.safetensors"))
		if !errors.Is(err, os.ErrNotExist) && slices.Equal(hashed(settings[i]), hashed(s)) {
			name, err := filepath.Rel(e.folder, string(f))
			return filepath.ToSlash(name), err
		}
	}
	return "", fmt.Errorf("%s began with a former built-in model, and has no stage 1 for these settings and seed %d: "+
		"give that model's file from release 3b1cb70 as `init`, or choose another `out`", e.folder, s.Seed)
}
