package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/liftcrf/liftcrf/crf"
)

// printCliques times expansion on a segmentation with its cliques and without them.
func printCliques(ctx context.Context) error {
	field := []contender{ours("expansion", 1, newExpansion, nil)}
	printHeader("noise", "a clique's weight for each pixel", "seconds without cliques", "with them", "ratio")
	for _, c := range []struct{ noise, weight float64 }{{0.6, 0.1}, {1, 0.1}, {1, 0.3}} {
		m := segmentation(c.noise, c.weight)
		pairwise := *m
		pairwise.Cliques = nil
		var seconds [2]float64
		for k, model := range []*crf.Model{&pairwise, m} {
			outcomes, err := race(ctx, model, field, *runs)
			if err != nil {
				return err
			}
			seconds[k] = outcomes[0].trace.Last().Seconds
		}
		fmt.Printf("| %v | %v | %.2f | %.2f | %.2f |\n", c.noise, c.weight, seconds[0], seconds[1], seconds[1]/seconds[0])
	}
	return nil
}

// segmentation returns a 640x480 image of 40 regions with 21 labels. A pixel's true label is cheaper by 1, under
// Gaussian noise, and edges cost 0.5. The cliques are 1,000 rectangles, truncated at a tenth of their pixels.
func segmentation(noise, cliqueWeight float64) *crf.Model {
	const width, height, labels, across, down = 640, 480, 21, 40, 25
	random, grid := rand.New(rand.NewPCG(1, 2)), crf.Grid{Width: width, Height: height}
	m := &crf.Model{Nodes: width * height, Grid: grid, Distance: crf.Potts(labels), Cliques: make([]crf.Clique, across*down)}
	m.Edges = grid.Edges(func(_, _ int) float32 { return 0.5 })
	var regions [40]struct{ x, y, label int }
	for k := range regions {
		regions[k].x, regions[k].y, regions[k].label = random.IntN(width), random.IntN(height), random.IntN(labels)
	}
	for i := range m.Nodes {
		x, y, nearest, truth := i%width, i/width, math.Inf(1), 0
		for _, r := range regions {
			if distance := math.Hypot(float64(r.x-x), float64(r.y-y)); distance < nearest {
				nearest, truth = distance, r.label
			}
		}
		for range labels {
			m.Unary = append(m.Unary, float32(noise*random.NormFloat64()))
		}
		m.Unary[i*labels+truth]--
		c := &m.Cliques[y*down/height*across+x*across/width]
		c.Nodes = append(c.Nodes, int32(i))
		c.Weight += float32(cliqueWeight)
		c.Truncation += 0.1
	}
	return m
}
