package layer

import (
	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/kernel"
	"github.com/liftcrf/liftcrf/internal/kernel/winograd"
)

// A group is a few left pixels of one row, close enough to be matched with nearly the same right pixels.
const (
	groupSize = 6
	groupSpan = 48
)

// A matcher is one thread's part of a Match. It holds one row, and scores a group of its pixels with one matrix product.
//
// The right row is kept mirrored, with zeros for what is outside, so that a pixel's labels are consecutive:
// label d of x is at position width-1-x+d.
type matcher struct {
	Match
	features Map
	y        int

	dense        []int     // the offsets of consecutive pixels
	mirror       []int     // the offset in features of each position
	right        []float32 // [position][channel]
	rightColumns []float32 // [channel][position]

	group   []int     // ascending x
	offsets []int     // of the group's pixels in their row
	left    []float32 // [pixel of the group][channel]
	scores  []float32 // [pixel of the group][position - that of the last pixel's label 0]
	stride  int       // of scores

	leftGradient, rightGradient []float32 // laid out like the left row and like right
	weighted                    []float32
}

func (w *matcher) paired() bool { return w.features.Widths[1] > 0 }

func (w *matcher) admits(x int) bool {
	return len(w.group) == 0 || len(w.group) < groupSize && x-w.group[0] <= groupSpan
}

// load prepares to score row y.
func (w *matcher) load(m Match, features Map, y int) {
	w.Match, w.features, w.y = m, features, y
	n := features.Stride()
	w.left = buffer.Resize(w.left, groupSize*n)
	w.stride = kernel.Pad(m.Labels) + groupSpan
	if !w.paired() {
		w.stride = n
	}
	w.scores = buffer.Resize(w.scores, groupSize*w.stride)
	if !w.paired() {
		w.dense = grid(w.dense, 1, features.Widths[0], 0, n)
		return
	}
	// Positions go on beyond the last label for whole vectors, and to cover a right row that is wider than the labels reach.
	w.mirror = buffer.Resize(w.mirror, max(features.Widths[0]+m.Labels+kernel.Pad(1), features.Widths[1]))
	start := features.Row(1, y)
	for position := range w.mirror {
		w.mirror[position] = kernel.Outside
		if x := features.Widths[1] - 1 - position; x >= m.Outside {
			w.mirror[position] = start + x*n
		}
	}
	positions := len(w.mirror)
	w.right, w.rightColumns = buffer.Resize(w.right, positions*n), buffer.Resize(w.rightColumns, positions*n)
	w.dense = grid(w.dense, 1, positions, 0, n)
	w.gather(w.right, features.Data, w.mirror)
	transpose(w.rightColumns, w.right, positions, features.Channels, n)
}

// transpose writes the columns of src, whose rows are stride apart, as the rows of dst.
func transpose(dst, src []float32, rows, columns, stride int) {
	const strip = 32 // rows that stay in the first-level cache
	for first := 0; first < rows; first += strip {
		for column := range columns {
			at := first*stride + column
			line := dst[column*rows:][first:min(first+strip, rows)]
			for i := range line {
				line[i] = src[at]
				at += stride
			}
		}
	}
}

// gather copies the pixels at the offsets in src to consecutive places in dst.
func (w *matcher) gather(dst, src []float32, offsets []int) {
	kernel.Transform(winograd.Identity, kernel.Copy, &kernel.Pixels{Data: dst, Offsets: w.dense}, &kernel.Pixels{Data: src, Offsets: offsets},
		nil, len(offsets), w.features.Stride())
}

// scatter is the reverse of gather, through f.
func (w *matcher) scatter(f kernel.Finish, dst, src []float32, offsets []int) {
	kernel.Transform(winograd.Identity, f, &kernel.Pixels{Data: dst, Offsets: offsets}, &kernel.Pixels{Data: src, Offsets: w.dense},
		nil, len(offsets), w.features.Stride())
}

func (w *matcher) leftRow() []float32 { return w.features.Data[w.features.Row(0, w.y):] }

// window returns the first position that the group is matched with, and how many there are.
func (w *matcher) window() (first, count int) {
	last := w.group[len(w.group)-1]
	return w.features.Widths[0] - 1 - last, last - w.group[0] + w.Labels
}

// shift returns where in its row of w.scores the labels of the group's ith pixel start.
func (w *matcher) shift(i int) int {
	if !w.paired() {
		return 0
	}
	return w.group[len(w.group)-1] - w.group[i]
}

func (w *matcher) scoresOf(i int) []float32 { return w.scores[i*w.stride+w.shift(i):][:w.Labels] }

// score computes the group's scores.
func (w *matcher) score() {
	n := w.features.Stride()
	w.offsets = w.offsets[:0]
	for _, x := range w.group {
		w.offsets = append(w.offsets, x*n)
	}
	if !w.paired() {
		w.gather(w.scores, w.leftRow(), w.offsets)
		return
	}
	w.gather(w.left, w.leftRow(), w.offsets)
	first, count := w.window()
	product := kernel.Product{Rows: len(w.group), Columns: kernel.Pad(count), Depth: w.features.Channels, ARow: n, AColumn: 1, BRow: len(w.mirror), CRow: w.stride}
	kernel.Multiply(&product, w.scores, w.left, w.rightColumns[first:])
}

func (w *matcher) beginGradient() {
	w.leftGradient = zeros(w.leftGradient, w.features.Widths[0]*w.features.Stride())
	w.rightGradient = zeros(w.rightGradient, len(w.right))
}

// addGradient takes the gradient that has replaced the group's scores back to the features.
func (w *matcher) addGradient() {
	n := w.features.Stride()
	for i := range w.group {
		row := w.scores[i*w.stride:][:w.stride]
		clear(row[:w.shift(i)])
		clear(row[w.shift(i)+w.Labels:])
	}
	left := w.scores
	if w.paired() {
		first, count := w.window()
		toRight := kernel.Product{Rows: count, Columns: n, Depth: len(w.group), ARow: 1, AColumn: w.stride, BRow: n, CRow: n, Add: true}
		kernel.Multiply(&toRight, w.rightGradient[first*n:], w.scores, w.left)
		toLeft := kernel.Product{Rows: len(w.group), Columns: n, Depth: count, ARow: w.stride, AColumn: 1, BRow: n, CRow: n}
		kernel.Multiply(&toLeft, w.left, w.scores, w.right[first*n:])
		left = w.left
	}
	w.scatter(kernel.Copy, w.leftGradient, left, w.offsets)
}

// storeGradient replaces the row's features by their gradient.
func (w *matcher) storeGradient() {
	n, slope := w.features.Stride(), w.features.Activation.Slope()
	w.scatter(slope, w.leftRow(), w.leftGradient, w.dense[:w.features.Widths[0]])
	if w.paired() {
		w.scatter(slope, w.features.Data, w.rightGradient, w.mirror)
		clear(w.features.Data[w.features.Row(1, w.y):][:min(w.Outside, w.features.Widths[1])*n])
	}
}
