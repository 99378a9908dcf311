package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/stereo"
)

// cascadeGradients prints a cascade's loss and gradients at each of some levels, for left.ppm, right.ppm and truth.pfm.
func cascadeGradients(model string, levels []string) error {
	m, modelErr := stereo.Open(model)
	pair, pairErr := dataset.ReadPair("left.ppm", "right.ppm")
	truth, truthErr := disparity.ReadFile("truth.pfm")
	preset, presetErr := stereo.Preset("cascade")
	if err := errors.Join(modelErr, pairErr, truthErr, presetErr); err != nil {
		return err
	}
	pair.Truth = truth
	entry := &dataset.Entry{Read: func() (*dataset.Pair, error) { return pair, nil }}
	sample, err := (&stereo.Task{Predictor: stereo.NewPredictor(m), Margin: preset.Margin, Training: []*dataset.Entry{entry}}).Sample(0, 0)
	if err != nil {
		return err
	}
	for _, level := range levels {
		m.Network.ZeroGradient()
		losses, err := m.Network.Minimise(context.Background(), 1, sample.Within(level, preset.Margin.Scale).Input)
		if err != nil {
			return err
		}
		found := map[string]any{"loss": losses[0]}
		for _, p := range m.Network.Parameters() {
			found[p.Name] = p.Gradient
		}
		if err := json.NewEncoder(os.Stdout).Encode(found); err != nil {
			return err
		}
	}
	return nil
}
