package camera

import (
	"image"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/liftcrf/liftcrf/internal/raster"
)

func TestResamplingIsBilinearForAllWeights(t *testing.T) {
	random, size := rand.New(rand.NewPCG(1, 2)), image.Pt(2*whole+1, whole+1)
	source := func(x, y float64) (_, _, outside float64) { return x / whole, y/whole + float64(int(x)%2), 0 }
	for _, kind := range []struct {
		channels int
		deep     bool
	}{{1, false}, {3, false}, {1, true}, {3, true}} {
		raw := raster.New(3, 3, kind.channels, kind.deep)
		for _, plane := range raw.Planes() {
			for i := range plane {
				plane[i] = uint8(min(max(random.IntN(400)-70, 0), 255))
			}
		}
		got := newTaps(size, image.Pt(3, 3), source).resample(raw)
		for i := range size.X * size.Y {
			x, y, _ := source(float64(i%size.X), float64(i/size.X))
			for c := range kind.channels {
				want := 0.0
				for k := range 9 {
					want += float64(raw.Value(k, c)) * max(0, 1-math.Abs(x-float64(k%3))) * max(0, 1-math.Abs(y-float64(k/3)))
				}
				if !kind.deep {
					want = 257 * math.Round(want/257)
				}
				if got.Value(i, c) != uint16(math.Round(want)) {
					t.Fatalf("%+v: channel %d at (%v, %v) is %d, want %v", kind, c, x, y, got.Value(i, c), want)
				}
			}
		}
	}
}
