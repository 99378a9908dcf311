package layer

import (
	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/parallel"
	"github.com/liftcrf/liftcrf/nn/internal/kernel"
	"github.com/liftcrf/liftcrf/nn/internal/kernel/winograd"
)

func (c Convolution) forwardTiles(s *Workspace, out, in Map, filter []float32) {
	t := newTiling(c, in, out, c.Lead, c.Offset)
	t.shares = t.strips // nothing is summed over them
	s.taps = byInput(&in, &out, c.taps(), in.stride()).arrange(s.taps, filter)
	filters := s.transformFilters(&t)
	for range t.to.cells - 1 {
		s.bias = append(s.bias, s.bias[:out.Channels]...)
	}
	s.convolve(&t, func(w *convolver, _ int) { w.forward(filters, s.bias, c.Activation) })
}

// The input's gradient is the convolution of the output's with the filter turned half a circle and its channels
// exchanged. The weights' gradient is found as that filter's, so the two share their transformed patches.
func (c Convolution) backwardTiles(s *Workspace, dOut, in Map, filter []float32, dWeights Weights, dIn Gradient) {
	t, order := newTiling(c, dOut, in, c.Kernel-1-c.Lead, -c.Offset), turned(&in, &dOut, c.taps())
	b := backwardPass{dIn: c.plane(dIn.prepare(in)), slope: dIn.Activation.Slope(), sparse: !c.Plain}
	if dIn.Data != nil {
		s.taps = order.arrange(s.taps, filter)
		b.filters = s.transformFilters(&t)
	}
	s.sumShares(dWeights, order, t.shares, func(share func(int) Weights) {
		s.convolve(&t, func(w *convolver, i int) { w.backward(&b, share(i)) })
	})
}

// convolve calls job for each share of the tiling's strips, on all threads.
func (s *Workspace) convolve(t *tiling, job func(w *convolver, share int)) {
	s.convolvers = perThread(s.convolvers)
	s.claimed.Store(0)
	parallel.For(min(t.shares, parallel.Workers()), func(worker, _ int) { s.convolvers[worker].run(t, &s.claimed, job) })
}

// transformFilters returns the second operands of t's products: G·g·Gᵀ of the filter g in s.taps.
func (s *Workspace) transformFilters(t *tiling) []float32 {
	points, matrix := t.patch*t.patch, t.matrix()
	area := len(s.taps) / matrix
	s.filters = buffer.Resize(s.filters, points*matrix)
	Multiply(kernel.Product{Rows: points, Columns: matrix, Depth: area, ARow: area, AColumn: 1, BRow: matrix, CRow: matrix}, s.filters, filterMatrices[t.method], s.taps)
	return s.filters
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
