package grid

import (
	"math"
	"testing"
)

func TestAroundUndoesTheSplitTarget(t *testing.T) {
	unaries := []float32{-0.2, 0, -0.6, -0.2, 0, 0, 0}
	for label, want := range map[int32][2]float64{2: {2.25, 0.8}, 3: {2.25, 0.8}, 0: {0, 0.2}, 6: {6, 0}} {
		if mean, p := around(label, unaries); math.Abs(float64(mean)-want[0]) > 2e-3 || math.Abs(float64(p)-want[1]) > 1e-6 {
			t.Errorf("label %d gives %v with the probability %v, want %v", label, mean, p, want)
		}
	}
}
