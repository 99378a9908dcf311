package search

import (
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// A border marks the pixels of an image that show nothing, such as those around an endoscope's oval. It is nil if there are none.
type border []bool

// A shade is the values from least to greatest, in every channel.
type shade struct{ least, greatest uint16 }

func (s shade) holds(pixel []uint16) bool {
	return min(pixel[0], pixel[1], pixel[2]) >= s.least && max(pixel[0], pixel[1], pixel[2]) <= s.greatest
}

// blankShades returns those that a border may have: black, that of all four corners, and in 16 bits white. In 8 bits, white is usually the sky.
func blankShades(m *dataset.Image) []shade {
	const (
		side        = 4                 // of a corner
		noise, dark = 3 * 257, 24 * 257 // JPEG's; and the brightest that a sensor's own noise makes black
	)
	corners := shade{least: math.MaxUint16}
	for y := range min(side, m.Height) {
		for _, row := range [...][]uint16{rowOf(m, y), rowOf(m, m.Height-1-y)} {
			n := min(side, m.Width) * dataset.Channels
			ends := slices.Concat(row[:n], row[len(row)-n:])
			corners = shade{min(corners.least, slices.Min(ends)), max(corners.greatest, slices.Max(ends))}
		}
	}
	switch deep := isDeep(m); {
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

func rowOf(m *dataset.Image, y int) []uint16 {
	return m.Pix[y*m.Width*dataset.Channels:][:m.Width*dataset.Channels]
}

// isDeep reports whether the image's middle row has more than 8 bits.
func isDeep(m *dataset.Image) bool {
	return slices.ContainsFunc(rowOf(m, m.Height/2), func(v uint16) bool { return v>>8 != v&0xff })
}

// borderOf returns the blank regions that reach an image's edge, if they are large, with their blurred fringe.
func borderOf(m *dataset.Image) border {
	const smallest, fringe = 0.005, 2 // of the image; and in pixels
	pixels, shades := m.Width*m.Height, blankShades(m)
	b := make(border, pixels)
	var found []int
	visit := func(i int, inside bool) {
		if inside && !b[i] && slices.ContainsFunc(shades, func(s shade) bool { return s.holds(m.Pix[i*dataset.Channels:]) }) {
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
	if b == nil || !isDeep(m) {
		return m
	}
	var sum, count uint64
	for i, v := range m.Pix {
		if !b[i/dataset.Channels] {
			sum += uint64(v)
			count++
		}
	}
	filled := &dataset.Image{Width: m.Width, Height: m.Height, Pix: slices.Clone(m.Pix)}
	for i := range filled.Pix {
		if b[i/dataset.Channels] {
			filled.Pix[i] = uint16(sum / max(count, 1))
		}
	}
	return filled
}

type borders struct{ left, right border }

// withoutBorders returns the pair with its borders filled, and those.
func withoutBorders(pair *dataset.Pair) (*dataset.Pair, borders) {
	b := borders{borderOf(pair.Left), borderOf(pair.Right)}
	left, right := b.left.filled(pair.Left), b.right.filled(pair.Right)
	if left == pair.Left && right == pair.Right {
		return pair, b
	}
	return &dataset.Pair{Name: pair.Name, Left: left, Right: right, Hints: pair.Hints, Rig: pair.Rig}, b
}

// dropConfidence leaves none where the disparity is unknown, or either camera shows nothing.
func (b borders) dropConfidence(p *kind.Prediction) {
	width := p.Disparity.Width
	for i, d := range p.Disparity.Pix {
		if !disparity.Known(d) || b.left != nil && b.left[i] {
			p.Confidence.Pix[i] = 0
		} else if b.right != nil {
			x := i % width
			if match := min(max(int(float32(x)-d+0.5), 0), width-1); b.right[i-x+match] {
				p.Confidence.Pix[i] = 0
			}
		}
	}
}
