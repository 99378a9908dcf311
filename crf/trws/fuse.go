package trws

import "github.com/liftcrf/liftcrf/internal/buffer"

// regions is the memory of fuse: a union-find forest over the nodes that differ, in which parent[k] ≤ k.
type regions struct {
	place      []int32 // of each node that differs, among them
	nodes      []int32
	parent     []int32
	difference []float64 // the decoded labels' energy less the best ones'
}

// fuse improves the best labelling with the decoded one, and returns the change of energy.
//
// The nodes at which the two differ fall into regions that no edge joins, so each region can take whichever
// labels are cheaper. Successive passes err in different places, and this keeps the best of them all.
func (g *graph) fuse() (change float64) {
	r, best, decoded := &g.regions, g.best, g.Decoded
	r.place = buffer.Resize(r.place, len(best))
	nodes, parent, differences := r.nodes[:0], r.parent[:0], r.difference[:0]
	for i, after := range decoded {
		before := best[i]
		if before == after {
			continue
		}
		root := int32(len(nodes))
		r.place[i], nodes, parent = root, append(nodes, int32(i)), append(parent, root)
		difference := float64(g.Paid[i]) - float64(g.bestPaid[i])
		for _, arc := range g.Arcs[g.Start[2*i]:g.Start[2*i+2]] {
			j := int(arc.Neighbour)
			if best[j] != decoded[j] {
				if j > i {
					continue // an edge within a region counts once
				}
				other := r.place[j]
				for ; parent[other] != other; other = parent[other] {
					parent[other] = parent[parent[other]]
				}
				parent[max(root, other)], root = min(root, other), min(root, other)
			}
			cost := func(own, other int32) float64 { return float64(g.Table[int(arc.Row+own)*g.Stride+int(other)]) }
			difference += float64(float64(arc.Weight) * (cost(after, decoded[j]) - cost(before, best[j])))
		}
		differences = append(differences, difference)
	}
	for k := range parent {
		if parent[k] = parent[parent[k]]; int(parent[k]) != k {
			differences[parent[k]] += differences[k]
		}
	}
	for k, i := range nodes {
		if difference := differences[parent[k]]; difference < 0 {
			best[i], g.bestPaid[i] = decoded[i], g.Paid[i]
			if int(parent[k]) == k {
				change += difference
			}
		}
	}
	r.nodes, r.parent, r.difference = nodes, parent, differences
	return change
}
