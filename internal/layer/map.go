// Package layer computes the network's layers and their gradients on all cores: convolution with its activation,
// and the correlation and softmax that follow the last one.
//
// Two conventions save memory and passes over it. A gradient overwrites the map that it belongs to, which nothing needs
// afterwards. And it is taken with respect to the map's values before their activation, so whoever writes it applies the slope.
package layer

import (
	"bytes"
	"unsafe"

	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/kernel"
)

// A Shape describes a feature map: a band of rows from one image, or from the two of a pair.
// The left image's pixels come first, row by row, and each pixel's channels are padded with zeros to whole vectors.
type Shape struct {
	Top, Bottom int    // the rows, numbered as in the whole image; all others read as zeros
	Widths      [2]int // the second is 0 for a single image
	Channels    int
	Activation  kernel.Finish // what the values have been through
}

// Stride returns the distance from one pixel to the next.
func (s *Shape) Stride() int { return kernel.Pad(s.Channels) }

// Len returns how many numbers a map holds.
func (s *Shape) Len() int { return (s.Bottom - s.Top) * (s.Widths[0] + s.Widths[1]) * s.Stride() }

// Row returns where row y of the left (0) or right (1) image starts.
func (s *Shape) Row(side, y int) int {
	return (side*(s.Bottom-s.Top)*s.Widths[0] + (y-s.Top)*s.Widths[side]) * s.Stride()
}

// A Map is a Shape with its values.
type Map struct {
	Shape
	Data []float32
}

// pixels returns row y of the left (0) or right (1) image.
func (m *Map) pixels(side, y int) []float32 {
	return m.Data[m.Row(side, y):][:m.Widths[side]*m.Stride()]
}

// zeros is buffer.Resize, and clears the slice.
func zeros(s []float32, n int) []float32 {
	s = buffer.Resize(s, n)
	clear(s)
	return s
}

// allZero compares x with itself one number along, which the runtime does a vector at a time.
func allZero(x []float32) bool {
	raw := unsafe.Slice((*byte)(unsafe.Pointer(&x[0])), 4*len(x))
	return x[0] == 0 && bytes.Equal(raw[4:], raw[:len(raw)-4])
}
