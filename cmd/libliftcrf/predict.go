//go:build capi

package main

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/liftcrf/liftcrf/camera"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/depth"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/predict"
	_ "github.com/liftcrf/liftcrf/stereo/pretrained" // the model built-in
	_ "github.com/liftcrf/liftcrf/stereo/synthetic"  // the model synthetic
)

type predictSettings struct {
	stereo.Inference
	camera.Settings
	Half          bool    `toml:"half"`
	Fine          bool    `toml:"fine"`
	Align         *bool   `toml:"align"`
	MinDisparity  int     `toml:"min_disparity"`
	MinConfidence float64 `toml:"min_confidence"`
	MaxDepth      float64 `toml:"max_depth"`
	DropEdges     bool    `toml:"drop_edges"`
	HintsAs       string  `toml:"hints_as"`
	Warn          bool    `toml:"warn"`
}

// A model is what a liftcrf_model stands for.
type model struct {
	session *predict.Session
	hintsAs string
	turn    chan struct{} // full during a call
	answer  *answer       // of that call
}

var (
	models     sync.Map // by handle
	lastHandle atomic.Uint64
)

func (a *answer) open(name, lines string) (handle uint64, err error) {
	stored, err := stereo.Open(cmp.Or(name, stereo.BuiltIn))
	if err != nil {
		return 0, err
	}
	s := predictSettings{Inference: stereo.DefaultInference(stored), Warn: true}
	if err := apply(lines, &s); err != nil {
		return 0, err
	}
	if err := s.SetScale(s.Half, s.Fine); err != nil {
		return 0, err
	}
	if warning := s.Arithmetic.Warning(); warning != "" {
		a.warn(warning)
	}
	m := &model{hintsAs: s.HintsAs, turn: make(chan struct{}, 1)}
	job := predict.Job{
		Capture: dataset.Capture{Settings: s.Settings, MinDisparity: s.MinDisparity, Align: s.Align},
		Filter:  depth.Filter{MinConfidence: s.MinConfidence, MaxDepth: s.MaxDepth, Edges: s.DropEdges},
	}
	if err := (dataset.Capture{Hints: dataset.Hints{Map: new(disparity.Map), As: s.HintsAs}}).Check(); err != nil {
		return 0, err
	}
	if s.Warn {
		job.Warn = func(message string) { m.answer.warn(message) }
	}
	if job.Predictor, err = s.Predictor(stored); err != nil {
		return 0, err
	}
	if m.session, err = job.Session(); err != nil {
		return 0, err
	}
	handle = lastHandle.Add(1)
	models.Store(handle, m)
	return handle, nil
}

func (a *answer) predict(ctx context.Context, handle uint64, left, right view, sparse *disparity.Map) error {
	stored, open := models.Load(handle)
	if !open {
		return errors.New("the model is not open")
	}
	m := stored.(*model)
	select {
	case <-ctx.Done():
		return ctx.Err()
	case m.turn <- struct{}{}:
		m.answer = a
		defer func() { m.answer = nil; <-m.turn }()
	}
	pair, err := pairOf(left, right)
	if err != nil {
		return err
	}
	var hints dataset.Hints
	if sparse != nil {
		hints = dataset.Hints{Map: sparse, As: m.hintsAs}
	}
	maps, err := m.session.Predict(ctx, pair, hints)
	a.addMap("disparity", maps.Disparity)
	a.addMap("confidence", maps.Confidence)
	a.addMap("depth", maps.Depth)
	return err
}
