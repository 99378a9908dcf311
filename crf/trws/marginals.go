package trws

import (
	"context"
	"slices"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/internal/buffer"
)

// MinMarginals is Solve that also estimates, for each label of each node, how much higher the least energy would be if
// the node had to take that label. They run parallel to m.Unary, and each node's least is 0. A node's second least is a
// confidence that knows its neighbours. They are exact on a chain, and on any other graph they are the sums over the
// node's chains. A label that a hard constraint rules out has at least that constraint's cost.
// They take one more pass, and are nil after an error.
func (s *Solver) MinMarginals(ctx context.Context, m *crf.Model, start crf.Labelling) (crf.Result, []float32, error) {
	var marginals []float32
	var soft *crf.Model // m with penalties for its hard costs, if it has any
	result, err := s.guarded(ctx, m, start, func(ctx context.Context, given *crf.Model, start crf.Labelling) (crf.Result, error) {
		soft = given
		defer s.dense.release()
		s.dense.mayCompact = false
		result, err := s.run(ctx, &s.dense, soft, start)
		if err == nil {
			marginals = s.dense.beliefs(marginals)
		}
		return result, err
	})
	if err != nil {
		return result, nil, err
	}
	switch {
	case soft == m:
	case isChain(m):
		chainMarginals(m, marginals)
	default:
		restoreHardCosts(m, soft, marginals)
	}
	return result, marginals, nil
}

// beliefs makes a forward pass, and returns each node's belief as the pass reaches it, counted from its least value.
// Only at that moment do all of the node's messages point to it.
func (d *dense) beliefs(memory []float32) []float32 {
	out := *d.model
	out.Unary = buffer.Resize(memory, len(out.Unary))
	for i := range out.Nodes {
		labels, belief := out.Node(i)
		_, costs := d.model.Node(i)
		copy(belief, costs)
		for _, arc := range d.Arcs[d.Start[2*i]:d.Start[2*i+2]] {
			message := d.Message(arc, d.Labels)
			for k, label := range labels {
				belief[k] += message[label]
			}
		}
		least := slices.Min(belief)
		for k := range belief {
			belief[k] -= least
		}
		d.visit(pass{}, 0, i, i+1, 0)
	}
	return out.Unary
}
