package stereo

import (
	"errors"
	"math"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/dataset"
)

// Pairwise is what two neighbouring pixels pay for differing in disparity:
//
//	Weight · exp(-Contrast · |Δgrey|^0.9) · min(|Δdisparity| - Discount, Truncation)
//
// with grey from 0 to 1, slightly blurred. Contrast 0 and Truncation 1 make it the LIFT paper's Potts term.
// A Discount, from 0 to 1, makes steps of one label cheap, as slanted surfaces need them to be.
type Pairwise struct {
	Weight     float64 `toml:"weight" json:"weight"`
	Contrast   float64 `toml:"contrast" json:"contrast"`
	Truncation float64 `toml:"truncation" json:"truncation"`
	Discount   float64 `toml:"discount" json:"discount,omitempty"`
}

func (p Pairwise) check() error {
	if !usable(p.Weight, p.Contrast, p.Truncation) {
		return errors.New("the pairwise weight, contrast and truncation must be numbers from 0 to a million")
	}
	if !(p.Discount >= 0 && p.Discount <= 1) {
		return errors.New("the pairwise discount must be from 0 to 1")
	}
	return nil
}

func (p Pairwise) distance(a, b int) float64 {
	return min(max(float64(max(a-b, b-a))-p.Discount, 0), p.Truncation)
}

// model returns the CRF of a crop around its unaries and edges.
func (p Pairwise) model(crop *dataset.Crop, unaries []float32, edges []crf.Edge) *crf.Model {
	nodes := crop.Width * crop.Height
	return &crf.Model{
		Nodes: nodes, Unary: unaries, Edges: edges, Grid: crf.Grid{Width: crop.Width, Height: crop.Height},
		Distance: crf.DistanceFunc(len(unaries)/nodes, func(a, b int) float32 { return float32(p.distance(a, b)) }),
	}
}

// edges returns a crop's edges, weighted by its contrast.
func (p Pairwise) edges(crop *dataset.Crop) []crf.Edge {
	const steps = 4096 // a table spares a power and an exponential for each edge
	var weights [steps + 1]float32
	for k := range weights {
		weights[k] = float32(p.Weight * math.Exp(-p.Contrast*math.Pow(float64(k)/steps, 0.9)))
	}
	grid := crf.Grid{Width: crop.Width, Height: crop.Height}
	grey := blurAndTranspose(blurAndTranspose(crop.Grey, grid.Width), grid.Height)
	return grid.Edges(func(from, to int) float32 { return weights[int(math.Abs(float64(grey[from]-grey[to]))*steps+0.5)] })
}

// blurAndTranspose smooths each row with a Gaussian of σ 0.7. Done twice, it blurs the image.
func blurAndTranspose(pix []float32, width int) []float32 {
	const centre, near, far = 0.56985, 0.20545, 0.009625
	height, blurred := len(pix)/width, make([]float32, len(pix))
	for y := range height {
		row := pix[y*width:][:width]
		for x := range row {
			blurred[x*height+y] = centre*row[x] +
				near*(row[max(x-1, 0)]+row[min(x+1, width-1)]) + far*(row[max(x-2, 0)]+row[min(x+2, width-1)])
		}
	}
	return blurred
}
