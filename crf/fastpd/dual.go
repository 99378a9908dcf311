package fastpd

import (
	"github.com/liftcrf/liftcrf/internal/maxflow"
	"github.com/liftcrf/liftcrf/internal/moves"
)

type primalDual struct {
	moves.Problem

	edge    []int32 // of each arc, numbered in the order of their From ends
	owned   []int32 // node i is the From end of the edges from owned[i] to owned[i+1]
	current []int32
	all     []int32
	used    int
	begins  []int
	balance []int32
	shift   []int32

	clock   int32
	touched []int32
	last    []int32

	seeds, lean []int32
	loans       []loan
}

type loan struct{ arc, at, balance int32 }

func (d *primalDual) Begin() {
	n := len(d.X)
	d.edge, d.owned = moves.Resize(d.edge, len(d.Links)), moves.Resize(d.owned, n+1)
	edges := int32(0)
	size := 0
	for i := range int32(n) {
		d.owned[i] = edges
		first, arcs := d.Graph.Arcs(i)
		for k, arc := range arcs {
			if a := int(first) + k; !d.Links[a].Backward() {
				d.edge[a], d.edge[arc.Sister] = edges, edges
				edges++
			}
		}
		labels, _ := d.Model.Node(int(i))
		size += len(labels) * int(edges-d.owned[i])
	}
	d.owned[n] = edges
	d.all, d.used = moves.Resize(d.all, size), 0
	d.current, d.shift, d.touched = moves.Resize(d.current, int(edges)), moves.Resize(d.shift, n), moves.Resize(d.touched, n)
	d.begins, d.last = moves.Resize(d.begins, d.Model.Labels()), moves.Resize(d.last, d.Model.Labels())
	clear(d.current)
	clear(d.touched)
	clear(d.shift)
	clear(d.last)
	d.clock = 0
	d.lean = moves.Resize(d.lean, d.Degree)
}

func (d *primalDual) Expand() (changed bool) {
	move := &d.Move
	d.clock++
	d.seeds, d.loans = d.seeds[:0], d.loans[:0]
	since := d.last[move.Label]
	d.last[move.Label] = d.clock
	if since == 0 {
		d.begins[move.Label] = d.used
	}
	d.balance = d.all[d.begins[move.Label]:]
	if d.Model.Active != nil {
		next := int32(0)
		for _, i := range move.Nodes {
			d.shift[i] = next - d.owned[i]
			if since == 0 {
				copy(d.balance[next:], d.current[d.owned[i]:d.owned[i+1]])
			}
			next += d.owned[i+1] - d.owned[i]
		}
		d.used += int(next)
	} else if since == 0 {
		d.used += copy(d.balance, d.current)
	}
	if since == 0 {
		d.seeds = d.AppendTempted(d.seeds)
	} else {
		for _, i := range move.Nodes {
			if d.touched[i] >= since && move.Unary[i] != moves.Barred && d.X[i] != move.Label {
				d.seeds = append(d.seeds, i)
			}
		}
	}
	visited := d.Graph.Cut(d.seeds, d.load)
	for _, l := range d.loans {
		d.balance[l.at] = l.balance - d.Graph.Residual(l.arc)
	}
	for _, i := range visited {
		if d.Graph.SourceSide(i) {
			d.postEdit(i)
			d.Switch(i)
			changed = true
		}
	}
	return changed
}

func (d *primalDual) load(i, first int32, arcs []maxflow.Arc) (excess int32) {
	for k, arc := range arcs {
		a := int(first) + k
		e := d.edge[a]
		if d.Move.Unary[arc.Head] == moves.Barred {
			continue
		}
		if d.Links[a].Backward() {
			d.lean[k] = d.current[e] - d.balance[d.shift[arc.Head]+e]
		} else {
			d.lean[k] = d.balance[d.shift[i]+e] - d.current[e]
		}
	}
	excess = d.Load(i, first, arcs, d.lean)
	for k, arc := range arcs {
		a := first + int32(k)
		if !d.Links[a].Backward() {
			e := d.edge[a]
			d.loans = append(d.loans, loan{a, d.shift[i] + e, d.current[e] + d.lean[k] + arc.Residual})
		}
	}
	return excess
}

func (d *primalDual) postEdit(i int32) {
	alpha := d.Move.Label
	d.touched[i] = d.clock
	first, arcs := d.Graph.Arcs(i)
	for k, arc := range arcs {
		a, j := int(first)+k, arc.Head
		link, e := d.Links[a], d.edge[a]
		d.touched[j] = d.clock
		owner, change := i, (d.Cost(link, alpha, d.X[j])-d.Cost(link, d.X[i], d.X[j]))/2
		if link.Backward() {
			owner, change = j, -change
		}
		switch {
		case d.X[j] != alpha:
			d.current[e] += change
		case d.Graph.SourceSide(j):
			d.current[e] = d.balance[d.shift[owner]+e]
		default:
			d.current[e] += change
			d.balance[d.shift[owner]+e] = d.current[e]
		}
	}
}
