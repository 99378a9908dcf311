package nn

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/liftcrf/liftcrf/nn/internal/op"
)

// The names of an [Input]'s two images, of the head that scores the labels, and of the one that [Network.Minimise] takes.
const (
	Left   = "left"
	Right  = "right"
	Scores = "scores"
	Loss   = "loss"
)

// A Graph is a Gorgonia graph that a [Design] is building, for inputs of one size. Its methods are the layers.
//
// Nodes hold float32, with the channels last: an image is height x width x channels, and a volume has one more axis
// before its channels. Stock Gorgonia ops may be applied to any node, and their results given to any layer.
//
// A layer that is used wrongly panics, as gorgonia.Must does. The [Network] returns that as an error.
type Graph struct {
	network     *Network
	expressions *gorgonia.ExprGraph
	in          *Input // nil while the parameters are being declared
	margins     [2]int // rows at the top and at the bottom of the images that get no scores

	images, parameters, heads map[string]*gorgonia.Node
	correlations              map[*gorgonia.Node]correlation
	auxiliaries               []auxiliary
	ops                       int // so far, to give each a name of its own
}

// A network learns its parameters' names and shapes by building one graph, for images of this side and so many labels.
const exampleSide, exampleLabels = 64, 64

// build runs the design on a new graph.
func (n *Network) build(in *Input, margins [2]int) (g *Graph, err error) {
	defer recoverAs(&err)
	g = &Graph{
		network: n, expressions: gorgonia.NewGraph(), in: in, margins: margins,
		images: map[string]*gorgonia.Node{}, parameters: map[string]*gorgonia.Node{}, heads: map[string]*gorgonia.Node{},
		correlations: map[*gorgonia.Node]correlation{},
	}
	n.design.Build(g)
	return g, nil
}

// recoverAs turns a panic into an error. Gorgonia reports many faults by panicking.
func recoverAs(err *error) {
	switch cause := recover().(type) {
	case nil:
	case runtime.Error: // a bug in a design, an op or a loss, which only the stack shows
		*err = fmt.Errorf("%w\n%s", cause, debug.Stack())
	case error:
		*err = cause
	default:
		*err = fmt.Errorf("nn: %v", cause)
	}
}

// Has reports whether the input has an image of that name. It is true while [NewNetwork] finds the parameters.
func (g *Graph) Has(name string) bool { return g.in == nil || g.in.image(name).given() }

// Grey reports whether the input's left image has one channel.
func (g *Graph) Grey() bool { return g.input().Left.Channels == 1 }

// Labels returns the input's number of labels. No parameter's shape may depend on it.
func (g *Graph) Labels() int { return g.input().Labels }

// FirstLabel returns the value for which the input's label 0 stands.
func (g *Graph) FirstLabel() int { return g.input().FirstLabel }

// Outside returns how many columns at the start of the right image lie beyond its edge.
func (g *Graph) Outside() int { return g.input().Outside }

// Level returns the input's level. It is empty while [NewNetwork] finds the parameters.
func (g *Graph) Level() string { return g.input().Level }

func (g *Graph) input() *Input {
	if g.in == nil {
		return &Input{Labels: exampleLabels}
	}
	return g.in
}

// Image returns the input's image of a name: [Left], [Right], or a key of [Input.Others].
func (g *Graph) Image(name string, channels int) *gorgonia.Node {
	im := Image{Width: exampleSide, Height: exampleSide, Channels: channels}
	if g.in != nil {
		im = g.in.image(name)
	}
	if !g.Has(name) {
		panic(fmt.Errorf("nn: the network takes an image %q, which the input lacks", name))
	} else if im.Channels != channels {
		panic(fmt.Errorf("nn: the %s image has %d channels, but the network takes %d", name, im.Channels, channels))
	}
	if g.images[name] == nil {
		g.images[name] = g.variable("image "+name, im.Height, im.Width, channels)
	}
	return g.images[name]
}

// Head makes a node one of the network's outputs. The head [Scores] is height x width x labels, and its softmax gives
// the CRF's unaries. It may be smaller than the images.
func (g *Graph) Head(name string, x *gorgonia.Node) {
	if shapeOf(x); g.heads[name] != nil {
		panic(fmt.Errorf("nn: there are two heads called %q", name))
	}
	g.heads[name] = x
}

// An auxiliary is further scores for cross-entropy.
type auxiliary struct {
	scores *gorgonia.Node
	weight float32
}

// Auxiliary makes [Network.CrossEntropy] add weight times the loss of some further scores, which have the shape of the
// head [Scores]. That trains the early layers directly. Nothing else computes them.
func (g *Graph) Auxiliary(scores *gorgonia.Node, weight float32) {
	g.auxiliaries = append(g.auxiliaries, auxiliary{scores, weight})
}

// An Initialiser writes a parameter's first values.
type Initialiser func(values []float32, random *rand.Rand)

// Uniform draws each value from -bound to bound.
func Uniform(bound float64) Initialiser {
	return func(values []float32, random *rand.Rand) {
		for i := range values {
			values[i] = float32(bound) * (2*random.Float32() - 1)
		}
	}
}

// Constant gives each value the same number.
func Constant(value float32) Initialiser {
	return func(values []float32, _ *rand.Rand) {
		for i := range values {
			values[i] = value
		}
	}
}

// Parameter returns the learned array of a name. Calls with the same name share it, as a Siamese network's two branches do.
func (g *Graph) Parameter(name string, start Initialiser, shape ...int) *gorgonia.Node {
	n := g.network
	if _, known := n.index[name]; !known && g.in == nil {
		n.declare(name, start, shape)
	}
	i, known := n.index[name]
	if !known {
		panic(fmt.Errorf("nn: the parameter %s exists only for some inputs", name))
	} else if !slices.Equal(n.parameters[i].Shape, shape) {
		panic(fmt.Errorf("nn: the parameter %s has the shape %v, and is used as %v", name, n.parameters[i].Shape, shape))
	}
	if g.parameters[name] == nil {
		g.parameters[name] = g.variable("parameter "+name, shape...)
	}
	return g.parameters[name]
}

func (g *Graph) variable(name string, shape ...int) *gorgonia.Node {
	return gorgonia.NewTensor(g.expressions, gorgonia.Float32, len(shape), gorgonia.WithName(name), gorgonia.WithShape(shape...))
}

// isArray reports whether a node holds float32 and has axes. Stock ops can also give scalars, and other types.
func isArray(x *gorgonia.Node) bool { return len(x.Shape()) > 0 && x.Dtype() == gorgonia.Float32 }

// shapeOf returns a copy of the shape of a layer's input.
func shapeOf(x *gorgonia.Node) []int {
	if x == nil || !isArray(x) {
		panic(fmt.Errorf("nn: a layer takes arrays of float32, and was given %v", x))
	}
	return x.Shape()
}

// spatialShapeOf is shapeOf for a layer that takes an image or a volume.
func spatialShapeOf(x *gorgonia.Node) []int {
	shape := shapeOf(x)
	if len(shape) != 3 && len(shape) != 4 {
		panic(fmt.Errorf("nn: the shape %v is neither an image's nor a volume's", shape))
	}
	return shape
}

func sizeOf(shape []int) int { return op.Format{Shape: shape}.Size() }
