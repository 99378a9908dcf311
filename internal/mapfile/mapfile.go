// Package mapfile reads and writes the values of a map in the format that its name's extension gives. It leaves their meaning open.
package mapfile

import (
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/liftcrf/liftcrf/internal/imagefile"
	"github.com/liftcrf/liftcrf/internal/npy"
)

// A Map has the fields of a disparity.Map, and converts to one.
type Map struct {
	Width, Height int
	Pix           []float32
}

var (
	readable      = []string{".png", ".pgm", ".tif", ".tiff", ".bmp", ".pfm", ".npy"}
	floatDecoders = map[string]func(io.Reader) (*Map, error){".pfm": decodePFM, ".npy": decodeNumPy}
	encoders      = map[string]func(io.Writer, *Map) error{".png": encodePNG, ".pfm": encodePFM, ".npy": encodeNumPy}
)

func extension(name string) string { return strings.ToLower(filepath.Ext(name)) }

// CanRead reports whether [Decode] knows the format of a name.
func CanRead(name string) bool { return slices.Contains(readable, extension(name)) }

// HoldsFloats reports whether a name is that of a PFM or NumPy file.
func HoldsFloats(name string) bool { return floatDecoders[extension(name)] != nil }

// Decode returns the stored values, with NaN for infinity and for an image file's 0.
// White is the greatest value that an image file can hold, and 0 for other files.
func Decode(r io.Reader, name string) (m *Map, white float32, err error) {
	if !CanRead(name) {
		return nil, 0, fmt.Errorf("cannot read disparities from a %q file; use one of %s", filepath.Ext(name), strings.Join(readable, ", "))
	}
	if !HoldsFloats(name) {
		return decodeImage(r)
	}
	if m, err = floatDecoders[extension(name)](r); err != nil {
		return nil, 0, err
	}
	for i, value := range m.Pix {
		if math.IsInf(float64(value), 0) {
			m.Pix[i] = float32(math.NaN())
		}
	}
	return m, 0, nil
}

// Encode writes .png (KITTI's), .pfm or .npy. In the first, a value for which [FitsPNG] is false becomes unknown.
func Encode(w io.Writer, name string, m *Map) error {
	if err := CheckName(name); err != nil {
		return err
	}
	return encoders[extension(name)](w, m)
}

// CheckName returns the error that [Encode] would give for a file name, so that it can come before any long work.
func CheckName(name string) error {
	if encoders[extension(name)] == nil {
		return fmt.Errorf("%s: cannot tell the format from the name; end it in .png, .pfm or .npy", name)
	}
	return nil
}

func decodeNumPy(r io.Reader) (*Map, error) {
	width, height, pix, err := npy.DecodeMatrix(r, imagefile.CheckSize)
	return &Map{width, height, pix}, err
}

func encodeNumPy(w io.Writer, m *Map) error { return npy.Write(w, npy.Shape{m.Height, m.Width}, m.Pix) }

// NoHoles is the list of holes that has no value.
const NoHoles = "none"

// ParseHoles reads a list of the stored values that mark unknown pixels.
func ParseHoles(list string) (values []float32, err error) {
	if list == "" || strings.EqualFold(list, NoHoles) {
		return nil, nil
	}
	for word := range strings.SplitSeq(list, ",") {
		value, err := strconv.ParseFloat(strings.TrimSpace(word), 32)
		if err != nil {
			return nil, fmt.Errorf("the holes are %q; give values such as 0 or -1,-999, or %s", list, NoHoles)
		}
		values = append(values, float32(value))
	}
	return values, nil
}
