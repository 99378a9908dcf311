package crf

import (
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/parallel"
)

// People forbid a choice with +Inf or with a number such as 1e6. A number counts as such a hard constraint if it is at
// least hardFrom, and hardRatio times the largest term that smaller numbers make. Unaries and distances are counted
// from their least value, but for a node whose unaries alone are all that large. In a model whose ordinary terms reach hardFrom themselves, the ratio is largeRatio.
// A number from largeRatio up that is a model's only finite cost is hard too.
const (
	hardFrom   = 1 << 16
	hardRatio  = 100
	largeRatio = 1e6
)

// firstPenalty is what first stands in for a hard cost, as a multiple of the largest ordinary term.
const firstPenalty = 32

// constraints are a model's hard ones.
type constraints struct {
	*Model
	threshold float32 // the least unary, distance or weight that is hard
	ordinary  float64 // a term that costs more than this, above its least value, breaks a constraint

	hardUnaries bool
	offsets     bool // most nodes have no small unary
}

// Broken returns the number of hard constraints that x breaks: its terms that cost +Inf, or that have a factor of 65536
// or more which is also far above, at least 100 times, the model's largest ordinary term.
// A label counts too, if its own cost is that high, and more than all other terms could make up for.
// m and x must pass [Model.Check].
func (m *Model) Broken(x Labelling) (broken int) {
	if c := m.constraints(m.largestCost()); c != nil {
		broken, _ = c.broken(x)
	}
	for label, dear := range m.dearLabels() {
		if dear && slices.Contains(x, int32(label)) {
			broken++
		}
	}
	return broken
}

// Soften returns the model with a moderate penalty in place of each hard cost, or m itself if it has none.
// m must pass [Model.Check].
func (m *Model) Soften() *Model {
	c := m.constraints(m.largestCost())
	if c == nil {
		return m
	}
	soft, _ := c.soften(firstPenalty * c.ordinary)
	return soft
}

// sizes records the least and the largest of the positive numbers that have each binary exponent. +Inf has the last.
type sizes struct{ least, largest [256]float32 }

func (s *sizes) add(v float32) {
	if e := uint8(math.Float32bits(v) >> 23); v > 0 {
		if s.largest[e] == 0 || v < s.least[e] {
			s.least[e] = v
		}
		if v > s.largest[e] {
			s.largest[e] = v
		}
	}
}

// finite returns the largest number but +Inf.
func (s *sizes) finite() float32 { return slices.Max(s.largest[:len(s.largest)-1]) }

// split returns the largest number below an exponent, and the least from it on. Either is 0 if there is none.
func (s *sizes) split(exponent int) (below float64, above float32) {
	if k := slices.IndexFunc(s.least[exponent:], func(v float32) bool { return v > 0 }); k >= 0 {
		above = s.least[exponent+k]
	}
	return float64(slices.Max(s.largest[:exponent])), above
}

// constraints returns the model's hard constraints, or nil if it has none, given its largestCost.
func (m *Model) constraints(largestCost float32) *constraints {
	if largestCost < hardFrom/2 { // so no difference reaches hardFrom
		return nil
	}
	var unaries, distances, weights, cliques sizes
	offsets := m.hasOffsets()
	for i := range m.Nodes {
		_, costs := m.Node(i)
		least := baseOf(costs, offsets)
		for _, cost := range costs {
			unaries.add(cost - least)
		}
	}
	for _, d := range m.AllDistances() {
		for _, v := range d.table {
			distances.add(v - d.least)
		}
	}
	for _, e := range m.Edges {
		weights.add(e.Weight)
	}
	for _, c := range m.Cliques {
		cliques.add(c.Weight)
	}
	for exponent := int(math.Float32bits(hardFrom) >> 23); exponent < len(unaries.least); exponent++ {
		unary, hardUnary := unaries.split(exponent)
		distance, hardDistance := distances.split(exponent)
		weight, hardWeight := weights.split(exponent)
		clique, hardClique := cliques.split(exponent)
		hard := slices.DeleteFunc([]float32{hardUnary, hardDistance, hardWeight, hardClique}, func(v float32) bool { return v == 0 })
		if len(hard) == 0 {
			break
		}
		c := &constraints{Model: m, threshold: slices.Min(hard), ordinary: max(unary, weight*distance, clique), hardUnaries: hardUnary > 0, offsets: offsets}
		if c.ordinary == 0 && c.threshold >= max(largeRatio, unaries.finite(), distances.finite(), weights.finite(), cliques.finite()) {
			c.ordinary = 1
		}
		if ratio := float64(c.threshold) / c.ordinary; c.ordinary > 0 && (ratio >= largeRatio || ratio >= hardRatio && c.ordinary < hardFrom) {
			return c
		}
	}
	return nil
}

func (m *Model) hasOffsets() bool {
	var large int
	for i := range m.Nodes {
		if _, costs := m.Node(i); leastOf(costs) >= hardFrom/hardRatio {
			large++
		}
	}
	return 2*large > m.Nodes
}

// baseOf returns the value from which a node's unaries are counted.
func baseOf(costs []float32, offsets bool) float32 {
	if least := leastOf(costs); offsets || least < hardFrom {
		return least
	}
	return 0
}

// leastOf returns the least of some costs, or 0 if all are infinite.
func leastOf(costs []float32) float32 {
	least := infinity
	for _, cost := range costs {
		if cost < least {
			least = cost
		}
	}
	if least == infinity {
		return 0
	}
	return least
}

// forbids reports whether the k-th edge may not have the labels a and b.
func (c *constraints) forbids(k int, a, b int32) bool {
	d := c.EdgeDistance(k)
	return weigh(float64(c.Edges[k].Weight), d.At(a, b)-d.least) > c.ordinary
}

// broken counts the constraints that x breaks, and lists the nodes of the unaries and edges among them.
func (c *constraints) broken(x Labelling) (count int, nodes []int32) {
	for i := 0; c.hardUnaries && i < len(x); i++ {
		_, costs := c.Node(i)
		if cost, _ := c.Cost(i, x[i]); float64(cost-baseOf(costs, c.offsets)) > c.ordinary {
			count, nodes = count+1, append(nodes, int32(i))
		}
	}
	for k, e := range c.Edges {
		if c.forbids(k, x[e.From], x[e.To]) {
			count, nodes = count+1, append(nodes, e.From, e.To)
		}
	}
	tally := make([]int64, c.Labels())
	for _, clique := range c.Cliques {
		if clique.cost(x, tally) > c.ordinary {
			count++
		}
	}
	return count, nodes
}

// soften returns the model in which breaking a constraint costs about the penalty, unless it costs less already.
// Adding offset to its energy gives at most the true energy, and exactly that if no constraint is broken.
func (c *constraints) soften(penalty float64) (soft *Model, offset float64) {
	soft = new(*c.Model)
	penalty = min(penalty, math.MaxFloat32/(1<<32)) // sums of penalties must stay finite
	if c.hardUnaries {
		soft.Unary = buffer.Resize[float32](nil, len(c.Unary))
		parallel.Tiles(c.Nodes, nodesPerTile, func(from, to int) {
			for i := from; i < to; i++ {
				_, costs := c.Node(i)
				_, capped := soft.Node(i)
				capHard(capped, costs, baseOf(costs, c.offsets), c.threshold, penalty)
			}
		})
	}

	var sum, count float64
	for _, e := range c.Edges {
		if e.Weight > 0 && e.Weight < c.threshold {
			sum, count = sum+float64(e.Weight), count+1
		}
	}
	meanWeight := 1.0
	if count > 0 {
		meanWeight = sum / count
	}
	soft.Distances = nil
	nearest := math.Inf(1) // the least change of any distance
	for _, d := range c.AllDistances() {
		table := make([]float32, len(d.table))
		capHard(table, d.table, d.least, c.threshold, penalty/meanWeight)
		for _, v := range table {
			if v > d.least {
				nearest = min(nearest, float64(v-d.least))
			}
		}
		soft.Distances = append(soft.Distances, DistanceFunc(d.labels, func(a, b int) float32 { return table[a*d.labels+b] }))
	}
	if soft.Distance = soft.Distances[0]; c.EdgeTypes == nil {
		soft.Distances = nil
	}

	soft.Edges = slices.Clone(c.Edges)
	for k, e := range c.Edges {
		if e.Weight >= c.threshold {
			soft.Edges[k].Weight = min(e.Weight, float32(penalty/nearest))
			offset += (float64(e.Weight) - float64(soft.Edges[k].Weight)) * float64(c.EdgeDistance(k).least)
		}
	}
	return soft, offset
}

// capHard copies costs, and lowers those that lie the threshold or more above the least to a penalty above it.
func capHard(capped, costs []float32, least, threshold float32, penalty float64) {
	limit := math.Nextafter32(float32(min(float64(least)+penalty, math.MaxFloat32/2)), infinity)
	for k, cost := range costs {
		if capped[k] = cost; cost-least >= threshold && cost > limit {
			capped[k] = limit
		}
	}
}
