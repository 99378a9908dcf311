package disparity

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/imagefile"
)

// ReadFile reads a map in the format that its extension names: .png (KITTI's 16 bits), .pfm or .npy.
func ReadFile(path string) (*Map, error) { return ReadScaled(path, 0) }

// ReadScaled is ReadFile for a file whose whole numbers are scale times the disparity. See [Decode].
func ReadScaled(path string, scale float64) (*Map, error) {
	return imagefile.ReadFile(path, func(r io.Reader) (*Map, error) { return Decode(r, path, scale) })
}

// Decode reads a map in the format that the extension of name gives.
//
// An image file holds scale times the disparity, and 0 where that is unknown. A scale of 0 stands for KITTI's
// format, which has 16 bits and the scale 256. PFM and NumPy files hold disparities as they are, whatever the scale.
// [DecodeTruth] reads other encodings.
func Decode(r io.Reader, name string, scale float64) (*Map, error) {
	stored, err := Encoding{Scale: scale}.decode(r, name, asTruth)
	if err != nil {
		return nil, err
	}
	return stored.disparities(), nil
}

// CanRead reports whether a file's name has the extension of a format that [Decode] reads.
func CanRead(name string) bool { return slices.Contains(readable, extension(name)) }

var (
	readable      = []string{".png", ".pgm", ".tif", ".tiff", ".bmp", ".pfm", ".npy"}
	floatDecoders = map[string]func(io.Reader) (*Map, error){".pfm": decodePFM, ".npy": decodeNumPy}
)

// WriteFile writes a map, whole or not at all, in the format that the extension names. See [Encode].
func WriteFile(path string, m *Map) error {
	if err := CheckName(path); err != nil {
		return err
	}
	return fileio.Write(path, func(w io.Writer) error { return Encode(w, path, m) })
}

// Encode writes a map in the format that the extension of name gives: .png (KITTI's), .pfm or .npy.
// KITTI's format holds disparities from 1/256 to just under 256, and any other becomes the nearest of those.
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

var encoders = map[string]func(io.Writer, *Map) error{".png": encodePNG, ".pfm": encodePFM, ".npy": encodeNumPy}

func extension(name string) string { return strings.ToLower(filepath.Ext(name)) }
