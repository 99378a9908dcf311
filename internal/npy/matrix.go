package npy

import (
	"fmt"
	"io"
)

// DecodeMatrix reads a .npy stream with two axes, in C order. Before it allocates, it lets check refuse the size.
// Axes of length 1 around the two, as networks leave them, are dropped.
func DecodeMatrix(r io.Reader, check func(width, height int) error) (width, height int, elements []float32, err error) {
	a, err := Open(r, Unknown)
	if err != nil {
		return 0, 0, nil, fmt.Errorf("the file %w", err)
	}
	s := a.Shape
	for len(s) > 2 && s[0] == 1 {
		s = s[1:]
	}
	if len(s) == 3 && s[2] == 1 {
		s = s[:2]
	}
	if len(s) != 2 {
		return 0, 0, nil, fmt.Errorf("the array has the shape %v; it must be (H, W)", a.Shape)
	}
	if err := check(s[1], s[0]); err != nil {
		return 0, 0, nil, err
	}
	a.Shape = s
	if elements, err = Values[float32](a); err != nil {
		return 0, 0, nil, fmt.Errorf("the file %w", err)
	}
	return s[1], s[0], elements, nil
}
