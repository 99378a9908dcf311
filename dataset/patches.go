package dataset

import (
	"image"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/liftcrf/liftcrf/disparity"
)

func (c *Crop) rightWidth() int { return len(c.Right) / c.Height / Channels }

// erase gives a rectangle of the right image one colour, so that the pixels that it shows have no match.
func (c *Crop) erase(random *rand.Rand) {
	const smallest, largest = 16, 80
	width := c.rightWidth()
	left, top := c.Outside+random.IntN(width-c.Outside), random.IntN(c.Height)
	right, bottom := min(left+smallest+random.IntN(largest-smallest), width), min(top+smallest+random.IntN(largest-smallest), c.Height)
	colour := [Channels]float32(c.Right[(top*width+left)*Channels:])
	for y := top; y < bottom; y++ {
		for x := left; x < right; x++ {
			copy(c.Right[(y*width+x)*Channels:], colour[:])
		}
	}
}

// converge moves the right image to the right, as cameras that are turned inwards do, and so lowers all disparities.
func (c *Crop) converge(columns int) {
	for row := range slices.Chunk(c.Right, c.rightWidth()*Channels) {
		copy(row[columns*Channels:], row)
		for x := range columns {
			copy(row[x*Channels:], row[:Channels])
		}
	}
	for i := 0; c.Truth != nil && i < len(c.Truth.Pix); i++ {
		c.Truth.Pix[i] -= float32(columns)
	}
}

// An object is a flat shape in front of the scene. Its outline is a rounded box, turned and slightly wavy.
type object struct {
	x, y                     float64 // of the centre, in the left image
	width, height            float64 // half of each
	sine, cosine, wave       float64
	disparity, across, along float64 // at the centre, and its slopes along a row and a column
}

// outside returns how far a place lies beyond the outline, at an offset from the centre.
func (o *object) outside(dx, dy float64) float64 {
	u, v := o.cosine*dx+o.sine*dy, o.cosine*dy-o.sine*dx
	corner := 0.6 * min(o.width, o.height)
	u, v = math.Abs(u)-o.width+corner, math.Abs(v)-o.height+corner
	if u > corner+4 || v > corner+4 {
		return math.Inf(1)
	}
	outside := math.Sqrt(max(u, 0)*max(u, 0)+max(v, 0)*max(v, 0)) + min(max(u, v), 0) - corner
	if math.Abs(outside) < o.wave+1 {
		outside += o.wave * math.Sin(0.3*dx+0.2*dy)
	}
	return outside
}

// usualLead is how far an ordinary object stands out, in pixels of disparity.
const usualLead = 16

// paste puts an object in front of the scene, with the texture of another part of the left image. Real truth is sparse at
// depth edges and thin objects, and this has it there. The object's truth is as dense as that which it replaces.
// If that is sparse, it reaches rim pixels beyond the outline.
// Its disparity exceeds that of what it covers by up to lead.
func (c *Crop) paste(labels int, lead, rim float64, random *rand.Rand) {
	const tries = 50
	between := func(low, high float64) float64 { return low + (high-low)*random.Float64() }
	centre := random.IntN(len(c.Truth.Pix))
	for try := 0; try < tries && !disparity.Known(c.Truth.Pix[centre]); try++ {
		centre = random.IntN(len(c.Truth.Pix))
	}
	o := &object{x: float64(centre % c.Width), y: float64(centre / c.Width), width: math.Exp(between(0.7, 3.8)), height: math.Exp(between(2.5, 4.2))}
	o.sine, o.cosine = math.Sincos(1.6 * math.Pow(between(-1, 1), 3))
	o.wave, o.across, o.along = between(0, min(o.width/4, 2)), between(-0.1, 0.1), between(-0.03, 0.03)
	wide, high := int(o.width*math.Abs(o.cosine)+o.height*math.Abs(o.sine))+4, int(o.width*math.Abs(o.sine)+o.height*math.Abs(o.cosine))+4
	box := image.Rect(int(o.x)-wide, int(o.y)-high, int(o.x)+wide, int(o.y)+high)
	shown := box.Intersect(image.Rect(0, 0, c.Width, c.Height))
	_, nearest, known := c.Truth.Crop(shown).Range()
	if o.disparity = float64(nearest) + 0.1*float64(wide) + between(1, lead); known == 0 || o.disparity >= float64(labels) {
		return
	}
	density, left, grey := float32(known)/float32(shown.Dx()*shown.Dy()), slices.Clone(c.Left), slices.Clone(c.Grey)
	const dense = 0.7
	if density >= dense {
		rim = 0
	}
	fromX, fromY, width := random.IntN(c.Width), random.IntN(c.Height), c.rightWidth()
	source := func(x, y int) int { return (y+fromY)%c.Height*c.Width + ((x+fromX)%c.Width+c.Width)%c.Width }
	paint := func(pixel []float32, x float64, y int) (outside float64) {
		outside = o.outside(x-o.x, float64(y)-o.y)
		if cover := float32(min(0.5-0.7*outside, 1)); cover > 0 {
			whole := math.Floor(x)
			a, b := left[source(int(whole), y)*Channels:], left[source(int(whole)+1, y)*Channels:]
			for k := range Channels {
				pixel[k] += cover * (a[k] + float32(x-whole)*(b[k]-a[k]) - pixel[k])
			}
		}
		return outside
	}
	for y := shown.Min.Y; y < shown.Max.Y; y++ {
		atZero := o.disparity + o.along*(float64(y)-o.y) - o.across*o.x // the disparity at x is atZero + across·x
		for x := shown.Min.X; x < shown.Max.X; x++ {
			if i := y*c.Width + x; paint(c.Left[i*Channels:], float64(x), y) < rim {
				if c.Grey[i], c.Truth.Pix[i] = grey[source(x, y)], float32(math.NaN()); random.Float32() < density {
					c.Truth.Pix[i] = float32(atZero + o.across*float64(x))
				}
			}
		}
		inRight := func(x int) int { return int(float64(x)*(1-o.across)-atZero) + width - c.Width }
		for u := max(inRight(box.Min.X), c.Outside); u < min(inRight(box.Max.X), width); u++ {
			paint(c.Right[(y*width+u)*Channels:], (float64(u-width+c.Width)+atZero)/(1-o.across), y)
		}
	}
}
