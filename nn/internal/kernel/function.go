package kernel

import "math"

// A Function is applied to each number x, with the constants a and b. A slope takes the gradient dy of a function back to x.
type Function int

// The functions.
const (
	Affine     Function = iota // a·x + b
	Clamp                      // min(max(x, a), b)
	Inside                     // 1 where a < x < b, and otherwise 0
	Exp                        // of x, clamped to between expFloor and expCeiling
	Log                        // of x + a, which is positive
	Reciprocal                 // 1/(x + a)
	Partner                    // (min(max(x, -1), a) + 1)·b, as the bits of an int32: where the pixel x lies in a row of a pixels with one more at each end
	ClampSlope
	ExpSlope
	LogSlope
	ReciprocalSlope
	functions
)

// expCeiling keeps an exponential, and a sum of a thousand, finite.
const expCeiling = 80

// Apply writes the function of each number of x, of which there may be any number. Only a slope reads dy.
func (f Function) Apply(dst, x, dy []float32, a, b float32) {
	dst, dy = dst[:len(x)], dy[:len(x)]
	whole := inVectors(len(x), func(s *set, from, vectors int) { s.apply[f](&dst[from], &x[from], &dy[from], vectors, a, b) })
	for i := whole; i < len(x); i++ {
		dst[i] = f.of(x[i], dy[i], a, b)
	}
}

func (f Function) of(x, dy, a, b float32) float32 {
	switch f {
	case Affine:
		return fused(a, x, b)
	case Clamp:
		return min(max(x, a), b)
	case Inside:
		if a < x && x < b {
			return 1
		}
		return 0
	case Exp:
		return exp(min(max(x, expFloor), expCeiling), 1)
	case Log:
		return log(x + a)
	case Reciprocal:
		return 1 / (x + a)
	case Partner:
		if math.IsNaN(float64(x)) {
			return 0
		}
		return math.Float32frombits(uint32(math.RoundToEven(float64(fused(min(max(x, -1), a), b, b)))))
	case ClampSlope:
		return dy * Inside.of(x, 0, a, b)
	case ExpSlope:
		return dy * Exp.of(x, 0, a, b)
	case LogSlope:
		return dy / (x + a)
	}
	return -dy / (x + a) / (x + a)
}

// lengthFloor is added to a squared length, so that zeros stay zeros.
const lengthFloor = 1e-12

// UnitLength divides the channels of each pixel of x by their Euclidean length. There may be any number of them.
func UnitLength(dst, x []float32, channels int) {
	if inBlocks(channels) {
		_ = dst[len(x)-1]
		size, blocks := blocksOf(channels)
		active.unitLength[size](&dst[0], &x[0], &x[0], len(x)/channels, blocks, active.vectors(channels))
		return
	}
	for i := 0; i < len(x); i += channels {
		own := x[i:][:channels]
		scale := inverseLength(own)
		for c, v := range own {
			dst[i+c] = scale * v
		}
	}
}

// UnitLengthBackward takes the gradient of y = x/‖x‖ back to x: dst = (dy - y·Σ y·dy)/‖x‖.
func UnitLengthBackward(dst, x, dy []float32, channels int) {
	if inBlocks(channels) {
		_, _ = dst[len(x)-1], dy[len(x)-1]
		size, blocks := blocksOf(channels)
		active.unitLengthBackward[size](&dst[0], &x[0], &dy[0], len(x)/channels, blocks, active.vectors(channels))
		return
	}
	for i := 0; i < len(x); i += channels {
		own := x[i:][:channels]
		scale := inverseLength(own)
		along := Dot(own, dy[i:]) * scale * scale
		for c, v := range own {
			dst[i+c] = scale * (dy[i+c] - along*v)
		}
	}
}

func inverseLength(x []float32) float32 {
	return 1 / float32(math.Sqrt(float64(Dot(x, x)+lengthFloor)))
}
