package crfkernel

import "math"

// The kernels here read whole cost volumes, whose rows may have any length. The assembly ends a row with a
// vector that overlaps the one before, so rows shorter than a vector go to the twins.

// Finite reports whether there is no NaN and no infinity among the values.
func Finite(values []float32) bool { return Magnitude(values) < infinity }

// Magnitude returns the largest absolute value, or NaN if there is one.
func Magnitude(values []float32) float32 { return forLength(len(values)).magnitude(values) }

// Argmin returns the position of the first least value. There must be one, and no NaN.
func Argmin(values []float32) int { return forLength(len(values)).argmin(values) }

// SumRows sets sum to the sum of some rows of a matrix whose rows are as long as sum.
func SumRows(sum, matrix []float32, rows []int32) { forLength(len(sum)).sumRows(sum, &matrix[0], rows) }

func forLength(n int) *kernels {
	if n < Lanes {
		return &twins
	}
	return &active
}

// Without their signs, floats are in the order of their bits, and NaN lies beyond infinity.
func magnitudeGo(values []float32) float32 {
	var largest uint32
	for _, v := range values {
		largest = max(largest, math.Float32bits(v)&math.MaxInt32)
	}
	return math.Float32frombits(largest)
}

func argminGo(values []float32) int {
	best, floor := 0, infinity
	for l, v := range values {
		if v < floor {
			best, floor = l, v
		}
	}
	return best
}

func sumRowsGo(sum []float32, matrix *float32, rows []int32) {
	clear(sum)
	for _, row := range rows {
		for l, v := range vector(matrix, int64(row)*int64(len(sum)), len(sum)) {
			sum[l] += v
		}
	}
}
