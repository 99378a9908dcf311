package grid

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/trws"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// fewestTrials is how many pairs it takes to show that a way of solving is harmless. One or two may simply be easy.
const fewestTrials = 3

// chooseSolving tries the pruner and fewer iterations. Both can ruin a weak network, whose stiff edges do most of the work.
// A pruner fails where the network is unsure, and so does well on the training pairs. Only others can show that it is harmless.
func (k *Kind) chooseSolving(ctx context.Context, t *kind.Training) error {
	m := t.Model
	ways := []kind.Solving{ // the cheapest first
		{Solver: m.Solving.Solver, Iterations: trws.PredictionIterations, Level: "ground"},
		{Solver: m.Solving.Solver, Iterations: thoroughIterations, Level: "ground"},
		{Solver: m.Solving.Solver, Iterations: trws.PredictionIterations, Level: "unpruned"},
		thorough(m.Solving.Solver),
	}
	pairs := t.HeldOut
	if len(pairs) < fewestTrials {
		pairs, ways = t.Pairs, ways[2:]
	}
	wrong := make([][]float64, len(ways)) // the cells of each pair that has truth
	err := k.eachCRF(ctx, t, pairs, 8*k.stride, func(problem *crf.Model, truth *disparity.Map) error {
		if truth == nil || !slices.ContainsFunc(truth.Pix, disparity.Known) {
			return nil
		}
		for i, way := range ways {
			solver, err := newSolver(way, nil, m.Pruner)
			if err != nil {
				return err
			}
			solution, err := solver.Solve(ctx, problem, nil)
			if err != nil {
				return err
			}
			wrong[i] = append(wrong[i], k.wrongCells(solution.Labelling, truth))
		}
		return nil
	})
	if err != nil {
		return err
	}
	last := len(ways) - 1
	m.Solving = ways[last]
	if i := slices.IndexFunc(wrong, func(cells []float64) bool { return harmless(cells, wrong[last]) }); i >= 0 {
		m.Solving = ways[i]
	}
	return nil
}

// wrongCells counts those that are off by more than 3 pixels.
func (k *Kind) wrongCells(x crf.Labelling, truth *disparity.Map) (count float64) {
	for node, d := range truth.Pix {
		if math.Abs(float64(float32(x[node])-d))*float64(k.stride) > 3 {
			count++
		}
	}
	return count
}

// harmless reports whether the errors on some pairs show, by Student's paired test, that a way of solving is hardly worse than the reference.
func harmless(wrong, reference []float64) bool {
	const tolerance, confidence = 0.03, 0.95 // the tolerance is a share of the reference's errors
	if len(wrong) < fewestTrials {
		return false
	}
	pairs := float64(len(wrong))
	excess, deviation := stat.MeanStdDev(floats.SubTo(make([]float64, len(wrong)), wrong, reference), nil)
	quantile := distuv.StudentsT{Sigma: 1, Nu: pairs - 1}.Quantile(confidence)
	return excess+quantile*stat.StdErr(deviation, pairs) <= tolerance*stat.Mean(reference, nil)
}
