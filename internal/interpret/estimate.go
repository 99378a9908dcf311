package interpret

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/disparity"
)

// checkEstimate judges values only at the pixels that are scored, since a sound estimate may hold anything in the sky.
// It also doubts an estimate that agrees with the truth only once it is flipped, or in other units.
func (s storedMap) checkEstimate(e disparity.Encoding, truth *disparity.Map) (warnings []string, doubt error) {
	scored := s
	scored.Map = disparity.New(s.Width, s.Height)
	holes, zeros := 0, 0
	for i, want := range truth.Pix {
		if disparity.Known(want) {
			scored.Pix[i] = s.Pix[i]
			if !disparity.Known(s.Pix[i]) {
				holes++
			} else if s.Pix[i] == 0 {
				zeros++
			}
		}
	}
	scored.marksHoles = holes > 10*zeros
	e.Signed = e.Signed || truth.ShareFrom(0) < 50
	if warnings, doubt = scored.check(e, asEstimate); doubt != nil {
		return nil, doubt
	}
	if mark, found := scored.markBelowRange(truth); found && e.Holes == "" {
		return nil, holesDoubt(asEstimate, e.Holes, mark)
	}
	estimate := storedMap{Map: &disparity.Map{Width: s.Width, Height: s.Height, Pix: slices.Clone(s.Pix)}, scale: s.scale}.disparities()
	ratio, doubt := unitsOf(estimate, truth)
	if doubt = cmp.Or(doubtFlips(estimate, truth), doubt, doubtBlends(estimate, asEstimate, 0.5)); doubt != nil {
		return warnings, doubt
	}
	var offset float64
	if ratio == 1 {
		ratio, offset = biasOf(estimate, truth)
	}
	fault, mend := fmt.Sprintf("the estimate is about %.3g times the truth", ratio), fmt.Sprintf("give `pred_scale = %.4g` or set the truth's scale", ratio*s.scale)
	if offset != 0 {
		fault, mend = fmt.Sprintf("the estimate is the truth %+.1f pixels, as if it counted from another disparity", offset), "correct it"
	} else if ratio == 1 {
		return warnings, nil
	}
	if e.FloatScale != 0 {
		return append(warnings, fault+"; check its file and `pred_scale`"), nil
	}
	return nil, doubtf("%s; %s, or give `pred_scale = %g` to score it as it stands", fault, mend, s.scale)
}

func doubtFlips(estimate, truth *disparity.Map) error {
	const enough = 50
	width, height := truth.Width, truth.Height
	// agreement is the share of the truth that the estimate, with its pixels moved, meets to within a tenth.
	agreement := func(from func(x, y int) int) float64 {
		var known, near float64
		for i := 0; i < len(truth.Pix); i += len(truth.Pix)/samples | 1 {
			if got, want := estimate.Pix[from(i%width, i/width)], truth.Pix[i]; disparity.Known(got) && want > 0 {
				if known++; max(got-want, want-got) <= want/10 {
					near++
				}
			}
		}
		return near / max(known, enough)
	}
	needed := max(0.6, agreement(func(x, y int) int { return y*width + x })+0.25)
	switch {
	case agreement(func(x, y int) int { return (height-1-y)*width + x }) > needed:
		return Doubt("the estimate fits the truth far better upside down; flip one of them, and note that PFM stores the bottom row first")
	case agreement(func(x, y int) int { return y*width + width - 1 - x }) > needed:
		return Doubt("the estimate fits the truth far better when mirrored; flip one of them from left to right")
	}
	return nil
}

// samples is about how many pixels of an estimate are compared with the truth to judge it.
const samples = 10000

// unitsOf returns the multiple of the truth that most of an estimate is, or else 1. It doubts a multiple of the inverse.
func unitsOf(estimate, truth *disparity.Map) (ratio float64, doubt error) {
	var ratios, products []float64
	for i := 0; i < len(truth.Pix); i += len(truth.Pix)/samples | 1 {
		if got, want := math.Abs(float64(estimate.Pix[i])), float64(truth.Pix[i]); got > 0 && want > 0 {
			ratios, products = append(ratios, got/want), append(products, got*want)
		}
	}
	ratio, nearRatio := typical(ratios)
	if _, nearProduct := typical(products); nearProduct > 0.8 && nearRatio < nearProduct-0.2 {
		return 1, Doubt("the estimate falls where the truth rises, so one of them looks like depth; both must hold disparities")
	}
	// A poor estimate may be biased, so a factor near 1 must hold nearly everywhere.
	if off := max(ratio, 1/ratio); nearRatio < 0.5 || off < 1.15 || off < 1/0.75 && nearRatio < 0.9 {
		return 1, nil
	}
	if power := math.Exp2(math.Round(math.Log2(ratio))); math.Abs(ratio/power-1) < 0.05 {
		ratio = power
	}
	return ratio, nil
}

// typical returns the median of some values and, if they are positive, the share of them within a tenth of it. Too few have no share.
func typical(values []float64) (median, share float64) {
	const enough = 50
	if len(values) < enough {
		return 1, 0
	}
	slices.Sort(values)
	median = values[len(values)/2]
	from, _ := slices.BinarySearch(values, 0.9*median)
	to, _ := slices.BinarySearch(values, 1.1*median)
	return median, float64(to-from) / float64(len(values))
}

// biasOf returns the factor, or else the offset, that alone keeps a precise estimate from the truth. They are 1 and 0 if there is none.
// No matcher is right everywhere, so an estimate with no other error was made to test a score, and passes.
func biasOf(estimate, truth *disparity.Map) (ratio, offset float64) {
	const enough, leastRatio, leastOffset = 500, 1.04, 3
	var got, want, ratios, offsets []float64
	for i := 0; i < len(truth.Pix); i += len(truth.Pix)/samples | 1 {
		if g, w := float64(estimate.Pix[i]), float64(truth.Pix[i]); g > 0 && w > 0 {
			got, want, ratios, offsets = append(got, g), append(want, w), append(ratios, g/w), append(offsets, g-w)
		}
	}
	if len(got) < enough {
		return 1, 0
	}
	within := func(tolerance, ratio, offset float64) (share float64) {
		for i := range got {
			if math.Abs(got[i]-offset-ratio*want[i]) <= tolerance {
				share += 1 / float64(len(got))
			}
		}
		return share
	}
	ratio, _ = typical(ratios)
	offset, _ = typical(offsets)
	if within(1, ratio, 0) > within(1, 1, offset) {
		offset = 0
	} else {
		ratio = 1
	}
	slight := max(ratio, 1/ratio) < leastRatio && math.Abs(offset) < leastOffset
	if slight || within(1, ratio, offset) < max(0.7, 3*within(1, 1, 0)) || within(0.6, ratio, offset) > 0.99 {
		return 1, 0
	}
	return ratio, offset
}
