package layer

import (
	"math"
	"unsafe"

	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/nn/internal/kernel"
)

// Integers returns the same bits as int32.
func Integers(bits []float32) []int32 {
	return unsafe.Slice((*int32)(unsafe.Pointer(unsafe.SliceData(bits))), len(bits))
}

// Top writes each pixel's greatest numbers in falling order, and the planes that they come from.
func Top(w *Scratch, greatest Planes, places []float32, x Planes) {
	const cached, vectors = 4096, 64 // numbers that stay in the first-level cache from one search to the next; those that a search takes together
	strip := max(cached/x.Count/vectors, 1) * vectors
	for y, row := range x.rows() {
		best, own := greatest.row(y), Integers(greatest.With(places).row(y))
		if greatest.Count == 1 {
			kernel.ArgMax(best, own, row, x.Count, x.Width)
			continue
		}
		for from := 0; from < x.Width; from += strip {
			width := min(strip, x.Width-from)
			left := buffer.Resize(w.a, x.Count*width)
			kernel.CopyRows(left, width, row[from:], x.Width, x.Count, width)
			for start := from; start < len(best); start += x.Width {
				kernel.ArgMax(best[start:][:width], own[start:], left, x.Count, width)
				for i, place := range own[start:][:width] {
					left[int(place)*width+i] = -math.MaxFloat32
				}
			}
			w.a = left
		}
	}
}

// Take copies each pixel's numbers from the planes that places names.
func Take(dst Planes, places []float32, x Planes) {
	for y, from := range x.rows() {
		own, to := Integers(dst.With(places).row(y)), dst.row(y)
		for ; len(own) > 0; own, to = own[x.Width:], to[x.Width:] {
			for i, place := range own[:x.Width] {
				to[i] = from[int(place)*x.Width+i]
			}
		}
	}
}

// TakeBackward takes the gradient of Take or Top back to all the planes.
func TakeBackward(dX Planes, places []float32, dOut Planes) {
	clear(dX.Data)
	for y, to := range dX.rows() {
		own, from := Integers(dOut.With(places).row(y)), dOut.row(y)
		for ; len(own) > 0; own, from = own[dX.Width:], from[dX.Width:] {
			for i, place := range own[:dX.Width] {
				to[int(place)*dX.Width+i] += from[i]
			}
		}
	}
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
// dst starts at the row first of the values.
func (t *Stencil) Lookup(w *Scratch, dst Planes, wanted []float32, values Planes, labels []float32, first int) {
	for y, row := range dst.rows() {
		all, named := t.join(w, values, labels, first+y)
		if len(all) == 0 {
			clear(row)
			continue
		}
		kernel.Lookup(row, dst.With(wanted).row(y), all, named, dst.Width)
	}
}

// join returns one list for each pixel of a row, with the weighted values and the labels of all those around it.
func (t *Stencil) join(w *Scratch, values Planes, labels []float32, y int) (all, named []float32) {
	size, end := values.Count*values.Width, 0
	w.a, w.b = buffer.Resize(w.a, 9*size), buffer.Resize(w.b, 9*size)
	for v := max(1-y, 0); v < min(values.height()+1-y, 3); v++ {
		own, ownLabels := values.row(y+v-1), values.With(labels).row(y+v-1)
		for u, weight := range t[v] {
			if weight == 0 {
				continue
			}
			// Moving a whole row by one brings a number from another plane to one end of each, which then gets the value 0.
			to, from, n := end+max(1-u, 0), max(u-1, 0), size-max(1-u, u-1)
			kernel.Affine.Apply(w.a[to:], own[from:][:n], own, weight, 0)
			copy(w.b[to:], ownLabels[from:][:n])
			for i := end + from*(values.Width-1); u != 1 && i < end+size; i += values.Width {
				w.a[i], w.b[i] = 0, 0
			}
			end += size
		}
	}
	return w.a[:end], w.b[:end]
}

// CorrelateAt writes left(x)·right(x-d) for each label d of each pixel, or 0 outside the image.
func CorrelateAt(w *Scratch, dst, left, right []float32, labels Planes, channels int) {
	size := labels.Width * channels
	for y := range labels.rows() {
		offsets := w.partners(right[y*size:][:size], labels.With(labels.row(y)))
		kernel.Dots(labels.With(dst).row(y), left[y*size:][:size], w.a, offsets, channels)
	}
}

// CorrelateAtBackward takes the gradient of CorrelateAt back to the features. A gradient that is not wanted is nil.
func CorrelateAtBackward(w *Scratch, dLeft, dRight, dOut, left, right []float32, labels Planes, channels int) {
	size := labels.Width * channels
	for y := range labels.rows() {
		w.b = zeros(w.b, 2*size+2*channels)
		offsets := w.partners(right[y*size:][:size], labels.With(labels.row(y)))
		for start := 0; start < len(offsets); start += labels.Width {
			kernel.DotsBackward(w.b, w.b[size:], labels.With(dOut).row(y)[start:], left[y*size:], w.a, offsets[start:][:labels.Width], channels)
		}
		if dLeft != nil {
			copy(dLeft[y*size:], w.b[:size])
		}
		if dRight != nil {
			copy(dRight[y*size:][:size], w.b[size+channels:])
		}
	}
}

// partners copies a right row to w.a, between two pixels of zeros, and returns where each label of the left row leads there.
func (w *Scratch) partners(right []float32, labels Planes) []int32 {
	width := labels.Width
	channels := len(right) / width
	w.a, w.c = buffer.Resize(w.a, len(right)+2*channels), buffer.Resize(w.c, len(labels.Data))
	clear(w.a[:channels])
	clear(w.a[channels+copy(w.a[channels:], right):])
	for len(w.columns) < width {
		w.columns = append(w.columns, float32(len(w.columns)))
	}
	kernel.Combine(kernel.Minus, kernel.Rows{Count: labels.Count, Length: width, Dst: width, B: width}, w.c, w.columns, labels.Data)
	kernel.Partner.Apply(w.c, w.c, w.c, float32(width), float32(4*channels))
	return Integers(w.c)
}
