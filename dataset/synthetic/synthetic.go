// Package synthetic draws the built-in scenes: small, simple pairs with exact truth, for trying and testing without a download.
// The rich scenes that a model can be trained on, which the setting data calls "synthetic", are in package procedural.
//
// A scene is a far wall, a floor and a few slanted objects that hide one another. Their textures fade out in
// places and repeat in others, and each camera adds noise of its own, so that matching small patches is not
// enough and a CRF has work to do.
package synthetic

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
)

// Every pair has this size, and its disparities lie between 0 and Labels-1.
const (
	Width  = 256
	Height = 96
	Labels = 32
)

// noise is the standard deviation of each channel's noise, where white is 1.
const noise = 0.03

// New returns a set of pairs, each drawn when it is read. Pair i depends on the seed and on i alone.
// All its pixels have truth, the occluded ones too.
func New(seed uint64, pairs int) *dataset.Set {
	set := &dataset.Set{Path: "built-in scenes", Layout: "built-in scenes", Region: dataset.Occ}
	for i := range pairs {
		name := fmt.Sprintf("%06d_10", i)
		set.Entries = append(set.Entries, &dataset.Entry{Name: name, Read: func() (*dataset.Pair, error) {
			random := rand.New(rand.NewPCG(seed, uint64(i)))
			s := newScene(random)
			left, truth := s.photograph(0, random)
			right, _ := s.photograph(1, random)
			return &dataset.Pair{Name: name, Left: left, Right: right, Truth: truth}, nil
		}})
	}
	return set
}

// photograph renders the scene for the camera at position 0, the left one, or 1. Values are rounded as KITTI's
// files round them, so that a pair is the same after it has been written and read.
func (s scene) photograph(camera float64, random *rand.Rand) (*dataset.Image, *disparity.Map) {
	picture := &dataset.Image{Width: Width, Height: Height, Channels: dataset.Channels, Pix: make([]uint8, 0, Width*Height*dataset.Channels)}
	truth := disparity.New(Width, Height)
	exposure := between(random, 0.9, 1.1)
	for i := range truth.Pix {
		y := float64(i / Width)
		front, x, d := s.hit(float64(i%Width), y, camera)
		truth.Pix[i] = float32(math.Round(256*d) / 256)
		brightness := exposure * front.texture.at(x, y)
		for _, tint := range front.tint {
			value := brightness*tint + noise*random.NormFloat64()
			picture.Pix = append(picture.Pix, uint8(math.Round(255*min(max(value, 0), 1))))
		}
	}
	return picture, truth
}

func between(random *rand.Rand, low, high float64) float64 { return low + (high-low)*random.Float64() }
