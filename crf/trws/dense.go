package trws

import (
	"slices"
	"unsafe"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/labelwise"
	"github.com/liftcrf/liftcrf/internal/parallel"
)

// prefetchBytes is how far ahead of a pass its unaries are fetched. The processor cannot foresee a backward pass,
// in which the nodes descend while their labels ascend.
const prefetchBytes = 2048

// dense is the engine whose messages have an entry for every label.
type dense struct {
	graph
	distance
	model    *crf.Model
	decoded  crf.Labelling
	messages []float32
	absent   []float32 // a unary of +Inf throughout
	workers  []scratch
}

// scratch is one thread's memory.
type scratch struct {
	unary, belief, excess []float32
	rows                  []arc
	_                     [64]byte // keeps threads off each other's cache lines
}

func (d *dense) reset(m *crf.Model, v *distance) float64 {
	d.model, d.distance, d.decoded = m, *v, buffer.Resize(d.decoded, m.Nodes)
	size := d.graph.reset(m.Nodes, m.Edges, m.Distance.Symmetric(), func(crf.Edge) int { return d.stride })
	d.messages = buffer.Resize(d.messages, size)
	d.absent = slices.Repeat([]float32{infinity}, d.stride)
	d.workers = make([]scratch, parallel.Workers())
	for k := range d.workers {
		d.workers[k] = scratch{unary: slices.Clone(d.absent), belief: make([]float32, d.stride), excess: make([]float32, d.stride)}
	}
	return v.floorOf(m.Edges)
}

func (d *dense) release() { d.model = nil }

func (d *dense) appendLabels(x crf.Labelling) crf.Labelling { return append(x, d.decoded...) }

func (d *dense) visit(p pass, worker, from, to int, sums *totals) {
	s, messages := &d.workers[worker], unsafe.SliceData(d.messages)
	bound, energy := sums.bound, sums.energy
	i, step, prefetch := from, 1, roundUp(prefetchBytes, 4*d.stride)
	if p.backward {
		i, step, prefetch = to-1, -1, -prefetch
	}
	for ; from <= i && i < to; i += step {
		first, middle, last := d.start[2*i], d.start[2*i+1], d.start[2*i+2]
		firstAhead, ahead := middle, d.arcs[middle:last]
		unary := d.unary(s, i)
		if p.first {
			for _, a := range ahead {
				clear(d.message(a))
			}
		} else if p.backward {
			firstAhead, ahead = first, d.arcs[first:middle]
			energy += d.decode(s, i, unary)
		}
		chains := max(middle-first, last-middle, 1)
		share := 1 / float32(chains)
		floor := labelwise.Gather(s.belief, &unary[0], messages, d.arcs[first:last], prefetch)
		if len(ahead) < chains {
			bound += (1 - float64(len(ahead))*float64(share)) * float64(floor)
		}
		for k, a := range ahead {
			if d.stepped {
				floor = labelwise.Send(d.message(a), &s.belief[0], d.steps, share, a.Weight, a.Weight*d.limit, 2*prefetch)
			} else {
				floor = d.sendByTable(s, a, d.direction(firstAhead+k), share, 2*prefetch)
			}
			bound += float64(floor)
		}
	}
	*sums = totals{bound, energy}
}

func (d *dense) message(a arc) []float32 { return d.messages[a.Offset:][:d.stride] }

// unary returns node i's costs as the kernels take them, with +Inf for each label that it lacks.
func (d *dense) unary(s *scratch, i int) []float32 {
	labels, costs := d.model.Node(i)
	switch {
	case len(costs) == d.stride:
		return costs
	case d.model.Active == nil:
		copy(s.unary, costs)
	default:
		copy(s.unary, d.absent)
		for k, label := range labels {
			s.unary[label] = costs[k]
		}
	}
	return s.unary
}

// sendByTable sends a message for any distance. Only labels within weight·limit of the best one can matter.
func (d *dense) sendByTable(s *scratch, a arc, direction int, share float32, prefetch int) float32 {
	message, limit := d.message(a), a.Weight*d.limit
	floor := labelwise.Send(message, &s.belief[0], nil, share, 0, limit, prefetch)
	copy(s.excess, message)
	fill(message, limit)
	for label, excess := range s.excess {
		if excess < limit {
			labelwise.RelaxRow(message, &d.table[d.row(int32(label), direction)], excess, a.Weight)
		}
	}
	return floor
}

// decode labels node i in a backward pass, and returns the cost of that label and of the edges to later nodes.
func (d *dense) decode(s *scratch, i int, unary []float32) float64 {
	first, middle, last := d.start[2*i], d.start[2*i+1], d.start[2*i+2]
	s.rows = s.rows[:0]
	for k := middle; k < last; k++ {
		a := d.arcs[k]
		direction := 0
		if len(d.incoming) > 0 {
			direction = 1 - d.direction(k)
		}
		s.rows = append(s.rows, arc{Offset: int64(d.row(d.decoded[a.Neighbour], direction)), Weight: a.Weight})
	}
	label := labelwise.Choose(unary, unsafe.SliceData(d.messages), d.arcs[first:middle], &d.table[0], s.rows)
	d.decoded[i] = int32(label)
	energy := float64(unary[label])
	for _, row := range s.rows {
		energy += float64(row.Weight) * float64(d.table[int(row.Offset)+label])
	}
	return energy
}
