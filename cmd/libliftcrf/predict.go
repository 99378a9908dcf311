//go:build capi

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/liftcrf/liftcrf/camera"
	"github.com/liftcrf/liftcrf/crf/npz"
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
	Threads       *int    `toml:"threads"`
}

// A model is what a liftcrf_model stands for.
type model struct {
	session *predict.Session
	hintsAs string
	turn    chan struct{} // full during a call
	answer  *answer       // of that call
}

var (
	opened     sync.Map // models, sets of crops and pins, by handle
	lastHandle atomic.Uint64
)

func keep[T model | crops | pin](thing *T) (handle uint64) {
	handle = lastHandle.Add(1)
	opened.Store(handle, thing)
	return handle
}

// kept returns nil for a handle that is not open.
func kept[T model | crops](handle uint64) *T {
	stored, _ := opened.Load(handle)
	thing, _ := stored.(*T)
	return thing
}

func (a *answer) open(name, lines string, calibration map[string]npz.Array) (handle uint64, err error) {
	stored, err := stereo.Open(cmp.Or(name, stereo.BuiltIn))
	if err != nil {
		return 0, err
	}
	s := predictSettings{Inference: stereo.DefaultInference(stored), Warn: true}
	if err := apply(lines, &s); err != nil {
		return 0, err
	}
	if err := s.calibrate(calibration); err != nil {
		return 0, err
	}
	if s.Threads != nil {
		if err := a.setThreads(*s.Threads); err != nil {
			return 0, err
		}
	}
	if err := s.SetScale(s.Half, s.Fine); err != nil {
		return 0, err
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
	return keep(m), nil
}

// calibrate takes the arrays, if there are any, as it would the entries of OpenCV's file.
func (s *predictSettings) calibrate(arrays map[string]npz.Array) error {
	if len(arrays) == 0 {
		return nil
	}
	if s.Calibration != "" {
		return errors.New("give the calibration as a file or as arrays, but not both")
	}
	entries := map[string][]float64{}
	for name, array := range arrays {
		var err error
		if entries[name], err = valuesOf[float64](name, array, array.Shape...); err != nil {
			return err
		}
	}
	text, err := json.Marshal(entries)
	if err != nil {
		return errors.New("the calibration has a number that is not finite")
	}
	s.Calibration, s.Content = "the calibration", string(text)
	return nil
}

func (a *answer) predict(ctx context.Context, handle uint64, left, right view, sparse *disparity.Map) error {
	m := kept[model](handle)
	if m == nil {
		return errors.New("the model is not open")
	}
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
	if err == nil {
		a.addPrediction(maps)
	}
	return err
}

func (a *answer) addPrediction(p predict.Maps) {
	a.addMap("disparity", p.Disparity)
	a.addMap("confidence", p.Confidence)
	pixels := p.Image.Pix
	if p.Image.Channels == 1 {
		pixels = make([]byte, 0, len(pixels)*dataset.Channels)
		for _, grey := range p.Image.Pix {
			pixels = append(pixels, grey, grey, grey)
		}
	}
	a.bytes("image", pixels, p.Image.Height, p.Image.Width, dataset.Channels)
	if p.Depth == nil {
		return
	}
	c := p.Camera
	a.addMap("depth", p.Depth)
	a.singles("points", c.Points(p.Disparity), p.Depth.Height, p.Depth.Width, 3)
	a.doubles("camera", []float64{c.Focal, 0, c.CentreX, 0, cmp.Or(c.FocalY, c.Focal), c.CentreY, 0, 0, 1}, 3, 3)
	a.number("baseline", c.Baseline)
}
