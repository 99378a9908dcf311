package layer

import (
	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/kernel"
	"github.com/liftcrf/liftcrf/internal/kernel/winograd"
)

// A stack is a few slices of equal length in one piece of memory.
type stack struct {
	data   []float32
	stride int
}

func (s *stack) resize(count, length int) {
	const cacheLine = 16 // keeps the stride from being a power of two, which would share few cache sets
	s.stride = length + cacheLine
	s.data = buffer.Resize(s.data, count*s.stride)
}

func (s *stack) at(i int) []float32 { return s.data[i*s.stride:] }

// A transformer takes strips to Winograd's points and back. Each M·d·Mᵀ is two passes: down the columns of whole rows,
// which neighbouring patches share, and then along one of the resulting rows, which gives a matrix for each point
// of that row, with a row for each tile. The second pass takes the dilation interleaved tiles of a bundle as one vector.
type transformer struct {
	tiling
	zeros, sink []float32 // stand in for the rows that are outside a map
	dst, src    kernel.Lines
}

func (t *transformer) reset(of *tiling) (rowLength int) {
	t.tiling = *of
	rowLength = (t.bundles*t.tile + t.patch - t.tile) * t.dilation * max(t.from.Stride(), t.to.Stride())
	t.zeros, t.sink = zeros(t.zeros, rowLength), buffer.Resize(t.sink, rowLength)
	return rowLength
}

// rowsOf points l at the rows of a window of m.
func rowsOf(l *kernel.Lines, m *Map, w window, outside []float32) {
	l.Step = m.Stride()
	for i := range w.rows {
		if l.Starts[i] = w.row(m, i); l.Starts[i] == nil {
			l.Starts[i] = outside
		}
	}
}

// evenly points l at so many places in data that are distance apart.
func evenly(l *kernel.Lines, data []float32, count, distance, step int) {
	l.Step = step
	for i := range count {
		l.Starts[i] = data[i*distance:]
	}
}

// spreadDown is the first pass from a window of m to the points.
func (t *transformer) spreadDown(role winograd.Role, rows *stack, m *Map, w window) {
	first, last := w.columns(m)
	n := m.Stride()
	rowsOf(&t.src, m, w, t.zeros)
	evenly(&t.dst, rows.data[first*n:], t.patch, rows.stride, 0)
	kernel.Transform(t.method, role, kernel.Copy, &t.dst, &t.src, nil, 1, (last-first)*n)
	for i := range t.patch {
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
	n := t.dilation * t.to.Stride()
	evenly(&t.src, matrices.data, t.patch, matrices.stride, n)
	evenly(&t.dst, row, t.tile, n, t.tile*n)
	kernel.Transform(t.method, winograd.Output, kernel.Copy, &t.dst, &t.src, nil, bundles, n)
}

// collectDown is the second, and finishes the tiles' pixels.
func (t *transformer) collectDown(tiles window, rows *stack, finish kernel.Finish, bias []float32) {
	_, width := tiles.columns(&t.to)
	evenly(&t.src, rows.data, t.patch, rows.stride, t.to.Stride())
	rowsOf(&t.dst, &t.to, tiles, t.sink)
	kernel.Transform(t.method, winograd.Output, finish, &t.dst, &t.src, bias, width, t.to.Stride())
}
