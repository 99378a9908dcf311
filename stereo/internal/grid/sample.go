package grid

import (
	"context"
	"sync"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/stereo/kind"
	"github.com/liftcrf/liftcrf/trainer"
)

// usualLabels is the range of disparities of a sample with cells, unless its truth needs more or the model has less.
// A step's time grows with the labels, and few crops need them all.
const usualLabels = 128

// cut returns the labels of a training crop, and how it is taken.
func (k *Kind) cut(m *kind.Model) (labels int, cut kind.Cut) {
	if k.stride > 1 {
		return min(m.Labels, usualLabels), dataset.Augmentation.Window
	}
	return m.Labels, dataset.Augmentation.Crop
}

// FittingCrops is [kind.Training.FittingCrops] with the kind's geometry.
func (k *Kind) FittingCrops(t *kind.Training, count int) ([]*dataset.Crop, error) {
	labels, cut := k.cut(t.Model)
	return t.FittingCrops(count, labels, cut)
}

// Sample implements [kind.Kind]. Truth beyond the model's labels counts as unknown.
func (k *Kind) Sample(t *kind.Training, item int, seed uint64) (*trainer.Sample, error) {
	labels, cut := k.cut(t.Model)
	crop, name, err := t.Draw(item, seed, labels, cut)
	if err != nil {
		return nil, err
	}
	if crop.Truth == nil {
		crop.Truth = disparity.New(crop.Width, crop.Height)
	}
	m := k.on(t.Model, 0)
	cells, in := m.cells(crop), m.input(crop)
	if k.stride > 1 {
		const step = 32 // keeps the sizes of graphs few
		_, greatest, _ := crop.Truth.Range()
		needed := max(usualLabels, (int(min(greatest, kind.MaxLabels))/step+1)*step+k.stride-1)
		in.Labels = min(in.Labels, needed/k.stride)
	}
	stride := float64(k.stride)
	inLabels := kind.Margin{Scale: t.Margin.Scale * stride, Slack: t.Margin.Slack / stride, Limit: t.Margin.Limit / stride}
	sample, err := inLabels.Sample(cells.Truth.Pix, in.Labels)
	sample.Name, sample.Input, sample.MarginScale = name, in, t.Margin.Scale
	sample.Target = splitTruth(crop, in.Labels, k.stride)

	var outputs []float32
	edges := sync.OnceValue(func() []crf.Edge { return m.edges(cells, outputs) })
	sample.Prepare = func(ctx context.Context) (err error) {
		outputs, err = m.edgeOutputs(ctx, cells)
		return err
	}
	sample.Model = func(unaries []float32) *crf.Model { return term(m.Pairwise).model(cells, unaries, edges()) }
	sample.PairwiseGradient = func(truth, solution crf.Labelling) ([]float32, error) {
		return m.pairwiseGradient(cells, edges(), outputs, truth, solution)
	}
	return sample, err
}

func withinLabels(d float32, labels int) bool { return d >= 0 && d <= float32(labels-1) }

// splitTruth returns stage 1's: each pixel's truth, split between its two nearest labels. A cell at a depth edge so has two modes.
// Without a stride it leaves out pixels whose match lies outside the right image, since no feature could find it.
func splitTruth(crop *dataset.Crop, labels, stride int) (split []nn.Entry) {
	width := Ceil(crop.Width, stride)
	var known []float32
	for i := range width * Ceil(crop.Height, stride) {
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
