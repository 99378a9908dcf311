package disparity

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// The warnings hold no counts, so that those of many files are equal and can be stated once.

// doubts returns warnings about a map's sign, and about values that may mark holes.
func (s storedMap) doubts(e Encoding, as role) (warnings []string) {
	holes := e.Holes
	var marks []float32
	if !strings.EqualFold(string(holes), noHoles) {
		marks = s.likelyMarks(holes == "")
	}
	var negative, positive int
	for _, value := range s.Pix {
		switch d := float64(value) * s.scale; {
		case slices.Contains(marks, value):
		case d < 0:
			negative++
		case d > 0:
			positive++
		}
	}
	if marks != nil {
		var words []string
		for _, mark := range marks {
			words = append(words, strconv.FormatFloat(float64(mark), 'g', -1, 32))
		}
		list := strings.TrimPrefix(string(holes)+","+strings.Join(words, ","), ",")
		warnings = append(warnings, fmt.Sprintf("the %s holds the value %s, which may mark holes and is read as a disparity; give `%s = %s`, or `%[3]s = %[5]s`",
			as.noun, strings.Join(words, " and "), as.holes, list, noHoles))
	}
	switch {
	case e.Signed:
	case negative > 9*positive:
		warnings = append(warnings, fmt.Sprintf("the %s is negative, so its sign looks wrong; give `%s = %g`", as.noun, as.floatScale, -s.scale))
	case negative > (negative+positive)/100 && holes == "":
		warnings = append(warnings, fmt.Sprintf("part of the %s is negative, and is read as disparities below 0; "+
			"list the values that mark holes in `%s`, or give `%[2]s = %s`", as.noun, as.holes, noHoles))
	}
	return warnings
}

// likelyMarks returns the values that programs write for holes, and that stand apart from the map's other values:
// a negative disparity, an impossibly great one, and perhaps 0.
func (s storedMap) likelyMarks(zeroToo bool) (marks []float32) {
	least, greatest, known := s.Range()
	// around counts the pixels that have a value, and the others within some distance of it.
	around := func(mark, distance float32) (at, near int) {
		for _, value := range s.Pix {
			if value == mark {
				at++
			} else if value >= mark-distance && value <= mark+distance {
				near++
			}
		}
		return at, near
	}
	alone := func(mark, distance float32) bool {
		at, near := around(mark, distance)
		return near == 0 && at < known
	}
	for _, end := range []float32{least, greatest} {
		d, size := float64(end)/s.scale, max(end, -end)
		if d < 0 && alone(end, size/2) || d > 0 && (end == s.white || d >= float64(s.Width)) && alone(end, size/4) {
			marks = append(marks, end)
		}
	}
	if zeroToo && least <= 0 && greatest >= 0 {
		if at, near := around(0, float32(math.Abs(s.scale))); at > known/200 && at > 3*near || at > known/2000 && near == 0 {
			marks = append(marks, 0)
		}
	}
	return marks
}

// doubtEstimate returns a warning if an estimate agrees with the truth only once it is flipped, or in other units.
func doubtEstimate(estimate, truth *Map, scale float64) []string {
	const enough = 50
	width, height := truth.Width, truth.Height
	// agreement is the share of the truth that the estimate, with its pixels moved, meets to within a tenth.
	agreement := func(from func(x, y int) int) float64 {
		var known, near float64
		for i := 0; i < len(truth.Pix); i += len(truth.Pix)/samples | 1 {
			if got, want := estimate.Pix[from(i%width, i/width)], truth.Pix[i]; Known(got) && want > 0 {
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
		return []string{"the estimate fits the truth far better upside down; flip one of them, and note that PFM stores the bottom row first"}
	case agreement(func(x, y int) int { return y*width + width - 1 - x }) > needed:
		return []string{"the estimate fits the truth far better when mirrored; flip one of them from left to right"}
	}
	return doubtUnits(estimate, truth, scale)
}

// samples is about how many pixels of an estimate are compared with the truth to judge it.
const samples = 10000

// doubtUnits returns a warning if most of an estimate is one multiple of the truth, or of its inverse.
func doubtUnits(estimate, truth *Map, scale float64) []string {
	var ratios, products []float64
	for i := 0; i < len(truth.Pix); i += len(truth.Pix)/samples | 1 {
		if got, want := math.Abs(float64(estimate.Pix[i])), float64(truth.Pix[i]); got > 0 && want > 0 {
			ratios, products = append(ratios, got/want), append(products, got*want)
		}
	}
	ratio, nearRatio := typical(ratios)
	if _, nearProduct := typical(products); nearProduct > 0.8 && nearRatio < nearProduct-0.2 {
		return []string{"the estimate falls where the truth rises, so one of them looks like depth; both must hold disparities"}
	}
	if nearRatio < 0.5 || ratio > 0.75 && ratio < 1/0.75 {
		return nil
	}
	if power := math.Exp2(math.Round(math.Log2(ratio))); math.Abs(ratio/power-1) < 0.05 {
		ratio = power
	}
	return []string{fmt.Sprintf("the estimate is about %.3g times the truth, so a scale looks wrong; give `%s = %.4g`, or set the truth's scale",
		ratio, asEstimate.scale, math.Copysign(ratio*scale, signOf(estimate)*scale))}
}

// signOf returns a number with the sign that most of a map has.
func signOf(m *Map) float64 { return float64(m.ShareFrom(0)) - 50 }

// typical returns the median of positive values, and the share of them within a tenth of it. Too few have no share.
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
