package predict

import (
	"cmp"
	"fmt"
	"image"
	"math"
	"path/filepath"
	"strings"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/picture"
)

// A scene is what a pair shows before it is predicted. Its figures are 0 where they are unknown.
type scene struct {
	name              string
	least, greatest   int     // disparities
	nearest, furthest float64 // in metres
}

func sceneOf(prepared *dataset.Pair) scene {
	pair := prepared.Unshifted()
	const strays = 2 // at each end, since no sound pair may be refused
	s, surfaces := scene{name: pair.Name}, pair.Surfaces()
	if len(surfaces) <= 2*strays {
		return s
	}
	s.least, s.greatest = surfaces[strays], surfaces[len(surfaces)-1-strays]
	if rig := pair.Rig; rig != nil {
		depth := func(d int) float64 { return rig.Focal * rig.Baseline / max(float64(d)+rig.Offset, 0) }
		s.nearest, s.furthest = depth(s.greatest), depth(s.least)
	}
	return s
}

// pngScale is the value that stands for 1 in a map's PNG file, and so such a file holds values under pngLimit.
const pngScale, pngLimit = 256, 256

func isPNG(path string) bool { return strings.EqualFold(filepath.Ext(path), ".png") }

func (s scene) beyondPNG() bool { return s.least < 0 || s.greatest >= pngLimit }

// checkPNG refuses PNG files that cannot hold a scene.
func (j Job) checkPNG(f Files, s scene) error {
	const coarse = 100 // smaller values are rounded by over half a percent
	scale := cmp.Or(j.Capture.DepthScale, pngScale)
	switch {
	case isPNG(f.Disparity) && s.beyondPNG():
		return fmt.Errorf("%s has disparities from %d to %d, and a PNG file holds only 0 to %d; write .pfm or .npy", s.name, s.least, s.greatest, pngLimit-1)
	case !isPNG(f.Depth) || s.nearest == 0 || math.IsInf(s.nearest, 0):
	case s.nearest*scale > math.MaxUint16 || s.furthest*scale < coarse && j.Capture.DepthScale == 0:
		return fmt.Errorf("%s has depths from %.3g to %.3g m, which do not suit a PNG file with %v for each metre; give another `depth_scale`, or write .pfm or .npy",
			s.name, s.nearest, s.furthest, scale)
	}
	return nil
}

// writeDepths gives a PNG file a scale's value for each metre, and 0 for each depth that it cannot hold.
func (t *task) writeDepths(path string, scale float64) error {
	depths := t.depths()
	if isPNG(path) {
		t.warnIfLost(depths, scale)
		for i, z := range depths.Pix {
			depths.Pix[i] = cmp.Or(float32(whole(z, scale))/pngScale, float32(math.NaN()))
		}
	}
	return disparity.WriteFile(path, depths)
}

// whole returns scale times a depth in 16 bits, or 0 if it is unknown or does not fit.
func whole(depth float32, scale float64) uint16 {
	if stored := float64(depth)*scale + 0.5; stored < math.MaxUint16+1 {
		return uint16(stored)
	}
	return 0
}

// warnIfLost says when 16 bits at a scale cannot hold many of the depths. A little sky is no cause.
func (t *task) warnIfLost(depths *disparity.Map, scale float64) {
	lost := 0
	for _, z := range depths.Pix {
		if disparity.Known(z) && whole(z, scale) == 0 {
			lost++
		}
	}
	if 4*lost > len(depths.Pix) {
		t.losses = append(t.losses, fmt.Sprintf("over a quarter of the depths are written as unknown, since 16 bits at `depth_scale = %v` hold only %.3g to %.3g m", scale, 1/scale, math.MaxUint16/scale))
	}
}

// warnIfBeyondPNG says when more than a few of a map's disparities become unknown in KITTI's format.
func (t *task) warnIfBeyondPNG(path string) {
	if !isPNG(path) {
		return
	}
	if share := t.Disparity.BeyondPNG(); share > 1 {
		t.losses = append(t.losses, fmt.Sprintf("%s: %v%% of the disparities are negative or %d or more, and a PNG file marks them as unknown; write .pfm or .npy", path, share, pngLimit))
	}
}

// colours are the disparities at the two ends of the scale in all of a job's pictures.
type colours struct {
	low, high float32
	fixed     bool
}

// picture colours a map, and adds the scale. The first map widens that scale to its own disparities.
func (c *colours) picture(disparities *disparity.Map) *image.RGBA {
	above := disparity.New(disparities.Width, disparities.Height)
	if !c.fixed {
		for i, d := range disparities.Pix {
			above.Pix[i] = -d
		}
		c.low = min(c.low, float32(math.Trunc(float64(-picture.Limit(above.Pix)))))
		c.high = max(c.high, picture.Limit(disparities.Pix), c.low+1)
		c.fixed = true
	}
	for i, d := range disparities.Pix {
		above.Pix[i] = d - c.low
	}
	return picture.Range(c.low, c.high, " px").Inset(picture.Colour(above, c.high-c.low))
}
