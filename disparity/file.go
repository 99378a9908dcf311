package disparity

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/imagefile"
	"github.com/liftcrf/liftcrf/internal/npy"
)

// ReadFile reads a map in the format that its extension names: .png (KITTI's 16 bits), .pfm or .npy.
// [ReadTruth] reads other encodings.
func ReadFile(path string) (*Map, error) {
	stored, err := imagefile.ReadFile(path, func(r io.Reader) (storedMap, error) { return Encoding{}.decode(r, path, asTruth) })
	if err != nil {
		return nil, err
	}
	return stored.disparities(), nil
}

// CanRead reports whether a file's name has the extension of a format that [ReadFile] reads.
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
// KITTI's format holds disparities from 0 to just under 256, and any other becomes unknown: see [Map.BeyondPNG].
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

func decodeNumPy(r io.Reader) (*Map, error) {
	width, height, pix, err := npy.DecodeMatrix(r, imagefile.CheckSize)
	if err != nil {
		return nil, err
	}
	return &Map{Width: width, Height: height, Pix: pix}, nil
}

func encodeNumPy(w io.Writer, m *Map) error { return npy.Write(w, npy.Shape{m.Height, m.Width}, m.Pix) }

func extension(name string) string { return strings.ToLower(filepath.Ext(name)) }
