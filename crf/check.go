package crf

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/internal/crfkernel"
	"github.com/liftcrf/liftcrf/internal/parallel"
)

var infinity = float32(math.Inf(1))

// Check reports the first fault of the model, or of x as a labelling of it. x may be nil.
// Every solver begins with it, or with a [Guard].
func (m *Model) Check(x Labelling) error {
	_, err := m.check(x)
	return err
}

// check also returns the model's largestCost.
func (m *Model) check(x Labelling) (largestCost float32, err error) {
	for _, check := range []func() error{m.checkSizes, m.checkDistances, m.checkEdges, m.checkGrid, m.checkCliques, m.checkLabelCosts} {
		if err := check(); err != nil {
			return 0, err
		}
	}
	if largestCost = m.largestCost(); !(largestCost < infinity) {
		if err := m.checkUnaries(); err != nil {
			return 0, err
		}
	}
	if x != nil && len(x) != m.Nodes {
		return 0, fmt.Errorf("crf: the labelling has %d labels for %d nodes", len(x), m.Nodes)
	}
	for i, label := range x {
		if label < 0 || int(label) >= m.Labels() || m.Active != nil && m.Active.find(i, label) < 0 {
			return 0, fmt.Errorf("crf: node %d may not take label %d", i, label)
		}
	}
	return largestCost, nil
}

// largestCost returns the largest magnitude among the unaries, distances and weights, or NaN if one is that.
func (m *Model) largestCost() float32 {
	const tile = 1 << 18
	largest := make([]float32, len(m.Unary)/tile+1)
	parallel.Tiles(len(m.Unary), tile, func(from, to int) { largest[from/tile] = crfkernel.Magnitude(m.Unary[from:to]) })
	for _, d := range m.AllDistances() {
		largest = append(largest, d.largest, -d.least)
	}
	var heaviest float32
	for _, e := range m.Edges {
		if e.Weight > heaviest {
			heaviest = e.Weight
		}
	}
	for _, c := range m.Cliques {
		heaviest = max(heaviest, c.Weight)
	}
	return max(slices.Max(largest), heaviest)
}

func (m *Model) checkSizes() error {
	if m.Distance == nil || m.Labels() == 0 {
		return errors.New("crf: the model needs a distance over at least one label")
	}
	if m.Nodes < 0 || m.Nodes > math.MaxInt32 {
		return fmt.Errorf("crf: a model cannot have %d nodes", m.Nodes)
	}
	want := m.Nodes * m.Labels()
	if m.Active != nil {
		if err := m.Active.check(m.Nodes, m.Labels()); err != nil {
			return err
		}
		want = len(m.Active.Labels)
	}
	if len(m.Unary) != want {
		return fmt.Errorf("crf: the model has %d unaries and needs %d", len(m.Unary), want)
	}
	return nil
}

func (m *Model) checkDistances() error {
	if m.EdgeTypes != nil && (len(m.EdgeTypes) != len(m.Edges) || len(m.Distances) == 0 || m.Distances[0] != m.Distance) {
		return fmt.Errorf("crf: edge types need one type for each of the %d edges, and Distances that begin with Distance", len(m.Edges))
	}
	for k, t := range m.EdgeTypes {
		if t < 0 || int(t) >= len(m.Distances) {
			return fmt.Errorf("crf: edge %d has type %d, but there are %d distances", k, t, len(m.Distances))
		}
	}
	for t, d := range m.AllDistances() {
		if d == nil || d.labels != m.Labels() {
			return fmt.Errorf("crf: the distance of type %d must have %d labels", t, m.Labels())
		}
		if err := d.check(); err != nil {
			return err
		}
	}
	return nil
}

func (m *Model) checkLabelCosts() error {
	if m.LabelCosts != nil && len(m.LabelCosts) != m.Labels() {
		return fmt.Errorf("crf: the model has %d label costs for %d labels", len(m.LabelCosts), m.Labels())
	}
	for label, cost := range m.LabelCosts {
		if !isWeight(cost) {
			return fmt.Errorf("crf: label %d has the cost %v; label costs must be finite and not negative", label, cost)
		}
	}
	return nil
}

func (a *Active) check(nodes, labels int) error {
	if len(a.Start) != nodes+1 || a.Start[0] != 0 || a.Start[nodes] != int64(len(a.Labels)) {
		return fmt.Errorf("crf: the active lists need %d offsets, from 0 to %d", nodes+1, len(a.Labels))
	}
	for i := range nodes {
		if a.Start[i] >= a.Start[i+1] || a.Start[i+1] > a.Start[nodes] {
			return fmt.Errorf("crf: node %d has no active label", i)
		}
		previous := int32(-1)
		for _, label := range a.Of(i) {
			if label <= previous || int(label) >= labels {
				return fmt.Errorf("crf: the active labels of node %d must ascend within 0 to %d", i, labels-1)
			}
			previous = label
		}
	}
	return nil
}

func (m *Model) checkEdges() error {
	nodes := uint32(m.Nodes)
	for k, e := range m.Edges {
		switch {
		case uint32(e.From) >= nodes || uint32(e.To) >= nodes:
			return fmt.Errorf("crf: edge %d joins nodes %d and %d, but there are %d nodes", k, e.From, e.To, m.Nodes)
		case e.From == e.To:
			return fmt.Errorf("crf: edge %d joins node %d to itself", k, e.From)
		case !isWeight(e.Weight):
			return fmt.Errorf("crf: edge %d has weight %v; weights must be finite and not negative", k, e.Weight)
		}
	}
	return nil
}

func (m *Model) checkGrid() error {
	if p := m.Pixels; p != (Grid{}) && (min(p.Width, p.Height) < 1 || p.Width*p.Height != m.Nodes) {
		return fmt.Errorf("crf: %d nodes are not %dx%d pixels", m.Nodes, p.Width, p.Height)
	}
	g := m.Grid
	if g == (Grid{}) {
		return nil
	}
	if min(g.Width, g.Height) < 1 || g.Width*g.Height != m.Nodes || g.edgeCount() != len(m.Edges) {
		return fmt.Errorf("crf: %d nodes and %d edges are not a %dx%d grid", m.Nodes, len(m.Edges), g.Width, g.Height)
	}
	k := 0
	for y := range g.Height {
		for from, end := y*g.Width, (y+1)*g.Width; from < end; from++ {
			if from+1 < end {
				if e := &m.Edges[k]; int(e.From) != from || int(e.To) != from+1 {
					return misplaced(k, from, from+1)
				}
				k++
			}
			if y+1 < g.Height {
				if e := &m.Edges[k]; int(e.From) != from || int(e.To) != from+g.Width {
					return misplaced(k, from, from+g.Width)
				}
				k++
			}
		}
	}
	return nil
}

func misplaced(edge, from, to int) error {
	return fmt.Errorf("crf: edge %d of a grid must join nodes %d and %d", edge, from, to)
}

func (m *Model) checkUnaries() error {
	for i := range m.Nodes {
		labels, costs := m.Node(i)
		if k := slices.IndexFunc(costs, notACost); k >= 0 {
			return fmt.Errorf("crf: the unary of label %d at node %d is %v", labels[k], i, costs[k])
		}
	}
	return nil
}

// notACost reports whether v is NaN or -Inf.
func notACost(v float32) bool { return !(v > -infinity) }

func isWeight(v float32) bool { return v >= 0 && v <= math.MaxFloat32 }
