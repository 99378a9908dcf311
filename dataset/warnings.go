package dataset

import (
	"image"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/disparity"
)

// Warnings returns the pair's Notes, and says if its truth seems to have the wrong scale or sign.
// A pair that cannot be matched does not get this far: [Preparer.Prepare] refuses it.
func (p *Pair) Warnings() []string {
	warnings := slices.Clone(p.Notes)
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
	case contradict(compare(p.Left, p.Right).matches, p.Truth):
		warnings = append(warnings, "the truth disagrees with the images, so its scale looks wrong; give `truth_depth` if it holds depth, or "+setScale)
	}
	return warnings
}

// LabelsNeeded returns how many labels it takes to reach the disparities of the pair's matched corners, or 0 if too few match.
// The nearest surfaces may need more.
func (p *Pair) LabelsNeeded() int {
	const mistaken = 0.05 // of the matches may be, in a pattern that repeats
	matches := compare(p.Left, p.Right).matches
	if matches == nil {
		return 0
	}
	return max(0, int(quantile(matches, 1-mistaken, func(m match) float64 { return m.disparity }))+1)
}

// contradict reports whether most of the matches that a map covers are far from it.
func contradict(matches []match, m *disparity.Map) bool {
	const reach = 5 // pixels, since a sparse map may miss the corner itself
	covered, agreeing := 0, 0
	for _, found := range matches {
		middle := image.Pt(int(found.x+found.disparity)+m.Width/2, int(found.y+found.rows)+m.Height/2)
		window := image.Rectangle{middle, middle}.Inset(-reach).Intersect(image.Rect(0, 0, m.Width, m.Height))
		around := m.Crop(window).Pix
		if slices.ContainsFunc(around, disparity.Known) {
			covered++
		}
		if slices.ContainsFunc(around, func(d float32) bool { return math.Abs(float64(d)-found.disparity) <= max(2, 0.15*float64(d)) }) {
			agreeing++
		}
	}
	return covered >= enoughMatches && 3*agreeing < covered
}
