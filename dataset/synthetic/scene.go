package synthetic

import (
	"math"
	"math/rand/v2"

	"github.com/liftcrf/liftcrf/dataset"
)

// A scene starts with its wall, which every ray hits.
type scene []surface

// A surface is part of a plane. It is described as the left camera sees it.
type surface struct {
	x, y                  float64 // the centre
	halfWidth, halfHeight float64
	round                 bool    // an ellipse, and not a rectangle
	disparity             float64 // at the centre
	slopeX, slopeY        float64 // of the disparity

	texture texture
	tint    [dataset.Channels]float64
}

func newScene(random *rand.Rand) scene {
	everywhere := math.Inf(1)
	s := scene{
		{ // the wall
			x: Width / 2, halfWidth: everywhere, halfHeight: everywhere,
			disparity: between(random, 4, 8), slopeX: between(random, -0.02, 0.02),
		},
		{ // the floor, which meets the wall where it becomes the nearer
			x: Width / 2, y: Height, halfWidth: everywhere, halfHeight: everywhere,
			disparity: between(random, 14, 22), slopeX: between(random, -0.01, 0.01), slopeY: between(random, 0.25, 0.4),
		},
	}
	for range 4 + random.IntN(3) {
		s = append(s, surface{ // the slopes change an object's disparity by at most 4
			x: between(random, 0, Width), y: between(random, 0.15*Height, 0.8*Height),
			halfWidth: between(random, 12, 40), halfHeight: between(random, 12, 32), round: random.IntN(2) == 0,
			disparity: between(random, 11, Labels-5), slopeX: between(random, -0.06, 0.06), slopeY: between(random, -0.05, 0.05),
		})
	}
	for i := range s {
		s[i].texture = newTexture(random)
		brightness := between(random, 0.4, 1.3)
		for c := range s[i].tint {
			s[i].tint[c] = brightness * between(random, 0.7, 1.1)
		}
	}
	return s
}

// hit returns the nearest surface at a camera's pixel, the column where the left camera has that point, and its
// disparity.
func (s scene) hit(column, y, camera float64) (front *surface, x, disparity float64) {
	for i := range s {
		f := &s[i]
		// Solve column = x - camera·d for x, where d is linear in x.
		d := (f.disparity + f.slopeX*(column-f.x) + f.slopeY*(y-f.y)) / (1 - camera*f.slopeX)
		if at := column + camera*d; front == nil || d > disparity && f.covers(at, y) {
			front, x, disparity = f, at, d
		}
	}
	return front, x, disparity
}

func (f *surface) covers(x, y float64) bool {
	u, v := (x-f.x)/f.halfWidth, (y-f.y)/f.halfHeight
	if f.round {
		return u*u+v*v <= 1
	}
	return max(math.Abs(u), math.Abs(v)) <= 1
}

// A texture is grain that fades out in patches, sometimes under stripes.
type texture struct {
	seed            uint64
	contrast, grain float64
	stripes, period float64
}

func newTexture(random *rand.Rand) texture {
	t := texture{seed: random.Uint64(), contrast: between(random, 0.1, 0.3), grain: between(random, 1.5, 3), period: between(random, 6, 12)}
	if random.IntN(4) == 0 {
		t.stripes = 0.12
	}
	return t
}

// at returns the brightness of a point, around one half.
func (t texture) at(x, y float64) float64 {
	const patch = 20 // pixels across a flat or a textured region
	strength := min(max(0.5+2*smoothNoise(t.seed, x/patch, y/patch), 0), 1)
	grain := smoothNoise(t.seed+1, x/t.grain, y/t.grain) + smoothNoise(t.seed+2, x/t.grain/3, y/t.grain/3)/2
	return 0.5 + t.contrast*strength*grain + t.stripes*math.Sin(2*math.Pi*x/t.period)
}

// smoothNoise interpolates random values from -1 to 1 that sit at whole coordinates.
func smoothNoise(seed uint64, x, y float64) float64 {
	left, top := math.Floor(x), math.Floor(y)
	corner := func(dx, dy int64) float64 {
		h := seed + uint64(int64(left)+dx)*0x9e3779b97f4a7c15 + uint64(int64(top)+dy)*0xc2b2ae3d27d4eb4f
		h = (h ^ h>>30) * 0xbf58476d1ce4e5b9 // the mixing of SplitMix64
		h = (h ^ h>>27) * 0x94d049bb133111eb
		return float64(h>>11)/(1<<52) - 1
	}
	u, v := x-left, y-top
	return (1-v)*((1-u)*corner(0, 0)+u*corner(1, 0)) + v*((1-u)*corner(0, 1)+u*corner(1, 1))
}
