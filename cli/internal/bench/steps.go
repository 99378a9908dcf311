package bench

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/dataset/corpus"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/run"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/trainer"
)

// The run that is timed. Only the last epoch of a level counts, since the first allocates and fits the pruner.
const (
	pairs          = 8
	pretrainEpochs = 8 // gives the solvers unaries that mean something
	epochs         = 2
)

// Training holds the seconds of a step at each level.
type Training struct {
	Preset     string        `json:"preset"`
	Crop       stereo.Size   `json:"crop"`
	Labels     int           `json:"labels"`
	Arithmetic nn.Arithmetic `json:"arithmetic"`
	Steps      []step        `json:"steps"`
}

type step struct {
	Level   string          `json:"level"`
	Seconds trainer.Seconds `json:"seconds"`
}

// timeSteps trains briefly on a few pairs.
func timeSteps(ctx context.Context, s run.Settings, observer run.Observer) (r Training, err error) {
	c, err := corpus.Open(s.Settings)
	if err != nil {
		return r, err
	}
	defer c.Close()
	c.Training.Entries, c.Validation.Entries = c.Training.Entries[:min(pairs, len(c.Training.Entries))], nil
	data, err := run.ReadData(ctx, c, s.Cache, observer)
	if err != nil {
		return r, err
	}
	if s, err = data.Complete(s); err != nil {
		return r, err
	}
	model, err := stereo.NewModel(s.Config)
	if err != nil {
		return r, err
	}
	if err := model.Network.SetDevice(s.Device); err != nil {
		return r, err
	}
	if s.Init != "" {
		start, err := stereo.Open(s.Init)
		if err != nil {
			return r, err
		}
		if err := model.Network.SetWeights(start.Network.Weights()); err != nil {
			return r, err
		}
	}
	config := shortened(s)
	task, err := data.Task(model, s)
	if err != nil {
		return r, err
	}
	t, err := trainer.New(task, config)
	if err != nil {
		return r, err
	}
	r = Training{Preset: s.Preset, Crop: s.Crop, Labels: s.Labels, Arithmetic: s.Arithmetic}
	if err := t.Run(ctx, nil); err != nil {
		return r, err
	}
	for _, e := range t.Log() {
		if e.Stage == 1 && e.Epoch == config.PretrainEpochs || e.Stage == 2 && e.Epoch%epochs == 0 {
			n := float64(e.Steps)
			r.Steps = append(r.Steps, step{e.Level, trainer.Seconds{
				Data: e.Seconds.Data / n, Network: e.Seconds.Network / n, Lifting: e.Seconds.Lifting / n, Inference: e.Seconds.Inference / n,
			}})
		}
	}
	return r, nil
}

// shortened returns the settings of a run that visits each phase briefly.
func shortened(s run.Settings) trainer.Config {
	c := s.Config.Config
	c.Tune, c.Retune = false, false // they are no part of a step
	c.PretrainEpochs, c.SamplesPerItem, c.Schedule = pretrainEpochs, 1, slices.Clone(c.Schedule)
	if s.Init != "" {
		c.PretrainEpochs, c.PretrainRate = epochs, c.Rate
	}
	for i, phase := range c.Schedule {
		c.Schedule[i] = schedules.Phase{Level: phase.Level, Solver: phase.Solver, Epochs: epochs}
	}
	return c
}

func (r *Training) table() string {
	var text strings.Builder
	crop, _ := r.Crop.MarshalText()
	fmt.Fprintf(&text, "step     preset %s, crop %s, %d labels, arithmetic %s\n\n", r.Preset, crop, r.Labels, r.Arithmetic)
	fmt.Fprintf(&text, "%-20s %9s %9s %9s %9s %9s\n", "milliseconds a step", "data", "network", "lifting", "inference", "total")
	for _, step := range r.Steps {
		s := step.Seconds
		fmt.Fprintf(&text, "%-20s %9.1f %9.1f %9.1f %9.1f %9.1f\n", step.Level, 1e3*s.Data, 1e3*s.Network, 1e3*s.Lifting, 1e3*s.Inference, 1e3*s.Training())
	}
	return text.String()
}
