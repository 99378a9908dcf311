package ibyl

import (
	"slices"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/internal/buffer"
	"github.com/liftcrf/liftcrf/internal/counting"
	"github.com/liftcrf/liftcrf/internal/crfkernel"
)

// The poster's features of label l at node i, given the scale's solution x, are
//
//	PSD(i)    = [some edge at i has φ_ij(x_i, x_j) > ρ]
//	LEV(i, l) = (φ_i(l) - φ_i(x_i)) / N_V + Σ_j (φ_ij(l, x_j) - φ_ij(x_i, x_j)) / N_E
//	UC(i, l)  = Σ_(children c of i) |φ_c(l) - φ_i(l) / N_V| / N_V
//
// where N_V counts the node's children and N_E the finer edges that were merged into the edge. Three more say
// whether a boundary may move here, whether one child alone has a case for the label, and whether the area has:
//
//	nearby(i, l)     = min_(j within two edges of i) V(l, x_j)
//	best child(i, l) = min_(children c of i) φ_c(l) - φ_c(x_i)
//	area(i, l)       = Σ_(j = i and its neighbours) min(φ_j(l) - φ_j(x_j), ρ/2)
//
// The presence of a strong discontinuity (PSD) picks the classifier. The others are its inputs, in this order:
const (
	localEnergyVariation = iota
	unaryCoarsening
	nearbyLabel
	bestChild
	areaExcess

	posterFeatures = nearbyLabel // how many of them the poster has
)

var builtinFeatures = [...]string{"local_energy_variation", "unary_coarsening", "nearby_label", "best_child", "area_excess"}

// strength is ρ, as a share of the greatest cost of an edge of mean weight. So it fires for Potts too.
const strength = 0.5

// A featureMap is the poster's z^(s). It is never stored: a scorer applies a classifier as it computes the features.
type featureMap struct {
	*Scale
	custom   []Feature
	distance *crfkernel.Distance

	firstChild, children []int32
	strong               []bool    // PSD
	adjacent, nearby     labelSets // the labels within one edge, and within two
	rho                  float32

	// Node i's edges are links[firstLink[i]:firstLink[i+1]].
	firstLink []int
	links     []link
}

// A link is an edge as one of its ends sees it.
type link struct {
	distances int64   // where the distances to the neighbour's label are in the table
	weight    float32 // divided by N_E
	neighbour int32
}

// reset turns z to a solved scale, keeping its memory.
func (z *featureMap) reset(s *Scale, distance *crfkernel.Distance, custom Custom) {
	m, x := s.Model, s.Labelling
	z.Scale, z.distance, z.custom = s, distance, custom.Features
	z.firstChild, z.children = s.Partition.Members()
	z.nearby = setsOf(z.nearby, x, m.Labels())
	z.adjacent = z.nearby.spread(z.adjacent, m.Edges)
	z.nearby = z.adjacent.spread(z.nearby, m.Edges)

	z.strong = buffer.Resize(z.strong, m.Nodes)
	clear(z.strong)
	z.rho = float32(strength*meanWeight(m)) * distance.Limit
	sort := counting.New(z.firstLink, m.Nodes)
	for k, e := range m.Edges {
		sort.Count(int(e.From))
		sort.Count(int(e.To))
		if e.Weight*(m.EdgeDistance(k).At(x[e.From], x[e.To])-distance.Floor) > z.rho {
			z.strong[e.From], z.strong[e.To] = true, true
		}
	}
	z.links = buffer.Resize(z.links, sort.Sum())
	merged := mergedEdges(s)
	for k, e := range m.Edges {
		weight, table := e.Weight/merged(k), int64(0)
		if m.EdgeTypes != nil {
			table = int64(m.EdgeTypes[k]) * int64(distance.Labels*distance.Stride)
		}
		z.links[sort.Place(int(e.From))] = link{z.distancesTo(x[e.To]) - table, weight, e.To}
		z.links[sort.Place(int(e.To))] = link{int64(x[e.From])*int64(distance.Stride) + table, weight, e.From}
	}
	z.firstLink = sort.Starts()
}

func (z *featureMap) childrenOf(i int) []int32 { return z.children[z.firstChild[i]:z.firstChild[i+1]] }

// distancesTo returns where V(·, label) is in the table, for the first type of edge.
func (z *featureMap) distancesTo(label int32) int64 {
	return int64(z.distance.Mirror+int(label)) * int64(z.distance.Stride)
}

// mergedEdges returns N_E for each of the scale's edges.
func mergedEdges(s *Scale) func(edge int) float32 {
	if coarse, fine := s.Model.Grid, s.Finer.Grid; coarse != (crf.Grid{}) {
		return func(edge int) float32 {
			e, width := s.Model.Edges[edge], int32(coarse.Width)
			vertical := e.To-e.From == width
			if vertical && fine.Width%2 == 1 && e.From%width == width-1 || !vertical && fine.Height%2 == 1 && int(e.From+width) >= s.Model.Nodes {
				return 1 // along a side of the grid where the blocks are halves
			}
			return 2
		}
	}
	// Otherwise, coarsen a model whose edges all weigh 1.
	unit := crf.Model{Nodes: s.Finer.Nodes, Edges: slices.Clone(s.Finer.Edges), EdgeTypes: s.Finer.EdgeTypes}
	for _, d := range s.Finer.AllDistances() {
		small := crf.Potts(2)
		if !d.Symmetric() { // opposite edges must stay apart here too
			small = crf.DistanceFunc(2, func(a, _ int) float32 { return float32(a) })
		}
		unit.Distances = append(unit.Distances, small)
	}
	unit.Distance, unit.Unary = unit.Distances[0], make([]float32, 2*unit.Nodes)
	for k := range unit.Edges {
		unit.Edges[k].Weight = 1
	}
	coarse, _ := crf.Coarsen(&unit, s.Partition) // which has coarsened s.Finer already
	return func(edge int) float32 { return coarse.Edges[edge].Weight }
}

func meanWeight(m *crf.Model) float64 {
	var sum float64
	for _, e := range m.Edges {
		sum += float64(e.Weight)
	}
	return sum / float64(max(1, len(m.Edges)))
}

// A scorer is one thread's view of a feature map.
type scorer struct {
	*featureMap
	scoring        crfkernel.Scoring
	scores, values []float32
}

func (z *featureMap) newScorer() *scorer {
	labels := z.Model.Labels()
	return &scorer{featureMap: z, scores: make([]float32, labels), values: make([]float32, labels),
		scoring: crfkernel.Scoring{Table: &z.distance.Table[0], Fine: &z.Finer.Unary[0], Clip: z.rho / 2}}
}

// score returns f's value for each label of node i, until the next call.
func (s *scorer) score(i int, f *classifier) []float32 {
	labels, own := int64(len(s.scores)), int64(s.Labelling[i])
	unary, children := s.Model.Unary[int64(i)*labels:], s.childrenOf(i)
	var weights [len(builtinFeatures)]float32 // a pruner may have only the first few
	builtin := copy(weights[:], f.Weights[:len(f.Weights)-len(s.custom)])
	k := &s.scoring
	k.Unary, k.Share = &unary[0], 1/float32(len(children))
	k.UnaryWeight, k.SpreadWeight = weights[localEnergyVariation]*k.Share, weights[unaryCoarsening]*k.Share
	k.NearWeight, k.BestWeight, k.AroundWeight = weights[nearbyLabel], weights[bestChild], weights[areaExcess]

	rows, near, fine, around := k.Rows[:0], k.Near[:0], k.Children[:0], k.Around[:0]
	around = append(around, crfkernel.Term{Value: unary[own]})
	atOwn := float32(k.UnaryWeight * unary[own])
	for _, link := range s.links[s.firstLink[i]:s.firstLink[i+1]] {
		weight := float32(link.weight * weights[localEnergyVariation])
		atOwn += float32(weight * s.distance.Table[link.distances+own])
		if last := len(rows) - 1; last >= 0 && rows[last].Offset == link.distances { // most neighbours agree
			rows[last].Value += weight
		} else {
			rows = append(rows, crfkernel.Term{Offset: link.distances, Value: weight})
		}
		j := int64(link.neighbour)
		around = append(around, crfkernel.Term{Offset: (j - int64(i)) * labels, Value: s.Model.Unary[j*labels+int64(s.Labelling[j])]})
	}
	for label := range s.nearby.of(i) {
		near = append(near, crfkernel.Term{Offset: s.distancesTo(label)})
	}
	for _, child := range children {
		offset := int64(child) * labels
		fine = append(fine, crfkernel.Term{Offset: offset, Value: s.Finer.Unary[offset+own]})
	}
	k.Rows, k.Near, k.Children, k.Around, k.Bias = rows, near, fine, around, f.Bias-atOwn
	crfkernel.Score(s.scores, k)

	for n, feature := range s.custom {
		if weight := f.Weights[builtin+n]; weight != 0 {
			feature.Compute(s.Scale, i, s.values)
			for l, value := range s.values {
				s.scores[l] += float32(weight * value)
			}
		}
	}
	return s.scores
}
