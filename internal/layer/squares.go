package layer

import "github.com/liftcrf/liftcrf/internal/kernel"

// A place is a pixel of the left (0) or right (1) image.
type place struct{ side, x, y int }

// squares lists squares of a map's pixels. Neighbours that the map's edges cut alike share their offsets.
type squares struct {
	list    []kernel.Pixels
	offsets []int
	last    cut
}

// A cut says which of a square's columns and rows are in the map.
type cut struct{ side, left, right, top, bottom int }

func (s *squares) clear() { s.list, s.offsets = s.list[:0], s.offsets[:0] }

// add appends the size x size pixels of m that are step apart, starting at corner.
func (s *squares) add(m *Map, corner place, size, step int) {
	width, stride := m.Widths[corner.side], m.Stride()
	left, right := within(corner.x, size, step, 0, width)
	top, bottom := within(corner.y, size, step, m.Top, m.Bottom)
	if c := (cut{corner.side, left, right, top, bottom}); len(s.list) == 0 || c != s.last {
		s.last = c
		for i := range size {
			for j := range size {
				offset := kernel.Outside
				if top <= i && i < bottom && left <= j && j < right {
					offset = ((i-top)*width + j - left) * step * stride
				}
				s.offsets = append(s.offsets, offset)
			}
		}
	}
	start := 0
	if left < right && top < bottom {
		start = m.Row(corner.side, corner.y+top*step) + (corner.x+left*step)*stride
	}
	s.list = append(s.list, kernel.Pixels{})
	square := &s.list[len(s.list)-1]
	square.Data, square.Offsets = m.Data[start:], s.offsets[len(s.offsets)-size*size:]
}

// within returns the range of i below n for which low ≤ start+i·step < high.
func within(start, n, step, low, high int) (first, last int) {
	for last = n; last > 0 && start+(last-1)*step >= high; {
		last--
	}
	for first < last && start+first*step < low {
		first++
	}
	return first, last
}

// prefetch asks for the ith of n parts of the squares, whose pixels have so many channels.
func (s *squares) prefetch(i, n, channels int) {
	for j := i; j < len(s.list); j += n {
		kernel.Prefetch(&s.list[j], channels)
	}
}
