package disparity

import (
	"image"
	"image/color"

	"github.com/liftcrf/liftcrf/internal/picture"
)

// Colour draws the map from dark at 0 to light at limit. Unknown pixels are black. If limit is 0, it is the greatest
// disparity but for a thousandth of the pixels, so that a few stray ones do not darken the picture.
func (m *Map) Colour(limit float32) *image.RGBA {
	if limit <= 0 {
		limit = picture.Limit(m.Pix)
	}
	return m.paint(color.Black, func(i int) color.Color { return picture.DarkToLight(float64(m.Pix[i] / max(limit, 1e-6))) })
}

// ErrorPicture draws errors of up to 3 pixels in a transparent blue, and greater ones from yellow to red.
// It is transparent away from the truth, and as wide as [Map.Spread]. Holes in the estimate are filled first.
func ErrorPicture(estimate, truth *Map) (*image.RGBA, error) {
	if err := sameSize(estimate, truth); err != nil {
		return nil, err
	}
	misses := estimate.Filled()
	for i, want := range truth.Pix {
		misses.Pix[i] = float32(distance(misses.Pix[i], want))
	}
	misses = misses.Spread()
	return misses.paint(color.Transparent, func(i int) color.Color { return picture.Miss(float64(misses.Pix[i])) }), nil
}

// Spread returns a copy in which each known pixel covers the unknown ones within two pixels, so that a sparse map can be seen.
func (m *Map) Spread() *Map {
	spread := m
	for range 2 {
		from := spread
		spread = from.Crop(image.Rect(0, 0, m.Width, m.Height))
		for i, d := range from.Pix {
			if !Known(d) {
				continue
			}
			x := i % m.Width
			for _, j := range [...]int{i - min(x, 1), i + min(m.Width-1-x, 1), i - m.Width, i + m.Width} {
				if j >= 0 && j < len(m.Pix) && !Known(spread.Pix[j]) {
					spread.Pix[j] = d
				}
			}
		}
	}
	return spread
}

func (m *Map) paint(unknown color.Color, known func(i int) color.Color) *image.RGBA {
	painted := image.NewRGBA(image.Rect(0, 0, m.Width, m.Height))
	for i, d := range m.Pix {
		c := unknown
		if Known(d) {
			c = known(i)
		}
		painted.Set(i%m.Width, i/m.Width, c)
	}
	return painted
}
