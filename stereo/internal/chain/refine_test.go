package chain

import (
	"math"
	"slices"
	"testing"

	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

func mapOf(width, height int, at func(x, y int) float32) *disparity.Map {
	m := disparity.New(width, height)
	for i := range m.Pix {
		m.Pix[i] = at(i%width, i/width)
	}
	return m
}

// twoPlanes is a slanted surface with a step in it.
func twoPlanes(x, y float32) float32 {
	if x > 19.5 {
		return 30 + y/4
	}
	return 5 + y/4
}

func TestSmoothingRemovesStairsAndKeepsEdges(t *testing.T) {
	truth := mapOf(40, 40, func(x, y int) float32 { return twoPlanes(float32(x), float32(y)) })
	stairs := mapOf(40, 40, func(x, y int) float32 { return float32(math.Round(float64(truth.Pix[y*40+x]))) })
	before, _ := disparity.Compare(stairs, truth)
	if after, _ := disparity.Compare(smoothed(stairs), truth); after.MeanError() > 0.7*before.MeanError() || after.Bad(1) > 0 {
		t.Errorf("the mean error goes from %v to %v, and bad1 to %v", before.MeanError(), after.MeanError(), after.Bad(1))
	}
}

func TestCrossCheckFillsWhatTheRightCameraCannotSee(t *testing.T) {
	// A near object, at disparity 5, hides the columns 6 to 9 from the right camera, and has bled into them.
	// Column 0 lies outside its view, and column 17 is simply wrong.
	p := &kind.Prediction{
		Disparity:  &disparity.Map{Width: 20, Height: 1, Pix: []float32{3, 1, 1, 1, 1, 1, 5, 5, 5, 5, 5, 5, 5, 5, 5, 1, 1, 4, 1, 1}},
		Confidence: mapOf(20, 1, func(_, _ int) float32 { return 1 }),
	}
	right := []float32{1, 1, 1, 1, 1, 5, 5, 5, 5, 5, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1}
	slices.Reverse(right)
	crossCheck(p, &disparity.Map{Width: 20, Height: 1, Pix: right})
	if want := []float32{1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 5, 5, 5, 5, 5, 1, 1, 4, 1, 1}; !slices.Equal(p.Disparity.Pix, want) {
		t.Errorf("the disparities are %v, want %v", p.Disparity.Pix, want)
	}
	if want := []float32{0, 1, 1, 1, 1, 1, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 0, 1, 1}; !slices.Equal(p.Confidence.Pix, want) {
		t.Errorf("the confidences are %v, want %v", p.Confidence.Pix, want)
	}
}

func TestOutvotingRemovesDoubtfulSpotsAndKeepsSureOnes(t *testing.T) {
	const doubtful, sure = 10, 30 // the columns of two thin poles
	p := &kind.Prediction{Disparity: mapOf(40, 20, func(_, _ int) float32 { return 7.25 }), Confidence: mapOf(40, 20, func(_, _ int) float32 { return 0.2 })}
	for y := range 20 {
		p.Disparity.Pix[y*40+doubtful], p.Disparity.Pix[y*40+sure], p.Confidence.Pix[y*40+sure] = 15, 15, 0.4
	}
	replaceOutliers(p, 16)
	for i, d := range p.Disparity.Pix {
		want := [2]float32{7.25, 0.2}
		switch i % 40 {
		case doubtful:
			want = [2]float32{7, 0}
		case sure:
			want = [2]float32{15, 0.4}
		}
		if got := [2]float32{d, p.Confidence.Pix[i]}; got != want {
			t.Fatalf("column %d has the disparity and confidence %v, want %v", i%40, got, want)
		}
	}
}
