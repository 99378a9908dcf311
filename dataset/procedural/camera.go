package procedural

import (
	"math"
	"math/rand/v2"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/internal/parallel"
)

// A camera turns radiance into an image of 8 bits.
type camera struct {
	blur      float32 // the weight of each neighbour, along each axis; below 0 it sharpens
	drop      linear  // rows by which imperfect rectification moves the image
	shading   linear  // a factor on the exposure
	blemish   layer   // another, from the lens and the sensor, with the strength blemished
	blemished float32
	exposure  colour
	curve     float32 // above 0, it brightens the shadows
	noise     float32 // the standard deviation, where white is 1
	speckle   float32 // the share of it that differs between the channels
	seed      uint64
}

// newCameras returns two cameras that differ a little, and whose exposure suits the scene.
func newCameras(r dice, radiance []colour, width, height float32) (pair [2]camera) {
	var sum float32
	for _, c := range radiance {
		sum += c.g
	}
	exposure := r.spread(0.22, 0.6) * float32(len(radiance)) / sum
	blur, curve, noise, speckle := r.between(-0.08, 0.25), r.within(0.5), r.spread(0.001, 0.014), r.Float32()
	unlike, askew, blemished := r.spread(0.01, 0.12), r.spread(0.03, 0.5), r.spread(0.001, 0.025)
	for i := range pair {
		gain := exposure * (1 + r.within(unlike))
		pair[i] = camera{
			blur: blur + r.within(0.04), shading: through(width/2, height/2, 1, r.within(unlike/2)/width, r.within(unlike/2)/height),
			exposure: colour{1 + r.within(unlike/3), 1, 1 + r.within(unlike/3)}.times(gain), curve: curve + r.within(unlike),
			blemish: newLayer(r, noises.pick(r), r.spread(1, 6), r.spread(1, 3), math.Pi/2*float32(r.IntN(2))), blemished: blemished,
			noise: noise, speckle: speckle, seed: r.Uint64(),
		}
	}
	pair[1].drop = through(width/2, height/2, r.within(askew), r.within(askew)/width, r.within(askew/2)/height)
	return pair
}

func (c *camera) photograph(radiance []colour, width, height int) *dataset.Image {
	m := &dataset.Image{Width: width, Height: height, Channels: dataset.Channels, Pix: make([]uint8, width*height*dataset.Channels)}
	parallel.Tiles(height, 16, func(top, bottom int) {
		row := make([]colour, width)
		for y := top; y < bottom; y++ {
			whole := int(c.drop.at(float32(width/2), float32(y))) // the rest is interpolated
			source := func(y int) []colour { return radiance[min(max(y-whole, 0), height-1)*width:] }
			above, own, below := source(y-1), source(y), source(y+1)
			for x := range row {
				drop := c.drop.at(float32(x), float32(y)) - float32(whole)
				up, down := c.blur+drop*(drop+1)/2, c.blur+drop*(drop-1)/2
				row[x] = own[x].times(1 - up - down).plus(above[x].times(up)).plus(below[x].times(down))
			}
			c.develop(m.Pix[y*width*dataset.Channels:], row, y)
		}
	})
	return m
}

// develop blurs a row along its length, and turns it into pixels.
func (c *camera) develop(pix []uint8, row []colour, y int) {
	random := rand.NewPCG(c.seed, uint64(y))
	for x, own := range row {
		v := row[max(x-1, 0)].plus(row[min(x+1, len(row)-1)]).times(c.blur).plus(own.times(1 - 2*c.blur))
		v = v.times(c.shading.at(float32(x), float32(y)) + c.blemished*c.blemish.at(float32(x), float32(y), 1).channel(0))
		bits := random.Uint64()
		shared, out := (1-c.speckle)*triangular(bits>>48), pix[x*dataset.Channels:][:dataset.Channels]
		out[0] = c.quantise(v.r*c.exposure.r, shared+c.speckle*triangular(bits))
		out[1] = c.quantise(v.g*c.exposure.g, shared+c.speckle*triangular(bits>>16))
		out[2] = c.quantise(v.b*c.exposure.b, shared+c.speckle*triangular(bits>>32))
	}
}

func (c *camera) quantise(light, noise float32) uint8 {
	light = least(light, 1)
	return uint8(min(max(int(255*(light+c.curve*light*(1-light)+c.noise*noise)+0.5), 0), 255))
}

// triangular makes noise with the variance 1 from the lowest 16 bits.
func triangular(bits uint64) float32 {
	return float32(int(bits&0xff)-int(bits>>8&0xff)) * (1.0 / 104.5)
}
