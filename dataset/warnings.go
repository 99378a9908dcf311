package dataset

import (
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/disparity"
)

// Warnings returns what looks wrong with the pair: its Notes, why no model could match its images, and whether its truth
// has the wrong scale. It judges by a few dozen matched corners, so no setting of a predictor changes the result.
func (p *Pair) Warnings() []string {
	matches := p.corners(2)
	if 3*len(only(matches, isDistinct)) < len(matches) { // few pairs need the longer search
		matches = p.corners(rowsSearched)
	}
	fault := p.fault(matches)
	if distinct := len(only(matches, isDistinct)); 3*distinct < len(matches) && p.invertedMatches() >= max(3*distinct, 2*fewMatches) {
		fault = "one image looks like a negative of the other, dark where that is light; invert it"
	}
	warnings := slices.Clone(p.Notes)
	if fault != "" {
		warnings = append(warnings, fault)
	}
	if p.Hints != nil && fault == "" && wronglyScaled(only(matches, isLevel), p.Hints) {
		warnings = append(warnings, "the hints disagree with the images; say what they hold with `hints_as`, and check `depth_scale`")
	}
	if p.Truth == nil {
		return warnings
	}
	const setScale = "set `truth_scale` (`truth_float_scale` for PFM and NumPy files)"
	switch least, greatest, known := p.Truth.Range(); {
	case known == 0:
	case least < 0 && greatest <= 0:
		if p.Notes == nil { // reading a file has said so
			warnings = append(warnings, "the truth is negative; store disparities as positive numbers")
		}
	case greatest < 1:
		warnings = append(warnings, "all the truth is under one pixel, so its scale looks wrong; "+setScale)
	case warnings == nil && wronglyScaled(only(matches, isLevel), p.Truth):
		warnings = append(warnings, "the truth disagrees with the images, so its scale looks wrong; give `truth_depth` if it holds depth, or "+setScale)
	}
	return warnings
}

// LabelsNeeded returns how many labels it takes to reach the disparities of the pair's matched corners, or 0 if too few match.
// The nearest surfaces may need more.
func (p *Pair) LabelsNeeded() int {
	var disparities []float64
	for _, m := range only(p.corners(1), isDistinct) {
		disparities = append(disparities, m.disparity)
	}
	if len(disparities) < enoughMatches {
		return 0
	}
	slices.Sort(disparities)
	return max(0, int(disparities[len(disparities)-fewMatches])+1)
}

func (p *Pair) corners(rows int) []match {
	p.normalise()
	return matchCorners(p.Left.clamped(p.left), p.Right.clamped(p.right), rows)
}

// invertedMatches counts the distinct corners that match in the negative of the right image.
func (p *Pair) invertedMatches() int {
	negative := &Image{Width: p.Right.Width, Height: p.Right.Height, Pix: make([]uint16, len(p.Right.Pix))}
	for i, v := range p.Right.clamped(p.right).Pix {
		negative.Pix[i] = math.MaxUint16 - v
	}
	return len(only(matchCorners(p.Left.clamped(p.left), negative, 1), isDistinct))
}

// clamped returns the image within the normaliser's bands, so that black borders do not outweigh a narrow range.
func (m *Image) clamped(n normaliser) *Image {
	if !n.banded() {
		return m
	}
	within := &Image{Width: m.Width, Height: m.Height, Pix: make([]uint16, len(m.Pix))}
	for i, v := range m.Pix {
		within.Pix[i] = min(max(v, n[i%Channels].least), n[i%Channels].greatest)
	}
	return within
}

const (
	enoughMatches = 10 // to judge a pair by
	fewMatches    = 4  // are more than a repeating pattern gives by mistake
)

// fault says why the images cannot be matched, or returns "". Its words hold no numbers, so that a survey can pool them.
func (p *Pair) fault(matches []match) string {
	const (
		rowsOff  = 1.25 // KITTI's and Middlebury's pairs stay under this
		negative = -1.5
		still    = 0.15
	)
	distinct := only(matches, isDistinct)
	level := only(matches, isLevel)
	share := func(among []match, holds func(match) bool) float64 {
		count := len(only(among, holds))
		if len(among) < enoughMatches || count < fewMatches {
			return 0
		}
		return float64(count) / float64(len(among))
	}
	switch {
	case p.Left.constant() != p.Right.constant():
		return "one of the two images is blank; check its camera and its file"
	case slices.Equal(p.Left.Pix, p.Right.Pix) && !p.Left.constant():
		return "the left and right images are identical; give the two cameras' views"
	case len(matches) >= enoughMatches && 3*len(level) < len(matches) && len(only(level, isDistinct)) < 2*fewMatches,
		share(distinct, func(m match) bool { return math.Abs(m.rows) > rowsOff }) > 0.25:
		return "corners of the left image are not on the same rows of the right one; " + p.Unshifted().rowsAdvice()
	case share(distinct, func(m match) bool { return math.Hypot(m.disparity, m.rows) < still }) > 0.9:
		return "nothing moves between the left and right images; check that they are not the same image twice"
	case share(distinct, func(m match) bool { return m.disparity < -still }) > 0.9:
		return "the scene lies further right in the right image, so its disparities are negative; left and right look swapped"
	case share(distinct, func(m match) bool { return m.level && m.disparity < negative }) > 0.08:
		return "part of the scene lies further right in the right image, and no label reaches such negative disparities; " +
			"give a lower `min_disparity`, or rectify the pair so that the most distant points have the disparity 0"
	}
	return ""
}

func (p *Pair) rowsAdvice() string {
	advice := "rectify the pair with `calibration`, and check that both images show one scene"
	if p.Rig.Rectifies() {
		advice = "check that the calibration is for these cameras and in their order, or give `rectify = false` if the images were rectified already"
	}
	if p.halves {
		advice += "; one image is read as a side-by-side frame"
	}
	return advice
}

// alignedBetterThan reports whether the pair's corners lie on the same rows of its images, and another pair's clearly less so.
func (p *Pair) alignedBetterThan(other *Pair) bool {
	// rowsOff returns how many corners match, and the distance in rows that four fifths of them stay within.
	rowsOff := func(p *Pair) (int, float64) {
		var rows []float64
		for _, m := range only(p.corners(2), isDistinct) {
			rows = append(rows, math.Abs(m.rows))
		}
		if slices.Sort(rows); len(rows) < enoughMatches {
			return 0, math.Inf(1)
		}
		return len(rows), rows[len(rows)*4/5]
	}
	matched, off := rowsOff(p)
	if off > 0.8 {
		return false
	}
	otherMatched, otherOff := rowsOff(other)
	return otherOff > 1.5*off+0.1 || 2*otherMatched < matched
}

func (m *Image) constant() bool {
	return len(m.Pix) == 0 || slices.Equal(m.Pix[Channels:], m.Pix[:len(m.Pix)-Channels])
}

func isDistinct(m match) bool { return m.distinct }
func isLevel(m match) bool    { return m.level }

func only(matches []match, holds func(match) bool) []match {
	return slices.DeleteFunc(slices.Clone(matches), func(m match) bool { return !holds(m) })
}

// wronglyScaled reports whether the truth is far from most of the matches that it covers.
func wronglyScaled(matches []match, truth *disparity.Map) bool {
	covered, agreeing := 0, 0
	for _, m := range matches {
		around := truth.Crop(m.patch).Pix // sparse truth may miss the corner itself
		if slices.ContainsFunc(around, disparity.Known) {
			covered++
		}
		if slices.ContainsFunc(around, func(d float32) bool { return math.Abs(float64(d)-m.disparity) <= max(2, 0.15*float64(d)) }) {
			agreeing++
		}
	}
	return covered >= enoughMatches && 3*agreeing < covered
}
