package layer

import (
	"iter"

	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/nn/internal/kernel"
)

// Planes hold a list of Count numbers for each pixel of some rows.
type Planes struct {
	Count, Width int
	Data         []float32 // Data[(y*Count+k)*Width+x]
}

// With returns planes of p's shape that hold data.
func (p Planes) With(data []float32) Planes {
	p.Data = data
	return p
}

func (p Planes) height() int { return len(p.Data) / (p.Count * p.Width) }

// row returns the lists of a row of pixels.
func (p Planes) row(y int) []float32 { return p.Data[y*p.Count*p.Width:][:p.Count*p.Width] }

func (p Planes) rows() iter.Seq2[int, []float32] {
	return func(yield func(int, []float32) bool) {
		for y := 0; y*p.Count*p.Width < len(p.Data) && yield(y, p.row(y)); {
			y++
		}
	}
}

// A Scratch is one thread's memory for the layers on planes.
type Scratch struct {
	a, b, c, columns    []float32
	chains, shortChains kernel.Chains
	lists               [6][]float32 // of a bundle
}

// Transpose writes the planes as an image, with a channel for each.
func Transpose(dst []float32, p Planes) {
	for y, row := range p.rows() {
		kernel.Transpose(p.With(dst).row(y), p.Count, row, p.Width, p.Count, p.Width)
	}
}

// Shuffle makes each four planes of small one of twice the height and width.
func Shuffle(large []float32, small Planes) { eachSquare(large, small, kernel.Zip) }

// Unshuffle undoes Shuffle.
func Unshuffle(small Planes, large []float32) {
	eachSquare(large, small, func(both, even, odd []float32) { kernel.Unzip(even, odd, both) })
}

// eachSquare calls do for each row of the large planes, with the small rows of its even and its odd columns.
func eachSquare(large []float32, small Planes, do func(both, even, odd []float32)) {
	half := small.Count / 4 * small.Width
	for start := 0; start < len(large); start += 2 * half {
		do(large[start:][:2*half], small.Data[start:][:half], small.Data[start+half:][:half])
	}
}

// Count fills the kth plane with first + k.
func Count(w *Scratch, dst Planes, first int) {
	for _, row := range dst.rows() {
		w.a = zeros(w.a, dst.Width)
		kernel.Affine.Apply(row, w.a, w.a, 0, float32(first))
		kernel.Affine.Apply(w.a, w.a, w.a, 0, 1)
		kernel.Combine(kernel.Plus, kernel.Rows{Count: dst.Count - 1, Length: dst.Width, Dst: dst.Width, A: dst.Width}, row[dst.Width:], row, w.a)
	}
}

// LogSoftmax sets logs = x - log Σ exp x for each pixel, and the probabilities to their exponentials, unless those are nil.
func LogSoftmax(logs, probabilities []float32, x Planes) {
	for y, row := range x.rows() {
		kernel.LogSoftmax(x.With(logs).row(y), probabilities[min(y*len(row), len(probabilities)):], row, x.Width)
	}
}

// SumProducts sets dst to each pixel's Σ a·b.
func SumProducts(dst []float32, a Planes, b []float32) {
	for y, row := range a.rows() {
		kernel.SumProducts(dst[y*a.Width:][:a.Width], row, a.With(b).row(y))
	}
}

// LogSoftmaxBackward sets dst = dOut - exp(out)·Σ dOut.
func LogSoftmaxBackward(w *Scratch, dst []float32, out Planes, dOut []float32) {
	for y, own := range out.rows() {
		result, gradient := out.With(dst).row(y), out.With(dOut).row(y)
		w.a = buffer.Resize(w.a, out.Width)
		planes := Axis{out.Count, out.Width}
		planes.NegatedSum(w.a, gradient)
		kernel.Exp.Apply(result, own, own, 0, 0)
		planes.Combine(kernel.Times, result, result, w.a)
		kernel.AddScaled(result, 1, gradient)
	}
}

// AddEnlarged sets dst to x plus smaller planes, each of whose pixels is repeated twice along each axis.
// x starts with the row first of those that small covers.
func AddEnlarged(w *Scratch, dst []float32, x, small Planes, first int) {
	for y, row := range x.rows() {
		half := small.row((first + y) / 2)
		w.a = buffer.Resize(w.a, 2*len(half))
		kernel.Zip(w.a, half, half)
		kernel.Combine(kernel.Plus, kernel.Rows{Count: x.Count, Length: x.Width, Dst: x.Width, A: x.Width, B: 2 * small.Width}, x.With(dst).row(y), row, w.a)
	}
}
