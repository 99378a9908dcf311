package probes

import (
	"fmt"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/disparity"
)

// This file finds truth that is only a little off. So is that of some sound pairs, and a few pairs must show a greater fault than many.

const manyPairs = 3

// CommonFault returns what is wrong with the truth of all the pairs that can be judged, or "".
func CommonFault(pairs ...Grid) string {
	pairs = slices.DeleteFunc(slices.Clone(pairs), func(g Grid) bool {
		sure, _ := g.count()
		return sure < enoughProbes || g.sureShare() < 2*leastSure
	})
	if rows := commonShift(pairs); rows != 0 {
		return fmt.Sprintf("the truth fits the images far better about %d rows off; crop both alike", max(rows, -rows))
	}
	if factor := commonFactor(pairs); factor != 0 {
		return scaleFault(factor)
	}
	return ""
}

// commonFactor returns the multiple of their truth that the pairs' images show, as with a wrong baseline, or else 0.
func commonFactor(pairs []Grid) float32 {
	const near, stray = 16, 1.5 // the disparity from which whole pixels are exact enough, and a factor
	counts := func(p probe) bool { return p.truth > near && p.matched > p.truth/stray && p.matched < p.truth*stray }
	var factors []float32
	for _, g := range pairs {
		if factor := g.factor(counts); factor != 0 {
			factors = append(factors, factor)
		}
	}
	sound := float32(1.03) // KITTI 2015's truth is mostly 1% off, and in one pair nearly 3%
	if len(factors) < manyPairs {
		sound = 1.05
	}
	if slices.Sort(factors); factors == nil || max(factors[0], 1/factors[len(factors)-1]) <= sound {
		return 0
	}
	return factors[len(factors)/2]
}

var triedRows = [...]int{-16, -12, -9, -7, -5, 5, 7, 9, 12, 16}

// fitShifted counts the sure matches that have truth both at their own place and triedRows[k] below it, and those that each fits to a pixel.
func (g Grid) fitShifted(k int) (all, own, shifted float64) {
	for _, p := range g {
		if !disparity.Known(p.matched + p.truth + p.shifted[k]) {
			continue
		}
		all++
		if math.Abs(float64(p.matched-p.truth)) <= 1 {
			own++
		}
		if math.Abs(float64(p.matched-p.shifted[k])) <= 1 {
			shifted++
		}
	}
	return all, own, shifted
}

// commonShift returns the rows by which a shifted truth fits each pair better and all of them far better, or else 0. Only slopes, such as the ground, show it.
func commonShift(pairs []Grid) (rows int) {
	best := 0.7 // the share of the matches that fit
	for k := range triedRows {
		var all, own, shifted float64
		worse := false
		for _, g := range pairs {
			a, o, s := g.fitShifted(k)
			all, own, shifted, worse = all+a, own+o, shifted+s, worse || s < o
		}
		const chance = 2.5 // standard deviations
		if !worse && shifted-own > max(chance*math.Sqrt(2*all-own-shifted), (all-own)/2, own/10) && shifted > best*all {
			rows, best = triedRows[k], shifted/all
		}
	}
	return rows
}
