package moves

import (
	"slices"

	"github.com/liftcrf/liftcrf/crf/internal/maxflow"
)

// A move saves a label's cost if all the nodes that have the label switch (Delong et al., 2012). One more node of the
// graph gains that cost on the source's side, and has edges of the same capacity to them. They are laid out as a tree,
// so that no node's capacities overflow and no search has to scan a whole image's edges at one node.
const treeBranches = 8

// treeNodes bounds the nodes of all the labels' trees: each level of a tree has at most one that is not full.
func (p *Problem) treeNodes() int {
	const levels = 11 // 8^11 > 2^31
	return p.Model.Nodes/(treeBranches-1) + levels*min(p.labels, p.Model.Nodes)
}

// buildLabelCosts appends the trees of the labels that the move may remove, and returns their roots.
// The other edges must have been built.
func (p *Problem) buildLabelCosts() (roots []int32) {
	g := &p.Graph
	removable := p.removableLabels()
	holders := make([][]int32, p.labels)
	for i, label := range p.x {
		if removable[label] {
			holders[label] = append(holders[label], int32(i))
		}
	}
	next := int32(len(g.Excess) - p.treeNodes())
	for label, level := range holders {
		cost := p.labelCosts[label]
		for top := len(level) == 0; !top; {
			var parents []int32
			for children := range slices.Chunk(level, treeBranches) {
				for _, child := range children {
					g.Edges = append(g.Edges, maxflow.Edge{From: next, To: child, Residual: [2]int32{cost, 0}})
				}
				g.Excess[next], parents, next = 0, append(parents, next), next+1
			}
			if level, top = parents, len(parents) == 1; top {
				g.Excess[level[0]], roots = cost, append(roots, level[0])
			}
		}
	}
	return roots
}

// removableLabels rules out each label whose nodes would lose more by all switching than its cost, whatever the other
// nodes do. That leaves few trees to build.
func (p *Problem) removableLabels() []bool {
	g := &p.Graph
	gain, removable := make([]int64, p.labels), make([]bool, p.labels)
	for label, cost := range p.labelCosts {
		gain[label], removable[label] = int64(cost), cost > 0 && int32(label) != p.Label
	}
	for i, label := range p.x {
		if removable[label] = removable[label] && p.Offered(int32(i)); !removable[label] {
			continue
		}
		gain[label] += int64(g.Excess[i])
		for _, a := range g.Arcs(int32(i)) {
			if int(a.Head) >= len(p.x) || p.x[a.Head] != label {
				gain[label] += int64(g.Incoming(a))
			}
		}
	}
	for label := range removable {
		removable[label] = removable[label] && gain[label] > 0
	}
	return removable
}

// paysForLabel reports whether a move's gain covers the cost of α, which the graph leaves out.
func (p *Problem) paysForLabel(switched []int32) bool {
	if len(switched) == 0 || p.Model.LabelCosts[p.Label] == 0 || slices.Contains(p.x, p.Label) {
		return true
	}
	moved := slices.Clone(p.x)
	for _, i := range switched {
		moved[i] = p.Label
	}
	return p.Model.Energy(moved) < p.Model.Energy(p.x)
}
