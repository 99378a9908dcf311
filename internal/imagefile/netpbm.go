package imagefile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
)

// A Header starts a PGM, PPM or PFM file.
type Header struct {
	Magic         string
	Width, Height int
	Scale         float64 // the value of white; in PFM, negative for little-endian
}

// ReadHeader reads a header, up to the first sample. It refuses a size that is over the limit.
func ReadHeader(r *bufio.Reader) (Header, error) {
	var words [4]string
	for i := range words {
		var err error
		if words[i], err = word(r); err != nil {
			return Header{}, Damaged(err)
		}
	}
	width, widthErr := strconv.Atoi(words[1])
	height, heightErr := strconv.Atoi(words[2])
	scale, scaleErr := strconv.ParseFloat(words[3], 64)
	if errors.Join(widthErr, heightErr, scaleErr) != nil || scale == 0 || math.IsNaN(scale) {
		return Header{}, Damaged(fmt.Errorf("its header is %q", strings.Join(words[:], " ")))
	}
	return Header{Magic: words[0], Width: width, Height: height, Scale: scale}, CheckSize(width, height)
}

// word skips spaces and comments, and reads one word and the space or line ending after it.
func word(r *bufio.Reader) (string, error) {
	const longest = 64
	var letters []byte
	for comment := false; len(letters) < longest; {
		c, err := r.ReadByte()
		space := strings.IndexByte(" \t\r\n\v\f", c) >= 0
		switch {
		case err != nil && len(letters) == 0:
			return "", io.ErrUnexpectedEOF
		case comment || c == '#' && len(letters) == 0:
			comment = c != '\n' && c != '\r'
		case err != nil || space && len(letters) > 0:
			if next, _ := r.Peek(1); c == '\r' && string(next) == "\n" {
				_, _ = r.Discard(1) // cannot fail after Peek
			}
			return string(letters), nil
		case !space:
			letters = append(letters, c)
		}
	}
	return "", errors.New("a number is too long")
}

func decodeNetpbm(r *bufio.Reader) (*Image, error) {
	magic, _ := r.Peek(2)
	kind, known := map[string]struct {
		channels int
		text     bool
	}{"P2": {1, true}, "P3": {3, true}, "P5": {1, false}, "P6": {3, false}}[string(magic)]
	if !known {
		return nil, errFormat
	}
	header, err := ReadHeader(r)
	if err != nil {
		return nil, err
	}
	if header.Scale < 1 || header.Scale > math.MaxUint16 {
		return nil, Damaged(fmt.Errorf("its header gives white the value %g", header.Scale))
	}
	m := newImage(header.Width, header.Height, int(header.Scale))
	white, copies := uint64(m.White), 3/kind.channels
	for i := 0; i < len(m.Pix); i += copies {
		value, err := sample(r, kind.text, white > math.MaxUint8)
		if err != nil {
			return nil, Damaged(err)
		}
		if value > white {
			return nil, Damaged(fmt.Errorf("it holds the value %d, and white is %d", value, white))
		}
		for c := range copies {
			m.Pix[i+c] = uint16((value*math.MaxUint16 + white/2) / white)
		}
	}
	return m, nil
}

// sample reads a decimal number, two bytes with the high one first, or one byte.
func sample(r *bufio.Reader, text, wide bool) (uint64, error) {
	if text {
		digits, err := word(r)
		if err != nil {
			return 0, err
		}
		return strconv.ParseUint(digits, 10, 16)
	}
	first, err := r.ReadByte()
	if !wide || err != nil {
		return uint64(first), err
	}
	second, err := r.ReadByte()
	return uint64(first)<<8 | uint64(second), err
}
