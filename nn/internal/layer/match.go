package layer

import (
	"cmp"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/parallel"
	"github.com/liftcrf/liftcrf/nn/internal/kernel"
)

// An Entry is one element of a sparse matrix with a row for each pixel and a column for each label.
type Entry struct {
	Pixel, Label int32
	Value        float32
}

// A Match gives each pixel of the left map a score for each label, and turns those into probabilities.
// With e the difference of the widths, label d at x scores left(x)·right(x+e-d), or 0 where x+e-d < Outside.
// With a zero Right, the channels are the scores.
//
// A few pixels at a time go through correlation, softmax, loss and their gradients, so only Scores stores the scores.
type Match struct {
	Left, Right     Map
	Labels, Outside int

	// Prior, if not zero, is added to the scores. It has Left's rows and a channel for each label.
	// Its columns are fewer, and Blends says how each of Left's is made from them.
	Prior  Map
	Blends []Blend

	Temperature float32 // if not 0, it divides the scores
}

// With returns the match of some data: that of Left, and then of Right and of Prior if the match has those.
func (m Match) With(data [][]float32) Match {
	for i, own := range m.maps() {
		own.Data = data[i]
	}
	return m
}

func (m *Match) maps() []*Map {
	return slices.DeleteFunc([]*Map{&m.Left, &m.Right, &m.Prior}, func(own *Map) bool { return own.Width == 0 })
}

// Scores writes the scores to dst, at index pixel*Labels+label.
func (m Match) Scores(s *Workspace, dst []float32) { m.scoreAll(s, dst, (*matcher).copyTo) }

// Softmax writes scale·softmax(scores) to dst.
func (m Match) Softmax(s *Workspace, dst []float32, scale float32) {
	m.scoreAll(s, dst, func(w *matcher, dst []float32) {
		if m.Labels == kernel.Pad(m.Labels) {
			kernel.SoftmaxRows(kernel.Rows{Count: len(w.group), Length: m.Labels, Dst: m.Labels, A: w.step}, dst, w.from(0), scale)
			return
		}
		w.softmax(0, len(w.group), scale)
		w.copyTo(dst)
	})
}

// scoreAll scores all pixels, and calls store with each group's place in dst.
func (m Match) scoreAll(s *Workspace, dst []float32, store func(w *matcher, dst []float32)) {
	s.matchers = perThread(s.matchers)
	parallel.For(m.Left.Height, func(worker, y int) {
		w, row := s.matchers[worker], dst[y*m.Left.Width*m.Labels:]
		w.load(m, y)
		w.eachGroup(func() {
			place := row[w.group[0]*m.Labels:][:len(w.group)*m.Labels]
			kernel.Prefetch(place)
			w.score()
			store(w, place)
		})
	})
}

func (w *matcher) copyTo(dst []float32) {
	for i := range w.group {
		copy(dst[i*w.Labels:], w.scoresOf(i))
	}
}

// A matchGradient is where a Match writes the gradients of its maps.
type matchGradient struct {
	Match
	slopes [3]kernel.Finish // in the order of the maps
}

// prepare takes the gradients in the order of With.
func (m Match) prepare(gradients []Gradient) *matchGradient {
	g := &matchGradient{Match: m}
	for i, own := range g.maps() {
		*own, g.slopes[i] = gradients[i].prepare(*own), gradients[i].Activation.Slope()
	}
	return g
}

// Backward takes the gradient of Scores back to the maps.
func (m Match) Backward(s *Workspace, dScores []float32, gradients ...Gradient) {
	s.matchers = perThread(s.matchers)
	g := m.prepare(gradients)
	parallel.For(m.Left.Height, func(worker, y int) {
		w, row := s.matchers[worker], dScores[y*m.Left.Width*m.Labels:]
		w.load(m, y)
		w.beginGradient()
		w.eachGroup(func() {
			for i, x := range w.group {
				copy(w.scoresOf(i), row[x*m.Labels:])
			}
			w.addGradient()
		})
		w.storeGradient(g)
	})
}

// A Loss is a function of the probabilities p that is defined by a list of entries.
type Loss int

// The losses.
const (
	CrossEntropy Loss = iota // -Σ Value·log p
	Linear                   // Σ Value·unary = -Σ Value·p
)

// Differentiate returns a loss, and writes its gradients. The entries are sorted by pixel, and only their pixels are
// scored. They number the pixels of a larger image, of which the maps hold the rows from top on.
func (m Match) Differentiate(s *Workspace, loss Loss, entries []Entry, top int, gradients ...Gradient) float64 {
	s.matchers = perThread(s.matchers)
	s.losses = buffer.Resize(s.losses, m.Left.Height)
	g := m.prepare(gradients)
	parallel.For(m.Left.Height, func(worker, y int) {
		first := (top + y) * m.Left.Width
		s.losses[y] = 0
		if entries := between(entries, first, first+m.Left.Width); len(entries) > 0 {
			w := s.matchers[worker]
			w.load(m, y)
			s.losses[y] = w.differentiate(loss, entries, first)
			w.storeGradient(g)
			return
		}
		for _, gradient := range [...]*Map{&g.Left, &g.Right, &g.Prior} {
			if gradient.Data != nil {
				clear(gradient.row(y))
			}
		}
	})
	var sum float64
	for _, part := range s.losses {
		sum += part
	}
	return sum
}

// between returns the entries of the pixels from first up to last.
func between(entries []Entry, first, last int) []Entry {
	find := func(pixel int) int {
		i, _ := slices.BinarySearchFunc(entries, pixel, func(e Entry, pixel int) int { return cmp.Compare(int(e.Pixel), pixel) })
		return i
	}
	return entries[find(first):find(last)]
}

// differentiate handles the loaded row, which has the given entries and starts at the pixel rowStart.
func (w *matcher) differentiate(loss Loss, entries []Entry, rowStart int) (sum float64) {
	w.beginGradient()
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
				sum += w.crossEntropy(i, own[i])
			} else {
				sum += w.linear(i, own[i])
			}
		}
		w.addGradient()
	}
	return sum
}

// crossEntropy returns the loss of the group's ith pixel, and replaces its scores by their gradient, p·Σ Value - Value.
func (w *matcher) crossEntropy(i int, entries []Entry) float64 {
	scores := w.scoresOf(i)
	var mass, loss float64
	for _, e := range entries {
		mass += float64(e.Value)
		loss -= float64(e.Value) * float64(scores[e.Label])
	}
	peak, sum := w.softmax(i, 1, float32(mass))
	for _, e := range entries {
		scores[e.Label] -= e.Value
	}
	return loss + mass*(float64(peak)+math.Log(float64(sum)))
}

// linear returns the loss of the group's ith pixel, and replaces its scores by their gradient, p·(Σ Value·p - Value).
func (w *matcher) linear(i int, entries []Entry) float64 {
	w.softmax(i, 1, 1)
	scores := w.scoresOf(i)
	w.weighted = w.weighted[:0]
	var mean float32
	for _, e := range entries {
		w.weighted = append(w.weighted, e.Value*scores[e.Label])
		mean += e.Value * scores[e.Label]
	}
	for label := range scores {
		scores[label] *= mean
	}
	for k, e := range entries {
		scores[e.Label] -= w.weighted[k]
	}
	return -float64(mean)
}

// softmax pads the scores of so many neighbours from the group's ith pixel on, and replaces them by scale·softmax(scores).
func (w *matcher) softmax(i, count int, scale float32) (peak, sum float32) {
	scores, padded := w.from(i), kernel.Pad(w.Labels)
	for label := w.Labels; label < padded; label++ {
		for k := range count {
			scores[k*w.step+label] = float32(math.Inf(-1))
		}
	}
	return kernel.SoftmaxRows(kernel.Rows{Count: count, Length: padded, Dst: w.step, A: w.step}, scores, scores, scale)
}
