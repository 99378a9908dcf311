package stereo

import (
	"fmt"
	"image"
	"image/color"
	"maps"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/internal/parallel"
)

// Classical is a stereo energy that needs no network, of the kind in the Middlebury MRF benchmark
// (Szeliski et al., 2008). On colours from 0 to 255,
//
//	unary(x, y, d) = min(Σ_RGB BT(left(x, y), right(x-d, y))^p, ceiling), and ceiling where x-d < 0
//	pairwise       = weight · min(|Δd|^p, limit), times boost if Σ_RGB (Δleft)² < flat
//
// where BT is Birchfield and Tomasi's dissimilarity, and p is 2 if squared is set and 1 otherwise.
type Classical struct {
	Labels        int
	squared       bool
	ceiling       int
	weight, limit float32
	flat          int
	boost         float32
}

var classical = map[string]Classical{
	"tsukuba":    {Labels: 16, ceiling: 765, weight: 20, limit: 2, flat: 192, boost: 2},
	"venus":      {Labels: 20, squared: true, ceiling: 256, weight: 50, limit: 7},
	"teddy":      {Labels: 60, ceiling: 48, weight: 10, limit: 1, flat: 300, boost: 3},
	"middlebury": {Labels: 80, ceiling: 48, weight: 5, limit: 4, flat: 300, boost: 3},
}

// NewClassical returns the energy of a name. "tsukuba", "venus" and "teddy" are the benchmark's, for those scenes.
// "middlebury" suits the third-size scenes of 2005 and 2006: it is Teddy's with 80 labels and 5·min(|Δd|, 4).
func NewClassical(name string) (Classical, error) {
	c, found := classical[strings.ToLower(name)]
	if !found {
		return c, fmt.Errorf("there is no classical energy %q: choose from %s", name, strings.Join(slices.Sorted(maps.Keys(classical)), ", "))
	}
	return c, nil
}

// CRF returns the energy of a rectified pair, as a grid over the left image whose labels are disparities.
func (c Classical) CRF(left, right image.Image) (*crf.Model, error) {
	size := left.Bounds().Size()
	if other := right.Bounds().Size(); other != size {
		return nil, fmt.Errorf("the left image is %dx%d and the right one %dx%d; they must have one size", size.X, size.Y, other.X, other.Y)
	}
	if c.Labels < 1 || left.Bounds().Empty() {
		return nil, fmt.Errorf("cannot match %dx%d images with %d labels; all three must be positive", size.X, size.Y, c.Labels)
	}
	l, r := colourRanges(left), colourRanges(right)
	m := &crf.Model{Nodes: len(l), Grid: crf.Grid{Width: size.X, Height: size.Y}, Unary: make([]float32, len(l)*c.Labels)}
	parallel.Tiles(m.Nodes, size.X, func(rowStart, rowEnd int) {
		for i := rowStart; i < rowEnd; i++ {
			for d := range c.Labels {
				cost := c.ceiling
				if i-d >= rowStart {
					cost = min(cost, c.mismatch(&l[i], &r[i-d]))
				}
				m.Unary[i*c.Labels+d] = float32(cost)
			}
		}
	})
	m.Distance = crf.DistanceFunc(c.Labels, func(a, b int) float32 { return min(float32(c.power(max(a-b, b-a))), c.limit) })
	m.Edges = m.Grid.Edges(func(from, to int) float32 {
		contrast := 0
		for channel, a := range l[from] {
			difference := int(a.value - l[to][channel].value)
			contrast += difference * difference
		}
		if contrast < c.flat {
			return c.weight * c.boost
		}
		return c.weight
	})
	return m, nil
}

func (c *Classical) power(v int) int {
	if c.squared {
		return v * v
	}
	return v
}

// mismatch is Σ_RGB BT^p: how far each pixel's value lies outside the other's range, whichever is less.
func (c *Classical) mismatch(left, right *colourRange) (sum int) {
	for channel := range left {
		a, b := left[channel], right[channel]
		sum += c.power(int(max(0, min(max(a.value-b.high, b.low-a.value), max(b.value-a.high, a.low-b.value)))))
	}
	return sum
}

// A colourRange holds a pixel's red, green and blue, each with its extremes within half a pixel along the row.
type colourRange [3]struct{ value, low, high int16 }

func colourRanges(img image.Image) []colourRange {
	bounds := img.Bounds()
	pixels := make([]colourRange, 0, bounds.Dx()*bounds.Dy())
	for y := bounds.Min.Y; y < bounds.Max.Y; y++ {
		for x := bounds.Min.X; x < bounds.Max.X; x++ {
			rgb := color.NRGBAModel.Convert(img.At(x, y)).(color.NRGBA)
			var pixel colourRange
			for channel, value := range [3]int16{int16(rgb.R), int16(rgb.G), int16(rgb.B)} {
				own := &pixel[channel]
				own.value, own.low, own.high = value, value, value
				if x > bounds.Min.X {
					previous := &pixels[len(pixels)-1][channel]
					half := (value + previous.value) / 2
					own.low, own.high = min(value, half), max(value, half)
					previous.low, previous.high = min(previous.low, half), max(previous.high, half)
				}
			}
			pixels = append(pixels, pixel)
		}
	}
	return pixels
}
