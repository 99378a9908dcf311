package trws

import (
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/counting"
	"github.com/liftcrf/liftcrf/internal/crfkernel"
	"github.com/liftcrf/liftcrf/internal/parallel"
)

var infinity = float32(math.Inf(1))

// A graph is what the two engines have in common.
type graph struct {
	crfkernel.Graph
	distances []*crf.Distance // that Graph.Distance was made from
	workers   []worker

	// The best labelling so far, and each of its labels' unary.
	best     crf.Labelling
	bestPaid []float32

	regions regions
}

// A worker is one thread's memory.
type worker struct {
	run   crfkernel.Run
	unary []float32
	_     [64]byte // keeps threads off each other's cache lines
}

func (g *graph) common() *graph { return g }

// setDistances finds the forms of the distances, with rows that are a multiple of so many lanes.
func (g *graph) setDistances(distances []*crf.Distance, lanes int) {
	if !slices.Equal(g.distances, distances) || g.Stride != crfkernel.RoundUp(g.Labels, lanes) {
		g.distances, g.Distance = slices.Clone(distances), crfkernel.NewDistance(lanes, distances...)
	}
}

// reset lists each node's arcs, and gives each edge a message of so many floats, or one for the longer list at its ends.
// It returns the energy that is lost by shifting the distance to start at 0.
func (g *graph) reset(nodes int, edges []crf.Edge, types []int32, floats int) (constant float64) {
	side := func(node, neighbour int32) int {
		if neighbour > node {
			return 2*int(node) + 1
		}
		return 2 * int(node)
	}
	sort := counting.New(g.Start, 2*nodes)
	for _, e := range edges {
		sort.Count(side(e.From, e.To))
		sort.Count(side(e.To, e.From))
	}
	arcs := buffer.Resize(g.Arcs, sort.Sum())
	var slot uint
	for k, e := range edges {
		var row int32
		if types != nil {
			row = types[k] * int32(g.Labels)
		}
		arcs[sort.Place(side(e.From, e.To))] = crfkernel.Arc{Slot: uint32(slot), Neighbour: e.To, Weight: e.Weight, Row: row}
		arcs[sort.Place(side(e.To, e.From))] = crfkernel.Arc{Slot: uint32(slot), Neighbour: e.From, Weight: e.Weight, Row: int32(g.Mirror) - row}
		if g.Count == nil {
			slot += uint(floats) / crfkernel.ListLanes
		} else {
			slot += uint(max(g.Count[e.From], g.Count[e.To])+crfkernel.ListLanes-1) / crfkernel.ListLanes
		}
		constant += float64(e.Weight) * float64(g.Floor)
	}
	g.Start, g.Arcs = sort.Starts(), arcs
	g.Messages = buffer.Resize(g.Messages, int(slot)*crfkernel.ListLanes)
	g.Decoded, g.Paid = buffer.Resize(g.Decoded, nodes), buffer.Resize(g.Paid, nodes)

	g.workers = make([]worker, parallel.Workers())
	for k := range g.workers {
		g.workers[k].run.Scratch = make([]float32, 2*g.Stride)
	}
	return constant
}

// begin sets the worker's run to the nodes from to to-1.
func (w *worker) begin(p pass, from, to int, bound float64) *crfkernel.Run {
	r := &w.run
	r.First, r.Count, r.Step = from, to-from, 1
	if p.backward {
		r.First, r.Step = to-1, -1
	}
	r.Fresh, r.Trust, r.Decode, r.Inertia, r.Bound = p.first, p.trust, p.decode, p.inertia, bound
	r.Relaxation = 1 + p.overshoot
	return r
}
