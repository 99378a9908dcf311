package main

import (
	"context"
	"fmt"

	"github.com/liftcrf/liftcrf/crf"
)

// A cost is what one solve took.
type cost struct{ seconds, megabytes float64 }

// meanCosts returns each contender's mean cost over the tiles of one size that fit in a grid model.
func meanCosts(ctx context.Context, m *crf.Model, size crf.Grid, field []contender) ([]cost, error) {
	costs := make([]cost, len(field))
	across, down := m.Grid.Width/max(1, size.Width), m.Grid.Height/max(1, size.Height)
	if min(across, down, size.Width, size.Height) == 0 {
		return nil, fmt.Errorf("the pair has no tiles of %dx%d; give a larger one", size.Width, size.Height)
	}
	for k := range across * down {
		outcomes, err := race(ctx, tile(m, k%across*size.Width, k/across*size.Height, size), field, *runs)
		if err != nil {
			return nil, err
		}
		for c, o := range outcomes {
			costs[c].seconds += o.trace.Last().Seconds / float64(across*down)
			costs[c].megabytes += float64(o.bytes) / 1e6 / float64(across*down)
		}
	}
	return costs, nil
}

// tile returns a part of a Potts model whose edges all weigh the same.
func tile(m *crf.Model, left, top int, size crf.Grid) *crf.Model {
	part := &crf.Model{Nodes: size.Width * size.Height, Grid: size, Distance: m.Distance}
	part.Edges = size.Edges(func(_, _ int) float32 { return m.Edges[0].Weight })
	for y := top; y < top+size.Height; y++ {
		part.Unary = append(part.Unary, m.Unary[(y*m.Grid.Width+left)*m.Labels():][:size.Width*m.Labels()]...)
	}
	return part
}

func printGrowth(ctx context.Context, m *crf.Model, field []contender) error {
	tenth, err := meanCosts(ctx, m, crf.Grid{Width: m.Grid.Width / 5, Height: m.Grid.Height / 2}, field)
	if err != nil {
		return err
	}
	whole, err := meanCosts(ctx, m, m.Grid, field)
	if err != nil {
		return err
	}
	printHeader("solver", "seconds for a tenth", "for the whole", "ratio", "MB for a tenth", "for the whole", "ratio")
	for k, c := range field {
		t, w := tenth[k], whole[k]
		fmt.Printf("| %s | %.3g | %.3g | %.1f | %s | %s | %s |\n", c.name, t.seconds, w.seconds, w.seconds/t.seconds,
			cell("%.0f", t.megabytes), cell("%.0f", w.megabytes), cell("%.1f", w.megabytes/t.megabytes))
	}
	return nil
}
