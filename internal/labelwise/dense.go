package labelwise

import (
	"math"
	"unsafe"
)

// The kernels here are TRW-S over all labels. Their vectors have a length that is a multiple of Lanes, and a
// unary is +Inf where there is no label. prefetch is the distance in bytes to the data of a node that comes soon.

// Lanes is the width of the widest vector register.
const Lanes = 16

// MaxShift is the longest Step, which is the width of the narrowest vector register.
const MaxShift = 8

var infinity = float32(math.Inf(1))

// An Arc is an edge as one of its ends sees it.
type Arc struct {
	Offset    int64 // of the edge's message
	Neighbour int32
	Weight    float32
}

// A Step lets a label move by Shift in either direction, at a cost.
type Step struct {
	Shift int32
	Cost  float32
}

// vector returns the n values that begin at base[offset].
func vector(base *float32, offset int64, n int) []float32 {
	return unsafe.Slice((*float32)(unsafe.Add(unsafe.Pointer(base), 4*offset)), n)
}

// least is min without its care for NaN, which makes it several times slower.
func least(a, b float32) float32 {
	if b < a {
		return b
	}
	return a
}

// gatherGo sets belief = unary + Σ_arcs message, and returns its minimum.
func gatherGo(belief []float32, unary, messages *float32, arcs []Arc, _ int) float32 {
	copy(belief, vector(unary, 0, len(belief)))
	for _, arc := range arcs {
		for l, m := range vector(messages, arc.Offset, len(belief)) {
			belief[l] += m
		}
	}
	floor := infinity
	for _, b := range belief {
		floor = least(floor, b)
	}
	return floor
}

// sendGo turns a message round. With h = share·belief - message, it returns min h and sets
//
//	message(b) = min(min_a [h(a) + weight·(cost of the steps from a to b)] - min h, limit)
//
// where each step is taken at most once.
func sendGo(message []float32, belief *float32, steps []Step, share, weight, limit float32, _ int) float32 {
	floor := infinity
	for l, b := range vector(belief, 0, len(message)) {
		message[l] = float32(share*b) - message[l]
		floor = least(floor, message[l])
	}
	for _, step := range steps {
		shift, cost := int(step.Shift), float32(weight*step.Cost)
		for first := range shift {
			below := infinity
			for l := first; l < len(message); l += shift {
				nearest := below
				if l+shift < len(message) {
					nearest = least(below, message[l+shift])
				}
				below, message[l] = message[l], least(message[l], nearest+cost)
			}
		}
	}
	for l, h := range message {
		message[l] = least(h-floor, limit)
	}
	return floor
}

// relaxRowGo sets message = min(message, base + weight·row).
func relaxRowGo(message []float32, row *float32, base, weight float32) {
	for l, v := range vector(row, 0, len(message)) {
		message[l] = least(message[l], base+float32(weight*v))
	}
}

// chooseGo returns the first label that minimises unary + Σ_ahead message + Σ_rows weight·table[offset:].
func chooseGo(unary []float32, messages *float32, ahead []Arc, table *float32, rows []Arc) int {
	best, floor := 0, infinity
	for first := 0; first < len(unary); first += Lanes {
		scores := [Lanes]float32(unary[first:])
		for _, arc := range ahead {
			for l, m := range vector(messages, arc.Offset+int64(first), Lanes) {
				scores[l] += m
			}
		}
		for _, row := range rows {
			for l, v := range vector(table, row.Offset+int64(first), Lanes) {
				scores[l] += float32(row.Weight * v)
			}
		}
		for l, score := range scores {
			if score < floor {
				best, floor = first+l, score
			}
		}
	}
	return best
}
