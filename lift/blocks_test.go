package lift_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/expansion"
	"github.com/liftcrf/liftcrf/lift"
)

// With two labels one cut is exact, so Blocks must find the best of the labellings that are constant on each square.
func TestBlocksAgainstBruteForce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct{ width, height, side, columns, rows int }{{3, 2, 1, 3, 2}, {5, 6, 2, 3, 3}, {11, 9, 4, 3, 3}, {3, 1, 4, 1, 1}} {
		grid := crf.Grid{Width: c.width, Height: c.height}
		m := &crf.Model{Nodes: c.width * c.height, Grid: grid, Distance: crf.Potts(2)}
		m.Edges = grid.Edges(func(int, int) float32 { return random.Float32() / 8 })
		for range 2 * m.Nodes {
			m.Unary = append(m.Unary, random.Float32())
		}
		square := func(node int) int { return node/c.width/c.side*c.columns + node%c.width/c.side }
		least, x := math.Inf(1), make(crf.Labelling, m.Nodes)
		for bits := range 1 << (c.columns * c.rows) {
			for i := range x {
				x[i] = int32(bits >> square(i) & 1)
			}
			least = min(least, m.Energy(x))
		}

		solver := &lift.Blocks{Base: &expansion.Solver{}, Side: c.side}
		result, err := solver.Solve(t.Context(), m, nil)
		if err != nil || math.Abs(result.Energy-least) > 1e-4 || result.Clusters != c.columns*c.rows {
			t.Fatalf("%+v: got %v with %d clusters (%v), want %v", c, result.Energy, result.Clusters, err, least)
		}
		p := solver.Clusters(m)
		for i, cluster := range p.Cluster {
			if int(cluster) != square(i) || p.Clusters != result.Clusters {
				t.Fatalf("%+v: the clusters are %+v", c, p)
			}
		}
	}
}

func TestBlocksNameWhatTheyLack(t *testing.T) {
	m := chain(0, 1)
	m.Grid = crf.Grid{}
	for side, cause := range map[int]string{0: "power of two", 3: "power of two", 2: "pixels of an image"} {
		if _, err := (&lift.Blocks{Base: &expansion.Solver{}, Side: side}).Solve(t.Context(), m, nil); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("the side %d gives %v, want an error with %q", side, err, cause)
		}
	}
}
