package disparity

import (
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"
	"math"

	"github.com/liftcrf/liftcrf/internal/imagefile"
)

const kittiScale = 256

func decodeImage(r io.Reader, scale float64) (*Map, error) {
	if !(scale >= 0) || math.IsInf(scale, 0) {
		return nil, fmt.Errorf("the scale of the disparities is %g; give a positive number", scale)
	}
	stored, err := imagefile.Decode(r)
	if err != nil {
		return nil, err
	}
	for i := 0; i < len(stored.Pix); i += 3 {
		if stored.Pix[i] != stored.Pix[i+1] || stored.Pix[i] != stored.Pix[i+2] {
			return nil, errors.New("this is a coloured picture; give the grey file that holds the disparities themselves")
		}
	}
	if scale == 0 {
		if stored.White <= math.MaxUint8 {
			return nil, errors.New("8 bits a pixel where KITTI's format has 16; give the value that stands for " +
				"one pixel of disparity with --truth-scale")
		}
		scale = kittiScale
	}
	m := New(stored.Width, stored.Height)
	for i := range m.Pix {
		if value := stored.Stored(3 * i); value != 0 {
			m.Pix[i] = float32(float64(value) / scale)
		}
	}
	return m, nil
}

func encodePNG(w io.Writer, m *Map) error {
	stored := image.NewGray16(image.Rect(0, 0, m.Width, m.Height))
	for i, d := range m.Pix {
		if Known(d) {
			value := min(max(math.Round(float64(d)*kittiScale), 1), math.MaxUint16)
			stored.SetGray16(i%m.Width, i/m.Width, color.Gray16{Y: uint16(value)})
		}
	}
	return png.Encode(w, stored)
}
