package flow

import (
	"fmt"
	"image"
	"image/color"
	"math"

	"github.com/liftcrf/liftcrf/internal/picture"
)

// wheel is Middlebury's colour wheel: six hues, at steps that follow how well the eye tells them apart.
// The last entry closes the circle.
var wheel = []struct {
	step float64
	rgb  [3]float64
}{
	{0, [3]float64{1, 0, 0}},  // red, to the right
	{15, [3]float64{1, 1, 0}}, // yellow
	{21, [3]float64{0, 1, 0}}, // green
	{25, [3]float64{0, 1, 1}}, // cyan
	{36, [3]float64{0, 0, 1}}, // blue
	{49, [3]float64{1, 0, 1}}, // magenta
	{55, [3]float64{1, 0, 0}},
}

// paint draws direction as hue and speed as saturation, from white at rest to full colour at the greatest speed.
// Unknown pixels are black.
func (f *Field) paint() *image.RGBA {
	limit := f.greatestSpeed()
	painted := image.NewRGBA(image.Rect(0, 0, f.Width, f.Height))
	for i, v := range f.Pix {
		c := color.RGBA{A: math.MaxUint8}
		if v.known() {
			c = shade(math.Atan2(float64(v.V), float64(v.U)), min(v.length()/limit, 1))
		}
		painted.SetRGBA(i%f.Width, i/f.Width, c)
	}
	return painted
}

func (f *Field) greatestSpeed() float64 {
	greatest := float64(math.SmallestNonzeroFloat32)
	for _, v := range f.Pix {
		if v.known() {
			greatest = max(greatest, v.length())
		}
	}
	return greatest
}

// withScale draws the field, and in its corner the colour of each motion up to the greatest.
func (f *Field) withScale() *image.RGBA {
	const radius = 8
	key := image.NewRGBA(image.Rect(-radius, -radius, radius+1, radius+1))
	for y := -radius; y <= radius; y++ {
		for x := -radius; x <= radius; x++ {
			key.SetRGBA(x, y, shade(math.Atan2(float64(y), float64(x)), min(math.Hypot(float64(x), float64(y))/radius, 1)))
		}
	}
	scale := picture.Scale{Key: key, After: fmt.Sprintf("%.1f px at the rim", f.greatestSpeed())}
	return scale.Inset(f.paint())
}

func shade(angle, saturation float64) color.RGBA {
	// The benchmark spreads a full turn over all but the last step.
	step := math.Mod(angle/(2*math.Pi)+1, 1) * (wheel[len(wheel)-1].step - 1)
	next := 1
	for wheel[next].step < step {
		next++
	}
	from, to := wheel[next-1], wheel[next]
	channel := func(c int) uint8 {
		hue := from.rgb[c] + (to.rgb[c]-from.rgb[c])*(step-from.step)/(to.step-from.step)
		return uint8(math.Round(math.MaxUint8 * (1 - saturation*(1-hue))))
	}
	return color.RGBA{R: channel(0), G: channel(1), B: channel(2), A: math.MaxUint8}
}
