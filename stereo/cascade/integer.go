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
	const count, measured, mostPixels = 64, 16, 1 << 20 // crops; the last two bound those that are kept to calibrate on

	if t.Model.Solving.Level == "unpruned" { // its time is not in the convolutions
		return nil
	}
	inputOf := func(crop *dataset.Crop) nn.Input {
		return input(crop, searchIn(t, crop), t.Model.Solving.Level, t.Model.Pairwise.Weight)
	}
	var own, rendered []nn.Input
	var pixels int
	for k := 0; k < measured && pixels < mostPixels; k++ {
		if crop, err := fittingCrop(t, k*count/measured, count); err != nil {
			return err
		} else if crop.Truth != nil {
			own, pixels = append(own, inputOf(crop)), pixels+crop.Width*crop.Height
		}
	}
	if own == nil {
		return nil
	}
	pixels /= len(own)
	for seed := range uint64(4) { // small or plain crops would give ranges that clip other pairs
		scene := procedural.New(1, 1, dataset.Options{}).Entries[0].Draw(256, 96, usualLabels/2, seed)
		rendered = append(rendered, inputOf(scene.Crop(scene.Left.Bounds(), 1)))
	}
	calibration, err := t.Model.Network.Calibrate(ctx, [][]nn.Input{own, rendered}, disparityHead, confidenceHead)
	if err != nil {
		return err
	}
	weight := t.Model.Pairwise.Weight
	means, err := meanErrors(ctx, t, count, variant{t.Model.Network, weight}, variant{t.Model.Network.InIntegers(calibration), weight})
	if err != nil {
		return err
	}
	before, after := means[0], means[1]
	const chance = 0.02         // rounding moves the error by up to this share, either way
	const leastPixels = 64 * 64 // smaller crops show too little of what whole pairs lose
	name := lossy
	if after-before <= chance*min(before, worstError-before) && pixels >= leastPixels { // a poor model has little accuracy to lose
		name = lossless
	}
	t.Model.Numbers = map[string][]float32{name: calibration}
	return nil
}

// worstError is the most that one counts, in pixels.
const worstError = 3

// fittingCrop returns the crop k of so many, which come from pairs all over the set. It may have no truth.
func fittingCrop(t *kind.Training, k, count int) (*dataset.Crop, error) {
	crop, _, err := t.Draw(k*len(t.Pairs)/count, uint64(k), min(t.Model.Labels, usualLabels), dataset.Augmentation.Window)
	return crop, err
}

// A variant is a network with a factor on its edges' costs.
type variant struct {
	network *nn.Network
	weight  float64
}

// meanErrors returns each variant's on so many crops. It keeps none of those, since they may be whole pairs.
func meanErrors(ctx context.Context, t *kind.Training, count int, variants ...variant) ([]float64, error) {
	means, pixels := make([]float64, len(variants)), make([]float64, len(variants))
	for k := range count {
		crop, err := fittingCrop(t, k, count)
		if err != nil {
			return nil, err
		} else if crop.Truth == nil {
			continue
		}
		s := searchIn(t, crop)
		for v, with := range variants {
			p, err := predict(ctx, with.network, input(crop, s, t.Model.Solving.Level, with.weight))
			if err != nil {
				return nil, err
			}
			for i, d := range crop.Truth.Pix {
				if s.holds(d) {
					means[v] += min(math.Abs(float64(p.Disparity.Pix[i]-d)), worstError)
					pixels[v]++
				}
			}
		}
	}
	for v := range means {
		means[v] /= max(pixels[v], 1)
	}
	return means, nil
}
