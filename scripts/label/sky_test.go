package main

import (
	"image"
	"image/color"
	"image/draw"
	"testing"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
)

func TestOnlyAFarPlainRegionAtTheTopIsTheSky(t *testing.T) {
	regions := map[image.Rectangle]struct {
		disparity float32
		look      look
	}{
		image.Rect(0, 0, 40, 30):     {8, sky},
		image.Rect(50, 0, 90, 30):    {30, plain}, // a near wall
		image.Rect(100, 0, 140, 90):  {8, plain},  // one that reaches the ground
		image.Rect(150, 10, 190, 40): {8, plain},  // a sign
	}
	picture, estimate := image.NewRGBA(image.Rect(0, 0, 200, 100)), disparity.New(200, 100)
	for r, region := range regions {
		draw.Draw(picture, r, image.NewUniform(color.RGBA{150, 190, 250, 255}), image.Point{}, draw.Src)
		for i := range r.Dx() * r.Dy() {
			estimate.Pix[(r.Min.Y+i/r.Dx())*200+r.Min.X+i%r.Dx()] = region.disparity
		}
	}
	looks := findSky(dataset.NewImage(picture), estimate)
	for r, region := range regions {
		if middle := (r.Min.Y+15)*200 + r.Min.X + 20; looks[middle] != region.look || looks[middle+25] != solid {
			t.Errorf("%v has the look %d, and %d beside it", r, looks[middle], looks[middle+25])
		}
	}
}
