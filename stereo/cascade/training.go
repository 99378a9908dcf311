package cascade

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/stereo/kind"
	"github.com/liftcrf/liftcrf/trainer"
)

// usualLabels is the range of disparities for which crops are augmented and scenes rendered.
const usualLabels = 128

// searchIn returns the range for a training crop: its whole width, or the model's labels if those reach further.
func searchIn(t *kind.Training, crop *dataset.Crop) search {
	return across(max(crop.Width, t.Model.Labels))
}

// A sample is a crop with what the network needs to learn from it.
type sample struct {
	*kind.Training
	crop   *dataset.Crop
	search search
	truth  nn.Image
}

func (*cascade) Sample(t *kind.Training, item int, seed uint64) (*trainer.Sample, error) {
	if t.Margin.Slack != 0 || t.Margin.Limit == 0 {
		return nil, errors.New("a cascade's margin has no slack, and needs a limit")
	}
	crop, name, err := t.Draw(item, seed, min(t.Model.Labels, usualLabels), dataset.Augmentation.Window)
	if err != nil || crop.Truth == nil {
		return &trainer.Sample{Name: name}, err
	}
	if t.Augmentation != (dataset.Augmentation{}) { // without any, a sample is its pair's own
		thinUnmatched(crop.Truth)
	}
	s := sample{Training: t, crop: crop, search: searchIn(t, crop)}
	_, _, known := crop.Truth.Range()
	s.truth = weighted(crop.Truth, disparity.Known, 1/float32(max(known, 1)))

	own, err := s.atCoarsestScale()
	if err == nil {
		own.Name, own.Within = name, s.within
	}
	return own, err
}

// thinUnmatched keeps a fifth of the truth whose match lies left of the crop. Such pixels have great errors,
// and are several times as common in a crop as in a whole image. Covered pixels, whose truth lies beyond any crop, all stay.
func thinUnmatched(truth *disparity.Map) {
	const oneIn = 5
	for i, d := range truth.Pix {
		if x, y := i%truth.Width, i/truth.Width; d > float32(x) && d < float32(truth.Width) && (x+2*y)%oneIn != 0 {
			truth.Pix[i] = float32(math.NaN())
		}
	}
}

// within implements [trainer.Sample.Within].
func (s sample) within(level string, marginScale float64) *trainer.Solved {
	own, found := levels[level]
	if !found {
		return nil
	}
	solved := &trainer.Solved{Input: input(s.crop, s.search, level, s.Model.Pairwise.Weight)}
	maps.Copy(solved.Input.Others, map[string]nn.Image{truthInput: s.truth, marginInput: number(marginScale), reachInput: number(s.Margin.Limit)})
	for i, scale := range scales[:own.scales] {
		const directions = 8 // in which a sweep passes messages
		all, cells := s.search.count*coarsest/scale.cell, s.crop.Width*s.crop.Height/(scale.cell*scale.cell)
		active, steps := all, 2*all
		if i > 0 && !own.unpruned {
			active, steps = scale.keep, scale.keep*scale.keep
		}
		if !own.noCRF {
			solved.Work += int64(directions * cells * steps)
		}
		if !own.crossEntropy {
			solved.Clusters, solved.ActiveRatio = cells, min(float64(active)/float64(all), 1)
		}
	}
	return solved
}

// atCoarsestScale returns the sample for any other level, or for a user's own objective. Those get the coarsest CRF
// as a [crf.Model], in which each edge has one weight. Its unaries are probabilities, as in any other model.
func (s sample) atCoarsestScale() (*trainer.Sample, error) {
	in := input(s.crop, s.search, "blocks4", 1)
	grid := crf.Grid{Width: roundUp(s.crop.Width, paddedColumns) / coarsest, Height: roundUp(s.crop.Height, coarsest) / coarsest}
	truth := s.cellTruth(grid)
	const inProbabilities = 0.1 // a cost or a margin beside such unaries, for each unit that it has beside scores
	margin := s.Margin
	margin.Scale *= inProbabilities
	own, err := margin.Sample(truth, s.search.count)
	if err != nil {
		return nil, err
	}
	own.Input, own.MarginScale = in, s.Margin.Scale
	for node, label := range own.Truth {
		if label != trainer.Unknown {
			own.Target = append(own.Target, nn.Entry{Pixel: int32(node), Label: label, Value: 1})
		}
	}
	var edges []crf.Edge
	own.Prepare = func(ctx context.Context) error {
		heads, err := s.Model.Network.Heads(ctx, in, costsHead)
		if err != nil {
			return err
		}
		edges = grid.Edges(func(from, to int) float32 {
			costs := heads[costsHead].Data[to/grid.Width*6*grid.Width+to%grid.Width:]
			if to == from+grid.Width {
				costs = costs[3*grid.Width:]
			}
			return inProbabilities * float32(s.Model.Pairwise.Weight) * (costs[0] + costs[grid.Width]) / 2
		})
		return nil
	}
	own.Model = func(unaries []float32) *crf.Model {
		distance := crf.DistanceFunc(s.search.count, func(a, b int) float32 { return min(float32(max(a-b, b-a)), scales[0].limit/scales[0].slope) })
		return &crf.Model{Nodes: len(truth), Grid: grid, Unary: unaries, Edges: edges, Distance: distance}
	}
	return own, nil
}

// cellTruth returns a disparity of each coarsest cell, as a label: that of its last pixel with truth.
func (s sample) cellTruth(grid crf.Grid) []float32 {
	truth := disparity.New(grid.Width, grid.Height).Pix
	for y := range s.crop.Height {
		for x, d := range s.crop.Truth.Pix[y*s.crop.Width:][:s.crop.Width] {
			if s.search.holds(d) {
				truth[y/coarsest*grid.Width+x/coarsest] = d/coarsest - float32(s.search.first)
			}
		}
	}
	return truth
}

// Tune searches for the factor on the edges' costs that gives the least error on training crops.
func (*cascade) Tune(ctx context.Context, t *kind.Training) (weight, temperature float64, err error) {
	const count = 32
	var variants []variant
	for _, weight := range []float64{0, 1.0 / 16, 1.0 / 8, 0.25, 0.5, 1, 2, 4, 8, 16} {
		variants = append(variants, variant{t.Model.Network, weight})
	}
	losses, err := meanErrors(ctx, t, count, variants...)
	if err != nil {
		return 0, 0, err
	}
	return variants[slices.Index(losses, slices.Min(losses))].weight, 0, nil
}
