package layer

import (
	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/kernel"
	"github.com/liftcrf/liftcrf/internal/kernel/winograd"
)

// A group is a few left pixels of one row, close enough to be matched with nearly the same right pixels.
const (
	groupSize = 12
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

	positions    int
	right        []float32 // [position][channel]
	rightColumns []float32 // [channel][position]

	group  []int     // ascending x
	left   []float32 // [pixel of the group][channel]
	scores []float32 // [pixel of the group][position - that of the last pixel's label 0]
	stride int       // of scores

	leftGradient, rightGradient []float32 // laid out like the left row and like right
	weighted                    []float32
	dst, src                    kernel.Lines
}

func (w *matcher) paired() bool { return w.features.Widths[1] > 0 }

func (w *matcher) admits(x int) bool {
	return len(w.group) == 0 || len(w.group) < groupSize && x-w.group[0] <= groupSpan
}

// row returns the features of the loaded row of the left (0) or right (1) image.
func (w *matcher) row(side int) []float32 { return w.features.pixels(side, w.y) }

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
		w.positions = 0
		return
	}
	// Positions go on beyond the last label for whole vectors, and to cover a right row that is wider than the labels reach.
	w.positions = kernel.Pad(max(features.Widths[0]+m.Labels+kernel.Pad(1), features.Widths[1]))
	w.right, w.rightColumns = buffer.Resize(w.right, w.positions*n), buffer.Resize(w.rightColumns, w.positions*n)
	inside := w.row(1)[w.outside():]
	mirror(w.right, inside, n)
	clear(w.right[len(inside):])

	// Products with the identity transpose faster than a scalar loop does.
	lanes := kernel.Pad(1)
	transpose := kernel.Product{Rows: features.Channels, Columns: lanes, Depth: lanes, ARow: 1, AColumn: n, BRow: maxLanes, CRow: w.positions}
	for first := 0; first < w.positions; first += lanes {
		kernel.Multiply(&transpose, w.rightColumns[first:], w.right[first*n:], identity)
	}
}

const maxLanes = 16

var identity = func() []float32 {
	m := make([]float32, maxLanes*maxLanes)
	for i := range maxLanes {
		m[i*maxLanes+i] = 1
	}
	return m
}()

// outside returns how many numbers at the start of the right row lie outside the image.
func (w *matcher) outside() int { return min(w.Outside, w.features.Widths[1]) * w.features.Stride() }

// mirror copies src's pixels, which are n apart, to dst in reverse order.
func mirror(dst, src []float32, n int) {
	for i := 0; i < len(src); i += n {
		copy(dst[len(src)-n-i:], src[i:i+n])
	}
}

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
	n, row := w.features.Stride(), w.row(0)
	for i, x := range w.group {
		copy(w.left[i*n:], row[x*n:][:n])
	}
	if !w.paired() {
		copy(w.scores, w.left)
		return
	}
	first, count := w.window()
	product := kernel.Product{Rows: len(w.group), Columns: kernel.Pad(count), Depth: w.features.Channels, ARow: n, AColumn: 1, BRow: w.positions, CRow: w.stride}
	kernel.Multiply(&product, w.scores, w.left, w.rightColumns[first:])
}

func (w *matcher) beginGradient() {
	w.leftGradient = zeros(w.leftGradient, len(w.row(0)))
	w.rightGradient = zeros(w.rightGradient, w.positions*w.features.Stride())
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
	for i, x := range w.group {
		copy(w.leftGradient[x*n:], left[i*n:][:n])
	}
}

// storeGradient replaces the row's features by their gradient.
func (w *matcher) storeGradient() {
	w.throughSlope(w.row(0), w.leftGradient)
	if w.paired() {
		row, outside := w.row(1), w.outside()
		clear(w.right[:outside])
		mirror(w.right[outside:], w.rightGradient[:len(row)-outside], w.features.Stride())
		w.throughSlope(row, w.right)
	}
}

func (w *matcher) throughSlope(features, gradient []float32) {
	w.dst.Starts[0], w.src.Starts[0] = features, gradient
	kernel.Transform(winograd.F11, winograd.Output, w.features.Activation.Slope(), &w.dst, &w.src, nil, 1, len(features))
}
