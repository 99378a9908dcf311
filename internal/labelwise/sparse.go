package labelwise

import "unsafe"

// The kernels here are TRW-S over short lists of labels. The work at one node is less than the cost of a call,
// so they take a run of nodes: count of them, from first, in steps of 1 (forward) or -1 (backward).

// ListLanes is the multiple to which each list is padded.
const ListLanes = 8

// ProfileLength is the longest profile that fits the registers.
const ProfileLength = 16

// A Sparse is a model with its messages. A message runs parallel to the list of the node that it goes to.
type Sparse struct {
	// Node i has Count[i] labels, from Labels[Offset[i]]. Up to Offset[i+1], label 0 follows at a Unary of +Inf.
	Offset []int64
	Count  []int32
	Labels []int32
	Unary  []float32

	// Node i's arcs lead to earlier nodes from Arcs[Start[2i]], and to later ones from Arcs[Start[2i+1]].
	Start    []int
	Arcs     []Arc
	Messages []float32

	// V(a, b) is Table[a*Stride+b]. If Profiled, it is also Profile[min(|a-b|, 15)].
	Table    []float32
	Stride   int
	Profiled bool
	Profile  [ProfileLength]float32

	// Incoming is empty if V is symmetric. Otherwise it marks the arcs whose node is the second argument of V.
	Incoming []bool

	Decoded []int32 // the label of each node
}

// Pass sends the messages of a run of nodes, and adds their terms to the bound. The formulas are in package
// trws. scratch is twice as long as any padded list.
func (s *Sparse) Pass(first, count, step int, scratch []float32, bound *float64) {
	s.kernels().pass(s, first, count, step, scratch, bound)
}

// Decode labels a run of nodes backward, given the later ones' labels and the messages from the earlier ones.
// It adds to energy each node's unary and the cost of its edges to later nodes.
func (s *Sparse) Decode(first, count int, scratch []float32, energy *float64) {
	s.kernels().decode(s, first, count, scratch, energy)
}

type sparseKernels struct {
	pass   func(s *Sparse, first, count, step int, scratch []float32, bound *float64)
	decode func(s *Sparse, first, count int, scratch []float32, energy *float64)
}

var sparseTwins = sparseKernels{passGo, decodeGo}

func (s *Sparse) kernels() *sparseKernels {
	switch {
	case len(s.Incoming) > 0:
		return &sparseTwins
	case s.Profiled:
		return &active.byProfile
	}
	return &active.byTable
}

// List returns node i's labels and their unaries, without the padding.
func (s *Sparse) List(i int) ([]int32, []float32) {
	return s.Labels[s.Offset[i]:][:s.Count[i]], s.Unary[s.Offset[i]:][:s.Count[i]]
}

// cost returns the cost of arc k's edge if its node has one label and its neighbour another.
func (s *Sparse) cost(k int, own, other int32) float32 {
	if k < len(s.Incoming) && s.Incoming[k] {
		own, other = other, own
	}
	return float32(s.Arcs[k].Weight * s.Table[int(own)*s.Stride+int(other)])
}

func passGo(s *Sparse, first, count, step int, scratch []float32, bound *float64) {
	for i := first; count > 0; i, count = i+step, count-1 {
		labels, unary := s.List(i)
		belief, h := scratch[:len(labels)], scratch[len(labels):][:len(labels)]
		begin, middle, end := s.Start[2*i], s.Start[2*i+1], s.Start[2*i+2]
		floor := gatherGo(belief, &unary[0], unsafe.SliceData(s.Messages), s.Arcs[begin:end], 0)
		share := 1 / float32(max(middle-begin, end-middle, 1))
		if step > 0 {
			begin = middle
		} else {
			end = middle
		}
		*bound += float64((1 - float64(end-begin)*float64(share)) * float64(floor))
		for k := begin; k < end; k++ {
			arc := s.Arcs[k]
			message, floor := s.Messages[arc.Offset:], infinity
			for a := range h {
				h[a] = float32(share*belief[a]) - message[a]
				floor = least(floor, h[a])
			}
			others, _ := s.List(int(arc.Neighbour))
			for b, other := range others {
				best := infinity
				for a, label := range labels {
					best = least(best, h[a]+s.cost(k, label, other))
				}
				message[b] = best - floor
			}
			*bound += float64(floor)
		}
	}
}

func decodeGo(s *Sparse, first, count int, _ []float32, energy *float64) {
	for i := first; i > first-count; i-- {
		labels, unary := s.List(i)
		begin, middle, end := s.Start[2*i], s.Start[2*i+1], s.Start[2*i+2]
		var paid, floor float32
		for a, label := range labels {
			cost := unary[a]
			for k := middle; k < end; k++ {
				cost += s.cost(k, label, s.Decoded[s.Arcs[k].Neighbour])
			}
			score := cost
			for _, arc := range s.Arcs[begin:middle] {
				score += s.Messages[arc.Offset+int64(a)]
			}
			if a == 0 || score < floor {
				s.Decoded[i], paid, floor = label, cost, score
			}
		}
		*energy += float64(paid)
	}
}
