// Package dataset holds stereo pairs, sets of them, their splits, and the crops that a network trains on.
//
// Package [github.com/liftcrf/liftcrf/dataset/layout] opens a [Set] from a path.
package dataset

import (
	"image"
	"image/color"
	"math"

	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/imagefile"
	"github.com/liftcrf/liftcrf/internal/parallel"
	"github.com/liftcrf/liftcrf/internal/raster"
)

// Channels is the number of values that each pixel has in a crop. A grey image repeats its one.
const Channels = raster.Colours

// An Image has values from 0 to 65535, and keeps their upper and lower bytes apart. An 8-bit value v is 257·v.
type Image struct {
	Width, Height int
	Channels      int     // 1 for grey, or 3 for red, green and blue
	Pix           []uint8 // the upper byte of channel c of the pixel (x, y) is Pix[(y*Width+x)*Channels+c]
	Low           []uint8 // the lower bytes; nil in an 8-bit image
}

// NewImage copies any of Go's images. Transparency is ignored.
func NewImage(source image.Image) *Image { return (*Image)(imagefile.Convert(source).Image) }

// FromRGB copies an image with red, green and blue for each pixel, row by row.
func FromRGB(width, height int, rgb []uint16) *Image {
	return (*Image)(raster.FromRGB(width, height, rgb))
}

// ReadImage reads a PNG, JPEG, PPM, PGM, TIFF, BMP or WebP image. One of more than 36 megapixels is refused from
// its header, unless the environment variable LIFTCRF_MAX_MEGAPIXELS allows it.
func ReadImage(path string) (*Image, error) {
	decoded, err := imagefile.ReadFile(path, imagefile.Decode)
	if err != nil {
		return nil, err
	}
	return (*Image)(decoded.Image), nil
}

func (m *Image) raster() *raster.Image { return (*raster.Image)(m) }

func (m *Image) malformed() bool {
	return m.Channels != 1 && m.Channels != Channels || len(m.Pix) != m.Width*m.Height*m.Channels || len(m.raster().Lower()) != len(m.Pix)
}

// Bounds returns the image's rectangle. With At and ColorModel, it makes an Image an [image.Image].
func (m *Image) Bounds() image.Rectangle { return image.Rect(0, 0, m.Width, m.Height) }

// ColorModel returns the smallest of Go's that holds the image.
func (m *Image) ColorModel() color.Model {
	switch {
	case m.Channels == 1 && m.Low == nil:
		return color.GrayModel
	case m.Channels == 1:
		return color.Gray16Model
	case m.Low == nil:
		return color.RGBAModel
	}
	return color.RGBA64Model
}

// At returns the colour of a pixel.
func (m *Image) At(x, y int) color.Color {
	if !image.Pt(x, y).In(m.Bounds()) {
		return color.RGBA64{}
	}
	r, i := m.raster(), y*m.Width+x
	return color.RGBA64{R: r.Value(i, 0), G: r.Value(i, 1), B: r.Value(i, 2), A: math.MaxUint16}
}

// RGB returns the values as [FromRGB] takes them.
func (m *Image) RGB() []uint16 { return m.span(nil, 0, 0, m.Width*m.Height) }

// span returns red, green and blue for the pixels of row y from one column up to another, in spare's memory if that is enough.
func (m *Image) span(spare []uint16, y, from, to int) []uint16 {
	rgb := buffer.Resize(spare, (to-from)*Channels)
	m.raster().RGB(rgb, y*m.Width+from)
	return rgb
}

func (m *Image) crop(window image.Rectangle) *Image { return (*Image)(m.raster().Crop(window)) }

// grey returns the luma of a window, in spare's memory if that is enough.
func (m *Image) grey(spare []float32, window image.Rectangle) []float32 {
	grey, rows := buffer.Resize(spare, window.Dx()*window.Dy()), make([][]uint16, parallel.Workers())
	parallel.For(window.Dy(), func(worker, y int) {
		rows[worker] = m.span(rows[worker], window.Min.Y+y, window.Min.X, window.Max.X)
		raster.Luma(grey[y*window.Dx():][:window.Dx()], rows[worker])
	})
	return grey
}
