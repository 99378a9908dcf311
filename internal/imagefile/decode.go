package imagefile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"io"
	"os"
	"regexp"
	"slices"
	"sync"

	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"
	_ "golang.org/x/image/webp" // registers the format

	"github.com/liftcrf/liftcrf/internal/fileio"
)

// Extensions are those of the formats that [Decode] reads.
var Extensions = []string{".png", ".jpg", ".jpeg", ".mpo", ".jps", ".pns", ".ppm", ".pgm", ".pnm", ".tif", ".tiff", ".bmp", ".webp"}

var errFormat = errors.New("not a PNG, JPEG, PPM, PGM, TIFF, BMP or WebP image; convert it to one of these")

// Decode reads an image in any of the formats, turned as its EXIF tag says. Transparency is ignored.
func Decode(r io.Reader) (*Image, error) {
	buffered := bufio.NewReader(r)
	switch start, err := buffered.Peek(len(lfsPointer)); {
	case len(start) == 0 && errors.Is(err, io.EOF):
		return nil, errors.New("the file is empty; copy or download it again")
	case bytes.HasPrefix(bytes.ToLower(start), []byte("<!doctype html")), bytes.HasPrefix(bytes.ToLower(start), []byte("<html")):
		return nil, errors.New("this is a web page; download the image itself")
	case bytes.HasPrefix(start, []byte("P")):
		return decodeNetpbm(buffered)
	case bytes.HasPrefix(start, []byte("II+\x00")), bytes.HasPrefix(start, []byte("MM\x00+")):
		return nil, explain("tiff", tiff.UnsupportedError("BigTIFF"))
	case isHEIF.Match(start):
		return nil, errors.New("this is a HEIC or AVIF image, which is not read; export each view as PNG or JPEG, as heif-convert does")
	case string(start) == lfsPointer:
		return nil, errors.New("this is Git LFS's pointer to an image; fetch the image with `git lfs pull`")
	}
	var header bytes.Buffer
	_, format, err := decodeConfig(r, io.TeeReader(buffered, &header))
	if err != nil {
		return nil, err
	}
	if err := CheckFile(r); err != nil {
		return nil, err
	}
	limit, _ := largestFile() // decodeConfig has checked the setting
	content, err := fileio.ReadAll(io.MultiReader(&header, buffered), limit)
	if err != nil {
		return nil, Damaged(err)
	}
	source := io.Reader(bytes.NewReader(content))
	if format == "jpeg" { // the file's own tables, if it has any, come later and replace these
		source = io.MultiReader(bytes.NewReader(content[:2]), bytes.NewReader(standardHuffmanTables()), bytes.NewReader(content[2:]))
	}
	tags := readTags(content, format)
	if tags.planes {
		return nil, explain(format, tiff.UnsupportedError("a plane for each colour"))
	}
	var m *Image
	if format == "png" {
		m = decodePlainPNG(content)
	}
	if m == nil {
		decoded, _, err := image.Decode(source)
		if err != nil {
			return nil, explain(format, err)
		}
		m = Convert(decoded)
	}
	if holdsSeveral(content, format, m.Width) {
		return nil, errors.New("the file holds several images; give each a file of its own")
	}
	m = m.upright(tags.orientation)
	if format == "jpeg" {
		m.packing = packingOf(content)
	}
	return m, nil
}

// ReadSize returns the size in an image file's header. A pipe cannot be read again afterwards.
func ReadSize(path string) (width, height int, err error) {
	size, err := ReadFile(path, func(r io.Reader) (image.Config, error) {
		buffered := bufio.NewReader(r)
		if start, _ := buffered.Peek(1); string(start) == "P" {
			header, err := ReadHeader(buffered)
			return image.Config{Width: header.Width, Height: header.Height}, err
		}
		config, _, err := decodeConfig(r, buffered)
		return config, err
	})
	return size.Width, size.Height, err
}

var isHEIF = regexp.MustCompile(`(?s)^....ftyp(hei[cxms]|hev[cx]|m[is]f1|avi[fs])`)

const lfsPointer = "version https://git-lfs"

// decodeConfig reads a header from start, which gives the content of file. It refuses a size over the limit.
func decodeConfig(file, start io.Reader) (config image.Config, format string, err error) {
	limit, err := largestFile()
	if err != nil {
		return config, "", err
	}
	if _, onDisk := file.(*os.File); onDisk { // TIFF's header is often at the end
		if config, err := tiff.DecodeConfig(file); err == nil {
			return config, "tiff", CheckSize(config.Width, config.Height)
		}
	}
	if config, format, err = image.DecodeConfig(io.LimitReader(start, limit)); err != nil {
		return config, format, explain(format, err)
	}
	return config, format, CheckSize(config.Width, config.Height)
}

// ErrNotRead marks a sound file that uses a rare feature of its format.
var ErrNotRead = errors.New("not read")

// explain tells such a file from a damaged one.
func explain(format string, err error) error {
	switch {
	case errors.Is(err, image.ErrFormat):
		return errFormat
	case errors.Is(err, bmp.ErrUnsupported), errors.As(err, new(tiff.UnsupportedError)),
		errors.As(err, new(jpeg.UnsupportedError)), errors.As(err, new(png.UnsupportedError)):
		return fmt.Errorf("this kind of %s file is %w (%w); convert it to PNG, or floating-point disparities to PFM", format, ErrNotRead, err)
	}
	return Damaged(err)
}

// standardHuffmanTables returns the segment with the tables of the JPEG standard's annex K, which a frame of Motion
// JPEG relies on and leaves out. Go's encoder writes just those.
var standardHuffmanTables = sync.OnceValue(func() []byte {
	var file bytes.Buffer
	_ = jpeg.Encode(&file, image.NewRGBA(image.Rect(0, 0, 1, 1)), nil) // a buffer cannot fail
	marker := []byte{0xff, 0xc4}
	_, rest, _ := bytes.Cut(file.Bytes(), marker)
	return slices.Concat(marker, rest[:binary.BigEndian.Uint16(rest)]) // the length counts itself
})
