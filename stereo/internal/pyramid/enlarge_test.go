package pyramid

import (
	"slices"
	"testing"

	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

func TestCheckingCellsTakesBackAForegroundThatHasSpread(t *testing.T) {
	row := func(values ...float32) *disparity.Map {
		return &disparity.Map{Width: len(values), Height: 1, Pix: values}
	}
	// The foreground starts at cell 7, and hides cells 4 to 6. The doubtful cell 6 has its disparity, and so claims cell 3's match.
	p := &kind.Prediction{Disparity: row(1, 1, 1, 1, 1, 1, 4, 4, 4, 4), Confidence: row(0.5, 0.9, 0.9, 0.9, 0.5, 0.5, 0.3, 0.8, 0.8, 0.8)}
	checkCells(p)
	if want := []float32{1, 1, 1, 1, 1, 1, 1, 4, 4, 4}; !slices.Equal(p.Disparity.Pix, want) {
		t.Errorf("the disparities are %v, want %v", p.Disparity.Pix, want)
	}
	if want := []float32{0, 0.9, 0.9, 0.9, 0, 0, 0, 0.8, 0.8, 0.8}; !slices.Equal(p.Confidence.Pix, want) {
		t.Errorf("the confidences are %v, want %v", p.Confidence.Pix, want)
	}
}
