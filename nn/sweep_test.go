package nn

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
)

// A grid is a small CRF with random terms, each as planes.
type grid struct {
	height, labels, width int
	unaries, across, down []float32
	active                []float32 // nil for all labels
}

func randomGrid(random *rand.Rand, height, labels, width int, pruned bool) grid {
	draw := func(planes int, scale float32) (x []float32) {
		for range height * planes * width {
			x = append(x, scale*random.Float32())
		}
		return x
	}
	c := grid{height, labels, width, draw(labels, 4), draw(3, 2), draw(3, 2), nil}
	if pruned {
		c.active = draw(labels, 0)
		for pixel := range height * width {
			for k, label := range random.Perm(2 * labels)[:labels] {
				c.active[c.at(pixel, k, labels)] = float32(label - 2)
			}
		}
	}
	return c
}

func (c grid) at(pixel, plane, planes int) int {
	return (pixel/c.width*planes+plane)*c.width + pixel%c.width
}

func (c grid) label(pixel, k int) float64 {
	if c.active == nil {
		return float64(k)
	}
	return float64(c.active[c.at(pixel, k, c.labels)])
}

// energy is that on the spanning tree of a pixel: all rows and its column, or all columns and its row. The latter's costs are doubled.
func (c grid) energy(x []int, root int, rowsFirst bool) (sum float64) {
	edge := func(costs []float32, pixel, before int, inFirst, inRoots bool) {
		jump, cost := c.label(pixel, x[pixel])-c.label(before, x[before]), func(i int) float64 { return float64(costs[c.at(pixel, i, 3)]) }
		if paid := min(max(cost(0)*jump, -cost(1)*jump), cost(2)); inFirst {
			sum += paid
		} else if inRoots {
			sum += 2 * paid
		}
	}
	for pixel, k := range x {
		sum += float64(c.unaries[c.at(pixel, k, c.labels)])
		if pixel%c.width > 0 {
			edge(c.across, pixel, pixel-1, rowsFirst, pixel/c.width == root/c.width)
		}
		if pixel >= c.width {
			edge(c.down, pixel, pixel-c.width, !rowsFirst, pixel%c.width == root%c.width)
		}
	}
	return sum
}

// best tries every labelling in which the root has its kth label, and returns the least energy on the root's tree with its labelling.
func (c grid) best(root, k int, rowsFirst bool) (least float64, labelling []int) {
	x := make([]int, c.height*c.width)
	least = math.Inf(1)
	for code := range int(math.Pow(float64(c.labels), float64(len(x)))) {
		for i := range x {
			x[i], code = code%c.labels, code/c.labels
		}
		if x[root] != k {
			continue
		}
		if e := c.energy(x, root, rowsFirst); e < least {
			least, labelling = e, slices.Clone(x)
		}
	}
	return least, labelling
}

// network has the grid's terms as its parameters.
func (c grid) network(head func(g *Graph, marginals *gorgonia.Node)) *Network {
	return must(NewNetwork(designFunc(func(g *Graph) {
		planes := func(name string, values []float32) *gorgonia.Node {
			return g.Parameter(name, func(dst []float32, _ *rand.Rand) { copy(dst, values) }, c.height, len(values)/c.height/c.width, c.width)
		}
		crf := CRF{Unaries: planes("unaries", c.unaries), Across: planes("across", c.across), Down: planes("down", c.down)}
		if c.active != nil {
			crf.Labels = g.Detach(planes("labels", c.active))
		}
		head(g, g.Sweep(crf))
	}), 1))
}

func eachGrid(t *testing.T, sizes [][3]int, test func(t *testing.T, c grid, random *rand.Rand)) {
	for seed, size := range sizes {
		for _, pruned := range []bool{false, true} {
			random := rand.New(rand.NewPCG(uint64(seed), 7))
			t.Run(fmt.Sprint(size, pruned), func(t *testing.T) { test(t, randomGrid(random, size[0], size[1], size[2], pruned), random) })
		}
	}
}

var smallGrids = [][3]int{{1, 1, 1}, {1, 3, 1}, {1, 5, 5}, {6, 4, 1}, {2, 4, 3}, {3, 3, 2}, {3, 2, 3}, {2, 3, 4}}

func TestASweepEqualsBruteForceOnItsTrees(t *testing.T) {
	eachGrid(t, smallGrids, func(t *testing.T, c grid, _ *rand.Rand) {
		got := must(c.network(func(g *Graph, x *gorgonia.Node) { g.Head("out", x) }).Heads(t.Context(), anyInput))["out"].Data
		for pixel := range c.height * c.width {
			var offsets []float64
			for k := range c.labels {
				rows, _ := c.best(pixel, k, true)
				columns, _ := c.best(pixel, k, false)
				offsets = append(offsets, float64(got[c.at(pixel, k, c.labels)])-(rows+columns)/2)
			}
			if floats.Max(offsets)-floats.Min(offsets) > 1e-4 {
				t.Fatalf("pixel %d is off by %v, which is no constant", pixel, offsets)
			}
		}
	})
}

func TestTheHingesSubgradientIsTheDifferenceOfTwoLabellings(t *testing.T) {
	eachGrid(t, smallGrids[1:], func(t *testing.T, c grid, random *rand.Rand) {
		root, truth := random.IntN(c.height*c.width), random.IntN(c.labels)
		losses := make([]float32, len(c.unaries)) // other pixels have no truth, and so no weight
		weights := make([]float32, c.height*c.width)
		weights[root] = 1
		worst, hinge := truth, 0.0
		mean := func(k int) float64 {
			rows, _ := c.best(root, k, true)
			columns, _ := c.best(root, k, false)
			return (rows + columns) / 2
		}
		for k := range c.labels {
			if k == truth {
				continue
			}
			losses[c.at(root, k, c.labels)] = 20
			if violation := 20 + mean(truth) - mean(k); violation > hinge {
				worst, hinge = k, violation
			}
		}
		n := c.network(func(g *Graph, marginals *gorgonia.Node) {
			constant := func(name string, values []float32, planes int) *gorgonia.Node {
				return g.Detach(g.Parameter(name, func(dst []float32, _ *rand.Rand) { copy(dst, values) }, c.height, planes, c.width))
			}
			g.Head(Loss, g.Multiply(g.Hinge(g.Affine(marginals, -1, 0), constant("losses", losses, c.labels)), constant("weights", weights, 1)))
		})
		want := make([]float64, len(c.unaries))
		for _, rowsFirst := range []bool{false, true} {
			for k, sign := range map[int]float64{truth: 0.5, worst: -0.5} {
				_, labelling := c.best(root, k, rowsFirst)
				for pixel, label := range labelling {
					want[c.at(pixel, label, c.labels)] += sign
				}
			}
		}
		if got := must(n.Minimise(t.Context(), 1, anyInput))[0]; math.Abs(got-hinge) > 1e-4 {
			t.Errorf("the hinge is %v, and brute force gives %v", got, hinge)
		}
		if got := widen(n.parameters[0].Gradient); !floats.EqualApprox(got, want, 1e-5) {
			t.Errorf("the subgradient is %v, and the labellings differ by %v", got, want)
		}
	})
}

func TestASweepMatchesFiniteDifferences(t *testing.T) {
	eachGrid(t, [][3]int{{1, 4, 6}, {5, 3, 1}, {3, 7, 4}, {18, 3, 2}, {2, 8, 35}}, func(t *testing.T, c grid, _ *rand.Rand) {
		n := c.network(func(g *Graph, x *gorgonia.Node) { g.Head("out", x) })
		gradient := linearGradient(t, n)
		wrong, weights := 0, len(c.unaries)+len(c.across)+len(c.down)
		for i := 0; i < weights; i += 1 + weights/100 {
			const step = 2e-3
			n.weights[i] += step
			above := linearLoss(t, n)
			n.weights[i] -= 2 * step
			below := linearLoss(t, n)
			n.weights[i] += step
			if math.Abs((above-below)/(2*step)-float64(gradient[i])) > 0.02 {
				wrong++
			}
		}
		if wrong > 4 { // a step may cross a corner, where the best labelling changes
			t.Errorf("%d of about a hundred derivatives are wrong", wrong)
		}
	})
}

func TestAllLabelsAsActiveOnesGiveTheSameSweep(t *testing.T) {
	c := randomGrid(rand.New(rand.NewPCG(1, 1)), 21, 9, 37, false)
	head := func(g *Graph, x *gorgonia.Node) { g.Head("out", x) }
	all := c.network(head)
	for i := range c.unaries {
		c.active = append(c.active, float32(i/c.width%c.labels))
	}
	active := c.network(head)
	checkClose(t, "the min-marginals", must(active.Heads(t.Context(), anyInput))["out"].Data, must(all.Heads(t.Context(), anyInput))["out"].Data)
	checkClose(t, "the gradient", linearGradient(t, active)[:len(all.weights)], linearGradient(t, all))
}

func TestASweepInShortsStaysCloseToFloats(t *testing.T) {
	eachGrid(t, append([][3]int{{32, 5, 16}, {33, 9, 37}, {70, 3, 50}}, smallGrids...), func(t *testing.T, c grid, random *rand.Rand) {
		for _, weight := range []float32{1, 0, 1e-3, 100} {
			c.across, c.down = slices.Clone(c.across), slices.Clone(c.down)
			for i := range c.across {
				c.across[i], c.down[i] = weight*random.Float32(), weight*random.Float32()
			}
			n := c.network(func(g *Graph, x *gorgonia.Node) { g.Head("out", x) })
			want := must(n.Heads(t.Context(), anyInput))["out"].Data
			got := must(n.InIntegers(must(n.Calibrate(t.Context(), [][]Input{{anyInput}}))).Heads(t.Context(), anyInput))["out"].Data
			if off := floats.Distance(widen(got), widen(want), math.Inf(1)); !(off <= 0.02*float64(weight)+1e-6) {
				t.Errorf("with costs up to %g, the min-marginals are off by %g", weight, off)
			}
		}
	})
}
