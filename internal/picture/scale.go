// Package picture has the colours of maps, draws their scales, and stacks pictures under captions.
package picture

import (
	"fmt"
	"image"
	"image/color"
	"math"
	"slices"

	"golang.org/x/image/draw"
	"gonum.org/v1/plot/palette"
	"gonum.org/v1/plot/palette/moreland"
)

// A Palette gives a colour to each position from 0 to 1. A position beyond them has the colour of that end.
type Palette func(position float64) color.Color

// DarkToLight keeps clear of black, which marks an unknown pixel, and of white.
var DarkToLight = shades(moreland.ExtendedKindlmann(), 0.08, 0.87)

// miss returns the colour of an error in pixels: a transparent blue up to 3, and then from yellow to red at 24.
func miss(pixels float64) color.Color {
	if pixels <= 3 {
		return color.NRGBA{40, 110, 255, 80}
	}
	return color.RGBA{255, uint8(230 * (1 - min(math.Log2(pixels/3)/3, 1))), 0, 255}
}

func shades(colours palette.ColorMap, first, span float64) Palette {
	colours.SetMin(0)
	colours.SetMax(1)
	all := colours.Palette(256).Colors()
	return func(position float64) color.Color {
		return all[max(0, int((first+span*min(max(position, 0), 1))*255))]
	}
}

// Limit returns the greatest of the finite values but for a thousandth of them, so that a few stray ones do not darken a picture.
func Limit(values []float32) float32 {
	finite := slices.DeleteFunc(slices.Clone(values), func(v float32) bool { return !(math.Abs(float64(v)) <= math.MaxFloat32) })
	if slices.Sort(finite); len(finite) == 0 {
		return 0
	}
	return finite[len(finite)-1-len(finite)/1000]
}

// A Scale says what the colours of a picture mean. It is a key of up to 18 rows, between two texts.
type Scale struct {
	Before string
	Key    image.Image
	After  string
}

// Range returns the scale of a picture in [DarkToLight]. The unit may be empty.
func Range(low, high float32, unit string) *Scale {
	number := func(v float32) string { return fmt.Sprint(math.Round(10*float64(v)) / 10) }
	return &Scale{number(low), bar(DarkToLight), number(high) + unit}
}

// Errors returns the scale of a picture in the colours of [miss].
func Errors() *Scale {
	return &Scale{"correct", bar(func(position float64) color.Color { return miss(1.5 * math.Pow(16, position)) }), "wrong by 3 to 24 px"}
}

func bar(p Palette) image.Image {
	const width, height = 96, 10
	key := image.NewRGBA(image.Rect(0, 0, width, height))
	for i := range width * height {
		key.Set(i%width, i/width, p(float64(i%width)/(width-1)))
	}
	return Over(nil, key)
}

// Inset draws the scale over a picture's top left corner, and returns the picture. So the picture keeps the size of its map.
// One that would lose over a tenth of its pixels gets no scale.
func (s *Scale) Inset(picture *image.RGBA) *image.RGBA {
	scale := s.draw()
	if size, room := scale.Bounds().Size(), picture.Bounds().Size(); size.X <= room.X && 10*size.X*size.Y <= room.X*room.Y {
		draw.Copy(picture, image.Point{}, scale, scale.Bounds(), draw.Src, nil)
	}
	return picture
}

func (s *Scale) draw() image.Image {
	key := blank(s.Key.Bounds().Dx(), lineHeight)
	put(key, s.Key, 0, (lineHeight-s.Key.Bounds().Dy())/2)
	return Beside(caption(s.Before), key, caption(s.After))
}
