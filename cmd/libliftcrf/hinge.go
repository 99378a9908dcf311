//go:build capi

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/npz"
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
	Loss   *float64 // of a step that the caller has solved itself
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
	} else if err == nil && s.Loss != nil {
		h.Count(*s.Loss)
	}
	if err != nil {
		return err
	}
	next, err := h.MarshalBinary()
	a.text("state", string(next))
	a.text("schedule", s.Schedule.String())
	a.text("level", h.Level())
	a.number("margin_scale", cmp.Or(h.Margin(), s.Margin.Scale))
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
		if h.Level() == "clusters" && samples[k].Clusters == nil {
			return errors.New("the level clusters needs `clusters`, the cluster of each node")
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
	figures := func(name string, of func(trainer.Violation) float64) {
		var all []float64
		for _, v := range violations {
			all = append(all, of(v))
		}
		a.doubles(name, all, len(batch))
	}
	figures("loss", func(v trainer.Violation) float64 { return v.Loss })
	figures("margin", func(v trainer.Violation) float64 { return v.Margin })
	figures("known", func(v trainer.Violation) float64 { return float64(v.Known) })
	figures("clusters", func(v trainer.Violation) float64 { return float64(v.Result.Clusters) })
	figures("active_ratio", func(v trainer.Violation) float64 { return 100 * v.Result.ActiveRatio })
	figures("work", func(v trainer.Violation) float64 { return float64(v.Result.Work) })
	return nil
}

func (s hingeSettings) sample(arrays map[string]npz.Array) (sample *trainer.Sample, unaries []float32, err error) {
	truth, clusters, costs := arrays["truth"], arrays["clusters"], arrays["costs"]
	delete(arrays, "truth")
	delete(arrays, "clusters")
	delete(arrays, "costs")
	p, err := npz.Read(arrays, npz.Limit{Memory: s.Memory, Copies: 2}) // loss augmentation copies, as does fitting a pruner
	if err != nil {
		return nil, nil, err
	}
	shape := []int{p.Model.Nodes}
	if grid := p.Model.Grid; grid != (crf.Grid{}) {
		shape = []int{grid.Height, grid.Width}
	}
	values, err := valuesOf[float32]("truth", truth, shape...)
	if err == nil {
		sample, err = s.Margin.Sample(values, p.Model.Labels())
	}
	if err == nil && clusters.Type != "" {
		sample.Clusters, err = partitionOf(clusters, shape)
	}
	if err == nil && costs.Type != "" {
		err = giveCosts(sample, costs)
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

// partitionOf takes nodes with the same number as a cluster.
func partitionOf(clusters npz.Array, shape []int) (*crf.Partition, error) {
	names, err := valuesOf[float64]("clusters", clusters, shape...)
	p, numbers := new(crf.Partition), map[float64]int32{}
	for _, name := range names {
		if _, known := numbers[name]; !known {
			numbers[name] = int32(len(numbers))
		}
		p.Cluster = append(p.Cluster, numbers[name])
	}
	p.Clusters = len(numbers)
	return p, err
}

// giveCosts makes the margin of each label its scale times costs[truth, label].
func giveCosts(sample *trainer.Sample, costs npz.Array) error {
	labels, scale := sample.Input.Labels, float32(sample.MarginScale)
	table, err := valuesOf[float32]("costs", costs, labels, labels)
	if slices.ContainsFunc(table, func(cost float32) bool { return !(cost >= 0 && cost <= math.MaxFloat32) }) {
		return errors.New("costs must hold finite numbers that are not negative")
	}
	sample.Loss = func(node int, margins []float32) {
		for label, cost := range table[int(sample.Truth[node])*labels:][:labels] {
			margins[label] = scale * cost
		}
	}
	return err
}
