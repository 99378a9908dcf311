package layer

import (
	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/nn/internal/kernel"
)

// A group is a few left pixels of one row, close enough to be matched with nearly the same right pixels.
const (
	groupSize = 16
	groupSpan = 48
)

// A matcher is one thread's part of a Match. It holds one row, and scores a group of its pixels with one matrix product.
//
// The right row is kept mirrored, with zeros for what is outside, so that a pixel's labels are consecutive:
// label d of x is at position width-1-x+d.
type matcher struct {
	Match
	y int

	positions    int
	right        []float32 // [position][channel]; only for gradients
	rightColumns []float32 // [channel][position]
	prior        []float32 // the row, and a vector more
	blends       []float32 // [pixel of a run][column of the prior]

	group  []int     // ascending x
	left   []float32 // [pixel of the group][channel]
	scores []float32 // [pixel of the group][position - that of the last pixel's label 0]
	stride int       // of scores
	step   int       // from one pixel's scores to its neighbour's: whole vectors, so that all lie alike in the cache's lines
	memory []float32 // that scores lies in

	leftGradient, rightGradient []float32 // laid out like the left row and like right
	priorGradient               []float32
	cells                       []float32 // see cellRow
	weighted                    []float32
}

func (w *matcher) paired() bool { return w.Right.Width > 0 }

func (w *matcher) admits(x int) bool {
	return len(w.group) == 0 || len(w.group) < groupSize && x-w.group[0] <= groupSpan
}

// load prepares to score row y.
func (w *matcher) load(m Match, y int) {
	w.Match, w.y = m, y
	n, channels := m.Left.stride(), m.Left.Channels
	w.left = buffer.Resize(w.left, groupSize*n)
	w.prior = buffer.Resize(w.prior, m.Prior.Width*m.Labels+kernel.Pad(1))
	copy(w.prior, m.Prior.row(y))
	if !w.paired() {
		w.positions, w.stride, w.step = 0, n, n
		w.memory = buffer.Resize(w.memory, groupSize*n)
		w.scores = w.memory
		return
	}
	w.step = kernel.Pad(m.Labels) + groupSpan
	w.stride = w.step + 1
	w.memory = buffer.Resize(w.memory, 1+groupSize*w.stride)
	w.scores = w.memory[1:] // a full group's first label is groupSize-1 further on

	// Positions go on beyond the last label for whole vectors, and to cover a right row that is wider than the labels reach.
	w.positions = kernel.Pad(max(m.Left.Width+m.Labels+kernel.Pad(1), m.Right.Width))
	kernel.Prefetch(m.Right.row(y))
	w.rightColumns = zeros(w.rightColumns, w.positions*channels)
	kernel.Gather(w.rightColumns, w.positions, m.Right.row(y)[w.outside()*channels:], channels, 1, m.Right.Width-w.outside(), -channels)
}

// outside returns how many pixels at the start of the right row lie outside the image.
func (w *matcher) outside() int { return min(w.Outside, w.Right.Width) }

// mirror copies so many pixels in reverse order, between rows in which they are dstStep and srcStep apart.
func mirror(dst []float32, dstStep int, src []float32, srcStep, pixels int) {
	for i := range pixels {
		copy(dst[(pixels-1-i)*dstStep:][:dstStep], src[i*srcStep:][:srcStep])
	}
}

// window returns the first position that the group is matched with, and how many there are.
func (w *matcher) window() (first, count int) {
	last := w.group[len(w.group)-1]
	return w.Left.Width - 1 - last, last - w.group[0] + w.Labels
}

// shift returns where in its row of w.scores the labels of the group's ith pixel start.
func (w *matcher) shift(i int) int {
	if !w.paired() {
		return 0
	}
	return w.group[len(w.group)-1] - w.group[i]
}

func (w *matcher) scoresOf(i int) []float32 { return w.from(i)[:w.Labels] }

// from returns the scores from those of the group's ith pixel on.
func (w *matcher) from(i int) []float32 { return w.scores[i*w.stride+w.shift(i):] }

// gather copies the group's features to w.left.
func (w *matcher) gather() {
	n, channels, row := w.Left.stride(), w.Left.Channels, w.Left.row(w.y)
	for i, x := range w.group {
		copy(w.left[i*n:], row[x*channels:][:channels])
	}
}

// eachGroup calls do for groups that cover the loaded row.
func (w *matcher) eachGroup(do func()) {
	for x := 0; x < w.Left.Width; do() {
		for w.group = w.group[:0]; x < w.Left.Width && w.admits(x); x++ {
			w.group = append(w.group, x)
		}
	}
}

// score computes the group's scores.
func (w *matcher) score() {
	left, step := w.Left.row(w.y)[w.group[0]*w.Left.Channels:], w.Left.Channels
	if !w.paired() || w.shift(0) >= len(w.group) { // a group without gaps is read where it lies
		w.gather()
		left, step = w.left, w.Left.stride()
	}
	if w.paired() {
		first, count := w.window()
		product := kernel.Product{Rows: len(w.group), Columns: kernel.Pad(count), Depth: w.Left.Channels, ARow: step, AColumn: 1, BRow: w.positions, CRow: w.stride}
		kernel.Multiply(&product, w.scores, left, w.rightColumns[first:])
	} else {
		copy(w.scores, left)
	}
	for i, next := 0, 1; i < len(w.group) && w.Blends != nil; next++ {
		if next == len(w.group) || w.group[next] > w.group[next-1]+1 { // a run of neighbours ends
			w.addPrior(w.from(i), w.Blends[w.group[i]:][:next-i])
			i = next
		}
	}
	w.divideByTemperature()
}

// addPrior adds their blends of the prior to the scores of some neighbours.
func (w *matcher) addPrior(scores []float32, blends []Blend) {
	first, last := w.Prior.Width, 0
	for _, b := range blends {
		first, last = min(first, b.First), max(last, b.First+len(b.Weights))
	}
	w.blends = zeros(w.blends, len(blends)*(last-first))
	for i, b := range blends {
		for k, weight := range b.Weights {
			w.blends[i*(last-first)+b.First-first+k] = weight
		}
	}
	product := kernel.Product{Rows: len(blends), Columns: kernel.Pad(w.Labels), Depth: last - first, ARow: last - first, AColumn: 1, BRow: w.Labels, CRow: w.step, Add: true}
	kernel.Multiply(&product, scores, w.blends, w.prior[first*w.Labels:])
}

// divideByTemperature divides the group's scores, or their gradient.
func (w *matcher) divideByTemperature() {
	for i := 0; i < len(w.group) && w.Temperature != 0 && w.Temperature != 1; i++ {
		kernel.AddScaled(w.scoresOf(i), 1/w.Temperature-1, w.scoresOf(i))
	}
}

func (w *matcher) beginGradient() {
	w.right = zeros(w.right, w.positions*w.Left.stride())
	if channels := w.Right.Channels; w.paired() {
		mirror(w.right, w.Left.stride(), w.Right.row(w.y)[w.outside()*channels:], channels, w.Right.Width-w.outside())
	}
	w.leftGradient = zeros(w.leftGradient, len(w.Left.row(w.y)))
	w.priorGradient = zeros(w.priorGradient, w.Prior.Width*w.Labels)
	w.rightGradient = zeros(w.rightGradient, w.positions*w.Left.stride())
}

// addGradient takes the gradient that has replaced the group's scores back to the features.
func (w *matcher) addGradient() {
	n, channels := w.Left.stride(), w.Left.Channels
	w.divideByTemperature()
	for i, x := range w.group {
		for k := 0; w.Blends != nil && k < len(w.Blends[x].Weights); k++ {
			kernel.AddScaled(w.priorGradient[(w.Blends[x].First+k)*w.Labels:][:w.Labels], w.Blends[x].Weights[k], w.scoresOf(i))
		}
		row := w.scores[i*w.stride:][:w.stride]
		clear(row[:w.shift(i)])
		clear(row[w.shift(i)+w.Labels:])
	}
	left := w.scores
	if w.paired() {
		w.gather()
		first, count := w.window()
		toRight := kernel.Product{Rows: count, Columns: n, Depth: len(w.group), ARow: 1, AColumn: w.stride, BRow: n, CRow: n, Add: true}
		kernel.Multiply(&toRight, w.rightGradient[first*n:], w.scores, w.left)
		toLeft := kernel.Product{Rows: len(w.group), Columns: n, Depth: count, ARow: w.stride, AColumn: 1, BRow: n, CRow: n}
		kernel.Multiply(&toLeft, w.left, w.scores, w.right[first*n:])
		left = w.left
	}
	for i, x := range w.group {
		copy(w.leftGradient[x*channels:], left[i*n:][:channels])
	}
}

// storeGradient writes the row's gradients to their maps.
func (w *matcher) storeGradient(g *matchGradient) {
	if g.Left.Data != nil {
		g.slopes[0].Apply(g.Left.row(w.y), w.leftGradient, nil)
	}
	if g.Right.Data != nil {
		channels, row := w.Right.Channels, g.Right.row(w.y)
		gradient := w.right[:len(row)] // the features there have served
		clear(gradient[:w.outside()*channels])
		mirror(gradient[w.outside()*channels:], channels, w.rightGradient, w.Right.stride(), w.Right.Width-w.outside())
		g.slopes[1].Apply(row, gradient, nil)
	}
	if g.Prior.Data != nil {
		copy(g.Prior.row(w.y), w.priorGradient) // a prior is resampled, so it has no activation
	}
}
