package flow

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/imagefile"
)

// A .flo file is this header and then each pixel's U and V as float32, all little-endian.
type header struct {
	Magic         [4]byte
	Width, Height int32
}

var magic = [4]byte{'P', 'I', 'E', 'H'}

// A file marks an unknown motion with a component above largestMotion.
const largestMotion, unknownMotion = 1e9, 1e10

// ReadFile reads a .flo file.
func ReadFile(path string) (*Field, error) { return imagefile.ReadFile(path, decode) }

// WriteFile writes a .flo file, whole or not at all.
func WriteFile(path string, f *Field) error {
	return fileio.Write(path, func(w io.Writer) error { return encode(w, f) })
}

// decode reads a field in Middlebury's .flo format.
func decode(r io.Reader) (*Field, error) {
	var h header
	if err := binary.Read(r, binary.LittleEndian, &h); err != nil || h.Magic != magic {
		return nil, errors.New(`not a .flo file, which starts with "PIEH"; save the flow in Middlebury's format`)
	}
	if err := imagefile.CheckSize(int(h.Width), int(h.Height)); err != nil {
		return nil, err
	}
	f, piece := &Field{Width: int(h.Width), Height: int(h.Height)}, make([]float32, 2*1024)
	for left := f.Width * f.Height; left > 0; left -= len(piece) / 2 { // it grows with the file, whatever the header claims
		piece = piece[:min(len(piece), 2*left)]
		if err := binary.Read(r, binary.LittleEndian, piece); err != nil {
			return nil, imagefile.Damaged(err)
		}
		for k := 0; k < len(piece); k += 2 {
			v := Vector{piece[k], piece[k+1]}
			if !(max(v.U, -v.U, v.V, -v.V) <= largestMotion) {
				v = unknown
			}
			f.Pix = append(f.Pix, v)
		}
	}
	return f, nil
}

// encode writes a field in Middlebury's .flo format.
func encode(w io.Writer, f *Field) error {
	values := make([]float32, 0, 2*len(f.Pix))
	for _, v := range f.Pix {
		if !v.known() {
			v = Vector{unknownMotion, unknownMotion}
		}
		values = append(values, v.U, v.V)
	}
	if err := binary.Write(w, binary.LittleEndian, header{magic, int32(f.Width), int32(f.Height)}); err != nil {
		return err
	}
	return binary.Write(w, binary.LittleEndian, values)
}
