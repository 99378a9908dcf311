package mapfile

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/internal/fileio"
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
	samples, err := header.ReadSamples(buffered, 4*header.Width*header.Height)
	if err != nil {
		return nil, err
	}
	var order, other binary.ByteOrder = binary.BigEndian, binary.LittleEndian
	if header.Scale < 0 {
		order, other = other, order
	}
	if absurd(samples, order) > len(samples)/4/20 && absurd(samples, other) == 0 {
		return nil, errors.New("the header's scale states the wrong byte order; make it -1 for little-endian values, or 1 for big-endian ones")
	}
	m := &Map{header.Width, header.Height, make([]float32, header.Width*header.Height)}
	for y := range m.Height {
		for x := range m.Width {
			m.Pix[y*m.Width+x] = math.Float32frombits(order.Uint32(samples[4*((m.Height-1-y)*m.Width+x):]))
		}
	}
	return m, nil
}

// absurd counts the values that are too near 0 to be meant, as those with their bytes reversed often are.
func absurd(samples []byte, order binary.ByteOrder) (count int) {
	for sample := range slices.Chunk(samples, 4) {
		if size := math.Abs(float64(math.Float32frombits(order.Uint32(sample)))); size > 0 && size < 1e-20 {
			count++
		}
	}
	return count
}

func encodePFM(w io.Writer, m *Map) error {
	content := fmt.Appendf(nil, "Pf\n%d %d%s", m.Width, m.Height, fileio.PFMScale)
	for y := m.Height - 1; y >= 0; y-- {
		for _, d := range m.Pix[y*m.Width:][:m.Width] {
			if math.IsNaN(float64(d)) {
				d = float32(math.Inf(1))
			}
			content = binary.LittleEndian.AppendUint32(content, math.Float32bits(d))
		}
	}
	_, err := w.Write(content)
	return err
}
