package kernel

import (
	"math"
	"slices"
)

// expFloor is the lowest exponent that Softmax tells apart. Probabilities below e⁻³⁰ carry nothing,
// and their products would be denormal numbers, which some processors take a hundred times longer over.
const expFloor = -30

// Softmax writes scale·softmax(x) to dst, which may be x, and returns max(x) and Σ exp(x - max(x)).
// Pad x with -Inf.
func Softmax(dst, x []float32, scale float32) (peak, sum float32) {
	return SoftmaxRows(Rows{Count: 1, Length: len(x)}, dst, x, scale)
}

// SoftmaxRows is [Softmax] for at least one row of dst and of a, and returns what that does for the last.
func SoftmaxRows(r Rows, dst, a []float32, scale float32) (peak, sum float32) {
	if active == nil {
		for i := range r.Count {
			peak, sum = softmaxGo(dst[i*r.Dst:], a[i*r.A:][:r.Length], scale)
		}
		return peak, sum
	}
	_, _ = dst[(r.Count-1)*r.Dst+r.Length-1], a[(r.Count-1)*r.A+r.Length-1]
	return active.softmax(&dst[0], &a[0], r.Dst*floatBytes, r.A*floatBytes, r.Count, active.vectors(r.Length), scale)
}

func softmaxGo(dst, x []float32, scale float32) (peak, sum float32) {
	peak = slices.Max(x)
	for i, v := range x {
		dst[i] = float32(math.Exp(float64(max(v-peak, expFloor))))
		sum += dst[i]
	}
	for i := range x {
		dst[i] *= scale / sum
	}
	return peak, sum
}

// SoftmaxGradient replaces the probabilities p by the gradient of their scores, p·(dp - Σ p·dp), plus extra.
func SoftmaxGradient(p, dp, extra []float32) {
	if active == nil {
		softmaxGradientGo(p, dp, extra)
		return
	}
	_, _ = dp[len(p)-1], extra[len(p)-1]
	active.softmaxGradient(&p[0], &dp[0], &extra[0], active.vectors(len(p)))
}

func softmaxGradientGo(p, dp, extra []float32) {
	var mean float32
	for i, v := range p {
		mean += v * dp[i]
	}
	for i, v := range p {
		p[i] = extra[i] + v*(dp[i]-mean)
	}
}
