package lift

import (
	"context"
	"errors"
	"fmt"

	"github.com/liftcrf/liftcrf/crf"
)

// Blocks runs Base on the model in which each square of Side x Side pixels shares one label. These clusters do not
// depend on the unaries, so noisy ones do not break them up, and the lifted model is a grid again.
type Blocks struct {
	Base crf.Solver
	Side int // a power of two
}

// Clusters returns the squares. Those at the right and the bottom may be cut off.
func (b *Blocks) Clusters(m *crf.Model) crf.Partition {
	image := m.Image()
	columns, rows := (image.Width+b.Side-1)/b.Side, (image.Height+b.Side-1)/b.Side
	p := crf.Partition{Cluster: make([]int32, image.Width*image.Height), Clusters: columns * rows}
	for i := range p.Cluster {
		p.Cluster[i] = int32(i/image.Width/b.Side*columns + i%image.Width/b.Side)
	}
	return p
}

// FixedClusters reports that the clusters do not depend on the costs, so two solves of one image share them.
func (b *Blocks) FixedClusters() bool { return true }

// Unwrap returns Base.
func (b *Blocks) Unwrap() crf.Solver { return b.Base }

// Terms returns the terms that Base takes.
func (b *Blocks) Terms() crf.Terms { return crf.TermsOf(b.Base) }

// Solve implements [crf.Solver] as [Solver.Solve] does, for a model whose nodes are pixels.
func (b *Blocks) Solve(ctx context.Context, m *crf.Model, start crf.Labelling) (crf.Result, error) {
	switch {
	case b.Side < 1 || b.Side&(b.Side-1) != 0:
		return crf.Result{}, fmt.Errorf("lift: the side of a block must be a power of two, and is %d", b.Side)
	case b.Side == 1:
		return b.Base.Solve(ctx, m, start)
	case m.Image() == (crf.Grid{}):
		return crf.Result{}, errors.New("lift: blocks need a CRF whose nodes are the pixels of an image")
	}
	halving := Solver{ // crf.Coarsen is quickest for blocks of 2x2
		Base:      &Blocks{Base: b.Base, Side: b.Side / 2},
		Partition: func(m *crf.Model) crf.Partition { return m.Image().Blocks() },
	}
	result, err := halving.Solve(ctx, m, start)
	result.Work = max(result.Work-int64(len(m.Unary)), 0) // clustering took no pass over the unaries
	return result, err
}
