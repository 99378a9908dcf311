package nn

import (
	"fmt"

	"gorgonia.org/gorgonia"

	"github.com/liftcrf/liftcrf/nn/internal/op"
)

// A correlation is how some scores come from the features of two images, or of one.
type correlation struct {
	kind   op.Correlate
	inputs gorgonia.Nodes
}

// Correlate returns the dot products of two images' features, as height x width x labels. With e the difference of
// their widths, label d at x scores left(x)·right(x+e-d), or 0 where x+e-d < outside.
//
// The head [Scores], [Graph.PoolScores] and [Graph.AddUpsampled] work from the features, so if the result serves only those,
// it is never stored.
func (g *Graph) Correlate(left, right *gorgonia.Node, labels, outside int) *gorgonia.Node {
	l, r := shapeOf(left), shapeOf(right)
	if len(l) != 3 || len(r) != 3 || l[0] != r[0] || l[1] > r[1] || l[2] != r[2] || outside < 0 {
		panic(fmt.Errorf("nn: cannot correlate %v with %v, of which %d columns are outside: the right image must be as high as the left, "+
			"at least as wide, and have as many channels", l, r, outside))
	}
	return g.scoresOf(correlation{op.Correlate{Paired: true, Labels: labels, Outside: outside}, gorgonia.Nodes{left, right}})
}

// scoresOf returns the node of a correlation's scores. Layers that can work without them look up the correlation instead.
func (g *Graph) scoresOf(of correlation) *gorgonia.Node {
	left := of.inputs[0].Shape()
	scores := g.apply("correlation", of.kind, []int{left[0], left[1], of.kind.Labels}, of.inputs...)
	g.correlations[scores] = of
	return scores
}

// PoolScores turns scores of height x width x labels into a volume that is smaller by a factor along each of those axes.
// A position stands for factor labels in a cell of factor x factor pixels. Its channels are those labels' mean scores over
// the cell, and then their mean probabilities under a softmax. Labels beyond the last have zeros.
func (g *Graph) PoolScores(scores *gorgonia.Node, factor int) *gorgonia.Node {
	of, shape := g.correlationOf(scores), resized(scores, 0, factor)
	for axis, size := range shape {
		shape[axis] = (size + factor - 1) / factor
	}
	return g.apply("pooled scores", op.PoolScores{Correlate: of.kind, Factor: factor}, append(shape, 2*factor), of.inputs...)
}

// correlationOf returns the correlation that some scores come from, or else one that reads them as they are.
func (g *Graph) correlationOf(scores *gorgonia.Node) correlation {
	if c, ok := g.correlations[scores]; ok {
		return c
	}
	shape := shapeOf(scores)
	if len(shape) != 3 {
		panic(fmt.Errorf("nn: scores must be height x width x labels, and not %v", shape))
	}
	return correlation{op.Correlate{Labels: shape[2]}, gorgonia.Nodes{scores}}
}
