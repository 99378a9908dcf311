package stereo

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/trws"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/trainer"
)

// MaxLabels is the most disparities that a model may tell apart.
const MaxLabels = 4096

// Config holds the settings of training.
type Config struct {
	Labels     int           `toml:"labels" comment:"disparities are 0 to labels-1"`
	Crop       Size          `toml:"crop" comment:"the size of a training sample: WxH, or full"`
	Arithmetic nn.Arithmetic `toml:"arithmetic" comment:"plain, float32 or bfloat16"`

	// Design, if it is set, replaces Network. It takes both images and has the head [nn.Scores], at the left one's size.
	Design nn.DesignSetting `toml:"design" comment:"a registered network and its settings, in place of [network]"`

	IdentityStart bool `toml:"identity_start" comment:"the inner layers start near the identity"`
	EdgeNetwork   bool `toml:"edge_network" comment:"a small network scales each edge's weight; a pairwise_rate implies it"`

	trainer.Config

	ValidationSolver string `toml:"validation_solver" comment:"the solver that the model stores, for validation and prediction; none means its kind's"`

	Pairwise     Pairwise             `toml:"pairwise" comment:"weight * exp(-contrast * |grey difference|^0.9) * min(|disparity difference| - discount, truncation)"`
	Margin       Margin               `toml:"margin" comment:"stage 2's loss: scale * min(max(|error| - slack, 0), limit)"`
	Augmentation dataset.Augmentation `toml:"augmentation"`
	Network      nn.Architecture      `toml:"network"`
}

// design returns that of the network to train.
func (c Config) design() nn.Design {
	if c.Design.Design != nil {
		return c.Design.Design
	}
	return nn.Architecture{Inputs: c.Network.Inputs, Layers: slices.Clone(c.Network.Layers)}
}

// Validator returns the solver that validates.
func (c Config) Validator() (crf.Solver, error) {
	return schedules.NewSolver(cmp.Or(c.ValidationSolver, "trws"), trws.ValidationIterations)
}

// Preset returns the settings "pyramid", "fast", "paper" or "lift-paper".
// Their Labels are 0, and must be set to suit the data.
func Preset(name string) (Config, error) {
	c := Config{
		Crop: Size{384, 64}, Arithmetic: nn.Float32,
		Config: trainer.Config{
			Seed: 1, Batch: 1, SamplesPerItem: 2, Optimiser: "adam", Momentum: 0.9,
			PretrainEpochs: 48, PretrainRate: 2e-3, Decay: 0.1, ValidateEvery: 1,
			Solvers: schedules.Solvers{Solver: "trws", Iterations: trws.TrainingIterations, Pruning: schedules.Pruning{Lambda: 10, Refit: 64}},
		},
	}
	schedule := "refine"
	switch strings.ToLower(name) {
	case "pyramid":
		c.Design.Design, c.Network.Inputs = Pyramid{Features: []int{16, 32, 48, 64}, Aggregation: []int{16, 32, 48}}, dataset.Channels
		c.Crop, c.Batch, c.SamplesPerItem, c.PretrainEpochs = Size{384, 160}, 2, 8, 80
		c.Optimiser, c.PretrainRate, c.WeightDecay, c.Tune = "muon", 4e-3, 0.15, true
		c.Augmentation = dataset.Augmentation{
			Mirror: 0.5, Grey: 0.4, Warp: 1, Zoom: 0.35, Slant: 0.03, Jitter: 0.3, Stretch: 0.06, Shift: 0.15,
			Light: 0.25, Noise: 0.04, Colour: 0.15, Erase: 0.4, Paste: 0.6, Clip: 0.25,
		}
		c.Pairwise, c.Margin, c.Rate = Pairwise{Weight: 0.3, Contrast: 30, Truncation: 6}, Margin{Scale: 0.25, Limit: 3}, 2e-5
		c.Solver, c.Iterations, c.Pruning.Lambda, schedule = "fast-trws", 3, 3, "top1+connected:1,ground:1"
	case "fast":
		c.Network, c.Pairwise = nn.Fast(), Pairwise{Weight: 0.3, Contrast: 20, Truncation: 8}
		c.Margin, c.Rate = Margin{Scale: 0.15, Slack: 1, Limit: 3}, 1e-4
	case "lift-paper":
		schedule = "paper"
		fallthrough
	case "paper":
		c.Network, c.Pairwise = nn.Paper(), Pairwise{Weight: 0.2, Truncation: 1}
		c.Margin, c.Rate = Margin{Scale: 0.1, Limit: 3}, 6e-4
		c.SamplesPerItem, c.Solver, c.Iterations = 1, "expansion", 0
	default:
		return c, fmt.Errorf("there is no preset %q: choose pyramid, fast, paper or lift-paper", name)
	}
	var err error
	c.Schedule, err = schedules.Parse(schedule)
	return c, err
}

// Check reports the first setting that cannot work.
func (c Config) Check() error {
	_, noSolver := c.Validator()
	for _, err := range []error{c.Config.Check(), checkLabels(c.Labels), c.Pairwise.Check(), c.Augmentation.Check(), checkDesign(c.design()), noSolver} {
		if err != nil {
			return err
		}
	}
	if !usable(c.Margin.Scale, c.Margin.Slack, c.Margin.Limit) {
		return errors.New("the margin's scale, slack and limit must be numbers from 0 to a million")
	}
	if c.Margin.Scale == 0 && slices.ContainsFunc(c.Schedule, func(p schedules.Phase) bool { return p.Margin > 0 }) {
		return errors.New("a phase has a margin of its own, so margin.scale cannot be 0")
	}
	return nil
}

func checkLabels(labels int) error {
	if labels < 1 || labels > MaxLabels {
		return fmt.Errorf("labels is %d, and must be from 1 to %d", labels, MaxLabels)
	}
	return nil
}

// checkDesign refuses a chain that cannot read images. Other designs are checked when they are built.
func checkDesign(d nn.Design) error {
	a, isChain := d.(nn.Architecture)
	if !isChain {
		return nil
	}
	if a.Inputs != dataset.Channels {
		return fmt.Errorf("the network has %d inputs, but images have %d channels", a.Inputs, dataset.Channels)
	}
	return a.Check()
}

func usable(values ...float64) bool {
	for _, v := range values {
		if !(v >= 0 && v <= 1e6) {
			return false
		}
	}
	return true
}

// A Margin is the loss by which a wrong disparity should lose to the truth in stage 2:
//
//	Scale · min(max(|disparity - truth| - Slack, 0), Limit)
type Margin struct {
	Scale float64 `toml:"scale" comment:"the loss for each pixel of error"`
	Slack float64 `toml:"slack" comment:"errors up to this cost nothing"`
	Limit float64 `toml:"limit" comment:"the error beyond which the loss stays the same"`
}

// inLabels returns the same margin for errors that are counted in labels of stride pixels.
func (m Margin) inLabels(stride int) Margin {
	return Margin{m.Scale * float64(stride), m.Slack / float64(stride), m.Limit / float64(stride)}
}

// fill writes the margin of each label.
func (m Margin) fill(margins []float32, truth float64) {
	for d := range margins {
		margins[d] = float32(m.Scale * m.Limit)
	}
	reach := m.Slack + m.Limit
	for d := max(0, int(truth-reach)); d <= min(len(margins)-1, int(truth+reach)); d++ {
		margins[d] = float32(m.Scale * min(max(math.Abs(float64(d)-truth)-m.Slack, 0), m.Limit))
	}
}

// A Size is that of a crop. As text it is "WxH", or "full" for the zero Size, which stands for the whole pair.
type Size struct{ Width, Height int }

// MarshalText implements [encoding.TextMarshaler].
func (s Size) MarshalText() ([]byte, error) {
	if s == (Size{}) {
		return []byte("full"), nil
	}
	return fmt.Appendf(nil, "%dx%d", s.Width, s.Height), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Size) UnmarshalText(text []byte) error {
	width, height, _ := strings.Cut(strings.ToLower(string(text)), "x")
	s.Width, _ = strconv.Atoi(width) // 0 if it is no number
	s.Height, _ = strconv.Atoi(height)
	if min(s.Width, s.Height) < 1 && !strings.EqualFold(string(text), "full") {
		return fmt.Errorf("%q is not a size: write it like 384x64, or full", text)
	}
	return nil
}

// Within returns the size of a crop from a pair of the given size.
func (s Size) Within(width, height int) Size {
	if s.Width < 1 || s.Height < 1 {
		return Size{width, height}
	}
	return Size{min(s.Width, width), min(s.Height, height)}
}
