package kernel

import (
	"github.com/liftcrf/liftcrf/nn/internal/kernel/winograd"
)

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

// Lines places the vectors that a matrix combines: element i of line l starts at Starts[i][l*Step].
type Lines struct {
	Starts [winograd.MaxPoints][]float32
	Step   int
}

func (l *Lines) check(elements, lines, n int) {
	for _, start := range l.Starts[:elements] {
		_ = start[(lines-1)*l.Step+n-1]
	}
}

// Transform multiplies each of so many lines by one of a method's matrices. An element of a line is n numbers,
// which are all treated alike. Only activations read bias, and only the Output matrices take another Finish than Copy.
func Transform(m winograd.Method, r winograd.Role, f Finish, dst, src *Lines, bias []float32, lines, n int) {
	matrix := m.Matrix(r)
	if f >= Copy {
		bias = src.Starts[0]
	}
	if active == nil {
		transformGo(matrix, f, dst, src, bias, lines, n)
		return
	}
	dst.check(len(matrix), lines, n)
	src.check(len(matrix[0]), lines, n)
	_ = bias[n-1]
	active.transform[m][r][f](&dst.Starts[0], &src.Starts[0], &bias[0], dst.Step*floatBytes, src.Step*floatBytes, lines, active.vectors(n))
}

func transformGo(matrix [][]float64, f Finish, dst, src *Lines, bias []float32, lines, n int) {
	var buffer [256]float32
	for line := range lines {
		for first := 0; first < n; first += len(buffer) {
			sum := buffer[:min(len(buffer), n-first)]
			for i, row := range matrix {
				clear(sum)
				for j, factor := range row {
					if factor != 0 {
						addScaled(sum, float32(factor), src.Starts[j][line*src.Step+first:])
					}
				}
				f.applyGo(dst.Starts[i][line*dst.Step+first:], sum, bias[first:])
			}
		}
	}
}

// Apply finishes the numbers of src, of which there may be any number, and writes them to dst.
// An activation adds bias to them element by element, and a slope ignores it.
func (f Finish) Apply(dst, src, bias []float32) {
	if f >= Copy {
		bias = src
	}
	whole := wholeVectors(len(src))
	if whole > 0 {
		_, _ = dst[whole-1], bias[whole-1]
		active.finish[f](&dst[0], &src[0], &bias[0], active.vectors(whole))
	}
	if whole < len(src) {
		f.applyGo(dst[whole:], src[whole:], bias[whole:])
	}
}

func (f Finish) applyGo(dst, src, bias []float32) {
	for c, v := range src {
		switch f {
		case Linear:
			v += bias[c]
		case ReLU:
			v = max(v+bias[c], 0)
		case Tanh:
			v = tanh(v + bias[c])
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
