package peer_test

import (
	"math/rand/v2"
	"os/exec"
	"slices"
	"testing"

	"github.com/liftcrf/liftcrf/bench/internal/peer"
	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/expansion"
)

// With whole costs and one order of labels, the two max-flows must lead to the same labelling, sweep by sweep.
func TestAgreesWithOurExpansion(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	if exec.Command("pkg-config", "--exists", "maxflow").Run() != nil {
		t.Skip("libmaxflow-dev is not installed")
	}
	driver, err := peer.Build(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	r := rand.New(rand.NewPCG(1, 2))
	m := &crf.Model{Nodes: 90 * 60, Distance: crf.TruncatedLinear(10, 3)}
	m.Edges = crf.Grid{Width: 90, Height: 60}.Edges(func(_, _ int) float32 { return float32(r.IntN(12)) })
	for range m.Nodes * m.Labels() {
		m.Unary = append(m.Unary, float32(r.IntN(50)))
	}
	var energies []float64
	ours := expansion.Solver{Tolerance: -1, Observe: func(p crf.Progress) { energies = append(energies, p.Energy) }}
	want, _ := ours.Solve(t.Context(), m, m.Cheapest())
	x, trace, err := driver.SolveCommonestFirst(t.Context(), m)
	if err != nil || !slices.Equal(x, want.Labelling) || !slices.EqualFunc(trace, energies, func(p peer.Point, e float64) bool { return p.Energy == e }) {
		t.Errorf("the driver went through %v (%v), and expansion through %v", trace, err, energies)
	}
	if x, trace, err = driver.Solve(t.Context(), m); err != nil || m.Energy(x) != trace.Last().Energy {
		t.Errorf("in ascending order the driver went through %v (%v), which does not end at its labelling's energy", trace, err)
	}
}
