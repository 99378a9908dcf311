package trws_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/trws"
)

// leastEnergies returns, for each label of each node, the least energy of the labellings that have it.
func leastEnergies(m *crf.Model) []float64 {
	labels := m.Labels()
	least, x := slices.Repeat([]float64{math.Inf(1)}, len(m.Unary)), make(crf.Labelling, m.Nodes)
	for code := range int(math.Pow(float64(labels), float64(m.Nodes))) {
		for i := range x {
			x[i], code = int32(code%labels), code/labels
		}
		energy := m.Energy(x)
		for i, label := range x {
			least[i*labels+int(label)] = min(least[i*labels+int(label)], energy)
		}
	}
	return least
}

// constrainedGrid has three labels. If hard is not 0, it forbids one label of one node, and neighbours two labels apart.
func constrainedGrid(r *rand.Rand, grid crf.Grid, hard float32) *crf.Model {
	m := randomGrid(r, grid, crf.DistanceFunc(3, func(a, b int) float32 {
		if hard > 0 && max(a-b, b-a) == 2 {
			return hard
		}
		return 3 * r.Float32()
	}))
	if hard > 0 { // the node keeps only label 0, which rules out label 2 beside it
		node := r.IntN(m.Nodes)
		m.Unary[3*node+1], m.Unary[3*node+2] = hard, hard
	}
	return m
}

func TestMinMarginalsAreExactOnAChain(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for trial := range 30 {
		m := constrainedGrid(r, crf.Grid{Width: 6, Height: 1}, []float32{0, 1e7, float32(math.Inf(1))}[trial%3])
		result, got, err := new(trws.Solver).MinMarginals(t.Context(), m, nil)
		if err != nil {
			t.Fatal(err)
		}
		for k, want := range leastEnergies(m) {
			if total := result.Energy + float64(got[k]); total != want && !(math.Abs(total-want) < 1e-5+1e-6*math.Abs(want)) {
				t.Fatalf("trial %d: label %d of node %d has %v above %v, want %v in all", trial, k%3, k/3, got[k], result.Energy, want)
			}
		}
	}
}

func TestMinMarginalsOnAGridShowWhatIsRuledOut(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for trial := range 20 {
		m := constrainedGrid(r, crf.Grid{Width: 3, Height: 2}, []float32{1e7, float32(math.Inf(1))}[trial%2])
		result, got, err := new(trws.Solver).MinMarginals(t.Context(), m, nil)
		if err != nil {
			t.Fatal(err)
		}
		for k, least := range leastEnergies(m) {
			want, found := least-result.Energy, float64(got[k])
			if want > 1e4 && !(found >= want/3 && found <= 1.01*want) || want <= 1e4 && !(found < 1e4) {
				t.Fatalf("trial %d: label %d of node %d has %v, and truly %v", trial, k%3, k/3, found, want)
			}
		}
	}
}
