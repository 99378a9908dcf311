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

	shares, pixels, size := t.shares, len(out.Data)/n, area*matrix+n
	s.shares = buffer.Resize(s.shares, (shares+1)*size)
	s.convolve(&t, func(w *convolver, i int) {
		share := s.shares[i*size:][:size]
		w.backward(filters, share[:size-n])
		sumRows(share[size-n:], out.Data[i*pixels/shares*n:(i+1)*pixels/shares*n])
	})
	sum := s.shares[shares*size:]
	sumRows(sum, s.shares[:shares*size])
	turned(func(weight, tap int) { gradient[weight] = sum[tap] })
	copy(gradient[len(gradient)-out.Channels:], sum[size-n:])
}

// convolve calls job for each share of the tiling's blocks, on all threads.
func (s *Workspace) convolve(t *tiling, job func(w *convolver, share int)) {
	s.convolvers = hire(s.convolvers)
	s.claimed.Store(0)
	parallel.For(min(t.shares, parallel.Workers()), func(worker, _ int) {
		s.convolvers[worker].reset(t)
		s.convolvers[worker].run(&s.claimed, job)
	})
}

// one is a matrix of ones of any size, given strides of zero.
var one = []float32{1}

// sumRows writes the sum of a matrix's rows, which are as long as dst, to dst.
func sumRows(dst, matrix []float32) {
	if len(matrix) == 0 {
		clear(dst)
		return
	}
	kernel.Multiply(&kernel.Product{Rows: 1, Columns: len(dst), Depth: len(matrix) / len(dst), BRow: len(dst)}, dst, one, matrix)
}

// transformFilters returns the second operands of t's products: for Winograd's method, G·g·Gᵀ of the filter g in s.taps.
func (s *Workspace) transformFilters(t *tiling) []float32 {
	filters, n := s.taps, t.to.Stride()
	if t.winograd() {
		matrix := t.from.Stride() * n
		area := len(s.taps) / matrix
		s.filters = buffer.Resize(s.filters, t.points*matrix)
		product := kernel.Product{Rows: t.points, Columns: matrix, Depth: area, ARow: area, AColumn: 1, BRow: matrix, CRow: matrix}
		kernel.Multiply(&product, s.filters, filterMatrices[area], s.taps)
		filters = s.filters
	}
	if t.pairs {
		size := half(t.depth) * n
		s.packed = buffer.Resize(s.packed, t.points*size)
		kernel.Pack(s.packed, filters, t.points, size, len(filters)/t.points, size)
		return s.packed
	}
	return filters
}

// filterMatrices holds G⊗G, which does both sides of G·g·Gᵀ at once, by the filter's area.
var filterMatrices = map[int][]float32{4: kroneckerSquare(winograd.Filter(2)), 9: kroneckerSquare(winograd.Filter(3))}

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
