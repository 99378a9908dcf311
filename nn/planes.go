package nn

import (
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/liftcrf/liftcrf/nn/internal/op"
)

// The layers of this file work on planes: arrays of height x count x width, such as a score for each label of each pixel.
// Neighbouring pixels then lie side by side, so a sum or a maximum over a few labels fills whole vectors.

// planesOf returns the shape of the first of some planes, which must all have one height and width.
func planesOf(first *gorgonia.Node, others ...*gorgonia.Node) []int {
	shape := shapeOf(first)
	for _, x := range append(others, first) {
		if own := x.Shape(); len(shape) != 3 || len(own) != 3 || own[0] != shape[0] || own[2] != shape[2] {
			panic(fmt.Errorf("nn: %v and %v are not planes of one height and width", shape, own))
		}
	}
	return shape
}

// Transpose turns an image, which is height x width x channels, into planes, which are height x channels x width, and back.
func (g *Graph) Transpose(x *gorgonia.Node) *gorgonia.Node {
	s := planesOf(x)
	if s[1] == 1 || s[2] == 1 {
		return g.Reshape(x, s[0], s[2], s[1])
	}
	return g.apply("transpose", op.Transpose{}, []int{s[0], s[2], s[1]}, x)
}

// Stack returns the planes of each of its inputs in turn.
func (g *Graph) Stack(planes ...*gorgonia.Node) *gorgonia.Node {
	planesOf(planes[0], planes...)
	return g.concat(1, planes)
}

// Shuffle turns 4n planes into n of twice the height and width. The first n give the top left pixel of each square of 2x2,
// the next n the top right one, and the others those below.
func (g *Graph) Shuffle(x *gorgonia.Node) *gorgonia.Node {
	s := planesOf(x)
	if s[1]%4 != 0 {
		panic(fmt.Errorf("nn: cannot shuffle %d planes, which is no multiple of 4", s[1]))
	}
	return g.apply("shuffle", op.Shuffle{}, []int{2 * s[0], s[1] / 4, 2 * s[2]}, x)
}

// Unshuffle undoes [Graph.Shuffle].
func (g *Graph) Unshuffle(x *gorgonia.Node) *gorgonia.Node {
	s := planesOf(x)
	if s[0]%2 != 0 || s[2]%2 != 0 {
		panic(fmt.Errorf("nn: cannot unshuffle planes of %dx%d, which is not even", s[2], s[0]))
	}
	return g.apply("unshuffle", op.Shuffle{Inverse: true}, []int{s[0] / 2, 4 * s[1], s[2] / 2}, x)
}

// Count returns so many planes of x's height and width, which hold first, first+1 and so on.
func (g *Graph) Count(x *gorgonia.Node, first, count int) *gorgonia.Node {
	s := planesOf(x)
	return g.apply("count", op.Count{First: first}, []int{s[0], max(count, 1), s[2]}, x)
}

// LogSoftmax turns each pixel's scores into the logarithms of probabilities.
func (g *Graph) LogSoftmax(scores *gorgonia.Node) *gorgonia.Node {
	return g.apply("log softmax", op.LogSoftmax{}, planesOf(scores), scores)
}

// Top returns each pixel's k greatest numbers in falling order, and the planes that they come from, for [Graph.Take].
// Of equal numbers the earlier comes first. With fewer than k planes it returns them all.
func (g *Graph) Top(x *gorgonia.Node, k int) (greatest, places *gorgonia.Node) {
	shape := resized(x, 1, k)
	shape[1] = min(k, planesOf(x)[1])
	outputs := g.applyAll("top", op.Top{}, []op.Format{{Shape: shape, Type: op.Float32}, {Shape: shape, Type: op.Int32}}, x)
	return outputs[0], outputs[1]
}

// Take returns each pixel's numbers from the planes that [Graph.Top] has found in an array of x's shape.
func (g *Graph) Take(x, places *gorgonia.Node) *gorgonia.Node {
	if formatOf(places).Type != op.Int32 || !slices.Equal(children(children(places)[0])[0].Shape(), planesOf(x)) {
		panic(fmt.Errorf("nn: Take needs places that Top has found in an array of %v", shapeOf(x)))
	}
	return g.apply("take", op.Take{}, places.Shape(), x, places)
}

// Lookup finds the value of each wanted label, where each pixel has values for a list of labels of its own.
// It interpolates between labels that are less than 1 apart, and sums over the 3x3 pixels around each:
//
//	out(y,q,x) = Σ stencil[v][u] · values(y+v-1, k, x+u-1) · max(0, 1 - |labels(y+v-1, k, x+u-1) - wanted(y,q,x)|)
//
// Only the values have a gradient.
func (g *Graph) Lookup(values, labels, wanted *gorgonia.Node, stencil [3][3]float32) *gorgonia.Node {
	if !slices.Equal(shapeOf(values), shapeOf(labels)) {
		panic(fmt.Errorf("nn: there are values of %v for labels of %v", shapeOf(values), shapeOf(labels)))
	}
	return g.apply("lookup", op.Lookup{Stencil: stencil}, planesOf(wanted, values), values, labels, wanted)
}

// CorrelateAt is [Graph.Correlate] for two images of one size, and only for the labels in some planes, which are whole numbers.
// The label d at x scores left(x)·right(x-d), or 0 outside the image.
func (g *Graph) CorrelateAt(left, right, labels *gorgonia.Node) *gorgonia.Node {
	l, s := shapeOf(left), planesOf(labels)
	if !slices.Equal(l, shapeOf(right)) || len(l) != 3 || l[0] != s[0] || l[1] != s[2] {
		panic(fmt.Errorf("nn: cannot correlate %v with %v at labels of %v", l, shapeOf(right), s))
	}
	return g.apply("correlation", op.CorrelateAt{}, s, left, right, labels)
}
