// Package raster holds the pixels of an image in as few bytes as they need, and copies them.
package raster

import (
	"bytes"
	"image"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/internal/parallel"
)

// Colours are red, green and blue.
const Colours = 3

// An Image has the fields of dataset.Image, which explains them.
type Image struct {
	Width, Height, Channels int
	Pix, Low                []uint8
}

// New returns a black image, of 16 bits if it is deep.
func New(width, height, channels int, deep bool) *Image {
	m := &Image{Width: width, Height: height, Channels: channels, Pix: make([]uint8, width*height*channels)}
	if deep {
		m.Low = make([]uint8, len(m.Pix))
	}
	return m
}

// FromRGB is dataset.FromRGB.
func FromRGB(width, height int, rgb []uint16) *Image {
	m := New(width, height, Colours, true)
	for i, v := range rgb {
		m.Pix[i], m.Low[i] = uint8(v>>8), uint8(v)
	}
	return m.Compact()
}

// Compact returns the image without a colour or lower bytes that say nothing. It may share the image's memory.
func (m *Image) Compact() *Image {
	compact := *m
	if bytes.Equal(m.Pix, m.Low) {
		compact.Low = nil
	}
	if m.Channels == 1 || slices.ContainsFunc(compact.Planes(), hasColour) {
		return &compact
	}
	grey := New(m.Width, m.Height, 1, compact.Low != nil)
	for k, to := range grey.Planes() {
		from := m.Planes()[k]
		for i := range to {
			to[i] = from[i*Colours]
		}
	}
	return grey
}

func hasColour(plane []uint8) bool {
	for ; len(plane) >= Colours; plane = plane[Colours:] {
		if plane[0] != plane[1] || plane[1] != plane[2] {
			return true
		}
	}
	return false
}

// Planes returns Pix, and Low if there is one.
func (m *Image) Planes() [][]uint8 {
	if m.Low == nil {
		return [][]uint8{m.Pix}
	}
	return [][]uint8{m.Pix, m.Low}
}

// Lower returns the lower byte of each value, which in 8 bits repeats the upper one.
func (m *Image) Lower() []uint8 {
	if m.Low == nil {
		return m.Pix
	}
	return m.Low
}

// Value returns colour c of the pixel with an index.
func (m *Image) Value(pixel, c int) uint16 {
	i := pixel*m.Channels + min(c, m.Channels-1)
	return uint16(m.Pix[i])<<8 | uint16(m.Lower()[i])
}

// RGB fills rgb with the three colours of the pixels from an index on.
func (m *Image) RGB(rgb []uint16, pixel int) {
	count := len(rgb) / Colours * m.Channels
	high, low := m.Pix[pixel*m.Channels:][:count], m.Lower()[pixel*m.Channels:][:count]
	if m.Channels == Colours {
		for i := range rgb[:count] {
			rgb[i] = uint16(high[i])<<8 | uint16(low[i])
		}
		return
	}
	for i := range high {
		v := uint16(high[i])<<8 | uint16(low[i])
		*(*[Colours]uint16)(rgb[i*Colours:]) = [Colours]uint16{v, v, v}
	}
}

// Luma fills grey with that of ITU-R BT.601, from 0 to 1.
func Luma(grey []float32, rgb []uint16) {
	for i := range grey {
		p := rgb[i*Colours:][:Colours]
		grey[i] = float32(299*int(p[0])+587*int(p[1])+114*int(p[2])) / (1000 * math.MaxUint16)
	}
}

// Crop copies a window, whose rows must be the image's. To its left and right, the border's colours go on.
func (m *Image) Crop(window image.Rectangle) *Image {
	inside, n := window.Intersect(image.Rect(0, 0, m.Width, m.Height)), m.Channels
	return m.byRows(window.Size(), func(to, plane []uint8, y int) {
		row := plane[(window.Min.Y+y)*m.Width*n:][:m.Width*n]
		for range min(-window.Min.X, window.Dx()) {
			to = to[copy(to, row[:n]):]
		}
		to = to[copy(to, row[inside.Min.X*n:inside.Max.X*n]):]
		for len(to) > 0 {
			to = to[copy(to, row[len(row)-n:]):]
		}
	})
}

// Gather returns an image of a size. Each row takes the pixels that lie a step apart, from an index on.
func (m *Image) Gather(size image.Point, source func(y int) (first, step int)) *Image {
	n := m.Channels
	return m.byRows(size, func(to, plane []uint8, y int) {
		first, step := source(y)
		for c := range n {
			for i, k := c, first*n+c; i < len(to); i, k = i+n, k+step*n {
				to[i] = plane[k]
			}
		}
	})
}

// byRows returns an image of m's kind. fill makes each row of each of its planes from that plane of m.
func (m *Image) byRows(size image.Point, fill func(to, plane []uint8, y int)) *Image {
	made, length := New(size.X, size.Y, m.Channels, m.Low != nil), size.X*m.Channels
	for k, plane := range m.Planes() {
		to := made.Planes()[k]
		parallel.For(size.Y, func(_, y int) { fill(to[y*length:][:length], plane, y) })
	}
	return made
}

// A Layout says how a file or a camera stores a pixel.
type Layout struct {
	Samples      int  // under three are grey; a second or a fourth is ignored
	Bytes        int  // of each: 1 or 2
	BlueFirst    bool // and otherwise red
	LittleEndian bool
}

// Size returns the bytes of a pixel.
func (l Layout) Size() int { return l.Samples * l.Bytes }

// Read copies an image whose rows start so many bytes apart.
func (l Layout) Read(stored []byte, width, height, stride int) *Image {
	channels := 1
	if l.Samples >= Colours {
		channels = Colours
	}
	m, length := New(width, height, channels, l.Bytes == 2), width*channels
	for k, plane := range m.Planes() {
		if l.LittleEndian {
			k = l.Bytes - 1 - k
		}
		for y := range height {
			l.readRow(plane[y*length:][:length], stored[y*stride+k:], channels)
		}
	}
	return m.Compact()
}

func (l Layout) readRow(to, from []byte, channels int) {
	size := l.Size()
	if size == channels && !l.BlueFirst {
		copy(to, from)
		return
	}
	for c := range channels {
		sample := c
		if l.BlueFirst {
			sample = channels - 1 - c
		}
		for i, k := c, sample*l.Bytes; i < len(to); i, k = i+channels, k+size {
			to[i] = from[k]
		}
	}
}
