package dataset

import (
	"image"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/disparity"
)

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
