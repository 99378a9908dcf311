package kernel

import (
	"math"

	"github.com/liftcrf/liftcrf/internal/kernel/winograd"
)

// Outside is the offset of a pixel that is not in the image. It reads as zeros, and is never written.
const Outside = -1

// A Finish is what Transform does to each result v.
type Finish int

// The first three apply an activation. The slopes take a gradient back through one,
// and find the activation's output in the place that they overwrite.
const (
	Linear    Finish = iota // dst = v + bias
	ReLU                    // dst = max(v + bias, 0)
	Tanh                    // dst = tanh(v + bias)
	Copy                    // dst = v
	ReLUSlope               // dst = v where dst > 0, and otherwise 0
	TanhSlope               // dst = v·(1 - dst²)
	finishes
)

// Slope returns the Finish that takes a gradient back through the activation f.
func (f Finish) Slope() Finish { return f + Copy }

// Pixels are runs of channels at some offsets in a slice.
// The caller answers for the offsets: the assembly does not check them.
type Pixels struct {
	Data    []float32
	Offsets []int
}

// Transform multiplies each of so many lines by the matrix b. A line is as many consecutive pixels of src as the
// matrix has columns, and gives as many of dst as it has rows. Each of the n channels is treated alike.
// Only activations read bias, and the bases from winograd.Input on go with Copy alone.
func Transform(b winograd.Basis, f Finish, dst, src *Pixels, bias []float32, lines, n int) {
	if f >= Copy {
		bias = dst.Data
	}
	if active == nil {
		transformGo(b, f, dst, src, bias, lines, n)
		return
	}
	_ = bias[n-1]
	active.transform[b][f](&dst.Data[0], &src.Data[0], &bias[0], &dst.Offsets[0], &src.Offsets[0], lines, active.vectors(n))
}

// Prefetch starts to bring the n channels of each pixel into the second-level cache.
func Prefetch(p *Pixels, n int) {
	const cacheLine = 16
	if active != nil {
		active.prefetch(&p.Data[0], &p.Offsets[0], len(p.Offsets), (n+cacheLine-1)/cacheLine)
	}
}

func transformGo(b winograd.Basis, f Finish, dst, src *Pixels, bias []float32, lines, n int) {
	matrix := winograd.Matrices[b]
	var buffer [64]float32
	for i, to := range dst.Offsets[:lines*len(matrix)] {
		row := matrix[i%len(matrix)]
		for first := 0; first < n && to != Outside; first += len(buffer) {
			sum := buffer[:min(len(buffer), n-first)]
			clear(sum)
			for j, from := range src.Offsets[i/len(matrix)*len(row):][:len(row)] {
				if factor := float32(row[j]); from != Outside && factor != 0 {
					for c, v := range src.Data[from+first:][:len(sum)] {
						sum[c] += factor * v
					}
				}
			}
			f.apply(dst.Data[to+first:], sum, bias[first:])
		}
	}
}

func (f Finish) apply(dst, src, bias []float32) {
	for c, v := range src {
		switch f {
		case Linear:
			v += bias[c]
		case ReLU:
			v = max(v+bias[c], 0)
		case Tanh:
			v = float32(math.Tanh(float64(v + bias[c])))
		case ReLUSlope:
			if dst[c] <= 0 {
				v = 0
			}
		case TanhSlope:
			v *= 1 - dst[c]*dst[c]
		}
		dst[c] = v
	}
}
