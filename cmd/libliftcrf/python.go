//go:build capi

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"unsafe"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/npz"
	"github.com/liftcrf/liftcrf/experiment"
	"github.com/liftcrf/liftcrf/ibyl/scenes"
	"github.com/liftcrf/liftcrf/internal/parallel"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/trainer"
)

type arraySet = map[string]npz.Array

// A pythonCall takes its request as JSON.
type pythonCall = func(ctx context.Context, a *answer, arrays arraySet, request []byte) error

// pythonCalls are those that only the Python package makes. It has checked the arrays' types and shapes, where a call does not.
var pythonCalls = map[string]pythonCall{
	"pin":           pinArray,
	"min-marginals": decoding(minMarginals),
	"fit pruner":    decoding(fitPruner),
	"compare":       decoding(compare),
	"load cascade":  decoding(loadCascade),
	"list cascade":  decoding(listCascade),
	"save cascade":  decoding(saveCascade),
	"open crops":    decoding(openCrops),
	"draw crop":     decoding(drawCrop),
}

func decoding[Request any](call func(context.Context, *answer, arraySet, Request) error) pythonCall {
	return func(ctx context.Context, a *answer, arrays arraySet, text []byte) error {
		var request Request
		if err := json.Unmarshal(text, &request); err != nil {
			return err
		}
		return call(ctx, a, arrays, request)
	}
}

// A pin keeps an array of a result in place after that is freed, until the pin's own handle is closed.
type pin struct{ runtime.Pinner }

func (p *pin) Close() error {
	p.Unpin()
	return nil
}

func pinArray(_ context.Context, a *answer, arrays arraySet, _ []byte) error { //nolint:unparam // it is a pythonCall
	p := new(pin)
	p.Pin(unsafe.SliceData(arrays["array"].Data))
	a.number("handle", float64(keep(p)))
	return nil
}

// minMarginals runs that op on a batch, forward or backward. It writes to the caller's arrays.
func minMarginals(_ context.Context, _ *answer, arrays arraySet, r struct{ Across bool }) error {
	shape := arrays["unary"].Shape
	parallel.For(shape[0], func(_, k int) {
		own := func(name string) []float32 {
			data := arrays[name].Data
			size := len(data) / 4 / shape[0]
			return unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/4)[k*size:][:size]
		}
		call := nn.Call{
			In: [][]float32{own("unary"), own("costs"), own("labels")}, Out: own("out"),
			DIn: [][]float32{own("d_unary"), own("d_costs")}, DOut: own("d_out"),
		}
		nn.MinMarginals(&call, [3]int(shape[1:]), r.Across)
	})
	return nil
}

type fitRequest struct {
	Problems int // the names of whose arrays start with "0/", "1/" and so on
	Path     string
	scenes.Fitting
}

func fitPruner(ctx context.Context, a *answer, arrays arraySet, r fitRequest) error {
	list := make([]scenes.Scene, r.Problems)
	for k := range list {
		own := arraySet{}
		for name, array := range arrays {
			if name, found := strings.CutPrefix(name, fmt.Sprint(k, "/")); found {
				own[name] = array
			}
		}
		p, err := npz.Read(own, npz.Limit{Copies: 1})
		if err != nil {
			return fmt.Errorf("problem %d: %w", k, err)
		}
		list[k] = scenes.Scene{Name: fmt.Sprint("problem ", k), Read: func(context.Context) (*crf.Model, error) { return p.Model, nil }}
	}
	fitted, err := scenes.Fit(ctx, list, r.Fitting, r.Path)
	if err == nil {
		a.warn(fitted.Warnings...)
	}
	return err
}

type compareRequest struct {
	Folder, Code string
	Design       experiment.Design
	Log          []trainer.Epoch // of the run that the last answer asked for
	Asked        string          // that answer's
}

var errUntrained = errors.New("the run has yet to be trained")

// compare answers with the next run that Python is to train, or else with the results. So Go never calls Python.
func compare(_ context.Context, a *answer, _ arraySet, r compareRequest) error {
	results, err := experiment.CompareOwn(r.Folder, r.Code, r.Design, func(s schedules.Schedule, seed uint64, tuned bool) ([]trainer.Epoch, error) {
		run, _ := json.Marshal([]any{s, seed, tuned}) // those can always be written
		if string(run) == r.Asked {
			return r.Log, nil
		}
		a.text("run", string(run))
		return nil, errUntrained
	})
	if errors.Is(err, errUntrained) {
		return nil
	} else if err != nil {
		return err
	}
	text, err := json.Marshal(results)
	a.text("results", string(text))
	a.text("table", results.String())
	return err
}
