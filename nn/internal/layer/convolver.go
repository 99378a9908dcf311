package layer

import (
	"sync/atomic"

	"github.com/liftcrf/liftcrf/nn/internal/kernel"
	"github.com/liftcrf/liftcrf/nn/internal/kernel/winograd"
)

// A convolver is one thread's part of a convolution. It takes a strip at a time through the transforms and products.
type convolver struct {
	transformer
	claimed *atomic.Int64 // how many shares the threads have taken
	share   int           // the last that this one took
	next    strip
	wanted  [][]float32 // the next strip's pixels, in pieces

	patchRows, tileRows stack // after the first pass; the products replace the patches
	// For a row of points, patches holds Bᵀ·d·B of each patch d from its second matrix on. Each product overwrites
	// the operand before, which is still in the cache. In the backward pass, tiles holds A·x·Aᵀ of each tile x.
	patches, tiles stack
	gradient       stack // of the transformed filters
}

// run calls job for each share of t that it can claim from the counter. The job calls each.
func (w *convolver) run(t *tiling, claimed *atomic.Int64, job func(w *convolver, share int)) {
	row, matrix := w.reset(t), (t.bundles*t.dilation+1)*max(t.from.stride(), t.to.stride())
	w.patchRows.resize(t.patch, row)
	w.tileRows.resize(t.patch, row)
	w.patches.resize(t.patch+1, matrix)
	w.tiles.resize(t.patch, matrix)

	w.claimed = claimed
	for w.expect(w.claim()); w.share < w.shares; {
		job(w, w.share)
	}
}

// claim takes a share, and returns its first strip.
func (w *convolver) claim() int {
	w.share = int(w.claimed.Add(1)) - 1
	return w.first(w.share)
}

// each calls do for the strips of the claimed share. It claims another before the last, to know the strip after that.
func (w *convolver) each(do func(s strip)) {
	for next, last := w.first(w.share)+1, w.first(w.share+1); next <= last; next++ {
		s := w.next
		if next < last {
			w.expect(next)
		} else {
			w.expect(w.claim())
		}
		do(s)
	}
}

// expect makes the ith strip the next, and cuts its rows into about one piece for each point.
func (w *convolver) expect(i int) {
	w.next, w.wanted = w.strip(i), w.wanted[:0]
	for i := range w.patch {
		for _, row := range [...][]float32{w.next.patches.row(&w.from, i), w.next.tiles.row(&w.to, i)} {
			for size := kernel.Pad(ceil(len(row), w.tile)); len(row) > 0; row = row[min(size, len(row)):] {
				w.wanted = append(w.wanted, row[:min(size, len(row))])
			}
		}
	}
}

// prefetch asks for one point's part of the next strip. Waiting for its pixels later would take
// as long as the products, during which the memory is idle.
func (w *convolver) prefetch(point int) {
	for i := point; i < len(w.wanted); i += w.patch * w.patch {
		kernel.Prefetch(w.wanted[i])
	}
}

// forward computes the claimed share.
func (w *convolver) forward(filters, bias []float32, activation kernel.Finish) {
	w.each(func(s strip) {
		w.spreadDown(winograd.Input, &w.patchRows, &w.from, s.patches)
		for row := range w.patch {
			w.spreadAlong(winograd.Input, w.patches.at(1), w.patches.stride, w.patchRows.at(row), s.bundles, w.from.stride())
			for column := range w.patch {
				w.prefetch(row*w.patch + column)
				w.filter(row, column, s.bundles*w.dilation, filters)
			}
			w.collectAlong(w.patchRows.at(row), &w.patches, s.bundles)
		}
		w.collectDown(&w.to, s.tiles, &w.patchRows, activation, bias)
	})
}

// A backwardPass is what all threads know of one.
type backwardPass struct {
	filters []float32 // nil if the input's gradient is not wanted
	dIn     plane
	slope   kernel.Finish
	sparse  bool // skip a strip whose patches are zero, as they are where there is no truth or the solution is right
}

// backward writes the claimed share's part of the weights' gradient to part, which holds zeros, and its strips of the input's.
func (w *convolver) backward(b *backwardPass, part Weights) {
	filters, taps, matrix, started := b.filters, part.Filter, w.matrix(), false
	w.gradient.resize(w.patch*w.patch, matrix)
	w.each(func(s strip) {
		if b.sparse && s.patches.allZero(&w.from) {
			for i := 0; i < w.tile && filters != nil; i++ {
				clear(s.tiles.row(&b.dIn, i))
			}
			return
		}
		w.spreadDown(winograd.Input, &w.patchRows, &w.from, s.patches)
		own := s.tiles
		own.y += w.offset
		for i := range w.tile {
			addRows(part.Bias, own.row(&w.from, i))
		}
		w.spreadDown(winograd.Adjoint, &w.tileRows, &w.to, s.tiles)
		for row := range w.patch {
			w.backwardRow(s, row, filters, started)
		}
		if filters != nil {
			w.collectDown(&b.dIn, s.tiles, &w.patchRows, b.slope, nil)
		}
		started = true
	})
	if area := len(taps) / matrix; started {
		product := kernel.Product{Rows: area, Columns: matrix, Depth: w.patch * w.patch, ARow: 1, AColumn: area, BRow: w.gradient.stride, CRow: matrix}
		kernel.Multiply(&product, taps, filterMatrices[w.method], w.gradient.data)
	}
}

func (w *convolver) backwardRow(s strip, row int, filters []float32, add bool) {
	w.spreadAlong(winograd.Input, w.patches.at(1), w.patches.stride, w.patchRows.at(row), s.bundles, w.from.stride())
	w.spreadAlong(winograd.Adjoint, w.tiles.data, w.tiles.stride, w.tileRows.at(row), s.bundles, w.to.stride())
	for column := range w.patch {
		w.prefetch(row*w.patch + column)
		w.learn(row, column, s.bundles*w.dilation, add)
		if filters != nil {
			w.filter(row, column, s.bundles*w.dilation, filters)
		}
	}
	if filters != nil {
		w.collectAlong(w.patchRows.at(row), &w.patches, s.bundles)
	}
}

// filter multiplies so many patches by the filters, at one point.
func (w *convolver) filter(row, column, count int, filters []float32) {
	m, n, patches := w.from.stride(), w.to.stride(), w.patches.at(column+1)
	p := kernel.Product{Rows: count, Columns: n, Depth: w.from.Channels, ARow: m, AColumn: 1, BRow: n, CRow: n}
	if w.from.cells > 0 {
		p.Rows, p.Columns, p.Depth, p.ARow = w.cellRows(patches, count), w.to.cell(), 3*w.from.cell(), w.from.cell()
		p.BRow, p.CRow = p.Columns, p.Columns
		kernel.Multiply(&p, w.patches.at(column)[p.Columns:], patches, filters[(row*w.patch+column)*w.matrix():])
		return
	}
	kernel.Multiply(&p, w.patches.at(column), patches, filters[(row*w.patch+column)*m*n:])
}

// learn adds the part of so many tiles to the gradient of the transformed filters at one point:
// (Bᵀ·d·B)ᵀ·(A·x·Aᵀ), where d is a patch of the output's gradient and x a tile of the input.
func (w *convolver) learn(row, column, count int, add bool) {
	m, n, patches, tiles := w.from.stride(), w.to.stride(), w.patches.at(column+1), w.tiles.at(column)
	p := kernel.Product{Rows: w.from.Channels, Columns: n, Depth: count, ARow: 1, AColumn: m, BRow: n, CRow: n, Add: add}
	if w.from.cells > 0 {
		p.Rows, p.Columns, p.Depth, p.AColumn = 3*w.from.cell(), w.to.cell(), w.cellRows(patches, count), w.from.cell()
		p.BRow, p.CRow, tiles = p.Columns, p.Columns, tiles[p.Columns:]
	}
	kernel.Multiply(&p, w.gradient.at(row*w.patch+column), patches, tiles)
}

// cellRows ends so many patches of a volume with a cell of zeros, and returns how many runs of three cells they then hold.
func (w *convolver) cellRows(patches []float32, count int) int {
	clear(patches[count*w.from.stride():][:w.from.cell()])
	return count*(w.from.cells+1) - 1
}
