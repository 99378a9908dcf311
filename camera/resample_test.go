package camera

import (
	"image"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestResamplingMatchesItsTwinForAllWeights(t *testing.T) {
	random, size := rand.New(rand.NewPCG(1, 2)), image.Pt(3, 3)
	raw := make([]uint16, size.X*size.Y*channels)
	for i := range raw {
		raw[i] = 257 * uint16(min(random.IntN(300), 255))
	}
	var taps []tap
	for k := range (whole + 1) * (whole + 1) {
		taps = append(taps, tap{int32(random.IntN(2)*size.X + random.IntN(2)), uint8(k % (whole + 1)), uint8(k / (whole + 1)), k%2 == 0})
	}
	for _, count := range []int{1, 2, 3, 4, len(taps)} {
		want := make([]uint16, count*channels)
		resample8(want, taps[:count], raw, size.X)
		if got := resample(taps[:count], raw, size, true); !slices.Equal(got, want) {
			t.Errorf("%d pixels differ from the twin's", count)
		}
	}
}
