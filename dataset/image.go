// Package dataset holds stereo pairs, sets of them, their splits, and the crops that a network trains on.
//
// Package [github.com/liftcrf/liftcrf/dataset/layout] opens a [Set] from a path.
package dataset

import (
	"image"
	"image/color"
	"image/draw"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/imagefile"
	"github.com/liftcrf/liftcrf/internal/parallel"
)

// Channels is the number of values that each pixel has. A grey image repeats its one.
const Channels = 3

// An Image is red, green and blue from 0 to 65535. An 8-bit value v is 257·v, so Pix[i]>>8 gives it back.
type Image struct {
	Width, Height int
	Pix           []uint16 // channel c of the pixel (x, y) is Pix[(y*Width+x)*Channels+c]
}

// NewImage copies any of Go's images. Transparency is ignored.
func NewImage(source image.Image) *Image { return fromFile(imagefile.Convert(source)) }

// ReadImage reads a PNG, JPEG, PPM, PGM, TIFF, BMP or WebP image. One of more than 36 megapixels is refused from
// its header, unless the environment variable LIFTCRF_MAX_MEGAPIXELS allows it.
func ReadImage(path string) (*Image, error) {
	decoded, err := imagefile.ReadFile(path, imagefile.Decode)
	if err != nil {
		return nil, err
	}
	return fromFile(decoded), nil
}

func fromFile(m *imagefile.Image) *Image { return &Image{Width: m.Width, Height: m.Height, Pix: m.Pix} }

// Bounds returns the image's rectangle. With At and ColorModel, it makes an Image an [image.Image].
func (m *Image) Bounds() image.Rectangle { return image.Rect(0, 0, m.Width, m.Height) }

// ColorModel returns the model of 16 bits a channel.
func (m *Image) ColorModel() color.Model { return color.RGBA64Model }

// At returns the colour of a pixel.
func (m *Image) At(x, y int) color.Color {
	if !image.Pt(x, y).In(m.Bounds()) {
		return color.RGBA64{}
	}
	p := m.Pix[(y*m.Width+x)*Channels:]
	return color.RGBA64{R: p[0], G: p[1], B: p[2], A: math.MaxUint16}
}

// IsGrey reports whether no pixel has a colour.
func (m *Image) IsGrey() bool {
	for p := m.Pix; len(p) >= Channels; p = p[Channels:] {
		if p[0] != p[1] || p[1] != p[2] {
			return false
		}
	}
	return true
}

// deep reports whether the image has more than 8 bits.
func (m *Image) deep() bool {
	p := m.Pix
	for ; len(p) >= 4; p = p[4:] { // the compiler makes this one load
		if four := uint64(p[0]) | uint64(p[1])<<16 | uint64(p[2])<<32 | uint64(p[3])<<48; (four^four>>8)&0x00ff_00ff_00ff_00ff != 0 {
			return true
		}
	}
	return slices.ContainsFunc(p, func(v uint16) bool { return v>>8 != v&0xff })
}

// Compact returns a copy in the smallest of Go's types that holds the image: grey or not, with 8 bits or 16.
func (m *Image) Compact() image.Image {
	var compact draw.Image
	switch grey, deep := m.IsGrey(), m.deep(); {
	case grey && deep:
		compact = image.NewGray16(m.Bounds())
	case grey:
		compact = image.NewGray(m.Bounds())
	case deep:
		compact = image.NewRGBA64(m.Bounds())
	default:
		compact = image.NewRGBA(m.Bounds())
	}
	draw.Draw(compact, m.Bounds(), m, image.Point{}, draw.Src)
	return compact
}

// grey returns the luma (ITU-R BT.601) of a window, from 0 to 1, in spare's memory if that is enough.
func (m *Image) grey(spare []float32, window image.Rectangle) []float32 {
	grey := buffer.Resize(spare, window.Dx()*window.Dy())
	parallel.For(window.Dy(), func(_, y int) {
		row, p := grey[y*window.Dx():][:window.Dx()], m.span(window.Min.Y+y, window.Min.X, window.Max.X)
		for x := 0; x < len(row) && len(p) >= Channels; x, p = x+1, p[Channels:] {
			row[x] = float32(299*int(p[0])+587*int(p[1])+114*int(p[2])) / (1000 * math.MaxUint16)
		}
	})
	return grey
}

// span returns the pixels of row y from column from up to column to.
func (m *Image) span(y, from, to int) []uint16 {
	return m.Pix[(y*m.Width+from)*Channels : (y*m.Width+to)*Channels]
}
