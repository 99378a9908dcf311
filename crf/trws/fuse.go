package trws

import (
	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/internal/labelwise"
)

// fuse improves best with the labels that a pass has just decoded, and returns the change of energy.
//
// The nodes at which the two labellings differ fall into regions that no edge joins, so each region can take
// whichever labels are cheaper. Successive iterations err in different places, and this keeps the best of all.
func (g *graph) fuse(best crf.Labelling, unary func(node, label int32) float32) (change float64) {
	// Until the end, a node that has been reached holds the complement of its label in best.
	region := g.region
	for seed, label := range g.Decoded {
		if best[seed] == label || best[seed] < 0 {
			continue
		}
		var difference float64
		region, best[seed] = append(region[:0], int32(seed)), ^best[seed]
		for k := 0; k < len(region); k++ {
			i := region[k]
			before, after := ^best[i], g.Decoded[i]
			difference += float64(unary(i, after)) - float64(unary(i, before))
			for _, arc := range g.Arcs[g.Start[2*i]:g.Start[2*i+2]] {
				j := arc.Neighbour
				if best[j] >= 0 && best[j] != g.Decoded[j] {
					region, best[j] = append(region, j), ^best[j]
				}
				if other := best[j]; other >= 0 || j > i { // an edge within the region counts once
					difference += float64(arc.Weight) * (g.between(arc, after, g.Decoded[j]) - g.between(arc, before, max(other, ^other)))
				}
			}
		}
		if difference < 0 {
			change += difference
			for _, i := range region {
				best[i] = g.Decoded[i]
			}
		}
	}
	for i, label := range best {
		best[i] = max(label, ^label)
	}
	g.region = region
	return change
}

// between returns the distance between the labels of an arc's node and of its neighbour.
func (g *graph) between(arc labelwise.Arc, own, other int32) float64 {
	return float64(g.Table[int(arc.Row+own)*g.Stride+int(other)])
}
