package layer

import "github.com/liftcrf/liftcrf/nn/internal/kernel/winograd"

// A tiling cuts a convolution into square tiles, each computed from the patch of input that it depends on.
// Winograd's F(6,3) gets a 6x6 tile from an 8x8 patch with 20% of the multiplications, F(4,3) a 4x4 tile with 25%,
// and F(5,2) a 5x5 tile with 36%. On the plain path a tile is one pixel.
//
// A dilated convolution is a plain one on each sub-grid. So the rows of a tile are dilation apart, and each run of
// tile·dilation columns, a bundle, holds the tiles of dilation sub-grids, interleaved.
//
// A volume is tiled along its first two axes, and the products do the taps along its third.
type tiling struct {
	from, to    plane // the backward pass runs from the output's gradient to the input's
	method      winograd.Method
	patch, tile int // their sides; a patch has as many pixels as there are points
	lead        int // how many of the patch's rows and columns come before the tile's
	offset      int // how many rows further down a tile's own pixels lie in from
	dilation    int

	bundles        int // in a full strip
	across         int // strips in a row
	strips, shares int
}

// A plane is a map as its tiles see it. That of a volume is an image, whose pixels each hold a row of so many cells.
// In scratch memory such a pixel starts with one more cell, of zeros, which pads its own row and the one before.
type plane struct {
	Map
	cells int // 0 for an image
}

func (c Convolution) plane(m Map) plane {
	if !c.Volume {
		return plane{m, 0}
	}
	return plane{Map{1, m.Depth, m.Height, m.Width * m.Channels, m.Data}, m.Width}
}

// cell returns the channels of a volume, and 0 for an image.
func (p *plane) cell() int {
	if p.cells == 0 {
		return 0
	}
	return p.Channels / p.cells
}

func (p *plane) stride() int { return p.Map.stride() + p.cell() }

// The tiles of a strip are multiplied together, and a thread takes a share of consecutive strips at a time.
// The shares depend on the size alone and their gradients are summed in order, so the number of threads changes nothing.
const (
	tilesPerStrip  = 48
	cellsPerStrip  = 100
	stripsPerShare = 3
	maxShares      = 64
)

// method returns the fastest one for a map of the given size.
func (c Convolution) method(height, width int) winograd.Method {
	if c.Plain {
		return [...]winograd.Method{1: winograd.F11, winograd.F12, winograd.F13}[c.Kernel]
	}
	products := func(m winograd.Method) float64 { // for each pair of channels
		const filter = 18 // transforming it costs about as much as so many tiles
		return (float64(tileRows(height, m.Outputs(), c.Dilation)*width)/float64(m.Outputs()) + filter) * float64(m.Points()*m.Points())
	}
	// The larger tiles of F(6,3) can waste more than it saves.
	if c.Kernel == 3 && products(winograd.F63) < 0.9*products(winograd.F43) {
		return winograd.F63
	}
	return [...]winograd.Method{1: winograd.F11, winograd.F52, winograd.F43}[c.Kernel]
}

// tileRows returns how many rows of tiles cover a height. Each run of tile·dilation rows takes one for each sub-grid.
func tileRows(height, tile, dilation int) int {
	return height/(tile*dilation)*dilation + min(height%(tile*dilation), dilation)
}

func newTiling(c Convolution, source, target Map, lead, offset int) tiling {
	from, to := c.plane(source), c.plane(target)
	t := tiling{from: from, to: to, method: c.method(to.Height, to.Width*max(to.cells, 1)), lead: lead, offset: offset}
	t.patch, t.tile = t.method.Points(), t.method.Outputs()
	// All dilations that reach beyond the maps give the same result.
	t.dilation = min(c.Dilation, max(to.Width, to.Height, from.Height))
	// With few channels, rounding takes longer than it saves.
	inRow, tiles := ceil(to.Width, t.span()), tilesPerStrip
	if c.Volume {
		tiles = cellsPerStrip / (to.cells + 1)
	}
	t.bundles = ceil(inRow, ceil(inRow, max(tiles/t.dilation, 1))) // the strips of a row are equally long
	t.across = ceil(inRow, t.bundles)
	t.strips = tileRows(to.Height, t.tile, t.dilation) * t.across
	t.shares = min(ceil(t.strips, 2*stripsPerShare)*2, t.strips, maxShares) // an even number keeps two threads busy to the end
	return t
}

// matrix returns the size of the filters at one point.
func (t *tiling) matrix() int {
	if t.from.cells > 0 {
		return 3 * t.from.cell() * t.to.cell()
	}
	return t.from.stride() * t.to.stride()
}

// span returns the width of a bundle.
func (t *tiling) span() int { return t.tile * t.dilation }

// first returns the first strip of a share.
func (t *tiling) first(share int) int { return share * t.strips / t.shares }

// A window is some rows that are dilation apart. It may reach beyond a map.
type window struct{ x, y, width, rows, dilation int }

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
	row, column := i/t.across, i%t.across
	x, y := column*t.bundles*t.span(), row/t.dilation*t.span()+row%t.dilation
	bundles := min(t.bundles, ceil(t.to.Width-x, t.span()))
	before, extra := t.lead*t.dilation, (t.patch-t.tile)*t.dilation
	return strip{
		bundles: bundles,
		tiles:   window{x, y, bundles * t.span(), t.tile, t.dilation},
		patches: window{x - before, y + t.offset - before, bundles*t.span() + extra, t.patch, t.dilation},
	}
}

// columns returns which of the window's columns are in m: from first up to last.
func (w window) columns(m *plane) (first, last int) {
	return max(-w.x, 0), min(w.width, m.Width-w.x)
}

// row returns those columns of the window's ith row, or nil if that is not in m.
func (w window) row(m *plane, i int) []float32 {
	y := w.y + i*w.dilation
	if i >= w.rows || y < 0 || y >= m.Height {
		return nil
	}
	first, last := w.columns(m)
	return m.row(y)[(w.x+first)*m.Channels : (w.x+last)*m.Channels]
}

// allZero reports whether m is zero throughout the window.
func (w window) allZero(m *plane) bool {
	for i := range w.rows {
		if row := w.row(m, i); row != nil && !allZero(row) {
			return false
		}
	}
	return true
}
