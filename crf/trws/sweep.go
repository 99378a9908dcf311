package trws

import (
	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/internal/parallel"
)

// A pass visits every node once. At node i, with n_i edges to the nodes still ahead, it takes
//
//	belief_i(a)    = unary(i, a) + Σ_j message_ji(a)
//	message_ij(b)  = min_a [γ_i·belief_i(a) - message_ji(a) + weight·V(a, b)] - δ_ij    for each j ahead
//
// where 1/γ_i is the number of edges ahead or behind, whichever is greater, and δ_ij keeps the message near zero.
// message_ij takes the place of message_ji. Whatever the messages were before, the pass proves the bound
//
//	E ≥ Σ_i (1 - n_i·γ_i) · min belief_i + Σ_ij δ_ij
//
// A backward pass also gives each node its best label, given the labels behind and the messages from ahead.
type pass struct {
	first    bool // the messages are yet to be cleared
	backward bool
	boost    float32
}

// totals are the sums of a pass: its bound, and the energy of the labelling that it chose.
type totals struct{ bound, energy float64 }

// An engine holds the messages of one model.
type engine interface {
	// reset takes on a model, and returns the part of its energy that passes leave out. release lets go of it.
	reset(m *crf.Model) (constant float64)
	release()

	// visit makes the pass over the nodes from to to-1, and adds to sums node by node.
	visit(p pass, worker, from, to int, sums totals) totals

	// appendLabels appends the labels that the last backward pass chose.
	appendLabels(x crf.Labelling) crf.Labelling
}

const (
	// bandRows is the height of the bands of a grid that threads take in turn.
	bandRows = 8

	// minTileWidth keeps the work on a tile well above the cost of waking a thread.
	minTileWidth = 32
)

// sweep makes one pass. A pixel needs only its neighbours behind, so each band of a grid is cut into tiles and
// follows one tile behind the band before it. That is the sequential algorithm, whatever the number of threads.
func sweep(m *crf.Model, e engine, p pass) totals {
	width, height := m.Grid.Width, m.Grid.Height
	if m.Grid == (crf.Grid{}) {
		width, height = m.Nodes, 1
	}
	bands, tiles := (height+bandRows-1)/bandRows, 1
	if workers := min(parallel.Workers(), bands); workers > 1 {
		tiles = max(1, min(3*workers, width/minTileWidth))
	}
	finished := make([]chan struct{}, bands)
	for band := range finished {
		finished[band] = make(chan struct{}, tiles)
	}
	rows := make([]totals, height)
	parallel.For(bands, func(worker, band int) {
		for tile := range tiles {
			if band > 0 {
				<-finished[band-1]
			}
			for y := band * bandRows; y < min(height, (band+1)*bandRows); y++ {
				from, to := y*width+tile*width/tiles, y*width+(tile+1)*width/tiles
				if p.backward {
					from, to = m.Nodes-to, m.Nodes-from
				}
				rows[y] = e.visit(p, worker, from, to, rows[y])
			}
			finished[band] <- struct{}{}
		}
	})
	var sums totals
	for _, row := range rows {
		sums.bound += row.bound
		sums.energy += row.energy
	}
	return sums
}
