package stereo

import (
	"context"
	"errors"
	"fmt"
	"image"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/trws"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/crfkernel"
	"github.com/liftcrf/liftcrf/internal/parallel"
	"github.com/liftcrf/liftcrf/memory"
)

// A Predictor finds disparities. It keeps memory between pairs, so one goroutine uses it at a time.
type Predictor struct {
	Model *Model

	// Solver minimises the CRF's energy. If it is nil, each pixel takes the network's best label.
	Solver crf.Solver

	// Memory is the most that one CRF may take, in bytes; 0 means DefaultMemory.
	// A pair that needs more is solved in overlapping bands of rows.
	Memory int64

	// ProcessMemory, if not 0, is the most that the whole process may take while it predicts: the images, the networks,
	// the CRF and the maps. It makes the bands narrower. See [memory.Bytes.Enforce] for the garbage.
	ProcessMemory memory.Bytes

	// Subpixel moves each disparity towards the neighbouring label that the network finds more likely,
	// and then averages it with those nearby on the same surface.
	Subpixel bool

	// CrossCheck finds the right image's disparities too, and fills the pixels that it cannot see from the background.
	// Then doubtful pixels that stand out take the median of their surroundings.
	// A [Strided] model takes the right image's disparities from the same scores, at almost no cost.
	CrossCheck bool

	// Detail lets a [Strided] model's full-size CRF, if it has one, place the depth edges to the pixel.
	Detail bool

	// Vote lets the model's voter, if it has one, correct the result. It has learnt from maps with Subpixel and CrossCheck.
	Vote bool

	Scale Scale

	// ChooseLabels lets a [Strided] model take a first look at each pair, and use as many labels as that needs in place of its own.
	// With ChooseScale too, a small pair with few labels is also matched at [DoubleSize], and the two results are blended.
	ChooseLabels, ChooseScale bool

	unaries []float32
	band    dataset.Crop
}

// NewPredictor returns the predictor that validates during training: ten iterations of TRW-S with all labels, and
// nothing after them.
func NewPredictor(m *Model) *Predictor {
	return &Predictor{Model: m, Solver: &trws.Solver{Iterations: trws.ValidationIterations}}
}

// A Prediction holds maps of the left image's size.
type Prediction struct {
	Disparity *disparity.Map
	Network   *disparity.Map // each pixel's best label, before the CRF

	// Confidence is the network's probability that the disparity is right to within one label,
	// and 0 where the cross-check contradicts it, or that or the vote replaces it.
	Confidence *disparity.Map

	Labels int   // that were searched, in pixels of the pair
	Scale  Scale // at which that was done; the greater, if there were two

	best, bestConfidence *disparity.Map // Network between the labels, and its own confidence
}

// Predict returns the disparities of a pair. The pair's hints, if it has any, enter the CRF's unaries.
func (p *Predictor) Predict(ctx context.Context, pair *dataset.Pair) (*Prediction, error) {
	if !p.ChooseLabels || p.Model.stride() == 1 {
		return p.predict(ctx, pair)
	}
	if err := errors.Join(p.Model.Check(), pair.Check()); err != nil {
		return nil, err
	}
	return p.predictSuited(ctx, pair)
}

func (p *Predictor) predict(ctx context.Context, pair *dataset.Pair) (*Prediction, error) {
	votes := p.Vote && p.Model.Voter != nil
	prediction, scaled, err := p.match(ctx, pair, votes)
	if err == nil && votes {
		err = p.vote(ctx, prediction, scaled)
	}
	if err != nil {
		return nil, err
	}
	prediction = p.Scale.undo(prediction, pair.Left.Width, pair.Left.Height)
	prediction.Labels, prediction.Scale = p.Model.Labels, p.Scale
	return prediction, nil
}

// match returns the prediction before the vote, and the pair, both at the predictor's scale.
// With forVote, the prediction has the maps that only a vote needs.
func (p *Predictor) match(ctx context.Context, pair *dataset.Pair, forVote bool) (*Prediction, *dataset.Pair, error) {
	if err := errors.Join(p.Model.Check(), pair.Check()); err != nil {
		return nil, nil, err
	}
	size := Size{pair.Left.Width, pair.Left.Height}
	if err := p.CheckSize(size); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", pair.Name, err)
	}
	model, rows := *p.Model, p.bandRows(size)
	scaled := p.Scale.apply(pair)
	model.Labels = p.Scale.of(model.Labels)
	left, err := p.view(ctx, &model, scaled, p.hintCells(pair, false), rows, forVote)
	if err != nil {
		return nil, nil, err
	}
	if p.CrossCheck && model.stride() == 1 { // a strided model has checked its cells
		right, err := p.view(ctx, &model, scaled.Mirrored(), p.hintCells(pair, true), rows, false)
		if err != nil {
			return nil, nil, err
		}
		left.crossCheck(right.Disparity)
		left.replaceOutliers(model.Labels)
	}
	return left, scaled, nil
}

// view finds the disparities of a pair's left image, in bands that each contribute so many rows.
func (p *Predictor) view(ctx context.Context, model *Model, pair *dataset.Pair, hints *disparity.Map, rows int, forVote bool) (*Prediction, error) {
	width, height, overlap := pair.Left.Width, pair.Left.Height, p.overlap()
	whole := &Prediction{}
	for top := 0; top < height; top += rows {
		band := pair.CropReusing(p.band, image.Rect(0, top-overlap, width, top+rows+overlap), model.cropLabels())
		p.band = *band
		part, err := p.solve(ctx, model, band, hints, forVote)
		if err == nil && model.stride() > 1 {
			part, err = p.enlarge(ctx, model, band, part)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", pair.Name, err)
		}
		if rows >= height {
			whole = part
			break
		}
		for k, m := range whole.maps() {
			if own := *part.maps()[k]; own != nil {
				if *m == nil {
					*m = disparity.New(width, height)
				}
				copy((*m).Pix[top*width:min(top+rows, height)*width], own.Pix[(top-band.Y)*width:])
			}
		}
	}
	if p.Subpixel && model.stride() == 1 {
		whole.Disparity = smoothed(whole.Disparity)
	}
	return whole, nil
}

func (p *Prediction) maps() []**disparity.Map {
	return []**disparity.Map{&p.Disparity, &p.Network, &p.Confidence, &p.best, &p.bestConfidence}
}

// solve returns the solution of a crop's CRF, with a pixel for each node and with disparities in labels.
// The hints, which may be nil, are such a map of the crop's whole pair.
func (p *Predictor) solve(ctx context.Context, model *Model, crop *dataset.Crop, hints *disparity.Map, forVote bool) (*Prediction, error) {
	unaries, err := model.unaries(ctx, crop, p.unaries)
	if err != nil {
		return nil, err
	}
	p.unaries = unaries
	width, height := ceil(crop.Width, model.stride()), ceil(crop.Height, model.stride())
	if top := crop.Y / model.stride(); hints != nil {
		addHints(unaries, hints.Crop(image.Rect(0, top, width, top+height)), crop, model.stride())
	}
	var solution crf.Result
	if p.Solver != nil {
		m, err := model.crfAround(ctx, crop, unaries)
		if err != nil {
			return nil, err
		}
		if solution, err = p.Solver.Solve(ctx, m, nil); err != nil {
			return nil, err
		}
	}
	labels := len(unaries) / (width * height)
	blank := func() *disparity.Map {
		return &disparity.Map{Width: width, Height: height, Pix: make([]float32, width*height)}
	}
	prediction := &Prediction{Disparity: blank(), Network: blank(), Confidence: blank()}
	if forVote {
		prediction.best, prediction.bestConfidence = blank(), blank()
	}
	parallel.Tiles(width*height, 1<<12, func(from, to int) {
		for node := from; node < to; node++ {
			own := unaries[node*labels:][:labels]
			cheapest := int32(crfkernel.Argmin(own))
			label := cheapest
			if p.Solver != nil {
				label = solution.Labelling[node]
			}
			d, confidence := around(label, own)
			if !p.Subpixel {
				d = float32(label)
			}
			prediction.Disparity.Pix[node], prediction.Confidence.Pix[node], prediction.Network.Pix[node] = d, confidence, float32(cheapest)
			if forVote {
				prediction.best.Pix[node], prediction.bestConfidence.Pix[node] = around(cheapest, own)
			}
		}
	})
	return prediction, nil
}

// Warnings says what looks wrong with a prediction of a pair: that the labels do not reach all of its disparities.
// [dataset.Pair.Warnings] has the doubts that hold for any predictor.
func (p *Predictor) Warnings(pair *dataset.Pair, prediction *Prediction) []string {
	labels, scale := p.Model.Labels, p.Scale
	if prediction.Labels > 0 {
		labels, scale = prediction.Labels, prediction.Scale
	}
	if needed := pair.LabelsNeeded(); needed > labels {
		return []string{fmt.Sprintf("some corners match beyond the last label; try more --labels than %d, at least %d", labels, needed)}
	}
	last := (float32(ceil(scale.of(labels), p.Model.stride())) - 1.5) * float32(p.Model.stride()) * scale.step()
	if share := prediction.Disparity.ShareFrom(last); share > 2 {
		return []string{fmt.Sprintf("%v%% of the pixels are at the last label; try more --labels than %d", share, labels)}
	}
	return nil
}
