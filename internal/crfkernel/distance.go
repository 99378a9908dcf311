package crfkernel

import "slices"

// A Distance is the label distance V of each type of edge, in the forms that the kernels take. It is shifted by Floor to run from 0 to Limit.
type Distance struct {
	// Table holds type t's V(a, b) at [(r+a)*Stride+b] and at [(Mirror-r+b)*Stride+a], where r = t*Labels.
	// Stride is a multiple of Lanes.
	Table                  []float32
	Labels, Mirror, Stride int
	Floor, Limit           float32

	// If Stepped, V(a, b) is also the least cost of going from a to b by some of the steps, or Limit if that is less.
	Stepped bool
	Steps   []Step

	// If Profiled, V(a, b) is also Profile[min(|a-b|, 15)].
	Profiled bool
	Profile  [2 * ListLanes]float32
}

// A Step moves a label by Shift, at most ListLanes, in either direction.
type Step struct {
	Shift int32
	Cost  float32
}

// A Source is what NewDistance needs of a crf.Distance.
type Source interface {
	Labels() int
	Row(a int32) []float32
	Profile() []float32
}

// NewDistance finds the forms of a distance, or of one for each type of edge. Several have only the table.
// Its Stride is a multiple of lanes, which is Lanes or CompactLanes.
func NewDistance[S Source](lanes int, types ...S) Distance {
	labels := types[0].Labels()
	d := Distance{Labels: labels, Mirror: (2*len(types) - 1) * labels, Stride: RoundUp(labels, lanes), Floor: infinity}
	for _, of := range types {
		for a := range int32(labels) {
			d.Floor = min(d.Floor, slices.Min(of.Row(a)))
		}
	}
	d.Table = make([]float32, (d.Mirror+labels)*d.Stride)
	for t, of := range types {
		for a := range labels {
			for b, v := range of.Row(int32(a)) {
				d.Table[(t*labels+a)*d.Stride+b], d.Table[(d.Mirror-t*labels+b)*d.Stride+a] = v-d.Floor, v-d.Floor
			}
		}
	}
	d.Limit = slices.Max(d.Table)
	if len(types) > 1 {
		return d
	}

	profile := d.Table[:len(types[0].Profile())]
	if last := len(profile) - 1; last >= 0 {
		if profile[0] == 0 && profile[last] == d.Limit {
			d.Steps, d.Stepped = stepsOf(profile[:last])
		}
		d.Profiled = last < len(d.Profile)
		for k := range d.Profile {
			d.Profile[k] = profile[min(k, last)]
		}
	}
	return d
}

// stepsOf finds steps whose cheapest combinations cost profile[k] for a move by k, which it can if the profile is
// convex. It takes the longest step that fits each time, so a line up to 7 needs only 1, 2 and 4.
func stepsOf(profile []float32) (steps []Step, found bool) {
	for reach := 0; reach < len(profile)-1; {
		shift := min(reach+1, ListLanes, len(profile)-1-reach)
		for shift > 0 && !extends(profile, reach, shift) {
			shift--
		}
		if shift == 0 {
			return nil, false
		}
		steps = append(steps, Step{Shift: int32(shift), Cost: profile[reach+shift] - profile[reach]})
		reach += shift
	}
	return steps, true
}

// extends reports whether steps that are right for moves up to reach stay right, and further, with one of this shift.
func extends(profile []float32, reach, shift int) bool {
	cost := profile[reach+shift] - profile[reach]
	for k := range reach + shift + 1 {
		stepped := profile[max(k-shift, shift-k)] + cost
		rounding := 4e-7 * profile[reach+shift]
		if cost < 0 || stepped < profile[k]-rounding || k > reach && stepped > profile[k]+rounding {
			return false
		}
	}
	return true
}

// RoundUp returns the least multiple that is at least n.
func RoundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }
