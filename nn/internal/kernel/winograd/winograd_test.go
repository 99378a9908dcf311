package winograd

import (
	"math"
	"testing"
)

// Output i must be Σ filter[k]·input[i+k], so the coefficient of filter[k]·input[j] in it is 1 if j = i+k, and 0 otherwise.
func TestEachMethodIsAConvolution(t *testing.T) {
	for m := range Methods {
		for i, output := range m.Matrix(Output) {
			for j := range m.Points() {
				for k := range m.Matrix(Filter)[0] {
					sum := 0.0
					for point, factor := range output {
						sum += factor * m.Matrix(Filter)[point][k] * m.Matrix(Input)[point][j]
					}
					if j == i+k {
						sum--
					}
					if math.Abs(sum) > 1e-12 {
						t.Errorf("method %d: output %d is off by %g·filter[%d]·input[%d]", m, i, sum, k, j)
					}
				}
			}
		}
	}
}
