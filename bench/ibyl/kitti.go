package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/liftcrf/liftcrf/bench/internal/peer"
	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/trws"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/ibyl"
	"github.com/liftcrf/liftcrf/stereo"
)

const (
	targetGap = 0.01

	// referenceIterations of unpruned TRW-S compete with the C++ solver for the best energy.
	referenceIterations = 30
)

// A race is the solvers on KITTI. Ours keep their memory from pair to pair, as they do in training.
type race struct {
	driver   peer.Driver
	unpruned *trws.Solver
	pruned   *ibyl.Solver
}

func raceOnKITTI(ctx context.Context, potts bool) error {
	if *modelFile == "" {
		return errors.New("give -model")
	}
	model, err := stereo.ReadFile(*modelFile)
	if err != nil {
		return err
	}
	if potts {
		model.Pairwise = stereo.Pairwise{Weight: 0.2, Truncation: 1}
	}
	r := race{unpruned: &trws.Solver{Iterations: 10}, pruned: &ibyl.Solver{Base: &trws.Solver{Iterations: *iterations}}}
	if !*noPeer {
		dir, err := os.MkdirTemp("", "peer")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if r.driver, err = peer.Build(ctx, dir); err != nil {
			return err
		}
	}
	m, err := kittiCRF(ctx, model, *fitPair)
	if err != nil {
		return err
	}
	if r.pruned.Pruner, err = ibyl.Fit(ctx, []*crf.Model{m}, r.unpruned, ibyl.Options{Lambda: *lambda, PosterFeatures: *poster}); err != nil {
		return err
	}

	fmt.Println("| pair | gap | active labels | pruned | TRW-S to a 1% gap | ratio | C++ to its end | ratio | C++ to a 1% gap |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|--:|--:|")
	const row = "| %s | %.2f%% | %.1f%% | %.3f s | %.3f s | %.1f | %.1f s | %.0f | %.1f s |\n"
	var columns [8][]float64
	for name := range strings.SplitSeq(*pairs, ",") {
		if m, err = kittiCRF(ctx, model, name); err != nil {
			return err
		}
		f, err := r.measure(ctx, m)
		if err != nil {
			return err
		}
		fmt.Printf(row, name, f[0], f[1], f[2], f[3], f[4], f[5], f[6], f[7])
		for k := range f {
			columns[k] = append(columns[k], f[k])
		}
	}
	of := func(k int) float64 { return median(columns[k]) }
	fmt.Printf(row, "median", of(0), of(1), of(2), of(3), of(4), of(5), of(6), of(7))
	return nil
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func kittiCRF(ctx context.Context, model *stereo.Model, name string) (*crf.Model, error) {
	folder, file := filepath.Join(*data, "kitti2015", "training"), name+"_10.png"
	pair, err := dataset.ReadPair(filepath.Join(folder, "image_2", file), filepath.Join(folder, "image_3", file))
	if err != nil {
		return nil, err
	}
	return model.CRF(ctx, pair)
}

// measure returns the columns of the table. The unpruned solver is stopped with hindsight, as soon as it is within
// the gap, while the pruned one runs to its end.
func (r *race) measure(ctx context.Context, m *crf.Model) (columns [8]float64, err error) {
	reference, err := r.traceUnpruned(ctx, m, referenceIterations)
	if err != nil {
		return columns, err
	}
	best, external := reference.Last().Energy, peer.Trace{{Seconds: math.NaN(), Energy: math.Inf(1)}}
	if r.driver != "" {
		if _, external, err = r.driver.Solve(ctx, m); err != nil {
			return columns, err
		}
		best = min(best, external.Last().Energy)
	}
	span := m.Energy(m.Cheapest()) - best
	target, needed := best+targetGap*span, 1
	for needed < len(reference) && reference[needed-1].Energy > target {
		needed++
	}

	var result crf.Result
	var pruned, unpruned []float64
	for range cmp.Or(*rounds, 5) {
		trace, err := r.traceUnpruned(ctx, m, needed)
		if err != nil {
			return columns, err
		}
		runtime.GC()
		began := time.Now()
		if result, err = r.pruned.Solve(ctx, m, nil); err != nil {
			return columns, err
		}
		pruned = append(pruned, time.Since(began).Seconds())
		unpruned = append(unpruned, trace.SecondsTo(target))
	}
	ours, direct, end := median(pruned), median(unpruned), external.Last().Seconds
	return [...]float64{100 * (result.Energy - best) / span, 100 * result.ActiveRatio, ours, direct, direct / ours, end, end / ours, external.SecondsTo(target)}, nil
}

func (r *race) traceUnpruned(ctx context.Context, m *crf.Model, iterations int) (trace peer.Trace, err error) {
	runtime.GC()
	began := time.Now()
	r.unpruned.Iterations, r.unpruned.Observe = iterations, func(p crf.Progress) {
		trace = append(trace, peer.Point{Seconds: time.Since(began).Seconds(), Energy: p.Energy})
	}
	_, err = r.unpruned.Solve(ctx, m, nil)
	return trace, err
}
