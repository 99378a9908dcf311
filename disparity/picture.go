package disparity

import (
	"image"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot/palette"
	"gonum.org/v1/plot/palette/moreland"
)

var (
	disparityColours = shades(moreland.ExtendedKindlmann())
	errorColours     = shades(moreland.SmoothBlueRed())
)

func shades(colours palette.ColorMap) []color.Color {
	colours.SetMin(0)
	colours.SetMax(1)
	return colours.Palette(256).Colors()
}

// Colour draws the map from dark at 0 to light at limit. Unknown pixels are black. If limit is 0, it is the greatest
// disparity but for a thousandth of the pixels, so that a few stray ones do not darken the picture.
func (m *Map) Colour(limit float32) *image.RGBA {
	if limit <= 0 {
		known := slices.DeleteFunc(slices.Clone(m.Pix), func(d float32) bool { return !Known(d) })
		if slices.Sort(known); len(known) > 0 {
			limit = known[len(known)-1-len(known)/1000]
		}
	}
	return m.paint(disparityColours, func(i int) float64 {
		// The ends of the palette are black and white: keep clear of them.
		return 0.08 + 0.87*float64(min(max(m.Pix[i], 0)/max(limit, 1e-6), 1))
	})
}

// ErrorPicture draws errors that D1 forgives in blue and the others in red, each deeper up to a factor of 8 from
// the threshold. Pixels without truth are black. Holes in the estimate are filled first.
func ErrorPicture(estimate, truth *Map) (*image.RGBA, error) {
	if err := sameSize(estimate, truth); err != nil {
		return nil, err
	}
	filled := estimate.Filled()
	return truth.paint(errorColours, func(i int) float64 {
		want := truth.Pix[i]
		return 0.5 + math.Log2(severity(distance(filled.Pix[i], want), want))/6
	}), nil
}

// paint gives each known pixel the colour at its position, from 0 to 1, in the palette.
func (m *Map) paint(colours []color.Color, position func(i int) float64) *image.RGBA {
	picture := image.NewRGBA(image.Rect(0, 0, m.Width, m.Height))
	for i, d := range m.Pix {
		var c color.Color = color.Black
		if Known(d) {
			last := len(colours) - 1
			c = colours[max(0, int(min(max(position(i), 0), 1)*float64(last)))]
		}
		picture.Set(i%m.Width, i/m.Width, c)
	}
	return picture
}
