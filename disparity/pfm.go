package disparity

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/liftcrf/liftcrf/internal/imagefile"
)

// PFM stores rows from the bottom up, and Middlebury marks an unknown pixel with infinity.

func decodePFM(r io.Reader) (*Map, error) {
	buffered := bufio.NewReader(r)
	switch magic, _ := buffered.Peek(2); string(magic) {
	case "Pf":
	case "PF":
		return nil, errors.New("this PFM file has three channels; save the disparities as one")
	default:
		return nil, errors.New(`not a PFM file, which starts with "Pf"; check its extension`)
	}
	header, err := imagefile.ReadHeader(buffered)
	if err != nil {
		return nil, err
	}
	var order binary.ByteOrder = binary.BigEndian
	if header.Scale < 0 {
		order = binary.LittleEndian
	}
	m := New(header.Width, header.Height)
	for y := m.Height - 1; y >= 0; y-- {
		if err := binary.Read(buffered, order, m.row(y)); err != nil {
			return nil, imagefile.Damaged(err)
		}
	}
	m.forgetInfinities()
	return m, nil
}

func (m *Map) forgetInfinities() {
	for i, d := range m.Pix {
		if math.IsInf(float64(d), 0) {
			m.Pix[i] = unknown
		}
	}
}

func encodePFM(w io.Writer, m *Map) error {
	content := fmt.Appendf(nil, "Pf\n%d %d\n-1\n", m.Width, m.Height)
	for y := m.Height - 1; y >= 0; y-- {
		for _, d := range m.row(y) {
			if !Known(d) {
				d = float32(math.Inf(1))
			}
			content = binary.LittleEndian.AppendUint32(content, math.Float32bits(d))
		}
	}
	_, err := w.Write(content)
	return err
}
