package run

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/liftcrf/liftcrf/internal/fields"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/stereo"
)

// A Folder is the path at which a run keeps its files. Each is written whole or not at all.
// [stereo.Open] reads the model of a finished one.
type Folder string

const (
	configFile     = "config.toml"
	checkpointFile = "checkpoint.safetensors"
	logFile        = "log.jsonl"
	pictureFile    = "validation.png"
	eventsFile     = "events.out.tfevents.liftcrf"
	bestFile       = "best.safetensors"
	modelFile      = "model.safetensors" // written last, so it marks a finished run
)

var runFiles = []string{configFile, checkpointFile, logFile, pictureFile, eventsFile, bestFile, modelFile}

func (f Folder) path(name string) string { return filepath.Join(string(f), name) }

func (f Folder) has(name string) bool {
	_, err := os.Lstat(f.path(name))
	return err == nil
}

// Model returns the path of the model that the run leaves.
func (f Folder) Model() string { return f.path(modelFile) }

// HoldsRun reports whether the folder has any of a run's files.
func (f Folder) HoldsRun() bool { return slices.ContainsFunc(runFiles, f.has) }

// HoldsComparison reports whether the folder has a comparison's run of stage 1, whose name ends in a hash.
func (f Folder) HoldsComparison() bool {
	starts, _ := fs.Glob(os.DirFS(string(f)), "seed-*/stage1-"+strings.Repeat("[0-9a-f]", 8)) // the pattern is sound
	return len(starts) > 0
}

// Settings returns the stored settings with some changes, for resuming. If there are none, the error is [fs.ErrNotExist].
func (f Folder) Settings(changes ...Change) (Settings, error) {
	if _, err := os.Lstat(f.path(configFile)); err != nil {
		return Settings{}, err
	}
	stored := f.storedRequest()
	s, err := resolve(append([]Change{stored.change}, changes...))
	if err != nil {
		return s, err
	}
	if c := stored.values; s.Epochs > 0 && s.Epochs == c.allEpochs() && !s.origin.keepsStage1 { // stage 1 has been scaled already
		s.PretrainEpochs, s.origin.keepsStage1 = c.PretrainEpochs, true
		if len(c.Schedule) == 0 {
			s.Schedule = nil
		}
	}
	return s, s.Check()
}

// Preset returns that of the stored settings, or "" if they cannot be read.
func (f Folder) Preset() string { return f.storedRequest().values.Preset }

// storedSettings does not check them, since they may name levels that only another program has.
func (f Folder) storedSettings() (Settings, error) {
	s, err := resolve([]Change{f.storedRequest().change})
	if err == nil {
		err = s.scale()
	}
	return s, err
}

func (f Folder) storedRequest() request {
	r := readConfig(f.path(configFile))
	if s := &r.values; s.Version <= 2 && s.Design.Design != nil { // these versions stored a chain's settings beside a design, and ignored them
		s.Network.Layers, s.IdentityStart = nil, false
	}
	return r
}

// Prepare stores the settings of a run that is to be resumed later, perhaps by another process.
// A run that is there already takes the new paths and limits, but must agree in [stereo.Config].
func (f Folder) Prepare(s Settings, o Observer) error {
	if s.Labels == 0 {
		return errors.New("set Labels before a run is prepared")
	}
	if err := s.settle(); err != nil {
		return err
	}
	unlock, err := fileio.Lock(string(f), o.complete().Warn)
	if err != nil {
		return err
	}
	defer unlock()
	stored, err := f.storedSettings()
	if errors.Is(err, fs.ErrNotExist) {
		return f.writeSettings(s)
	} else if err != nil {
		return fmt.Errorf("reading %s: %w", f.path(configFile), err)
	}
	if has, asked := fields.Difference(stored.Config, s.Config); has != asked {
		return fmt.Errorf("%s has %s, and not %s", f.path(configFile), has, asked)
	}
	if slices.Equal(fields.Of(stored), fields.Of(s)) {
		return nil
	}
	return f.writeSettings(s)
}

func (f Folder) writeSettings(s Settings) error {
	if f.HoldsComparison() {
		return fmt.Errorf("%s holds a comparison: choose another `out`", f)
	}
	text, err := toml.Marshal(s)
	if err != nil {
		return err
	}
	return fileio.WriteBytes(f.path(configFile), text)
}

// hasModel reads the model, to be sure of it. An empty file, as a crash of the file system may leave, counts as none.
// Any other that cannot be read is an error, so that it is never replaced.
func (f Folder) hasModel() (bool, error) {
	if info, err := os.Lstat(f.path(modelFile)); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return false, nil
	}
	if _, err := stereo.ReadFile(f.path(modelFile)); err != nil {
		return false, fmt.Errorf("%w; if you remove it, resuming the run writes it again", err)
	}
	return true, nil
}
