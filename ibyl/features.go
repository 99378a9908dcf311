package ibyl

import (
	"slices"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/internal/labelwise"
)

// The poster's features of label l at node i, given the scale's solution x, are
//
//	PSD(i)    = [some edge at i has φ_ij(x_i, x_j) > ρ]
//	LEV(i, l) = (φ_i(l) - φ_i(x_i)) / N_V + Σ_j (φ_ij(l, x_j) - φ_ij(x_i, x_j)) / N_E
//	UC(i, l)  = Σ_(children c of i) |φ_c(l) - φ_i(l) / N_V| / N_V
//
// where N_V counts the node's children and N_E the finer edges that were merged into the edge. The presence of a
// strong discontinuity (PSD) picks the classifier, and the others are its inputs, in this order:
const (
	localEnergyVariation = iota
	unaryCoarsening
)

var builtinFeatures = [...]string{"local_energy_variation", "unary_coarsening"}

// strength is ρ, as a share of the greatest cost of an edge of mean weight. So it fires for Potts too.
var strength = 0.5

// A featureMap is the poster's z^(s). It is never stored: a scorer applies a classifier as it computes the features.
type featureMap struct {
	*scale
	custom []Feature

	firstChild, children []int32
	firstLink            []int
	links                []link
	strong               []bool // PSD

	// table holds V(a, b) at [a*labels+b] and at [(labels+b)*labels+a].
	table []float32
}

// A link is an edge as one of its ends sees it: the row of the table for the neighbour's label, and weight / N_E.
type link = labelwise.Arc

func newFeatureMap(s *scale, custom Custom) *featureMap {
	m, x, labels := s.Model, s.Labelling, s.Model.Labels()
	z := &featureMap{scale: s, custom: custom.Features, strong: make([]bool, m.Nodes), table: make([]float32, 2*labels*labels)}
	z.firstChild, z.children = s.Partition.Members()
	for a := range labels {
		for b, v := range m.Distance.Row(int32(a)) {
			z.table[a*labels+b], z.table[(labels+b)*labels+a] = v, v
		}
	}

	floor := slices.Min(z.table)
	rho := float32(strength*meanWeight(m)) * (slices.Max(z.table) - floor)
	next := make([]int, m.Nodes+2)
	for _, e := range m.Edges {
		next[e.From+2]++
		next[e.To+2]++
		if e.Weight*(m.Distance.At(x[e.From], x[e.To])-floor) > rho {
			z.strong[e.From], z.strong[e.To] = true, true
		}
	}
	for i := 2; i < len(next); i++ {
		next[i] += next[i-1]
	}
	z.firstLink, z.links = next, make([]link, 2*len(m.Edges))
	for k, merged := range mergedEdges(s) {
		e := m.Edges[k]
		z.links[next[e.From+1]] = link{Offset: int64((labels + int(x[e.To])) * labels), Weight: e.Weight / merged.Weight}
		z.links[next[e.To+1]] = link{Offset: int64(int(x[e.From]) * labels), Weight: e.Weight / merged.Weight}
		next[e.From+1]++
		next[e.To+1]++
	}
	return z
}

// mergedEdges returns the scale's edges with N_E as their weights, by coarsening a model whose edges all weigh 1.
func mergedEdges(s *scale) []crf.Edge {
	unit := crf.Model{Nodes: s.Finer.Nodes, Grid: s.Finer.Grid, Edges: slices.Clone(s.Finer.Edges), Distance: crf.Potts(1)}
	if !s.Finer.Distance.Symmetric() { // opposite edges must stay apart here too
		unit.Distance = crf.DistanceFunc(2, func(a, _ int) float32 { return float32(a) })
	}
	unit.Unary = make([]float32, unit.Nodes*unit.Labels())
	for k := range unit.Edges {
		unit.Edges[k].Weight = 1
	}
	coarse, _ := crf.Coarsen(&unit, s.Partition) // which has coarsened s.Finer already
	return coarse.Edges
}

func meanWeight(m *crf.Model) float64 {
	var sum float64
	for _, e := range m.Edges {
		sum += float64(e.Weight)
	}
	return sum / float64(max(1, len(m.Edges)))
}

func (z *featureMap) discontinuous(i int) bool { return z.strong[i] }

// candidates returns the labels that are active at node i.
func (z *featureMap) candidates(i int) []int32 {
	if z.Active != nil {
		return z.Active.Of(i)
	}
	labels, _ := z.Model.Node(i)
	return labels
}

// A scorer is one thread's view of a feature map.
type scorer struct {
	*featureMap
	scoring             labelwise.Scoring
	run, scores, values []float32
}

func (z *featureMap) newScorer() *scorer {
	labels := z.Model.Labels()
	return &scorer{featureMap: z, run: make([]float32, labels), scores: make([]float32, labels), values: make([]float32, labels)}
}

// score returns f's value for each of the labels, which ascend and include the node's own, until the next call.
func (s *scorer) score(i int, labels []int32, f *classifier) []float32 {
	// The kernel takes a run of labels, at least a vector long.
	all := s.Model.Labels()
	first := max(0, min(int(labels[0]), all-labelwise.Lanes))
	end := min(all, max(int(labels[len(labels)-1])+1, first+labelwise.Lanes))

	children, own := s.children[s.firstChild[i]:s.firstChild[i+1]], int(s.Labelling[i])
	k := &s.scoring
	k.Unary, k.Table, k.Fine = &s.Model.Unary[i*all+first], &s.table[first], &s.Finer.Unary[first]
	k.Share = 1 / float32(len(children))
	k.UnaryWeight = f.Weights[localEnergyVariation] * k.Share
	atOwn := k.UnaryWeight * s.Model.Unary[i*all+own]
	k.Rows, k.Children = k.Rows[:0], k.Children[:0]
	for _, row := range s.links[s.firstLink[i]:s.firstLink[i+1]] {
		row.Weight *= f.Weights[localEnergyVariation]
		atOwn += float32(row.Weight * s.table[int(row.Offset)+own])
		k.Rows = append(k.Rows, row)
	}
	for _, child := range children {
		k.Children = append(k.Children, labelwise.Arc{Offset: int64(child) * int64(all), Weight: f.Weights[unaryCoarsening] * k.Share})
	}
	labelwise.Score(s.run[first:end], k)

	scores := s.scores[:len(labels)]
	for k, label := range labels {
		scores[k] = s.run[label] - atOwn + f.Bias
	}
	for n, feature := range s.custom {
		if weight := f.Weights[len(builtinFeatures)+n]; weight != 0 {
			feature.Compute(&s.Scale, i, labels, s.values[:len(labels)])
			for k := range scores {
				scores[k] += float32(weight * s.values[k])
			}
		}
	}
	return scores
}
