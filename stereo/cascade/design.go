// Package cascade is a network that solves three learned CRFs, from coarse cells to fine ones.
//
// The first CRF has cells of 8x8 pixels and every disparity. At each finer scale a classifier keeps a few labels for each cell,
// and only those are scored. The network gives each CRF its unaries and the costs of its edges, and a structured hinge on the
// min-marginals trains both. All of that is one graph of ops, from the images and the truth to the loss.
package cascade

import (
	"fmt"

	"gorgonia.org/gorgonia"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/stereo/internal/initial"
)

// Design is the cascade's network, and is registered as "cascade".
type Design struct {
	Width int `json:"width"` // the channels at half the image's size; the other layers have multiples of that

	// FixedEdges gives every edge the same costs, as a control. The network then learns only the unaries.
	FixedEdges bool `json:"fixed_edges"`
}

func init() { nn.Register[Design]("cascade") }

// The inputs beside the two images. Those that are maps come with a weight for each pixel, which is 0 where they are unknown.
const (
	truthInput  = "truth"
	hintsInput  = "hints"
	weightInput = "weight" // one number, the factor on all edges' costs
	marginInput = "margin" // one number, the hinge's margin for each label of error
	reachInput  = "reach"  // one number, the error in labels from which the margin stays the same
)

// The heads beside nn.Loss and nn.Scores. The first three have the left image's size.
const (
	disparityHead  = "disparity"
	unaryHead      = "unary" // the disparities before the last CRF
	confidenceHead = "confidence"
	costsHead      = "costs"  // those of the coarsest CRF's edges
	labelsHead     = "labels" // the active ones of the last scale
)

// A scale is the settings of one CRF. Its labels lie as many pixels apart as its cells are wide.
type scale struct {
	cell     int
	keep     int     // labels that stay active; 0 for all
	channels int     // of its guide, in units of the design's width
	peak     float32 // labels nearer than this to the best one count as the same surface

	// The values at which learned ones start.
	match, sharpness float32 // factors on the cosines, and on the min-marginals
	slope, limit     float32 // an edge's cost for each label of a jump, and its cap

	share float32 // of its terms in the loss
}

// The sides of the cells, in pixels.
const coarsest, middle, finest = 8, 4, 2

var scales = []scale{
	{cell: coarsest, channels: 2, peak: 1.5, match: 12, sharpness: 0.15, slope: 1.2, limit: 4, share: 0.5},
	{cell: middle, keep: 12, channels: 2, peak: 1.5, match: 7, sharpness: 0.15, slope: 0.8, limit: 4, share: 1},
	{cell: finest, keep: 8, channels: 1, peak: 2.5, match: 5, sharpness: 0.3, slope: 0.5, limit: 2, share: 0.7},
}

// A depth is how much of the cascade a level runs.
type depth struct {
	scales       int
	unpruned     bool
	noCRF        bool
	crossEntropy bool // is the only loss on the scores
}

// levels are those that the cascade solves itself. As in any model, blocks2 and blocks4 count cells of the ground CRF.
var levels = map[string]depth{
	"blocks4":       {scales: 1},
	"blocks2":       {scales: 2},
	"ground":        {scales: 3},
	"unpruned":      {scales: 3, unpruned: true},
	"unary":         {scales: 3, noCRF: true},
	"cross-entropy": {scales: 3, noCRF: true, crossEntropy: true},
}

type node = *gorgonia.Node

// A builder is the graph of one level.
type builder struct {
	*nn.Graph
	Design
	depth
	height, width int // of the images, before they are padded
}

// Build implements [nn.Design]. The input's labels are those of the coarsest scale.
func (d Design) Build(g *nn.Graph) {
	const widest = 256
	if d.Width < 1 || d.Width > widest {
		panic(fmt.Errorf("the cascade's width is %d, and must be from 1 to %d", d.Width, widest))
	}
	b := builder{Graph: g, Design: d, depth: levels["ground"]}
	size := b.picture(nn.Left).Shape()
	b.height, b.width = size[0], size[1]
	if own, found := levels[g.Level()]; found {
		b.depth = own
	}
	left, right := b.features(nn.Left), b.features(nn.Right)
	var solved []solution
	for i, s := range scales[:b.scales] {
		var from start
		switch {
		case i == 0:
			from = start{labels: b.allLabels(s, left[i])}
		case b.unpruned:
			from = b.inherit(s, solved[i-1], left[i])
		default:
			from = b.prune(s, solved[i-1])
		}
		solved = append(solved, b.solve(s, from, left[i], right[i]))
	}
	result := b.readOut(solved[len(solved)-1])
	g.Head(nn.Scores, g.Transpose(solved[0].unaries))
	g.Head(costsHead, solved[0].costs)
	g.Head(labelsHead, solved[len(solved)-1].labels)
	if g.Has(truthInput) {
		g.Head(nn.Loss, b.loss(solved, result))
	}
}

// paddedColumns divides the width of a padded image. Each scale then has whole cells, and the finer ones whole vectors of them.
const paddedColumns = 64

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

// padded adds rows and columns to an input, by [nn.Graph.Extend] or [nn.Graph.Window].
func (b builder) padded(x node, extend func(x node, axis, from, to int) node) node {
	return extend(extend(x, 0, 0, roundUp(b.height, coarsest)), 1, 0, roundUp(b.width, paddedColumns))
}

// picture returns one of the two images. A grey pair may come with one channel.
func (b builder) picture(name string) node {
	if b.Grey() {
		return b.Image(name, 1)
	}
	return b.Image(name, dataset.Channels)
}

// features returns an image's at each scale of the level, from a U-Net.
func (b builder) features(image string) (features []node) {
	first := nn.Conv{Channels: b.Width, Kernel: 4, Stride: 2, Activation: nn.Tanh, Start: initial.Cosines}
	down := []node{b.Conv("down2", b.Extend(b.padded(b.picture(image), b.Extend), 2, 0, dataset.Channels), first)}
	for i, step := range halvings {
		name := fmt.Sprint("down", 4<<i)
		down = append(down, b.mix(name+".b", b.conv(name+".a", down[i], step.channels*b.Width, step.kernel, 2)))
	}
	x := down[len(down)-1]
	for i := len(down) - 2; len(features) < b.scales; i-- {
		name := fmt.Sprint("up", 2<<i)
		x = b.mix(name+".b", b.AddUpsampled(down[i], b.conv(name+".a", x, down[i].Shape()[2], 1, 1), nn.Nearest, 2))
		features = append(features, x)
	}
	return features
}

// halvings lead to the features at a quarter of the image's size, at an eighth and at a sixteenth. Their channels are in units of
// the design's width. Their kernels are even, which keeps cells centred. The last only gives context, so a small one will do.
var halvings = []struct{ channels, kernel int }{{2, 4}, {4, 4}, {6, 2}}

func (b builder) conv(name string, x node, channels, kernel, stride int) node {
	return b.Conv(name, x, nn.Conv{Channels: channels, Kernel: kernel, Stride: stride, Activation: nn.ReLU})
}

// mix is a convolution of 3x3 that keeps its channels.
func (b builder) mix(name string, x node) node {
	channels := x.Shape()[2]
	return b.Conv(name, x, nn.Conv{Channels: channels, Kernel: 3, Activation: nn.ReLU, Start: initial.NearIdentity(channels, 1)})
}

// outputs returns planes that the features give each cell. They start as zeros.
func (b builder) outputs(name string, features node, planes int) node {
	return b.Transpose(b.Conv(name, features, nn.Conv{Channels: planes, Kernel: 1, Start: nn.Constant(0)}))
}
