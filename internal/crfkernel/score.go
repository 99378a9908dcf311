package crfkernel

import (
	"math"
	"slices"
	"unsafe"
)

// A Scoring is a linear function of IbyL's features at one node. With u the node's unaries, its value at l is
//
//	Bias + UnaryWeight · u[l] + Σ_Rows value · Table[offset+l] + NearWeight · min_Near Table[offset+l]
//	     + SpreadWeight · Σ_Children |Fine[offset+l] - Share·u[l]| + BestWeight · min_Children (Fine[offset+l] - value)
//	     + AroundWeight · Σ_Around min(u[offset+l] - value, Clip)
//
// Near and Children are not empty.
type Scoring struct {
	Unary, Table, Fine           *float32
	Rows, Near, Children, Around []Term

	Bias, UnaryWeight, NearWeight, SpreadWeight, BestWeight, AroundWeight, Share, Clip float32
}

// A Term is a row of a matrix, with a number that goes with it.
type Term struct {
	Offset int64
	Value  float32
}

// Score evaluates s for each label.
func Score(scores []float32, s *Scoring) { forLength(len(scores)).score(scores, s) }

// Keep appends the positions of the scores that are not negative.
func Keep(positions []int32, scores []float32) []int32 {
	n := len(positions)
	positions = slices.Grow(positions, len(scores)+1) // the assembly may write one beyond the last
	return positions[:n+forLength(len(scores)).keep(&positions[:n+1][n], scores)]
}

func scoreGo(scores []float32, s *Scoring) {
	n := len(scores)
	for l, u := range vector(s.Unary, 0, n) {
		score := float32(s.UnaryWeight*u) + s.Bias
		for _, row := range s.Rows {
			score += float32(row.Value * vector(s.Table, row.Offset, n)[l])
		}
		nearest, best, spread := infinity, infinity, float32(0)
		for _, row := range s.Near {
			nearest = least(nearest, vector(s.Table, row.Offset, n)[l])
		}
		for _, child := range s.Children {
			v := vector(s.Fine, child.Offset, n)[l]
			spread += math.Float32frombits(math.Float32bits(v-float32(s.Share*u)) &^ (1 << 31))
			best = least(best, v-child.Value)
		}
		var support float32
		for _, node := range s.Around {
			support += least(vector(s.Unary, node.Offset, n)[l]-node.Value, s.Clip)
		}
		scores[l] = score + float32(s.NearWeight*nearest) + float32(s.SpreadWeight*spread) + float32(s.BestWeight*best) + float32(s.AroundWeight*support)
	}
}

func keepGo(positions *int32, scores []float32) int {
	kept := unsafe.Slice(positions, len(scores))[:0]
	for l, score := range scores {
		if score >= 0 {
			kept = append(kept, int32(l))
		}
	}
	return len(kept)
}
