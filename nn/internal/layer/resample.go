package layer

import (
	"github.com/liftcrf/liftcrf/internal/parallel"
	"github.com/liftcrf/liftcrf/nn/internal/kernel"
	"github.com/liftcrf/liftcrf/nn/internal/op"
)

// An Axis is one axis of an array, which is taken as [outer][Size][Inner].
type Axis struct{ Size, Inner int }

// each calls do for each outer index and each of so many positions, on all threads.
func (a Axis) each(numbers, positions int, do func(outer, position int)) {
	parallel.Tiles(numbers/a.Size/a.Inner*positions, ceil(piece, a.Inner), func(from, to int) {
		for i := from; i < to; i++ {
			do(i/positions, i%positions)
		}
	})
}

// A Blend is a weighted sum of consecutive positions on an axis.
type Blend = op.Blend

// Resample sets position j of dst's axis to the jth blend of src's. Average pooling and upsampling
// are each that, and their gradient is that of the [Transposed] blends.
func (a Axis) Resample(dst, src []float32, blends []Blend) {
	a.each(len(src), len(blends), func(outer, j int) {
		b, to := blends[j], dst[(outer*len(blends)+j)*a.Inner:][:a.Inner]
		from := src[(outer*a.Size+b.First)*a.Inner:]
		if len(b.Weights) == 1 && b.Weights[0] == 1 {
			copy(to, from)
			return
		}
		clear(to)
		for k, weight := range b.Weights {
			kernel.AddScaled(to, weight, from[k*a.Inner:])
		}
	})
}

// Transposed returns the blends that take a gradient back to an axis of the given size.
func Transposed(blends []Blend, size int) []Blend {
	transposed := make([]Blend, size)
	for j, b := range blends {
		for k, weight := range b.Weights {
			t := &transposed[b.First+k]
			if t.Weights == nil {
				t.First = j
			}
			t.Weights = append(append(t.Weights, make([]float32, j-t.First-len(t.Weights))...), weight)
		}
	}
	return transposed
}

// MaxPool sets dst to the maximum of each run of factor positions. The last run may be shorter.
func (a Axis) MaxPool(dst, src []float32, factor int) {
	a.eachRun(len(src), factor, func(pooled, from, to int) {
		greatest := dst[pooled:][:a.Inner]
		copy(greatest, src[from:])
		for from += a.Inner; from < to; from += a.Inner {
			for c, v := range src[from:][:a.Inner] {
				greatest[c] = max(greatest[c], v)
			}
		}
	})
}

// MaxPoolBackward gives each run's gradient to the first position that holds its maximum. dSrc may be src.
func (a Axis) MaxPoolBackward(dSrc, src, dPooled []float32, factor int) {
	a.eachRun(len(src), factor, func(pooled, from, to int) {
		for c, gradient := range dPooled[pooled:][:a.Inner] {
			best := from + c
			for i := best + a.Inner; i < to; i += a.Inner {
				if src[i] > src[best] {
					best = i
				}
			}
			for i := from + c; i < to; i += a.Inner {
				dSrc[i] = 0
			}
			dSrc[best] = gradient
		}
	})
}

// eachRun calls do with where each run starts in the pooled array, and where it starts and ends in the whole one.
func (a Axis) eachRun(numbers, factor int, do func(pooled, from, to int)) {
	runs := ceil(a.Size, factor)
	a.each(numbers, runs, func(outer, j int) {
		do((outer*runs+j)*a.Inner, (outer*a.Size+j*factor)*a.Inner, (outer*a.Size+min((j+1)*factor, a.Size))*a.Inner)
	})
}
