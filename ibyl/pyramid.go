package ibyl

import (
	"context"
	"fmt"
	"math"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/parallel"
)

const (
	defaultScales = 5
	nodesPerTile  = 1024
)

// A pyramid is the poster's sequence of models M^(s), from the ground at 0 to the coarsest.
type pyramid struct {
	scales []*scale
	custom Custom
}

type scale struct {
	Scale
	Active *crf.Active // the pruning matrix A^(s); nil keeps all labels
}

func newPyramid(m *crf.Model, scales int, custom Custom) (*pyramid, error) {
	p := &pyramid{scales: []*scale{{Scale: Scale{Model: m}}}, custom: custom}
	for len(p.scales) < scales {
		groups := custom.group(m)
		coarse, err := crf.Coarsen(m, groups)
		if err != nil {
			return nil, fmt.Errorf("ibyl: grouping the nodes of scale %d: %w", len(p.scales)-1, err)
		}
		p.scales = append(p.scales, &scale{Scale: Scale{Model: coarse, Finer: m, Partition: groups}})
		m = coarse
	}
	return p, nil
}

// descend is the poster's algorithm: solve a scale, prune the next, and start it from the solution.
// If it is cancelled, it grounds the labelling that it has.
func (p *pyramid) descend(ctx context.Context, base crf.Solver, pruner *Pruner) (crf.Result, error) {
	var start crf.Labelling
	var work int64
	for s := len(p.scales) - 1; ; s-- {
		here := p.scales[s]
		m := here.Model
		if here.Active != nil {
			m = m.Restrict(here.Active)
		}
		result, err := base.Solve(ctx, m, start)
		if err != nil && result.Status != crf.Cancelled {
			return crf.Result{}, err
		}
		work += result.Work + int64(len(here.Model.Unary)) // coarsening reads each scale once
		here.Labelling = result.Labelling
		if s == 0 || err != nil {
			return p.ground(s, result, work), err
		}
		if pruner != nil {
			p.scales[s-1].Active = prune(newFeatureMap(here, p.custom), pruner.stored.Scales[s-1])
		}
		start = here.Partition.Ground(result.Labelling)
	}
}

// ground turns the result at scale s into one for the ground model.
func (p *pyramid) ground(s int, result crf.Result, work int64) crf.Result {
	if s > 0 {
		for ; s > 0; s-- {
			result.Labelling = p.scales[s].Partition.Ground(result.Labelling)
		}
		result.Energy = p.scales[0].Model.Energy(result.Labelling)
	}
	result.LowerBound, result.Work = math.Inf(-1), work
	return result
}

// prune returns A^(s-1)(i, l) = f^(s)(z^(s)(g(i), l)), for the labels that are still active at scale s.
// A node's current label always survives, so no list is empty.
func prune(z *featureMap, f classifiers) *crf.Active {
	kept := make([][]int32, z.Model.Nodes)
	parallel.Tiles(z.Model.Nodes, nodesPerTile, func(from, to int) {
		scorer := z.newScorer()
		labels := make([]int32, 0, 4*(to-from))
		for i := from; i < to; i++ {
			first, candidates := len(labels), z.candidates(i)
			for k, score := range scorer.score(i, candidates, f.of(z.discontinuous(i))) {
				if score >= 0 || candidates[k] == z.Labelling[i] {
					labels = append(labels, candidates[k])
				}
			}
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
