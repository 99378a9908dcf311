package camera

import (
	"image"
	"math"

	"github.com/liftcrf/liftcrf/internal/parallel"
)

// A tap says where one rectified pixel lies among four raw ones. The assembly knows its layout.
type tap struct {
	corner       int32 // the index of the top left one
	across, down uint8 // how far towards the others, in parts of whole
	seen         bool  // otherwise the tap is on the raw image's border
}

const (
	whole    = 128
	channels = 3
)

// taps returns those of each pixel of a rectified camera.
func (w *view) taps(focal, centreX, centreY float64, size image.Point) []tap {
	return newTaps(size, w.size, func(column, row float64) (x, y, outside float64) {
		return w.locate((column-centreX)/focal, (row-centreY)/focal)
	})
}

// Warp returns a function that resamples images of a size, as [Rig.Rectify] does. source says where each pixel comes from.
func Warp(size image.Point, source func(x, y float64) (_, _ float64)) func(pix []uint16, eightBits bool) []uint16 {
	taps := newTaps(size, size, func(column, row float64) (x, y, outside float64) {
		x, y = source(column, row)
		return x, y, 0
	})
	return func(pix []uint16, eightBits bool) []uint16 { return resample(taps, pix, size, eightBits) }
}

func newTaps(size, raw image.Point, locate func(column, row float64) (x, y, outside float64)) []tap {
	const slack = 0.02 // pixels; fit checks only some points of the border
	split := func(position float64, pixels int) (int, uint8) {
		parts := int(math.Round(min(max(position, 0), float64(pixels-1)) * whole))
		first := min(max(parts/whole, 0), pixels-2)
		return first, uint8(parts - first*whole)
	}
	taps := make([]tap, size.X*size.Y)
	parallel.For(size.Y, func(_, row int) {
		for column := range size.X {
			x, y, outside := locate(float64(column), float64(row))
			left, across := split(x, raw.X)
			top, down := split(y, raw.Y)
			taps[row*size.X+column] = tap{int32(top*raw.X + left), across, down, outside < slack}
		}
	})
	return taps
}

// resample interpolates an image bilinearly. With eightBits, its values are multiples of 257, and so are the result's.
func resample(taps []tap, raw []uint16, size image.Point, eightBits bool) []uint16 {
	_ = raw[size.X*size.Y*channels-1] // the assembly checks no bounds
	rectified := make([]uint16, len(taps)*channels)
	parallel.Tiles(len(taps), 1<<14, func(from, to int) {
		if eightBits {
			from += resample8Vectors(rectified[from*channels:], taps[from:to], raw, size.X)
			resample8(rectified[from*channels:], taps[from:to], raw, size.X)
		} else {
			resample16(rectified[from*channels:], taps[from:to], raw, size.X)
		}
	})
	return rectified
}

func resample16(rectified []uint16, taps []tap, raw []uint16, width int) {
	for i, t := range taps {
		above, below := raw[int(t.corner)*channels:], raw[(int(t.corner)+width)*channels:]
		across, down := uint32(t.across), uint32(t.down)
		for c := range channels {
			upper := uint32(above[c])*(whole-across) + uint32(above[c+channels])*across
			lower := uint32(below[c])*(whole-across) + uint32(below[c+channels])*across
			rectified[i*channels+c] = uint16((upper*(whole-down) + lower*down + whole*whole/2) / (whole * whole))
		}
	}
}

// resample8 interpolates the three channels at once, in 16 bits each of one word. Its four weights sum to 256.
func resample8(rectified []uint16, taps []tap, raw []uint16, width int) {
	const lowBytes, halves = 0x00ff_00ff_00ff, 0x0080_0080_0080
	word := func(p *[4]uint16) uint64 { // the compiler makes this one load
		return uint64(p[0]) | uint64(p[1])<<16 | uint64(p[2])<<32 | uint64(p[3])<<48
	}
	for i, t := range taps {
		above, below := (*[2 * channels]uint16)(raw[int(t.corner)*channels:]), (*[2 * channels]uint16)(raw[(int(t.corner)+width)*channels:])
		across, down := uint64(t.across)*(256/whole), uint64(t.down)*(256/whole)
		both := (across*down + 128) >> 8
		sum := word((*[4]uint16)(above[:]))&lowBytes*(256+both-across-down) + word((*[4]uint16)(above[2:]))>>16&lowBytes*(across-both) +
			word((*[4]uint16)(below[:]))&lowBytes*(down-both) + word((*[4]uint16)(below[2:]))>>16&lowBytes*both
		sum = (sum + halves) >> 8 & lowBytes * 257
		to := (*[channels]uint16)(rectified[i*channels:])
		to[0], to[1], to[2] = uint16(sum), uint16(sum>>16), uint16(sum>>32)
	}
}
