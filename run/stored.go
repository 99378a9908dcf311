package run

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/liftcrf/liftcrf/dataset/corpus"
	"github.com/liftcrf/liftcrf/internal/fields"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/stereo"
)

// A config is the content of a run's config.toml.
type config struct {
	request  request
	settings Settings // not checked, since they may name levels that only another program has
}

func storedConfig(r request) (config, error) {
	if s := &r.values; s.Version <= formerVersion && s.Design.Design != nil { // these versions stored a chain's settings beside a design, and ignored them
		s.Network.Layers, s.IdentityStart = nil, false
	}
	s, err := resolve([]Change{r.change})
	if err == nil {
		err = s.scale()
	}
	s.Stored = r.values.Version > 0 && r.values.Version <= formerVersion
	return config{r, s}, err
}

// encode returns the text of config.toml. A run of an earlier release keeps that release's version, and with it its split and its scores.
func (s Settings) encode() (string, error) {
	if s.Stored {
		s.Version = formerVersion
	}
	text, err := toml.Marshal(s)
	return string(text), err
}

// A storedRun is what a folder holds. Its checkpoint is the record against which the other files are checked.
type storedRun struct {
	config
	checkpoint *nn.File // nil if there is none yet
	provenance provenance
	init       string // what the checkpoint calls the model that the run started from
	extensions int    // how many of them the checkpoint knows
	finished   bool
}

// read returns the folder's run. If it has neither a config.toml nor a checkpoint that holds one, the error is [fs.ErrNotExist].
func (f Folder) read() (r storedRun, err error) {
	if r.checkpoint, r.provenance, err = f.readCheckpoint(); err != nil {
		return r, err
	}
	if err := r.readConfig(f); err != nil {
		return r, err
	}
	return r, r.readModel(f)
}

func (r *storedRun) readConfig(f Folder) (err error) {
	path := f.path(configFile)
	if r.provenance.Config == "" {
		if _, err := os.Lstat(path); err != nil {
			return err
		}
		r.config, err = storedConfig(readConfig(path))
		r.init, r.extensions = r.settings.Init, len(r.settings.Extensions)
		return err
	}
	r.config, err = storedConfig(parseConfig(f.path(checkpointFile), r.provenance.Config))
	r.init, r.extensions = r.settings.Init, len(r.settings.Extensions)
	if err != nil || !f.has(configFile) {
		return err
	}
	const wayOut = "remove it to go on with the checkpoint's settings, or give it as `config` with another `out`"
	recorded := r.settings
	if r.config, err = storedConfig(readConfig(path)); err != nil {
		return fmt.Errorf("%s cannot be used (%v): %s", path, err, wayOut) //nolint:errorlint // a missing model must not pass for a missing run
	}
	if then, now := recorded.extendedLike(r.settings).difference(r.settings); then != now {
		return fmt.Errorf("%s was made with %s, and %s has %s: %s", f.path(checkpointFile), then, path, now, wayOut)
	}
	return nil
}

// readModel counts an empty file, as a crash of the file system may leave, as none.
// Any other that is not the checkpoint's is an error, so that it is never replaced.
func (r *storedRun) readModel(f Folder) error {
	if info, err := os.Lstat(f.Model()); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return nil
	}
	model, err := stereo.ReadFile(f.Model())
	if err != nil {
		return fmt.Errorf("%w; if you remove it, resuming the run writes it again", err)
	}
	if r.checkpoint != nil && !slices.Equal(model.Network.Weights(), r.checkpoint.Network.Weights()) {
		return f.foreignModel()
	}
	r.finished = true
	return nil
}

func (f Folder) foreignModel() error {
	return fmt.Errorf("%s is from before the end, or from another run than %s: move the model away, and resuming the run writes its own", f.path(checkpointFile), f.Model())
}

// Settings returns the stored settings with some changes, for resuming. If there are none, the error is [fs.ErrNotExist].
func (f Folder) Settings(changes ...Change) (Settings, error) {
	stored, err := f.read()
	if err != nil {
		return Settings{}, err
	}
	s, err := resolve(append([]Change{stored.request.change}, changes...))
	if err != nil {
		return s, err
	}
	if c := stored.request.values; s.Epochs > 0 && s.Epochs == c.allEpochs() && !s.origin.keepsStage1 { // stage 1 has been scaled already
		s.PretrainEpochs, s.origin.keepsStage1 = c.PretrainEpochs, true
		if len(c.Schedule) == 0 {
			s.Schedule = nil
		}
	}
	return s, s.Check()
}

// DataOf returns the data and the split of the first model that is a run, or a file in a run's folder.
// If none is, they are zero, which is the built-in scenes.
func DataOf(models ...string) (corpus.Settings, error) {
	for _, model := range models {
		dir, name := filepath.Split(stereo.FileOf(model))
		if f := Folder(dir); slices.Contains(runFiles, name) && f.has(configFile) {
			c, err := storedConfig(readConfig(f.path(configFile)))
			return c.settings.Settings, err
		}
	}
	return corpus.Settings{}, nil
}

// Origin returns the preset of the stored settings, and whether their split and their scores are an earlier release's.
// The preset is "" if they cannot be read.
func (f Folder) Origin() (preset string, former bool) {
	c, _ := storedConfig(readConfig(f.path(configFile)))
	return c.request.values.Preset, c.settings.Stored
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
	stored, err := f.read()
	if errors.Is(err, fs.ErrNotExist) {
		return f.writeSettings(s)
	} else if err != nil {
		return err
	}
	if has, asked := fields.Difference(stored.settings.Config, s.Config); has != asked {
		return fmt.Errorf("%s has %s, and not %s", f.path(configFile), has, asked)
	}
	if stored.settings.Stored != s.Stored {
		return fmt.Errorf("%s is of another release than the runs beside it, so its scores have another measure", f.path(configFile))
	}
	return f.writeSettings(s)
}

// comment matches a line of TOML with a comment, which is its first group.
var comment = regexp.MustCompile(`(?m)^(?:[^#'"\n]|'[^'\n]*'|"[^"\n]*")*(#[^\r\n]*)`)

// writeSettings leaves a file alone that gives the same ones. Of any other, it keeps the user's comments.
func (f Folder) writeSettings(s Settings) error {
	if c, err := storedConfig(readConfig(f.path(configFile))); err == nil && slices.Equal(fields.Of(c.settings), fields.Of(s)) {
		return nil
	}
	text, err := s.encode()
	if err != nil {
		return err
	}
	former, _ := os.ReadFile(f.path(configFile)) // there may be none
	for _, match := range comment.FindAllStringSubmatch(string(former), -1) {
		if line := match[1] + "\n"; !strings.Contains(text, line) {
			text += line
		}
	}
	return fileio.WriteBytes(f.path(configFile), []byte(text))
}
