package grid

import (
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// A term builds the CRFs of a [kind.Pairwise].
type term kind.Pairwise

// An offset leads from a pixel to a later one, by an edge with a factor on its weight.
type offset struct {
	x, y   int
	factor float32
}

// furtherOffsets lists the edges beyond a grid's.
func (p term) furtherOffsets() (offsets []offset) {
	if p.Diagonal > 0 {
		offsets = append(offsets, offset{-1, 1, float32(p.Diagonal)}, offset{1, 1, float32(p.Diagonal)})
	}
	if p.LongRange > 0 {
		offsets = append(offsets, offset{p.Reach, 0, float32(p.LongRange)}, offset{0, p.Reach, float32(p.LongRange)})
	}
	return offsets
}

// gridEdges returns how many of a crop's edges, from the first, join pixels that lie side by side.
func gridEdges(crop *dataset.Crop) int { return 2*crop.Width*crop.Height - crop.Width - crop.Height }

func (p term) distance(a, b int) float64 {
	return min(max(float64(max(a-b, b-a))-p.Discount, 0), p.Truncation)
}

// model returns the CRF of a crop around its unaries and edges.
func (p term) model(crop *dataset.Crop, unaries []float32, edges []crf.Edge) *crf.Model {
	nodes := crop.Width * crop.Height
	m := &crf.Model{
		Nodes: nodes, Unary: unaries, Edges: edges, Grid: crf.Grid{Width: crop.Width, Height: crop.Height},
		Distance: crf.DistanceFunc(len(unaries)/nodes, func(a, b int) float32 { return float32(p.distance(a, b)) }),
	}
	if len(edges) > gridEdges(crop) {
		m.Grid, m.Pixels = crf.Grid{}, m.Grid
	}
	return m
}

// edges returns a crop's edges, weighted by its contrast.
func (p term) edges(crop *dataset.Crop) []crf.Edge {
	const steps = 4096 // a table spares a power and an exponential for each edge
	var weights [steps + 1]float32
	for k := range weights {
		weights[k] = float32(p.Weight * math.Exp(-p.Contrast*math.Pow(float64(k)/steps, 0.9)))
	}
	grid := crf.Grid{Width: crop.Width, Height: crop.Height}
	grey := blurAndTranspose(blurAndTranspose(crop.Grey, grid.Width), grid.Height)
	weight := func(from, to int) float32 { return weights[int(math.Abs(float64(grey[from]-grey[to]))*steps+0.5)] }
	edges, offsets := grid.Edges(weight), p.furtherOffsets()
	edges = slices.Grow(edges, len(offsets)*len(grey))
	for from := 0; len(offsets) > 0 && from < len(grey); from++ {
		for _, o := range offsets {
			if x, y := from%grid.Width, from/grid.Width; o.x >= -x && o.x < grid.Width-x && o.y < grid.Height-y {
				to := from + o.y*grid.Width + o.x
				edges = append(edges, crf.Edge{From: int32(from), To: int32(to), Weight: o.factor * weight(from, to)})
			}
		}
	}
	return edges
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
