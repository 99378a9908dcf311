package trws

import (
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/internal/labelwise"
)

// A distance is a crf.Distance in the forms that the kernels take: V - floor, which runs from 0 to limit.
type distance struct {
	of           *crf.Distance
	floor, limit float32

	// table holds V(a, b) - floor at [a*stride+b], and if V is not symmetric, V(b, a) - floor at [(labels+a)*stride+b].
	table  []float32
	stride int

	// If stepped, V(a, b) - floor is the least cost of going from a to b by some of the steps, capped at limit.
	stepped bool
	steps   []labelwise.Step
}

func newDistance(of *crf.Distance) distance {
	labels := of.Labels()
	d := distance{of: of, floor: of.At(0, 0), stride: roundUp(labels, labelwise.Lanes)}
	for a := range int32(labels) {
		d.floor = min(d.floor, slices.Min(of.Row(a)))
	}
	d.table = make([]float32, 2*labels*d.stride)
	for a := range labels {
		for b, v := range of.Row(int32(a)) {
			d.table[a*d.stride+b], d.table[(labels+b)*d.stride+a] = v-d.floor, v-d.floor
		}
	}
	d.limit = slices.Max(d.table)
	if profile := d.table[:len(of.Profile())]; len(profile) > 0 && profile[0] == 0 && profile[len(profile)-1] == d.limit {
		d.steps, d.stepped = stepsOf(profile[:max(1, len(profile)-1)])
	}
	return d
}

// floorOf returns the energy that taking the floor off V takes off the edges.
func (d *distance) floorOf(edges []crf.Edge) (energy float64) {
	if d.floor != 0 {
		for _, e := range edges {
			energy += float64(e.Weight) * float64(d.floor)
		}
	}
	return energy
}

// row returns the offset in the table of the distances from a label, along (0) or against (1) an edge.
func (d *distance) row(label int32, direction int) int {
	return (direction*d.of.Labels() + int(label)) * d.stride
}

// stepsOf finds steps whose cheapest combinations cost profile[k] for a move by k, which it can if the profile is
// convex. It takes the longest step that fits each time, so a line up to 7 needs only 1, 2 and 4.
func stepsOf(profile []float32) (steps []labelwise.Step, found bool) {
	for reach := 0; reach < len(profile)-1; {
		shift := min(reach+1, labelwise.MaxShift, len(profile)-1-reach)
		for shift > 0 && !extends(profile, reach, shift) {
			shift--
		}
		if shift == 0 {
			return nil, false
		}
		steps = append(steps, labelwise.Step{Shift: int32(shift), Cost: profile[reach+shift] - profile[reach]})
		reach += shift
	}
	return steps, true
}

// extends reports whether steps that are right for moves up to reach stay right, and further, with one of this shift.
func extends(profile []float32, reach, shift int) bool {
	cost := profile[reach+shift] - profile[reach]
	for k := range reach + shift + 1 {
		stepped := profile[max(k-shift, shift-k)] + cost
		rounding := 2e-7 * profile[k]
		if cost < 0 || stepped < profile[k]-rounding || k > reach && stepped > profile[k]+rounding {
			return false
		}
	}
	return true
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }

var infinity = float32(math.Inf(1))

func fill(values []float32, v float32) {
	for k := range values {
		values[k] = v
	}
}
