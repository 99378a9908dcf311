package crf

import (
	"context"
	"math"
	"slices"
)

// A cost is dear if it reaches hardFrom, and is more than the other terms could make up for. It need not be a hard
// constraint. A solver that looks at only some labellings, or moves one label at a time, can still end up paying it.

// stakes returns, for each node, the most that its edges and cliques can differ between two of its labels.
func (m *Model) stakes() []float64 {
	stakes := make([]float64, m.Nodes)
	for k, e := range m.Edges {
		d := m.EdgeDistance(k)
		stake := weigh(float64(e.Weight), d.largest-d.least)
		stakes[e.From] += stake
		stakes[e.To] += stake
	}
	for _, c := range m.Cliques {
		for _, i := range c.Nodes {
			stakes[i] += float64(c.Weight)
		}
	}
	return stakes
}

// dearLabels says for each label whether its cost is dear. It is nil if none is.
func (m *Model) dearLabels() (dear []bool) {
	if m.LabelCosts == nil {
		return nil
	}
	least, largest := slices.Min(m.LabelCosts), slices.Max(m.LabelCosts)
	if largest-least < hardFrom {
		return nil
	}
	soft, total := m.Soften(), float64(hardFrom)
	for i, stake := range soft.stakes() {
		_, costs := soft.Node(i)
		total += stake + float64(slices.Max(costs)-slices.Min(costs))
	}
	for _, cost := range m.LabelCosts {
		dear = append(dear, float64(cost-least) > total)
	}
	if !slices.Contains(dear, true) {
		return nil
	}
	return dear
}

// shunningDearLabels returns the model in which every node pays for a label of dear cost, or nil if there is no such label.
func (m *Model) shunningDearLabels() *Model {
	dear := m.dearLabels()
	if dear == nil {
		return nil
	}
	shunning := *m
	shunning.Unary, shunning.LabelCosts = slices.Clone(m.Unary), slices.Clone(m.LabelCosts)
	for i := range m.Nodes {
		labels, costs := shunning.Node(i)
		for k, label := range labels {
			if dear[label] && costs[k] < infinity {
				costs[k] = min(costs[k]+m.LabelCosts[label], math.MaxFloat32)
			}
		}
	}
	least := slices.Min(m.LabelCosts)
	for label := range dear {
		if dear[label] {
			shunning.LabelCosts[label] = least
		}
	}
	return &shunning
}

// startWithoutDearLabels returns the better of start and a labelling that takes a label of dear cost only where it must.
func (g Guard) startWithoutDearLabels(ctx context.Context, m *Model, start Labelling) (Labelling, error) {
	shunning := m.shunningDearLabels()
	if shunning == nil {
		return start, nil
	}
	result, err := g.Solve(ctx, shunning, start)
	if err != nil && result.Status != Cancelled { // the next solve reports that
		return nil, err
	}
	if start != nil && m.Energy(start) <= m.Energy(result.Labelling) {
		return start, nil
	}
	return result.Labelling, nil
}

// leaveDearUnaries moves each node that pays a dear unary to its cheapest label, and lets Base go on around those.
func (g Guard) leaveDearUnaries(ctx context.Context, m *Model, found Result) (Result, error) {
	var labelCost float64
	if m.LabelCosts != nil {
		labelCost = float64(slices.Max(m.LabelCosts))
	}
	mended, cheapest := slices.Clone(found.Labelling), m.Cheapest()
	for i, stake := range m.stakes() {
		paid, _ := m.Cost(i, mended[i])
		least, _ := m.Cost(i, cheapest[i])
		if float64(paid-least) > max(hardFrom, stake+labelCost) {
			mended[i] = cheapest[i]
		}
	}
	if slices.Equal(mended, found.Labelling) {
		return found, nil
	}
	result, err := g.Base.Solve(ctx, m.Restrict(m.aroundChanges(found.Labelling, mended)), mended)
	if err != nil && result.Status != Cancelled {
		return Result{}, err
	}
	found.Labelling, found.Energy = result.Labelling, m.Energy(result.Labelling)
	found.Iterations += result.Iterations
	found.Work += result.Work
	if err != nil {
		found.Status = Cancelled
	}
	return found, err
}
