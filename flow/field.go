// Package flow poses optical flow as a CRF whose labels are whole-pixel motions in two dimensions.
// It also reads, writes, draws and scores flow fields as the Middlebury benchmark does (Baker et al., 2011).
package flow

import (
	"fmt"
	"math"
	"slices"
)

// A Vector is a motion in pixels: U to the right and V down. NaN marks an unknown one.
type Vector struct {
	U, V float32
}

var unknown = Vector{float32(math.NaN()), float32(math.NaN())}

// known reports whether v is a motion and not the mark of an unknown one.
func (v Vector) known() bool { return !math.IsNaN(float64(v.U + v.V)) }

func (v Vector) length() float64 { return math.Hypot(float64(v.U), float64(v.V)) }

// A Field says where each pixel of the first frame has moved in the second.
type Field struct {
	Width, Height int
	Pix           []Vector // the pixel (x, y) is Pix[y*Width+x]
}

// newField returns a field in which every pixel is unknown.
func newField(width, height int) *Field {
	return &Field{Width: width, Height: height, Pix: slices.Repeat([]Vector{unknown}, width*height)}
}

// endPointError returns the mean distance between estimate and truth over the pixels that have truth, or NaN if
// none has. An unknown estimate counts as no motion.
func endPointError(estimate, truth *Field) (float64, error) {
	if estimate.Width != truth.Width || estimate.Height != truth.Height {
		return 0, fmt.Errorf("the estimate is %dx%d and the truth %dx%d; they must have one size",
			estimate.Width, estimate.Height, truth.Width, truth.Height)
	}
	var sum, pixels float64
	for i, miss := range truth.Pix {
		if !miss.known() {
			continue
		}
		if v := estimate.Pix[i]; v.known() {
			miss = Vector{miss.U - v.U, miss.V - v.V}
		}
		sum, pixels = sum+miss.length(), pixels+1
	}
	return sum / pixels, nil
}
