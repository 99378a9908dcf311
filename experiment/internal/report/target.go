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
}

func (t *TimeToTarget) String() string {
	switch {
	case t == nil:
		return ""
	case !t.Seconds.Valid():
		return "never"
	case !t.SpeedUp.Valid():
		return fmt.Sprintf("%.1f s", float64(t.Seconds))
	}
	return fmt.Sprintf("%.1f s (%.1fx%s)", float64(t.Seconds), float64(t.SpeedUp), t.interval(", %.1f to %.1f"))
}

// interval formats that of the speed-up, and is empty if there is none.
func (t *TimeToTarget) interval(format string) string {
	if !t.Low.Valid() {
		return ""
	}
	return fmt.Sprintf(format, float64(t.Low), float64(t.High))
}

func notReached(target float64) *TimeToTarget {
	return &TimeToTarget{Target: target, Seconds: none, SpeedUp: none, Low: none, High: none}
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
	for _, arm := range r.Arms {
		if len(arm.Curve) == 0 {
			continue
		}
		t := notReached(target)
		arm.TimeToTarget = t
		if k := slices.IndexFunc(arm.Curve, func(p Point) bool { return p.Bad3 <= target }); k >= 0 {
			t.Seconds = figure(arm.Curve[k].Seconds)
		}
		if t.Seconds > 0 {
			t.SpeedUp = reference.TimeToTarget.Seconds / t.Seconds
		}
	}
}
