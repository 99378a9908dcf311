package ibyl

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/crfkernel"
)

const defaultScales = 5

// A pyramid is the poster's sequence of models M^(s), from the ground at 0 to the coarsest.
// It keeps its memory from one model to the next.
type pyramid struct {
	scales []Scale
	custom Custom
	z      featureMap

	distance   crfkernel.Distance
	distanceOf []*crf.Distance

	pruning pruning
	active  *crf.Active // the pruning matrix A^(s) of the scale in hand; nil keeps all labels
}

// reset builds the pyramid over a model.
func (p *pyramid) reset(m *crf.Model, scales int, custom Custom) error {
	if distances := m.AllDistances(); !slices.Equal(p.distanceOf, distances) {
		p.distance, p.distanceOf = crfkernel.NewDistance(crfkernel.Lanes, distances...), slices.Clone(distances)
	}
	p.scales, p.custom, p.active = buffer.Resize(p.scales, scales), custom, nil
	p.scales[0].Model = m
	for s := 1; s < scales; s++ {
		scale := &p.scales[s]
		*scale = Scale{Model: cmp.Or(scale.Model, new(crf.Model)), Finer: m, Partition: custom.group(m)}
		if err := crf.CoarsenInto(scale.Model, m, scale.Partition); err != nil {
			return fmt.Errorf("ibyl: grouping the nodes of scale %d: %w", s-1, err)
		}
		m = scale.Model
	}
	return nil
}

// release lets go of the caller's model.
func (p *pyramid) release() { p.scales[0].Model, p.scales[1].Finer = nil, nil }

// features returns the feature map of a solved scale, until the next call.
func (p *pyramid) features(s int) *featureMap {
	p.z.reset(&p.scales[s], &p.distance, p.custom)
	return &p.z
}

// descend is the poster's algorithm: solve a scale, prune the next, and start it from the solution.
// If it is cancelled, it grounds the labelling that it has.
func (p *pyramid) descend(ctx context.Context, starter, base crf.Solver, pruner *Pruner) (crf.Result, error) {
	var start crf.Labelling
	var work int64
	for s, m := len(p.scales)-1, p.scales[len(p.scales)-1].Model; ; s-- {
		scale := &p.scales[s]
		result, err := cmp.Or(starter, base).Solve(ctx, m, start)
		if s == 0 && starter != nil && err == nil {
			work += result.Work
			result, err = base.Solve(ctx, m, result.Labelling)
		}
		if err != nil && result.Status != crf.Cancelled {
			return crf.Result{}, err
		}
		work += result.Work + 2*int64(len(scale.Model.Unary)) // one reading to coarsen, and one for the features
		scale.Labelling = result.Labelling
		if s == 0 || err != nil {
			return p.ground(s, result, work), err
		}
		if m = scale.Finer; pruner != nil {
			m = p.pruning.prune(p.features(s), &pruner.stored.Scales[s-1])
			p.active = m.Active
		}
		start = scale.Partition.Ground(result.Labelling)
	}
}

// ground turns the result at scale s into one for the ground model.
func (p *pyramid) ground(s int, result crf.Result, work int64) crf.Result {
	if s > 0 {
		for ; s > 0; s-- {
			result.Labelling = p.scales[s].Partition.Ground(result.Labelling)
		}
		result.Energy, p.active = p.scales[0].Model.Energy(result.Labelling), nil
	}
	result.LowerBound, result.Work = math.Inf(-1), work
	return result
}
