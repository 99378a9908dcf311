package disparity

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/liftcrf/liftcrf/internal/imagefile"
)

const kittiScale = 256

func decodeImage(r io.Reader, scale float64, as role) (storedMap, error) {
	file, err := imagefile.Decode(r)
	if err != nil {
		return storedMap{}, err
	}
	if file.Channels != 1 {
		return storedMap{}, errors.New("this is a coloured picture; give the grey file that holds the disparities themselves")
	}
	if scale == 0 && file.White <= math.MaxUint8 {
		return storedMap{}, fmt.Errorf("8 bits a pixel where KITTI's format has 16; %s", as.forEightBits)
	}
	m := New(file.Width, file.Height)
	for i := range m.Pix {
		if value := file.Stored(i, 0); value != 0 {
			m.Pix[i] = float32(value)
		}
	}
	return storedMap{Map: m, scale: cmp.Or(scale, kittiScale), white: float32(file.White)}, nil
}

// fitsPNG reports whether KITTI's format holds a disparity. Refining a disparity of 0 may take it half a pixel below, and that still counts as 0.
func fitsPNG(d float32) bool { return d >= -0.5 && d < (math.MaxUint16+1)/kittiScale }

// BeyondPNG returns the percentage of the known pixels that a PNG file cannot hold, and marks as unknown.
func (m *Map) BeyondPNG() Figure {
	var known, beyond int64
	for _, d := range m.Pix {
		known += count(Known(d))
		beyond += count(Known(d) && !fitsPNG(d))
	}
	return Percent(beyond, known)
}

func encodePNG(w io.Writer, m *Map) error {
	return imagefile.EncodeGrey16(w, m.Width, m.Height, func(y int, row []uint16) {
		for x, d := range m.Pix[y*m.Width:][:m.Width] {
			row[x] = 0
			if fitsPNG(d) {
				row[x] = uint16(min(max(int(float64(d)*kittiScale+0.5), 1), math.MaxUint16))
			}
		}
	})
}
