package ibyl

import (
	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/crfkernel"
	"github.com/liftcrf/liftcrf/internal/parallel"
)

// nodesPerTile is the share of a coarse scale that one thread takes at a time.
const nodesPerTile = 2048

// pruning is the memory of a pruned model and of making it.
type pruning struct {
	tiles  []tile
	counts []int32 // of the labels that each coarse node keeps
	active crf.Active
	unary  []float32
}

// A tile holds, node after node, the labels that are kept and then each child's unaries for them.
type tile struct {
	labels []int32
	unary  []float32
}

// prune returns the finer model with A^(s-1)(i, l) = f^(s)(z^(s)(g(i), l)), until the next call.
// A node's current label always survives, so no list is empty. Every label is judged afresh at each scale:
// an object too thin to show at one scale can come back at the next.
func (p *pruning) prune(z *featureMap, f *classifiers) *crf.Model {
	p.tiles, p.counts = buffer.Resize(p.tiles, z.Model.Nodes/nodesPerTile+1), buffer.Resize(p.counts, z.Model.Nodes)
	parallel.Tiles(z.Model.Nodes, nodesPerTile, func(from, to int) {
		t, scorer := &p.tiles[from/nodesPerTile], z.newScorer()
		labels, unary := t.labels[:0], t.unary[:0]
		for i := from; i < to; i++ {
			scores, first := scorer.score(i, f.of(z.strong[i])), len(labels)
			scores[z.Labelling[i]] = 0
			labels = crfkernel.Keep(labels, scores)
			p.counts[i] = int32(len(labels) - first)
			for _, child := range z.childrenOf(i) { // scoring has just brought them into the cache
				costs := z.Finer.Unary[int(child)*len(scores):]
				for _, label := range labels[first:] {
					unary = append(unary, costs[label])
				}
			}
		}
		t.labels, t.unary = labels, unary
	})

	start := buffer.Resize(p.active.Start, z.Finer.Nodes+1)
	for i, parent := range z.Partition.Cluster {
		start[i+1] = start[i] + int64(p.counts[parent])
	}
	size := int(start[z.Finer.Nodes])
	p.active, p.unary = crf.Active{Start: start, Labels: buffer.Resize(p.active.Labels, size)}, buffer.Resize(p.unary, size)
	parallel.Tiles(z.Model.Nodes, nodesPerTile, func(from, to int) {
		t := p.tiles[from/nodesPerTile]
		for i := from; i < to; i++ {
			kept := t.labels[:p.counts[i]]
			for _, child := range z.childrenOf(i) {
				labels, unary := p.active.Labels[start[child]:], p.unary[start[child]:]
				for k, label := range kept {
					labels[k], unary[k] = label, t.unary[k]
				}
				t.unary = t.unary[len(kept):]
			}
			t.labels = t.labels[len(kept):]
		}
	})
	pruned := *z.Finer
	pruned.Active, pruned.Unary = &p.active, p.unary
	return &pruned
}
