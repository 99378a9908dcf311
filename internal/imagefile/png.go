package imagefile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"

	"github.com/klauspost/compress/zlib"

	"github.com/liftcrf/liftcrf/internal/raster"
)

// Cameras and data sets store PNG files of one plain kind: grey or colour, of 8 or 16 bits, and not interlaced.
// Their rows are read straight into an [Image], in two thirds of the time that image/png and [Convert] take.

const pngSignature = "\x89PNG\r\n\x1a\n"

// The colour types of PNG.
const (
	pngGrey   = 0
	pngColour = 2
	pngAlpha  = 4 // added to either
)

// The filters of PNG, by the neighbours that they predict a byte from.
const (
	filterNone = iota
	filterLeft
	filterAbove
	filterMean
	filterPaeth
)

// decodePlainPNG returns nil for a file of any other kind, and for a damaged one. The header's size must have been checked.
func decodePlainPNG(content []byte) *Image {
	header, data := pngChunks(content)
	if len(header) != 13 {
		return nil
	}
	depth, colours, interlaced := int(header[8]), header[9], header[12] != 0
	samples := map[byte]int{pngGrey: 1, pngGrey + pngAlpha: 2, pngColour: 3, pngColour + pngAlpha: 4}[colours]
	if samples == 0 || depth < 8 || interlaced {
		return nil
	}
	layout := raster.Layout{Samples: samples, Bytes: depth / 8}
	width, height := int(binary.BigEndian.Uint32(header)), int(binary.BigEndian.Uint32(header[4:]))
	stride := 1 + width*layout.Size() // a row starts with its filter
	stored := make([]byte, height*stride)
	rows, err := zlib.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil
	}
	if _, err := io.ReadFull(rows, stored); err != nil {
		return nil
	}
	if _, err := io.ReadFull(rows, make([]byte, 1)); !errors.Is(err, io.EOF) { // the checksum is tested at the end
		return nil
	}
	above := make([]byte, stride)
	for row := range slices.Chunk(stored, stride) {
		if row[0] > filterPaeth {
			return nil
		}
		unfilter(row[0], row[1:], above[1:], layout.Size())
		above = row
	}
	return &Image{Image: layout.Read(stored[1:], width, height, stride), White: 1<<depth - 1}
}

// pngChunks returns a file's header and its compressed pixels, or nothing unless all its chunks are sound.
// A chunk is the length of its body, a name, the body, and the checksum of those two.
func pngChunks(content []byte) (header, data []byte) {
	data = make([]byte, 0, len(content))
	for rest := content[len(pngSignature):]; len(rest) >= 12; {
		end := 8 + int64(binary.BigEndian.Uint32(rest))
		if end+4 > int64(len(rest)) || crc32.ChecksumIEEE(rest[4:end]) != binary.BigEndian.Uint32(rest[end:]) {
			break
		}
		switch body := rest[8:end]; string(rest[4:8]) {
		case "IHDR":
			if header != nil {
				return nil, nil
			}
			header = body
		case "IDAT":
			data = append(data, body...)
		case "IEND":
			return header, data
		}
		rest = rest[end+4:]
	}
	return nil, nil
}

// unfilter adds to each byte of a row its prediction. A pixel has so many bytes, and those to the left of the first are 0.
func unfilter(filter byte, row, above []byte, pixel int) {
	for i, up := range above[:pixel] {
		row[i] += [...]byte{filterAbove: up, filterMean: up / 2, filterPaeth: up}[filter]
	}
	own := row[pixel:]
	left, up, corner := row[:len(own)], above[pixel:][:len(own)], above[:len(own)]
	switch filter {
	case filterLeft:
		for i := range own {
			own[i] += left[i]
		}
	case filterAbove:
		for i := range own {
			own[i] += up[i]
		}
	case filterMean:
		for i := range own {
			own[i] += byte((int(left[i]) + int(up[i])) >> 1)
		}
	case filterPaeth:
		for i := range own {
			own[i] += byte(paeth(int(left[i]), int(up[i]), int(corner[i])))
		}
	}
}

// paeth returns the one of its arguments that is nearest to left + up - corner. It compiles without a branch.
func paeth(left, up, corner int) int {
	low, high, bound := min(left, up), max(left, up), 3*corner-left-up
	nearest := corner
	if high <= bound {
		nearest = low
	}
	if bound <= low {
		nearest = high
	}
	return nearest
}
