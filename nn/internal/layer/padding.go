package layer

import (
	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/nn/internal/kernel"
	"github.com/liftcrf/liftcrf/nn/internal/kernel/winograd"
)

// A padder runs kernel.Transform between rows of a map and scratch memory, in which each pixel's channels are padded to
// whole vectors. What it leaves in the padding is finite and means nothing.
type padder struct {
	dst, src kernel.Lines
	staged   stack
}

// spread transforms so many pixels of the map's rows in p.src to the scratch rows in p.dst, whose Step is set.
func (p *padder) spread(method winograd.Method, role winograd.Role, pixels, channels int) {
	n := kernel.Pad(channels)
	if p.src.Step = channels; p.dst.Step == channels {
		kernel.Transform(method, role, kernel.Copy, &p.dst, &p.src, nil, 1, pixels*n)
		return
	}
	// A pixel's last vector reaches into the next pixels. Those for which it would leave the row are copied out first.
	matrix, inside := method.Matrix(role), max(pixels-ceil(n-channels, channels), 0)
	if inside > 0 {
		kernel.Transform(method, role, kernel.Copy, &p.dst, &p.src, nil, inside, n)
	}
	if inside == pixels {
		return
	}
	p.staged.resize(len(matrix[0]), 2*n)
	for i := range matrix[0] {
		last := p.staged.at(i)[:2*n]
		clear(last[copy(last, p.src.Starts[i][inside*channels:pixels*channels]):])
		p.src.Starts[i] = last
	}
	for i := range matrix {
		p.dst.Starts[i] = p.dst.Starts[i][inside*n:]
	}
	kernel.Transform(method, role, kernel.Copy, &p.dst, &p.src, nil, pixels-inside, n)
}

// collect transforms so many pixels of the scratch rows in p.src, whose Step is set, to the map's rows in p.dst, and finishes them.
func (p *padder) collect(method winograd.Method, finish kernel.Finish, bias []float32, pixels, channels int) {
	n := kernel.Pad(channels)
	p.dst.Step = channels
	if n == channels {
		kernel.Transform(method, winograd.Output, finish, &p.dst, &p.src, bias, pixels, n)
		return
	}
	// A pixel's last vector overwrites the start of the next. So a few at a time are made in the cache, and then moved.
	const numbers = 1024
	rows, piece, making, moving := p.dst.Starts, ceil(numbers, n), min(finish, kernel.Copy), max(finish, kernel.Copy)
	p.staged.resize(method.Outputs(), piece*n)
	evenly(&p.dst, p.staged.data, method.Outputs(), p.staged.stride, channels)
	for first := 0; first < pixels; first += piece {
		count := min(piece, pixels-first)
		kernel.Transform(method, winograd.Output, making, &p.dst, &p.src, bias, count, n)
		for i := range method.Outputs() {
			moving.Apply(rows[i][first*channels:], p.staged.at(i)[:count*channels], nil)
		}
		for i := range method.Points() {
			p.src.Starts[i] = p.src.Starts[i][count*n:]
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
