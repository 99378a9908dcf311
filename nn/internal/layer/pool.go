package layer

import (
	"github.com/liftcrf/liftcrf/internal/parallel"
	"github.com/liftcrf/liftcrf/nn/internal/kernel"
)

// Pool averages the scores, and their softmax, over cells of factor x factor pixels. In dst, which is a volume,
// each factor labels make one position of the last axis. Its channels are their mean scores, and then their mean probabilities.
func (m Match) Pool(s *Workspace, dst Map, factor int) {
	m.eachRowOfCells(s, dst, factor, func(w *matcher, c cellRow) {
		for y := c.top; y < c.bottom; y++ {
			w.load(m, y)
			w.eachGroup(func() {
				w.score()
				c.add(w, 0)
				w.softmax(0, len(w.group), 1)
				c.add(w, 1)
			})
		}
		c.each(w, func(share float32, pooled, sums []float32) {
			for l, place := range c.places[:len(sums)] {
				pooled[place] = share * sums[l]
			}
		})
	})
}

// PoolBackward takes the gradient of Pool back to the maps.
func (m Match) PoolBackward(s *Workspace, dPooled Map, factor int, gradients ...Gradient) {
	g := m.prepare(gradients)
	m.eachRowOfCells(s, dPooled, factor, func(w *matcher, c cellRow) {
		c.each(w, func(share float32, pooled, sums []float32) {
			for l := range sums {
				sums[l] = share * pooled[c.places[l]]
			}
		})
		for y := c.top; y < c.bottom; y++ {
			w.load(m, y)
			w.beginGradient()
			w.eachGroup(func() {
				w.score()
				w.softmax(0, len(w.group), 1)
				for i, x := range w.group {
					dMeans, dProbabilities := c.sums(w, x/factor)
					kernel.SoftmaxGradient(w.scoresOf(i)[:len(dMeans)], dProbabilities, dMeans)
				}
				w.addGradient()
			})
			w.storeGradient(g)
		}
	})
}

// A cellRow is one row of cells. A matcher holds two padded vectors of sums for each.
type cellRow struct {
	top, bottom, factor int
	cells, padded       int
	pooled              []float32
	places              []int // of each label among a cell's pooled numbers
}

func (m Match) eachRowOfCells(s *Workspace, pooled Map, factor int, do func(w *matcher, c cellRow)) {
	s.matchers = perThread(s.matchers)
	places, size := make([]int, pooled.Width*factor), len(pooled.Data)/pooled.Depth
	for l := range places {
		places[l] = l/factor*2*factor + l%factor
	}
	parallel.For(pooled.Depth, func(worker, row int) {
		c := cellRow{row * factor, min((row+1)*factor, m.Left.Height), factor, pooled.Height, kernel.Pad(len(places)), pooled.Data[row*size:][:size], places}
		w := s.matchers[worker]
		w.Match, w.cells = m, zeros(w.cells, c.cells*2*c.padded)
		do(w, c)
	})
}

// sums returns a cell's, for as many labels as the softmax pads to.
func (c *cellRow) sums(w *matcher, cell int) (scores, probabilities []float32) {
	n := kernel.Pad(w.Labels)
	return w.cells[2*cell*c.padded:][:n], w.cells[(2*cell+1)*c.padded:][:n]
}

// add adds what a group of neighbours holds to the first or the second vector of their cells.
func (c *cellRow) add(w *matcher, kind int) {
	for i := range min(c.factor, len(w.group)) {
		sums := w.cells[(2*(w.group[i]/c.factor)+kind)*c.padded:]
		rows := kernel.Rows{Count: ceil(len(w.group)-i, c.factor), Length: w.Labels, Dst: 2 * c.padded, A: 2 * c.padded, B: c.factor * w.step}
		kernel.Combine(kernel.Plus, rows, sums, sums, w.from(i))
	}
}

// each calls do with both vectors of sums of each cell, their place in the volume, and each pixel's share of the cell.
func (c *cellRow) each(w *matcher, do func(share float32, pooled, sums []float32)) {
	for cell := range c.cells {
		share := 1 / float32((c.bottom-c.top)*min(c.factor, w.Left.Width-cell*c.factor))
		for kind := range 2 {
			do(share, c.pooled[cell*2*len(c.places)+kind*c.factor:], w.cells[(2*cell+kind)*c.padded:][:len(c.places)])
		}
	}
}
