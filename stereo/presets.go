package stereo

import (
	"fmt"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/stereo/cascade"
	"github.com/liftcrf/liftcrf/trainer"
)

// DefaultPreset serves when neither a preset nor a network is given.
const DefaultPreset = "cascade"

// A preset is a named set of defaults. Each of its functions changes what those before it have set.
// Stored comparisons are found by a hash of their settings, so a released preset keeps its values.
type preset struct {
	name     string
	schedule string
	set      func(*Config)
	short    func(*Config) // for the built-in scenes, on which a first try takes about a minute
	fineTune func(*Config) // for going on from a trained network of this preset's kind
}

var presets = []preset{
	{"cascade", "ground:72", cascadePreset, shortCascadeRun, cascadeFineTuning},
	{"pyramid", "top1+connected:1,ground:1", pyramidPreset, shortRun, gentleFineTuning},
	{"fast", "refine", fastPreset, shortRun, unchanged},
	{"paper", "refine", paperPreset, shortRun, unchanged},
	{"lift-paper", "paper", paperPreset, shortRun, unchanged},
}

func sharedDefaults() Config {
	return Config{
		Crop: Size{Width: 384, Height: 64}, Arithmetic: nn.Float32,
		Network: nn.Architecture{Inputs: dataset.Channels},
		Config: trainer.Config{
			Seed: 1, Batch: 1, SamplesPerItem: 2, Optimiser: "adam", Momentum: 0.9,
			PretrainEpochs: 48, PretrainRate: 2e-3, Decay: 0.1, ValidateEvery: 1,
			Solvers: schedules.Solvers{Solver: "trws", Iterations: 5, Pruning: schedules.Pruning{Lambda: 10, Refit: 64}},
		},
	}
}

func cascadePreset(c *Config) {
	c.SetNetwork(cascade.Design{Width: 16})
	c.Crop, c.Batch, c.SamplesPerItem, c.PretrainEpochs, c.ValidateEvery = Size{Width: 384, Height: 160}, 2, 8, 1, 5
	c.Optimiser, c.PretrainRate, c.Rate, c.Decay, c.WeightDecay = "muon", 4e-3, 5e-3, 0, 0.1
	c.GradientLimit = 3 // under most steps' norms, so that a few hard crops do not fill the momentum
	c.Augmentation = dataset.Augmentation{
		Mirror: 0.5, Grey: 0.4, Warp: 1, Zoom: 0.35, Slant: 0.03, Jitter: 0.3, Stretch: 0.06, Shift: 0.15,
		Light: 0.25, Noise: 0.04, Colour: 0.15, Erase: 0.4, Paste: 0.6, Clip: 0.25, Near: 0.1, Converge: 0.1, Cover: 0.04, Rim: 1.2, Scenes: 0.2,
	}
	c.Pairwise, c.Margin = Pairwise{Weight: 1}, Margin{Scale: 1.2, Limit: 2.5}
	c.Solver, c.Iterations, c.Pruning.Lambda = "fast-trws", 3, 3 // for the levels that it does not solve itself
}

func shortCascadeRun(c *Config) {
	c.Crop, c.Schedule = Size{Width: 128, Height: 64}, schedules.Schedule{{Level: "ground", Epochs: 25}}
	c.Augmentation.Scenes = 0
}

func cascadeFineTuning(c *Config) {
	c.PretrainEpochs, c.Schedule, c.Rate, c.Batch, c.WeightDecay = 0, schedules.Schedule{{Level: "ground", Epochs: 10}}, 3e-4, 4, 0
}

func pyramidPreset(c *Config) {
	c.SetNetwork(Pyramid{Features: []int{16, 32, 48, 64}, Aggregation: []int{16, 32, 48}})
	c.Crop, c.Batch, c.SamplesPerItem, c.PretrainEpochs = Size{Width: 384, Height: 160}, 2, 8, 80
	c.Optimiser, c.PretrainRate, c.WeightDecay, c.Tune = "muon", 4e-3, 0.15, true
	c.Augmentation = dataset.Augmentation{
		Mirror: 0.5, Grey: 0.4, Warp: 1, Zoom: 0.35, Slant: 0.03, Jitter: 0.3, Stretch: 0.06, Shift: 0.15,
		Light: 0.25, Noise: 0.04, Colour: 0.15, Erase: 0.4, Paste: 0.6, Clip: 0.25,
	}
	c.Pairwise = Pairwise{Weight: 0.3, Contrast: 30, Truncation: 6}
	c.Margin, c.Rate = Margin{Scale: 0.25, Limit: 3}, 2e-5
	c.Solver, c.Iterations, c.Pruning.Lambda = "fast-trws", 3, 3
}

func fastPreset(c *Config) {
	c.SetNetwork(nn.Fast())
	c.Pairwise = Pairwise{Weight: 0.3, Contrast: 20, Truncation: 8}
	c.Margin, c.Rate = Margin{Scale: 0.15, Slack: 1, Limit: 3}, 1e-4
}

func paperPreset(c *Config) {
	c.SetNetwork(nn.Paper())
	c.Pairwise = Pairwise{Weight: 0.2, Truncation: 1}
	c.Margin, c.Rate = Margin{Scale: 0.1, Limit: 3}, 6e-4
	c.SamplesPerItem, c.Solver, c.Iterations = 1, "expansion", 0
}

func shortRun(c *Config) {
	c.Crop, c.PretrainEpochs, c.Rate = Size{Width: 128, Height: 64}, 6, 4e-4
	c.Margin.Scale *= 0.4 // all their pixels have truth, where a fifth of KITTI's do
}

// gentleFineTuning keeps what a network knows. It learns briefly and slowly, and its pairwise term stays as it is.
func gentleFineTuning(c *Config) {
	c.PretrainEpochs, c.PretrainRate, c.Batch = 10, 2e-4, 4
	c.WeightDecay, c.Tune, c.Schedule = 0, false, nil
}

func unchanged(*Config) {}

// PresetNames lists the presets.
func PresetNames() (names []string) {
	for _, p := range presets {
		names = append(names, p.name)
	}
	return names
}

func findPreset(name string) (preset, error) {
	k := slices.Index(PresetNames(), strings.ToLower(name))
	if k < 0 {
		return preset{}, fmt.Errorf("there is no preset %q: choose one of %s", name, strings.Join(PresetNames(), ", "))
	}
	return presets[k], nil
}

// Preset returns the settings of one of [PresetNames]. Their Labels are 0, and must be set to suit the data.
func Preset(name string) (Config, error) { return Defaults(name, false, nil) }

// Defaults returns a preset's settings for a run, which may be on the built-in scenes, and may start from a model.
// That model gives the network and the pairwise term.
func Defaults(name string, builtInScenes bool, start *Model) (Config, error) {
	c := sharedDefaults()
	p, err := findPreset(name)
	if err != nil {
		return c, err
	}
	if c.Schedule, err = schedules.Parse(p.schedule); err != nil {
		return c, err
	}
	p.set(&c)
	if builtInScenes {
		p.short(&c)
	}
	if start == nil {
		return c, nil
	}
	c.SetNetwork(start.Network.Design())
	c.Pairwise, c.EdgeNetwork = start.Pairwise, start.Edges != nil
	if p, err = findPreset(PresetFor(start.Network.Design())); err != nil {
		return c, err
	}
	p.fineTune(&c)
	return c, nil
}
