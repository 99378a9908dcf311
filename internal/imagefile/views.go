package imagefile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"io"
	"path/filepath"
	"strings"
)

// Views are the two images that one file holds.
type Views struct {
	Left, Right *Image
	Stated      bool // the file's format says where each lies; otherwise they are its left and right halves
}

// A packing is what a JPEG file's segments say of its views.
type packing struct {
	second     []byte // the right view of an MPO file
	typed      bool   // that is said to be a view
	descriptor []byte // a JPS file's four bytes: the separation, flags, the layout and the type
	err        error
}

// DecodeViews reads a file of two views: an MPO file, a JPS or PNS file, or any image with the left view in its left half.
func DecodeViews(r io.Reader, name string) (Views, error) {
	const (
		sideBySide, overUnder = 2, 3 // the layouts of JPS
		leftFirst             = 4    // a flag
	)
	m, err := Decode(r)
	if err != nil {
		return Views{}, err
	}
	layout, flags := byte(sideBySide), byte(leftFirst)
	extension := strings.ToLower(filepath.Ext(name))
	switch p := m.packing; {
	case p.err != nil:
		return Views{}, p.err
	case p.second != nil && (p.typed || extension == ".mpo"):
		return m.beside(p.second)
	case p.descriptor != nil:
		layout, flags = p.descriptor[2], p.descriptor[1]
	case extension == ".jps" || extension == ".pns":
		flags = 0
	case extension == ".mpo":
		return Views{}, errors.New("this MPO file has no second view of a stereo camera; give both images")
	}
	views := Views{Stated: m.packing.descriptor != nil}
	switch {
	case layout == sideBySide && m.Width%2 == 0:
		views.Left, views.Right = m.part(0, 0, m.Width/2, m.Height), m.part(m.Width/2, 0, m.Width/2, m.Height)
	case layout == overUnder && m.Height%2 == 0:
		views.Left, views.Right = m.part(0, 0, m.Width, m.Height/2), m.part(0, m.Height/2, m.Width, m.Height/2)
	case layout == sideBySide || layout == overUnder:
		return Views{}, fmt.Errorf("a side-by-side frame has two halves of one size, and this is %dx%d pixels; cut off a column, or give both images", m.Width, m.Height)
	default:
		return Views{}, errors.New("this JPS file holds one view, interleaved views or an anaglyph; save the views side by side")
	}
	if flags&leftFirst == 0 {
		views.Left, views.Right = views.Right, views.Left
	}
	return views, nil
}

// beside returns the image and the right view in a JPEG stream. A camera may tag only its first picture with their orientation.
func (m *Image) beside(second []byte) (Views, error) {
	right, err := Decode(bytes.NewReader(second))
	if err != nil {
		return Views{}, fmt.Errorf("its second picture: %w", err)
	}
	if right.orientation == 0 {
		right = right.upright(m.orientation)
	}
	return Views{Left: m, Right: right, Stated: m.packing.typed}, nil
}

func (m *Image) part(left, top, width, height int) *Image {
	part := m.Crop(image.Rect(left, top, left+width, top+height)).Compact()
	return &Image{Image: part, White: m.White, orientation: m.orientation}
}

// packingOf reads the segments of a JPEG file up to its pixels. Each is 0xff, a marker, and a length that counts itself.
func packingOf(content []byte) (p packing) {
	const app2, app3, startOfScan = 0xe2, 0xe3, 0xda
	for rest := content[2:]; len(rest) >= 4 && rest[0] == 0xff && rest[1] != startOfScan; {
		end := min(max(2+int(binary.BigEndian.Uint16(rest[2:])), 4), len(rest))
		marker, body := rest[1], rest[4:end]
		if marker == app2 && bytes.HasPrefix(body, []byte("MPF\x00")) {
			p.second, p.typed, p.err = secondView(rest[8:], len(body)-4)
		}
		if descriptor, found := bytes.CutPrefix(body, []byte("_JPSJPS_")); marker == app3 && found && len(descriptor) >= 6 {
			p.descriptor = bytes.Clone(descriptor[2:6]) // after its length
		}
		rest = rest[end:]
	}
	return p
}

// secondView returns the second picture of the type "disparity" in an MP index (CIPA DC-007), or else one of no type, or nil.
// Such pictures go from left to right. file starts with the index, which has so many bytes, and is laid out as a TIFF file's first page is.
func secondView(file []byte, length int) (second []byte, typed bool, _ error) {
	const (
		entriesTag, disparityType = 0xb002, 0x020002
		tagSize, entrySize        = 12, 16
	)
	var order binary.ByteOrder = binary.BigEndian
	if bytes.HasPrefix(file, []byte("II")) {
		order = binary.LittleEndian
	}
	from := func(offset uint32) []byte { return file[min(int64(offset), int64(length)):length] }
	if length < 8 || len(from(order.Uint32(file[4:]))) < 2 {
		return nil, false, nil
	}
	page := from(order.Uint32(file[4:]))
	var entries []byte
	for count, tags := order.Uint16(page), page[2:]; count > 0 && len(tags) >= tagSize; count, tags = count-1, tags[tagSize:] {
		if order.Uint16(tags) == entriesTag {
			entries = from(order.Uint32(tags[8:]))
			entries = entries[:min(int64(len(entries)), int64(order.Uint32(tags[4:])))]
		}
	}
	for ; len(entries) >= entrySize; entries = entries[entrySize:] {
		kind, offset := order.Uint32(entries)&0xffffff, int64(order.Uint32(entries[8:]))
		switch {
		case offset == 0: // the first picture
		case kind == 0 && second == nil && offset < int64(len(file)): // as Pillow writes it, and a phone its gain map
			second = file[offset:]
		case kind != disparityType:
		case offset >= int64(len(file)):
			return nil, false, Damaged(errors.New("its second picture is missing"))
		default:
			return file[offset:], true, nil
		}
	}
	return second, false, nil
}
