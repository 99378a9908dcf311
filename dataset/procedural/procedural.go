// Package procedural renders stereo scenes with dense truth, as many as training asks for.
//
// A scene is a street, a room, or a cloud of objects. Its surfaces are slanted, creased or curved, and some are thin, clear or full
// of holes. Their textures are rich, plain, repeating or glossy. Each camera adds its own blur, exposure and noise,
// and a few are dim or out of line.
// The truth of a room is exact. In the other scenes, near surfaces reach a pixel beyond their outlines, as in a laser scan.
// Nothing in them comes from a photograph, so a model that has seen only these scenes owes nothing to any data set.
package procedural

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
)

// Name stands for these scenes where a data set's path is expected.
const Name = "synthetic"

// A pair of a set has this size, and disparities below setLabels.
const setWidth, setHeight, setLabels = 512, 256, 128

// New returns a set of pairs, each of which depends on the seed and its position alone. Training takes each crop from a new scene.
// The options choose the region of the truth, by default all pixels, and whether pairs have the parts "occ" and "noc".
func New(seed uint64, pairs int, o dataset.Options) *dataset.Set { return newSet(seed, pairs, o, true) }

// Easy is [New] with no glass, less clutter and sound cameras. A run whose config.toml has version 1 or 2 can only go on
// with these scenes, so they never change.
func Easy(seed uint64, pairs int, o dataset.Options) *dataset.Set {
	return newSet(seed, pairs, o, false)
}

func newSet(seed uint64, pairs int, o dataset.Options, hard bool) *dataset.Set {
	set := &dataset.Set{Path: Name, Layout: "procedural scenes", Region: dataset.Occ}
	if o.Region == dataset.Noc {
		set.Region = dataset.Noc
	}
	for i := range pairs {
		name := fmt.Sprintf("scene_%06d", i)
		draw := func(width, height, labels int, sample uint64) *dataset.Pair {
			pair, visible := render(width, height, labels, dice{rand.New(rand.NewPCG(seed<<32|uint64(i), sample))}, hard)
			pair.Name = name
			if o.Parts {
				pair.Parts = []dataset.Part{{Name: string(dataset.Occ), Truth: pair.Truth}, {Name: string(dataset.Noc), Truth: visible}}
			}
			if set.Region == dataset.Noc {
				pair.Truth = visible
			}
			return pair
		}
		read := func() (*dataset.Pair, error) { return draw(setWidth, setHeight, setLabels, 0), nil }
		set.Entries = append(set.Entries, &dataset.Entry{Name: name, Read: read, Draw: draw})
	}
	return set
}

// render draws a scene and photographs it. It also returns the truth of the pixels that both cameras see.
func render(width, height, labels int, r dice, hard bool) (pair *dataset.Pair, visible *disparity.Map) {
	s := newScene(width, height, labels, r, hard)
	v := s.views(width, height)
	if hard && !s.indoors {
		widen(v.truth)
		widen(v.visible)
	}
	cameras := newCameras(r, v.radiance[0], float32(width), float32(height))
	if hard {
		spoil(&cameras, r)
	}
	left, right := cameras[0].photograph(v.radiance[0], width, height), cameras[1].photograph(v.radiance[1], width, height)
	return &dataset.Pair{Left: left, Right: right, Truth: v.truth}, v.visible
}

// dice draw the numbers of a scene.
type dice struct{ *rand.Rand }

func (r dice) between(low, high float32) float32 { return low + (high-low)*r.Float32() }
func (r dice) within(most float32) float32       { return r.between(-most, most) }
func (r dice) chance(p float32) bool             { return r.Float32() < p }

// spread draws a number whose logarithm is uniform.
func (r dice) spread(low, high float32) float32 {
	return low * float32(math.Pow(float64(high/low), r.Float64()))
}

func (r dice) sign() float32 { return float32(2*r.IntN(2) - 1) }

// A linear function of a position in the left image.
type linear struct{ x, y, constant float32 }

// through returns the linear function that has the given value and slopes at a point.
func through(x, y, value, slopeX, slopeY float32) linear {
	return linear{slopeX, slopeY, value - slopeX*x - slopeY*y}
}

func (l linear) at(x, y float32) float32 { return l.x*x + l.y*y + l.constant }

// The built-in min and max of floats mind NaN and the sign of zero, and take several times as long as these.
func least(a, b float32) float32 {
	if a < b {
		return a
	}
	return b
}

func most(a, b float32) float32 {
	if a > b {
		return a
	}
	return b
}

func clamp(v, low, high float32) float32 { return least(most(v, low), high) }
func abs(v float32) float32              { return math.Float32frombits(math.Float32bits(v) &^ (1 << 31)) }
func sqrt(v float32) float32             { return float32(math.Sqrt(float64(v))) }

// floor is right from -2^20 on.
func floor(v float32) int { return int(float64(v)+1<<20) - 1<<20 }

func sincos(angle float32) (sin, cos float32) {
	s, c := math.Sincos(float64(angle))
	return float32(s), float32(c)
}
