package picture

import (
	"image"
	"image/color"

	"github.com/liftcrf/liftcrf/disparity"
)

// Colour draws the map from dark at 0 to light at limit. Unknown pixels are black. If limit is 0, it is the greatest
// disparity but for a thousandth of the pixels, so that a few stray ones do not darken the picture.
func Colour(m *disparity.Map, limit float32) *image.RGBA {
	if limit <= 0 {
		limit = Limit(m.Pix)
	}
	return paint(m, color.Black, func(i int) color.Color { return DarkToLight(float64(m.Pix[i] / max(limit, 1e-6))) })
}

// Misses draws each error in the colour of [miss], as wide as [Spread] makes it, and is transparent elsewhere.
// The maps have one size. Holes in the estimate are filled first, and as in [disparity.Compare], one that is left counts as -1.
func Misses(estimate, truth *disparity.Map) *image.RGBA {
	misses := estimate.Filled()
	for i, want := range truth.Pix {
		if !disparity.Known(misses.Pix[i]) {
			misses.Pix[i] = -1
		}
		misses.Pix[i] = max(misses.Pix[i]-want, want-misses.Pix[i])
	}
	misses = Spread(misses)
	return paint(misses, color.Transparent, func(i int) color.Color { return miss(float64(misses.Pix[i])) })
}

// Spread returns a copy in which each known pixel covers the unknown ones within two pixels, so that a sparse map can be seen.
func Spread(m *disparity.Map) *disparity.Map {
	spread := m
	for range 2 {
		from := spread
		spread = from.Crop(image.Rect(0, 0, m.Width, m.Height))
		for i, d := range from.Pix {
			if !disparity.Known(d) {
				continue
			}
			x := i % m.Width
			for _, j := range [...]int{i - min(x, 1), i + min(m.Width-1-x, 1), i - m.Width, i + m.Width} {
				if j >= 0 && j < len(m.Pix) && !disparity.Known(spread.Pix[j]) {
					spread.Pix[j] = d
				}
			}
		}
	}
	return spread
}

func paint(m *disparity.Map, unknown color.Color, known func(i int) color.Color) *image.RGBA {
	painted := image.NewRGBA(image.Rect(0, 0, m.Width, m.Height))
	for i, d := range m.Pix {
		c := unknown
		if disparity.Known(d) {
			c = known(i)
		}
		painted.Set(i%m.Width, i/m.Width, c)
	}
	return painted
}
