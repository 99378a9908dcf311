package stereo

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/parallel"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// bothViews predicts the left view of a pair, and then on its own the right view, which it returns mirrored.
// Both keep to the labels and have no unknown pixel, since they stand in for the truth of the pair as training takes it.
func (p *Predictor) bothViews(ctx context.Context, pair *dataset.Pair) (left, right *disparity.Map, err error) {
	j, err := p.job()
	if err := errors.Join(err, pair.Check()); err != nil {
		return nil, nil, err
	}
	var maps [2]*disparity.Map
	for k, view := range []*dataset.Pair{pair, pair.Mirrored()} {
		prediction, err := j.Kind.Predict(ctx, j, view)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", pair.Name, err)
		}
		maps[k] = prediction.Disparity
	}
	return maps[0], maps[1], nil
}

// Disagreement measures a predictor without truth. It is the percentage of pixels whose match, in a prediction of the right view,
// has a disparity that differs by more than a pixel. Hidden pixels count too, so it is never 0 in a real scene.
func (p *Predictor) Disagreement(ctx context.Context, pair *dataset.Pair) (disparity.Figure, error) {
	left, right, err := p.bothViews(ctx, pair)
	if err != nil {
		return 0, err
	}
	width := left.Width
	ofMatch := disparity.New(width, left.Height)
	for i, d := range left.Pix {
		if x := i % width; d <= float32(x) {
			ofMatch.Pix[i] = right.Pix[i-x+width-1-min(int(float32(x)-d+0.5), width-1)]
		}
	}
	score, err := disparity.Compare(left, ofMatch)
	return score.Bad(1), err
}

// A variation is how [Predictor.Consensus] changes a prediction: by the pair's size, and by a factor on the pairwise weight.
type variation struct{ zoom, stiffness float64 }

// ensemble returns the model's variations. A network that has learnt its own CRFs only gets worse with stiffer ones.
func (m *Model) ensemble() []variation {
	if _, ok := m.kind().(kind.Explicit); ok {
		return []variation{{math.Sqrt2 / 2, 1}, {1, 1}, {1, 3}, {math.Sqrt2, 3}}
	}
	return []variation{{math.Sqrt2 / 2, 1}, {1, 1}, {math.Sqrt2, 1}}
}

// Consensus returns disparities that can stand in for a pair's truth. They are the median of predictions of both views
// at three sizes. That takes seven to twelve times as long as one, and has fewer errors.
//
// Every pixel gets a disparity. A network that learns only from those that it is sure of gets worse at the others.
func (p *Predictor) Consensus(ctx context.Context, pair *dataset.Pair) (*disparity.Map, error) {
	var maps []*disparity.Map
	varied := *p
	for _, e := range p.Model.ensemble() {
		zoomed := func(labels int) int { return min(int(math.Ceil(e.zoom*float64(labels))), kind.MaxLabels) }
		model := *p.Model
		model.Labels = zoomed(model.Labels)
		varied.Model, varied.Labels, varied.Pairwise.Weight = &model, zoomed(p.Labels), e.stiffness*p.Pairwise.Weight
		left, right, err := varied.bothViews(ctx, pair.Zoomed(e.zoom))
		if err != nil {
			return nil, err
		}
		left, right = unzoomed(left, pair, e.zoom), unzoomed(right, pair, e.zoom).Mirrored()
		for i, d := range right.Pix {
			if !disparity.Known(d) { // the right camera does not see this pixel
				right.Pix[i] = left.Pix[i]
			}
		}
		maps = append(maps, left, right)
	}
	return median(maps), nil
}

// unzoomed returns the disparities of a zoomed pair at the pair's own size.
func unzoomed(zoomed *disparity.Map, pair *dataset.Pair, zoom float64) *disparity.Map {
	m := disparity.New(pair.Left.Width, pair.Left.Height)
	nearest := func(position, size int) int { return min(int((float64(position)+0.5)*zoom), size-1) }
	for i := range m.Pix {
		m.Pix[i] = zoomed.Pix[nearest(i/m.Width, zoomed.Height)*zoomed.Width+nearest(i%m.Width, zoomed.Width)] / float32(zoom)
	}
	return m
}

// median gives each pixel the mean of its disparities that lie within one of their median. Of two middle values it takes
// the nearer surface, since reflections and thin objects both lead to one that is too far.
func median(maps []*disparity.Map) *disparity.Map {
	m := disparity.New(maps[0].Width, maps[0].Height)
	parallel.Tiles(len(m.Pix), 1<<12, func(from, to int) {
		values := make([]float32, len(maps))
		for i := from; i < to; i++ {
			for k, other := range maps {
				values[k] = other.Pix[i]
			}
			slices.Sort(values)
			var sum, count float32
			for _, d := range values {
				if gap := d - values[len(values)/2]; gap*gap <= 1 {
					sum, count = sum+d, count+1
				}
			}
			m.Pix[i] = sum / count
		}
	})
	return m
}
