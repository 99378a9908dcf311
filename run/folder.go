package run

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A Folder is the path at which a run keeps its files. Each is written whole or not at all.
// [stereo.Open] reads its best validated model, also while it runs.
type Folder string

const (
	configFile     = "config.toml"
	checkpointFile = "checkpoint.safetensors"
	logFile        = "log.jsonl"
	pictureFile    = "validation.png"
	curvesFile     = "curves.png"
	rejectedFile   = "rejected.safetensors" // a model that adapting has made worse
	eventsFile     = "events.out.tfevents.liftcrf"
	bestFile       = "best.safetensors"
	modelFile      = "model.safetensors" // written last, so it marks a finished run
)

var runFiles = []string{configFile, checkpointFile, logFile, pictureFile, curvesFile, eventsFile, bestFile, rejectedFile, modelFile}

func (f Folder) path(name string) string { return filepath.Join(string(f), name) }

func (f Folder) has(name string) bool {
	_, err := os.Lstat(f.path(name))
	return err == nil
}

// Model returns the path of the run's last model.
func (f Folder) Model() string { return f.path(modelFile) }

// HoldsRun reports whether the folder has any of a run's files.
func (f Folder) HoldsRun() bool { return slices.ContainsFunc(runFiles, f.has) }

// hashPattern matches the end of the name of a comparison's run.
var hashPattern = "-" + strings.Repeat("[0-9a-f]", 8)

// HoldsComparison reports whether the folder has a comparison's run of stage 1.
func (f Folder) HoldsComparison() bool {
	starts, _ := fs.Glob(os.DirFS(string(f)), "seed-*/stage1"+hashPattern) // the pattern is sound
	return len(starts) > 0
}

// inComparison reports whether the folder is that of one of a comparison's runs.
func (f Folder) inComparison() bool {
	run, _ := filepath.Abs(string(f)) // without it, nothing matches
	seed := filepath.Dir(run)
	named, _ := path.Match("seed-*/*"+hashPattern, filepath.Base(seed)+"/"+filepath.Base(run))
	return named && Folder(filepath.Dir(seed)).HoldsComparison()
}
