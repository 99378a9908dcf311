package imagefile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/liftcrf/liftcrf/internal/raster"
)

// A Header starts a PGM, PPM or PFM file.
type Header struct {
	Magic         string
	Width, Height int
	Scale         float64 // the value of white; in PFM, negative for little-endian

	midLine bool // its last line has not ended
}

// ReadHeader reads a header, up to the first sample. It refuses a size that is over the limit.
func ReadHeader(r *bufio.Reader) (Header, error) {
	var words [4]string
	var end byte
	for i := range words {
		var err error
		if words[i], end, err = word(r); err != nil {
			return Header{}, Damaged(err)
		}
	}
	width, widthErr := strconv.Atoi(words[1])
	height, heightErr := strconv.Atoi(words[2])
	scale, scaleErr := strconv.ParseFloat(words[3], 64)
	if errors.Join(widthErr, heightErr, scaleErr) != nil || scale == 0 || math.IsNaN(scale) {
		return Header{}, Damaged(fmt.Errorf("its header is %q", strings.Join(words[:], " ")))
	}
	return Header{Magic: words[0], Width: width, Height: height, Scale: scale, midLine: end != '\n'}, CheckSize(width, height)
}

// ReadSamples returns the bytes after a header, which must be so many. The formats end the header with one byte of
// white space, and some programs write more. The file's length tells those from samples.
func (h Header) ReadSamples(r io.Reader, length int) ([]byte, error) {
	const slack = 64
	rest, err := io.ReadAll(io.LimitReader(r, int64(length)+slack))
	if err == nil && len(rest) < length {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, Damaged(err)
	}
	extra := len(rest) - length
	blank := len(rest[:extra]) - len(bytes.TrimLeft(rest[:extra], spaces))
	skips := []int{0, bytes.LastIndexByte(rest[:blank], '\n') + 1, blank} // the likeliest first
	if h.midLine {
		skips = slices.Insert(skips, 0, bytes.IndexByte(rest[:blank], '\n')+1)
	}
	for _, skipped := range skips {
		if afterSamples.Match(rest[skipped+length:]) {
			return rest[skipped:][:length], nil
		}
	}
	if string(rest[length:]) == "\x00" { // a C string's terminator
		return rest[:length], nil
	}
	return nil, Damaged(errors.New("it is longer than its header says"))
}

const spaces = " \t\r\n\v\f"

// afterSamples matches what may follow an image: white space, a comment or another image.
var afterSamples = regexp.MustCompile(`^\s*($|# |P[1-7fF]\s)`)

// word skips spaces and comments, and reads one word and the space or line ending after it, whose last byte is end.
func word(r *bufio.Reader) (text string, end byte, err error) {
	const longest = 64
	var letters []byte
	for comment := false; len(letters) < longest; {
		c, err := r.ReadByte()
		space := strings.IndexByte(spaces, c) >= 0
		switch {
		case err != nil && len(letters) == 0:
			return "", 0, io.ErrUnexpectedEOF
		case comment || c == '#' && len(letters) == 0:
			comment = c != '\n' && c != '\r'
		case err != nil || space && len(letters) > 0:
			if next, _ := r.Peek(1); c == '\r' && string(next) == "\n" {
				c, _ = r.ReadByte() // cannot fail after Peek
			}
			return string(letters), c, nil
		case !space:
			letters = append(letters, c)
		}
	}
	return "", 0, errors.New("a number is too long")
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
	if header.Scale < 1 || header.Scale > math.MaxUint16 || header.Scale != math.Trunc(header.Scale) {
		return nil, Damaged(fmt.Errorf("its header gives white the value %g", header.Scale))
	}
	if !kind.text {
		depth := 1
		if header.Scale > math.MaxUint8 {
			depth = 2
		}
		samples, err := header.ReadSamples(r, header.Width*header.Height*kind.channels*depth)
		if err != nil {
			return nil, err
		}
		if layout := (raster.Layout{Samples: kind.channels, Bytes: depth}); header.Scale == float64(int(1)<<(8*depth)-1) { // no value needs scaling
			return &Image{Image: layout.Read(samples, header.Width, header.Height, header.Width*layout.Size()), White: int(header.Scale)}, nil
		}
		r = bufio.NewReader(bytes.NewReader(samples))
	}
	m, white := raster.New(header.Width, header.Height, kind.channels, true), uint64(header.Scale)
	for i := range m.Pix {
		value, err := sample(r, kind.text, white > math.MaxUint8)
		if err != nil {
			return nil, Damaged(err)
		}
		if value > white {
			return nil, Damaged(fmt.Errorf("it holds the value %d, and white is %d", value, white))
		}
		value = (value*math.MaxUint16 + white/2) / white
		m.Pix[i], m.Low[i] = uint8(value>>8), uint8(value)
	}
	return &Image{Image: m.Compact(), White: int(white)}, nil
}

// sample reads a decimal number, two bytes with the high one first, or one byte.
func sample(r *bufio.Reader, text, wide bool) (uint64, error) {
	if text {
		digits, _, err := word(r)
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
