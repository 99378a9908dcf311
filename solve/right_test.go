package solve

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/fastpd"
	"github.com/liftcrf/liftcrf/crf/npz"
	"github.com/liftcrf/liftcrf/ibyl"
)

// noisyGrid has unaries up to scale, and Potts edges of a sixth of that.
func noisyGrid(r *rand.Rand, labels int, scale float32) *crf.Model {
	grid := crf.Grid{Width: 16, Height: 12}
	m := &crf.Model{Nodes: grid.Width * grid.Height, Grid: grid, Distance: crf.Potts(labels)}
	m.Edges = grid.Edges(func(_, _ int) float32 { return scale / 6 })
	for range m.Nodes * labels {
		m.Unary = append(m.Unary, scale*r.Float32())
	}
	return m
}

func TestNoLevelPaysAHugeCostThatCanBeAvoided(t *testing.T) {
	const labels, huge = 12, 1e9
	forbid := func(r *rand.Rand, m *crf.Model, count int) *crf.Model {
		for i := range m.Nodes {
			for _, label := range r.Perm(labels)[:count] {
				m.Unary[i*labels+label] = huge
			}
		}
		return m
	}
	charge := func(m *crf.Model, count int) *crf.Model {
		m.LabelCosts = append(slices.Repeat([]float32{huge}, count), make([]float32, labels-count)...)
		return m
	}
	for name, pose := range map[string]func(*rand.Rand) *crf.Model{
		"unaries":                        func(r *rand.Rand) *crf.Model { return forbid(r, noisyGrid(r, labels, 2), 9) },
		"unaries among large costs":      func(r *rand.Rand) *crf.Model { return forbid(r, noisyGrid(r, labels, 1e5), 9) },
		"unaries and no other cost":      func(r *rand.Rand) *crf.Model { return forbid(r, noisyGrid(r, labels, 0), 9) },
		"a label's cost":                 func(r *rand.Rand) *crf.Model { return charge(noisyGrid(r, labels, 2), 1) },
		"most labels' costs":             func(r *rand.Rand) *crf.Model { return charge(noisyGrid(r, labels, 2), 9) },
		"labels' costs and also unaries": func(r *rand.Rand) *crf.Model { return charge(forbid(r, noisyGrid(r, labels, 2), 6), 3) },
	} {
		for seed := range uint64(2) {
			m := pose(rand.New(rand.NewPCG(seed, 0)))
			for _, level := range []string{"unpruned", "ground", "top1", "top1+connected", "top2+cp1+connected", "blocks2", "blocks4"} {
				r, err := problem(t.Context(), &npz.Problem{Model: m}, Settings{Level: level})
				if err != nil {
					t.Errorf("%s at %s: %v", name, level, err)
				} else if r.Energy >= huge/2 || r.Energy != m.Energy(r.Labelling) {
					t.Errorf("%s at %s: %v with the energy %g", name, level, r.Status, r.Energy)
				}
			}
		}
	}
}

func TestABrokenConstraintIsAnError(t *testing.T) {
	for _, hard := range []float32{1e6, float32(math.Inf(1))} {
		m := noisyGrid(rand.New(rand.NewPCG(1, 0)), 2, 2)
		m.Distance = crf.DistanceFunc(2, func(a, b int) float32 { return []float32{0, hard}[a^b] })
		if _, err := problem(t.Context(), &npz.Problem{Model: m}, Settings{Level: "unary"}); err == nil || !strings.Contains(err.Error(), "another `level`") {
			t.Errorf("%v at the level unary gave %v", hard, err)
		}
		m.Unary[0], m.Unary[len(m.Unary)-1] = hard, hard // the corners must differ
		for _, level := range []string{"unpruned", "top1", "ground"} {
			if _, err := problem(t.Context(), &npz.Problem{Model: m}, Settings{Level: level}); err == nil || !strings.Contains(err.Error(), "hard constraints") {
				t.Errorf("%v at %s gave %v", hard, level, err)
			}
		}
	}
}

func TestAHugeCostThatInfinityForcesIsAnError(t *testing.T) {
	infinity := float32(math.Inf(1))
	for name, add := range map[string]func(m *crf.Model, cost float32){
		"a clique": func(m *crf.Model, cost float32) {
			m.Cliques = []crf.Clique{{Nodes: []int32{0, 1}, Weight: cost, Truncation: 1}}
		},
		"an edge": func(m *crf.Model, cost float32) { m.Edges = []crf.Edge{{From: 0, To: 1, Weight: cost}} },
		"a label": func(m *crf.Model, cost float32) { m.LabelCosts = []float32{0, cost} },
	} {
		for cost, forbids := range map[float32]bool{1e9: true, 1e3: false} {
			m := &crf.Model{Nodes: 2, Unary: []float32{0, infinity, infinity, 0}, Distance: crf.Potts(2)}
			add(m, cost)
			if _, err := problem(t.Context(), &npz.Problem{Model: m}, Settings{}); (err != nil) != forbids || forbids && !strings.Contains(err.Error(), "hard constraints") {
				t.Errorf("%s of %v gave %v", name, cost, err)
			}
		}
	}
}

func TestAPrunerOfAnotherKindPrunesNothing(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	pruner, err := ibyl.Fit(t.Context(), []*crf.Model{noisyGrid(r, 8, 1000)}, new(fastpd.Solver), ibyl.Options{Lambda: 1})
	if err != nil {
		t.Fatal(err)
	}
	m := noisyGrid(r, 8, 1)
	want, _ := new(fastpd.Solver).Solve(t.Context(), m, nil)
	got, err := problem(t.Context(), &npz.Problem{Model: m}, Settings{Pruner: pruner})
	if err != nil || got.Energy != want.Energy || got.Level != "unpruned" || len(got.Warnings) != 1 {
		t.Errorf("got %+v and %v, want the energy %v", got, err, want.Energy)
	}
}

func TestLabelCostsDoNotLeaveANonMetricToCutsAlone(t *testing.T) {
	const labels = 16
	m := noisyGrid(rand.New(rand.NewPCG(1, 0)), labels, 4)
	m.Distance = crf.DistanceFunc(labels, func(a, b int) float32 { return float32(max(a-b, b-a)/2) * 30 }) // steps of one are free
	pairwise, err := problem(t.Context(), &npz.Problem{Model: m}, Settings{})
	if err != nil {
		t.Fatal(err)
	}
	m.LabelCosts = slices.Repeat([]float32{0.01}, labels)
	r, err := problem(t.Context(), &npz.Problem{Model: m}, Settings{})
	if err != nil || r.Energy > 1.01*pairwise.Energy || r.Warnings != nil {
		t.Errorf("got %+v and %v, where the pairwise part has %v", r, err, pairwise.Energy)
	}
}
