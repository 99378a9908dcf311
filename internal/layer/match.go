package layer

import (
	"cmp"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/kernel"
)

// An Entry is one element of a sparse matrix with a row for each pixel and a column for each label.
type Entry struct {
	Pixel, Label int32
	Value        float32
}

// A Match turns the last feature map into a score for each pixel and label, and those into probabilities.
// With e the difference of the widths, label d at x scores left(x)·right(x+e-d), or 0 where x+e-d < Outside.
// Without a right image, the channels are the scores.
//
// Scores are never stored: a few pixels at a time go through correlation, softmax, loss and their gradients.
type Match struct{ Labels, Outside int }

// Unaries writes -softmax(score) for the map's rows to their place in dst, which is for the whole image.
func (m Match) Unaries(s *Workspace, dst []float32, features Map) {
	s.matchers = hire(s.matchers)
	width := features.Widths[0]
	For(features.Bottom-features.Top, func(worker, i int) {
		w, y := s.matchers[worker], features.Top+i
		w.load(m, features, y)
		row := dst[y*width*m.Labels:][:width*m.Labels]
		for x := 0; x < width; {
			for w.group = w.group[:0]; x < width && w.admits(x); x++ {
				w.group = append(w.group, x)
			}
			kernel.Prefetch(row[w.group[0]*m.Labels : x*m.Labels])
			w.score()
			for i, x := range w.group {
				unaries, scores := row[x*m.Labels:], w.scoresOf(i)
				if m.Labels == kernel.Pad(m.Labels) {
					kernel.Softmax(unaries, scores, -1)
				} else {
					w.softmax(scores, -1)
					copy(unaries, scores)
				}
			}
		}
	})
}

// A Loss is a function of the probabilities p that is defined by a list of entries.
type Loss int

// The losses.
const (
	CrossEntropy Loss = iota // -Σ Value·log p
	Linear                   // Σ Value·unary = -Σ Value·p
)

// Differentiate returns the loss over the map's rows, and replaces the features by its gradient.
// The entries are sorted by pixel, and only their pixels are scored.
func (m Match) Differentiate(s *Workspace, features Map, loss Loss, entries []Entry) float64 {
	s.matchers = hire(s.matchers)
	s.losses = buffer.Resize(s.losses, features.Bottom-features.Top)
	width := features.Widths[0]
	For(len(s.losses), func(worker, row int) {
		y := features.Top + row
		s.losses[row] = 0
		if entries := Between(entries, y*width, (y+1)*width); len(entries) > 0 {
			w := s.matchers[worker]
			w.load(m, features, y)
			s.losses[row] = w.differentiate(loss, entries)
			return
		}
		clear(features.pixels(0, y))
		clear(features.pixels(1, y))
	})
	var sum float64
	for _, part := range s.losses {
		sum += part
	}
	return sum
}

// Between returns the entries of the pixels from first up to last.
func Between(entries []Entry, first, last int) []Entry {
	find := func(pixel int) int {
		i, _ := slices.BinarySearchFunc(entries, pixel, func(e Entry, pixel int) int { return cmp.Compare(int(e.Pixel), pixel) })
		return i
	}
	return entries[find(first):find(last)]
}

// differentiate handles the loaded row, whose entries are given.
func (w *matcher) differentiate(loss Loss, entries []Entry) (sum float64) {
	w.beginGradient()
	rowStart := w.y * w.features.Widths[0]
	for len(entries) > 0 {
		var own [groupSize][]Entry
		for w.group = w.group[:0]; len(entries) > 0 && w.admits(int(entries[0].Pixel)-rowStart); {
			n := 1
			for n < len(entries) && entries[n].Pixel == entries[0].Pixel {
				n++
			}
			own[len(w.group)], w.group = entries[:n], append(w.group, int(entries[0].Pixel)-rowStart)
			entries = entries[n:]
		}
		w.score()
		for i := range w.group {
			if loss == CrossEntropy {
				sum += w.crossEntropy(w.scoresOf(i), own[i])
			} else {
				sum += w.linear(w.scoresOf(i), own[i])
			}
		}
		w.addGradient()
	}
	w.storeGradient()
	return sum
}

// crossEntropy returns one pixel's loss, and replaces its scores by their gradient, p·Σ Value - Value.
func (w *matcher) crossEntropy(scores []float32, entries []Entry) float64 {
	var mass, loss float64
	for _, e := range entries {
		mass += float64(e.Value)
		loss -= float64(e.Value) * float64(scores[e.Label])
	}
	peak, sum := w.softmax(scores, float32(mass))
	for _, e := range entries {
		scores[e.Label] -= e.Value
	}
	return loss + mass*(float64(peak)+math.Log(float64(sum)))
}

// linear returns one pixel's loss, and replaces its scores by their gradient, p·(Σ Value·p - Value).
func (w *matcher) linear(scores []float32, entries []Entry) float64 {
	w.softmax(scores, 1)
	w.weighted = w.weighted[:0]
	var mean float32
	for _, e := range entries {
		w.weighted = append(w.weighted, e.Value*scores[e.Label])
		mean += e.Value * scores[e.Label]
	}
	for label := range scores {
		scores[label] *= mean
	}
	for i, e := range entries {
		scores[e.Label] -= w.weighted[i]
	}
	return -float64(mean)
}

// softmax pads scores, which have room for it, and replaces them by scale·softmax(scores).
func (w *matcher) softmax(scores []float32, scale float32) (peak, sum float32) {
	padded := scores[:kernel.Pad(w.Labels)]
	for i := w.Labels; i < len(padded); i++ {
		padded[i] = float32(math.Inf(-1))
	}
	return kernel.Softmax(padded, padded, scale)
}
