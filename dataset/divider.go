package dataset

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// This file checks that the halves of a frame are its views.

// checkDivider refuses a frame with a plain stripe between its views or at both its sides, whose width would change every disparity.
// Equal margins around both views do no harm.
func (p *Pair) checkDivider() error {
	first, before := p.Left.plainColumns(0, 1), p.Left.plainColumns(p.Left.Width-1, -1)
	after, last := p.Right.plainColumns(0, 1), p.Right.plainColumns(p.Right.Width-1, -1)
	switch {
	case !alike(before, after) || first > 0 && alike(first, after) || after > p.Right.Width/4:
	case min(before, after) > 0:
		return fmt.Errorf("a stripe of about %d pixels divides the frame's views; cut it out, or give the two images", before+after)
	case first > 1 && alike(first, last) && first <= p.Left.Width/4:
		return fmt.Errorf("the frame has a stripe of about %d pixels at each side; cut those off unless they belong to the views, or give the two images", first)
	}
	return nil
}

// alike reports whether two stripes have about one width.
func alike(a, b int) bool { return max(a-b, b-a) <= 1 }

// plainColumns returns the width of a stripe that begins at column x and goes in a direction.
// It has the grey of that column's top but for JPEG's ripples, and ends where the columns suddenly differ from that most.
func (m *Image) plainColumns(x, direction int) (count int) {
	const ripples, rounding = 6 * 257, 0.5 * 257 // in a column's mean
	grey := func(x, y int) float64 {
		rgb := m.span(nil, y, x, x+1)
		return 0.3*float64(rgb[0]) + 0.59*float64(rgb[1]) + 0.11*float64(rgb[2])
	}
	colour, within, beside, sharpest := grey(x, 0), 0.0, 0.0, 4.0
	for k := 0; k < m.Width && within <= ripples; k++ {
		off := 0.0
		for y := range m.Height {
			off += math.Abs(grey(x+k*direction, y)-colour) / float64(m.Height)
		}
		if jump := off / (within + rounding); jump > sharpest {
			count, sharpest, beside = k, jump, off
		}
		within = max(within, off)
	}
	differing := 0
	for y := range m.Height {
		if math.Abs(grey(x+count*direction, y)-colour) > beside/2 {
			differing++
		}
	}
	if 4*differing < m.Height { // a round image only touches its margin
		return 0
	}
	return count
}

// checkSeam refuses a frame whose views meet beside its middle, as after cropping or padding one side. That would change every disparity.
// An edge of the scene near the middle shows in both views, so only the seam is far sharper than all other columns.
func (p *Pair) checkSeam() error {
	const blur, times, rows = 2, 2, 128
	width := p.Left.Width
	if min(width, p.Left.Height) < rows/2 || p.Right.Bounds() != p.Left.Bounds() {
		return nil
	}
	steps := make([]float64, 2*width) // from the column before
	for y := 0; y < p.Left.Height; y += max(p.Left.Height/rows, 1) {
		rgb := slices.Concat(p.Left.span(nil, y, 0, width), p.Right.span(nil, y, 0, width))
		for i := Channels; i < len(rgb); i++ {
			steps[i/Channels] += math.Abs(float64(rgb[i]) - float64(rgb[i-Channels]))
		}
	}
	first, last := p.Left.plainColumns(0, 1), p.Right.plainColumns(width-1, -1)
	if first > 0 && alike(first, p.Right.plainColumns(0, 1)) || last > 0 && alike(last, p.Left.plainColumns(width-1, -1)) {
		return nil // the views have equal margins
	}
	clear(steps[:min(first+blur, width/2)]) // a stripe at one side has a sharp edge too
	clear(steps[2*width-min(last+blur, width/2):])
	near := func(column int) []float64 { return steps[column-blur : column+blur+1] }
	if thirds := min(slices.Max(near(2*width/3)), slices.Max(near(4*width/3))); thirds > times*slices.Max(near(width)) &&
		thirds > slices.Max(slices.Concat(steps[:2*width/3-blur], steps[2*width/3+blur+1:4*width/3-blur], steps[4*width/3+blur+1:])) {
		return errors.New("the frame has three pictures side by side; give the two images")
	}
	seam := slices.Index(steps, slices.Max(steps))
	off := max(seam-width, width-seam)
	if off <= blur || off > width/8 || steps[seam] <= times*max(slices.Max(steps[:seam-blur]), slices.Max(steps[seam+blur+1:])) {
		return nil
	}
	return fmt.Errorf("the frame's views meet at column %d, and its middle is %d; crop both views alike, or give the two images", seam, width)
}
