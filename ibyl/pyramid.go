package ibyl

import (
	"context"
	"fmt"
	"math"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/labelwise"
	"github.com/liftcrf/liftcrf/internal/parallel"
)

const (
	defaultScales = 5
	nodesPerTile  = 1024
)

// A pyramid is the poster's sequence of models M^(s), from the ground at 0 to the coarsest.
type pyramid struct {
	scales   []Scale
	custom   Custom
	distance labelwise.Distance
	z        featureMap

	active *crf.Active // the pruning matrix A^(s) of the scale in hand; nil keeps all labels
}

func newPyramid(m *crf.Model, scales int, custom Custom) (*pyramid, error) {
	p := &pyramid{scales: []Scale{{Model: m}}, custom: custom, distance: labelwise.NewDistance(m.Distance)}
	for len(p.scales) < scales {
		groups := custom.group(m)
		coarse, err := crf.Coarsen(m, groups)
		if err != nil {
			return nil, fmt.Errorf("ibyl: grouping the nodes of scale %d: %w", len(p.scales)-1, err)
		}
		p.scales = append(p.scales, Scale{Model: coarse, Finer: m, Partition: groups})
		m = coarse
	}
	return p, nil
}

// features returns the feature map of a solved scale, until the next call.
func (p *pyramid) features(s int) *featureMap {
	p.z.reset(&p.scales[s], &p.distance, p.custom)
	return &p.z
}

// descend is the poster's algorithm: solve a scale, prune the next, and start it from the solution.
// If it is cancelled, it grounds the labelling that it has.
func (p *pyramid) descend(ctx context.Context, base crf.Solver, pruner *Pruner) (crf.Result, error) {
	var start crf.Labelling
	var work int64
	for s := len(p.scales) - 1; ; s-- {
		scale := &p.scales[s]
		m := scale.Model
		if p.active != nil {
			m = m.Restrict(p.active)
		}
		result, err := base.Solve(ctx, m, start)
		if err != nil && result.Status != crf.Cancelled {
			return crf.Result{}, err
		}
		work += result.Work + 2*int64(len(scale.Model.Unary)) // one reading to coarsen, and one for the features
		scale.Labelling = result.Labelling
		if s == 0 || err != nil {
			return p.ground(s, result, work), err
		}
		if pruner != nil {
			p.active = prune(p.features(s), &pruner.stored.Scales[s-1])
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

// prune returns A^(s-1)(i, l) = f^(s)(z^(s)(g(i), l)). A node's current label always survives, so no list is empty.
// Every label is judged afresh at each scale: an object too thin to show at one scale can come back at the next.
func prune(z *featureMap, f *classifiers) *crf.Active {
	kept := make([][]int32, z.Model.Nodes)
	parallel.Tiles(z.Model.Nodes, nodesPerTile, func(from, to int) {
		scorer := z.newScorer()
		labels := make([]int32, 0, 6*(to-from))
		for i := from; i < to; i++ {
			scores, first := scorer.score(i, f.of(z.strong[i])), len(labels)
			scores[z.Labelling[i]] = 0
			labels = labelwise.Keep(labels, scores)
			kept[i] = labels[first:]
		}
	})

	parents := z.Partition.Cluster
	active := &crf.Active{Start: buffer.Resize[int64](nil, len(parents)+1)}
	for i, parent := range parents {
		active.Start[i+1] = active.Start[i] + int64(len(kept[parent]))
	}
	active.Labels = buffer.Resize(active.Labels, int(active.Start[len(parents)]))
	parallel.Tiles(len(parents), 8*nodesPerTile, func(from, to int) {
		for i := from; i < to; i++ {
			copy(active.Of(i), kept[parents[i]])
		}
	})
	return active
}
