package layer

import (
	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/kernel"
	"github.com/liftcrf/liftcrf/internal/kernel/winograd"
	"github.com/liftcrf/liftcrf/internal/parallel"
)

// A Convolution is a layer whose output has its input's size:
//
//	out(y,x,o) = f(bias[o] + Σ filter[o][i][v][u] · in(y+(v-Lead)·Dilation, x+(u-Lead)·Dilation, i))
//
// Its weights are the filter followed by the bias, and f is the output map's activation.
type Convolution struct {
	Kernel, Dilation, Lead int
	Plain                  bool // do without Winograd's method, and do not skip gradients that are zero
	BFloat16               bool // round the factors of the products; their sums stay float32
}

// Forward computes out from in.
func (c Convolution) Forward(s *Workspace, out, in Map, weights []float32) {
	t := newTiling(c, in, out, c.Lead)
	area, matrix := c.Kernel*c.Kernel, in.Stride()*out.Stride()
	s.taps = zeros(s.taps, area*matrix)
	for o := range out.Channels {
		for i := range in.Channels {
			for tap, v := range weights[(o*in.Channels+i)*area:][:area] {
				s.taps[tap*matrix+i*out.Stride()+o] = v
			}
		}
	}
	filters := s.transformFilters(&t)
	s.bias = zeros(s.bias, out.Stride())
	copy(s.bias, weights[len(weights)-out.Channels:])

	s.convolve(&t, func(w *convolver, _ int) { w.forward(filters, s.bias) })
}

// Backward takes the output's gradient, and writes that of the weights to gradient.
// With propagate, it also replaces in by its gradient.
//
// The input's gradient is the convolution of the output's with the filter turned half a circle and its channels
// exchanged. The weights' gradient is found as that filter's, so the two share their transformed patches.
func (c Convolution) Backward(s *Workspace, out, in Map, weights, gradient []float32, propagate bool) {
	t := newTiling(c, out, in, c.Kernel-1-c.Lead)
	area, matrix, n := c.Kernel*c.Kernel, in.Stride()*out.Stride(), out.Stride()
	turned := func(visit func(weight, tap int)) {
		for o := range out.Channels {
			for i := range in.Channels {
				for tap := range area {
					visit((o*in.Channels+i)*area+tap, (area-1-tap)*matrix+o*in.Stride()+i)
				}
			}
		}
	}
	var filters []float32
	if propagate {
		s.taps = zeros(s.taps, area*matrix)
		turned(func(weight, tap int) { s.taps[tap] = weights[weight] })
		filters = s.transformFilters(&t)
	}

	size := area*matrix + n
	s.shares = buffer.Resize(s.shares, (t.shares+1)*size)
	s.convolve(&t, func(w *convolver, i int) {
		share := s.shares[i*size:][:size]
		w.backward(filters, share[:size-n], share[size-n:], !c.Plain)
	})
	sum := s.shares[t.shares*size:]
	clear(sum)
	addRows(sum, s.shares[:t.shares*size])
	turned(func(weight, tap int) { gradient[weight] = sum[tap] })
	copy(gradient[len(gradient)-out.Channels:], sum[size-n:])
}

// convolve calls job for each share of the tiling's strips, on all threads.
func (s *Workspace) convolve(t *tiling, job func(w *convolver, share int)) {
	s.convolvers = hire(s.convolvers)
	s.claimed.Store(0)
	For(min(t.shares, parallel.Workers()), func(worker, _ int) { s.convolvers[worker].run(t, &s.claimed, job) })
}

// one is a matrix of ones of any size, given strides of zero.
var one = []float32{1}

// addRows adds a matrix's rows, which are as long as dst, to dst.
func addRows(dst, matrix []float32) {
	if len(matrix) > 0 {
		kernel.Multiply(&kernel.Product{Rows: 1, Columns: len(dst), Depth: len(matrix) / len(dst), BRow: len(dst), Add: true}, dst, one, matrix)
	}
}

// transformFilters returns the second operands of t's products: G·g·Gᵀ of the filter g in s.taps.
func (s *Workspace) transformFilters(t *tiling) []float32 {
	points, matrix := t.patch*t.patch, t.from.Stride()*t.to.Stride()
	area := len(s.taps) / matrix
	s.filters = buffer.Resize(s.filters, points*matrix)
	product := kernel.Product{Rows: points, Columns: matrix, Depth: area, ARow: area, AColumn: 1, BRow: matrix, CRow: matrix}
	kernel.Multiply(&product, s.filters, filterMatrices[t.method], s.taps)
	if !t.pairs {
		return s.filters
	}
	size := ceil(t.from.Channels, 2) * t.to.Stride()
	s.packed = buffer.Resize(s.packed, points*size)
	kernel.Pack(s.packed, s.filters, points, size, matrix, size)
	return s.packed
}

// filterMatrices holds G⊗G of each method, which does both sides of G·g·Gᵀ at once.
var filterMatrices = func() (squares [winograd.Methods][]float32) {
	for method := range winograd.Methods {
		squares[method] = kroneckerSquare(method.Matrix(winograd.Filter))
	}
	return squares
}()

func kroneckerSquare(m [][]float64) (square []float32) {
	for _, vertical := range m {
		for _, horizontal := range m {
			for _, v := range vertical {
				for _, h := range horizontal {
					square = append(square, float32(v*h))
				}
			}
		}
	}
	return square
}
