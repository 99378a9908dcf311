package vote

import (
	"image"
	"iter"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/internal/parallel"
	"github.com/liftcrf/liftcrf/nn"
)

// side is that of a cell, whose pixels share their candidates' weights.
const side = 4

// A pixel's candidates, in the order of the network's outputs. Stored weights depend on it, and on that of the features.
const (
	compass = 8
	rings   = 5 // at 1, 2, 4, 8 and 16 cells

	firstMedian  = 0                           // the median disparity of the cells on each ring
	firstSurest  = firstMedian + rings*compass // the surest best label of the cells on the first ring, and of its own
	ownDisparity = firstSurest + compass + 1
	ownBest      = ownDisparity + 1
	candidates   = ownBest + 1
)

// directions starts with those along the axes.
var directions = [compass]image.Point{{1, 0}, {-1, 0}, {0, 1}, {0, -1}, {1, 1}, {-1, 1}, {1, -1}, {-1, -1}}

// The network reads what lies within a cell, and its steps in disparity along the axes to three of the rings.
const (
	innerFeatures = 12
	features      = innerFeatures + 3*4
)

// A grid is evidence summed up in cells.
type grid struct {
	width, height  int
	bounds         image.Point // in pixels
	median, surest []float32
	features       nn.Image
}

func newGrid(e evidence) *grid {
	g := &grid{width: (e.image.Width + side - 1) / side, height: (e.image.Height + side - 1) / side, bounds: image.Pt(e.image.Width, e.image.Height)}
	cells := g.width * g.height
	g.median, g.surest = make([]float32, cells), make([]float32, cells)
	g.features = nn.Image{Width: g.width, Height: g.height, Channels: features, Pix: make([]float32, cells*features)}
	parallel.For(g.height, func(_, y int) {
		for x := range g.width {
			g.summarise(e, x, y)
		}
	})
	parallel.For(g.height, func(_, y int) {
		for x := range g.width {
			cell := y*g.width + x
			steps := g.features.Pix[cell*features+innerFeatures : (cell+1)*features]
			for k := range steps {
				steps[k] = squash(g.median[g.cell(x, y, directions[k%4].Mul(1<<(k/4*2)))] - g.median[cell])
			}
		}
	})
	return g
}

// summarise sets all that depends on a cell's own pixels.
func (g *grid) summarise(e evidence, x, y int) {
	var red, green, blue, confidence, bestConfidence, disagreement, surest float32
	darkest, brightest, surestConfidence := float32(math.MaxFloat32), float32(-math.MaxFloat32), float32(-1)
	disparities := make([]float32, 0, side*side)
	for i := range g.pixels(x, y) {
		rgb := e.image.Pix[i*colours:]
		red, green, blue = red+rgb[0], green+rgb[1], blue+rgb[2]
		grey := (rgb[0] + rgb[1] + rgb[2]) / colours
		darkest, brightest = min(darkest, grey), max(brightest, grey)

		d, best, sure := e.disparity.Pix[i], e.best.Pix[i], e.bestConfidence.Pix[i]
		disparities = append(disparities, d)
		confidence, bestConfidence, disagreement = confidence+e.confidence.Pix[i], bestConfidence+sure, disagreement+sure*squash(best-d)
		if sure > surestConfidence {
			surest, surestConfidence = best, sure
		}
	}
	slices.Sort(disparities)
	cell, count := y*g.width+x, float32(len(disparities))
	least, median, greatest := disparities[0], disparities[(len(disparities)-1)/2], disparities[len(disparities)-1]
	g.median[cell], g.surest[cell] = median, surest

	centred := func(probability float32) float32 { return 4*probability - 2 }
	*(*[innerFeatures]float32)(g.features.Pix[cell*features:]) = [...]float32{
		red / count, green / count, blue / count, brightest - darkest,
		squash(median) - 2, squash(greatest - median), squash(median - least), centred(confidence / count),
		squash(surest - median), centred(surestConfidence), centred(bestConfidence / count), 2 * disagreement / count,
	}
}

// squash brings a difference in disparity to about the size of the other features.
func squash(d float32) float32 {
	return 0.4 * d / float32(math.Sqrt(1+math.Abs(float64(d))))
}

// pixels yields the index of each pixel of a cell.
func (g *grid) pixels(x, y int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for v := y * side; v < min((y+1)*side, g.bounds.Y); v++ {
			for u := x * side; u < min((x+1)*side, g.bounds.X); u++ {
				if !yield(v*g.bounds.X + u) {
					return
				}
			}
		}
	}
}

// cell returns the index of the cell at an offset, or of the nearest one inside the grid.
func (g *grid) cell(x, y int, offset image.Point) int {
	return min(max(y+offset.Y, 0), g.height-1)*g.width + min(max(x+offset.X, 0), g.width-1)
}

// shared returns the candidates that all of a cell's pixels have.
func (g *grid) shared(x, y int) (disparities [ownDisparity]float32) {
	for k, direction := range directions {
		for ring := range rings {
			disparities[firstMedian+ring*compass+k] = g.median[g.cell(x, y, direction.Mul(1<<ring))]
		}
		disparities[firstSurest+k] = g.surest[g.cell(x, y, direction)]
	}
	disparities[firstSurest+compass] = g.surest[y*g.width+x]
	return disparities
}
