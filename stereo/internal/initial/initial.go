// Package initial gives filters the first values with which a stereo network trains well without normalisation.
// Normalising would make each pixel depend on the whole image.
package initial

import (
	"math"
	"math/rand/v2"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/nn"
)

// NearIdentity starts a convolution of odd kernel that keeps its channels near gain times the identity, like a residual connection.
func NearIdentity(channels int, gain float64) nn.Initialiser {
	return func(filter []float32, random *rand.Rand) {
		taps := len(filter) / channels / channels
		nn.Uniform(0.3*gain*math.Sqrt(6/float64(channels*taps)))(filter, random)
		for c := range channels {
			filter[(c*channels+c)*taps+taps/2] += float32(gain)
		}
	}
}

// Cosines starts the first layer's 4x4 filters. Of each 16, twelve are strong cosine waves of the brightness, whose tanh
// is like a census transform: it tells faint texture as clearly as strong. Three more pass on the colours.
func Cosines(filter []float32, random *rand.Rand) {
	const side, size = 4, dataset.Channels * 4 * 4
	waves := []struct{ across, down, gain float64 }{
		{1, 0, 0.5}, {0, 1, 0.5}, {2, 0, 0.5}, {1, 1, 0.5}, {0, 2, 0.5}, {2, 1, 0.5}, {3, 0, 0.5}, {1, 2, 0.5},
		{1, 0, -0.175}, {2, 0, -0.175}, {0, 1, -0.175}, {1, 1, -0.175},
	}
	nn.Uniform(0.05)(filter, random)
	for i := range filter {
		x, y, colour := float64(i%side)+0.5, float64(i/side%side)+0.5, i%size/(side*side)
		if k := i / size % 16; k < len(waves) {
			w := waves[k]
			filter[i] = 0.2*filter[i] + float32(w.gain*math.Cos(math.Pi*x*w.across/side)*math.Cos(math.Pi*y*w.down/side))
		} else if k-len(waves) == colour {
			filter[i] += 0.04
		}
	}
}
