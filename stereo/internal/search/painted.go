package search

import (
	"bytes"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/internal/raster"
)

// This file finds what programs paint over an image, or add to it. No camera gives such exact values.

// eachMask visits a pixel of each large square of zeros.
func eachMask(m *raster.Image, visit func(pixel int)) {
	const side = 32
	zeros := make([]byte, side*m.Channels)
	isZero := func(plane []uint8, pixel int) bool { return bytes.HasPrefix(plane[pixel*m.Channels:], zeros) }
	for y := 0; y+side <= m.Height; y += side / 2 {
		for x := 0; x+side <= m.Width; x += side / 2 {
			first, rows := y*m.Width+x, 0
			for rows < side && isZero(m.Pix, first+rows*m.Width) && isZero(m.Lower(), first+rows*m.Width) {
				rows++
			}
			if rows == side {
				visit(first)
			}
		}
	}
}

// withRepeated adds the outer rows and columns that repeat one line, as padding does.
// A plain line may be the sky, and a line that fills much of the image a pattern of stripes.
func (b border) withRepeated(m *dataset.Image) border {
	const least, oneIn = 8, 4
	same := func(i, j int) bool {
		equal := func(plane []uint8) bool {
			return plane == nil || bytes.Equal(plane[i*m.Channels:][:m.Channels], plane[j*m.Channels:][:m.Channels])
		}
		return equal(m.Pix) && equal(m.Low)
	}
	for _, side := range []struct{ first, along, length, inwards, lines int }{
		{0, 1, m.Width, m.Width, m.Height}, {(m.Height - 1) * m.Width, 1, m.Width, -m.Width, m.Height},
		{0, m.Width, m.Height, 1, m.Width}, {m.Width - 1, m.Width, m.Height, -1, m.Width},
	} {
		at := func(line, k int) int { return side.first + line*side.inwards + k*side.along }
		holds := func(test func(k int) bool) bool {
			k := 0
			for k < side.length && test(k) {
				k++
			}
			return k == side.length
		}
		copies := 0
		for copies+1 < side.lines && holds(func(k int) bool { return same(at(0, k), at(copies+1, k)) }) {
			copies++
		}
		if copies < least || copies > side.lines/oneIn || holds(func(k int) bool { return same(at(0, 0), at(0, k)) }) {
			continue
		}
		if b == nil {
			b = make(border, m.Width*m.Height)
		}
		for i := range copies * side.length {
			b[at(i/side.length, i%side.length)] = true
		}
	}
	return b
}
