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
