package crf_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/crf"
)

// randomModel has a distance with no structure, unless it is to be symmetric.
func randomModel(r *rand.Rand, grid crf.Grid, labels int, symmetric bool) *crf.Model {
	m := &crf.Model{Nodes: grid.Width * grid.Height, Grid: grid, Edges: grid.Edges(func(_, _ int) float32 { return r.Float32() })}
	m.Distance = crf.DistanceFunc(labels, func(a, b int) float32 {
		if symmetric {
			return float32(a*b%5) - 1
		}
		return r.Float32() - 0.3
	})
	for range m.Nodes * labels {
		m.Unary = append(m.Unary, float32(r.IntN(40))/7)
	}
	return m
}

// randomLists always include label 0, so that any nodes have a label in common.
func randomLists(r *rand.Rand, m *crf.Model) *crf.Active {
	active := &crf.Active{Start: []int64{0}}
	for i := range m.Nodes {
		labels, _ := m.Node(i)
		for _, label := range labels {
			if label == 0 || r.IntN(5) > 0 {
				active.Labels = append(active.Labels, label)
			}
		}
		active.Start = append(active.Start, int64(len(active.Labels)))
	}
	return active
}

func eachLabelling(m *crf.Model, x crf.Labelling, visit func(crf.Labelling)) {
	if len(x) == m.Nodes {
		visit(x)
		return
	}
	labels, _ := m.Node(len(x))
	for _, label := range labels {
		eachLabelling(m, append(x, label), visit)
	}
}

func TestEnergyOfAWorkedExample(t *testing.T) {
	m := &crf.Model{Nodes: 2, Unary: []float32{1, 2, 4, 8, 16, 32}, Edges: []crf.Edge{{From: 1, To: 0, Weight: 100}},
		Distance: crf.DistanceFunc(3, func(a, b int) float32 { return float32(10*a + b) })}
	if got := m.Energy(crf.Labelling{1, 2}); got != 2+32+100*21 {
		t.Errorf("the energy is %v", got)
	}
}

func TestEveryCoarseLabellingHasTheEnergyOfItsGrounding(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for trial := range 120 {
		grid, labels := crf.Grid{Width: 1 + r.IntN(4), Height: 1 + r.IntN(5)}, 3
		p := grid.Blocks()
		if trial%2 == 0 { // large clusters, and enough labels for the vector kernels
			grid, labels = crf.Grid{Width: 5 + r.IntN(5), Height: 7}, 16+r.IntN(5)
			p = crf.Partition{Cluster: []int32{1, 0}, Clusters: 2}
			for len(p.Cluster) < grid.Width*grid.Height {
				p.Cluster = append(p.Cluster, min(1, r.Int32N(5)))
			}
		}
		m := randomModel(r, grid, labels, trial%3 == 0)
		if trial%5 == 0 {
			m = m.Restrict(randomLists(r, m))
		}
		coarse, err := crf.Coarsen(m, p)
		if err != nil {
			t.Fatal(err)
		}
		if err := coarse.Check(nil); err != nil || (coarse.Grid == crf.Grid{}) != (trial%2 == 0) {
			t.Fatalf("trial %d: the coarse model has the grid %v and the fault %v", trial, coarse.Grid, err)
		}
		eachLabelling(coarse, nil, func(x crf.Labelling) {
			ground := p.Ground(x)
			if err := m.Check(ground); err != nil || math.Abs(coarse.Energy(x)-m.Energy(ground)) > 1e-4 {
				t.Fatalf("trial %d: %v costs %v, and its grounding %v (%v)", trial, x, coarse.Energy(x), m.Energy(ground), err)
			}
		})
	}
}

func TestCoarsenMergesOppositeEdgesOnlyIfTheDistanceIsSymmetric(t *testing.T) {
	for symmetric, want := range map[bool][]crf.Edge{
		true:  {{From: 0, To: 1, Weight: 3}},
		false: {{From: 0, To: 1, Weight: 1}, {From: 1, To: 0, Weight: 2}},
	} {
		m := randomModel(rand.New(rand.NewPCG(1, 2)), crf.Grid{Width: 3, Height: 1}, 3, symmetric)
		m.Edges[0].Weight, m.Edges[1].Weight = 1, 2
		coarse, err := crf.Coarsen(m, crf.Partition{Cluster: []int32{0, 1, 0}, Clusters: 2})
		if err != nil || !slices.Equal(coarse.Edges, want) {
			t.Errorf("symmetric %v: the edges are %v (%v)", symmetric, coarse.Edges, err)
		}
	}
}

func TestCoarsenSumsAHugeClusterAccurately(t *testing.T) {
	const nodes = 200_000
	m := &crf.Model{Nodes: nodes, Unary: slices.Repeat([]float32{1.001}, 16*nodes), Distance: crf.Potts(16)}
	coarse, err := crf.Coarsen(m, crf.Partition{Cluster: make([]int32, nodes), Clusters: 1})
	if err != nil || math.Abs(float64(coarse.Unary[3])-1.001*nodes) > 0.1 {
		t.Errorf("the sum is %v (%v)", coarse.Unary[3], err)
	}
}

func TestCoarsenRefusesABadPartition(t *testing.T) {
	m := &crf.Model{Nodes: 2, Unary: []float32{0, 0}, Distance: crf.Potts(2), Active: &crf.Active{Start: []int64{0, 1, 2}, Labels: []int32{0, 1}}}
	for want, p := range map[string]crf.Partition{
		"does not fit 2 nodes":      {Cluster: []int32{0}, Clusters: 1},
		"node 1 is in cluster 2":    {Cluster: []int32{0, 2}, Clusters: 2},
		"cluster 0 is empty":        {Cluster: []int32{1, 1}, Clusters: 2},
		"no active label in common": {Cluster: []int32{0, 0}, Clusters: 1},
	} {
		if _, err := crf.Coarsen(m, p); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestBestAgreesWithAStableSort(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, labels := range []int{1, 3, 16, 37} {
		dense := randomModel(r, crf.Grid{Width: 9, Height: 5}, labels, true)
		for _, m := range []*crf.Model{dense, dense.Restrict(randomLists(r, dense))} {
			for _, k := range []int{1, 2, 5} {
				var want []int32
				for i := range m.Nodes {
					own, _ := m.Node(i)
					sorted := slices.SortedStableFunc(slices.Values(own), func(a, b int32) int {
						return cmp.Compare(dense.Unary[i*labels+int(a)], dense.Unary[i*labels+int(b)])
					})
					want = append(want, append(sorted, -1, -1, -1, -1)[:k]...)
				}
				if got := m.Best(k); !slices.Equal(got, want) {
					t.Fatalf("the best %d of %d labels are %v, want %v", k, labels, got, want)
				}
			}
		}
	}
}

func TestRestrictingTwiceIsRestrictingOnce(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	m := randomModel(r, crf.Grid{Width: 6, Height: 4}, 9, true)
	wide := m.Restrict(randomLists(r, m))
	narrow := randomLists(r, wide)
	if !reflect.DeepEqual(wide.Restrict(narrow), m.Restrict(narrow)) {
		t.Error("the two models differ")
	}
	if got, want := crf.NewResult(m.Restrict(narrow), m.Restrict(narrow).Cheapest()).ActiveRatio, float64(len(narrow.Labels))/(24*9); got != want {
		t.Errorf("the active ratio is %v, want %v", got, want)
	}
}

func TestProfile(t *testing.T) {
	for _, c := range []struct {
		distance *crf.Distance
		want     []float32
	}{
		{crf.Potts(5), []float32{0, 1}},
		{crf.Potts(1), []float32{0}},
		{crf.TruncatedLinear(9, 2.5), []float32{0, 1, 2, 2.5}},
		{crf.TruncatedLinear(3, 8), []float32{0, 1, 2}},
		{crf.DistanceFunc(3, func(a, b int) float32 { return float32(a - b) }), nil},
		{crf.DistanceFunc(3, func(a, b int) float32 { return float32(a * b) }), nil},
	} {
		if got := c.distance.Profile(); !slices.Equal(got, c.want) {
			t.Errorf("the profile is %v, want %v", got, c.want)
		}
	}
}

func TestCheckNamesTheFault(t *testing.T) {
	nan := float32(math.NaN())
	for want, spoil := range map[string]func(m *crf.Model){
		"label 19 at node 5 is NaN":          func(m *crf.Model) { m.Unary[119] = nan },
		"label 0 at node 0 is -Inf":          func(m *crf.Model) { m.Unary[0] = float32(math.Inf(-1)) },
		"119 unaries and needs 120":          func(m *crf.Model) { m.Unary = m.Unary[1:] },
		"edge 2 has weight -1":               func(m *crf.Model) { m.Edges[2].Weight = -1 },
		"edge 2 has weight NaN":              func(m *crf.Model) { m.Edges[2].Weight = nan },
		"edge 0 joins node 0 to itself":      func(m *crf.Model) { m.Edges[0].To = 0 },
		"edge 1 joins nodes 0 and 6":         func(m *crf.Model) { m.Edges[1].To = 6 },
		"edge 1 of a grid must join":         func(m *crf.Model) { m.Edges[1].To = 4 },
		"are not a 3x3 grid":                 func(m *crf.Model) { m.Grid.Height = 3 },
		"needs a distance":                   func(m *crf.Model) { m.Distance = nil },
		"between labels 0 and 0 is NaN":      func(m *crf.Model) { m.Distance = crf.TruncatedLinear(20, nan) },
		"the active lists need 7 offsets":    func(m *crf.Model) { m.Active = &crf.Active{} },
		"node 1 has no active label":         func(m *crf.Model) { m.Active = lists([]int64{0, 1, 1, 2, 3, 4, 5}, 0, 0, 0, 0, 0) },
		"labels of node 0 must ascend":       func(m *crf.Model) { m.Active = lists([]int64{0, 2, 3, 4, 5, 6, 7}, 1, 1, 0, 0, 0, 0, 0) },
		"node 5 must ascend within 0 to 19":  func(m *crf.Model) { m.Active = lists([]int64{0, 1, 2, 3, 4, 5, 6}, 0, 0, 0, 0, 0, 20) },
		"node 3 may not take label 0":        func(m *crf.Model) { *m = *m.Restrict(lists([]int64{0, 1, 2, 3, 4, 5, 6}, 0, 0, 0, 7, 0, 0)) },
		"the labelling has 6 labels for 0 n": func(m *crf.Model) { *m = crf.Model{Distance: m.Distance} },
	} {
		m := randomModel(rand.New(rand.NewPCG(7, 8)), crf.Grid{Width: 3, Height: 2}, 20, true)
		spoil(m)
		if err := m.Check(make(crf.Labelling, 6)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func lists(start []int64, labels ...int32) *crf.Active {
	return &crf.Active{Start: start, Labels: labels}
}
