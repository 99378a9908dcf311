//go:build capi

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/npz"
	"github.com/liftcrf/liftcrf/internal/npy"
	"github.com/liftcrf/liftcrf/memory"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/trainer"
)

type hingeSettings struct {
	trainer.HingeConfig
	Margin stereo.Margin
	Memory memory.Bytes
	Latent bool
}

// defaultHinge has the solver, pruning and rates of the preset fast, no lifting, and a margin for classes.
func defaultHinge() (hingeSettings, error) {
	fast, err := stereo.Preset("fast")
	return hingeSettings{
		HingeConfig: trainer.HingeConfig{Schedule: schedules.Schedule{{Level: "unpruned", Steps: 1}}, Rate: fast.Rate, Decay: fast.Decay, Solvers: fast.Solvers},
		Margin:      stereo.Margin{Scale: 1, Limit: 1},
	}, err
}

func (a *answer) hinge(ctx context.Context, batch []map[string]npz.Array, lines, state string) error {
	s, err := defaultHinge()
	if err := errors.Join(err, apply(lines, &s)); err != nil {
		return err
	}
	if _, err := s.Margin.Sample(nil, 0); err != nil { // a wrong margin is refused before the first batch
		return err
	}
	h, err := trainer.NewHinge(s.HingeConfig)
	if err == nil && state != "" {
		err = h.UnmarshalBinary([]byte(state))
	}
	if err == nil && len(batch) > 0 {
		err = a.step(ctx, h, s, batch)
	}
	if err != nil {
		return err
	}
	next, err := h.MarshalBinary()
	a.text("state", string(next))
	a.text("schedule", s.Schedule.String())
	a.text("level", h.Level())
	a.number("rate", h.Rate())
	a.number("done", map[bool]float64{true: 1}[h.Done()])
	return err
}

func (a *answer) step(ctx context.Context, h *trainer.Hinge, s hingeSettings, batch []map[string]npz.Array) error {
	samples, unaries := make([]*trainer.Sample, len(batch)), make([][]float32, len(batch))
	for k, arrays := range batch {
		var err error
		if samples[k], unaries[k], err = s.sample(arrays); err != nil {
			return fmt.Errorf("sample %d: %w", k, err)
		} else if len(samples[k].Truth) != len(samples[0].Truth) {
			return fmt.Errorf("sample %d has %d nodes, and sample 0 has %d", k, len(samples[k].Truth), len(samples[0].Truth))
		}
		samples[k].Name = fmt.Sprint("sample ", k)
	}
	violations, err := h.Step(ctx, samples, unaries, s.Latent)
	if err != nil {
		return err
	}
	nodes := len(samples[0].Truth)
	labellings := func(name string, of func(trainer.Violation) crf.Labelling) {
		all := make([]int32, len(batch)*nodes) // a sample without truth keeps label 0 throughout
		for k, v := range violations {
			copy(all[k*nodes:], of(v))
		}
		a.integers(name, all, len(batch), nodes)
	}
	labellings("solution", func(v trainer.Violation) crf.Labelling { return v.Solution })
	labellings("truth", func(v trainer.Violation) crf.Labelling { return v.Truth })
	if s.Latent {
		labellings("latent", func(v trainer.Violation) crf.Labelling { return v.Latent })
	}
	var losses, margins, known []float64
	for _, v := range violations {
		losses, margins, known = append(losses, v.Loss), append(margins, v.Margin), append(known, float64(v.Known))
	}
	a.doubles("loss", losses, len(batch))
	a.doubles("margin", margins, len(batch))
	a.doubles("known", known, len(batch))
	return nil
}

func (s hingeSettings) sample(arrays map[string]npz.Array) (sample *trainer.Sample, unaries []float32, err error) {
	truth := arrays["truth"]
	delete(arrays, "truth")
	p, err := npz.Read(arrays, npz.Limit{Memory: s.Memory, Copies: 2}) // loss augmentation copies, as does fitting a pruner
	if err != nil {
		return nil, nil, err
	}
	shape := npy.Shape{p.Model.Nodes}
	if grid := p.Model.Grid; grid != (crf.Grid{}) {
		shape = npy.Shape{grid.Height, grid.Width}
	}
	if !slices.Equal(truth.Shape, shape) {
		return nil, nil, fmt.Errorf("truth has the shape %v and must have %v", npy.Shape(truth.Shape), shape)
	}
	values, err := floats("truth", truth)
	if err == nil {
		sample, err = s.Margin.Sample(values, p.Model.Labels())
	}
	if err != nil {
		return nil, nil, err
	}
	sample.Model = func(unaries []float32) *crf.Model {
		m := *p.Model
		m.Unary = unaries
		return &m
	}
	return sample, p.Model.Unary, nil
}
