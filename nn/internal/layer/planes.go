package layer

import (
	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/parallel"
	"github.com/liftcrf/liftcrf/nn/internal/kernel"
)

// Planes hold a list of Count numbers for each pixel.
type Planes struct {
	Height, Count, Width int
	Data                 []float32 // Data[(y*Count+k)*Width+x]
}

// With returns planes of p's shape that hold data.
func (p Planes) With(data []float32) Planes {
	p.Data = data
	return p
}

// row returns the lists of a row of pixels.
func (p Planes) row(y int) []float32 { return p.Data[y*p.Count*p.Width:][:p.Count*p.Width] }

// A scratch is one thread's memory for the layers on planes.
type scratch struct {
	a, b    []float32
	offsets []int
	chain   kernel.Chain
}

// eachRow calls do for each row, on all threads.
func (s *Workspace) eachRow(p Planes, do func(w *scratch, y int)) {
	s.scratches = perThread(s.scratches)
	rows := ceil(piece/4, p.Count*p.Width)
	parallel.For(ceil(p.Height, rows), func(worker, i int) {
		for y := i * rows; y < min((i+1)*rows, p.Height); y++ {
			do(s.scratches[worker], y)
		}
	})
}

// Transpose writes the planes as an image, with a channel for each.
func Transpose(s *Workspace, dst []float32, p Planes) {
	s.eachRow(p, func(w *scratch, y int) { w.transpose(p.With(dst).row(y), p.Count, p.row(y), p.Width, p.Width, p.Count) })
}

// transpose sets dst[i*dstRow+j] = src[j*srcRow+i], for i < rows and j < columns.
func (w *scratch) transpose(dst []float32, dstRow int, src []float32, srcRow, rows, columns int) {
	n := kernel.Pad(columns)
	if n == columns {
		kernel.Gather(dst, dstRow, src, rows, 1, columns, srcRow)
		return
	}
	w.b = buffer.Resize(w.b, rows*n)
	kernel.Gather(w.b, n, src, rows, 1, columns, srcRow)
	copyRows(dst, dstRow, w.b, n, rows, columns)
}

func copyRows(dst []float32, dstRow int, src []float32, srcRow, rows, columns int) {
	kernel.Combine(kernel.First, kernel.Rows{Count: rows, Length: columns, Dst: dstRow, A: srcRow, B: srcRow}, dst, src, src)
}

// Shuffle makes each four planes of small one of twice the height and width.
func Shuffle(large []float32, small Planes) {
	eachSquare(large, small, func(both, even, odd []float32) {
		for x, v := range even {
			pair := (*[2]float32)(both[2*x:])
			pair[0], pair[1] = v, odd[x]
		}
	})
}

// Unshuffle undoes Shuffle.
func Unshuffle(small Planes, large []float32) {
	eachSquare(large, small, func(both, even, odd []float32) {
		for x := range even {
			pair := (*[2]float32)(both[2*x:])
			even[x], odd[x] = pair[0], pair[1]
		}
	})
}

// eachSquare calls do for each row of each large plane, with the small rows of its even and its odd columns.
func eachSquare(large []float32, small Planes, do func(both, even, odd []float32)) {
	half := small.Count / 4 * small.Width
	eachPixel(len(large), 2*half, func(start int) {
		do(large[start:][:2*half], small.Data[start:][:half], small.Data[start+half:][:half])
	})
}

// Count fills the kth plane with first + k.
func Count(dst Planes, first int) {
	row := dst.row(0)
	for i := range row {
		row[i] = float32(first + i/dst.Width)
	}
	eachPixel(len(dst.Data)-len(row), len(row), func(start int) { copy(dst.Data[len(row)+start:], row) })
}

// across returns how the kernels combine a row's planes with one number for each pixel, and how they reduce them to one.
func (p Planes) across() (combining, reducing kernel.Rows) {
	return kernel.Rows{Count: p.Count, Length: p.Width, Dst: p.Width, A: p.Width}, kernel.Rows{Count: p.Count, Length: p.Width, B: p.Width}
}

// LogSoftmax sets dst = x - log Σ exp x, for each pixel.
func LogSoftmax(s *Workspace, dst []float32, x Planes) {
	combining, reducing := x.across()
	s.eachRow(x, func(w *scratch, y int) {
		own, out := x.row(y), x.With(dst).row(y)
		w.a, w.b = append(w.a[:0], own[:x.Width]...), buffer.Resize(w.b, len(own))
		kernel.Combine(kernel.Greater, reducing, w.a, w.a, own)
		kernel.Combine(kernel.Minus, combining, out, own, w.a)
		kernel.Exp.Apply(w.b, out, out, 0, 0)
		clear(w.a)
		kernel.Combine(kernel.Plus, reducing, w.a, w.a, w.b)
		kernel.Log.Apply(w.a, w.a, w.a, 0, 0)
		kernel.Combine(kernel.Minus, combining, out, out, w.a)
	})
}

// LogSoftmaxBackward sets dst = dOut - exp(out)·Σ dOut.
func LogSoftmaxBackward(s *Workspace, dst []float32, out Planes, dOut []float32) {
	combining, reducing := out.across()
	s.eachRow(out, func(w *scratch, y int) {
		own, result, gradient := out.row(y), out.With(dst).row(y), out.With(dOut).row(y)
		w.a = zeros(w.a, out.Width)
		kernel.Combine(kernel.Minus, reducing, w.a, w.a, gradient)
		kernel.Exp.Apply(result, own, own, 0, 0)
		kernel.Combine(kernel.Times, combining, result, result, w.a)
		kernel.AddScaled(result, 1, gradient)
	})
}
