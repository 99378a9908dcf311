package run

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/corpus"
	"github.com/liftcrf/liftcrf/internal/fields"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/tomlfile"
	"github.com/liftcrf/liftcrf/internal/usage"
	"github.com/liftcrf/liftcrf/memory"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/stereo"
)

// settingsVersion is the format of config.toml. Version 1 wrote memory as 4 GB if it was not given, and limited only one CRF by it.
const settingsVersion = 2

// Settings are all that it takes to repeat a run, which stores them as config.toml. Make them with [NewSettings].
// Labels may be 0, which stands for enough for the training truth.
//
// Levels and objectives of your own are code, which no file stores. Give the same ones when you resume.
type Settings struct {
	Version int    `toml:"version"`
	Preset  string `toml:"preset" comment:"pyramid, fast, paper or lift-paper; it gives whatever this file leaves out"`
	Init    string `toml:"init" comment:"a model to start from"`                                                     // a name for [stereo.Open]
	Adapt   bool   `toml:"adapt,omitempty" comment:"train on labels from the model to start from, and not on truth"` // see [Adapting]
	corpus.Settings
	Memory memory.Bytes `toml:"memory" comment:"the most that the process may take, apart from the cache; 0 limits only one CRF, to 4 GB"`
	Cache  memory.Bytes `toml:"cache" comment:"the most that decoded pairs may take"`
	stereo.Config
}

// A Change sets some settings, and leaves the others alone. It may be called more than once.
type Change = func(*Settings) error

// FromPreset takes the defaults from one of [stereo.Preset].
func FromPreset(name string) Change { return func(s *Settings) error { s.Preset = name; return nil } }

// FromModel starts from the weights of a model, which [stereo.Open] finds. Its network and pairwise term become the defaults.
func FromModel(name string) Change { return func(s *Settings) error { s.Init = name; return nil } }

// FromData trains on the data sets at the paths, in place of the built-in scenes.
func FromData(paths ...string) Change { return func(s *Settings) error { s.Data = paths; return nil } }

// FromFile takes the settings that a TOML file names, such as a run's config.toml.
func FromFile(path string) Change {
	read := sync.OnceValues(func() (string, error) { return fileio.ReadText(path) }) // a pipe can be read only once
	return func(s *Settings) error {
		text, err := read()
		if err != nil {
			return err
		}
		s.Version = 0
		if err := tomlfile.Decode(text, settingsVersion, s); err != nil {
			return usage.Errorf("%s: %w", path, err)
		}
		if s.Version == 1 && s.Memory == memory.Default {
			s.Memory = 0
		}
		if s.Version < 2 && s.Preset == "" { // the default when the file was written
			s.Preset = "fast"
		}
		s.Version = settingsVersion
		return nil
	}
}

// NewSettings applies the changes in turn to the defaults, and checks the result.
// The defaults depend on the preset, the data and the model that the changes name. Any other field may also be set later.
func NewSettings(changes ...Change) (Settings, error) {
	s, err := applyToDefaults(changes...)
	if err != nil {
		return s, err
	}
	return s, s.Check()
}

func applyToDefaults(changes ...Change) (Settings, error) {
	var asked Settings
	asked.Pairwise.Weight = math.NaN() // tells a weight of 0 from none
	if err := asked.apply(changes); err != nil {
		return asked, err
	}
	s, err := defaults(asked)
	if err == nil {
		err = s.apply(changes)
	}
	s.normalise()
	return s, err
}

func (s *Settings) apply(changes []Change) error {
	for _, change := range changes {
		if err := change(s); err != nil {
			return err
		}
	}
	return nil
}

func defaults(asked Settings) (s Settings, err error) {
	var start *stereo.Model
	design := asked.Design.Design
	switch { // a config that names its network no longer needs the model
	case design != nil:
	case len(asked.Network.Layers) > 0:
		design = nn.Architecture{Inputs: dataset.Channels}
	case asked.Init != "":
		if start, err = stereo.Open(asked.Init); err != nil {
			return s, err
		}
		design = start.Network.Design()
	}
	s = Settings{Preset: cmp.Or(asked.Preset, defaultPreset(asked, design)), Cache: 4e9, Settings: corpus.Settings{Val: "fifth"}}
	if s.Config, err = stereo.Preset(s.Preset); err != nil {
		return s, usage.Mark(err)
	}
	if len(asked.Data) == 0 {
		s.shortenForBuiltInScenes()
	}
	if chain, ok := design.(nn.Architecture); ok {
		s.Network, s.Design.Design = chain, nil
	} else if design != nil {
		s.Design.Design = design
	}
	if start != nil {
		s.Pairwise, s.EdgeNetwork = start.Pairwise, start.Edges != nil
		if _, strided := design.(stereo.Strided); strided {
			s.fineTune()
		}
	}
	if asked.Adapt {
		s.adaptDefaults()
	}
	s.Tune = s.Tune && math.IsNaN(asked.Pairwise.Weight) // a weight that is given is meant
	return s, nil
}

// defaultPreset returns the preset that suits a design, which is nil if the settings name none.
func defaultPreset(asked Settings, design nn.Design) string {
	if _, strided := design.(stereo.Strided); strided || design == nil && !asked.IdentityStart && asked.Network.Inputs == 0 {
		return "pyramid"
	}
	return "fast"
}

// shortenForBuiltInScenes makes a first try take about a minute.
func (s *Settings) shortenForBuiltInScenes() {
	s.Crop, s.PretrainEpochs, s.Rate = stereo.Size{Width: 128, Height: 64}, 6, 4e-4
	s.Margin.Scale *= 0.4 // all their pixels have truth, where a fifth of KITTI's do
}

// fineTune keeps what a trained pyramid knows. It learns briefly and slowly, and its pairwise term stays as it is.
func (s *Settings) fineTune() {
	s.PretrainEpochs, s.PretrainRate, s.Batch = 10, 2e-4, 4
	s.WeightDecay, s.Tune, s.Schedule = 0, false, nil
}

// normalise gives each name one spelling, and makes paths hold from any folder.
func (s *Settings) normalise() {
	s.Version, s.Data, s.Network.Layers = settingsVersion, slices.Clone(s.Data), slices.Clone(s.Network.Layers)
	for _, name := range []*string{&s.Preset, &s.Region, &s.Val, &s.Solver, &s.Optimiser} {
		*name = strings.ToLower(*name)
	}
	for i, layer := range s.Network.Layers {
		s.Network.Layers[i].Activation = nn.Activation(strings.ToLower(string(layer.Activation)))
	}
	if s.Init == stereo.BuiltIn && s.Design.Design == nil && len(s.Network.Layers) > 0 { // written when that model was a chain
		s.Init = stereo.BuiltIn1
	}
	for _, path := range s.paths() {
		if absolute, err := filepath.Abs(*path); err == nil && *path != "" {
			*path = absolute
		}
	}
}

// paths returns the settings that name files.
func (s *Settings) paths() []*string {
	paths := []*string{&s.TrainList, &s.ValList, &s.Calibration, &s.CalibrationRight}
	if stereo.FileOf(s.Init) != "" {
		paths = append(paths, &s.Init)
	}
	for i, path := range s.Data {
		if !corpus.IsProcedural(path) {
			paths = append(paths, &s.Data[i])
		}
	}
	return paths
}

// Check reports the settings that cannot work.
func (s Settings) Check() error {
	if s.Labels == 0 { // the data will decide
		s.Labels = 1
	}
	_, presetErr := stereo.Preset(s.Preset)
	_, designErr := s.Design.MarshalText() // it may not have been registered
	for _, path := range s.paths() {
		if !utf8.ValidString(*path) {
			return usage.Errorf("the path %q is not UTF-8, so %s cannot hold it: rename it, or give a link to it", *path, configFile)
		}
	}
	if s.Adapt && (s.Init == "" || !slices.ContainsFunc(s.Data, isRecorded)) {
		return usage.Errorf("adapting needs a model to start from, and your own pairs as --data")
	}
	if s.Pruner != nil {
		return usage.Errorf("a run fits its own pruner: leave Pruner nil")
	}
	if err := errors.Join(presetErr, s.Settings.Check(), s.Config.Check()); err != nil {
		return usage.Mark(err)
	}
	return usage.Mark(designErr)
}

// differenceFrom names the first setting that would make s train otherwise than stored.
// Files may move and limits change: a run knows its pairs by their content.
func (s Settings) differenceFrom(stored Settings) error {
	s.Data, s.TrainList, s.ValList, s.Memory, s.Cache = stored.Data, stored.TrainList, stored.ValList, stored.Memory, stored.Cache
	s.Calibration, s.CalibrationRight = stored.Calibration, stored.CalibrationRight
	if has, asked := fields.Difference(stored, s); has != asked {
		return fmt.Errorf("it has %s, and this call asks for %s", has, asked)
	}
	return nil
}
