package crf_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/crf"
)

var inf = float32(math.Inf(1))

func TestEnergyOfTheOtherTerms(t *testing.T) {
	forbidden := crf.DistanceFunc(3, func(a, b int) float32 { return []float32{0, 7, inf}[max(a-b, b-a)] })
	m := &crf.Model{Nodes: 5, Unary: make([]float32, 15), Distance: forbidden,
		Edges:     []crf.Edge{{From: 0, To: 1, Weight: 1}, {From: 0, To: 4, Weight: 10}, {From: 0, To: 4, Weight: 0}},
		EdgeTypes: []int32{0, 1, 0}, Distances: []*crf.Distance{forbidden, crf.Potts(3)},
		Cliques:    []crf.Clique{{Nodes: []int32{0, 1, 2, 3, 4}, Weight: 800, Truncation: 2}},
		LabelCosts: []float32{1000, 2000, 4000}}
	for want, x := range map[float64]crf.Labelling{
		1000: {0, 0, 0, 0, 0}, 10 + 400 + 5000: {0, 0, 0, 0, 2}, 7 + 10 + 800 + 7000: {0, 1, 0, 1, 2}, math.Inf(1): {0, 2, 0, 0, 0},
	} {
		if got := m.Energy(x); m.Check(x) != nil || got != want {
			t.Errorf("%v has the energy %v, want %v (%v)", x, got, want, m.Check(x))
		}
	}
}

func TestCoarsenKeepsTheEnergyOfAllTerms(t *testing.T) {
	r, grid := rand.New(rand.NewPCG(1, 2)), crf.Grid{Width: 4, Height: 3}
	for trial := range 40 {
		m := randomModel(r, grid, 3, trial%2 == 0)
		m.Unary[r.IntN(len(m.Unary))], m.LabelCosts = inf, []float32{1, 2, 4}
		if trial%4 < 2 {
			m.Distances = []*crf.Distance{m.Distance, crf.DistanceFunc(3, func(a, b int) float32 { return []float32{inf, 1, 0, 2, 0.5}[(a+2*b)%5] })}
			for k := range m.Edges {
				m.EdgeTypes = append(m.EdgeTypes, int32(k%7/6))
			}
		}
		for range 3 {
			c := crf.Clique{Weight: 5 * r.Float32(), Truncation: 0.5 + 4*r.Float32()}
			for range 1 + r.IntN(9) {
				c.Nodes = append(c.Nodes, r.Int32N(12))
			}
			m.Cliques = append(m.Cliques, c)
		}
		scattered := crf.Partition{Clusters: 3, Cluster: []int32{2, 0, 1, 2}}
		for _, p := range []crf.Partition{grid.Blocks(), scattered} { // the second coarsens cliques that have counts
			coarse, err := crf.Coarsen(m, p)
			if err != nil || coarse.Check(nil) != nil {
				t.Fatal(err, coarse.Check(nil))
			}
			eachLabelling(coarse, nil, func(x crf.Labelling) {
				if got, want := coarse.Energy(x), m.Energy(p.Ground(x)); got != want && !(math.Abs(got-want) < 1e-4) {
					t.Fatalf("trial %d: %v has the energy %v, and its grounding %v", trial, x, got, want)
				}
			})
			m = coarse
		}
	}
}

func TestCheckNamesTheFaultsOfOtherTerms(t *testing.T) {
	for want, spoil := range map[string]func(m *crf.Model){
		"clique 0 has node 6":       func(m *crf.Model) { m.Cliques = []crf.Clique{{Nodes: []int32{6}, Truncation: 1}} },
		"clique 0 has truncation 0": func(m *crf.Model) { m.Cliques = []crf.Clique{{}} },
		"clique 0 has weight -1":    func(m *crf.Model) { m.Cliques = []crf.Clique{{Weight: -1, Truncation: 1}} },
		"1 counts for 0 nodes":      func(m *crf.Model) { m.Cliques = []crf.Clique{{Counts: []int32{1}, Truncation: 1}} },
		"1 label costs for 2":       func(m *crf.Model) { m.LabelCosts = []float32{1} },
		"label 1 has the cost +Inf": func(m *crf.Model) { m.LabelCosts = []float32{1, inf} },
		"one type for each":         func(m *crf.Model) { m.EdgeTypes = []int32{0} },
		"edge 6 has type 1":         func(m *crf.Model) { m.EdgeTypes, m.Distances = []int32{6: 1}, []*crf.Distance{m.Distance} },
		"type 1 must have 2 labels": func(m *crf.Model) {
			m.EdgeTypes, m.Distances = []int32{6: 1}, []*crf.Distance{m.Distance, crf.Potts(3)}
		},
		"are not 2x2 pixels": func(m *crf.Model) { m.Pixels = crf.Grid{Width: 2, Height: 2} },
	} {
		m := randomModel(rand.New(rand.NewPCG(7, 8)), crf.Grid{Width: 3, Height: 2}, 2, true)
		spoil(m)
		if err := m.Check(nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestCheckTerms(t *testing.T) {
	for term, add := range map[crf.Terms]func(m *crf.Model){
		crf.Cliques:       func(m *crf.Model) { m.Cliques = []crf.Clique{{Nodes: []int32{0, 1}, Weight: 1, Truncation: 1}} },
		crf.LabelCosts:    func(m *crf.Model) { m.LabelCosts = []float32{0, 1} },
		crf.EdgeTypes:     func(m *crf.Model) { m.EdgeTypes, m.Distances = make([]int32, 7), []*crf.Distance{m.Distance} },
		crf.InfiniteCosts: func(m *crf.Model) { m.Unary[3] = inf },
	} {
		m := randomModel(rand.New(rand.NewPCG(7, 8)), crf.Grid{Width: 3, Height: 2}, 2, true)
		add(m)
		if err := m.CheckTerms(^term); !errors.Is(err, crf.ErrTerms) || !strings.Contains(err.Error(), term.String()) || m.CheckTerms(term) != nil {
			t.Errorf("%v: got %v without the term, and %v with it", term, err, m.CheckTerms(term))
		}
	}
}

func TestMetric(t *testing.T) {
	byJump := func(costs ...float32) *crf.Distance {
		return crf.DistanceFunc(len(costs), func(a, b int) float32 { return costs[max(a-b, b-a)] })
	}
	ordered := crf.DistanceFunc(3, func(a, b int) float32 { return map[bool]float32{true: inf, false: float32(b - a)}[a > b] })
	for d, want := range map[*crf.Distance]bool{
		crf.Potts(5): true, crf.TruncatedLinear(9, 3.5): true, byJump(0, 0.1, 0.2, 0.3): true, byJump(5, 6, 7): true, ordered: true,
		byJump(0, 1, 4): false, byJump(0, 1, inf): false, byJump(1, 0, 0): false, byJump(inf, 0): false, byJump(0, 0.5, 1.5): false,
	} {
		if d.Metric() != want {
			t.Errorf("the distance with the row %v: got %v", d.Row(0), !want)
		}
	}
}

func TestMetricWithManyLabels(t *testing.T) {
	const labels = 300
	linear := func(a, b int) float32 { return float32(max(a-b, b-a)) }
	except := func(v float32) func(a, b int) float32 {
		return func(a, b int) float32 {
			if a == 70 && b == 200 {
				return v
			}
			return linear(a, b)
		}
	}
	for name, c := range map[string]struct {
		v      func(a, b int) float32
		metric bool
	}{
		"linear":     {linear, true},
		"in a plane": {func(a, b int) float32 { return linear(a/20, b/20) + linear(a%20, b%20) }, true},
		"quadratic":  {func(a, b int) float32 { return min(linear(a, b)*linear(a, b), 50) }, false},
		"one high":   {except(131), false},
		"one low":    {except(1), false},
	} {
		if crf.DistanceFunc(labels, c.v).Metric() != c.metric {
			t.Errorf("%s: got %v", name, !c.metric)
		}
	}
}

func TestANodeWhoseLabelsAllCostFarMoreThanOthersBreaksAConstraint(t *testing.T) {
	for want, unary := range [][]float32{{1e6, 1e6 + 1, 1e6, 1e6 + 1, 2e6, 2e6}, {0, 1, 0, 1, 1e9, 1e9}} {
		if got := (&crf.Model{Nodes: 3, Distance: crf.Potts(2), Unary: unary}).Broken(crf.Labelling{0, 0, 0}); got != want {
			t.Errorf("%v: %d constraints are broken", unary, got)
		}
	}
}

func TestWhatCountsAsHard(t *testing.T) {
	for _, c := range []struct {
		ordinary, large float32
		hard            bool
	}{{1, inf, true}, {0, inf, true}, {0, 1e6, true}, {0, 1e5, false}, {1e6, 2e6, false}, {1e5, inf, true}, {1, 1e6, true}, {765, 1e6, true}, {1e5, 1e12, true},
		{1, 1000, false}, {5e4, 1e6, false}, {1e9, 1e12, false}} {
		m := &crf.Model{Nodes: 2, Distance: crf.Potts(2), Unary: []float32{0, c.ordinary, 0, c.large}}
		if got := m.Broken(crf.Labelling{1, 1}); (got == 1) != c.hard || got > 1 || (m.Soften() != m) != c.hard {
			t.Errorf("%+v: %d constraints are broken", c, got)
		}
	}
}
