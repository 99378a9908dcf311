package stereo

import (
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/trainer"
)

// PresetFor returns the name of the preset that suits a design.
func PresetFor(d nn.Design) string {
	if strideOf(d) > 1 {
		return "pyramid"
	}
	return "fast"
}

// FineTune changes a preset's settings into the defaults for training a model of the design further.
func FineTune(d nn.Design, c *trainer.Config) {
	if strideOf(d) > 1 {
		c.PretrainEpochs, c.PretrainRate, c.Batch = 10, 2e-4, 4
		c.WeightDecay, c.Tune, c.Schedule = 0, false, nil
	}
}

// Check reports the first value that cannot work.
func (p Pairwise) Check() error { return p.check() }
