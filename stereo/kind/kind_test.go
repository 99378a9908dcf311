package kind

import (
	"slices"
	"testing"

	"github.com/liftcrf/liftcrf/disparity"
)

func TestEnlargingKeepsPlanesAndEdges(t *testing.T) {
	half := mapOf(20, 20, func(x, y int) float32 { return twoPlanes(float32(2*x)+0.5, float32(2*y)+0.5) / 2 })
	truth := mapOf(39, 40, func(x, y int) float32 { return twoPlanes(float32(x), float32(y)) })
	if score, _ := disparity.Compare(Enlarged(half, 39, 40, 2, 2), truth); score.MeanError() > 0.01 {
		t.Errorf("the mean error is %v", score.MeanError())
	}
}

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

func TestMargin(t *testing.T) {
	margins := make([]float32, 9)
	Margin{Scale: 2, Slack: 1, Limit: 3}.fill(margins, 2.5)
	if want := []float32{3, 1, 0, 0, 1, 3, 5, 6, 6}; !slices.Equal(margins, want) {
		t.Errorf("got %v, want %v", margins, want)
	}
}
