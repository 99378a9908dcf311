package layer

import (
	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/kernel"
	"github.com/liftcrf/liftcrf/internal/kernel/winograd"
)

// A block holds a matrix for each point of a tiling, with a row for each of a few tiles.
// It takes squares of pixels to the points, or back, by one matrix M on both sides: M·d·Mᵀ.
type block struct {
	data        []float32
	row, point  int // strides
	basis       winograd.Basis
	side, depth int // of a square, and its channels

	// Each side of M·d·Mᵀ is a pass over lines of pixels. The second reads straight what the first wrote turned.
	turned, straight kernel.Pixels
	points           kernel.Pixels // of one row
}

// reset prepares for squares with the given side and channels, and for matrices that are point apart in data.
func (b *block) reset(data []float32, point int, basis winograd.Basis, side, depth int) {
	b.data, b.point, b.basis, b.side, b.depth, b.row = data, point, basis, side, depth, depth
	if basis == winograd.Identity {
		b.row = side * side * depth
		b.points.Offsets = grid(b.points.Offsets, 1, side*side, 0, depth)
		return
	}
	rows, columns := len(winograd.Matrices[basis]), len(winograd.Matrices[basis][0])
	half := buffer.Resize(b.turned.Data, rows*columns*depth)
	b.turned = kernel.Pixels{Data: half, Offsets: grid(b.turned.Offsets, columns, rows, depth, columns*depth)}
	b.straight = kernel.Pixels{Data: half, Offsets: grid(b.straight.Offsets, 1, rows*columns, 0, depth)}
	b.points.Offsets = grid(b.points.Offsets, winograd.Points, winograd.Points, point, winograd.Points*point)
}

// grid returns the offsets i·down + j·across, row by row, in dst's memory.
func grid(dst []int, rows, columns, down, across int) []int {
	dst = dst[:0]
	for i := range rows {
		for j := range columns {
			dst = append(dst, i*down+j*across)
		}
	}
	return dst
}

func (b *block) matrix(point int) []float32 { return b.data[point*b.point:] }

// spread takes a square of pixels to row i of the matrices.
// With sparse, it declines a square that is all zeros. It reports whether it took it.
func (b *block) spread(i int, square *kernel.Pixels, sparse bool) bool {
	b.points.Data = b.data[i*b.row:]
	if b.basis == winograd.Identity {
		kernel.Transform(b.basis, kernel.Copy, &b.points, square, nil, b.side*b.side, b.depth)
		return true
	}
	kernel.Transform(b.basis, kernel.Copy, &b.turned, square, nil, b.side, b.depth)
	if sparse && allZero(b.turned.Data) {
		return false
	}
	kernel.Transform(b.basis, kernel.Copy, &b.points, &b.straight, nil, winograd.Points, b.depth)
	return true
}

// collect takes row i of the matrices to a square of pixels.
func (b *block) collect(square *kernel.Pixels, i int, finish kernel.Finish, bias []float32) {
	b.points.Data = b.data[i*b.row:]
	from := &b.points
	if b.basis != winograd.Identity {
		kernel.Transform(b.basis, kernel.Copy, &b.turned, from, nil, winograd.Points, b.depth)
		from = &b.straight
	}
	kernel.Transform(b.basis, finish, square, from, bias, b.side, b.depth)
}
