package stereo

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/stereo/kind"
	"github.com/liftcrf/liftcrf/trainer"
)

// Config holds the settings of training.
type Config struct {
	Labels     int           `toml:"labels" comment:"disparities are 0 to labels-1"`
	Crop       Size          `toml:"crop" comment:"the size of a training sample: WxH, or full"`
	Arithmetic nn.Arithmetic `toml:"arithmetic" comment:"plain or float32"`

	// Set either Design or Network's layers; each replaces the preset's network. A design takes both images and has the head [nn.Scores], at the left one's size.
	Design nn.DesignSetting `toml:"design" comment:"a registered network and its settings, in place of [network]"`

	IdentityStart bool `toml:"identity_start" comment:"the inner layers start near the identity"`
	EdgeNetwork   bool `toml:"edge_network" comment:"a small network scales each edge's weight; a pairwise_rate implies it"`

	trainer.Config

	ValidationSolver string `toml:"validation_solver" comment:"the solver that the model stores, for validation and prediction; none means its kind's"`

	Pairwise     Pairwise             `toml:"pairwise" comment:"weight * exp(-contrast * |grey difference|^0.9) * min(|disparity difference| - discount, truncation)"`
	Margin       Margin               `toml:"margin" comment:"stage 2's loss: scale * min(max(|error| - slack, 0), limit)"`
	Augmentation dataset.Augmentation `toml:"augmentation"`
	Network      nn.Architecture      `toml:"network"`

	former nn.Design // what SetNetwork last set
}

// SetNetwork makes a chain or a registered design the network to train.
func (c *Config) SetNetwork(d nn.Design) {
	c.Design.Design, c.Network.Layers, c.former = d, nil, d
	if chain, ok := d.(nn.Architecture); ok {
		c.Design.Design, c.Network = nil, chain
		c.Network.Layers = slices.Clone(chain.Layers)
	}
}

// ChosenNetwork returns the network to train. If Design and Network both hold one, that which was there first gives way.
func (c Config) ChosenNetwork() (nn.Design, error) {
	chain := nn.Architecture{Inputs: c.Network.Inputs, Layers: slices.Clone(c.Network.Layers)}
	switch design := c.Design.Design; {
	case design == nil:
		return chain, nil
	case len(chain.Layers) == 0 || reflect.DeepEqual(c.former, chain):
		return design, nil
	case reflect.DeepEqual(c.former, design):
		return chain, nil
	}
	return c.Design.Design, errors.New("`design` and [network] both give a network: leave one out")
}

// design returns that of the network to train, once the settings have been checked.
func (c Config) design() nn.Design {
	d, _ := c.ChosenNetwork()
	return d
}

// checkNetwork also refuses a chain's settings beside another design.
func (c Config) checkNetwork() error {
	d, err := c.ChosenNetwork()
	if _, isChain := d.(nn.Architecture); isChain || err != nil {
		return cmp.Or(err, checkDesign(d))
	}
	if c.IdentityStart || c.Network.Inputs != 0 && c.Network.Inputs != dataset.Channels {
		return errors.New("`identity_start` and network.inputs are for a chain of layers, and this network is a `design`")
	}
	return nil
}

// Check reports the first setting that cannot work.
func (c Config) Check() error {
	var noSolver error
	if c.ValidationSolver != "" {
		_, noSolver = schedules.NewSolver(c.ValidationSolver, 0)
	}
	for _, err := range []error{c.Config.Check(), checkLabels(c.Labels), c.Pairwise.Check(), c.Margin.Check(), c.Augmentation.Check(), c.checkNetwork(), noSolver} {
		if err != nil {
			return err
		}
	}
	if c.Margin.Scale == 0 && slices.ContainsFunc(c.Schedule, func(p schedules.Phase) bool { return p.Margin > 0 }) {
		return errors.New("a phase has a margin of its own, so margin.scale cannot be 0")
	}
	return nil
}

func checkLabels(labels int) error {
	if labels < 1 || labels > kind.MaxLabels {
		return fmt.Errorf("labels is %d, and must be from 1 to %d", labels, kind.MaxLabels)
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
