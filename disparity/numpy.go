package disparity

import (
	"io"

	"github.com/liftcrf/liftcrf/internal/imagefile"
	"github.com/liftcrf/liftcrf/internal/npz"
)

func decodeNumPy(r io.Reader) (*Map, error) {
	width, height, pix, err := npz.DecodeMatrix(r, imagefile.CheckSize)
	if err != nil {
		return nil, err
	}
	m := &Map{Width: width, Height: height, Pix: pix}
	m.forgetInfinities()
	return m, nil
}

func encodeNumPy(w io.Writer, m *Map) error { return npz.EncodeMatrix(w, m.Width, m.Height, m.Pix) }
