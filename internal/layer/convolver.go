package layer

import (
	"sync/atomic"

	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/kernel"
	"github.com/liftcrf/liftcrf/internal/kernel/winograd"
)

// A convolver is one thread's part of a convolution. It collects a block of tiles, multiplies them together
// while they are in its cache, and writes them out.
type convolver struct {
	tiling
	claimed    *atomic.Int64 // how many shares the threads have taken
	share      int           // the last that this one took
	here, next location

	memory   []float32
	patches  block // Bᵀ·d·B for each patch d of from
	products block // those times the filters
	tiles    block // A·x·Aᵀ for each tile x of to, in the backward pass
	packed   [2][]float32
	gradient []float32 // of the transformed filters
}

func (w *convolver) reset(t *tiling) {
	w.tiling = *t

	// Each point's product overwrites the operand of the point before, which is still in the first-level cache.
	const cacheLine = 16 // keeps the stride from being a power of two, which would share few cache sets
	point := blockSize*kernel.Pad(max(t.depth, t.to.Channels)) + cacheLine
	w.memory = buffer.Resize(w.memory, (2*t.points+1)*point)
	w.products.reset(w.memory, point, t.output, t.tile, t.to.Stride())
	w.patches.reset(w.memory[point:], point, t.input, t.patch, t.from.Stride())
	w.tiles.reset(w.memory[(t.points+1)*point:], point, t.adjoint, t.tile, t.to.Stride())
	w.packed = [2][]float32{buffer.Resize(w.packed[0], point), buffer.Resize(w.packed[1], point)}
}

// run calls job for each share that it can claim from the counter. The job calls each.
func (w *convolver) run(claimed *atomic.Int64, job func(w *convolver, share int)) {
	w.claimed = claimed
	w.locate(&w.next, w.claim())
	for w.share < w.shares {
		job(w, w.share)
	}
}

// claim takes a share, and returns its first block.
func (w *convolver) claim() int {
	w.share = int(w.claimed.Add(1)) - 1
	return w.first(w.share)
}

// each calls do for the blocks of the claimed share. It claims another before the last, so that there is always a next block.
func (w *convolver) each(do func(patches, tiles []kernel.Pixels)) {
	for next, last := w.first(w.share)+1, w.first(w.share+1); next <= last; next++ {
		w.here, w.next = w.next, w.here
		if next < last {
			w.locate(&w.next, next)
		} else {
			w.locate(&w.next, w.claim())
		}
		do(w.here.patches.list, w.here.tiles.list)
	}
}

// prefetch asks for the ith of n parts of the next block. The processor cannot foresee its pixels,
// and waiting for them would take longer than the products, during which the memory is idle.
func (w *convolver) prefetch(i, n int) {
	w.next.patches.prefetch(i, n, w.from.Stride())
	w.next.tiles.prefetch(n-1-i, n, w.to.Stride())
}

// forward computes the claimed share.
func (w *convolver) forward(filters, bias []float32) {
	w.each(func(patches, tiles []kernel.Pixels) {
		for i := range patches {
			w.patches.spread(i, &patches[i], false)
		}
		for point := range w.points {
			w.prefetch(point, w.points)
			w.filter(point, len(patches), filters)
		}
		for i := range tiles {
			w.products.collect(&tiles[i], i, w.to.Activation, bias)
		}
	})
}

// backward handles the claimed share, and writes its part of the filter's gradient to taps.
// It skips a tile whose patch is zero, as most are where the truth is sparse or the solution is right.
// Without filters it leaves the input's gradient out.
func (w *convolver) backward(filters, taps []float32) {
	matrix, started := w.from.Stride()*w.to.Stride(), false
	w.gradient = buffer.Resize(w.gradient, w.patch*w.patch*matrix)
	w.each(func(patches, tiles []kernel.Pixels) {
		kept := 0
		for i := range patches {
			if w.patches.spread(kept, &patches[i], true) {
				w.tiles.spread(kept, &tiles[i], false)
				tiles[kept] = tiles[i]
				kept++
			} else if filters != nil {
				kernel.Transform(winograd.Identity, kernel.Copy, &tiles[i], &nothing, nil, w.tile*w.tile, w.to.Stride())
			}
		}
		if kept == 0 {
			w.prefetch(0, 1)
			return
		}
		for point := range w.points {
			w.prefetch(point, w.points)
			w.learn(point, kept, started)
			if filters != nil {
				w.filter(point, kept, filters)
			}
		}
		started = true
		for i := 0; i < kept && filters != nil; i++ {
			w.products.collect(&tiles[i], i, w.to.Activation.Slope(), nil)
		}
	})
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

// filter multiplies so many patches by the filters, at one point.
func (w *convolver) filter(point, count int, filters []float32) {
	n, patches := w.to.Stride(), w.patches.matrix(point)
	p := kernel.Product{Rows: count, Columns: n, Depth: w.depth, ARow: w.patches.row, AColumn: 1, BRow: n, CRow: n, Pairs: w.pairs}
	if w.pairs {
		p.Depth = half(w.depth)
		p.ARow = kernel.Pad(p.Depth)
		kernel.Pack(w.packed[0], patches, p.Rows, p.ARow, w.patches.row, p.Depth)
		patches = w.packed[0]
	}
	kernel.Multiply(&p, w.products.matrix(point), patches, filters[point*(len(filters)/w.points):])
}

// learn adds the part of so many tiles to the gradient of the transformed filters at one point:
// (Bᵀ·d·B)ᵀ·(A·x·Aᵀ), where d is a patch of the output's gradient and x a tile of the input.
func (w *convolver) learn(point, count int, add bool) {
	n, patches, tiles := w.to.Stride(), w.patches.matrix(point), w.tiles.matrix(point)
	p := kernel.Product{Rows: w.depth, Columns: n, Depth: count, ARow: 1, AColumn: w.patches.row, BRow: n, CRow: n, Add: add, Pairs: w.pairs}
	if w.pairs {
		p.Depth = half(count)
		patches, tiles = packRows(w.packed[0], patches, count, w.patches.row), packRows(w.packed[1], tiles, count, n)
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
