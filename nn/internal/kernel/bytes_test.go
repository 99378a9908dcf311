package kernel

import (
	"math"
	"math/rand/v2"
	"testing"
)

// randomWords has the extreme bytes often, since those would overflow first.
func randomWords(random *rand.Rand, n, least, greatest int) []float32 {
	words := make([]float32, n)
	for i := range words {
		var bytes [Group]int8
		for k := range bytes {
			bytes[k] = int8(min(max(random.IntN(600)-300, least), greatest))
		}
		words[i] = Word(bytes)
	}
	return words
}

// inHalves replaces the first half of x by numbers that show all its bits, and none of which is a NaN.
func inHalves(x []float32) {
	for i, word := range x[:len(x)/2] {
		x[i], x[len(x)/2+i] = float32(math.Float32bits(word)>>16), float32(uint16(math.Float32bits(word)))
	}
}

func TestFiltersMatchTheirTwin(t *testing.T) {
	eachSet(t, func(t *testing.T, random *rand.Rand) {
		for trial := range 400 {
			width, depth, groups := 1+random.IntN(150), TapRun*(1+random.IntN(3)), 1+random.IntN(3)
			f, pixels := Filter{FromBytes: trial%2 == 0, ToBytes: trial%4 < 2}, normal(random, 300)
			for range groups {
				weights, slope := normal(random, Group*depth), float32(20)
				if f.FromBytes {
					weights, pixels, slope = randomWords(random, Group*depth, -GreatestRun/8, GreatestRun/8), randomWords(random, 300, 0, GreatestByte), 4e-3
				}
				f.Weights = append(f.Weights, weights...)
				for range Group {
					f.Weights = append(f.Weights, slope*random.Float32(), 100*random.Float32())
				}
			}
			taps := make([]*float32, depth)
			for i := range taps {
				taps[i] = &pixels[random.IntN(150)]
			}
			likeTwin(t, "a filter", 0, normal(random, 4000), func(dst []float32) {
				f.Apply(dst, taps, width)
				inHalves(dst)
			})
		}
	})
}

func TestQuantisingMatchesItsTwin(t *testing.T) {
	eachSet(t, func(t *testing.T, random *rand.Rand) {
		for width := 1; width < 50; width++ {
			x, words, lines := normal(random, 200), randomWords(random, width, 0, GreatestByte), [Group]Line{{40, 60}, {90, 0}, {0, 2.5}, {-30, 7}}
			likeTwin(t, "Quantise", 0, normal(random, 100), func(dst []float32) {
				Quantise(dst[:width], x[:(1+width%Group)*width], &lines)
				inHalves(dst)
			})
			likeTwin(t, "Dequantise", 0, x, func(dst []float32) { Dequantise(words, dst[:(1+width%Group)*width], &lines) })
		}
	})
}
