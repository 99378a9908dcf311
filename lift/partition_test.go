package lift_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/lift"
)

// randomGrid has few distinct costs and weights, so that clusters have several members and ties are common.
func randomGrid(random *rand.Rand, distance *crf.Distance) *crf.Model {
	grid := crf.Grid{Width: 1 + random.IntN(14), Height: 1 + random.IntN(14)}
	m := &crf.Model{Nodes: grid.Width * grid.Height, Grid: grid, Distance: distance}
	m.Unary = make([]float32, m.Nodes*m.Labels())
	for k := range m.Unary {
		m.Unary[k] = float32(random.IntN(4)+k%m.Labels()) - 2
	}
	m.Edges = grid.Edges(func(_, _ int) float32 { return float32(random.IntN(2)) + random.Float32()/10 })
	return m
}

// chain joins nodes in a row, each of which prefers the given one of two labels.
func chain(preferred ...int) *crf.Model {
	grid := crf.Grid{Width: len(preferred), Height: 1}
	m := &crf.Model{Nodes: len(preferred), Grid: grid, Distance: crf.Potts(2), Unary: make([]float32, 2*len(preferred))}
	for i, label := range preferred {
		m.Unary[2*i+label] = -1
	}
	m.Edges = grid.Edges(func(_, _ int) float32 { return 1 })
	return m
}

func refines(fine, coarse crf.Partition) bool {
	parent := map[int32]int32{}
	for i, c := range fine.Cluster {
		if p, seen := parent[c]; seen && p != coarse.Cluster[i] {
			return false
		}
		parent[c] = coarse.Cluster[i]
	}
	return len(parent) == fine.Clusters
}

func wantClusters(t *testing.T, name string, p crf.Partition, want ...int32) {
	t.Helper()
	if !slices.Equal(p.Cluster, want) || p.Clusters != int(slices.Max(want))+1 {
		t.Errorf("%s gives %v in %d clusters, want %v", name, p.Cluster, p.Clusters, want)
	}
}

func TestTopKComparesOrderedLabels(t *testing.T) {
	m := &crf.Model{Nodes: 4, Distance: crf.Potts(3), Unary: []float32{
		0, 1, 2,
		0, 2, 1,
		1, 0, 2, // the first node's two best labels, in the other order
		5, 5, 5, // ties go to the lower label
	}}
	wantClusters(t, "top1", lift.TopK(m, 1), 0, 0, 1, 0)
	wantClusters(t, "top2", lift.TopK(m, 2), 0, 1, 2, 0)
	wantClusters(t, "top9", lift.TopK(m, 9), 0, 1, 2, 0)
}

func TestColourPassingOnAChain(t *testing.T) {
	m := chain(0, 0, 0, 0, 1, 0, 0, 0, 0)
	p := lift.TopK(m, 1)
	wantClusters(t, "top1", p, 0, 0, 0, 0, 1, 0, 0, 0, 0)
	wantClusters(t, "connected", lift.Connected(m, p), 0, 0, 0, 0, 1, 2, 2, 2, 2)
	p = lift.ColourPass(m, p) // the ends and the middle's neighbours come apart
	wantClusters(t, "round 1", p, 0, 1, 1, 2, 3, 2, 1, 1, 0)
	p = lift.ColourPass(m, p) // only the mirror symmetry is left
	wantClusters(t, "round 2", p, 0, 1, 2, 3, 4, 3, 2, 1, 0)
	wantClusters(t, "round 3", lift.ColourPass(m, p), p.Cluster...)
}

func TestColourPassingSeesWeightsAndDirections(t *testing.T) {
	m := chain(0, 0, 0)
	m.Edges[0].Weight = 0.99
	wantClusters(t, "like weights", lift.ColourPass(m, lift.TopK(m, 1)), 0, 1, 0)
	m.Edges[0].Weight = 0.1
	wantClusters(t, "unlike weights", lift.ColourPass(m, lift.TopK(m, 1)), 0, 1, 2)

	m = chain(0, 0, 0)
	m.Distance = crf.DistanceFunc(2, func(a, b int) float32 { return float32(max(a-b, 0)) })
	wantClusters(t, "an asymmetric distance", lift.ColourPass(m, lift.TopK(m, 1)), 0, 1, 2)
}

func TestEachStepRefines(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 100 {
		m := randomGrid(random, crf.Potts(4))
		for k := 1; k <= 3; k++ {
			p := lift.TopK(m, k)
			if !refines(lift.TopK(m, k+1), p) {
				t.Fatalf("top%d does not refine top%d", k+1, k)
			}
			for round := 1; round <= 3; round++ {
				next := lift.ColourPass(m, p)
				if !refines(next, p) || !refines(lift.Connected(m, p), p) {
					t.Fatalf("round %d or its connected pieces do not refine top%d", round, k)
				}
				p = next
			}
		}
	}
}

func TestConnectedAgreesWithFloodFill(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 100 {
		m := randomGrid(random, crf.Potts(3))
		p := lift.TopK(m, 1)
		flood := crf.Partition{Cluster: make([]int32, m.Nodes)}
		for i := range flood.Cluster {
			flood.Cluster[i] = int32(i)
		}
		for range m.Nodes {
			for _, e := range m.Edges {
				if p.Cluster[e.From] == p.Cluster[e.To] {
					least := min(flood.Cluster[e.From], flood.Cluster[e.To])
					flood.Cluster[e.From], flood.Cluster[e.To] = least, least
				}
			}
		}
		flood.Clusters = len(slices.Compact(slices.Sorted(slices.Values(flood.Cluster))))
		if pieces := lift.Connected(m, p); !refines(pieces, flood) || !refines(flood, pieces) {
			t.Fatalf("the pieces are %v, and flooding gives %v", pieces.Cluster, flood.Cluster)
		}
	}
}

func TestLiftedEnergyIsThatOfItsGrounding(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	asymmetric := crf.DistanceFunc(4, func(a, b int) float32 { return float32(1 + a + 3*b*b%5) })
	for trial := range 100 {
		m := randomGrid(random, []*crf.Distance{crf.TruncatedLinear(4, 2), asymmetric}[trial%2])
		top := lift.TopK(m, 1+trial%3)
		for _, p := range []crf.Partition{top, lift.ColourPass(m, top), lift.Connected(m, top)} {
			lifted, err := crf.Coarsen(m, p)
			if err != nil {
				t.Fatal(err)
			}
			x := make(crf.Labelling, p.Clusters)
			for c := range x {
				x[c] = random.Int32N(4)
			}
			if got, want := lifted.Energy(x), m.Energy(p.Ground(x)); math.Abs(got-want) > 1e-3 {
				t.Fatalf("the lifted energy is %v, and its grounding's %v", got, want)
			}
		}
	}
}
