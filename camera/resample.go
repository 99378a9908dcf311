package camera

//go:generate go run ./internal/gen

import (
	"image"
	"math"

	"github.com/liftcrf/liftcrf/internal/isa"
	"github.com/liftcrf/liftcrf/internal/parallel"
	"github.com/liftcrf/liftcrf/internal/raster"
)

// taps say where each pixel of a rectified image lies among four raw ones.
type taps struct {
	size, raw image.Point
	corners   []int32 // the index of the top left one
	weights   []weights
	seen      []bool // otherwise the pixel is put on the raw image's border
}

// weights are those of the top left, top right, bottom left and bottom right pixels. They sum to 256.
// Runs store the fingerprints of rectified pairs, so their rounding must not change.
type weights [4]uint16

// whole is the number of steps from one raw pixel to the next.
const whole = 128

func newWeights(across, down uint16) weights {
	both := (across*down + 32) >> 6
	return weights{256 + both - 2*across - 2*down, 2*across - both, 2*down - both, both}
}

// steps undoes newWeights.
func (w weights) steps() (across, down uint32) { return uint32(w[1]+w[3]) / 2, uint32(w[2]+w[3]) / 2 }

// taps returns those of a rectified camera.
func (w *view) taps(focal, centreX, centreY float64, size image.Point) taps {
	return newTaps(size, w.size, func(column, row float64) (x, y, outside float64) {
		return w.locate((column-centreX)/focal, (row-centreY)/focal)
	})
}

// Warp returns a function that resamples images of a size, as [Rig.Rectify] does. source says where each pixel comes from.
// seen marks those that come from within the image.
func Warp(size image.Point, source func(x, y float64) (_, _ float64)) (warp func(*raster.Image) *raster.Image, seen []bool) {
	t := newTaps(size, size, func(column, row float64) (x, y, outside float64) {
		x, y = source(column, row)
		return x, y, max(-x, -y, x-float64(size.X-1), y-float64(size.Y-1)) - 0.5
	})
	return t.resample, t.seen
}

func newTaps(size, raw image.Point, locate func(column, row float64) (x, y, outside float64)) taps {
	const slack = 0.02 // pixels; fit checks only some points of the border
	split := func(position float64, pixels int) (int, uint16) {
		parts := int(math.Round(min(max(position, 0), float64(pixels-1)) * whole))
		first := min(max(parts/whole, 0), pixels-2)
		return first, uint16(parts - first*whole)
	}
	pixels := size.X * size.Y
	t := taps{size, raw, make([]int32, pixels), make([]weights, pixels), make([]bool, pixels)}
	parallel.For(size.Y, func(_, row int) {
		for column := range size.X {
			x, y, outside := locate(float64(column), float64(row))
			left, across := split(x, raw.X)
			top, down := split(y, raw.Y)
			i := row*size.X + column
			t.corners[i], t.weights[i], t.seen[i] = int32(top*raw.X+left), newWeights(across, down), outside < slack
		}
	})
	return t
}

// nearest returns the index of the raw pixel that is nearest to a rectified one.
func (t taps) nearest(i int) int {
	across, down := t.weights[i].steps()
	return int(t.corners[i]) + (int(across)+whole/2)/whole + (int(down)+whole/2)/whole*t.raw.X
}

// A kernel does [taps.resampleBytes] for so many groups of four pixels. It may spoil the first byte after those.
type kernel func(rectified *uint8, corners *int32, weights *weights, raw *uint8, rowBytes, groups int)

// kernels has this architecture's, by the number of channels.
var kernels map[int]kernel

// resample interpolates an image bilinearly.
func (t taps) resample(raw *raster.Image) *raster.Image {
	n := raw.Channels
	_ = raw.Pix[t.raw.X*t.raw.Y*n-1] // the assembly checks no bounds
	rectified := raster.New(t.size.X, t.size.Y, n, raw.Low != nil)
	parallel.Tiles(len(t.corners), 1<<14, func(from, to int) {
		if raw.Low != nil {
			t.resampleDeep(rectified, raw, from, to)
			return
		}
		if groups := (to - from - 1) / 4; groups > 0 && kernels != nil && isa.Active != isa.Go {
			kernels[n](&rectified.Pix[from*n], &t.corners[from], &t.weights[from], &raw.Pix[0], t.raw.X*n, groups)
			from += 4 * groups
		}
		t.resampleBytes(rectified, raw, from, to)
	})
	return rectified
}

func (t taps) resampleBytes(rectified, raw *raster.Image, from, to int) {
	n, row := raw.Channels, t.raw.X*raw.Channels
	for i := from; i < to; i++ {
		for c := range n {
			w, p := t.weights[i], raw.Pix[int(t.corners[i])*n+c:]
			rectified.Pix[i*n+c] = uint8((w[0]*uint16(p[0]) + w[1]*uint16(p[n]) + w[2]*uint16(p[row]) + w[3]*uint16(p[row+n]) + 128) >> 8)
		}
	}
}

func (t taps) resampleDeep(rectified, raw *raster.Image, from, to int) {
	n, row := raw.Channels, t.raw.X*raw.Channels
	value := func(k int) uint32 { return uint32(raw.Pix[k])<<8 | uint32(raw.Low[k]) }
	for i := from; i < to; i++ {
		across, down := t.weights[i].steps()
		for c := range n {
			k := int(t.corners[i])*n + c
			upper := value(k)*(whole-across) + value(k+n)*across
			lower := value(k+row)*(whole-across) + value(k+row+n)*across
			v := (upper*(whole-down) + lower*down + whole*whole/2) / (whole * whole)
			rectified.Pix[i*n+c], rectified.Low[i*n+c] = uint8(v>>8), uint8(v)
		}
	}
}
