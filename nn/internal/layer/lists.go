package layer

import (
	"math"

	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/nn/internal/kernel"
)

// Top writes each pixel's greatest numbers in falling order, and the planes that they come from.
func Top(s *Workspace, greatest Planes, places []int32, x Planes) {
	s.eachRow(x, func(w *scratch, y int) {
		left := x.row(y)
		if greatest.Count > 1 {
			w.b = append(w.b[:0], left...)
			left = w.b
		}
		w.a = buffer.Resize(w.a, x.Width)
		for k := range greatest.Count {
			start := (y*greatest.Count + k) * x.Width
			kernel.ArgMax(kernel.Rows{Count: x.Count, Length: x.Width, A: x.Width}, greatest.Data[start:], w.a, left)
			own := places[start:][:x.Width]
			for i, place := range w.a {
				own[i] = int32(place)
			}
			for i := 0; i < len(own) && k+1 < greatest.Count; i++ {
				left[int(own[i])*x.Width+i] = -math.MaxFloat32
			}
		}
	})
}

// Take copies each pixel's numbers from the planes that places names.
func Take(dst Planes, places []int32, x Planes) {
	eachPixel(len(places), x.Width, func(start int) {
		from, to := x.row(start/x.Width/dst.Count), dst.Data[start:][:x.Width]
		for i, place := range places[start:][:x.Width] {
			to[i] = from[int(place)*x.Width+i]
		}
	})
}

// TakeBackward takes the gradient of Take or Top back to all the planes.
func TakeBackward(dX Planes, places []int32, dOut Planes) {
	eachPixel(len(dX.Data), dX.Count*dX.Width, func(start int) {
		y := start / dX.Count / dX.Width
		to := dX.row(y)
		clear(to)
		for first := y * dOut.Count * dX.Width; first < (y+1)*dOut.Count*dX.Width; first += dX.Width {
			from := dOut.Data[first:][:dX.Width]
			for i, place := range places[first:][:dX.Width] {
				to[int(place)*dX.Width+i] += from[i]
			}
		}
	})
}

// A Stencil weighs the 3x3 pixels around one.
type Stencil [3][3]float32

// Turned returns the stencil of the gradient, which is a lookup too, with the two lists exchanged.
func (t Stencil) Turned() (turned Stencil) {
	for i := range 9 {
		turned[i/3][i%3] = t[2-i/3][2-i%3]
	}
	return turned
}

// Lookup writes the value of each wanted label: the sum of those whose labels lie near it, in the lists of the pixels around.
func (t Stencil) Lookup(s *Workspace, dst Planes, wanted []float32, values Planes, labels []float32) {
	width := dst.Width
	s.eachRow(dst, func(w *scratch, y int) {
		clear(dst.row(y))
		for v, weights := range t {
			if y+v < 1 || y+v > dst.Height {
				continue
			}
			own, named, step, before := values.row(y+v-1), values.With(labels).row(y+v-1), width, 0
			if weights[0] != 0 || weights[2] != 0 { // the rows get a pixel with the value 0 at each end
				w.a, w.b = bordered(w.a, own, width), bordered(w.b, named, width)
				own, named, step, before = w.a, w.b, width+2, 1
			}
			for u, weight := range weights {
				if weight != 0 {
					rows := kernel.Rows{Count: dst.Count, Length: width, Dst: width, A: step}
					kernel.Lookup(rows, values.Count, dst.row(y), dst.With(wanted).row(y), own[before+u-1:], named[before+u-1:], weight)
				}
			}
		}
	})
}

func bordered(dst, rows []float32, width int) []float32 {
	dst = zeros(dst, len(rows)/width*(width+2))
	copyRows(dst[1:], width+2, rows, width, len(rows)/width, width)
	return dst
}

// CorrelateAt writes left(x)·right(x-d) for each label d of each pixel, or 0 outside the image. The right map has the left one's shape.
func CorrelateAt(s *Workspace, dst []float32, left Map, right []float32, labels Planes) {
	s.eachRow(labels, func(w *scratch, y int) {
		w.eachLabel(left, right, labels, y, func(start int) { kernel.Dots(dst[start:], left.row(y), w.a, w.offsets, left.Channels) })
	})
}

// CorrelateAtBackward takes the gradient of CorrelateAt back to the features. A gradient that is not wanted is nil.
func CorrelateAtBackward(s *Workspace, dLeft, dRight, dOut []float32, left Map, right []float32, labels Planes) {
	size := left.Width * left.Channels
	s.eachRow(labels, func(w *scratch, y int) {
		w.b = zeros(w.b, 2*size+left.Channels)
		w.eachLabel(left, right, labels, y, func(start int) {
			kernel.DotsBackward(w.b, w.b[size:], dOut[start:], left.row(y), w.a, w.offsets, left.Channels)
		})
		for i, gradient := range [...][]float32{dLeft, dRight} {
			if gradient != nil {
				copy(gradient[y*size:], w.b[i*size:][:size])
			}
		}
	})
}

// eachLabel calls do with the start of each plane of a row. Then w.a holds the right row and a pixel of zeros, and w.offsets each pixel's partner there.
func (w *scratch) eachLabel(left Map, right []float32, labels Planes, y int, do func(start int)) {
	size, width, pixelBytes := left.Width*left.Channels, uint(left.Width), 4*left.Channels
	w.a, w.offsets = buffer.Resize(w.a, size+left.Channels), buffer.Resize(w.offsets, left.Width)
	clear(w.a[copy(w.a, right[y*size:][:size]):])
	offsets := w.offsets
	for start := y * labels.Count * left.Width; start < (y+1)*labels.Count*left.Width; start += left.Width {
		for x, d := range labels.Data[start:][:len(offsets)] {
			offsets[x] = int(min(uint(x-int(d)), width)) * pixelBytes
		}
		do(start)
	}
}
