package mapfile

import (
	"cmp"
	"errors"
	"io"
	"math"

	"github.com/liftcrf/liftcrf/internal/imagefile"
)

// KITTIScale is the value that stands for one pixel in KITTI's format.
const KITTIScale = 256

func decodeImage(r io.Reader) (m *Map, white float32, err error) {
	file, err := imagefile.Decode(r)
	if err != nil {
		return nil, 0, err
	}
	if file.Channels != 1 {
		return nil, 0, errors.New("this is a coloured picture; give the grey file that holds the disparities themselves")
	}
	m = &Map{file.Width, file.Height, make([]float32, file.Width*file.Height)}
	for i := range m.Pix {
		m.Pix[i] = cmp.Or(float32(file.Stored(i, 0)), float32(math.NaN()))
	}
	return m, float32(file.White), nil
}

// FitsPNG reports whether KITTI's format holds a disparity. Refining a disparity of 0 may take it half a pixel below, and that still counts as 0.
func FitsPNG(d float32) bool { return d >= -0.5 && d < (math.MaxUint16+1)/KITTIScale }

func encodePNG(w io.Writer, m *Map) error {
	return imagefile.EncodeGrey16(w, m.Width, m.Height, func(y int, row []uint16) {
		for x, d := range m.Pix[y*m.Width:][:m.Width] {
			row[x] = 0
			if FitsPNG(d) {
				row[x] = uint16(min(max(int(float64(d)*KITTIScale+0.5), 1), math.MaxUint16))
			}
		}
	})
}
