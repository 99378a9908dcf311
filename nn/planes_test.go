package nn

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gorgonia.org/gorgonia"
)

// An entry reads a number of some planes, or 0 outside them.
type entry func(y, k, x int) float64

func entryOf(a Array) entry {
	return func(y, k, x int) float64 {
		if y < 0 || y >= a.Shape[0] || k < 0 || k >= a.Shape[1] || x < 0 || x >= a.Shape[2] {
			return 0
		}
		return float64(a.Data[(y*a.Shape[1]+k)*a.Shape[2]+x])
	}
}

func sumOver(n int, term func(i int) float64) (sum float64) {
	for i := range n {
		sum += term(i)
	}
	return sum
}

// Each layer is compared with its definition, in terms of the planes a and b, and then with finite differences.
func TestLayersOnPlanes(t *testing.T) {
	type node = *gorgonia.Node
	const planes = 8
	stencil := [3][3]float32{{1, 0, 2}, {0, 3, 0}, {0.5, -1, 0}}
	each := func(f func(float64) float64) func(a, _ entry, y, k, x, _ int) float64 {
		return func(a, _ entry, y, k, x, _ int) float64 { return f(a(y, k, x)) }
	}
	ranked := func(a entry, y, k, x int) int {
		order := []int{0, 1, 2, 3, 4, 5, 6, 7}
		slices.SortFunc(order, func(i, j int) int { return int(math.Copysign(1, a(y, j, x)-a(y, i, x))) })
		return order[k]
	}
	for name, c := range map[string]struct {
		layer      func(g *Graph, a, b node) node
		definition func(a, b entry, y, k, x, width int) float64
	}{
		"affine":     {func(g *Graph, a, _ node) node { return g.Affine(a, 2, -1) }, each(func(v float64) float64 { return 2*v - 1 })},
		"clamp":      {func(g *Graph, a, _ node) node { return g.Clamp(a, -0.5, 0.7) }, each(func(v float64) float64 { return min(max(v, -0.5), 0.7) })},
		"exp":        {func(g *Graph, a, _ node) node { return g.Exp(a) }, each(math.Exp)},
		"log":        {func(g *Graph, a, _ node) node { return g.Log(a, 2) }, each(func(v float64) float64 { return math.Log(v + 2) })},
		"reciprocal": {func(g *Graph, a, _ node) node { return g.Reciprocal(a, 2) }, each(func(v float64) float64 { return 1 / (v + 2) })},
		"inside": {
			func(g *Graph, a, b node) node { return g.Multiply(a, g.Inside(g.Count(b, -2, planes), -1, 3)) },
			func(a, _ entry, y, k, x, _ int) float64 { return a(y, k, x) * float64(min(k/2, 1)-k/5) },
		},
		"less a sum": {
			func(g *Graph, a, b node) node { return g.Subtract(g.Add(a, g.Sum(a, 1)), g.Sum(b, 1)) },
			func(a, b entry, y, k, x, _ int) float64 {
				return a(y, k, x) + sumOver(planes, func(i int) float64 { return a(y, i, x) - b(y, i, x) })
			},
		},
		"transpose": {func(g *Graph, a, _ node) node { return g.Transpose(a) }, func(a, _ entry, y, k, x, _ int) float64 { return a(y, x, k) }},
		"stack": {
			func(g *Graph, a, b node) node {
				return g.Stack(a, g.Reshape(g.Reshape(b, b.Shape().TotalSize()), b.Shape()...))
			},
			func(a, b entry, y, k, x, _ int) float64 { return a(y, k, x) + b(y, k-planes, x) },
		},
		"extend": {
			func(g *Graph, a, _ node) node { return g.Extend(a, 2, -2, a.Shape()[2]+3) },
			func(a, _ entry, y, k, x, width int) float64 { return a(y, k, min(max(x-2, 0), width-1)) },
		},
		"shuffle": {
			func(g *Graph, a, _ node) node { return g.Shuffle(g.Unshuffle(g.Shuffle(a))) },
			func(a, _ entry, y, k, x, _ int) float64 { return a(y/2, (y%2*2+x%2)*planes/4+k, x/2) },
		},
		"log softmax": {
			func(g *Graph, a, _ node) node { return g.LogSoftmax(a) },
			func(a, _ entry, y, k, x, _ int) float64 {
				return a(y, k, x) - math.Log(sumOver(planes, func(i int) float64 { return math.Exp(a(y, i, x)) }))
			},
		},
		"top and take": {
			func(g *Graph, a, b node) node {
				greatest, _ := g.Top(a, 3)
				_, places := g.Top(g.Count(b, 0, planes), 3)
				return g.Add(greatest, g.Take(b, places))
			},
			func(a, b entry, y, k, x, _ int) float64 { return a(y, ranked(a, y, k, x), x) + b(y, planes-1-k, x) },
		},
		"lookup": {
			func(g *Graph, a, b node) node {
				return g.Lookup(a, g.Affine(g.Count(b, 0, planes), 0.7, 0), g.Count(b, 1, 3), stencil)
			},
			func(a, _ entry, y, k, x, _ int) float64 {
				return sumOver(9*planes, func(i int) float64 {
					v, u, j := i/planes/3, i/planes%3, i%planes
					return float64(stencil[v][u]) * a(y+v-1, j, x+u-1) * max(0, 1-math.Abs(0.7*float64(j)-float64(k+1)))
				})
			},
		},
		"correlate at": {
			func(g *Graph, a, b node) node {
				return g.CorrelateAt(g.Transpose(g.Stack(a, b)), g.Transpose(g.Stack(b, b)), g.Count(a, -2, 5))
			},
			func(a, b entry, y, k, x, _ int) float64 {
				return sumOver(planes, func(i int) float64 { return (a(y, i, x) + b(y, i, x)) * b(y, i, x-k+2) })
			},
		},
	} {
		for _, size := range [][2]int{{1, 1}, {3, 5}, {2, 32}, {2, 43}} {
			t.Run(fmt.Sprint(name, size), func(t *testing.T) {
				n := must(NewNetwork(designFunc(func(g *Graph) {
					a, b := free(g, "a", size[0], planes, size[1]), free(g, "b", size[0], planes, size[1])
					g.Head("out", c.layer(g, a, b))
				}), rand.NewPCG(1, uint64(size[1])).Uint64()))
				a, b := n.parameters[0], n.parameters[1]
				got := must(n.Heads(t.Context(), anyInput))["out"]
				want := make([]float32, len(got.Data))
				for i, s := 0, got.Shape; i < len(want); i++ {
					want[i] = float32(c.definition(entryOf(Array{a.Shape, a.Values}), entryOf(Array{b.Shape, b.Values}), i/s[2]/s[1], i/s[2]%s[1], i%s[2], size[1]))
				}
				checkClose(t, "the output", got.Data, want)
				checkFiniteDifferences(t, n)
			})
		}
	}
}
