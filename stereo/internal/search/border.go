package search

import (
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/parallel"
	"github.com/liftcrf/liftcrf/internal/raster"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// A border marks the pixels of an image that show nothing, such as those around an endoscope's oval. It is nil if there are none.
type border []bool

// A shade is the values from least to greatest, in every channel.
type shade struct{ least, greatest uint16 }

func (s shade) holds(m *raster.Image, pixel int) bool {
	for c := range m.Channels {
		if v := m.Value(pixel, c); v < s.least || v > s.greatest {
			return false
		}
	}
	return true
}

// blankShades returns those that a border may have: black, that of all four corners, and in 16 bits white. In 8 bits, white is usually the sky.
func blankShades(m *raster.Image) []shade {
	const (
		side        = 4                 // of a corner
		noise, dark = 3 * 257, 24 * 257 // JPEG's; and the brightest that a sensor's own noise makes black
	)
	corners := shade{least: math.MaxUint16}
	for y := range min(side, m.Height) {
		for x := range min(side, m.Width) {
			for _, i := range [...]int{y*m.Width + x, (y+1)*m.Width - 1 - x} {
				for c := range m.Channels {
					v, opposite := m.Value(i, c), m.Value(m.Width*m.Height-1-i, c)
					corners = shade{min(corners.least, v, opposite), max(corners.greatest, v, opposite)}
				}
			}
		}
	}
	switch deep := m.Low != nil; {
	case deep && corners.least == corners.greatest:
		return []shade{{}, corners}
	case deep:
		return []shade{{}, {math.MaxUint16, math.MaxUint16}}
	case corners.greatest <= dark:
		return []shade{{0, corners.greatest + noise}}
	case corners.greatest-corners.least <= noise:
		return []shade{{0, noise}, {corners.least - noise, min(corners.greatest, math.MaxUint16-noise) + noise}}
	}
	return []shade{{0, noise}}
}

// borderOf returns the blank regions that reach an image's edge, if they are large, with their blurred fringe.
func borderOf(m *raster.Image) border {
	const smallest, fringe = 0.005, 2 // of the image; and in pixels
	pixels, shades := m.Width*m.Height, blankShades(m)
	b := make(border, pixels)
	var found []int
	visit := func(i int, inside bool) {
		if inside && !b[i] && slices.ContainsFunc(shades, func(s shade) bool { return s.holds(m, i) }) {
			b[i], found = true, append(found, i)
		}
	}
	visitAround := func(i int) {
		visit(i-1, i%m.Width > 0)
		visit(i+1, i%m.Width < m.Width-1)
		visit(i-m.Width, i >= m.Width)
		visit(i+m.Width, i+m.Width < pixels)
	}
	for x := range m.Width {
		visit(x, true)
		visit(pixels-1-x, true)
	}
	for i := 0; i < pixels; i += m.Width {
		visit(i, true)
		visit(i+m.Width-1, true)
	}
	for k := 0; k < len(found); k++ {
		visitAround(found[k])
	}
	if float64(len(found)) < smallest*float64(pixels) {
		return nil
	}
	shades = []shade{{0, math.MaxUint16}}
	for range fringe {
		ring := found
		found = nil
		for _, i := range ring {
			visitAround(i)
		}
	}
	return b
}

// filled returns a 16-bit image with its border in the mean of the rest. A thermal or raw camera fills a narrow band of
// its values, beside which the border would be all that a network sees.
func (b border) filled(m *dataset.Image) *dataset.Image {
	if b == nil || m.Low == nil {
		return m
	}
	var sum, count uint64
	rgb := m.RGB()
	for i, v := range rgb {
		if !b[i/dataset.Channels] {
			sum += uint64(v)
			count++
		}
	}
	for i := range rgb {
		if b[i/dataset.Channels] {
			rgb[i] = uint16(sum / max(count, 1))
		}
	}
	return dataset.FromRGB(m.Width, m.Height, rgb)
}

type borders struct{ left, right border }

// withoutBorders returns the pair with its borders filled, and those.
func withoutBorders(pair *dataset.Pair) (*dataset.Pair, borders) {
	b := borders{borderOf((*raster.Image)(pair.Left)), borderOf((*raster.Image)(pair.Right))}
	left, right := b.left.filled(pair.Left), b.right.filled(pair.Right)
	if left == pair.Left && right == pair.Right {
		return pair, b
	}
	return &dataset.Pair{Name: pair.Name, Left: left, Right: right, Hints: pair.Hints, Rig: pair.Rig}, b
}

// dropConfidence leaves none where the disparity is unknown, or either camera shows nothing.
func (b borders) dropConfidence(p *kind.Prediction) {
	width := p.Disparity.Width
	parallel.For(p.Disparity.Height, func(_, y int) {
		first := y * width
		confidence := p.Confidence.Pix[first:][:width]
		for x, d := range p.Disparity.Pix[first:][:width] {
			switch {
			case !disparity.Known(d), b.left != nil && b.left[first+x]:
				confidence[x] = 0
			case b.right != nil && b.right[first+min(max(int(float32(x)-d+0.5), 0), width-1)]:
				confidence[x] = 0
			}
		}
	})
}
