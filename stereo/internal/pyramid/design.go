package pyramid

import (
	"errors"
	"fmt"
	"math/rand/v2"

	"gorgonia.org/gorgonia"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/stereo/internal/initial"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// Design is the network of the preset "pyramid", and is registered under that name. Its cells have 2x2 pixels.
//
// A U-Net gives both images features at half their size, and their correlation scores each label. A second U-Net, in 3D,
// aggregates those scores at an eighth of the size, guided by the left image. Its result is added to them.
// No layer depends on the size of the images or on the number of labels.
type Design struct {
	Features    []int `json:"features"`    // channels at a half of the image's size, at a quarter, and so on; at least four
	Aggregation []int `json:"aggregation"` // channels at an eighth, at a sixteenth, and so on
}

func init() { nn.Register[Design]("pyramid") }

// Kind implements [kind.Design]. Rows beyond its reach matter very little.
func (Design) Kind() kind.Kind {
	const stride, reach = 2, 110
	return New(stride, reach)
}

// pooling is how many of the scores' cells and labels make one position of the aggregated volume, along each axis.
const pooling = 4

// Build implements [nn.Design].
func (p Design) Build(g *nn.Graph) {
	if len(p.Features) < 4 || len(p.Aggregation) < 1 || max(len(p.Features), len(p.Aggregation)) > 8 {
		panic(errors.New("the pyramid needs channels for 4 to 8 sizes of features, and for 1 to 8 sizes of aggregation"))
	}
	left, context := p.features(g, nn.Left)
	right, _ := p.features(g, nn.Right)
	scores := g.Correlate(left, right, g.Labels(), g.Outside())
	g.Auxiliary(scores, 0.3) // or the aggregation would take over, and the features would learn little
	g.Head(nn.Scores, g.AddUpsampled(scores, p.aggregate(g, g.PoolScores(scores, pooling), context), nn.Linear, pooling))
}

// features returns an image's at half its size, and those at an eighth, which know the surroundings.
// Its layers end in tanh, since with ReLU and no normalisation most of their units stop firing.
func (p Design) features(g *nn.Graph, image string) (features, context *gorgonia.Node) {
	x := g.Conv("features.down0", g.Image(image, dataset.Channels), nn.Conv{Channels: p.Features[0], Kernel: 4, Stride: 2, Activation: nn.Tanh, Start: initial.Cosines})
	skips := gorgonia.Nodes{keepChannels(g, "features.skip0", x, nn.Tanh, 1)}
	for i := 1; i < len(p.Features); i++ {
		x = halve(g, fmt.Sprint("features.down", i), skips[i-1], p.Features[i], nn.Tanh)
		skips = append(skips, keepChannels(g, fmt.Sprint("features.skip", i), x, nn.Tanh, 1))
	}
	x = skips[len(skips)-1]
	for i := len(skips) - 2; i > 0; i-- {
		x = keepChannels(g, fmt.Sprint("features.join", i), join(g, fmt.Sprint("features.up", i), skips[i], x), nn.Tanh, 1)
		if i == 2 {
			context = x
		}
	}
	return keepChannels(g, "features.out", join(g, "features.up0", skips[0], x), nn.None, 0.7), context
}

// aggregate turns the pooled scores into a term to add to each label's score, at the same reduced size.
func (p Design) aggregate(g *nn.Graph, pooled, context *gorgonia.Node) *gorgonia.Node {
	scales := g.Parameter("aggregation.scale", func(values []float32, _ *rand.Rand) {
		for i := range values {
			values[i] = [...]float32{0.15, 4}[i/pooling] // brings scores and probabilities to about one size
		}
	}, 1, 1, 1, 2*pooling)
	x := g.Conv("aggregation.in", g.Multiply(pooled, scales), nn.Conv{Channels: p.Aggregation[0], Kernel: 1, Activation: nn.ReLU})
	skips := gorgonia.Nodes{keepChannels(g, "aggregation.skip0", gate(g, "aggregation.gate0", x, context), nn.ReLU, 1)}
	for i := 1; i < len(p.Aggregation); i++ {
		x = halve(g, fmt.Sprint("aggregation.down", i), skips[i-1], p.Aggregation[i], nn.ReLU)
		skips = append(skips, keepChannels(g, fmt.Sprint("aggregation.skip", i), x, nn.ReLU, 1))
	}
	x = skips[len(skips)-1]
	for i := len(skips) - 2; i >= 0; i-- {
		if x = join(g, fmt.Sprint("aggregation.up", i), skips[i], x); i == 0 {
			x = gate(g, "aggregation.gate1", x, context)
		}
		x = keepChannels(g, fmt.Sprint("aggregation.join", i), x, nn.ReLU, 1)
	}
	x = g.Conv("aggregation.out", x, nn.Conv{Channels: pooling, Kernel: 1})
	shape := x.Shape()
	if x = gorgonia.Must(gorgonia.Reshape(x, []int{shape[0], shape[1], shape[2] * pooling})); g.Labels()%pooling != 0 {
		x = g.Window(x, 2, 0, g.Labels())
	}
	return x
}

func channelsOf(x *gorgonia.Node) int { return x.Shape()[x.Dims()-1] }

func halve(g *nn.Graph, name string, x *gorgonia.Node, channels int, a nn.Activation) *gorgonia.Node {
	return g.Conv(name, x, nn.Conv{Channels: channels, Kernel: 3, Stride: 2, Activation: a})
}

// join adds what a smaller map has found to a larger one. At first that is little.
func join(g *nn.Graph, name string, large, small *gorgonia.Node) *gorgonia.Node {
	return g.AddUpsampled(large, g.Conv(name, small, nn.Conv{Channels: channelsOf(large), Kernel: 1, Start: nn.Uniform(0.08)}), nn.Nearest, 2)
}

// gate multiplies each channel of a volume by a factor that the image's features give each pixel (Bangunharcana et al., 2021).
func gate(g *nn.Graph, name string, volume, context *gorgonia.Node) *gorgonia.Node {
	shape := volume.Shape()
	factors := g.Conv(name, context, nn.Conv{Channels: shape[3], Kernel: 1, Activation: nn.Tanh, Start: nn.Uniform(0.05)})
	factors = g.Add(factors, g.Parameter(name+".offset", nn.Constant(1), 1, 1, shape[3]))
	return g.Multiply(volume, gorgonia.Must(gorgonia.Reshape(factors, []int{shape[0], shape[1], 1, shape[3]})))
}

// keepChannels is a convolution of kernel 3 that starts near gain times the identity.
func keepChannels(g *nn.Graph, name string, x *gorgonia.Node, a nn.Activation, gain float64) *gorgonia.Node {
	return g.Conv(name, x, nn.Conv{Channels: channelsOf(x), Kernel: 3, Activation: a, Start: initial.NearIdentity(channelsOf(x), gain)})
}
