package flow

import (
	"errors"
	"fmt"
	"math"

	"github.com/liftcrf/liftcrf/crf"
)

// maxLabels limits a window. The table of distances between so many labels takes 64 MiB.
const maxLabels = 4096

// A Window is a label set: the whole-pixel motions from (minU, minV) to (maxU, maxV), both included,
// numbered in reading order.
type Window struct {
	minU, maxU int
	minV, maxV int
}

// Square returns the window of all motions up to radius pixels along each axis.
func Square(radius int) Window { return Window{-radius, radius, -radius, radius} }

// Covering returns the smallest window that covers a field's known motions, if it is not too large.
func Covering(truth *Field) (Window, error) {
	w := Window{minU: math.MaxInt32, maxU: math.MinInt32, minV: math.MaxInt32, maxV: math.MinInt32}
	for _, v := range truth.Pix {
		if v.known() {
			w.minU, w.maxU = min(w.minU, int(math.Floor(float64(v.U)))), max(w.maxU, int(math.Ceil(float64(v.U))))
			w.minV, w.maxV = min(w.minV, int(math.Floor(float64(v.V)))), max(w.maxV, int(math.Ceil(float64(v.V))))
		}
	}
	if w.minU > w.maxU {
		return Window{}, errors.New("no motion is known, so there is no window that covers it")
	}
	return w, w.check()
}

// check returns an error if the window is empty or has more than maxLabels labels.
func (w Window) check() error {
	across, down := float64(w.maxU)-float64(w.minU)+1, float64(w.maxV)-float64(w.minV)+1
	if across < 1 || down < 1 {
		return fmt.Errorf("the window %v is empty", w)
	}
	if across*down > maxLabels {
		return fmt.Errorf("the window %v has %.0f labels, and the limit is %d; scale the frames down, or give a smaller `radius`",
			w, across*down, maxLabels)
	}
	return nil
}

// String gives the ranges, as in "[-5, 3] x [-3, 3]".
func (w Window) String() string {
	return fmt.Sprintf("[%d, %d] x [%d, %d]", w.minU, w.maxU, w.minV, w.maxV)
}

// Labels returns the number of motions in the window.
func (w Window) Labels() int { return w.across() * (w.maxV - w.minV + 1) }

func (w Window) across() int { return w.maxU - w.minU + 1 }

func (w Window) motion(label int) (u, v int) {
	return w.minU + label%w.across(), w.minV + label/w.across()
}

// Field returns the flow that a labelling of a grid stands for.
func (w Window) Field(grid crf.Grid, x crf.Labelling) *Field {
	field := newField(grid.Width, grid.Height)
	for i, label := range x {
		u, v := w.motion(int(label))
		field.Pix[i] = Vector{float32(u), float32(v)}
	}
	return field
}

// shareAtEdge returns the share of a labelling's motions that lie on the window's border.
func (w Window) shareAtEdge(x crf.Labelling) float64 {
	count := 0
	for _, label := range x {
		if u, v := w.motion(int(label)); u == w.minU || u == w.maxU || v == w.minV || v == w.maxV {
			count++
		}
	}
	return float64(count) / float64(len(x))
}
