package ibyl_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/solvertest"
	"github.com/liftcrf/liftcrf/crf/trws"
	"github.com/liftcrf/liftcrf/ibyl"
)

// scene returns a noisy matching problem whose answer is a few rectangles in front of a background.
func scene(seed uint64) *crf.Model {
	const labels = 24
	random := rand.New(rand.NewPCG(seed, 0))
	grid := crf.Grid{Width: 75, Height: 50}
	truth := make([]int, grid.Width*grid.Height)
	for range 8 {
		left, top, label := random.IntN(60), random.IntN(40), random.IntN(labels)
		for y := top; y < min(top+20, grid.Height); y++ {
			for x := left; x < min(left+25, grid.Width); x++ {
				truth[y*grid.Width+x] = label
			}
		}
	}
	m := &crf.Model{Nodes: len(truth), Grid: grid, Distance: crf.TruncatedLinear(labels, 2)}
	m.Edges = grid.Edges(func(_, _ int) float32 { return 0.2 + 0.2*random.Float32() })
	for _, right := range truth {
		for label := range labels {
			m.Unary = append(m.Unary, 0.5*float32(min(max(label-right, right-label), 2))+1.5*random.Float32())
		}
	}
	return m
}

func fit(t testing.TB, m *crf.Model, options ibyl.Options) *ibyl.Pruner {
	t.Helper()
	pruner, err := ibyl.Fit(t.Context(), []*crf.Model{m}, &trws.Solver{Iterations: 10}, options)
	if err != nil {
		t.Fatal(err)
	}
	return pruner
}

func solve(t *testing.T, solver crf.Solver, m *crf.Model) crf.Result {
	t.Helper()
	result, err := solver.Solve(t.Context(), m, nil)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestContract(t *testing.T) {
	pruner := fit(t, scene(1), ibyl.Options{})
	t.Run("pruning", func(t *testing.T) {
		solvertest.Run(t, func() crf.Solver { return &ibyl.Solver{Base: &trws.Solver{}, Pruner: pruner} }, solvertest.Promise{Gap: math.Inf(1)})
	})
	t.Run("no pruning", func(t *testing.T) {
		solvertest.Run(t, func() crf.Solver { return &ibyl.Solver{Base: &trws.Solver{}, Starter: &trws.Solver{Iterations: 1}} }, solvertest.Promise{Gap: 0.05})
	})
}

func TestPrunesAnUnseenSceneAtLittleCost(t *testing.T) {
	for _, name := range []string{"grid", "graph"} {
		training, m := scene(1), scene(2)
		if name == "graph" {
			training.Grid, m.Grid = crf.Grid{}, crf.Grid{}
		}
		base := &trws.Solver{Iterations: 10}
		full := solve(t, base, m)
		solver := &ibyl.Solver{Base: base, Pruner: fit(t, training, ibyl.Options{Lambda: 10})}
		pruned := solve(t, solver, m)
		gap := (pruned.Energy - full.Energy) / (m.Energy(m.Cheapest()) - full.Energy)
		if gap > 0.04 || pruned.ActiveRatio > 0.2 || pruned.Work >= full.Work {
			t.Errorf("%s: gap %.4f with %.3f of the labels and %d of %d work", name, gap, pruned.ActiveRatio, pruned.Work, full.Work)
		}
		if own, best, cheapest := solver.Pruned(pruned.Labelling), solver.Pruned(full.Labelling), solver.Pruned(m.Cheapest()); own != 0 || best > 0.05 || cheapest < 0.1 {
			t.Errorf("%s: pruned %v of its own labels, %v of the best and %v of the cheapest", name, own, best, cheapest)
		}
	}
}

// sizes records the number of nodes of each model that it solves.
type sizes struct {
	trws.Solver
	nodes []int
}

func (s *sizes) Solve(ctx context.Context, m *crf.Model, start crf.Labelling) (crf.Result, error) {
	s.nodes = append(s.nodes, m.Nodes)
	return s.Solver.Solve(ctx, m, start)
}

func TestBaseOnlyFinishesAfterAStarter(t *testing.T) {
	var base, starter sizes
	solve(t, &ibyl.Solver{Base: &base, Starter: &starter}, scene(1))
	if !slices.Equal(starter.nodes, []int{5 * 4, 10 * 7, 19 * 13, 38 * 25, 75 * 50}) || !slices.Equal(base.nodes, []int{75 * 50}) {
		t.Errorf("Starter solved %v and Base %v", starter.nodes, base.nodes)
	}
}

func TestLargerLambdaPrunesLess(t *testing.T) {
	var previous float64
	for _, lambda := range []float64{0.1, 1, 10, 100} {
		solver := &ibyl.Solver{Base: &trws.Solver{Iterations: 10}, Pruner: fit(t, scene(1), ibyl.Options{Lambda: lambda})}
		active := solve(t, solver, scene(2)).ActiveRatio
		if active <= previous {
			t.Errorf("λ = %v leaves %v of the labels, and a tenth of it left %v", lambda, active, previous)
		}
		previous = active
	}
}
