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

// weights are those of the columns and the rows. Each two sum to whole. The assembly knows their order.
type weights struct{ left, right, above, below uint8 }

const whole = 128

// taps returns those of a rectified camera.
func (w *view) taps(focal, centreX, centreY float64, size image.Point) taps {
	return newTaps(size, w.size, func(column, row float64) (x, y, outside float64) {
		return w.locate((column-centreX)/focal, (row-centreY)/focal)
	})
}

// Warp returns a function that resamples images of a size, as [Rig.Rectify] does. source says where each pixel comes from.
func Warp(size image.Point, source func(x, y float64) (_, _ float64)) func(*raster.Image) *raster.Image {
	return newTaps(size, size, func(column, row float64) (x, y, outside float64) {
		x, y = source(column, row)
		return x, y, 0
	}).resample
}

func newTaps(size, raw image.Point, locate func(column, row float64) (x, y, outside float64)) taps {
	const slack = 0.02 // pixels; fit checks only some points of the border
	split := func(position float64, pixels int) (int, uint8) {
		parts := int(math.Round(min(max(position, 0), float64(pixels-1)) * whole))
		first := min(max(parts/whole, 0), pixels-2)
		return first, uint8(parts - first*whole)
	}
	pixels := size.X * size.Y
	t := taps{size, raw, make([]int32, pixels), make([]weights, pixels), make([]bool, pixels)}
	parallel.For(size.Y, func(_, row int) {
		for column := range size.X {
			x, y, outside := locate(float64(column), float64(row))
			left, across := split(x, raw.X)
			top, down := split(y, raw.Y)
			i := row*size.X + column
			t.corners[i], t.weights[i], t.seen[i] = int32(top*raw.X+left), weights{whole - across, across, whole - down, down}, outside < slack
		}
	})
	return t
}

// nearest returns the index of the raw pixel that is nearest to a rectified one.
func (t taps) nearest(i int) int {
	w := t.weights[i]
	return int(t.corners[i]) + (int(w.right)+whole/2)/whole + (int(w.below)+whole/2)/whole*t.raw.X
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

// sum returns whole² times the value between four bytes. The first starts the plane, and the others are a column and a row from it.
func (w weights) sum(plane []uint8, column, row int) uint32 {
	upper := uint32(plane[0])*uint32(w.left) + uint32(plane[column])*uint32(w.right)
	lower := uint32(plane[row])*uint32(w.left) + uint32(plane[row+column])*uint32(w.right)
	return upper*uint32(w.above) + lower*uint32(w.below)
}

func rounded(sum uint32) uint32 { return (sum + whole*whole/2) / (whole * whole) }

func (t taps) resampleBytes(rectified, raw *raster.Image, from, to int) {
	n := raw.Channels
	for i := from; i < to; i++ {
		for c := range n {
			rectified.Pix[i*n+c] = uint8(rounded(t.weights[i].sum(raw.Pix[int(t.corners[i])*n+c:], n, t.raw.X*n)))
		}
	}
}

func (t taps) resampleDeep(rectified, raw *raster.Image, from, to int) {
	n := raw.Channels
	for i := from; i < to; i++ {
		for c := range n {
			w, k := t.weights[i], int(t.corners[i])*n+c
			v := rounded(w.sum(raw.Pix[k:], n, t.raw.X*n)<<8 + w.sum(raw.Low[k:], n, t.raw.X*n))
			rectified.Pix[i*n+c], rectified.Low[i*n+c] = uint8(v>>8), uint8(v)
		}
	}
}
