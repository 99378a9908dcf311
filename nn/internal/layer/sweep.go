package layer

import (
	"slices"

	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/parallel"
	"github.com/liftcrf/liftcrf/nn/internal/kernel"
)

// A Sweep passes the messages of a grid in shorts: along the rows and then the columns, and in the other order.
// Each second pass doubles its costs.
//
// The grid is folded in the middle, so that a word holds a pixel of the upper half and its mirror image in the lower.
// It lies in strips of as many columns as the kernels take together.
type Sweep struct {
	Unaries      Planes
	Across, Down []float32 // the costs, as in [Chains]
	Labels       []float32 // the active ones, or nil
}

// folded holds the arrays of a sweep, each as [strip][row][plane][kernel.Bundle].
type folded struct {
	Sweep
	half, rows, strips int // rows is one more than the whole bundles that hold the half

	unaries, labels, across, down, passed []float32
}

// MinMarginals writes the unaries plus the mean of both orders' messages. dst may be the unaries.
func (c Sweep) MinMarginals(s *Workspace, dst []float32) {
	f, scratches := &s.folded, s.Scratches()
	f.arrange(c)
	unit := c.greatestCap(scratches[0]) / (kernel.GreatestCap / 2)
	parallel.Spread(f.half+1, func(_, y int) { f.pack(y, 1/unit) })
	bundles := ceil(f.half, kernel.Bundle)
	parallel.Spread(bundles, func(worker, i int) { f.alongRows(scratches[worker], i*kernel.Bundle, f.unaries, false) })
	parallel.Spread(f.strips, func(worker, strip int) { f.alongColumns(scratches[worker], strip) })
	parallel.Spread(bundles, func(worker, i int) { f.alongRows(scratches[worker], i*kernel.Bundle, f.passed, true) })
	parallel.Spread(f.half, func(_, y int) { f.unpack(c.Unaries.With(dst), y, unit/2) })
	f.Sweep = Sweep{} // lets go of the caller's memory
}

func (c Sweep) greatestCap(w *Scratch) float32 {
	const least = 1e-20 // by which one can divide
	width := c.Unaries.Width
	w.a = zeros(w.a, width)
	for _, costs := range [][]float32{c.Across, c.Down} {
		kernel.Combine(kernel.Greater, kernel.Rows{Count: c.Unaries.height(), Length: width, B: 3 * width}, w.a, w.a, costs[2*width:])
	}
	return max(slices.Max(w.a), least)
}

func (f *folded) arrange(c Sweep) {
	f.Sweep, f.half, f.strips = c, ceil(c.Unaries.height(), 2), ceil(c.Unaries.Width, kernel.Bundle)
	f.rows = ceil(f.half, kernel.Bundle)*kernel.Bundle + 1
	plane := f.strips * f.rows * kernel.Bundle
	f.unaries, f.passed = buffer.Resize(f.unaries, c.Unaries.Count*plane), buffer.Resize(f.passed, c.Unaries.Count*plane)
	f.labels = buffer.Resize(f.labels, min(len(c.Labels), c.Unaries.Count)*plane)
	f.across, f.down = buffer.Resize(f.across, 3*plane), buffer.Resize(f.down, 3*plane)
}

// of returns so many rows of a strip of one of the arrays.
func (f *folded) of(words []float32, strip, y, rows int) []float32 {
	size := len(words) / (f.strips * f.rows)
	return words[(strip*f.rows+y)*size:][:rows*size]
}

// prefetch asks for a row of the words and for some rows of planes. A block takes too little of each for the processor to foresee.
func (f *folded) prefetch(words []float32, y int, rows ...[]float32) {
	for strip := range f.strips {
		kernel.Prefetch(f.of(words, strip, y, 1))
	}
	for _, row := range rows {
		kernel.Prefetch(row)
	}
}

// eachBlock calls do for each strip, with its first column.
func (f *folded) eachBlock(planes int, do func(b kernel.Block, strip, x int)) {
	for strip := range f.strips {
		x := strip * kernel.Bundle
		do(kernel.Block{Planes: planes, Step: f.Unaries.Width, Pixels: min(kernel.Bundle, f.Unaries.Width-x)}, strip, x)
	}
}

// row returns one of some planes. An odd height lacks the last row of the lower half, for which the one above stands in.
func (f *folded) row(planes []float32, y int) []float32 {
	height := f.Unaries.height()
	size := len(planes) / height
	return planes[min(y, height-1)*size:][:size]
}

func (f *folded) pack(y int, scale float32) {
	mirror, width := 2*f.half-1-y, f.Unaries.Width
	both := func(words, src []float32, planes int, scale float32, excess bool) {
		low, high := f.row(src, y), f.row(src, mirror)
		f.prefetch(words, y, low, high)
		f.eachBlock(planes, func(b kernel.Block, strip, x int) { b.Pack(f.of(words, strip, y, 1), low[x:], high[x:], scale, excess) })
	}
	both(f.unaries, f.Unaries.Data, f.Unaries.Count, scale, true)
	both(f.across, f.Across, 3, scale, false)
	if f.Labels != nil {
		both(f.labels, f.Labels, f.Unaries.Count, 1, false)
	}
	low, high := f.row(f.Down, y), f.row(f.Down, mirror+1)
	f.eachBlock(1, func(b kernel.Block, strip, x int) {
		words := f.of(f.down, strip, y, 1)
		for plane, upwards := range [...]int{1, 0, 2} { // a rise becomes a fall
			b.Pack(words[plane*kernel.Bundle:], low[plane*width+x:], high[upwards*width+x:], scale, false)
		}
		for half, edge := range [...]int{y, mirror + 1} {
			if edge == f.Unaries.height() { // nothing comes from the row that stands in
				kernel.ClearShorts(words[2*kernel.Bundle:], half)
			}
		}
	})
}

func (f *folded) unpack(dst Planes, y int, unit float32) {
	mirror := 2*f.half - 1 - y
	if mirror == f.Unaries.height() {
		mirror = y
	}
	low, high, srcLow, srcHigh := dst.row(y), dst.row(mirror), f.Unaries.row(y), f.Unaries.row(mirror)
	f.prefetch(f.passed, y, srcLow, srcHigh)
	f.prefetch(f.unaries, y, low, high)
	f.eachBlock(dst.Count, func(b kernel.Block, strip, x int) {
		words := f.of(f.passed, strip, y, 1)
		combineShorts(kernel.PlusShorts, words, words, f.of(f.unaries, strip, y, 1))
		b.Unpack(low[x:], high[x:], words, srcLow[x:], srcHigh[x:], unit)
	})
}

func combineShorts(o kernel.Operation, dst, a, b []float32) {
	kernel.Combine(o, kernel.Rows{Count: 1, Length: len(dst)}, dst, a, b)
}

// alongRows passes the messages of a bundle of rows, and leaves their min-marginals in f.passed.
func (f *folded) alongRows(w *Scratch, first int, unaries []float32, second bool) {
	// eachSquare calls do for each plane of each strip, as it lies in the words and in a copy with a node for each column.
	eachSquare := func(words []float32, list int, do func(words, copied []float32, step int)) []float32 {
		size := len(words) / (f.strips * f.rows)
		w.lists[list] = buffer.Resize(w.lists[list], f.strips*kernel.Bundle*size)
		for strip := range f.strips {
			own, copied := f.of(words, strip, first, kernel.Bundle), w.lists[list][strip*kernel.Bundle*size:]
			for plane := 0; plane < size; plane += kernel.Bundle {
				do(own[plane:], copied[plane:], size)
			}
		}
		return w.lists[list]
	}
	load := func(words, copied []float32, step int) {
		kernel.Transpose(copied, step, words, step, kernel.Bundle, kernel.Bundle)
	}
	k := f.chains(w, f.Unaries.Width, eachSquare(unaries, 0, load), eachSquare(f.labels, 1, load), eachSquare(f.across, 2, load))
	if second {
		combineShorts(kernel.PlusShorts, k.Costs, k.Costs, k.Costs)
	}
	w.lists[3] = buffer.Resize(w.lists[3], len(k.Unaries))
	k.MinMarginals(w.lists[3])
	eachSquare(f.passed, 3, func(words, copied []float32, step int) { load(copied, words, step) })
}

// alongColumns takes a strip through the second pass of one order and the first of the other. It leaves that in f.passed.
// The unaries become what both orders' results lack: the first order's, less themselves for each order.
func (f *folded) alongColumns(w *Scratch, strip int) {
	own := func(words []float32) []float32 { return f.of(words, strip, 0, f.half+1) }
	unaries, passed, costs := own(f.unaries), own(f.passed), own(f.down)
	w.a, w.b = buffer.Resize(w.a, len(unaries)), buffer.Resize(w.b, len(costs))
	combineShorts(kernel.PlusShorts, w.b, costs, costs)
	f.chains(w, f.half+1, passed, own(f.labels), w.b).Folded(w.a)
	f.chains(w, f.half+1, unaries, own(f.labels), costs).Folded(passed)
	combineShorts(kernel.MinusShorts, w.a, w.a, unaries)
	combineShorts(kernel.MinusShorts, unaries, w.a, unaries)
}

func (f *folded) chains(w *Scratch, nodes int, unaries, labels, costs []float32) *kernel.Chains {
	k := &w.shortChains
	k.Nodes, k.Labels, k.Width, k.Count, k.Shorts = nodes, f.Unaries.Count, kernel.Bundle, kernel.Bundle, true
	k.Unaries, k.Active, k.Costs = unaries, labels, costs
	return k
}
