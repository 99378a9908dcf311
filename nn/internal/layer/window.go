package layer

import (
	"github.com/liftcrf/liftcrf/nn/internal/kernel"
)

// A Window is Count positions of an axis, from From on. Those outside the axis are zeros, or if Extend repeat its nearest.
type Window struct {
	Axis
	From, Count int
	Extend      bool
}

// eachRun calls do for the pieces of the arrays before and after the window, with the window's positions that lie inside.
func (w Window) eachRun(whole, windowed []float32, do func(whole, windowed []float32, first, last int)) {
	first := min(max(-w.From, 0), w.Count)
	last := max(min(w.Size-w.From, w.Count), first)
	for ; len(windowed) > 0; whole, windowed = whole[w.Size*w.Inner:], windowed[w.Count*w.Inner:] {
		do(whole[:w.Size*w.Inner], windowed[:w.Count*w.Inner], first, last)
	}
}

// Forward copies the window of src to dst.
func (w Window) Forward(dst, src []float32) {
	n := w.Inner
	w.eachRun(src, dst, func(src, dst []float32, first, last int) {
		if first < last {
			copy(dst[first*n:last*n], src[(w.From+first)*n:])
		}
		w.fill(dst[:first*n], src[:n])
		w.fill(dst[last*n:], src[len(src)-n:])
	})
}

func (w Window) fill(outside, nearest []float32) {
	if !w.Extend {
		clear(outside)
		return
	}
	for filled := copy(outside, nearest); filled < len(outside); {
		filled += copy(outside[filled:], outside[:filled])
	}
}

// Backward takes the gradient of Forward back to the whole axis.
func (w Window) Backward(dSrc, dDst []float32) {
	n := w.Inner
	w.eachRun(dSrc, dDst, func(dSrc, dDst []float32, first, last int) {
		clear(dSrc)
		if first < last {
			copy(dSrc[(w.From+first)*n:], dDst[first*n:last*n])
		}
		if w.Extend {
			addRows(dSrc[:n], dDst[:first*n])
			addRows(dSrc[len(dSrc)-n:], dDst[last*n:])
		}
	})
}

// Join interleaves some arrays: it takes a run of each in turn.
func Join(dst []float32, parts [][]float32, runs []int) {
	eachPart(dst, parts, runs, func(whole, part []float32, total, run int) {
		kernel.CopyRows(whole, total, part, run, len(part)/run, run)
	})
}

// Split undoes Join, for the parts that are not nil.
func Split(parts [][]float32, src []float32, runs []int) {
	eachPart(src, parts, runs, func(whole, part []float32, total, run int) {
		kernel.CopyRows(part, run, whole, total, len(part)/run, run)
	})
}

func eachPart(whole []float32, parts [][]float32, runs []int, do func(whole, part []float32, total, run int)) {
	total := 0
	for _, run := range runs {
		total += run
	}
	for i, run := range runs {
		if parts[i] != nil {
			do(whole, parts[i], total, run)
		}
		whole = whole[run:]
	}
}
