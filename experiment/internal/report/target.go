package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/liftcrf/liftcrf/disparity"
)

// A TimeToTarget says when an arm's mean over its seeds first validated at the target or below. All arms have one target,
// and one reference, which is the first arm. A figure is n/a if an arm that it needs never reached the target.
type TimeToTarget struct {
	Target  float64          `json:"target"`
	Seconds disparity.Figure `json:"seconds"`
	SpeedUp disparity.Figure `json:"speed_up"` // the reference's Seconds over these

	// Low and High bound the speed-up's 95% interval over seeds. They need two seeds, each of which reaches its own target.
	Low  disparity.Figure `json:"speed_up_low"`
	High disparity.Figure `json:"speed_up_high"`

	// These three split the seconds that the arm saves on the reference's. Lifting and pruning get only what it saves
	// on the quickest control or unpruned schedule, and only if it ends clearly better than its control of equal cost.
	// Stopping is the rest. Any level without the full CRF counts as lifted. They are n/a for a control, and without controls.
	Stopping disparity.Figure `json:"saved_by_stopping"`
	Lifting  disparity.Figure `json:"saved_by_lifting"`
	Pruning  disparity.Figure `json:"saved_by_pruning"`

	reached Point
}

func (r *TimeToTarget) String() string {
	switch {
	case r == nil:
		return ""
	case !r.Seconds.Valid():
		return "never"
	case !r.SpeedUp.Valid():
		return fmt.Sprintf("%.1f s", float64(r.Seconds))
	}
	return fmt.Sprintf("%.1f s (%.1fx%s)", float64(r.Seconds), float64(r.SpeedUp), r.interval(", %.1f to %.1f"))
}

// interval formats that of the speed-up, and is empty if there is none.
func (r *TimeToTarget) interval(format string) string {
	if !r.Low.Valid() {
		return ""
	}
	return fmt.Sprintf(format, float64(r.Low), float64(r.High))
}

func notReached(target float64) *TimeToTarget {
	return &TimeToTarget{Target: target, Seconds: none, SpeedUp: none, Low: none, High: none, Stopping: none, Lifting: none, Pruning: none}
}

// boundSpeedUps gives each speed-up its interval.
func (r *Results) boundSpeedUps() {
	seeds := r.bySeed()
	for k, arm := range r.Arms {
		var speedUps []float64
		for _, alone := range seeds {
			if len(alone.Arms[k].Runs) > 0 && len(alone.Arms[0].Runs) > 0 {
				speedUps = append(speedUps, float64(cmp.Or(alone.Arms[k].TimeToTarget, notReached(0)).SpeedUp))
			}
		}
		if t := arm.TimeToTarget; t != nil {
			t.Low, t.High = ratioInterval(float64(t.SpeedUp), speedUps)
		}
	}
}

// gainShare is the part of the reference's gain that an arm must reach, if no target is given.
const gainShare = 0.9

// timeToTarget times every arm that has a curve, unless the target is no lower than the reference's start.
func (r *Results) timeToTarget() {
	reference, target := r.Arms[0], r.Setting.Target
	if len(reference.Curve) == 0 {
		return
	}
	start := reference.Curve[0].Bad3
	if target == 0 {
		target = start - gainShare*(start-float64(reference.Bad3))
	}
	if target >= start {
		return
	}
	timed := slices.DeleteFunc(slices.Clone(r.Arms), func(a *Arm) bool { return len(a.Curve) == 0 })
	for _, arm := range timed {
		t := notReached(target)
		arm.TimeToTarget = t
		if k := slices.IndexFunc(arm.Curve, func(p Point) bool { return p.Bad3 <= target }); k >= 0 {
			t.reached, t.Seconds = arm.Curve[k], figure(arm.Curve[k].Seconds)
		}
		if t.Seconds > 0 {
			t.SpeedUp = reference.TimeToTarget.Seconds / t.Seconds
		}
	}
	quickest := reference.TimeToTarget.Seconds
	for _, arm := range timed {
		if t := arm.TimeToTarget; (arm.Control || arm.onlyUnpruned()) && t.Seconds < quickest {
			quickest = t.Seconds
		}
	}
	for _, arm := range timed {
		if saved := reference.TimeToTarget.Seconds - arm.TimeToTarget.Seconds; saved.Valid() && !arm.Control {
			arm.credit(saved, quickest)
		}
	}
}

func (a *Arm) onlyUnpruned() bool {
	end := a.Curve[len(a.Curve)-1]
	return end.lifted.steps+end.pruned.steps == 0
}

// credit splits the seconds that the arm has saved. quickest is the least time to the target with no lifting and no pruning.
func (a *Arm) credit(saved, quickest figure) {
	if a.AgainstEqualCost == nil && !a.onlyUnpruned() {
		return
	}
	t := a.TimeToTarget
	t.Stopping, t.Lifting, t.Pruning = saved, 0, 0
	if a.onlyUnpruned() || a.AgainstEqualCost.Verdict != better {
		return
	}
	unprunedStep := float64(a.EqualCost.Seconds / a.EqualCost.Steps)
	cheaper := func(e effort) figure { return figure(max(e.steps*unprunedStep-e.seconds, 0)) }
	lifting, pruning := cheaper(t.reached.lifted), cheaper(t.reached.pruned)
	if left := quickest - t.Seconds; left > 0 && lifting+pruning > 0 {
		t.Stopping, t.Lifting, t.Pruning = saved-left, left*lifting/(lifting+pruning), left*pruning/(lifting+pruning)
	}
}
