// Package npz reads and writes a [crf.Model] as NumPy arrays, in one .npz file or in memory:
//
//	a grid       unary (H, W, L), pairwise (L, L), and optionally weights_x (H, W-1) and weights_y (H-1, W)
//	any graph    unary (N, L), pairwise (L, L), edges (M, 2), and optionally weights (M,)
//	edge types   for any graph: pairwise (K, L, L) and edge_types (M,)
//	cliques      cliques (all members, one clique after another), clique_sizes (C,), and optionally clique_weights (C,)
//	             and clique_truncations (C,); pixel (y, x) of a grid is node y·W + x
//	label costs  label_costs (L,)
//	a start      start (H, W) or (N,)
//
// Missing weights and truncations are 1. +Inf in unary, pairwise or label_costs forbids a label or a pair.
// The arrays may be compressed, in C or Fortran order, and of any real or integer type.
package npz

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/memory"
)

// A Problem is what the arrays hold.
type Problem struct {
	Model *crf.Model    // passes [crf.Model.Check]
	Start crf.Labelling // nil if there is none

	// Offset is the energy of the arrays less that of Model. It is 0 unless float64 or integer costs share a part
	// so large that float32 would lose their differences.
	Offset float64
}

// A Limit refuses a problem from its headers, with [memory.ErrLimit], if the process would need too much to solve it.
type Limit struct {
	Memory memory.Bytes // 0 means [memory.Default]; a container's limit holds too

	// Copies is how many times the size of the unaries the caller needs beyond that.
	Copies float64
}

func (f *file) problem(limit Limit) (*Problem, error) {
	unary := f.arrays["unary"]
	if unary == nil {
		return nil, errors.New("there is no array unary; save one of shape (H, W, L) or (N, L) under that name")
	}
	s := unary.Shape
	if len(s) != 2 && len(s) != 3 || s.Elements() == 0 || s[:len(s)-1].Elements() > math.MaxInt32 {
		return nil, fmt.Errorf("unary has the shape %v; it must be (H, W, L) for a grid or (N, L) for a graph, and not empty", s)
	}
	need := memory.Program + memory.Bytes(min(f.memory(s, limit.Copies), 1<<60))
	if err := memory.Check(fmt.Sprintf("unaries of shape %v", s), need, memory.Limit(cmp.Or(limit.Memory, memory.Default))); err != nil {
		return nil, err
	}
	nodes, labels := s[:len(s)-1], s[len(s)-1]
	p := &Problem{Model: &crf.Model{Nodes: nodes.Elements()}}
	if len(nodes) == 2 {
		p.Model.Grid = crf.Grid{Width: s[1], Height: s[0]}
	}
	offsets, err := f.readDistances(p.Model, labels)
	if err != nil {
		return nil, fmt.Errorf("%w (unary is %v, with the labels last)", err, s)
	}
	if p.Model.Unary, err = f.costs("unary", s, labels, func(_ int, offset float64) { p.Offset += offset }); err != nil {
		return nil, err
	}
	for _, read := range []func(*crf.Model) error{f.readEdges, f.readEdgeTypes, f.readCliques, f.readLabelCosts} {
		if err := read(p.Model); err != nil {
			return nil, err
		}
	}
	for k := 0; len(offsets) > 0 && k < len(p.Model.Edges); k++ {
		p.Offset += float64(p.Model.Edges[k].Weight) * offsets[p.Model.EdgeDistance(k)]
	}
	if f.arrays["start"] != nil {
		if p.Start, err = f.indices("start", nodes, labels, "a label"); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// memory estimates the bytes of the model and of the solver that needs most, which keeps a copy of the unaries and of
// the distances, a number for each edge and label, and a graph.
func (f *file) memory(unary shape, copies float64) float64 {
	labels := float64(unary[len(unary)-1])
	nodes := float64(unary.Elements()) / labels
	edges := 2 * nodes
	if len(unary) == 2 {
		edges = float64(f.length("edges") / 2)
	}
	tables := max(labels*labels, float64(f.length("pairwise")))
	cliques := 96*float64(f.length("cliques")) + 256*float64(f.length("clique_sizes"))
	return ((2+copies)*nodes+edges)*4*labels + 16*tables + (48+160*copies)*nodes + 80*edges + cliques
}

// readDistances sets the model's distances, and returns what has been taken out of each.
func (f *file) readDistances(m *crf.Model, labels int) (offsets map[*crf.Distance]float64, err error) {
	want, size := shape{labels, labels}, labels*labels
	if a := f.arrays["pairwise"]; a != nil && len(a.Shape) == 3 {
		want = shape{max(a.Shape[0], 1), labels, labels}
	}
	shifts := map[int]float64{}
	tables, err := f.costs("pairwise", want, size, func(t int, offset float64) { shifts[t] = offset })
	if err != nil {
		return nil, err
	}
	offsets = map[*crf.Distance]float64{}
	for t := range len(tables) / size {
		m.Distances = append(m.Distances, crf.DistanceFunc(labels, func(a, b int) float32 { return tables[t*size+a*labels+b] }))
		if shifts[t] != 0 {
			offsets[m.Distances[t]] = shifts[t]
		}
	}
	m.Distance = m.Distances[0]
	return offsets, nil
}

func (f *file) readEdges(m *crf.Model) (err error) {
	if m.Grid != (crf.Grid{}) {
		m.Edges, err = f.gridEdges(m.Grid)
	} else {
		m.Edges, err = f.graphEdges(m.Nodes)
	}
	return err
}

func (f *file) gridEdges(g crf.Grid) ([]crf.Edge, error) {
	if f.arrays["edges"] != nil || f.arrays["weights"] != nil || f.arrays["edge_types"] != nil {
		return nil, errors.New("unary has three axes, so this is a grid and takes weights_x and weights_y; for edges, weights and edge_types, reshape unary to (N, L)")
	}
	across, err := f.weights("weights_x", shape{g.Height, g.Width - 1})
	if err != nil {
		return nil, err
	}
	down, err := f.weights("weights_y", shape{g.Height - 1, g.Width})
	if err != nil {
		return nil, err
	}
	return g.Edges(func(from, to int) float32 {
		if to == from+g.Width {
			return down[from]
		}
		return across[from-from/g.Width]
	}), nil
}

func (f *file) graphEdges(nodes int) ([]crf.Edge, error) {
	a := f.arrays["edges"]
	switch {
	case a == nil || f.arrays["weights_x"] != nil || f.arrays["weights_y"] != nil:
		return nil, errors.New("unary has two axes, so this is a graph and takes edges (M, 2) and weights (M,); for a grid, reshape unary to (H, W, L)")
	case a.Shape.Elements() > 0 && (len(a.Shape) != 2 || a.Shape[1] != 2):
		return nil, fmt.Errorf("edges has the shape %v and must have (M, 2)", a.Shape)
	}
	ends, err := f.indices("edges", a.Shape, nodes, "a node")
	if err != nil {
		return nil, err
	}
	weights, err := f.weights("weights", shape{len(ends) / 2})
	if err != nil {
		return nil, err
	}
	edges := make([]crf.Edge, len(weights))
	for k, weight := range weights {
		edges[k] = crf.Edge{From: ends[2*k], To: ends[2*k+1], Weight: weight}
		if edges[k].From == edges[k].To {
			return nil, fmt.Errorf("edges[%d] joins node %d to itself; remove it", k, edges[k].From)
		}
	}
	return edges, nil
}

func (f *file) readEdgeTypes(m *crf.Model) (err error) {
	if f.arrays["edge_types"] != nil {
		m.EdgeTypes, err = f.indices("edge_types", shape{len(m.Edges)}, len(m.Distances), "a table of pairwise")
	} else if len(m.Distances) > 1 {
		err = fmt.Errorf("pairwise has %d tables, so it needs unary (N, L), edges (M, 2) and edge_types (M,)", len(m.Distances))
	}
	if len(m.Distances) == 1 {
		m.EdgeTypes, m.Distances = nil, nil
	}
	return err
}

func (f *file) readCliques(m *crf.Model) error {
	if cmp.Or(f.arrays["cliques"], f.arrays["clique_sizes"], f.arrays["clique_weights"], f.arrays["clique_truncations"]) == nil {
		return nil
	}
	if f.arrays["cliques"] == nil || f.arrays["clique_sizes"] == nil {
		return errors.New("cliques need both the arrays cliques, with all their members one clique after another, and clique_sizes")
	}
	members, err := f.indices("cliques", shape{f.length("cliques")}, m.Nodes, "a node")
	if err != nil {
		return err
	}
	each := shape{f.length("clique_sizes")}
	sizes, err := f.indices("clique_sizes", each, len(members)+1, "a number of members")
	if err != nil {
		return err
	}
	weights, err := f.weights("clique_weights", each)
	if err != nil {
		return err
	}
	truncations, err := f.weights("clique_truncations", each)
	if err != nil {
		return err
	}
	used := 0
	for k, size := range sizes {
		if truncations[k] == 0 {
			return fmt.Errorf("clique_truncations[%d] is 0; it must be positive, and 1 charges the whole weight for any difference", k)
		}
		if used += int(size); used <= len(members) {
			m.Cliques = append(m.Cliques, crf.Clique{Nodes: members[used-int(size) : used : used], Weight: weights[k], Truncation: truncations[k]})
		}
	}
	if used != len(members) {
		return fmt.Errorf("clique_sizes sum to %d, but cliques has %d members", used, len(members))
	}
	return nil
}

// readLabelCosts moves an infinite cost into the label's unaries.
func (f *file) readLabelCosts(m *crf.Model) (err error) {
	if f.arrays["label_costs"] == nil {
		return nil
	}
	m.LabelCosts, err = numbers(f, "label_costs", shape{m.Labels()}, func(cost float32) bool { return cost >= 0 }, "label costs must not be negative")
	if m.LabelCosts = slices.Clone(m.LabelCosts); slices.Contains(m.LabelCosts, float32(math.Inf(1))) {
		m.Unary = slices.Clone(m.Unary) // both may be the caller's memory
	}
	for label, cost := range m.LabelCosts {
		if cost > math.MaxFloat32 {
			for i := range m.Nodes {
				m.Unary[i*m.Labels()+label] = cost
			}
			m.LabelCosts[label] = 0
		}
	}
	return err
}
