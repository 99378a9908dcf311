package dataset

import (
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/disparity"
)

// Warnings returns what looks wrong with the pair, judging by its truth and a few dozen matched corners:
// that left and right are swapped, that it is not rectified, or that the truth has the wrong scale.
func (p *Pair) Warnings() []string {
	matches := matchCorners(p.Left, p.Right)
	level := slices.DeleteFunc(slices.Clone(matches), func(m match) bool { return m.rows < -1 || m.rows > 1 })
	var warnings []string
	if len(matches) >= enoughMatches && 3*len(level) < len(matches) {
		warnings = append(warnings, "corners of the left image are not on the same rows of the right one; "+
			"rectify the pair, and check that both images show one scene")
	} else if swapped(level) {
		warnings = append(warnings, "the scene lies further right in the right image; left and right look swapped")
	}
	if p.Truth == nil {
		return warnings
	}
	switch least, greatest, known := p.Truth.Range(); {
	case known == 0:
	case least < 0 && greatest <= 0:
		warnings = append(warnings, "the truth is negative; store disparities as positive numbers")
	case greatest < 1:
		warnings = append(warnings, "all the truth is under one pixel, so its scale looks wrong; set --truth-scale")
	case warnings == nil && wronglyScaled(level, p.Truth):
		warnings = append(warnings, "the truth disagrees with the images, so its scale looks wrong; "+
			"check that it holds disparity and not depth, or set --truth-scale")
	}
	return warnings
}

// enoughMatches is the least evidence for a warning.
const enoughMatches = 10

func swapped(matches []match) bool {
	backwards := 0
	for _, m := range matches {
		if m.disparity < 0 {
			backwards++
		}
	}
	return len(matches) >= enoughMatches && 3*backwards > 2*len(matches)
}

// wronglyScaled reports whether the truth is far from most of the matches that it covers.
func wronglyScaled(matches []match, truth *disparity.Map) bool {
	covered, agreeing := 0, 0
	for _, m := range matches {
		around := truth.Crop(m.patch).Pix // sparse truth may miss the corner itself
		if slices.ContainsFunc(around, disparity.Known) {
			covered++
		}
		if slices.ContainsFunc(around, func(d float32) bool {
			return math.Abs(float64(d)-float64(m.disparity)) <= max(2, 0.15*float64(d))
		}) {
			agreeing++
		}
	}
	return covered >= enoughMatches && 3*agreeing < covered
}
