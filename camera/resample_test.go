package camera

import (
	"bytes"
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
		taps := newTaps(size, image.Pt(3, 3), source)
		got, twin := taps.resample(raw), raster.New(size.X, size.Y, kind.channels, false)
		taps.resampleBytes(twin, raw, 0, size.X*size.Y)
		if !kind.deep && !bytes.Equal(got.Pix, twin.Pix) {
			t.Errorf("%+v: the kernel differs from its twin", kind)
		}
		for i := range size.X * size.Y {
			x, y, _ := source(float64(i%size.X), float64(i/size.X))
			for c := range kind.channels {
				want := 0.0
				for k := range 9 {
					want += float64(raw.Value(k, c)) * max(0, 1-math.Abs(x-float64(k%3))) * max(0, 1-math.Abs(y-float64(k/3)))
				}
				tolerance := 0.5
				if !kind.deep {
					tolerance = 1.5 * 257 // the weights are rounded too
				}
				if math.Abs(float64(got.Value(i, c))-want) > tolerance {
					t.Fatalf("%+v: channel %d at (%v, %v) is %d, want %v", kind, c, x, y, got.Value(i, c), want)
				}
			}
		}
	}
}

func TestTheWeightsAreRoundedAsStoredRunsExpect(t *testing.T) {
	if got := newWeights(37, 101); got != (weights{38, 16, 144, 58}) {
		t.Errorf("got %v", got)
	}
}
