package run

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/liftcrf/liftcrf/dataset/corpus"
	"github.com/liftcrf/liftcrf/internal/fields"
	"github.com/liftcrf/liftcrf/internal/usage"
	"github.com/liftcrf/liftcrf/memory"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/stereo"
)

// settingsVersion is the format of config.toml. Version 1 wrote memory as 4 GB if it was not given, and limited only one CRF by it.
// Up to version 2, a file that names no preset has another default; see [defaultPresets].
const settingsVersion = 3

// formerVersion is the last whose runs have the split of [corpus.Settings.Stored], and the scores of [bare].
const formerVersion = 2

// Settings are all that it takes to repeat a run, which stores them as config.toml. Make them with [NewSettings].
// Labels may be 0, which stands for enough for the training truth.
//
// Levels and objectives of your own are code, which no file stores. Give the same ones when you resume.
type Settings struct {
	Version int    `toml:"version"`
	Preset  string `toml:"preset" comment:"the named defaults that give whatever this file leaves out"`
	Init    string `toml:"init" comment:"a model to start from"`                                                     // a name for [stereo.Open]
	Adapt   bool   `toml:"adapt,omitempty" comment:"train on labels from the model to start from, and not on truth"` // see [Adapting]
	corpus.Settings
	Memory memory.Bytes `toml:"memory" comment:"the most that the process may take, apart from the cache; 0 limits only one CRF, to 4 GB"`
	Cache  memory.Bytes `toml:"cache" comment:"the most that decoded pairs may take"`
	Device nn.Device    `toml:"device,omitempty" comment:"cpu, cuda or opencl; :N picks a GPU"`

	// Epochs, if not 0, scales stage 1 and each phase of the schedule. A run stores the scaled lengths in its place.
	Epochs int `toml:"epochs,omitempty" comment:"scale stage 1 and the schedule's phases to so many epochs in all"`
	stereo.Config

	origin origin
}

// origin is what the fields of [Settings] do not show of how they came about.
type origin struct {
	preset         string  // that gave the defaults
	weight         float64 // the default pairwise weight
	tunesByDefault bool    // Tune is on, and nobody has asked for it
	pretrainEpochs int     // before any change of the caller's own
	keepsStage1    bool    // Epochs leaves PretrainEpochs as it is

	given []string // the keys that were named outside a file

	inquiry *request // see [requestOf]
}

// NewSettings applies the changes in turn to the defaults, and checks the result. The defaults depend on the preset,
// the network, the data and the model that this package's changes name. Any field but Preset may also be set later.
func NewSettings(changes ...Change) (Settings, error) {
	s, err := resolve(changes)
	if err != nil {
		return s, err
	}
	return s, s.Check()
}

func resolve(changes []Change) (Settings, error) {
	var asked basis
	changes = slices.Clone(changes)
	for k, change := range changes {
		if r, ok := requestOf(change); ok {
			if err := asked.add(r); err != nil {
				return Settings{}, err
			}
			changes[k] = r.apply
		}
	}
	start, err := asked.openStart()
	if err != nil {
		return Settings{}, err
	}
	s, err := asked.defaults(start)
	if err != nil {
		return s, usage.Mark(err)
	}
	for _, change := range changes {
		if err := change(&s); err != nil {
			return s, err
		}
	}
	s.normalise()
	return s, nil
}

// normalise leaves one network, gives each name one spelling, and makes paths hold from any folder.
func (s *Settings) normalise() {
	s.Version, s.Data = cmp.Or(s.Version, settingsVersion), slices.Clone(s.Data)
	s.Network.Layers = slices.Clone(s.Network.Layers)
	if network, err := s.ChosenNetwork(); err == nil { // Check reports the error
		s.SetNetwork(network)
	}
	for _, name := range []*string{&s.Preset, &s.Region, &s.Val, &s.Solver, &s.Optimiser} {
		*name = strings.ToLower(*name)
	}
	for i, layer := range s.Network.Layers {
		s.Network.Layers[i].Activation = nn.Activation(strings.ToLower(string(layer.Activation)))
	}
	if s.Adapt {
		s.Init = cmp.Or(s.Init, stereo.BuiltIn)
	}
	for _, path := range s.paths() {
		if absolute, err := filepath.Abs(*path); err == nil && *path != "" {
			*path = absolute
		}
	}
}

// settle normalises and checks the settings, and works out those that follow from others. What it leaves means just what it says.
func (s *Settings) settle() error {
	s.normalise()
	if err := s.Check(); err != nil {
		return err
	}
	if s.origin.tunesByDefault && s.Pairwise.Weight != s.origin.weight {
		s.Tune = false // tuning would replace a weight that was set
	}
	err := s.scale()
	s.origin = origin{preset: s.origin.preset}
	return usage.Mark(err)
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
	if from := s.origin.preset; presetErr == nil && from != "" && !strings.EqualFold(from, s.Preset) {
		return usage.Errorf("the settings have the defaults of the preset %s: give FromPreset(%q) to NewSettings, in place of setting Preset", from, s.Preset)
	}
	if s.Version != 0 && s.Version != settingsVersion {
		return usage.Errorf("version is the format of a file, and cannot be set")
	}
	_, designErr := s.Design.MarshalText() // it may not have been registered
	for _, path := range s.paths() {
		if !utf8.ValidString(*path) {
			return usage.Errorf("the path %q is not UTF-8, so %s cannot hold it: rename it, or give a link to it", *path, configFile)
		}
	}
	if s.Adapt && !slices.ContainsFunc(s.Data, isRecorded) {
		return usage.Errorf("adapting needs your own pairs as `data`")
	}
	if s.Pruner != nil {
		return usage.Errorf("a run fits its own pruner: leave Pruner nil")
	}
	if err := errors.Join(presetErr, s.Settings.Check(), s.Config.Check()); err != nil {
		return usage.Mark(err)
	}
	return usage.Mark(cmp.Or(designErr, s.checkSolvers(), s.scale()))
}

// difference returns the first setting by which two runs would train differently, as each has it. Both are empty if there is none.
// Files may move, and limits and the device change: a run knows its pairs and the model that it starts from by their content.
func (s Settings) difference(other Settings) (own, others string) {
	s.Data, s.TrainList, s.ValList, s.Memory, s.Cache = other.Data, other.TrainList, other.ValList, other.Memory, other.Cache
	s.Device = other.Device
	s.Calibration, s.CalibrationRight = other.Calibration, other.CalibrationRight
	if s.Init != "" && other.Init != "" {
		s.Init = other.Init
	}
	return fields.Difference(s, other)
}

// extendedLike returns the settings with those extensions that others have added to theirs.
func (s Settings) extendedLike(other Settings) Settings {
	if n := len(s.Extensions); n < len(other.Extensions) && slices.Equal(s.Extensions, other.Extensions[:n]) {
		s.Extensions = other.Extensions
	}
	return s
}
