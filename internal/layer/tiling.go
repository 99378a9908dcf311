package layer

import "github.com/liftcrf/liftcrf/internal/kernel/winograd"

// A tiling cuts a convolution into square tiles, each computed from the patch of input that it depends on.
// Both are spread out by the dilation, since a dilated convolution is a plain one on each sub-grid.
//
// A tile is the result of a few matrix products, one for each point. With Winograd's method there are 6x6 points, and a
// 6x6 patch gives a 4x4 tile (3x3 filter, a quarter of the multiplications) or a 5x5 one (2x2 filter, 36% of them).
// On the plain path a tile is one pixel, and there is one product, with the whole patch.
type tiling struct {
	from, to    Map // the backward pass runs from the output's gradient to the input's
	dilation    int
	lead        int // how many of the patch's rows and columns come before the tile's
	patch, tile int // their sides
	points      int
	depth       int  // of each product
	pairs       bool // the products are in bfloat16

	input, output, adjoint winograd.Basis
	across                 [2]int // tiles in a row of each image
	count, blocks, shares  int
}

// The tiles of a block are multiplied together, and a thread takes a share of consecutive blocks at a time.
// The shares depend on the size alone and their gradients are summed in order, so the number of threads changes nothing.
const (
	blockSize      = 24 // with its operands, it fits a second-level cache
	blocksPerShare = 5
	maxShares      = 64
)

func newTiling(c Convolution, from, to Map, lead int) tiling {
	t := tiling{from: from, to: to, dilation: c.Dilation, lead: lead}
	t.patch, t.tile, t.points, t.depth = c.Kernel, 1, 1, c.Kernel*c.Kernel*from.Stride()
	if !c.Plain && c.Kernel > 1 {
		t.patch, t.tile, t.points, t.depth = winograd.Points, winograd.Points+1-c.Kernel, winograd.Points*winograd.Points, from.Channels
		t.input, t.output, t.adjoint = winograd.Input, winograd.Output4, winograd.Adjoint4
		if t.tile == 5 {
			t.output, t.adjoint = winograd.Output5, winograd.Adjoint5
		}
	}
	// With few channels, rounding takes longer than it saves.
	t.pairs = c.BFloat16 && min(from.Channels, to.Channels) >= 16
	t.across = [2]int{t.along(to.Widths[0]), t.along(to.Widths[1])}
	t.count = t.along(to.Bottom-to.Top) * (t.across[0] + t.across[1])
	t.blocks = (t.count + blockSize - 1) / blockSize
	t.shares = min((t.blocks+blocksPerShare-1)/blocksPerShare, maxShares)
	return t
}

// first returns the first block of a share.
func (t *tiling) first(share int) int { return share * t.blocks / t.shares }

func (t *tiling) winograd() bool { return t.points > 1 }

// along returns how many tiles cover n pixels. Each run of tile·dilation pixels takes one for each sub-grid.
func (t *tiling) along(n int) int {
	run := t.tile * t.dilation
	return n/run*t.dilation + min(n%run, t.dilation)
}

// A location is where the tiles of a block lie in t.to, and their patches in t.from.
type location struct{ tiles, patches squares }

// locate finds a block. One beyond the last is empty.
func (t *tiling) locate(l *location, block int) {
	l.tiles.clear()
	l.patches.clear()
	start := func(i int) int { return i/t.dilation*t.tile*t.dilation + i%t.dilation }
	first, across := block*blockSize, t.across[0]+t.across[1]
	row, column := first/across, first%across
	y, reach := t.to.Top+start(row), t.lead*t.dilation
	for range min(blockSize, t.count-first) {
		side, i := 0, column
		if i >= t.across[0] {
			side, i = 1, i-t.across[0]
		}
		x := start(i)
		l.tiles.add(&t.to, place{side, x, y}, t.tile, t.dilation)
		l.patches.add(&t.from, place{side, x - reach, y - reach}, t.patch, t.dilation)
		if column++; column == across {
			row, column = row+1, 0
			y = t.to.Top + start(row)
		}
	}
}
