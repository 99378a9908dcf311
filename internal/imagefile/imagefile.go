// Package imagefile reads image files into one form, and holds the limit on their size.
package imagefile

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"image/color"
	"io"
	"io/fs"
	"math"
	"os"

	"github.com/liftcrf/liftcrf/internal/parallel"
	"github.com/liftcrf/liftcrf/internal/raster"
)

// An Image is the pixels of a file, and what else that says.
type Image struct {
	*raster.Image
	White int // the stored value that 65535 stands for: 255 in an 8-bit file

	orientation int // EXIF's, if it has turned the image
	packing     packing
}

// Stored returns colour c of the pixel with an index, as the file stored it.
func (m *Image) Stored(pixel, c int) int {
	return int((int64(m.Value(pixel, c))*int64(m.White) + 0x7fff) / 0xffff)
}

// EightBits reports whether neither file has more.
func EightBits(left, right *Image) bool { return max(left.White, right.White) <= math.MaxUint8 }

// Damaged explains an error from the middle of a file.
func Damaged(err error) error {
	return fmt.Errorf("the file is cut short or damaged (%w); copy or download it again", err)
}

// Convert copies any image.
func Convert(source image.Image) *Image {
	bounds := source.Bounds()
	m := &Image{Image: raster.New(bounds.Dx(), bounds.Dy(), raster.Colours, true), White: math.MaxUint8}
	switch source.ColorModel() {
	case color.Gray16Model, color.RGBA64Model, color.NRGBA64Model:
		m.White = math.MaxUint16
	}
	at := func(x, y int) (r, g, b uint16) { return opaque(source.At(x, y)) }
	if fast, ok := source.(interface {
		image.RGBA64Image
		Opaque() bool
	}); ok && fast.Opaque() { // At would allocate for each pixel
		at = func(x, y int) (r, g, b uint16) {
			c := fast.RGBA64At(x, y)
			return c.R, c.G, c.B
		}
	}
	for y := range m.Height {
		high, low := m.Pix[3*y*m.Width:], m.Low[3*y*m.Width:]
		for x := range m.Width {
			r, g, b := at(bounds.Min.X+x, bounds.Min.Y+y)
			high[3*x], high[3*x+1], high[3*x+2] = uint8(r>>8), uint8(g>>8), uint8(b>>8)
			low[3*x], low[3*x+1], low[3*x+2] = uint8(r), uint8(g), uint8(b)
		}
	}
	m.Image = m.Compact()
	return m
}

// opaque returns a colour's channels as stored. RGBA would multiply them by alpha.
func opaque(c color.Color) (r, g, b uint16) {
	if c, ok := c.(color.NRGBA); ok {
		return 0x101 * uint16(c.R), 0x101 * uint16(c.G), 0x101 * uint16(c.B)
	}
	wide := color.NRGBA64Model.Convert(c).(color.NRGBA64)
	return wide.R, wide.G, wide.B
}

// ReadFile decodes the file at path, and puts the path in front of any error.
func ReadFile[T any](path string, decode func(io.Reader) (T, error)) (decoded T, err error) {
	file, err := os.Open(path)
	if err != nil {
		return decoded, Named(path, err)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return decoded, fmt.Errorf("%s: this is a folder; give a file", path)
	}
	decoded, err = decode(file)
	return decoded, Named(path, err)
}

// ReadBoth reads the two images of a pair at the same time. If both fail, the error is the left one's.
func ReadBoth[File any](leftFile, rightFile File, read func(File) (*Image, error)) (left, right *Image, err error) {
	files, images, errs := [2]File{leftFile, rightFile}, [2]*Image{}, [2]error{}
	parallel.For(2, func(_, i int) { images[i], errs[i] = read(files[i]) })
	return images[0], images[1], cmp.Or(errs[:]...)
}

// Named puts a path in front of an error, in place of any that the file system put there. Nil stays nil.
func Named(path string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}
