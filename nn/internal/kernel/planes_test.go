package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// likeTwin runs a kernel as assembly and as Go, each on a copy of its outputs, and compares those.
func likeTwin(t *testing.T, what string, tolerance float64, outputs []float32, run func(outputs []float32)) {
	t.Helper()
	got, want, assembly := slices.Clone(outputs), slices.Clone(outputs), active
	run(got)
	active = nil
	run(want)
	active = assembly
	agree(t, got, want, tolerance, what)
}

func TestFunctionsMatchTheirTwins(t *testing.T) {
	eachSet(t, func(t *testing.T, random *rand.Rand) {
		for trial := range 300 {
			f, x, dy := Function(trial)%functions, normal(random, 1+trial%70), normal(random, 70)
			for i := range x {
				if f == Log || f == Reciprocal || f >= LogSlope {
					x[i] = float32(math.Exp(8 * float64(x[i])))
				} else if f == Exp {
					x[i] *= 30
				}
			}
			tolerance := 0.0
			if f >= ClampSlope {
				tolerance = 1e-5
			}
			likeTwin(t, "a function", tolerance, normal(random, 80), func(dst []float32) { f.Apply(dst, x, dy, 1e-6, 0.8) })
			likeTwin(t, "tanh", 0, normal(random, 80), func(dst []float32) { Tanh.Apply(dst, x, dy) })
		}
		for _, channels := range []int{3, 16, 32, 48, 128} {
			x, dy := normal(random, 5*channels), normal(random, 5*channels)
			clear(x[:channels])
			likeTwin(t, "UnitLength", 0, normal(random, 6*channels), func(dst []float32) { UnitLength(dst, x, channels) })
			likeTwin(t, "its gradient", 1e-5, normal(random, 6*channels), func(dst []float32) { UnitLengthBackward(dst, x, dy, channels) })
		}
	})
}

func TestFunctionsAreAccurate(t *testing.T) {
	for x := float32(-20); x < 20; x += 0.0371 {
		wide := float64(x)
		got := []float32{exp(x, 1) / float32(math.Exp(wide)), log(float32(math.Exp(wide))), tanh(x)}
		agree(t, got, []float32{1, x, float32(math.Tanh(wide))}, 1e-6, x)
	}
}

func TestFusedRoundsOnce(t *testing.T) {
	// The product lies just below half a step, and the sum in float64 exactly between two results.
	if got := fused(1+0x1p-23, 0x1p-24-0x1p-47, 1+0x1p-23); got != 1+0x1p-23 {
		t.Errorf("got %x", got)
	}
}

func TestListsMatchTheirTwins(t *testing.T) {
	eachSet(t, func(t *testing.T, random *rand.Rand) {
		for trial := range 100 {
			rows, width, entries := 1+trial%7, 1+trial%45, 1+trial%5
			a, b, c := normal(random, 4400), normal(random, 4400), normal(random, 400)
			copy(a[50:][:trial%9], a) // some ties
			likeTwin(t, "ArgMax", 0, normal(random, 100), func(dst []float32) {
				places := make([]int32, width)
				ArgMax(dst[:width], places, a, rows, 50)
				for i, place := range places {
					dst[50+i] = float32(place)
				}
			})
			likeTwin(t, "LogSoftmax", 0, normal(random, 400), func(dst []float32) { LogSoftmax(dst, nil, a[:rows*width], width) })
			likeTwin(t, "LogSoftmax's probabilities", 0, normal(random, 800), func(dst []float32) { LogSoftmax(dst, dst[400:], a[:rows*width], width) })
			likeTwin(t, "SumProducts", 0, normal(random, 400), func(dst []float32) { SumProducts(dst[:width], a[:rows*width], b) })
			likeTwin(t, "Lookup", 0, normal(random, 400), func(dst []float32) { Lookup(dst[:rows*width], a, b[:entries*width], c, width) })

			channels, offsets := []int{3, 16, 48, 96, 64}[trial/3%5], make([]int32, 2*width)
			for i := range offsets {
				offsets[i] = int32(floatBytes * channels * random.IntN(3))
			}
			likeTwin(t, "Dots", 0, normal(random, 100), func(dst []float32) { Dots(dst, a[:width*channels], b, offsets, channels) })
			likeTwin(t, "their gradient", 1e-5, normal(random, 8800), func(dst []float32) { DotsBackward(dst, dst[4400:], c, a, b, offsets[:width], channels) })
		}
	})
}

func TestMovesMatchTheirTwins(t *testing.T) {
	eachSet(t, func(t *testing.T, random *rand.Rand) {
		for range 200 {
			rows, columns, src := 1+random.IntN(40), 1+random.IntN(40), normal(random, 1800)
			likeTwin(t, "Transpose", 0, normal(random, 1800), func(dst []float32) { Transpose(dst, 43, src, 41, rows, columns) })
			likeTwin(t, "CopyRows", 0, normal(random, 1800), func(dst []float32) { CopyRows(dst, 43, src, 41, rows, columns) })
			likeTwin(t, "Zip", 0, normal(random, 100), func(dst []float32) { Zip(dst, src[:columns], src[50:]) })
			likeTwin(t, "Unzip", 0, normal(random, 100), func(dst []float32) { Unzip(dst[:columns], dst[50:], src) })
		}
	})
}

func TestChainsMatchTheirTwin(t *testing.T) {
	eachSet(t, func(t *testing.T, random *rand.Rand) {
		for trial := range 60 {
			c := randomChains(random, 1+trial%6, 1+trial%11, trial%4 < 2)
			likeTwin(t, "min-marginals", 0, normal(random, len(c.Unaries)), c.MinMarginals)
			upstream := normal(random, len(c.Unaries))
			likeTwin(t, "their gradient", 1e-4, make([]float32, len(c.Unaries)+len(c.Costs)), func(dst []float32) {
				c.Backward(dst, dst[len(c.Unaries):], upstream)
			})
		}
	})
}

func randomChains(random *rand.Rand, nodes, labels int, pruned bool) *Chains {
	const width = 2*Bundle + 3
	c := &Chains{Nodes: nodes, Labels: labels, Width: width, Count: 2 * Bundle, Unaries: normal(random, nodes*labels*width)}
	for i := range 3 * nodes * width {
		c.Costs = append(c.Costs, float32(1+i/width%3)*random.Float32())
	}
	if !pruned {
		return c
	}
	c.Active = make([]float32, len(c.Unaries))
	for i := range nodes * width {
		for k, label := range random.Perm(2 * labels)[:labels] {
			c.Active[(i/width*labels+k)*width+i%width] = float32(label)
		}
	}
	return c
}
