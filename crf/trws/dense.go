package trws

import (
	"slices"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/crfkernel"
)

const (
	// prefetchBytes is how far ahead of a pass its unaries are fetched. The processor cannot foresee a backward
	// pass, in which the nodes descend while their labels ascend.
	prefetchBytes = 6144

	// paddedNodes is how many nodes' unaries are padded at a time, few enough to stay in the cache.
	paddedNodes = 16
)

// dense is the engine whose messages have an entry for every label.
type dense struct {
	graph
	model *crf.Model

	// If mayCompact is set, reset chooses messages of 16 bits where they suit the model.
	mayCompact, compact bool
}

func (d *dense) reset(m *crf.Model) float64 {
	d.model = m
	if d.compact = d.mayCompact && d.chooseUnit(); d.compact {
		return d.graph.reset(m.Nodes, m.Edges, m.EdgeTypes, d.Stride/2)
	}
	d.setDistances(m.AllDistances(), crfkernel.Lanes)
	return d.graph.reset(m.Nodes, m.Edges, m.EdgeTypes, d.Stride)
}

// minStepCounts is the fewest units that the least step of the distance may cost on an edge of mean weight.
const minStepCounts = 32

// chooseUnit sets the finest unit that 16 bits allow, and reports whether they suit the model.
func (d *dense) chooseUnit() bool {
	m := d.model
	if m.EdgeTypes != nil || len(m.Edges) == 0 {
		return false
	}
	d.setDistances(m.AllDistances(), crfkernel.CompactLanes)
	d.Paid = buffer.Resize(d.Paid, m.Nodes)
	weights, total := d.Paid, 0.0 // of each node's edges, in memory that is idle until the first pass
	clear(weights)
	for _, e := range m.Edges {
		weights[e.From] += e.Weight
		weights[e.To] += e.Weight
		total += float64(e.Weight)
	}
	d.PerUnit = crfkernel.NodeCounts / (crfkernel.Magnitude(weights) * d.Limit)
	d.Unit = 1 / float64(d.PerUnit)
	step := d.Limit
	for _, s := range d.Steps {
		step = min(step, s.Cost)
	}
	if !d.Stepped || d.Unit == 0 || !(total/float64(len(m.Edges))*float64(step) >= minStepCounts*d.Unit) {
		return false
	}
	d.SetShares()
	return true
}

func (d *dense) release() { d.model = nil }

func (d *dense) propose(x crf.Labelling) {
	for i, label := range x {
		d.Decoded[i] = label
		d.Paid[i], _ = d.model.Cost(i, label)
	}
}

func (d *dense) labelling() crf.Labelling { return slices.Clone(d.best) }

func (d *dense) visit(p pass, worker, from, to int, bound float64) float64 {
	w := &d.workers[worker]
	padded := d.model.Active != nil || d.Labels != d.Stride
	for from < to {
		first, end := from, to
		switch {
		case !padded:
			from = to
		case p.backward:
			first = max(from, to-paddedNodes)
			to = first
		default:
			end = min(to, from+paddedNodes)
			from = end
		}
		run := w.begin(p, first, end, bound)
		if padded {
			run.Unary = &d.pad(w, first, end)[(run.First-first)*d.Stride]
		} else {
			run.Unary = &d.model.Unary[run.First*d.Stride]
		}
		run.Prefetch = run.Step * crfkernel.RoundUp(prefetchBytes, 4*d.Stride)
		if d.compact {
			d.VisitCompact(run)
		} else {
			d.VisitDense(run)
		}
		bound = run.Bound
	}
	return bound
}

// pad returns the unaries of the nodes from first to end-1, with +Inf for each label that a node lacks.
func (d *dense) pad(w *worker, first, end int) []float32 {
	if w.unary == nil || d.model.Active != nil {
		w.unary = buffer.Resize(w.unary, paddedNodes*d.Stride)
		fill(w.unary, infinity)
	}
	for i := first; i < end; i++ {
		row := w.unary[(i-first)*d.Stride:]
		labels, costs := d.model.Node(i)
		if len(labels) == d.Labels {
			copy(row, costs)
			continue
		}
		for k, label := range labels {
			row[label] = costs[k]
		}
	}
	return w.unary
}

// fill sets all values to v, by copies that double.
func fill(values []float32, v float32) {
	for n := copy(values, []float32{v}); n < len(values); n *= 2 {
		copy(values[n:], values[:n])
	}
}
