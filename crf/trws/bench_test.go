package trws_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/trws"
)

func randomGrid(r *rand.Rand, grid crf.Grid, distance *crf.Distance) *crf.Model {
	m := &crf.Model{Nodes: grid.Width * grid.Height, Grid: grid, Distance: distance}
	m.Edges = grid.Edges(func(_, _ int) float32 { return 0.1 + 0.2*r.Float32() })
	m.Unary = make([]float32, m.Nodes*m.Labels())
	for k := range m.Unary {
		m.Unary[k] = r.Float32()
	}
	return m
}

// BenchmarkTenIterations times a training crop and a whole KITTI pair.
func BenchmarkTenIterations(b *testing.B) {
	for _, grid := range []crf.Grid{{Width: 384, Height: 64}, {Width: 1242, Height: 375}} {
		for _, limit := range []float32{1, 8} {
			b.Run(fmt.Sprintf("%dx%d/limit=%v", grid.Width, grid.Height, limit), func(b *testing.B) {
				m := randomGrid(rand.New(rand.NewPCG(1, 2)), grid, crf.TruncatedLinear(128, limit))
				solver := &trws.Solver{Iterations: 10}
				for b.Loop() {
					if _, err := solver.Solve(b.Context(), m, nil); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
