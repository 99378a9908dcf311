package stereo

import (
	"context"
	"fmt"
	"image"
	"math"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/ibyl"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/trainer"
)

// A Task is the [trainer.PairwiseTask] of stereo. Its items are pairs, its samples crops, and its scores bad3.
type Task struct {
	// Predictor holds the model to train, and validates it.
	Predictor *Predictor

	Crop         Size
	Margin       Margin
	Augmentation dataset.Augmentation

	Training, Validation []*dataset.Entry
	Cache                *dataset.Cache // may be nil

	// Validated, if not nil, sees each validation pair with its prediction, and how many were scored before it.
	Validated func(index int, pair *dataset.Pair, prediction *Prediction) error
}

// Network implements [trainer.Task].
func (t *Task) Network() *nn.Network { return t.Predictor.Model.Network }

// Items implements [trainer.Task].
func (t *Task) Items() int { return len(t.Training) }

// usualLabels is the range of disparities of a strided model's sample, unless its truth needs more or the model has less.
// A step's time grows with the labels, and few crops need them all.
const usualLabels = 128

// A namedCrop is a crop with the words that lead a user to it.
type namedCrop struct {
	*dataset.Crop
	name string
}

// draw returns an augmented crop of a training pair.
func (t *Task) draw(item int, seed uint64) (namedCrop, error) {
	model, entry, augmentation := t.Predictor.Model, t.Training[item], t.Augmentation
	labels := model.Labels
	if model.stride() > 1 {
		labels = min(labels, usualLabels)
	}
	pair, err := t.Cache.Read(entry)
	if err != nil {
		return namedCrop{}, err
	}
	size := t.Crop.Within(pair.Left.Width, pair.Left.Height)
	if entry.Draw != nil { // a new scene needs no new geometry
		pair = entry.Draw(size.Width, size.Height, labels, seed)
		augmentation.Mirror, augmentation.Warp, augmentation.Paste = 0, 0, 0
	}
	draw := augmentation.Crop
	if model.stride() > 1 {
		draw = augmentation.Window
	}
	crop := draw(pair, size.Width, size.Height, labels, seed)
	return namedCrop{crop, fmt.Sprintf("%s at (%d, %d)", pair.Name, crop.X, crop.Y)}, nil
}

// Sample implements [trainer.Task]. Truth beyond the model's labels counts as unknown.
func (t *Task) Sample(item int, seed uint64) (*trainer.Sample, error) {
	drawn, err := t.draw(item, seed)
	if err != nil {
		return nil, err
	}
	model, crop := t.Predictor.Model, drawn.Crop
	cells, margin := model.cells(crop), t.Margin.inLabels(model.stride())
	edges, outputs, err := model.edges(context.Background(), cells)
	if err != nil {
		return nil, err
	}
	sample := &trainer.Sample{
		Name:  drawn.name,
		Input: model.input(crop),
		Loss:  func(node int, margins []float32) { margin.fill(margins, float64(cells.Truth.Pix[node])) },

		MarginScale: t.Margin.Scale,
		Model:       func(unaries []float32) *crf.Model { return model.Pairwise.model(cells, unaries, edges) },
		PairwiseGradient: func(truth, solution crf.Labelling) ([]float32, error) {
			return model.pairwiseGradient(cells, edges, outputs, truth, solution)
		},
	}
	if crop.Truth != nil && model.stride() > 1 {
		const step = 32 // keeps the sizes of graphs few
		_, greatest, _ := crop.Truth.Range()
		needed := max(usualLabels, (int(min(greatest, MaxLabels))/step+1)*step+model.stride()-1)
		sample.Input.Labels = min(sample.Input.Labels, needed/model.stride())
	}
	if crop.Truth != nil {
		sample.Truth, sample.Target = nearestLabels(cells.Truth, sample.Input.Labels), splitTruth(crop, sample.Input.Labels, model.stride())
	}
	return sample, nil
}

func withinLabels(d float32, labels int) bool { return d >= 0 && d <= float32(labels-1) }

// nearestLabels returns stage 2's truth.
func nearestLabels(truth *disparity.Map, labels int) crf.Labelling {
	nearest := make(crf.Labelling, len(truth.Pix))
	for i, d := range truth.Pix {
		if nearest[i] = trainer.Unknown; withinLabels(d, labels) {
			nearest[i] = int32(math.Round(float64(d)))
		}
	}
	return nearest
}

// splitTruth returns stage 1's: each pixel's truth, split between its two nearest labels. A cell at a depth edge so has two modes.
// Without a stride it leaves out pixels whose match lies outside the right image, since no feature could find it.
func splitTruth(crop *dataset.Crop, labels, stride int) (split []nn.Entry) {
	width := ceil(crop.Width, stride)
	var known []float32
	for i := range width * ceil(crop.Height, stride) {
		known = truthIn(known[:0], crop.Truth, i%width, i/width, stride)
		for _, d := range known {
			if !withinLabels(d, labels) || stride == 1 && d > float32(crop.X+i%width) {
				continue
			}
			below := int32(d)
			above := d - float32(below)
			split = append(split, nn.Entry{Pixel: int32(i), Label: below, Value: 1 - above})
			if above > 0 {
				split = append(split, nn.Entry{Pixel: int32(i), Label: below + 1, Value: above})
			}
		}
	}
	return split
}

// Validate implements [trainer.Task].
func (t *Task) Validate(ctx context.Context) (*trainer.Score, error) {
	var network, withCRF disparity.Score
	var items []float64
	for _, entry := range t.Validation {
		pair, err := t.Cache.Read(entry)
		if err != nil {
			return nil, err
		}
		if pair.Truth == nil {
			continue
		}
		prediction, err := t.Predictor.Predict(ctx, pair)
		if err == nil && t.Validated != nil {
			err = t.Validated(len(items), pair, prediction)
		}
		if err != nil {
			return nil, err
		}
		before, _ := disparity.Compare(prediction.Network, pair.Truth) // Predict has checked the sizes
		after, _ := disparity.Compare(prediction.Disparity, pair.Truth)
		network.Add(before)
		withCRF.Add(after)
		if after.Pixels > 0 {
			items = append(items, float64(after.Bad(3)))
		}
	}
	if withCRF.Pixels == 0 {
		return nil, nil
	}
	return &trainer.Score{Network: float64(network.Bad(3)), CRF: float64(withCRF.Bad(3)), Items: items}, nil
}

// FitPruner gives the model a pruner for prediction, fitted on crops from a few training pairs.
// The one that training uses would not do, since it has seen only loss-augmented unaries.
func (t *Task) FitPruner(ctx context.Context, base crf.Solver, lambda float64) error {
	const width, height = 512, 128
	model := t.Predictor.Model
	pairs := 4 * model.stride() * model.stride() // about as many nodes with any stride
	var models []*crf.Model
	for k := range min(pairs, len(t.Training)) {
		pair, err := t.Cache.Read(t.Training[k*len(t.Training)/min(pairs, len(t.Training))])
		if err != nil {
			return err
		}
		crop := pair.RandomCrop(width, height, model.Labels, uint64(k))
		m, err := model.crfOf(ctx, model.crop(pair, image.Rect(crop.X, crop.Y, crop.X+crop.Width, crop.Y+crop.Height)), nil)
		if err != nil {
			return err
		}
		models = append(models, m)
	}
	var err error
	model.Pruner, err = ibyl.Fit(ctx, models, base, ibyl.Options{Lambda: lambda})
	return err
}
