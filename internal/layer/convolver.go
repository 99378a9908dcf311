package layer

import (
	"github.com/liftcrf/liftcrf/internal/kernel"
	"github.com/liftcrf/liftcrf/internal/kernel/winograd"
)

// A convolver is one thread's part of a convolution. It collects a block of tiles, multiplies them together
// while they are in its cache, and writes them out.
type convolver struct {
	tiling
	collected    int
	tileOffsets  []int // for each tile of the block
	patchOffsets []int

	memory   []float32
	patches  block // Bᵀ·d·B for each patch d of from
	products block // those times the filters
	tiles    block // A·x·Aᵀ for each tile x of to, in the backward pass
	packed   [2][]float32
	gradient []float32 // of the transformed filters
}

func (w *convolver) reset(t *tiling) {
	w.tiling, w.collected = *t, 0
	w.tileOffsets = resize(w.tileOffsets, t.block*t.tile*t.tile)
	w.patchOffsets = resize(w.patchOffsets, t.patch*t.patch)

	// Each point's product overwrites the operand of the point before, which is still in the first-level cache.
	const cacheLine = 16 // keeps the stride from being a power of two, which would share few cache sets
	point := t.block*kernel.Pad(max(t.depth, t.to.Channels)) + cacheLine
	w.memory = resize(w.memory, (2*t.points+1)*point)
	w.products.reset(w.memory, point, t.output, t.tile, t.to.Stride())
	w.patches.reset(w.memory[point:], point, t.input, t.patch, t.from.Stride())
	w.tiles.reset(w.memory[(t.points+1)*point:], point, t.adjoint, t.tile, t.to.Stride())
	w.packed = [2][]float32{resize(w.packed[0], point), resize(w.packed[1], point)}
}

// pixels returns those of the block's ith tile.
func (w *convolver) pixels(i int) kernel.Pixels {
	return kernel.Pixels{Data: w.to.Data, Offsets: w.tileOffsets[i*w.tile*w.tile:][:w.tile*w.tile]}
}

// gather adds the tiling's ith tile to the block. With sparse, it declines one whose patch is zero.
func (w *convolver) gather(i int, sparse bool) bool {
	w.locate(i, w.pixels(w.collected).Offsets, w.patchOffsets)
	if !w.patches.spread(w.collected, kernel.Pixels{Data: w.from.Data, Offsets: w.patchOffsets}, sparse) {
		return false
	}
	w.collected++
	return true
}

// forward computes the tiles from first up to last, which fit one block.
func (w *convolver) forward(first, last int, filters, bias []float32) {
	w.collected = 0
	for i := first; i < last; i++ {
		w.gather(i, false)
	}
	for point := range w.points {
		w.filter(point, filters)
	}
	for i := range w.collected {
		w.products.collect(w.pixels(i), i, w.to.Activation, bias)
	}
}

// backward handles the tiles from first up to last, and writes their part of the filter's gradient to taps.
// It skips a tile whose patch is zero, as most are where the truth is sparse or the solution is right.
// Without filters it leaves the input's gradient out.
func (w *convolver) backward(first, last int, filters, taps []float32) {
	matrix, started := w.from.Stride()*w.to.Stride(), false
	w.gradient = resize(w.gradient, w.patch*w.patch*matrix)
	for i := first; i < last; i++ {
		if w.gather(i, true) {
			w.tiles.spread(w.collected-1, w.pixels(w.collected-1), false)
		} else if filters != nil {
			kernel.Transform(winograd.Identity, kernel.Copy, w.pixels(w.collected), nothing, nil, w.tile*w.tile, w.to.Stride())
		}
		if w.collected < w.block && (i < last-1 || w.collected == 0) {
			continue
		}
		for point := range w.points {
			w.learn(point, started)
			if filters != nil {
				w.filter(point, filters)
			}
		}
		for i := 0; i < w.collected && filters != nil; i++ {
			w.products.collect(w.pixels(i), i, w.to.Activation.Slope(), nil)
		}
		started, w.collected = true, 0
	}
	switch area := len(taps) / matrix; {
	case !started:
		clear(taps)
	case w.winograd():
		product := kernel.Product{Rows: area, Columns: w.depth * w.to.Stride(), Depth: w.points, ARow: 1, AColumn: area, BRow: matrix, CRow: matrix}
		kernel.Multiply(&product, taps, filterMatrices[area], w.gradient)
	default:
		copy(taps, w.gradient)
	}
}

// filter multiplies the block's patches by the filters, at one point.
func (w *convolver) filter(point int, filters []float32) {
	n, patches := w.to.Stride(), w.patches.matrix(point)
	p := kernel.Product{Rows: w.collected, Columns: n, Depth: w.depth, ARow: w.patches.row, AColumn: 1, BRow: n, CRow: n, Pairs: w.pairs}
	if w.pairs {
		p.Depth = half(w.depth)
		p.ARow = kernel.Pad(p.Depth)
		kernel.Pack(w.packed[0], patches, p.Rows, p.ARow, w.patches.row, p.Depth)
		patches = w.packed[0]
	}
	kernel.Multiply(&p, w.products.matrix(point), patches, filters[point*(len(filters)/w.points):])
}

// learn adds the block's part to the gradient of the transformed filters at one point:
// (Bᵀ·d·B)ᵀ·(A·x·Aᵀ), where d is a patch of the output's gradient and x a tile of the input.
func (w *convolver) learn(point int, add bool) {
	n, patches, tiles := w.to.Stride(), w.patches.matrix(point), w.tiles.matrix(point)
	p := kernel.Product{Rows: w.depth, Columns: n, Depth: w.collected, ARow: 1, AColumn: w.patches.row, BRow: n, CRow: n, Add: add, Pairs: w.pairs}
	if w.pairs {
		p.Depth = half(w.collected)
		patches, tiles = packRows(w.packed[0], patches, w.collected, w.patches.row), packRows(w.packed[1], tiles, w.collected, n)
	}
	kernel.Multiply(&p, w.gradient[point*w.from.Stride()*n:], patches, tiles)
}

func half(n int) int { return (n + 1) / 2 }

// packRows pairs each of the first half of src's rows with one of the second. If their number is odd, it clears one more.
func packRows(dst, src []float32, rows, n int) []float32 {
	size := half(rows) * n
	clear(src[rows*n : 2*size])
	kernel.Pack(dst, src, 1, size, 0, size)
	return dst
}
