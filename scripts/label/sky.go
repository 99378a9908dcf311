package main

import (
	"image"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
)

// A look is what a pixel's colour and surroundings suggest.
type look int

const (
	solid  look = iota
	bright      // the sky, a cloud or a wall
	plain       // bright, and like its neighbours
	sky
)

// wall is the disparity from which a bright region counts as one. A model gives KITTI's sky that of the trees around it, which is mostly less.
const wall = 16

// findSky returns each pixel's look. The sky is a plain region that reaches the top, ends above the horizon, and is no wall.
func findSky(m *dataset.Image, estimate *disparity.Map) []look {
	const top, smallest = 3, 300  // rows and pixels
	horizon := m.Height * 11 / 20 // a little below that of a level camera
	looks, seen := looksOf(m, horizon+1), make([]bool, m.Width*m.Height)
	for start := range top * m.Width {
		if looks[start] != plain || seen[start] {
			continue
		}
		seen[start] = true
		region, lowest, sum := []int{start}, 0, float32(0)
		for k := 0; k < len(region); k++ {
			i := region[k]
			lowest, sum = max(lowest, i/m.Width), sum+estimate.Pix[i]
			for _, next := range neighbours(m, i, 1) {
				if looks[next] == plain && !seen[next] {
					seen[next], region = true, append(region, next)
				}
			}
		}
		if len(region) >= smallest && lowest < horizon && sum < wall*float32(len(region)) {
			for _, i := range region {
				looks[i] = sky
			}
		}
	}
	return looks
}

// looksOf tells the first three looks apart in so many rows. The rest is solid.
func looksOf(m *dataset.Image, rows int) []look {
	const least, warmest, noise = 120, 8, 12 // of 255: the blue, its lag behind the red, and a plain region's change within two pixels
	looks := make([]look, m.Width*m.Height)
	for i := range rows * m.Width {
		own := m.Pix[i*m.Channels:][:m.Channels]
		if red, blue := int(own[0]), int(own[m.Channels-1]); blue < least || red-blue > warmest {
			continue
		}
		looks[i] = plain
		for _, next := range neighbours(m, i, 2) {
			for c, v := range own {
				if other := m.Pix[next*m.Channels+c]; max(v, other)-min(v, other) > noise {
					looks[i] = bright
				}
			}
		}
	}
	return looks
}

// neighbours returns the pixels of the image that lie so far from the ith, along a row or a column.
func neighbours(m *dataset.Image, i, distance int) (near []int) {
	for _, step := range []image.Point{{X: 1}, {X: -1}, {Y: 1}, {Y: -1}} {
		if p := image.Pt(i%m.Width, i/m.Width).Add(step.Mul(distance)); p.In(m.Bounds()) {
			near = append(near, p.Y*m.Width+p.X)
		}
	}
	return near
}
