package eval

import (
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
)

// A region is what the truth and the image say of a pixel. It is the first of these that holds.
type region int

const (
	outside region = iota
	hidden
	edge
	dark
	overexposed
	plain
	textured
)

var regionNames = []string{
	"outside the right image", "hidden from the right camera", "beside a depth edge", "very dark", "overexposed", "without texture", "the rest",
}

// A mistake is a kind of error. A wrong pixel is of the first that holds.
type mistake int

const (
	unseen mistake = iota
	spread
	lost
	slight
	badLight
	noTexture
	tooFar
	tooNear
)

var mistakeNames = [][2]string{
	unseen:    {"No match in the right image", "The right camera does not see the point, so its depth is a guess."},
	spread:    {"A near object spreads over its background", "Beside a depth edge, the estimate is too near."},
	lost:      {"An edge or a thin object is lost", "Beside a depth edge, the estimate is too far, as with poles and leaves."},
	slight:    {"A surface is slightly off", "The estimate misses by 3 to 6 pixels."},
	badLight:  {"A dark or overexposed area is wrong", "The estimate misses by over 6 pixels where the image shows nothing."},
	noTexture: {"A surface without texture is wrong", "The estimate misses by over 6 pixels where the image has nothing to match."},
	tooFar:    {"A surface is much too far", "The disparity is over 6 pixels too small. Glass, reflections and fences often cause this."},
	tooNear:   {"A surface is much too near", "The disparity is over 6 pixels too great. Repeating patterns and gaps between objects often cause this."},
}

const (
	edgeRadius    = 6 // pixels; it bridges the gaps of a lidar's truth
	edgeStep      = 6 // of disparity within that radius; KITTI's road changes by 4
	textureRadius = 3
	slightMiss    = 6

	// These are shares of the image's range of brightness.
	darkest, brightest, leastTexture = 0.06, 0.98, 0.04
)

// A scene has the region of each pixel with truth.
type scene struct {
	regions           []region
	farthest, nearest []float32 // the truth around each pixel
}

func newScene(v *view) scene {
	truth := v.truth
	s := scene{regions: lighting(v.left, len(truth.Pix))}
	s.farthest, s.nearest = extremes(truth.Pix, truth.Width, edgeRadius)
	leftmost := float32(0) // of the matches of the row's pixels further right
	for i, d := range slices.Backward(truth.Pix) {
		x := i % truth.Width
		if x == truth.Width-1 {
			leftmost = float32(math.Inf(1))
		}
		if !disparity.Known(d) {
			continue
		}
		const noise = 1.5
		switch match := float32(x) - d; {
		case match < -0.5 || match > float32(truth.Width)-0.5:
			s.regions[i] = outside
		case match > leftmost+noise:
			s.regions[i] = hidden
		case s.nearest[i]-s.farthest[i] > edgeStep:
			s.regions[i] = edge
		}
		leftmost = min(leftmost, float32(x)-d)
	}
	return s
}

// lighting returns the regions that an image shows. It may be nil.
func lighting(left *dataset.Image, pixels int) []region {
	regions := slices.Repeat([]region{textured}, pixels)
	if left == nil {
		return regions
	}
	grey, rgb := make([]float32, pixels), left.RGB()
	for i := range grey {
		p := rgb[3*i:]
		grey[i] = (float32(p[0]) + float32(p[1]) + float32(p[2])) / 3
	}
	black := slices.Min(grey)
	span := slices.Max(grey) - black
	least, greatest := extremes(grey, left.Width, textureRadius)
	for i := range regions {
		switch {
		case greatest[i]-black < darkest*span:
			regions[i] = dark
		case least[i]-black > brightest*span:
			regions[i] = overexposed
		case greatest[i]-least[i] <= leastTexture*span:
			regions[i] = plain
		}
	}
	return regions
}

// extremes returns the least and the greatest known value in a square around each pixel.
func extremes(pix []float32, width, radius int) (least, greatest []float32) {
	widen := func(least, greatest []float32, stride, length int) (_, _ []float32) {
		low, high := make([]float32, len(pix)), make([]float32, len(pix))
		for i := range pix {
			at := i / stride % length
			a, b := float32(math.Inf(1)), float32(math.Inf(-1))
			for j := i - min(at, radius)*stride; j <= i+min(length-1-at, radius)*stride; j += stride {
				if least[j] < a { // NaN is not
					a = least[j]
				}
				if greatest[j] > b {
					b = greatest[j]
				}
			}
			low[i], high[i] = a, b
		}
		return low, high
	}
	least, greatest = widen(pix, pix, 1, width)
	return widen(least, greatest, width, len(pix)/width)
}

// classify takes a wrong pixel.
func (s scene) classify(m scored, i int) mistake {
	region, miss, want := s.regions[i], m.miss(i), m.truth.Pix[i]
	switch {
	case region == outside || region == hidden:
		return unseen
	case region == edge && miss > 0 && s.nearest[i] > want+edgeStep/2:
		return spread
	case region == edge && miss < 0 && s.farthest[i] < want-edgeStep/2:
		return lost
	case math.Abs(miss) <= slightMiss:
		return slight
	case region == dark || region == overexposed:
		return badLight
	case region == plain:
		return noTexture
	case miss < 0:
		return tooFar
	}
	return tooNear
}
