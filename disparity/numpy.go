package disparity

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"

	"github.com/liftcrf/liftcrf/internal/imagefile"
)

const numPyMagic = "\x93NUMPY\x01\x00"

var numPyHeader = regexp.MustCompile(`^\{'descr': '([<>])f([48])', 'fortran_order': False, 'shape': \((\d+), (\d+)\)`)

func decodeNumPy(r io.Reader) (*Map, error) {
	buffered := bufio.NewReader(r)
	start := make([]byte, len(numPyMagic)+2)
	if _, err := io.ReadFull(buffered, start); err != nil || string(start[:len(numPyMagic)]) != numPyMagic {
		return nil, errors.New("not a NumPy file; save it with numpy.save")
	}
	header := make([]byte, binary.LittleEndian.Uint16(start[len(numPyMagic):]))
	if _, err := io.ReadFull(buffered, header); err != nil {
		return nil, imagefile.Damaged(err)
	}
	fields := numPyHeader.FindStringSubmatch(string(header))
	if fields == nil || fields[1] != "<" || fields[2] != "4" {
		return nil, errors.New("disparities must be a float32 array of shape (height, width) in C order")
	}
	height, _ := strconv.Atoi(fields[3])
	width, _ := strconv.Atoi(fields[4])
	if err := imagefile.CheckSize(width, height); err != nil {
		return nil, err
	}
	m := New(width, height)
	if err := binary.Read(buffered, binary.LittleEndian, m.Pix); err != nil {
		return nil, imagefile.Damaged(err)
	}
	m.forgetInfinities()
	return m, nil
}

func encodeNumPy(w io.Writer, m *Map) error {
	const length = 128 - len(numPyMagic) - 2 // aligns the values
	header := fmt.Sprintf("{'descr': '<f4', 'fortran_order': False, 'shape': (%d, %d), }", m.Height, m.Width)
	if _, err := fmt.Fprintf(w, "%s%c\x00%-*s\n", numPyMagic, length, length-1, header); err != nil {
		return err
	}
	return binary.Write(w, binary.LittleEndian, m.Pix)
}
