// Package vote corrects a disparity map by a learned vote among the disparities around each pixel.
//
// Matching fails where a surface shows something else, as a car's window does, and a CRF smooths thin objects away.
// The right disparity is then nearly always at hand, a little way off or among the matching network's own best labels.
// A second network, which sees the image and the shape of the map, weighs those candidates for each cell of 4x4 pixels.
// It only chooses among disparities that were found, so it works with any number of labels.
package vote

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/parallel"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// Evidence is what matching has found out about an image. Its maps have the image's size, and no unknown pixels.
type Evidence struct {
	Image nn.Image // red, green and blue, normalised

	Disparity, Confidence *disparity.Map // the estimate to correct
	Best, BestConfidence  *disparity.Map // the matching network's own estimate, before the CRF
}

// NewEvidence returns that of a prediction whose further maps are Best and BestConfidence.
func NewEvidence(pair *dataset.Pair, p *kind.Prediction) Evidence {
	left := nn.Image{Width: pair.Left.Width, Height: pair.Left.Height, Channels: colours, Pix: pair.Whole(1).Left}
	return Evidence{Image: left, Disparity: p.Disparity, Confidence: p.Confidence, Best: p.Further[0], BestConfidence: p.Further[1]}
}

const colours = 3

func (e Evidence) check() error {
	fits := e.Image.Channels == colours && len(e.Image.Pix) == e.Image.Width*e.Image.Height*colours
	for _, m := range []*disparity.Map{e.Disparity, e.Confidence, e.Best, e.BestConfidence} {
		fits = fits && m != nil && m.Width == e.Image.Width && m.Height == e.Image.Height
	}
	if !fits {
		return errors.New("vote: the evidence needs an image of three channels, and four maps of its size")
	}
	return nil
}

// A Voter weighs the candidates. Like its network, it serves one goroutine at a time.
type Voter struct{ network *nn.Network }

// New returns a voter that leaves maps nearly as they are until a [Task] has trained it.
func New(seed uint64) (*Voter, error) {
	const channels, ownBias = 48, 4
	a := nn.Architecture{Inputs: features}
	for _, dilation := range []int{1, 2, 4, 8, 16, 8, 4, 2, 1} {
		a.Layers = append(a.Layers, nn.Layer{Kernel: 3, Channels: channels, Dilation: dilation, Activation: nn.ReLU})
	}
	a.Layers = append(a.Layers, nn.Layer{Kernel: 1, Channels: candidates, Dilation: 1, Activation: nn.None})
	network, err := nn.New(a, seed)
	if err != nil {
		return nil, err
	}
	network.StartNearIdentity()
	weights := network.Weights()
	last := weights[len(weights)-(channels+1)*candidates:]
	clear(last)
	last[channels*candidates+ownDisparity] = ownBias
	return &Voter{network}, network.SetWeights(weights)
}

// Part names a voter's network among a model's parts.
const Part = "voter"

// Of returns a model's voter, or nil if it has none.
func Of(m *kind.Model) (*Voter, error) {
	network := m.Networks[Part]
	if network == nil {
		return nil, nil
	}
	if a, _ := network.Design().(nn.Architecture); a.Inputs != features || a.Layers[len(a.Layers)-1].Channels != candidates {
		return nil, fmt.Errorf("vote: the network must turn %d features into %d scores", features, candidates)
	}
	return &Voter{network}, nil
}

// Network returns the voter's network, which is all that it needs stored.
func (v *Voter) Network() *nn.Network { return v.network }

// Vote returns the corrected map.
func (v *Voter) Vote(ctx context.Context, e Evidence) (*disparity.Map, error) {
	if err := e.check(); err != nil {
		return nil, err
	}
	g := newGrid(e)
	heads, err := v.network.Heads(ctx, nn.Input{Left: g.features})
	if err != nil {
		return nil, err
	}
	scores, corrected := heads[nn.Scores].Data, disparity.New(e.Image.Width, e.Image.Height)
	parallel.For(g.height, func(_, y int) {
		var shared, all []candidate
		for x := range g.width {
			weights := softmax(scores[(y*g.width+x)*candidates:])
			shared = shared[:0]
			for k, d := range g.shared(x, y) {
				shared = insert(shared, candidate{d, weights[k]})
			}
			for i := range g.pixels(x, y) {
				all = insert(append(all[:0], shared...), candidate{e.Disparity.Pix[i], weights[ownDisparity]})
				all = insert(all, candidate{e.Best.Pix[i], weights[ownBest]})
				corrected.Pix[i] = combine(all)
			}
		}
	})
	return corrected, nil
}

// softmax returns the candidates' weights, which sum to one.
func softmax(scores []float32) (weights [candidates]float32) {
	top, sum := slices.Max(scores[:candidates]), float32(0)
	for k := range weights {
		weights[k] = float32(math.Exp(float64(scores[k] - top)))
		sum += weights[k]
	}
	for k := range weights {
		weights[k] /= sum
	}
	return weights
}

type candidate struct{ disparity, weight float32 }

// insert adds a candidate to those that are sorted by disparity. Similar ones merge, which keeps the list short.
func insert(sorted []candidate, b candidate) []candidate {
	const like, negligible = 1, 1e-3
	place := 0
	for place < len(sorted) && sorted[place].disparity <= b.disparity-like {
		place++
	}
	switch {
	case b.weight < negligible:
	case place == len(sorted) || sorted[place].disparity >= b.disparity+like:
		return slices.Insert(sorted, place, b)
	default:
		merged := &sorted[place]
		merged.weight += b.weight
		merged.disparity += (b.disparity - merged.disparity) * b.weight / merged.weight
	}
	return sorted
}

// combine finds the surface by the weighted median of sorted candidates, and returns the weighted mean of those on it.
func combine(sorted []candidate) float32 {
	const surface = 4 // pixels of disparity
	var median, below float32
	for _, b := range sorted {
		if median, below = b.disparity, below+b.weight; below >= 0.5 {
			break
		}
	}
	var sum, weight float32
	for _, b := range sorted {
		if off := b.disparity - median; off*off < surface*surface {
			sum, weight = sum+b.weight*off, weight+b.weight
		}
	}
	return median + sum/weight
}
