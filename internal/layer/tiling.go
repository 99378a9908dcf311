package layer

import "github.com/liftcrf/liftcrf/internal/kernel/winograd"

// A tiling cuts a convolution into square tiles, each computed from the patch of input that it depends on.
// Winograd's F(6,3) gets a 6x6 tile from an 8x8 patch with 20% of the multiplications, F(4,3) a 4x4 tile with 25%,
// and F(5,2) a 5x5 tile with 36%. On the plain path a tile is one pixel.
//
// A dilated convolution is a plain one on each sub-grid. So the rows of a tile are dilation apart, and each run of
// tile·dilation columns, a bundle, holds the tiles of dilation sub-grids, interleaved.
type tiling struct {
	from, to    Map // the backward pass runs from the output's gradient to the input's
	method      winograd.Method
	patch, tile int // their sides; a patch has as many pixels as there are points
	lead        int // how many of the patch's rows and columns come before the tile's
	dilation    int
	pairs       bool // the products are in bfloat16

	bundles        int    // in a full strip
	across         [2]int // strips in a row of each image
	strips, shares int
}

// The tiles of a strip are multiplied together, and a thread takes a share of consecutive strips at a time.
// The shares depend on the size alone and their gradients are summed in order, so the number of threads changes nothing.
const (
	tilesPerStrip  = 48
	stripsPerShare = 3
	maxShares      = 64
)

// method returns the fastest one for a map of the given height.
func (c Convolution) method(height int) winograd.Method {
	if c.Plain {
		return [...]winograd.Method{1: winograd.F11, winograd.F12, winograd.F13}[c.Kernel]
	}
	products := func(m winograd.Method) float64 { // for each column
		return float64(tileRows(height, m.Outputs(), c.Dilation)*m.Points()*m.Points()) / float64(m.Outputs())
	}
	// F(6,3) magnifies rounding too much for bfloat16, and its larger tiles can waste more than it saves.
	if c.Kernel == 3 && !c.BFloat16 && products(winograd.F63) < 0.9*products(winograd.F43) {
		return winograd.F63
	}
	return [...]winograd.Method{1: winograd.F11, winograd.F52, winograd.F43}[c.Kernel]
}

// tileRows returns how many rows of tiles cover a height. Each run of tile·dilation rows takes one for each sub-grid.
func tileRows(height, tile, dilation int) int {
	return height/(tile*dilation)*dilation + min(height%(tile*dilation), dilation)
}

func newTiling(c Convolution, from, to Map, lead int) tiling {
	t := tiling{from: from, to: to, method: c.method(to.Bottom - to.Top), lead: lead}
	t.patch, t.tile = t.method.Points(), t.method.Outputs()
	// All dilations that reach beyond the maps give the same result.
	t.dilation = min(c.Dilation, max(to.Widths[0], to.Widths[1], to.Bottom, from.Bottom))
	// With few channels, rounding takes longer than it saves.
	t.pairs = c.BFloat16 && min(from.Channels, to.Channels) >= 16
	t.bundles = max(tilesPerStrip/t.dilation, 1)
	for side, width := range to.Widths {
		t.across[side] = ceil(width, t.bundles*t.span())
	}
	t.strips = tileRows(to.Bottom-to.Top, t.tile, t.dilation) * (t.across[0] + t.across[1])
	t.shares = min(ceil(t.strips, stripsPerShare), maxShares)
	return t
}

func ceil(n, divisor int) int { return (n + divisor - 1) / divisor }

// span returns the width of a bundle.
func (t *tiling) span() int { return t.tile * t.dilation }

// first returns the first strip of a share.
func (t *tiling) first(share int) int { return share * t.strips / t.shares }

// A window is some rows of the left (0) or right (1) image that are dilation apart. It may reach beyond a map.
type window struct{ side, x, y, width, rows, dilation int }

// A strip is a run of bundles: their tiles in tiling.to, and their patches in tiling.from.
type strip struct {
	bundles        int
	tiles, patches window
}

// strip returns the ith strip, or an empty one beyond the last.
func (t *tiling) strip(i int) strip {
	if i >= t.strips {
		return strip{}
	}
	row, column, side := i/(t.across[0]+t.across[1]), i%(t.across[0]+t.across[1]), 0
	if column >= t.across[0] {
		column, side = column-t.across[0], 1
	}
	x, y := column*t.bundles*t.span(), t.to.Top+row/t.dilation*t.span()+row%t.dilation
	bundles := min(t.bundles, ceil(t.to.Widths[side]-x, t.span()))
	before, extra := t.lead*t.dilation, (t.patch-t.tile)*t.dilation
	return strip{
		bundles: bundles,
		tiles:   window{side, x, y, bundles * t.span(), t.tile, t.dilation},
		patches: window{side, x - before, y - before, bundles*t.span() + extra, t.patch, t.dilation},
	}
}

// columns returns which of the window's columns are in m: from first up to last.
func (w window) columns(m *Map) (first, last int) {
	return max(-w.x, 0), min(w.width, m.Widths[w.side]-w.x)
}

// row returns those columns of the window's ith row, or nil if that is not in m.
func (w window) row(m *Map, i int) []float32 {
	y := w.y + i*w.dilation
	if i >= w.rows || y < m.Top || y >= m.Bottom {
		return nil
	}
	first, last := w.columns(m)
	return m.Data[m.Row(w.side, y):][(w.x+first)*m.Stride() : (w.x+last)*m.Stride()]
}

// allZero reports whether m is zero throughout the window.
func (w window) allZero(m *Map) bool {
	for i := range w.rows {
		if row := w.row(m, i); row != nil && !allZero(row) {
			return false
		}
	}
	return true
}
