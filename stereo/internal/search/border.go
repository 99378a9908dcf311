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

// A span is the values from least to greatest.
type span struct{ least, greatest uint16 }

// widened returns the span with a margin at both ends.
func (s span) widened(margin uint16) span {
	return span{max(s.least, margin) - margin, min(s.greatest, math.MaxUint16-margin) + margin}
}

// A shade has a span for each channel.
type shade [dataset.Channels]span

func grey(least, greatest uint16) shade {
	return shade{{least, greatest}, {least, greatest}, {least, greatest}}
}

func (s shade) widened(margin uint16) shade {
	return shade{s[0].widened(margin), s[1].widened(margin), s[2].widened(margin)}
}

// bounds returns the greatest value, and the length of the longest span.
func (s shade) bounds() (greatest, spread uint16) {
	for _, own := range s {
		greatest, spread = max(greatest, own.greatest), max(spread, own.greatest-own.least)
	}
	return greatest, spread
}

func (s *shade) holds(m *raster.Image, pixel int) bool {
	for c := range m.Channels {
		if v := m.Value(pixel, c); v < s[c].least || v > s[c].greatest {
			return false
		}
	}
	return true
}

// cornerShades returns the range of the values in an image's four corners, and that of the corners' means.
func cornerShades(m *raster.Image) (values, means shade) {
	const side = 4
	across, down := min(side, m.Width), min(side, m.Height)
	values, means = grey(math.MaxUint16, 0), grey(math.MaxUint16, 0)
	for k := range 4 * len(values) {
		corner, c := k%4, k/4
		first, sum := corner/2*(m.Height-down)*m.Width+corner%2*(m.Width-across), 0
		for i := range across * down {
			v := m.Value(first+i/across*m.Width+i%across, c%m.Channels)
			values[c] = span{min(values[c].least, v), max(values[c].greatest, v)}
			sum += int(v)
		}
		mean := uint16(sum / (across * down))
		means[c] = span{min(means[c].least, mean), max(means[c].greatest, mean)}
	}
	return values, means
}

// sideShades returns the colour of the first column, the last one and the bottom row, where that has only one. The top row's may be the sky's.
func sideShades(m *raster.Image) (shades []shade) {
	sides := []struct{ first, step, count int }{{0, m.Width, m.Height}, {m.Width - 1, m.Width, m.Height}, {(m.Height - 1) * m.Width, 1, m.Width}}
	for _, side := range sides {
		var own shade
		for c := range own {
			own[c] = span{m.Value(side.first, c%m.Channels), m.Value(side.first, c%m.Channels)}
		}
		k := 0
		for k < side.count && own.holds(m, side.first+k*side.step) {
			k++
		}
		if k == side.count {
			shades = append(shades, own)
		}
	}
	return shades
}

// exposure returns an image's contrast, as a share of an ordinary one's. One with only noise counts as ordinary.
func exposure(m *raster.Image) float64 {
	const runs, length, ordinary, noise = 500, 8, 100 * 257, 6 * 257
	least, greatest := math.MaxInt, 0
	for first := 0; first+length <= m.Width*m.Height; first += m.Width*m.Height/runs | 1 {
		sum := 0
		for i := range length {
			sum += int(m.Value(first+i, m.Channels/2))
		}
		least, greatest = min(least, sum/length), max(greatest, sum/length)
	}
	if greatest-least <= noise {
		return 1
	}
	return min(float64(greatest-least)/ordinary, 1)
}

// blankShades returns those that a border may have: black, that of all four corners or of a whole side, and in 16 bits white.
// In 8 bits, white is usually the sky. If such an image's corners have one shade, ripples is that with the errors that JPEG makes beside a picture.
func blankShades(m *raster.Image, deep bool) (shades, ripples []shade) {
	const grain = 63                  // the noise of a saturated sensor, in its own steps
	step := uint16(257 * exposure(m)) // so that a night is not taken for black
	noise, ringing := 3*step, 32*step // JPEG's, in a plain block and in one with an edge
	dark := 24 * step                 // the brightest that a sensor makes black, without its noise
	corners, means := cornerShades(m)
	greatest, spread := corners.bounds()
	greatestMean, meanSpread := means.bounds()
	switch {
	case deep && spread == 0:
		return []shade{{}, corners}, nil
	case deep && spread <= grain && (greatest|grain)&((greatest|grain)+1) == 0 && greatest >= 1<<12-grain: // at the top of 12 bits or more
		return []shade{{}, grey(greatest&^grain, greatest|grain)}, nil
	case deep:
		return []shade{{}, grey(math.MaxUint16-grain, math.MaxUint16)}, nil
	case greatest <= dark, greatestMean <= dark && meanSpread <= 2*noise && greatest <= 2*dark:
		return []shade{grey(0, greatest+noise)}, []shade{grey(0, greatestMean+ringing)}
	case spread <= noise, meanSpread <= noise && spread <= dark:
		return []shade{grey(0, noise), corners.widened(noise)}, []shade{corners.widened(ringing)}
	}
	return append(sideShades(m), grey(0, noise)), nil
}

// borderOf returns the masks and the blank regions that reach an image's edge, if they are large, with their blurred fringe.
func borderOf(m *raster.Image, deep bool) border {
	const (
		smallest      = 0.005 // of the image
		block, fringe = 8, 2  // pixels; JPEG's ripples fill a block
	)
	pixels := m.Width * m.Height
	shades, ripples := blankShades(m, deep)
	b := make(border, pixels)
	var found []int
	visit := func(i int) {
		if !b[i] && slices.ContainsFunc(shades, func(s shade) bool { return s.holds(m, i) }) {
			b[i], found = true, append(found, i)
		}
	}
	for x := range m.Width {
		visit(x)
		visit(pixels - 1 - x)
	}
	for i := 0; i < pixels; i += m.Width {
		visit(i)
		visit(i + m.Width - 1)
	}
	eachMask(m, visit)
	for k := 0; k < len(found); k++ {
		around(found[k], m.Width, pixels, visit)
	}
	if float64(len(found)) < smallest*float64(pixels) {
		return nil
	}
	grow := func(rings int, into []shade) {
		shades = into
		for done := 0; rings > 0 && into != nil; rings-- {
			for end := len(found); done < end; done++ {
				around(found[done], m.Width, pixels, visit)
			}
		}
	}
	grow(block, ripples)
	grow(fringe, []shade{grey(0, math.MaxUint16)})
	return b
}

// filled returns a 16-bit image in which each pixel of the border repeats the nearest one that shows something. A thermal or raw camera
// fills a narrow band of its values, beside which the border would be all that a network sees.
func (b border) filled(m *dataset.Image) *dataset.Image {
	if b == nil || m.Low == nil {
		return m
	}
	rgb, empty := m.RGB(), slices.Clone(b)
	var shown []int
	for i, hidden := range b {
		if !hidden {
			shown = append(shown, i)
		}
	}
	for k := 0; k < len(shown); k++ {
		around(shown[k], m.Width, len(b), func(i int) {
			if empty[i] {
				copy(rgb[i*dataset.Channels:][:dataset.Channels], rgb[shown[k]*dataset.Channels:])
				empty[i], shown = false, append(shown, i)
			}
		})
	}
	return dataset.FromRGB(m.Width, m.Height, rgb)
}

// around visits the neighbours of a pixel along its row and its column.
func around(i, width, pixels int, visit func(int)) {
	if i%width > 0 {
		visit(i - 1)
	}
	if i%width < width-1 {
		visit(i + 1)
	}
	if i >= width {
		visit(i - width)
	}
	if i+width < pixels {
		visit(i + width)
	}
}

type borders struct {
	left, right border
	seen        []bool // see [dataset.Pair.Seen]
}

// withoutBorders returns the pair with its borders filled, and those.
func withoutBorders(pair *dataset.Pair) (*dataset.Pair, borders) {
	find := func(m *dataset.Image) border { return borderOf((*raster.Image)(m), m.Low != nil && !pair.EightBits) }
	b := borders{find(pair.Left).withRepeated(pair.Left), find(pair.Right), pair.Seen}
	if pair.Seen == nil { // aligning repeats lines itself
		b.right = b.right.withRepeated(pair.Right)
	}
	if pair.EightBits {
		return pair, b
	}
	left, right := b.left.filled(pair.Left), b.right.filled(pair.Right)
	if left == pair.Left && right == pair.Right {
		return pair, b
	}
	return &dataset.Pair{Name: pair.Name, Left: left, Right: right, Hints: pair.Hints, Rig: pair.Rig}, b
}

// dropConfidence leaves none where the disparity is unknown, or either camera shows nothing.
func (b *borders) dropConfidence(p *kind.Prediction) {
	width := p.Disparity.Width
	parallel.Spread(p.Disparity.Height, func(_, y int) {
		row := func(all []bool) []bool { return all[min(y*width, len(all)):min((y+1)*width, len(all))] }
		disparities, confidence, left := p.Disparity.Pix[y*width:][:width], p.Confidence.Pix[y*width:][:width], row(b.left)
		for x, d := range disparities {
			if !disparity.Known(d) || x < len(left) && left[x] {
				confidence[x] = 0
			}
		}
		dropMatches(confidence, disparities, row(b.right), true)
		dropMatches(confidence, disparities, row(b.seen), false)
	})
}

// dropMatches leaves no confidence in the pixels of a row whose match has a mark. Beyond the right row's ends, the nearest pixel counts.
func dropMatches(confidence, disparities []float32, right []bool, mark bool) {
	if !slices.Contains(right, mark) {
		return
	}
	for x, d := range disparities {
		if right[min(max(int(float32(x)-d+0.5), 0), len(right)-1)] == mark {
			confidence[x] = 0
		}
	}
}
