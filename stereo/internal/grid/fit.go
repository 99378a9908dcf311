package grid

import (
	"context"
	"image"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/trws"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/ibyl"
	"github.com/liftcrf/liftcrf/stereo/internal/vote"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// prunerCrop is the size of the crops on which a pruner is fitted and tried.
var prunerCrop = image.Pt(512, 128)

// Fit gives the model a pruner, and the cheapest way of solving that does no harm.
// The pruner that training uses would not do, since it has seen only loss-augmented unaries.
func (k *Kind) Fit(ctx context.Context, t *kind.Training) error {
	m := t.Model
	// A vote has learnt the errors that remain with its model's pruner, and one fitted on a few new crops tends to be worse.
	if m.Networks[vote.Part] == nil || m.Pruner == nil || m.Pruner.Lambda() != t.Lambda {
		var problems []*crf.Model // about as many nodes with any stride
		err := k.eachCRF(ctx, t, t.Pairs, 4*k.stride*k.stride, func(problem *crf.Model, _ *disparity.Map) error {
			problems = append(problems, problem)
			return nil
		})
		if err == nil {
			m.Pruner, err = ibyl.Fit(ctx, problems, &trws.Solver{Iterations: thoroughIterations}, ibyl.Options{Lambda: t.Lambda})
		}
		if err != nil {
			return err
		}
	}
	return k.chooseSolving(ctx, t)
}

// eachCRF visits the CRFs of a crop from each of at most count pairs, with their cells' truth.
func (k *Kind) eachCRF(ctx context.Context, t *kind.Training, pairs []*dataset.Entry, count int, visit func(*crf.Model, *disparity.Map) error) error {
	m, count := k.on(t.Model, 0), min(count, len(pairs))
	for i := range count {
		pair, err := t.Cache.Read(pairs[i*len(pairs)/count])
		if err != nil {
			return err
		}
		at := dataset.Augmentation{}.Crop(pair, prunerCrop.X, prunerCrop.Y, m.labels, uint64(i))
		crop := pair.Crop(image.Rect(at.X, at.Y, at.X+at.Width, at.Y+at.Height), m.cropLabels())
		problem, err := m.crfOf(ctx, crop, nil)
		if err == nil {
			err = visit(problem, m.cells(crop).Truth)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
