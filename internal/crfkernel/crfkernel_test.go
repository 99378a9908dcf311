package crfkernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/liftcrf/liftcrf/internal/isa"
)

// againstTwins runs a kernel of each instruction set on the same random input as its twin, for each length.
// run returns all that the kernel wrote, with the memory round it.
func againstTwins(t *testing.T, lengths []int, run func(k kernels, r *rand.Rand, n int) []float32) {
	for _, set := range isa.Supported() {
		for _, n := range lengths {
			for seed := range uint64(12) {
				want := run(twins, rand.New(rand.NewPCG(seed, 0)), n)
				if got := run(kernelsOf(set), rand.New(rand.NewPCG(seed, 0)), n); !slices.Equal(got, want) {
					t.Fatalf("%s, length %d, seed %d:\n got %v\nwant %v", set, n, seed, got, want)
				}
			}
		}
	}
}

var oddLengths = []int{16, 17, 23, 31, 33, 60, 129}

// values are coarse enough to tie often, and not exact in binary.
func values(r *rand.Rand, n int) []float32 {
	v := make([]float32, n)
	for k := range v {
		v[k] = float32(r.IntN(60)-20) / 7
	}
	return v
}

func TestMagnitude(t *testing.T) {
	for _, set := range isa.Supported() {
		for _, n := range oddLengths {
			v := slices.Repeat([]float32{math.MaxFloat32, 0, -1e-45}, n)[:n]
			for k := range v {
				for _, fault := range []float32{infinity, -infinity, float32(math.NaN())} {
					faulty := slices.Clone(v)
					faulty[k] = fault
					if magnitude := kernelsOf(set).magnitude; magnitude(faulty) < infinity || magnitude(v) != math.MaxFloat32 {
						t.Fatalf("%s is wrong with or without %v at %d of %d", set, fault, k, n)
					}
				}
			}
		}
	}
}

func TestArgmin(t *testing.T) {
	againstTwins(t, oddLengths, func(k kernels, r *rand.Rand, n int) []float32 {
		return []float32{float32(k.argmin(values(r, n)))}
	})
}

func TestSumRows(t *testing.T) {
	againstTwins(t, oddLengths, func(k kernels, r *rand.Rand, n int) []float32 {
		sum := values(r, n+2)
		k.sumRows(sum[1:][:n], &values(r, 5*n)[0], []int32{4, 0, 2, 1}[:r.IntN(5)])
		return sum
	})
}

func TestScore(t *testing.T) {
	againstTwins(t, oddLengths, func(k kernels, r *rand.Rand, n int) []float32 {
		terms := func(fewest int) []Term {
			terms := make([]Term, fewest+r.IntN(5))
			for k := range terms {
				terms[k] = Term{Offset: r.Int64N(int64(3 * n)), Value: r.Float32()}
			}
			return terms
		}
		scores := values(r, n+2)
		k.score(scores[1:][:n], &Scoring{&values(r, 4*n)[0], &values(r, 4*n)[0], &values(r, 4*n)[0], terms(0), terms(1), terms(1), terms(0),
			r.Float32(), r.Float32(), r.Float32(), r.Float32(), r.Float32(), r.Float32(), r.Float32(), r.Float32()})
		return scores
	})
}

func TestKeep(t *testing.T) {
	againstTwins(t, oddLengths, func(k kernels, r *rand.Rand, n int) (kept []float32) {
		positions := make([]int32, n+1)
		for _, position := range positions[:k.keep(&positions[0], values(r, n))] {
			kept = append(kept, float32(position))
		}
		return kept
	})
}

const chainNodes = 7

// randomChain joins each node to the next two, but node 3 to none. The forms of its distance need not agree,
// except that the twin reads a profile from the table.
func randomChain(r *rand.Rand, labels, lanes int) *Graph {
	stride := RoundUp(labels, lanes)
	g := &Graph{Decoded: make([]int32, chainNodes), Paid: make([]float32, chainNodes), Messages: values(r, 2*chainNodes*stride), Lists: Lists{Offset: []int64{0}}}
	g.Distance = Distance{Table: values(r, 2*labels*stride), Labels: labels, Mirror: labels, Stride: stride, Limit: 9 * r.Float32(),
		Stepped: r.IntN(3) > 0, Profiled: r.IntN(2) > 0, Profile: [16]float32(values(r, 16))}
	for range r.IntN(4) {
		g.Steps = append(g.Steps, Step{Shift: 1 + r.Int32N(ListLanes), Cost: r.Float32()})
	}
	for k := range g.Table {
		if a, b := k/stride%labels, k%stride; g.Profiled {
			g.Table[k] = g.Profile[min(max(a-b, b-a), 15)]
		}
	}
	for i := range int32(chainNodes) {
		count := 1 + r.IntN(labels)
		for _, label := range r.Perm(labels)[:count] {
			g.Label = append(g.Label, int32(label))
		}
		g.Count, g.Unary = append(g.Count, int32(count)), append(g.Unary, values(r, count)...)
		for len(g.Label)%ListLanes != 0 {
			g.Label, g.Unary = append(g.Label, 0), append(g.Unary, infinity)
		}
		g.Offset = append(g.Offset, int64(len(g.Label)))
		for _, neighbours := range [][]int32{{i - 1, i - 2}, {i + 1, i + 2}} {
			g.Start = append(g.Start, len(g.Arcs))
			for _, j := range neighbours {
				if j >= 0 && j < chainNodes && i != 3 && j != 3 {
					g.Arcs = append(g.Arcs, Arc{uint32(int(i+j) * stride / ListLanes), j, r.Float32(), int32(labels * r.IntN(2))})
				}
			}
		}
	}
	g.Start = append(g.Start, len(g.Arcs))
	return g
}

// iterate makes a forward and a backward pass, and returns the sums, the labels and the messages.
func iterate(g *Graph, visit func(*Graph, *Run), unary []float32, first bool, message func(arc Arc, node int) []float32) []float32 {
	run := Run{Count: chainNodes, Step: 1, Fresh: first, Trust: 0.25, Decode: true, Inertia: 0.5, Relaxation: 1.4, Scratch: make([]float32, 2*g.Stride), Unary: &unary[0], Prefetch: -4096}
	visit(g, &run)
	run.Relaxation = 1
	run.First, run.Step, run.Inertia, run.Fresh, run.Unary = chainNodes-1, -1, 0, false, &unary[(chainNodes-1)*g.Stride]
	visit(g, &run)
	run.Count = 0
	visit(g, &run)
	written := []float32{float32(run.Bound)}
	for i, label := range g.Decoded {
		written = append(written, float32(label), g.Paid[i])
		for _, arc := range g.Arcs[g.Start[2*i+1]:g.Start[2*i+2]] {
			written = append(written, message(arc, i)...)
		}
	}
	return written
}

func TestVisitDense(t *testing.T) {
	againstTwins(t, []int{1, 7, 16, 17, 45, 60, 80, 81, 111, 128, 129}, func(k kernels, r *rand.Rand, labels int) []float32 {
		g := randomChain(r, labels, Lanes)
		unary := values(r, chainNodes*g.Stride)
		for l := range unary {
			if l%g.Stride >= labels || l%5 == 4 && labels > 1 {
				unary[l] = infinity
			}
		}
		return iterate(g, k.visitDense, unary, r.IntN(2) == 0, func(arc Arc, _ int) []float32 { return g.Message(arc, labels) })
	})
}

func TestVisitCompact(t *testing.T) {
	againstTwins(t, []int{2, 32, 33, 81, 128, 129, 208, 300}, func(k kernels, r *rand.Rand, labels int) []float32 {
		g := randomChain(r, labels, CompactLanes)
		g.Limit++
		g.Compact = Compact{PerUnit: NodeCounts / 4 / g.Limit, Unit: 1e-3, Shares: countsAt(values(r, len(g.Table)), len(g.Table))}
		unary := values(r, chainNodes*g.Stride)
		for l := range unary {
			if l%g.Stride >= labels || l%5 == 4 {
				unary[l] = infinity
			}
		}
		return iterate(g, k.visitCompact, unary, r.IntN(2) == 0, func(arc Arc, _ int) (message []float32) {
			for _, count := range g.counts(arc) {
				message = append(message, float32(count))
			}
			return message
		})
	})
}

func TestVisitLists(t *testing.T) {
	againstTwins(t, []int{1, 3, 9, 21, 40}, func(k kernels, r *rand.Rand, labels int) []float32 {
		g := randomChain(r, labels, Lanes)
		return iterate(g, k.visitLists, make([]float32, chainNodes*g.Stride), r.IntN(2) == 0, func(arc Arc, i int) []float32 { return g.Message(arc, int(g.Count[i])) })
	})
}
