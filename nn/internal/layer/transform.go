package layer

import (
	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/nn/internal/kernel"
	"github.com/liftcrf/liftcrf/nn/internal/kernel/winograd"
)

// A transformer takes strips to Winograd's points and back. Each M·d·Mᵀ is two passes: down the columns of whole rows,
// which neighbouring patches share, and then along one of the resulting rows, which gives a matrix for each point
// of that row, with a row for each tile. The second pass takes the dilation interleaved tiles of a bundle as one vector.
type transformer struct {
	tiling
	padder
	zeros, sink []float32 // stand in for the rows that are outside a map
}

func (t *transformer) reset(of *tiling) (rowLength int) {
	t.tiling = *of
	rowLength = (t.bundles*t.tile + t.patch - t.tile) * t.dilation * max(t.from.stride(), t.to.stride())
	t.zeros, t.sink = buffer.Resize(t.zeros, rowLength), buffer.Resize(t.sink, rowLength) // nothing writes to the zeros
	return rowLength
}

// rowsOf points l at the rows of a window of m.
func rowsOf(l *kernel.Lines, m *plane, w window, outside []float32) {
	for i := range w.rows {
		if l.Starts[i] = w.row(m, i); l.Starts[i] == nil {
			l.Starts[i] = outside
		}
	}
}

// spreadDown is the first pass from a window of m to the points.
func (t *transformer) spreadDown(role winograd.Role, rows *stack, m *plane, w window) {
	first, last := w.columns(m)
	n, cell := m.stride(), m.cell()
	rowsOf(&t.src, m, w, t.zeros)
	evenly(&t.dst, rows.data[first*n+cell:], t.patch, rows.stride, n)
	t.spread(t.method, role, last-first, m.Channels)
	for i := range t.patch {
		for x := first; x < last && cell > 0; x++ {
			clear(rows.at(i)[x*n:][:cell])
		}
		clear(rows.at(i)[:first*n])
		clear(rows.at(i)[last*n : w.width*n])
	}
}

// spreadAlong is the second pass, for pixels that are n apart.
func (t *transformer) spreadAlong(role winograd.Role, matrices []float32, stride int, row []float32, bundles, n int) {
	n *= t.dilation
	evenly(&t.src, row, len(t.method.Matrix(role)[0]), n, t.tile*n)
	evenly(&t.dst, matrices, t.patch, stride, n)
	kernel.Transform(t.method, role, kernel.Copy, &t.dst, &t.src, nil, bundles, n)
}

// collectAlong is the first pass from the points back to the tiles.
func (t *transformer) collectAlong(row []float32, matrices *stack, bundles int) {
	n := t.dilation * t.to.stride()
	evenly(&t.src, matrices.data, t.patch, matrices.stride, n)
	evenly(&t.dst, row, t.tile, n, t.tile*n)
	kernel.Transform(t.method, winograd.Output, kernel.Copy, &t.dst, &t.src, nil, bundles, n)
}

// collectDown is the second, and finishes the tiles' pixels in m.
func (t *transformer) collectDown(m *plane, tiles window, rows *stack, finish kernel.Finish, bias []float32) {
	_, width := tiles.columns(m)
	evenly(&t.src, rows.data[m.cell():], t.patch, rows.stride, m.stride())
	rowsOf(&t.dst, m, tiles, t.sink)
	t.collect(t.method, finish, bias, width, m.Channels)
}
