package dataset

import (
	"math"
	"math/rand/v2"

	"github.com/liftcrf/liftcrf/disparity"
)

// hidden is the truth of a pixel that a cover hides from either camera. No range of labels holds it, so no estimate there is right.
const hidden = 1e6

// A cover is a plain part of an image that shows nothing of the scene: the border that rectifying leaves, a mask, or something on the lens.
// Its edge is a parabola.
type cover struct {
	x, y, sine, cosine, bend float64 // of the edge's vertex
	softness                 float64 // the width of the edge
	level, noise             float32 // as normalised values
}

func drawCover(width, height int, random *rand.Rand) cover {
	between := func(low, high float64) float64 { return low + (high-low)*random.Float64() }
	v := cover{softness: math.Exp(between(0, 2.5)), level: float32(between(-2.5, -1)), noise: float32(0.15 * random.Float64() * random.Float64())}
	angle := math.Pi/2*float64(random.IntN(4)) + between(-0.05, 0.05)
	if random.IntN(3) == 0 { // a part of an oval
		angle, v.bend = between(-math.Pi, math.Pi), between(0, 4e-3)
	}
	v.sine, v.cosine = math.Sincos(angle)
	shown := 1 - 1.3*random.Float64()*random.Float64() // of the way from the middle to the side
	v.x, v.y = float64(width)/2*(1+shown*v.cosine), float64(height)/2*(1+shown*v.sine)
	if random.IntN(4) == 0 {
		v.level = float32(between(0, 3))
	}
	return v
}

// share returns how much of a pixel it hides.
func (v cover) share(x, y float64) float32 {
	beyond, along := (x-v.x)*v.cosine+(y-v.y)*v.sine, (y-v.y)*v.cosine-(x-v.x)*v.sine
	return float32(min(max(0.5+(beyond+v.bend*along*along)/v.softness, 0), 1))
}

// paint covers an image whose rows begin so many extra columns further left.
func (v cover) paint(pix []float32, width, extra int, random *rand.Rand) {
	for i := range len(pix) / Channels {
		if share := v.share(float64(i%(width+extra)-extra), float64(i/(width+extra))); share > 0 {
			value := v.level + v.noise*(2*random.Float32()-1)
			for k := i * Channels; k < (i+1)*Channels; k++ {
				pix[k] += share * (value - pix[k])
			}
		}
	}
}

// cover hides a part of both images, or of one.
func (c *Crop) cover(random *rand.Rand) {
	left := drawCover(c.Width, c.Height, random)
	right := left
	right.x += float64(random.IntN(2)) * 40 * (random.Float64() - 0.5)
	views := random.IntN(5)
	inLeft, inRight := views != 0, views != 1
	if inLeft {
		left.paint(c.Left, c.Width, 0, random)
	}
	if inRight {
		right.paint(c.Right, c.Width, c.rightWidth()-c.Width, random)
	}
	for i, d := range c.Truth.Pix {
		x, y := float64(i%c.Width), float64(i/c.Width)
		if disparity.Known(d) && (inLeft && left.share(x, y) > 0.5 || inRight && right.share(x-float64(d), y) > 0.5) {
			c.Truth.Pix[i] = hidden
		}
	}
}
