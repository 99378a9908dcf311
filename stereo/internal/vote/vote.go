// Package vote corrects a disparity map by a learned vote among the disparities around each pixel.
//
// Matching fails where a surface shows something else, as a car's window does, and a CRF smooths thin objects away.
// The right disparity is then nearly always at hand, a little way off or among the matching network's own best labels.
// A second network, which sees the image and the shape of the map, weighs those candidates for each cell of 4x4 pixels.
// It only chooses among disparities that were found, so it works with any number of labels.
//
// Only stored models have a vote: nothing fits a new one.
package vote

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/parallel"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// evidence is what matching has found out about an image. Its maps have the image's size, and no unknown pixels.
type evidence struct {
	image nn.Image // red, green and blue, normalised

	disparity, confidence *disparity.Map // the estimate to correct
	best, bestConfidence  *disparity.Map // the matching network's own estimate, before the CRF
}

const colours = 3

// Part names the vote's network among a model's parts.
const Part = "voter"

// NewNetwork returns the vote's network, for a file that holds only its weights.
func NewNetwork() (*nn.Network, error) {
	const channels = 48
	a := nn.Architecture{Inputs: features}
	for _, dilation := range []int{1, 2, 4, 8, 16, 8, 4, 2, 1} {
		a.Layers = append(a.Layers, nn.Layer{Kernel: 3, Channels: channels, Dilation: dilation, Activation: nn.ReLU})
	}
	a.Layers = append(a.Layers, nn.Layer{Kernel: 1, Channels: candidates, Dilation: 1, Activation: nn.None})
	return nn.New(a, 0)
}

// Check refuses a model whose vote has the wrong inputs or outputs.
func Check(m *kind.Model) error {
	network := m.Networks[Part]
	if network == nil {
		return nil
	}
	if a, _ := network.Design().(nn.Architecture); a.Inputs != features || a.Layers[len(a.Layers)-1].Channels != candidates {
		return fmt.Errorf("vote: the network must turn %d features into %d scores", features, candidates)
	}
	return nil
}

// Correct returns the disparities that a model's vote makes of a prediction.
// The prediction's further maps are the matching network's own estimate and its confidence.
func Correct(ctx context.Context, m *kind.Model, pair *dataset.Pair, p *kind.Prediction) (*disparity.Map, error) {
	if err := Check(m); err != nil {
		return nil, err
	}
	left := nn.Image{Width: pair.Left.Width, Height: pair.Left.Height, Channels: colours, Pix: pair.Crop(pair.Left.Bounds(), 1).Left}
	return correct(ctx, m.Networks[Part], evidence{left, p.Disparity, p.Confidence, p.Further[0], p.Further[1]})
}

func correct(ctx context.Context, network *nn.Network, e evidence) (*disparity.Map, error) {
	g := newGrid(e)
	heads, err := network.Heads(ctx, nn.Input{Left: g.features})
	if err != nil {
		return nil, err
	}
	scores, corrected := heads[nn.Scores].Data, disparity.New(e.image.Width, e.image.Height)
	parallel.For(g.height, func(_, y int) {
		var shared, all []candidate
		for x := range g.width {
			weights := softmax(scores[(y*g.width+x)*candidates:])
			shared = shared[:0]
			for k, d := range g.shared(x, y) {
				shared = insert(shared, candidate{d, weights[k]})
			}
			for i := range g.pixels(x, y) {
				all = insert(append(all[:0], shared...), candidate{e.disparity.Pix[i], weights[ownDisparity]})
				all = insert(all, candidate{e.best.Pix[i], weights[ownBest]})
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
