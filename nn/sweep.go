package nn

import (
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/liftcrf/liftcrf/nn/internal/op"
)

// A CRF is a grid whose terms are planes of a graph, so that a network can learn them all.
//
// Across and Down hold three planes each: the rise, the fall and the cap of the edge that joins a pixel to the one on its left,
// or to the one above. None is negative. With j the pixel's label less that neighbour's, the edge costs
//
//	min(max(rise·j, -fall·j), cap)
type CRF struct {
	Unaries      *gorgonia.Node
	Across, Down *gorgonia.Node

	// Labels, if not nil, holds each pixel's active labels, which are distinct whole numbers, in the shape of Unaries.
	// Otherwise the ith plane is label i. With K active labels an edge takes K² steps, and with all L labels only L.
	Labels *gorgonia.Node
}

// Sweep returns approximate min-marginals: for each pixel and label, the least energy of a labelling that has that label there,
// less a constant for each pixel. It passes messages along the rows and then along the columns, which is exact on the tree of the
// pixel's column and all rows. It does the same in the other order, and takes the mean. The second pass doubles its edges' costs,
// since its unaries by then stand for several pixels.
//
// The gradient is the sum of the labellings that attain those energies, so that of a hinge is the difference of two.
func (g *Graph) Sweep(c CRF) *gorgonia.Node {
	const down, across = 0, 2
	if g.network.inIntegers {
		return g.onChains("sweep", op.ShortSweep{}, c.Unaries, c.Labels, c.Across, c.Down)
	}
	rowsFirst := g.minMarginals(g.minMarginals(c.Unaries, c.Across, c.Labels, across), g.Affine(c.Down, 2, 0), c.Labels, down)
	columnsFirst := g.minMarginals(g.minMarginals(c.Unaries, c.Down, c.Labels, down), g.Affine(c.Across, 2, 0), c.Labels, across)
	return g.Affine(g.Add(rowsFirst, columnsFirst), 0.5, 0)
}

// minMarginals returns the exact ones of the chains along an axis.
func (g *Graph) minMarginals(unaries, costs, labels *gorgonia.Node, axis int) *gorgonia.Node {
	return g.onChains("min-marginals", op.MinMarginals{Axis: axis}, unaries, labels, costs)
}

// onChains applies an op to the terms of a CRF. The labels may be nil.
func (g *Graph) onChains(name string, kind op.Kind, unaries, labels *gorgonia.Node, costs ...*gorgonia.Node) *gorgonia.Node {
	inputs := append(gorgonia.Nodes{unaries}, costs...)
	shape := planesOf(unaries, costs...)
	if labels != nil {
		inputs = append(inputs, labels)
	}
	if slices.ContainsFunc(costs, func(x *gorgonia.Node) bool { return shapeOf(x)[1] != 3 }) || labels != nil && !slices.Equal(shapeOf(labels), shape) {
		panic(fmt.Errorf("nn: a CRF needs three planes of costs for each direction, and labels of its unaries' shape %v", shape))
	}
	return g.apply(name, kind, shape, inputs...)
}

// Hinge returns each pixel's structured hinge loss, as one plane. The scores are negated min-marginals, and losses holds
// the task's loss of each label. The label of least loss is the true one, and the best labelling that has it must beat
// each other label's by the difference of their losses:
//
//	max over l of (scores(l) + losses(l)) - (scores(truth) + losses(truth))
//
// A pixel's loss needs no other pixel's truth, so sparse truth is a matter of weighing the result.
func (g *Graph) Hinge(scores, losses *gorgonia.Node) *gorgonia.Node {
	augmented := g.Add(scores, losses)
	worst, _ := g.Top(augmented, 1)
	_, truth := g.Top(g.Affine(g.Detach(losses), -1, 0), 1)
	return g.Subtract(worst, g.Take(augmented, truth))
}
