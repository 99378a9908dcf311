package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"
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
			likeTwin(t, "a function", 1e-5, normal(random, 80), func(dst []float32) { f.Apply(dst, x, dy, 1e-6, 0.8) })
		}
		for _, channels := range []int{3, 16, 48} {
			x, dy := normal(random, 5*channels), normal(random, 5*channels)
			clear(x[:channels])
			likeTwin(t, "UnitLength", 1e-5, normal(random, 6*channels), func(dst []float32) { UnitLength(dst, x, channels) })
			likeTwin(t, "its gradient", 1e-5, normal(random, 6*channels), func(dst []float32) { UnitLengthBackward(dst, x, dy, channels) })
		}
	})
}

func TestListsMatchTheirTwins(t *testing.T) {
	eachSet(t, func(t *testing.T, random *rand.Rand) {
		for trial := range 100 {
			r, entries := Rows{Count: 1 + trial%7, Length: 1 + trial%45, Dst: 47, A: 50}, 1+trial%5
			a, b, c := normal(random, 400), normal(random, 400), normal(random, 400)
			copy(a[r.A:][:trial%9], a) // some ties
			likeTwin(t, "ArgMax", 0, normal(random, 100), func(dst []float32) { ArgMax(r, dst, dst[50:], a) })
			likeTwin(t, "Lookup", 1e-5, normal(random, 400), func(dst []float32) { Lookup(r, entries, dst, a, b, c, 0.7) })

			channels, offsets := []int{3, 16, 32}[trial%3], make([]int, r.Count)
			for i := range offsets {
				offsets[i] = floatBytes * channels * random.IntN(3)
			}
			likeTwin(t, "Dots", 1e-5, normal(random, 10), func(dst []float32) { Dots(dst, a, b, offsets, channels) })
			likeTwin(t, "their gradient", 1e-5, normal(random, 800), func(dst []float32) { DotsBackward(dst, dst[400:], c, a, b, offsets, channels) })
		}
	})
}

func TestChainsMatchTheirTwin(t *testing.T) {
	eachSet(t, func(t *testing.T, random *rand.Rand) {
		for trial := range 60 {
			nodes, labels, pruned := 1+trial%6, 1+trial%11, trial%4 < 2
			slots := nodes * labels * int(unsafe.Sizeof(Slot{})) / floatBytes
			memory := normal(random, slots+3*nodes*int(unsafe.Sizeof(Cost{}))/floatBytes)
			chainIn := func(memory []float32) *Chain {
				return &Chain{
					Slots: unsafe.Slice((*Slot)(unsafe.Pointer(&memory[0])), nodes*labels),
					Costs: unsafe.Slice((*Cost)(unsafe.Pointer(&memory[slots])), 3*nodes), Labels: labels, Pruned: pruned,
				}
			}
			c := chainIn(memory)
			for i := range Chains {
				for k := range c.Costs {
					c.Costs[k].Value[i] = float32(1+k%3) * random.Float32()
				}
				for node := range nodes {
					for k, label := range random.Perm(2 * labels)[:labels] {
						c.Slots[node*labels+k].Label[i] = float32(label)
					}
				}
			}
			likeTwin(t, "a chain", 1e-4, memory, func(memory []float32) {
				c := chainIn(memory)
				for _, direction := range []int{1, -1} {
					c.Send(direction)
					c.SendBack(direction)
				}
				for k := range c.Slots { // the backward pass uses these as scratch
					c.Slots[k].Label, c.Slots[k].Belief, c.Slots[k].Carried = Lane{}, Lane{}, Lane{}
				}
			})
		}
	})
}
