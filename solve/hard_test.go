package solve

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/npz"
)

const height, width, labels = 3, 24, 4

// optimum is dynamic programming over the columns of a low grid.
func optimum(m *crf.Model) float64 {
	weight := map[[2]int32]float64{}
	for _, e := range m.Edges {
		weight[[2]int32{e.From, e.To}] = float64(e.Weight)
	}
	edge := func(from, to, a, b int32) float64 { return weight[[2]int32{from, to}] * float64(m.Distance.At(a, b)) }
	label := func(state, y int32) int32 { return state >> (2 * y) & 3 }
	best := make([]float64, 1<<(2*height))
	for x := range int32(width) {
		next := make([]float64, len(best))
		for state := range int32(len(best)) {
			next[state] = math.Inf(1)
			for before, energy := range best {
				for y := int32(0); x > 0 && y < height; y++ {
					energy += edge(y*width+x-1, y*width+x, label(int32(before), y), label(state, y))
				}
				next[state] = min(next[state], energy)
			}
			for y := range int32(height) {
				if next[state] += float64(m.Unary[(y*width+x)*labels+label(state, y)]); y > 0 {
					next[state] += edge((y-1)*width+x, y*width+x, label(state, y-1), label(state, y))
				}
			}
		}
		best = next
	}
	return slices.Min(best)
}

func TestEverySolverAndLevelKeepsHardConstraints(t *testing.T) {
	for name, constrain := range map[string]func(r *rand.Rand, m *crf.Model, hard float32){
		"labels": func(r *rand.Rand, m *crf.Model, hard float32) {
			for i := range m.Nodes {
				for _, label := range r.Perm(labels)[:r.IntN(labels)] {
					m.Unary[i*labels+label] = hard
				}
			}
		},
		"edges": func(r *rand.Rand, m *crf.Model, hard float32) {
			m.Edges = m.Grid.Edges(func(_, _ int) float32 { return []float32{1, 1, min(hard, 1e30)}[r.IntN(3)] })
		},
		"jumps between pinned columns": func(_ *rand.Rand, m *crf.Model, hard float32) {
			m.Distance = crf.DistanceFunc(labels, func(a, b int) float32 { return []float32{0, 0.3, hard, hard}[max(a-b, b-a)] })
			for k := range m.Unary {
				if x := k / labels % width; x%5 == 0 && k%labels != x/5%2*3 {
					m.Unary[k] = hard
				}
			}
		},
	} {
		for seed, hard := range []float32{1e6, 1e12, float32(math.Inf(1))} {
			r, grid := rand.New(rand.NewPCG(uint64(seed), 0)), crf.Grid{Width: width, Height: height}
			m := &crf.Model{Nodes: width * height, Grid: grid, Edges: grid.Edges(func(_, _ int) float32 { return 1 }),
				Distance: crf.DistanceFunc(labels, func(a, b int) float32 { return 0.3 * float32(min(1, a^b)) })}
			for range m.Nodes * labels {
				m.Unary = append(m.Unary, 2*r.Float32())
			}
			constrain(r, m, hard)
			least := optimum(m)
			for level, margin := range map[string]float64{"unpruned": 1.1, "ground": 1.25, "top1": 1.8, "top2+connected": 1.5} {
				for _, solver := range []string{"", "expansion", "fastpd", "trws"} {
					result, err := problem(t.Context(), &npz.Problem{Model: m}, Settings{Solver: solver, Level: level})
					if err != nil {
						t.Fatal(err)
					}
					if result.Energy > margin*least || result.LowerBound > least+1e-3 || result.Status == crf.Infeasible {
						t.Errorf("%s of %v, %s at %s: %v with the energy %.2f and the bound %.2f, for an optimum of %.2f",
							name, hard, result.Solver, level, result.Status, result.Energy, result.LowerBound, least)
					}
				}
			}
		}
	}
}
