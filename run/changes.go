package run

import (
	"reflect"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/internal/fields"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/tomlfile"
	"github.com/liftcrf/liftcrf/internal/usage"
	"github.com/liftcrf/liftcrf/memory"
	"github.com/liftcrf/liftcrf/nn"
)

// A Change sets some settings, and leaves the others alone. Those that this package makes also choose the defaults.
// One of your own is called once, and sets fields just as you can after [NewSettings].
type Change = func(*Settings) error

// FromPreset takes the defaults from one of [stereo.PresetNames].
func FromPreset(name string) Change { return FromFields(Settings{Preset: name}, "preset") }

// FromModel starts from the weights of a model, which [stereo.Open] finds. Its network and pairwise term become the defaults.
func FromModel(name string) Change { return FromFields(Settings{Init: name}, "init") }

// FromData trains on the data sets at the paths, in place of the built-in scenes.
func FromData(paths ...string) Change {
	var s Settings
	s.Data = paths
	return FromFields(s, "data")
}

// FromNetwork trains a chain or a registered design. Without a preset, the defaults are those of its kind.
func FromNetwork(d nn.Design) Change {
	var s Settings
	s.SetNetwork(d)
	return FromFields(s, "design", "network.layers")
}

// FromFields takes those fields of s that have the keys in config.toml.
func FromFields(s Settings, keys ...string) Change { return request{values: s, keys: keys}.change }

// FromText sets what KEY=VALUE names. The key design.FIELD names a field of the design.
func FromText(assignment string) Change {
	var r request
	key, value, _ := strings.Cut(assignment, "=")
	key = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(key)), "-", "_")
	if field, inDesign := strings.CutPrefix(key, "design."); inDesign {
		r.designField, r.designValue = field, value
	} else if r.keys, r.err = tomlfile.Assign(assignment, &r.values); r.err != nil {
		r.err = usage.Errorf("%s: %w", assignment, r.err)
	}
	return r.change
}

// FromFile takes the settings that a TOML file names, such as a run's config.toml.
func FromFile(path string) Change { return readConfig(path).change }

// FromFormerPresets gives the presets of the runs that these settings join. They come before [stereo.DefaultPreset].
func FromFormerPresets(names ...string) Change { return request{formerPresets: names}.change }

// A request is a change as data.
type request struct {
	values Settings
	keys   []string // of the values that count
	err    error

	designField, designValue string

	file          bool
	filesPreset   string // the default when the file's format was new
	formerPresets []string
}

// defaultPresets has the default preset of each former version of config.toml. A file without a version gets today's.
var defaultPresets = map[int]string{1: "fast", 2: "pyramid"}

func readConfig(path string) request {
	text, err := fileio.ReadText(path)
	if err != nil {
		return request{err: err}
	}
	return parseConfig(path, text)
}

func parseConfig(path, text string) request {
	var err error
	r := request{file: true}
	if r.keys, err = tomlfile.DecodeKeys(text, settingsVersion, &r.values); err != nil {
		return request{err: usage.Errorf("%s: %w", path, err)}
	}
	if r.values.Version == 1 && r.values.Memory == memory.Default {
		r.values.Memory = 0
	}
	r.filesPreset = defaultPresets[r.values.Version]
	r.keys = slices.DeleteFunc(r.keys, func(key string) bool { return key == "version" })
	return r
}

// change is the [Change] that stands for a request. It hands the request to [requestOf], and applies it to any other settings.
func (r request) change(s *Settings) error {
	if s.origin.inquiry != nil {
		*s.origin.inquiry = r
		return nil
	}
	return r.apply(s)
}

// requestOf returns what a change asks for, if this package made it. It calls no other.
// All values of one method share its code, by which they are known.
func requestOf(change Change) (r request, ok bool) {
	code := func(c Change) uintptr { return reflect.ValueOf(c).Pointer() }
	switch code(change) {
	case code(Adapting):
		return request{values: Settings{Adapt: true}, keys: []string{"adapt"}}, true
	case code(r.change):
		err := change(&Settings{origin: origin{inquiry: &r}})
		return r, err == nil
	}
	return r, false
}

func (r request) has(key string) bool { return slices.Contains(r.keys, key) }

// network returns the one that the request gives, or nil.
func (r request) network() nn.Design {
	switch {
	case r.has("design") && r.values.Design.Design != nil:
		return r.values.Design.Design
	case r.has("network.layers") && len(r.values.Network.Layers) > 0:
		return r.values.Network
	}
	return nil
}

func (r request) apply(s *Settings) error {
	if r.err != nil {
		return r.err
	}
	if r.designField != "" {
		return usage.Mark(setDesignField(&s.Design, r.designField, r.designValue))
	}
	if r.has("design") && r.values.Design.Design != nil && len(r.values.Network.Layers) == 0 {
		s.SetNetwork(r.values.Design.Design)
	} else if r.values.Design.Design == nil && r.network() != nil {
		s.SetNetwork(nn.Architecture{Inputs: s.Network.Inputs, Layers: r.values.Network.Layers})
	}
	if !r.file {
		s.origin.given = append(s.origin.given, r.keys...)
	}
	if r.has("pretrain_epochs") {
		s.origin.keepsStage1 = !r.file || r.has("epochs")
		s.origin.pretrainEpochs = r.values.PretrainEpochs
	}
	if s.origin.tunesByDefault && (r.has("tune") || r.has("pairwise.weight")) { // tuning would replace the weight
		s.Tune, s.origin.tunesByDefault = false, false
	}
	return fields.Copy(s, r.values, r.keys)
}
