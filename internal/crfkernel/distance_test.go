package crfkernel_test

import (
	"slices"
	"testing"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/internal/crfkernel"
)

// A distance that lost its steps would still be solved, but in quadratic time.
func TestTheUsualDistancesTakeFewSteps(t *testing.T) {
	for _, c := range []struct {
		profile []float32
		shifts  []int32
	}{
		{[]float32{0, 1}, nil},
		{[]float32{0, 1, 11}, []int32{1}},
		{[]float32{0, 1, 4, 7}, []int32{1, 1}},
		{[]float32{0, 1, 2, 3, 4, 5, 6, 7, 8}, []int32{1, 2, 4}},
		{[]float32{0, 0.3, 0.6, 0.9, 1.2, 1.5, 1.6}, []int32{1, 2, 2}},
	} {
		d := crfkernel.NewDistance(crfkernel.Lanes, crf.DistanceFunc(20, func(a, b int) float32 { return c.profile[min(max(a-b, b-a), len(c.profile)-1)] }))
		var shifts []int32
		for _, step := range d.Steps {
			shifts = append(shifts, step.Shift)
		}
		if !d.Stepped || !d.Profiled || !slices.Equal(shifts, c.shifts) {
			t.Errorf("%v has the steps %v (stepped %v, profiled %v)", c.profile, d.Steps, d.Stepped, d.Profiled)
		}
	}
}
