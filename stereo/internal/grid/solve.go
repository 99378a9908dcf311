package grid

import (
	"cmp"
	"context"
	"fmt"
	"image"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/crfkernel"
	"github.com/liftcrf/liftcrf/internal/parallel"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// A model is a [kind.Model] with its geometry.
type model struct {
	*kind.Model
	stride, labels int // both in pixels
}

// on returns a model that searches so many disparities, or with 0 its own.
func (k *Kind) on(m *kind.Model, labels int) model {
	return model{m, k.stride, cmp.Or(labels, m.Labels)}
}

func (m model) cellLabels() int { return Ceil(m.labels, m.stride) }

// cropLabels returns the labels of a [dataset.Crop] that has as many columns of the right image as the network takes.
func (m model) cropLabels() int {
	if m.stride > 1 {
		return 1
	}
	return m.labels
}

func leftOf(crop *dataset.Crop) nn.Image {
	return nn.Image{Width: crop.Width, Height: crop.Height, Channels: dataset.Channels, Pix: crop.Left}
}

func (m model) input(crop *dataset.Crop) nn.Input {
	return nn.Input{
		Left:   leftOf(crop),
		Right:  nn.Image{Width: len(crop.Right) / crop.Height / dataset.Channels, Height: crop.Height, Channels: dataset.Channels, Pix: crop.Right},
		Labels: m.cellLabels(), Outside: crop.Outside, Temperature: m.Temperature,
	}
}

// unaries returns those of a crop, in dst's memory if there is enough.
func (m model) unaries(ctx context.Context, crop *dataset.Crop, dst []float32) ([]float32, error) {
	in := m.input(crop)
	unaries, err := m.Network.Unaries(ctx, in, dst)
	if width, height := Ceil(crop.Width, m.stride), Ceil(crop.Height, m.stride); err == nil && len(unaries) != width*height*in.Labels {
		return nil, fmt.Errorf("the network's head %q has %d pixels, and must have %dx%d", nn.Scores, len(unaries)/in.Labels, width, height)
	}
	return unaries, err
}

// crfOf returns the CRF of a crop, in the memory of unaries if there is enough.
func (m model) crfOf(ctx context.Context, crop *dataset.Crop, unaries []float32) (*crf.Model, error) {
	unaries, err := m.unaries(ctx, crop, unaries)
	if err != nil {
		return nil, err
	}
	return m.crfAround(ctx, crop, unaries)
}

func (m model) crfAround(ctx context.Context, crop *dataset.Crop, unaries []float32) (*crf.Model, error) {
	cells := m.cells(crop)
	outputs, err := m.edgeOutputs(ctx, cells)
	if err != nil {
		return nil, err
	}
	return term(m.Pairwise).model(cells, unaries, m.edges(cells, outputs)), nil
}

// InBands solves a view's CRF band by band. Each solution passes through enlarge, unless that is nil.
func (k *Kind) InBands(ctx context.Context, j *kind.Job, v kind.View, enlarge func(*dataset.Crop, *kind.Prediction) (*kind.Prediction, error)) (*kind.Prediction, error) {
	hints := v.Hints(k.stride)
	return v.InBands(func(band image.Rectangle) (*kind.Prediction, error) {
		crop := v.Pair.CropReusing(k.band, band, k.on(j.Model, v.Labels).cropLabels())
		k.band = *crop
		cells, err := k.Solve(ctx, j, crop, v.Labels, hints)
		if err != nil || enlarge == nil {
			return cells, err
		}
		return enlarge(crop, cells)
	})
}

// Solve returns the solution of a crop's CRF, with a pixel for each cell and with disparities in labels.
// The hints, which may be nil, are such a map of the crop's whole pair.
// For a vote, the further maps are the network's own sub-pixel disparities and their confidence.
func (k *Kind) Solve(ctx context.Context, j *kind.Job, crop *dataset.Crop, labels int, hints *disparity.Map) (*kind.Prediction, error) {
	m := k.on(j.Model, labels)
	unaries, err := m.unaries(ctx, crop, k.unaries)
	if err != nil {
		return nil, err
	}
	k.unaries, labels = unaries, m.cellLabels()
	width, height := Ceil(crop.Width, k.stride), Ceil(crop.Height, k.stride)
	if top := crop.Y / k.stride; hints != nil {
		addHints(unaries, hints.Crop(image.Rect(0, top, width, top+height)), crop, k.stride)
	}
	labelling, err := k.labelling(ctx, j, m, crop, unaries)
	if err != nil {
		return nil, err
	}
	blank := func() *disparity.Map {
		return &disparity.Map{Width: width, Height: height, Pix: make([]float32, width*height)}
	}
	p := &kind.Prediction{Disparity: blank(), Network: blank(), Confidence: blank()}
	if j.Vote {
		p.Further = []*disparity.Map{blank(), blank()}
	}
	parallel.Tiles(width*height, 1<<12, func(from, to int) {
		for node := from; node < to; node++ {
			own := unaries[node*labels:][:labels]
			cheapest := int32(crfkernel.Argmin(own))
			label := cheapest
			if labelling != nil {
				label = labelling[node]
			}
			d, confidence := around(label, own)
			if !j.Subpixel {
				d = float32(label)
			}
			p.Disparity.Pix[node], p.Confidence.Pix[node], p.Network.Pix[node] = d, confidence, float32(cheapest)
			if j.Vote {
				p.Further[0].Pix[node], p.Further[1].Pix[node] = around(cheapest, own)
			}
		}
	})
	return p, nil
}

// labelling returns nil at the level "unary", which needs no CRF.
func (k *Kind) labelling(ctx context.Context, j *kind.Job, m model, crop *dataset.Crop, unaries []float32) (_ crf.Labelling, err error) {
	if j.Level == "unary" {
		return nil, nil
	}
	if k.solver == nil || k.solving != j.Solving || k.pruner != m.Pruner {
		if k.solver, err = newSolver(j.Solving, j.Levels, m.Pruner); err != nil {
			return nil, err
		}
		k.solving, k.pruner = j.Solving, m.Pruner
	}
	problem, err := m.crfAround(ctx, crop, unaries)
	if err != nil {
		return nil, err
	}
	solution, err := k.solver.Solve(ctx, problem, nil)
	return solution.Labelling, err
}
