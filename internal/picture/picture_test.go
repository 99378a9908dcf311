package picture

import (
	"image"
	"image/color"
	"math"
	"testing"
)

func TestAnInsetShowsBothEndsAndLeavesTheRest(t *testing.T) {
	picture := Range(0, 64, " px").Inset(image.NewRGBA(image.Rect(0, 0, 400, 200)))
	found := map[color.Color]bool{}
	for i := range 400 * 200 {
		c := picture.At(i%400, i/400)
		if found[c] = true; c != (color.RGBA{}) && (i/400 >= lineHeight || i%400 >= 200) {
			t.Fatalf("the scale covers (%d, %d)", i%400, i/400)
		}
	}
	for _, end := range []float64{0, 1} {
		if !found[color.RGBAModel.Convert(DarkToLight(end))] {
			t.Errorf("the colour of %v is missing", end)
		}
	}
	if small := Errors().Inset(image.NewRGBA(image.Rect(0, 0, 300, 30))); small.At(0, 0) != (color.RGBA{}) {
		t.Error("the scale hides much of a small picture")
	}
}

func TestLimitLeavesOutStrayAndUnknownValues(t *testing.T) {
	values := make([]float32, 2000)
	values[0], values[1], values[2], values[3] = float32(math.NaN()), float32(math.Inf(1)), 500, 7
	if got := Limit(values); got != 7 {
		t.Errorf("got %v, want 7", got)
	}
}
