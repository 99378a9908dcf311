package trws_test

import (
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/solvertest"
	"github.com/liftcrf/liftcrf/crf/trws"
	"github.com/liftcrf/liftcrf/internal/memtest"
)

func TestContract(t *testing.T) {
	solvertest.Run(t, func() crf.Solver { return &trws.Solver{} }, solvertest.Promise{Gap: 0.05})
}

func TestFastKeepsTheContract(t *testing.T) {
	solvertest.Run(t, func() crf.Solver { return &trws.Solver{Fast: true} }, solvertest.Promise{Gap: 0.05})
}

// The chains' optimum comes from dynamic programming, and their label counts reach each of the 16-bit kernels' paths.
func TestFastBoundIsValidAndClose(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, labels := range []int{2, 32, 60, 128, 260} {
		for _, limit := range []float32{1, 2.5, 20} {
			m := randomGrid(r, crf.Grid{Width: 30, Height: 1}, crf.TruncatedLinear(labels, limit))
			m.Unary[r.IntN(len(m.Unary))] = -1000
			least, result := viterbi(m), solve(t, &trws.Solver{Fast: true, Iterations: 1}, m)
			if margin := 30 * 1e-4 * float64(limit); result.LowerBound > least+1e-4 || result.LowerBound < least-margin || result.Energy > least+margin {
				t.Errorf("%d labels, limit %v: got %v to %v, and the optimum is %v", labels, limit, result.LowerBound, result.Energy, least)
			}
		}
	}
}

func TestFastNeedsFewerIterationsAndLessMemory(t *testing.T) {
	m := randomGrid(rand.New(rand.NewPCG(5, 6)), crf.Grid{Width: 96, Height: 64}, crf.Potts(128))
	var fast crf.Result
	memtest.Within(t, 5*len(m.Unary)+400<<10, func() { fast = solve(t, &trws.Solver{Fast: true, Iterations: 5}, m) }) // and the tables
	plain, final := solve(t, &trws.Solver{Iterations: 6}, m), solve(t, &trws.Solver{Iterations: 40}, m)
	if fast.Energy > plain.Energy || fast.LowerBound > final.LowerBound {
		t.Errorf("got %v to %v; 6 plain iterations reach %v, and 40 the bound %v", fast.LowerBound, fast.Energy, plain.Energy, final.LowerBound)
	}
}

func solve(t *testing.T, solver *trws.Solver, m *crf.Model) crf.Result {
	t.Helper()
	result, err := solver.Solve(t.Context(), m, nil)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// keepShare leaves each node one label for certain, and each other one with some probability.
func keepShare(r *rand.Rand, m *crf.Model, share float64) *crf.Model {
	active := &crf.Active{Start: []int64{0}}
	for range m.Nodes {
		certain := r.IntN(m.Labels())
		for label := range m.Labels() {
			if label == certain || r.Float64() < share {
				active.Labels = append(active.Labels, int32(label))
			}
		}
		active.Start = append(active.Start, int64(len(active.Labels)))
	}
	return m.Restrict(active)
}

// viterbi returns the least energy of a chain whose k-th edge joins nodes k and k+1, either way round.
func viterbi(m *crf.Model) float64 {
	var previous []int32
	var best []float64
	for i := range m.Nodes {
		labels, costs := m.Node(i)
		next := make([]float64, len(labels))
		for b, label := range labels {
			arrivals := []float64{0}
			if i > 0 {
				arrivals = slices.Clone(best)
			}
			for a, before := range previous {
				e, v := m.Edges[i-1], m.Distance.At(before, label)
				if int(e.From) == i {
					v = m.Distance.At(label, before)
				}
				arrivals[a] += float64(e.Weight * v)
			}
			next[b] = float64(costs[b]) + slices.Min(arrivals)
		}
		previous, best = labels, next
	}
	return slices.Min(best)
}

// One iteration solves a chain, so this tests every kind of message against dynamic programming.
func TestChainsAreSolvedExactly(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	byDifference := func(v func(d float32) float32) func(a, b int) float32 {
		return func(a, b int) float32 { return v(float32(max(a-b, b-a))) }
	}
	solver := &trws.Solver{Iterations: 1}
	for name, v := range map[string]func(a, b int) float32{
		"Potts":               byDifference(func(d float32) float32 { return min(d, 1) }),
		"truncated linear":    byDifference(func(d float32) float32 { return 0.1 * min(d, 7.5) }),
		"linear":              byDifference(func(d float32) float32 { return 0.03 * d }),
		"{0, P1, P2}":         byDifference(func(d float32) float32 { return []float32{0, 0.1, 1.1}[int(min(d, 2))] }),
		"truncated quadratic": byDifference(func(d float32) float32 { return min(d*d, 30)/20 - 1 }),
		"concave":             byDifference(func(d float32) float32 { return float32(math.Sqrt(float64(min(d, 9)))) / 3 }),
		"falling":             byDifference(func(d float32) float32 { return 1 / (1 + d) }),
		"constant":            byDifference(func(float32) float32 { return 2 }),
		"asymmetric":          func(_, _ int) float32 { return r.Float32() },
	} {
		for _, labels := range []int{5, 16, 37, 128, 150} {
			chain := randomGrid(r, crf.Grid{Width: 40, Height: 1}, crf.DistanceFunc(labels, v))
			chain.Grid = crf.Grid{}
			for k := 0; k < len(chain.Edges); k += 3 {
				chain.Edges[k].From, chain.Edges[k].To = chain.Edges[k].To, chain.Edges[k].From
			}
			for _, m := range []*crf.Model{chain, keepShare(r, chain, 0.8), keepShare(r, chain, 0.1)} {
				result, want := solve(t, solver, m), viterbi(m)
				if math.Abs(result.Energy-want) > 1e-4 || math.Abs(result.LowerBound-want) > 1e-4 {
					t.Errorf("%s, %d labels, %.1f active: energy %v and bound %v, want %v", name, labels, result.ActiveRatio, result.Energy, result.LowerBound, want)
				}
			}
		}
	}
}

func TestProgressIsMonotone(t *testing.T) {
	var seen []crf.Progress
	m := randomGrid(rand.New(rand.NewPCG(3, 4)), crf.Grid{Width: 30, Height: 20}, crf.TruncatedLinear(12, 3))
	result := solve(t, &trws.Solver{Iterations: 6, Observe: func(p crf.Progress) { seen = append(seen, p) }}, m)
	if len(seen) != 6 || result.Status != crf.IterationLimit || math.Abs(seen[5].Energy-result.Energy) > 1e-3 {
		t.Fatalf("saw %v on the way to %v (%v)", seen, result.Energy, result.Status)
	}
	for k, p := range seen[1:] {
		if p.Iteration != k+2 || p.Energy > seen[k].Energy || p.LowerBound <= seen[k].LowerBound || p.LowerBound > p.Energy {
			t.Errorf("%+v follows %+v", p, seen[k])
		}
	}
	if loose := solve(t, &trws.Solver{Tolerance: 0.5}, m); loose.Status != crf.Converged || loose.Iterations >= 6 {
		t.Errorf("with a loose tolerance: %v after %d iterations", loose.Status, loose.Iterations)
	}
}

func TestAGridGivesTheSameResultOnAnyThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	r := rand.New(rand.NewPCG(5, 6))
	dense := randomGrid(r, crf.Grid{Width: 301, Height: 43}, crf.TruncatedLinear(19, 4))
	for _, m := range []*crf.Model{dense, keepShare(r, dense, 0.1)} {
		runtime.GOMAXPROCS(1)
		want := solve(t, &trws.Solver{Iterations: 3}, m)
		for _, threads := range []int{2, 5} {
			runtime.GOMAXPROCS(threads)
			if got := solve(t, &trws.Solver{Iterations: 3}, m); !reflect.DeepEqual(got, want) {
				t.Errorf("%d threads give energy %v and bound %v, and one %v and %v", threads, got.Energy, got.LowerBound, want.Energy, want.LowerBound)
			}
		}
	}
}

func TestNegativeSettingsAreRefused(t *testing.T) {
	for _, solver := range []*trws.Solver{{Iterations: -1}, {Tolerance: -1}} {
		if _, err := solver.Solve(t.Context(), &crf.Model{Distance: crf.Potts(2)}, nil); err == nil {
			t.Errorf("%d iterations and tolerance %v gave no error", solver.Iterations, solver.Tolerance)
		}
	}
}
