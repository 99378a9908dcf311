package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/internal/fields"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/stereo"
)

// A basis is all that the defaults depend on.
type basis struct {
	given   Settings // zero where nothing was asked
	network nn.Design

	filesPreset   string
	formerPresets []string
}

func (b *basis) add(r request) error {
	if r.err != nil {
		return r.err
	}
	if network := r.network(); network != nil {
		b.network = network
	}
	b.filesPreset = cmp.Or(r.filesPreset, b.filesPreset)
	b.formerPresets = append(b.formerPresets, r.formerPresets...)
	return fields.Copy(&b.given, r.values, r.keys)
}

// init returns the name of the model to start from, or "".
func (b basis) init() string {
	if b.given.Adapt {
		return cmp.Or(b.given.Init, stereo.BuiltIn)
	}
	return b.given.Init
}

// openStart returns the model that the defaults depend on, or nil. Settings that give their network no longer need it.
func (b basis) openStart() (*stereo.Model, error) {
	if b.network != nil || b.init() == "" {
		return nil, nil
	}
	return stereo.Open(b.init())
}

// defaults returns the settings to which the changes apply. It reads no file.
func (b basis) defaults(start *stereo.Model) (s Settings, err error) {
	if start != nil {
		b.network = start.Network.Design()
	}
	if s.Preset, err = b.preset(); err != nil {
		return s, err
	}
	if s.Config, err = stereo.Defaults(s.Preset, len(b.given.Data) == 0, start); err != nil {
		return s, err
	}
	s.Cache, s.Val = 4e9, "fifth"
	if b.given.Adapt {
		s.adaptDefaults()
	}
	s.origin = origin{preset: s.Preset, tunesByDefault: s.Tune, weight: s.Pairwise.Weight, pretrainEpochs: s.PretrainEpochs}
	return s, nil
}

// preset returns the first of these: the one that is given, that of former runs, that of the network's kind, and the default.
func (b basis) preset() (string, error) {
	if b.given.Preset != "" {
		return b.given.Preset, nil
	}
	if b.network == nil && b.given.IdentityStart { // only a chain has that setting
		b.network = nn.Architecture{}
	}
	former, ofKind := slices.Clone(b.formerPresets), ""
	if b.network != nil {
		ofKind = stereo.PresetFor(b.network)
		former = slices.DeleteFunc(former, func(name string) bool { return kindOf(name) != ofKind })
	}
	switch {
	case len(former) == 1:
		return former[0], nil
	case len(former) > 1 && !slices.Contains(former, ofKind):
		return "", fmt.Errorf("the earlier runs have the presets %s: give `preset`", strings.Join(former, " and "))
	}
	return cmp.Or(ofKind, b.filesPreset, stereo.DefaultPreset), nil
}

// kindOf returns the preset that stands for the kind of a preset's network.
func kindOf(preset string) string {
	c, err := stereo.Preset(preset)
	if err != nil {
		return ""
	}
	network, _ := c.ChosenNetwork() // a preset has only one
	return stereo.PresetFor(network)
}
