package disparity

import (
	"errors"
	"io"
	"math"

	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/imagefile"
	"github.com/liftcrf/liftcrf/internal/mapfile"
)

// ReadFile reads a map in the format that its extension names: .png (KITTI's 16 bits), .pfm or .npy.
func ReadFile(path string) (*Map, error) {
	return imagefile.ReadFile(path, func(r io.Reader) (*Map, error) {
		m, white, err := mapfile.Decode(r, path)
		if err != nil || white == 0 {
			return (*Map)(m), err
		}
		if white <= math.MaxUint8 {
			return nil, errors.New("8 bits a pixel where KITTI's format has 16")
		}
		for i := range m.Pix {
			m.Pix[i] /= mapfile.KITTIScale
		}
		return (*Map)(m), nil
	})
}

// WriteFile writes a map, whole or not at all, in one of the formats of [ReadFile].
// KITTI's holds disparities from 0 to just under 256, and any other becomes unknown: see [Map.BeyondPNG].
func WriteFile(path string, m *Map) error {
	if err := mapfile.CheckName(path); err != nil {
		return err
	}
	return fileio.Write(path, func(w io.Writer) error { return mapfile.Encode(w, path, (*mapfile.Map)(m)) })
}

// BeyondPNG returns the percentage of the known pixels that a PNG file cannot hold.
func (m *Map) BeyondPNG() Figure {
	var known, beyond int64
	for _, d := range m.Pix {
		known += count(Known(d))
		beyond += count(Known(d) && !mapfile.FitsPNG(d))
	}
	return Percent(beyond, known)
}
