package crfkernel

// The kernels here are TRW-S, whose formulas are in package trws. The work at one node is not much more than
// a call, so they take a run of nodes.

// ListLanes is the width of the narrowest vector register. Lists and messages are padded to a multiple of it.
const ListLanes = 8

// A Graph is a model with its messages. Where a vector is padded, its unary is +Inf.
type Graph struct {
	// Node i's arcs lead to earlier nodes from Arcs[Start[2i]], and to later ones from Arcs[Start[2i+1]].
	Start    []int
	Arcs     []Arc
	Messages []float32
	Decoded  []int32   // the label of each node
	Paid     []float32 // and its unary

	Distance
	Lists
	Compact
}

// An Arc is an edge as one of its ends sees it.
type Arc struct {
	Slot      uint32 // the edge's message begins at Messages[ListLanes*Slot]
	Neighbour int32
	Weight    float32
	Row       int32 // where the table has the distances from this end's labels
}

// Lists give node i Count[i] labels, from Label[Offset[i]]. Label 0 pads them up to Offset[i+1].
type Lists struct {
	Offset []int64
	Count  []int32
	Label  []int32
	Unary  []float32
}

// List returns node i's labels and their unaries, without the padding.
func (l *Lists) List(i int) ([]int32, []float32) {
	return l.Label[l.Offset[i]:][:l.Count[i]], l.Unary[l.Offset[i]:][:l.Count[i]]
}

// A Run is a part of a pass: Count nodes from First, in steps of 1 (forward) or -1 (backward).
type Run struct {
	First, Count, Step int

	// With cost_j the cost of the edge to node j given j's Decoded label: if Fresh, each message from a node
	// ahead is first set to Trust·cost_j. If Decode, each node takes the first label that minimises
	//
	//	unary + Σ_ahead message_j + Σ_behind cost_j + Inertia·(unary + Σ_all cost_j)
	Fresh, Decode  bool
	Trust, Inertia float32

	// Relaxation multiplies the share of a belief that each message carries, up to the whole.
	// Bound is valid only if it is 1.
	Relaxation float32

	Scratch []float32 // twice Stride

	// For VisitDense, Unary points to First's unaries, in a matrix whose rows are Stride long.
	// Prefetch is the distance in bytes to those of a node that comes soon.
	Unary    *float32
	Prefetch int

	Bound float64 // the run adds its terms to it
}

// VisitDense makes a run with messages of length Stride, and without Lists.
func (g *Graph) VisitDense(r *Run) { active.visitDense(g, r) }

// VisitLists makes a run with messages that are parallel to the list of the node that they go to.
func (g *Graph) VisitLists(r *Run) { active.visitLists(g, r) }

func visitDenseGo(g *Graph, r *Run) {
	for n := range r.Count {
		g.visit(r, r.First+n*r.Step, nil, vector(r.Unary, int64(n*r.Step*g.Stride), g.Stride))
	}
}

func visitListsGo(g *Graph, r *Run) {
	for n := range r.Count {
		labels, unary := g.List(r.First + n*r.Step)
		g.visit(r, r.First+n*r.Step, labels, unary)
	}
}

// Message returns the first n entries of the message on an arc's edge.
func (g *Graph) Message(arc Arc, n int) []float32 { return g.Messages[ListLanes*int(arc.Slot):][:n] }

func (g *Graph) row(k int32) []float32 { return g.Table[int(k)*g.Stride:][:g.Stride] }

// sides returns a node's arcs to the nodes that the run has still to visit, and to those behind.
func (g *Graph) sides(r *Run, i int) (ahead, behind []Arc) {
	earlier, later := g.Arcs[g.Start[2*i]:g.Start[2*i+1]], g.Arcs[g.Start[2*i+1]:g.Start[2*i+2]]
	if r.Step < 0 {
		return earlier, later
	}
	return later, earlier
}

// visit is the work at node i, whose labels are nil if it has them all.
func (g *Graph) visit(r *Run, i int, labels []int32, unary []float32) {
	n := len(unary)
	belief, h := r.Scratch[:n], r.Scratch[g.Stride:][:n]
	ahead, behind := g.sides(r, i)
	if r.Fresh {
		for _, arc := range ahead {
			message := g.Message(arc, n)
			clear(message)
			g.addCosts(message, labels, arc, r.Trust)
		}
	}
	copy(belief, unary)
	g.addMessages(belief, ahead)
	if r.Decode {
		scores := h
		copy(scores, belief)
		if r.Inertia > 0 {
			for l, u := range unary {
				scores[l] += float32(r.Inertia * u)
			}
			for _, arc := range ahead {
				g.addCosts(scores, labels, arc, r.Inertia)
			}
		}
		for _, arc := range behind {
			g.addCosts(scores, labels, arc, 1+r.Inertia)
		}
		best := argminGo(scores)
		g.Decoded[i], g.Paid[i] = labelAt(labels, best), unary[best]
	}
	g.addMessages(belief, behind)

	chains := max(len(ahead), len(behind), 1)
	share := 1 / float32(chains)
	if len(ahead) < chains {
		r.Bound += float64((1 - float64(len(ahead))*float64(share)) * float64(belief[argminGo(belief)]))
	}
	share = min(share*r.Relaxation, 1)
	for _, arc := range ahead {
		floor := infinity
		for l, m := range g.Message(arc, n) {
			h[l] = float32(share*belief[l]) - m
			floor = least(floor, h[l])
		}
		switch {
		case labels != nil:
			g.sendToList(arc, labels, h, floor)
		case g.Stepped:
			g.sendBySteps(arc, h, floor)
		default:
			g.sendByTable(arc, h, floor)
		}
		r.Bound += float64(floor)
	}
}

func (g *Graph) addMessages(sum []float32, arcs []Arc) {
	for _, arc := range arcs {
		for l, m := range g.Message(arc, len(sum)) {
			sum[l] += m
		}
	}
}

// addCosts adds a share of an edge's cost for each of the node's labels, given its neighbour's Decoded label.
func (g *Graph) addCosts(sum []float32, labels []int32, arc Arc, share float32) {
	row, weight := g.row(int32(g.Mirror)-arc.Row+g.Decoded[arc.Neighbour]), share*arc.Weight
	for l := range sum {
		sum[l] += float32(weight * row[labelAt(labels, l)])
	}
}

func labelAt(labels []int32, l int) int32 {
	if labels == nil {
		return int32(l)
	}
	return labels[l]
}

// The three ways to send all set message(b) = min_a [h(a) + weight·V(a, b)] - floor, where floor is min h.

func (g *Graph) sendBySteps(arc Arc, h []float32, floor float32) {
	for _, step := range g.Steps {
		shift, cost := int(step.Shift), float32(arc.Weight*step.Cost)
		for first := range shift {
			below := infinity
			for l := first; l < len(h); l += shift {
				nearest := below
				if l+shift < len(h) {
					nearest = least(below, h[l+shift])
				}
				below, h[l] = h[l], least(h[l], nearest+cost)
			}
		}
	}
	message, limit := g.Message(arc, len(h)), arc.Weight*g.Limit
	for l := range h {
		message[l] = least(h[l]-floor, limit)
	}
}

// sendByTable skips each label that is more than weight·Limit worse than the best, which cannot matter.
func (g *Graph) sendByTable(arc Arc, h []float32, floor float32) {
	message, limit := g.Message(arc, len(h)), arc.Weight*g.Limit
	for b := range message {
		message[b] = limit
	}
	for a := range h[:g.Labels] {
		if excess := h[a] - floor; excess < limit {
			for b, v := range g.row(arc.Row + int32(a)) {
				message[b] = least(message[b], excess+float32(arc.Weight*v))
			}
		}
	}
}

func (g *Graph) sendToList(arc Arc, labels []int32, h []float32, floor float32) {
	others, _ := g.List(int(arc.Neighbour))
	message := g.Message(arc, len(others))
	for b, other := range others {
		best := infinity
		for a, label := range labels {
			best = least(best, h[a]+float32(arc.Weight*g.Table[int(arc.Row+label)*g.Stride+int(other)]))
		}
		message[b] = best - floor
	}
}
