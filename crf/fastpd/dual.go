package fastpd

import (
	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/moves"
)

// primalDual adds the balance variables y_pq(l) to the moves. The height of label l at node p is its unary plus
// Σ_q y_pq(l), and a node's excess in the move to α is the height of its own label less that of α.
//
// Only the From end's variables are stored: y_pq(l) + y_qp(l) and y_pq(x_p) + y_qp(x_q) are the edge's costs at
// those labels. Only their differences matter, so it does no harm if they overflow.
type primalDual struct {
	moves.Problem

	current []int32   // y_pq(x_p) for each edge
	balance [][]int32 // y_pq(l) for the edges of each label's move, and nil before its first
	store   []int32   // the memory of all those, if every move has every edge
	shares  []int32   // y_pq(α) - y_pq(x_p) for each edge, during a move

	history []int32 // the nodes that have switched, in order
	seen    []int   // the length of history at each label's last move

	// What a repair has built so far.
	reached      []bool
	nodes, edges []int32
}

func (d *primalDual) Begin() {
	m := d.Model
	d.current, d.shares = buffer.Resize(d.current, len(m.Edges)), buffer.Resize(d.shares, len(m.Edges))
	clear(d.current)
	d.balance, d.seen, d.history = make([][]int32, m.Labels()), make([]int, m.Labels()), d.history[:0]
	if m.Active == nil {
		d.store, d.reached = buffer.Resize(d.store, len(m.Edges)*m.Labels()), buffer.Resize(d.reached, m.Nodes)
	}
}

func (d *primalDual) Expand() (switched []int32) {
	news := d.history[d.seen[d.Label]:]
	// Building a node on demand costs several times as much as building it with all the others.
	if d.balance[d.Label] != nil && d.Model.Active == nil && len(news) < d.Model.Nodes/8 {
		switched = d.repair(news)
	} else {
		switched = d.rebuild()
	}
	d.seen[d.Label], d.history = len(d.history), append(d.history, switched...)
	return switched
}

// rebuild makes the move on its whole graph.
func (d *primalDual) rebuild() (switched []int32) {
	nodes, edges := d.Open()
	y := d.balance[d.Label]
	warm := y != nil
	switch {
	case warm:
		shares, current := d.shares, d.current[:len(d.shares)]
		for k, e := range edges {
			shares[e] = y[k] - current[e]
		}
	case d.Model.Active == nil:
		y = d.store[int(d.Label)*len(edges):][:len(edges)]
	default:
		y = make([]int32, len(edges))
	}
	d.Build(edges, d.shares, warm) // which clamps the shares: the paper's PREEDIT_DUALS
	d.Graph.Slide(edges)
	switched = d.Graph.Cut(nodes, nil)
	d.update(y, edges)
	d.balance[d.Label] = y
	return switched
}

// repair makes the move given the nodes that have switched since α's last one. That move left no excess anywhere,
// so only they and their neighbours can have any now, and the graph is built as far as their flow goes.
func (d *primalDual) repair(news []int32) (switched []int32) {
	d.nodes, d.edges = d.nodes[:0], d.edges[:0]
	clear(d.reached)
	clear(d.Graph.Excess)
	for _, i := range news {
		d.reach(i)
		for _, a := range d.Graph.Arcs(i) {
			d.reach(a.Head)
		}
	}
	switched = d.Graph.Cut(d.nodes, d.reach)
	y := d.balance[d.Label]
	for k, e := range d.edges {
		d.update(y[e:], d.edges[k:k+1])
	}
	return switched
}

// reach completes a node's excess and its edges.
func (d *primalDual) reach(i int32) {
	if d.reached[i] {
		return
	}
	d.reached[i], d.nodes = true, append(d.nodes, i)
	d.Graph.Excess[i] += d.Gain(i)
	y, built := d.balance[d.Label], len(d.edges)
	for _, a := range d.Graph.Arcs(i) {
		if e := a.Edge(); !d.reached[a.Head] {
			d.shares[e], d.edges = y[e]-d.current[e], append(d.edges, e)
		}
	}
	d.Build(d.edges[built:], d.shares, true)
}

// update sets y[k] to y_pq(α) of the k-th edge after the cut, and makes that current where p has switched.
func (d *primalDual) update(y, edges []int32) {
	g := &d.Graph
	all := g.Edges
	shares, current, y := d.shares[:len(all)], d.current[:len(all)], y[:len(edges)]
	for k, e := range edges {
		balance := current[e] + shares[e] - all[e].Residual[0]
		if y[k] = balance; g.SourceSide(all[e].From) {
			current[e] = balance
		}
	}
}
