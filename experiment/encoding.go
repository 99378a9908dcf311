package experiment

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/dataset/corpus"
	"github.com/liftcrf/liftcrf/internal/fields"
	"github.com/liftcrf/liftcrf/run"
	"github.com/liftcrf/liftcrf/stereo"
)

// frozen gives the order in which settings enter the hash in a folder's name. Stored comparisons depend on it, so it never changes.
//
// A line with a value is written as it stands. To remove a setting whose default was not zero, write that default here.
// A new setting needs no line. It comes last, and only if it is not zero, so it must be zero in the presets that exist.
var frozen = []string{
	"version = 1", "preset", "memory = '0 B'", "cache = '0 B'",
	"labels", "crop", "arithmetic", "design", "identity_start", "edge_network",
	"seed", "batch", "crops_per_pair", "optimiser", "momentum", "weight_decay", "pretrain_epochs", "pretrain_rate",
	"tune", "retune", "schedule", "rate", "decay", "pairwise_rate", "validate_every", "solver", "iterations", "validation_solver",
	"pruning.lambda", "pruning.refit",
	"pairwise.weight", "pairwise.contrast", "pairwise.truncation", "pairwise.discount",
	"pairwise.diagonal", "pairwise.long_range", "pairwise.reach",
	"margin.scale", "margin.slack", "margin.limit",
	"augmentation.mirror", "augmentation.grey", "augmentation.warp", "augmentation.zoom", "augmentation.slant",
	"augmentation.jitter", "augmentation.stretch", "augmentation.shift", "augmentation.light", "augmentation.noise",
	"augmentation.colour", "augmentation.erase", "augmentation.paste", "augmentation.clip",
	"network.inputs",
	"network.layers.kernel", "network.layers.channels", "network.layers.dilation", "network.layers.activation",
}

// hashed returns the settings that a run's result depends on, apart from its data, its start, its limits and its device.
func hashed(s run.Settings) []fields.Field {
	s.Version, s.Settings, s.Init, s.Memory, s.Cache = 0, corpus.Settings{}, "", 0, 0
	s.Device = ""
	if s.Design.Design != nil { // the hash has the chain that the design replaces
		preset, _ := stereo.Preset(s.Preset) // it has been checked
		s.Network = preset.Network
	}
	return slices.DeleteFunc(fields.Of(s), func(f fields.Field) bool {
		return f.Zero && f.Path() != "crop" && f.Path() != "schedule"
	})
}

// encode writes settings as TOML without blank lines, whatever order they come in.
func encode(settings []fields.Field) string {
	rank := map[string]int{}
	settings = slices.Clone(settings)
	for k, line := range frozen {
		path, value, fixed := strings.Cut(line, " = ")
		rank[path] = k - len(frozen) // below the 0 of a new setting
		if fixed {
			dot := strings.LastIndex(path, ".")
			settings = append(settings, fields.Field{Table: path[:max(dot, 0)], Key: path[dot+1:], Value: value})
		}
	}
	slices.SortFunc(settings, func(a, b fields.Field) int {
		return cmp.Or(cmp.Compare(a.Item, b.Item), cmp.Compare(rank[a.Path()], rank[b.Path()]), cmp.Compare(a.Path(), b.Path()))
	})
	var text strings.Builder
	var last fields.Field
	for _, f := range settings {
		if f.Item != last.Item {
			fmt.Fprintf(&text, "[[%s]]\n", f.Table)
		} else if f.Table != last.Table {
			fmt.Fprintf(&text, "[%s]\n", f.Table)
		}
		fmt.Fprintf(&text, "%s = %s\n", f.Key, f.Value)
		last = f
	}
	return text.String()
}
