package main

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"slices"
	"time"

	"github.com/liftcrf/liftcrf/bench/internal/peer"
	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/expansion"
	"github.com/liftcrf/liftcrf/crf/fastpd"
	"github.com/liftcrf/liftcrf/crf/trws"
)

// A contender solves a model from nothing: its time includes checking the model and allocating its memory.
type contender struct {
	name  string
	solve func(context.Context, *crf.Model) (outcome, error)
}

type outcome struct {
	name  string
	trace peer.Trace
	bound float64 // -Inf if there is none
	bytes uint64  // all that it allocated, or 0 if that is not known
}

type observer = func(crf.Progress)

func newExpansion(o observer) crf.Solver { return &expansion.Solver{Observe: o} }

// contenders lists the baseline first. The next two make exactly the same moves, so they compare the max-flows alone.
func contenders(driver peer.Driver, iterations int) []contender {
	newFastPD := func(o observer) crf.Solver { return &fastpd.Solver{Observe: o} }
	newTRWS := func(o observer) crf.Solver { return &trws.Solver{Iterations: iterations, Observe: o} }
	newFast := func(o observer) crf.Solver { return &trws.Solver{Fast: true, Iterations: iterations, Observe: o} }
	return []contender{
		external("c++", driver.Solve),
		external("c++/same-moves", driver.SolveCommonestFirst),
		ours("expansion/same-moves", 1, newExpansion, (*crf.Model).Cheapest),
		ours("expansion", 1, newExpansion, nil),
		ours("fastpd", 1, newFastPD, nil),
		ours("trws", 1, newTRWS, nil),
		ours("fast-trws", 1, newFast, nil),
		ours("expansion/2-cores", 2, newExpansion, nil),
		ours("fastpd/2-cores", 2, newFastPD, nil),
		ours("trws/2-cores", 2, newTRWS, nil),
	}
}

func external(name string, solve func(context.Context, *crf.Model) (crf.Labelling, peer.Trace, error)) contender {
	return contender{name, func(ctx context.Context, m *crf.Model) (outcome, error) {
		x, trace, err := solve(ctx, m)
		if err == nil && math.Abs(m.Energy(x)-trace.Last().Energy) > 1e-9*math.Abs(m.Energy(x)) {
			err = fmt.Errorf("%s claims the energy %v, but its labelling has %v", name, trace.Last().Energy, m.Energy(x))
		}
		return outcome{name: name, trace: trace, bound: math.Inf(-1)}, err
	}}
}

func ours(name string, threads int, newSolver func(observer) crf.Solver, startOf func(*crf.Model) crf.Labelling) contender {
	return contender{name, func(ctx context.Context, m *crf.Model) (outcome, error) {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(threads))
		debug.FreeOSMemory() // so that it pays for its page faults, as the driver does
		o, before, began := outcome{name: name}, allocated(), time.Now()
		var start crf.Labelling
		if startOf != nil {
			start = startOf(m)
		}
		result, err := newSolver(func(p crf.Progress) {
			o.trace = append(o.trace, peer.Point{Seconds: time.Since(began).Seconds(), Energy: p.Energy})
		}).Solve(ctx, m, start)
		o.bound, o.bytes = result.LowerBound, allocated()-before
		return o, err
	}}
}

func allocated() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.TotalAlloc
}

// race runs the contenders in turn, several times over. Their energies repeat exactly, so each point of a trace
// gets the median of its times.
func race(ctx context.Context, m *crf.Model, field []contender, runs int) ([]outcome, error) {
	repeats := make([][]outcome, len(field))
	for range runs {
		for k, c := range field {
			o, err := c.solve(ctx, m)
			if err != nil {
				return nil, err
			}
			repeats[k] = append(repeats[k], o)
		}
	}
	var outcomes []outcome
	for _, all := range repeats {
		for k := range all[0].trace {
			var seconds []float64
			for _, o := range all {
				seconds = append(seconds, o.trace[k].Seconds)
			}
			slices.Sort(seconds)
			all[0].trace[k].Seconds = (seconds[runs/2] + seconds[(runs-1)/2]) / 2
		}
		outcomes = append(outcomes, all[0])
	}
	return outcomes, nil
}
