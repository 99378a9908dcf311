package cascade

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/procedural"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// A model stores its [nn.Network.Calibrate] under one of these names. With the first, it predicts in integers by default.
const (
	lossless = "int8"
	lossy    = "int8.lossy"
)

func calibrationOf(m *kind.Model) []float32 {
	if own, found := m.Numbers[lossless]; found {
		return own
	}
	return m.Numbers[lossy]
}

// arithmeticOf returns the one in effect. A calibration holds only until the weights change.
func arithmeticOf(m *kind.Model, s kind.Inference) (nn.Arithmetic, error) {
	onCPU := s.Device == "" || s.Device == "cpu"
	switch {
	case s.Arithmetic == nn.Int8 && !onCPU:
		return "", errors.New("the `arithmetic` int8 runs only on the `device` cpu")
	case s.Arithmetic == "" && onCPU && m.Network.InIntegers(m.Numbers[lossless]) != nil:
		return nn.Int8, nil
	case s.Arithmetic == nn.Int8 && m.Network.InIntegers(calibrationOf(m)) == nil:
		return "", errors.New("the `arithmetic` int8 needs the calibration that a cascade gets at the end of its run, and this one has none")
	}
	return s.Arithmetic, nil
}

// inIntegers returns the same network for one pair after another, since that keeps its passes and its memory.
func (c *cascade) inIntegers(m *kind.Model) *nn.Network {
	if own := calibrationOf(m); !slices.Equal(own, c.calibration) {
		c.integers, c.calibration = m.Network.InIntegers(own), own
	}
	return c.integers
}

// Fit calibrates the network on some training crops and rendered scenes, and compares both arithmetics on more crops.
func (*cascade) Fit(ctx context.Context, t *kind.Training) error {
	const count = 64
	if t.Model.Solving.Level == "unpruned" { // its time is not in the convolutions
		return nil
	}
	crops, err := t.FittingCrops(count, min(t.Model.Labels, usualLabels), dataset.Augmentation.Window)
	if err != nil || len(crops) == 0 {
		return err
	}
	inputOf := func(crop *dataset.Crop) nn.Input {
		return input(crop, searchIn(t, crop), t.Model.Solving.Level, t.Model.Pairwise.Weight)
	}
	var own, rendered []nn.Input
	for i := 0; i < len(crops); i += 4 {
		own = append(own, inputOf(crops[i]))
	}
	for seed := range uint64(4) { // small or plain crops would give ranges that clip other pairs
		scene := procedural.New(1, 1, dataset.Options{}).Entries[0].Draw(256, 96, usualLabels/2, seed)
		rendered = append(rendered, inputOf(scene.Crop(scene.Left.Bounds(), 1)))
	}
	calibration, err := t.Model.Network.Calibrate(ctx, [][]nn.Input{own, rendered}, disparityHead, confidenceHead)
	if err != nil {
		return err
	}
	before, err := meanError(ctx, t, t.Model.Network, crops, t.Model.Pairwise.Weight)
	if err != nil {
		return err
	}
	after, err := meanError(ctx, t, t.Model.Network.InIntegers(calibration), crops, t.Model.Pairwise.Weight)
	const chance = 0.02         // rounding moves the error by up to this share, either way
	const leastPixels = 64 * 64 // smaller crops show too little of what whole pairs lose
	name := lossy
	if after-before <= chance*min(before, worstError-before) && crops[0].Width*crops[0].Height >= leastPixels { // a poor model has little accuracy to lose
		name = lossless
	}
	t.Model.Numbers = map[string][]float32{name: calibration}
	return err
}

// worstError is the most that one counts, in pixels.
const worstError = 3

// meanError returns that of a network on some crops.
func meanError(ctx context.Context, t *kind.Training, network *nn.Network, crops []*dataset.Crop, weight float64) (float64, error) {
	sum, pixels := 0.0, 0
	for _, crop := range crops {
		s := searchIn(t, crop)
		p, err := predict(ctx, network, input(crop, s, t.Model.Solving.Level, weight))
		if err != nil {
			return 0, err
		}
		for i, d := range crop.Truth.Pix {
			if s.holds(d) {
				sum += min(math.Abs(float64(p.Disparity.Pix[i]-d)), worstError)
				pixels++
			}
		}
	}
	return sum / float64(max(pixels, 1)), nil
}
