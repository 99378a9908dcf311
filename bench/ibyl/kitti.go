package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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

	// referenceIterations of unpruned TRW-S give the best energy. Alpha-expansion ends above it.
	referenceIterations = 30
)

// A race is the solvers on KITTI. They keep their memory from pair to pair, as they do in training.
type race struct {
	unpruned *trws.Solver
	pruned   *ibyl.Solver
}

func raceOnKITTI(ctx context.Context) error {
	if *modelFile == "" {
		return errors.New("give -model")
	}
	model, err := stereo.ReadFile(*modelFile)
	if err != nil {
		return err
	}
	model.Pairwise = stereo.Pairwise{Weight: 0.2, Truncation: 1}
	m, err := kittiCRF(ctx, model, *fitPair)
	if err != nil {
		return err
	}
	r := race{unpruned: &trws.Solver{Iterations: 10}, pruned: &ibyl.Solver{Base: &trws.Solver{Iterations: *iterations}}}
	if r.pruned.Pruner, err = ibyl.Fit(ctx, []*crf.Model{m}, r.unpruned, ibyl.Options{Lambda: *lambda, PosterFeatures: *poster}); err != nil {
		return err
	}
	fmt.Println("| pair | gap | active labels | pruned | TRW-S to a 1% gap | ratio |\n|---|--:|--:|--:|--:|--:|")
	for name := range strings.SplitSeq(*pairs, ",") {
		if m, err = kittiCRF(ctx, model, name); err != nil {
			return err
		}
		if err := r.printRow(ctx, name, m); err != nil {
			return err
		}
	}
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

// printRow measures a pair. The unpruned solver is stopped with hindsight, as soon as it is within
// the gap, while the pruned one runs to its end.
func (r *race) printRow(ctx context.Context, name string, m *crf.Model) error {
	reference, err := r.traceUnpruned(ctx, m, referenceIterations)
	if err != nil {
		return err
	}
	best := reference.Last().Energy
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
			return err
		}
		runtime.GC()
		began := time.Now()
		if result, err = r.pruned.Solve(ctx, m, nil); err != nil {
			return err
		}
		pruned = append(pruned, time.Since(began).Seconds())
		unpruned = append(unpruned, trace.SecondsTo(target))
	}
	gap, ours, direct := (result.Energy-best)/span, median(pruned), median(unpruned)
	fmt.Printf("| %s | %.2f%% | %.1f%% | %.3f s | %.3f s | %.1f |\n", name, 100*gap, 100*result.ActiveRatio, ours, direct, direct/ours)
	return nil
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
