package labelwise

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
			for seed := range uint64(20) {
				want := run(twins, rand.New(rand.NewPCG(seed, 0)), n)
				if got := run(kernelsOf(set), rand.New(rand.NewPCG(seed, 0)), n); !slices.Equal(got, want) {
					t.Fatalf("%s, length %d, seed %d:\n got %v\nwant %v", set, n, seed, got, want)
				}
			}
		}
	}
}

var (
	paddedLengths = []int{16, 32, 48, 112, 144}
	oddLengths    = []int{16, 17, 23, 31, 33, 60, 129}
)

// values are coarse enough to tie often, and not exact in binary.
func values(r *rand.Rand, n int) []float32 {
	v := make([]float32, n)
	for k := range v {
		v[k] = float32(r.IntN(60)-20) / 7
	}
	return v
}

// padded ends in up to 15 labels that are not there.
func padded(r *rand.Rand, n int) []float32 {
	v := values(r, n)
	for k := n - r.IntN(Lanes); k < n; k++ {
		v[k] = infinity
	}
	return v
}

// arcs returns up to five arcs whose vectors lie within 4n values.
func arcs(r *rand.Rand, n int) []Arc {
	a := make([]Arc, r.IntN(6))
	for k := range a {
		a[k] = Arc{Offset: r.Int64N(int64(3 * n)), Weight: r.Float32()}
	}
	return a
}

func TestGather(t *testing.T) {
	againstTwins(t, paddedLengths, func(k kernels, r *rand.Rand, n int) []float32 {
		belief := values(r, n+2)
		return append(belief, k.gather(belief[1:][:n], &padded(r, n)[0], &values(r, 4*n)[0], arcs(r, n), -4096))
	})
}

func TestSend(t *testing.T) {
	againstTwins(t, paddedLengths, func(k kernels, r *rand.Rand, n int) []float32 {
		message, steps := values(r, n+2), make([]Step, r.IntN(5))
		for s := range steps {
			steps[s] = Step{Shift: 1 + r.Int32N(MaxShift), Cost: r.Float32()}
		}
		floor := k.send(message[1:][:n], &padded(r, n)[0], steps, r.Float32(), r.Float32(), 9*r.Float32(), 4096)
		return append(message, floor)
	})
}

func TestRelaxRow(t *testing.T) {
	againstTwins(t, paddedLengths, func(k kernels, r *rand.Rand, n int) []float32 {
		message := values(r, n+2)
		k.relaxRow(message[1:][:n], &values(r, n)[0], r.Float32(), r.Float32())
		return message
	})
}

func TestChoose(t *testing.T) {
	againstTwins(t, paddedLengths, func(k kernels, r *rand.Rand, n int) []float32 {
		return []float32{float32(k.choose(padded(r, n), &values(r, 4*n)[0], arcs(r, n), &values(r, 4*n)[0], arcs(r, n)))}
	})
}

func TestFinite(t *testing.T) {
	for _, set := range isa.Supported() {
		for _, n := range oddLengths {
			v := slices.Repeat([]float32{math.MaxFloat32, 0, -1e-45}, n)[:n]
			for k := range v {
				for _, fault := range []float32{infinity, -infinity, float32(math.NaN())} {
					faulty := slices.Clone(v)
					faulty[k] = fault
					if finite := kernelsOf(set).finite; finite(faulty) || !finite(v) {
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
		scores := values(r, n+2)
		k.score(scores[1:][:n], &Scoring{Unary: &values(r, n)[0], Table: &values(r, 4*n)[0], Fine: &values(r, 4*n)[0],
			Rows: arcs(r, n), Children: arcs(r, n), UnaryWeight: r.Float32(), Share: r.Float32()})
		return scores
	})
}

// randomSparse returns a chain of nodes with up to n labels each. Each is joined to the next two, but node 3 to none.
func randomSparse(r *rand.Rand, n int) *Sparse {
	const nodes, labels = 7, 40
	s := &Sparse{Offset: []int64{0}, Stride: labels, Decoded: make([]int32, nodes), Profile: [ProfileLength]float32(values(r, ProfileLength))}
	for k := range labels * labels {
		s.Table = append(s.Table, s.Profile[min(max(k/labels-k%labels, k%labels-k/labels), ProfileLength-1)])
	}
	s.Messages = values(r, 2*nodes*labels)
	for i := range int32(nodes) {
		count := 1 + r.IntN(n)
		for _, label := range r.Perm(labels)[:count] {
			s.Labels = append(s.Labels, int32(label))
		}
		s.Count, s.Unary = append(s.Count, int32(count)), append(s.Unary, values(r, count)...)
		for len(s.Labels)%ListLanes != 0 {
			s.Labels, s.Unary = append(s.Labels, 0), append(s.Unary, infinity)
		}
		s.Offset = append(s.Offset, int64(len(s.Labels)))
		for _, neighbours := range [][]int32{{i - 1, i - 2}, {i + 1, i + 2}} {
			s.Start = append(s.Start, len(s.Arcs))
			for _, j := range neighbours {
				if j >= 0 && j < nodes && i != 3 && j != 3 {
					s.Arcs = append(s.Arcs, Arc{Offset: int64((i + j) * labels), Neighbour: j, Weight: r.Float32()})
				}
			}
		}
	}
	s.Start = append(s.Start, len(s.Arcs))
	return s
}

func TestPassAndDecode(t *testing.T) {
	for _, profiled := range []bool{true, false} {
		againstTwins(t, []int{1, 3, 9, 21, 40}, func(k kernels, r *rand.Rand, n int) []float32 {
			s, lists, scratch := randomSparse(r, n), k.byTable, make([]float32, 80)
			if profiled {
				lists = k.byProfile
			}
			var bound, energy float64
			lists.pass(s, 0, 7, 1, scratch, &bound)
			lists.decode(s, 6, 7, scratch, &energy)
			lists.pass(s, 6, 7, -1, scratch, &bound)
			lists.pass(s, 7, 0, 1, scratch, &bound)
			written := []float32{float32(bound), float32(energy)}
			for i, label := range s.Decoded {
				written = append(written, float32(label))
				for _, arc := range s.Arcs[s.Start[2*i+1]:s.Start[2*i+2]] {
					written = append(written, s.Messages[arc.Offset:][:s.Count[i]]...)
				}
			}
			return written
		})
	}
}
