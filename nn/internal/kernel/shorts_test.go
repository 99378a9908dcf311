package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// shortsLikeTwin is likeTwin for words, which as numbers might be NaN.
func shortsLikeTwin(t *testing.T, what string, size int, run func(words []float32)) {
	t.Helper()
	likeTwin(t, what, 0, make([]float32, 2*size), func(shorts []float32) {
		words := make([]float32, size)
		run(words)
		for i := range shorts {
			shorts[i] = float32(short(words[i/2], i%2))
		}
	})
}

// randomShorts returns words with shorts of every order of magnitude up to a bound.
func randomShorts(random *rand.Rand, n, bound int) (words []float32) {
	draw := func() int { return random.IntN(bound>>random.IntN(12) + 1) }
	for range n {
		words = append(words, word(draw(), draw()))
	}
	return words
}

func TestPackingMatchesItsTwin(t *testing.T) {
	eachSet(t, func(t *testing.T, random *rand.Rand) {
		for trial := range 100 {
			b := Block{Planes: 1 + trial%5, Step: 19, Pixels: 1 + random.IntN(Bundle)}
			low, high, size := normal(random, b.Planes*b.Step), normal(random, b.Planes*b.Step), b.Planes*Bundle
			shortsLikeTwin(t, "packing", size, func(words []float32) { b.Pack(words, low, high, 9000, trial%2 == 0) })
			words := randomShorts(random, size, 2*GreatestShort)
			likeTwin(t, "unpacking", 0, slices.Concat(low, high), func(dst []float32) { b.Unpack(dst, dst[trial%2*len(low):], words, low, high, 0.03) })
			others := randomShorts(random, size, 2*GreatestShort)
			shortsLikeTwin(t, "combining", size, func(dst []float32) {
				Combine(PlusShorts+Operation(trial%2), Rows{Count: 1, Length: size}, dst, words, others)
			})
		}
	})
}

// The twin has wide integers, so this also shows that nothing overflows.
func TestChainsInShortsMatchTheirTwin(t *testing.T) {
	eachSet(t, func(t *testing.T, random *rand.Rand) {
		for trial := range 120 {
			c := &Chains{Nodes: 2 + trial%6, Labels: 1 + trial%11, Width: Bundle, Count: Bundle, Shorts: true}
			c.Unaries, c.Costs = randomShorts(random, c.Nodes*c.node(), GreatestShort+GreatestCap), randomShorts(random, 3*c.Nodes*Bundle, GreatestCap)
			for node := range c.Nodes { // as after Pack and one pass
				copy(c.Unaries[node*c.node()+random.IntN(c.Labels)*Bundle:], randomShorts(random, Bundle, GreatestCap))
			}
			if trial%4 < 2 {
				c.Active = randomShorts(random, len(c.Unaries), GreatestShort)
			}
			shortsLikeTwin(t, "min-marginals", len(c.Unaries), c.MinMarginals)
			shortsLikeTwin(t, "folded", len(c.Unaries), c.Folded)
		}
	})
}
