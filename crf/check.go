package crf

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/liftcrf/liftcrf/internal/labelwise"
	"github.com/liftcrf/liftcrf/internal/parallel"
)

// Check reports the first fault of the model, or of x as a labelling of it. x may be nil.
// Every solver begins with it.
func (m *Model) Check(x Labelling) error {
	for _, check := range []func() error{m.checkSizes, m.checkEdges, m.checkGrid, m.checkUnaries} {
		if err := check(); err != nil {
			return err
		}
	}
	if x != nil && len(x) != m.Nodes {
		return fmt.Errorf("crf: the labelling has %d labels for %d nodes", len(x), m.Nodes)
	}
	for i, label := range x {
		if label < 0 || int(label) >= m.Labels() || m.Active != nil && m.Active.find(i, label) < 0 {
			return fmt.Errorf("crf: node %d may not take label %d", i, label)
		}
	}
	return nil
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
	return m.Distance.check()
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
		case !(e.Weight >= 0 && e.Weight <= math.MaxFloat32):
			return fmt.Errorf("crf: edge %d has weight %v; weights must be finite and not negative", k, e.Weight)
		}
	}
	return nil
}

func (m *Model) checkGrid() error {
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
	var faulty atomic.Bool
	parallel.Tiles(len(m.Unary), 1<<18, func(from, to int) {
		if !labelwise.Finite(m.Unary[from:to]) {
			faulty.Store(true)
		}
	})
	if !faulty.Load() {
		return nil
	}
	for i := range m.Nodes {
		labels, costs := m.Node(i)
		if k := slices.IndexFunc(costs, notFinite); k >= 0 {
			return fmt.Errorf("crf: the unary of label %d at node %d is %v", labels[k], i, costs[k])
		}
	}
	return nil
}

func notFinite(v float32) bool {
	const exponent = 0x7f800000
	return math.Float32bits(v)&exponent == exponent
}
