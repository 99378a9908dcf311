package flow

import (
	"cmp"
	"fmt"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/internal/parallel"
)

// The constants of the energy. They are those that classical stereo uses on Middlebury's scenes.
const (
	unaryCap      = 48
	distanceLimit = 4
	edgeWeight    = 5
	flatWeight    = 15
	flatContrast  = 300
)

// CRF returns the classical energy of two frames, as a grid over the first whose labels are the window's motions.
// On colours from 0 to 255,
//
//	unary(p, m)    = min(Σ_RGB |first(p) - second(p+m)|, 48)
//	pairwise(m, n) = 5 · min(|m.u - n.u| + |m.v - n.v|, 4), times 3 if Σ_RGB (Δfirst)² < 300
//
// A motion out of the frame meets the nearest pixel of the border. The label distance is a metric.
// The unaries take 4 bytes for each pixel and label.
func CRF(first, second *dataset.Image, window Window) (*crf.Model, error) {
	if err := cmp.Or(checkSizes(first, second), window.check()); err != nil {
		return nil, err
	}
	grid, from := crf.Grid{Width: first.Width, Height: first.Height}, colours(first)
	return &crf.Model{
		Nodes: len(from),
		Grid:  grid,
		Unary: unaries(grid, from, colours(second), window),
		Edges: grid.Edges(func(i, j int) float32 {
			if from[i].contrast(from[j]) < flatContrast {
				return flatWeight
			}
			return edgeWeight
		}),
		Distance: crf.DistanceFunc(window.Labels(), func(a, b int) float32 {
			ua, va := window.motion(a)
			ub, vb := window.motion(b)
			return float32(min(abs(ua-ub)+abs(va-vb), distanceLimit))
		}),
	}, nil
}

func checkSizes(first, second *dataset.Image) error {
	if first.Bounds() != second.Bounds() {
		return fmt.Errorf("the second frame is %dx%d and the first %dx%d; they must have one size",
			second.Width, second.Height, first.Width, first.Height)
	}
	return nil
}

func unaries(grid crf.Grid, from, to []colour, window Window) []float32 {
	labels := window.Labels()
	costs := make([]float32, len(from)*labels)
	parallel.For(grid.Height, func(_, y int) {
		k := y * grid.Width * labels
		for x, own := range from[y*grid.Width:][:grid.Width] {
			for v := window.minV; v <= window.maxV; v++ {
				row := to[min(max(y+v, 0), grid.Height-1)*grid.Width:]
				for u := window.minU; u <= window.maxU; u, k = u+1, k+1 {
					costs[k] = float32(min(own.mismatch(row[min(max(x+u, 0), grid.Width-1)]), unaryCap))
				}
			}
		}
	})
	return costs
}

// A colour is red, green and blue from 0 to 255.
type colour struct{ r, g, b int32 }

func colours(m *dataset.Image) []colour {
	pixels := make([]colour, m.Width*m.Height)
	for i := range pixels {
		p := m.Pix[i*m.Channels:][:m.Channels]
		pixels[i] = colour{int32(p[0]), int32(p[len(p)/2]), int32(p[len(p)-1])}
	}
	return pixels
}

func (c colour) mismatch(d colour) int32 { return abs(c.r-d.r) + abs(c.g-d.g) + abs(c.b-d.b) }

func (c colour) contrast(d colour) int32 {
	r, g, b := c.r-d.r, c.g-d.g, c.b-d.b
	return r*r + g*g + b*b
}

func abs[T int | int32](v T) T { return max(v, -v) }
