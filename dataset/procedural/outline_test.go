package procedural

import (
	"fmt"
	"math"
	"testing"

	"github.com/liftcrf/liftcrf/disparity"
)

func TestOnlyASurfaceThatStandsOutIsWidened(t *testing.T) {
	hole := float32(math.NaN())
	m := &disparity.Map{Width: 6, Height: 3, Pix: []float32{
		1, 1, 1, 2, 4, 6,
		hole, 9, 1, 2, 4, 6,
		1, 1, 1, 2, 4, 20,
	}}
	want := []float32{
		9, 9, 9, 2, 4, 6,
		hole, 9, 9, 2, 20, 20,
		9, 9, 9, 2, 20, 20,
	}
	if widen(m); fmt.Sprint(m.Pix) != fmt.Sprint(want) {
		t.Errorf("got %v", m.Pix)
	}
}
