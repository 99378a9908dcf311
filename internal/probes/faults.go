package probes

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/disparity"
)

// OfHints words a fault for a map of hints. It leaves out the advice, which names the settings of truth.
func OfHints(fault string) string {
	cause, _, _ := strings.Cut(fault, ";")
	return strings.ReplaceAll(cause, "the truth", "the map of hints")
}

const checkScale = "check its scale (`truth_scale`, `truth_float_scale`; for depths `truth_depth`, `depth_scale` and the baseline)"

func scaleFault(factor float32) string {
	return fmt.Sprintf("the images show %.3g times the disparities of the truth; %s", factor, checkScale)
}

// Fault returns what the sure matches show to be wrong with a pair's truth, or "". The rivals are other pairs' grids.
func (g Grid) Fault(rivals []Grid) string {
	const leastAgreeing = 0.55 // sound truth agrees with seven in ten sure matches at least
	sure, agreeing := g.count()
	ofOther := func(other Grid) bool {
		return g[:min(len(g), len(other))].favours(func(i int) float32 { return other[i].truth }, false)
	}
	switch factor := g.factor(func(p probe) bool { return p.matched > 0 && p.truth > 0 }); {
	case g.upsideDown():
		return "the truth fits the images far better upside down; flip it, as a PFM file's rows go upwards"
	case sure < enoughProbes && sure >= enoughProbes/3 && 10*agreeing <= sure && g.sureShare() >= 2*leastSure:
		return "the truth disagrees with nearly all of the images' few sure matches; check that it is this pair's, and " + checkScale
	case sure < enoughProbes:
		return ""
	case g.scaledBy(factor):
		return scaleFault(factor)
	case g.wrapped():
		return "the truth starts again at 0 where the disparities are too great for its file; store it as PFM or NumPy, or at a smaller scale"
	case g.sureShare() < leastSure:
		return ""
	case g.favours(func(i int) float32 { return g[i].ofRight }, false):
		return "the truth fits the right image far better than the left one; give the left view's truth, cropped as its image is"
	case slices.ContainsFunc(rivals, ofOther):
		return "the truth of another pair fits the images far better than their own; check the files' numbers"
	case g.favours(func(i int) float32 { return g[i].mirrored }, false):
		return "the truth fits the images far better when mirrored; flip it from left to right"
	case g.favours(func(i int) float32 { return g[i].alongAxis }, false):
		return "the truth fits the images far better as the length of each ray; convert it to the depth along the camera's axis, or check the baseline"
	case g.clipped():
		return "the truth stops at a limit, and the images show disparities beyond that; list the limit's value in `truth_holes`"
	case float64(agreeing) < leastAgreeing*float64(sure):
		return "the truth disagrees with most of the images' sure matches; check that it is this pair's and was not resized by interpolation, and " + checkScale
	}
	return ""
}

// leastSure is the share of sure matches under which many may be chance. Up to twice that, they may be biased.
const leastSure = 0.08

func (g Grid) sureShare() float64 {
	sure, _ := g.count()
	return float64(sure) / float64(max(len(g.truths()), 1))
}

// LeavesRoom reports whether the truth leaves enough matches unexplained for a rival to fit better.
func (g Grid) LeavesRoom() bool {
	sure, agreeing := g.count()
	return sure >= enoughProbes && 20*agreeing <= 19*sure
}

// clipped reports whether many probes have exactly the least truth, or the greatest, and their matches mostly lie beyond it.
func (g Grid) clipped() bool {
	const enough, odds = 10, 2
	sure, _ := g.count()
	stopsAt := func(end, outwards float32) bool {
		var beyond, others int
		for _, p := range g {
			switch {
			case p.truth != end || !disparity.Known(p.matched):
			case outwards*(p.matched-end) > 0 && p.matched > 0 && !agrees(p.matched, end):
				beyond++
			default:
				others++
			}
		}
		return beyond >= max(enough, sure/20) && beyond > odds*others
	}
	return stopsAt(slices.Min(g.truths()), -1) || stopsAt(slices.Max(g.truths()), 1)
}

// wrapped reports whether many matches exceed the truth by the power of two that lies just above all of it.
func (g Grid) wrapped() bool {
	const enough, oneIn = 10, 50
	period := float32(math.Exp2(math.Ceil(math.Log2(float64(slices.Max(g.truths()))))))
	var beyond, others int
	for _, p := range g {
		switch {
		case agrees(p.matched, p.truth):
		case agrees(p.matched-period, p.truth):
			beyond++
		case p.matched >= period && disparity.Known(p.truth):
			others++
		}
	}
	sure, _ := g.count()
	return beyond >= max(enough, sure/oneIn, others/2)
}

// factor returns the median of the matches as multiples of their truth, among the probes that count. It is 0 if those are too few.
func (g Grid) factor(counts func(probe) bool) float32 {
	var factors []float32
	for _, p := range g {
		if counts(p) {
			factors = append(factors, p.matched/p.truth)
		}
	}
	if len(factors) < enoughProbes {
		return 0
	}
	slices.Sort(factors)
	return factors[len(factors)/2]
}

// scaledBy reports whether a factor makes the truth fit the matches far better. Neither chance nor a mirror gives one factor, so a few matches settle it.
func (g Grid) scaledBy(factor float32) bool {
	const least = 1.2 // patches on the ground match a few percent off
	return factor != 0 && max(factor, 1/factor) >= least && g.favours(func(i int) float32 { return factor * g[i].truth }, false)
}

// upsideDown reports whether the flipped truth fits far better. Sparse truth then lies where there are few matches, as in the sky.
// Scenes that mirror themselves fit both ways, so most of the matches that the truth covers must contradict it too.
func (g Grid) upsideDown() bool {
	sure, agreeing := g.count()
	return 2*agreeing <= sure && g.favours(func(i int) float32 { return g[i].flipped }, true)
}

// favours reports whether the matches agree with a rival, and where that differs from the pair's own truth, nearly always with the rival.
// Unless they count everywhere, that is only where the pair has truth.
func (g Grid) favours(rival func(i int) float32, everywhere bool) bool {
	// At the edges of objects, a few in a hundred matches favour a rival by chance.
	const enough, odds = 10, 4
	var compared, both, forRival, forOwn int
	for i, p := range g {
		if !disparity.Known(p.matched-rival(i)) || !everywhere && !disparity.Known(p.truth) {
			continue
		}
		compared++
		switch own, other := agrees(p.matched, p.truth), agrees(p.matched, rival(i)); {
		case own && other:
			both++
		case own:
			forOwn++
		case other:
			forRival++
		}
	}
	return forRival >= max(enough, compared/20) && forRival > odds*forOwn && 4*(both+forRival) > 3*compared
}
