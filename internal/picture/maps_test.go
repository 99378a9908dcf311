package picture

import (
	"math"
	"testing"

	"github.com/liftcrf/liftcrf/disparity"
)

var hole = float32(math.NaN())

func mapOf(width int, pix ...float32) *disparity.Map {
	return &disparity.Map{Width: width, Height: len(pix) / width, Pix: pix}
}

func TestPictures(t *testing.T) {
	errors := Misses(mapOf(6, 10, 13, 14, 0, 0, 0), mapOf(6, 10, 10, 10, hole, hole, hole))
	for x, want := range []string{"blue", "blue", "red", "red", "red", "clear"} {
		c := errors.RGBAAt(x, 0)
		if !map[string]bool{"blue": c.B > c.R, "red": c.R > c.B, "clear": c.A == 0}[want] {
			t.Errorf("pixel %d is %v, want %s", x, c, want)
		}
	}
	colours, previous := Colour(mapOf(5, hole, 0, 10, 20, 30), 0), -1
	for x := range 5 {
		c := colours.RGBAAt(x, 0)
		luma := 3*int(c.R) + 6*int(c.G) + int(c.B)
		if luma <= previous {
			t.Errorf("pixel %d is %v, no lighter than the one before", x, c)
		}
		previous = luma
	}
}

func TestAStrayPixelDoesNotDarkenThePicture(t *testing.T) {
	m := disparity.New(100, 20)
	for i := range m.Pix {
		m.Pix[i] = float32(i % 100)
	}
	want := Colour(m, 99).RGBAAt(50, 10)
	m.Pix[0] = 400
	if got := Colour(m, 0).RGBAAt(50, 10); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
