package dataset

import (
	"cmp"
	"image"
	"math"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/liftcrf/liftcrf/internal/parallel"
)

// Corners are matched by the signs of their fine detail (Nishihara, 1984), which no gain, offset or border changes.
const (
	searchedPixels = 1 << 17 // a larger image is shrunk to about so many
	cornerCells    = 160     // each gives a corner
	block          = 8       // the side of the signs that one word holds
	patch          = 2 * block
)

// A match is a corner of the left image in the right one. Its coordinates are in pixels from the image's middle.
type match struct {
	x, y            float64 // in the right image
	disparity, rows float64 // how far to the right of that and below it the left image has it
}

// A matcher finds the corners of a left image in a right one of the same size.
type matcher struct {
	size        image.Point
	shrink      int
	left, right *detail
	corners     []image.Point // the top left pixel of each one's patch
	firm        int           // how many of them stand well above the noise
}

// newMatcher shrinks the images so many times further than usual. Small ones have no corners.
func newMatcher(left, right *Image, coarser int) *matcher {
	m := &matcher{size: left.Bounds().Max}
	m.shrink = coarser * max(1, int(math.Round(math.Sqrt(float64(left.Width*left.Height)/searchedPixels))))
	if min(left.Width, left.Height) < 3*patch*m.shrink {
		return m
	}
	var details [2]*detail
	parallel.For(2, func(_, k int) { details[k] = detailOf([]*Image{left, right}[k], m.shrink) })
	m.left, m.right = details[0], details[1]
	m.corners, m.firm = m.left.corners()
	return m
}

// A search is where the corners are most alike in the right image.
type search struct {
	distinct []match // those that are much alike, and have no rival
	level    int     // how many of all are within a shrunk row of their own
}

// find searches so many shrunk rows above and below each corner, over the whole width.
func (m *matcher) find(rows int) (s search) {
	each := make([]search, len(m.corners))
	parallel.For(len(each), func(_, i int) { each[i] = m.findOne(m.corners[i], rows) })
	for _, one := range each {
		s.distinct, s.level = append(s.distinct, one.distinct...), s.level+one.level
	}
	return s
}

func (m *matcher) findOne(corner image.Point, rows int) (s search) {
	at, distinct := m.right.nearest(m.left.signsAt(corner), corner.Y, rows)
	if max(at.Y-corner.Y, corner.Y-at.Y) <= 1 {
		s.level = 1
	}
	if !distinct {
		return s
	}
	if dx, dy, found := m.refine(corner, at); found {
		x, y := m.fromMiddle(float64(at.X)+dx, float64(at.Y)+dy)
		leftX, leftY := m.fromMiddle(float64(corner.X), float64(corner.Y))
		s.distinct = []match{{x: x, y: y, disparity: leftX - x, rows: leftY - y}}
	}
	return s
}

// fromMiddle returns where the middle of a patch lies in the whole image.
func (m *matcher) fromMiddle(x, y float64) (_, _ float64) {
	return (x+block)*float64(m.shrink) - float64(m.size.X)/2, (y+block)*float64(m.shrink) - float64(m.size.Y)/2
}

// refine returns how far from a whole pixel a match lies, by Lucas and Kanade's method. The disparity may change
// across the patch, or a slanted surface would seem to be on another row.
func (m *matcher) refine(corner, at image.Point) (dx, dy float64, found bool) {
	const steps, unknowns = 3, 5 // dx, dy, two slopes of dx, and the gain
	var p [unknowns]float64
	for range steps {
		var normal [unknowns * unknowns]float64
		var sums [unknowns]float64
		for y := range patch {
			for x := y % 2; x < patch; x += 2 { // a chequerboard: neighbours say much the same
				u, v := float64(x-block)+0.5, float64(y-block)+0.5
				across, down := m.left.slopes(corner.X+x, corner.Y+y)
				own := float64(m.left.pix[(corner.Y+y)*m.left.width+corner.X+x])
				other := m.right.between(float64(at.X+x)+p[0]+p[2]*u+p[3]*v, float64(at.Y+y)+p[1])
				terms := [unknowns]float64{across, down, across * u, across * v, -own}
				for i, a := range terms {
					sums[i] -= a * other
					for j := i; j < unknowns; j++ {
						normal[i*unknowns+j] += a * terms[j]
					}
				}
			}
		}
		var factors mat.Cholesky
		var step mat.VecDense
		if !factors.Factorize(mat.NewSymDense(unknowns, normal[:])) || factors.SolveVecTo(&step, mat.NewVecDense(unknowns, sums[:])) != nil {
			return 0, 0, false
		}
		gain := step.AtVec(unknowns - 1)
		if !(gain > 0) {
			return 0, 0, false
		}
		for i := range unknowns - 1 {
			p[i] += step.AtVec(i) / gain
		}
	}
	return p[0], p[1], max(math.Abs(p[0]), math.Abs(p[1])) < 1.5
}

// detail is a shrunk image's fine detail: its brightness, slightly smoothed, less the mean around each pixel.
type detail struct {
	width, height int
	pix           []float32
	signs         []uint64 // of the block that each pixel is the top left of, with a byte for each row
}

func detailOf(m *Image, shrink int) *detail {
	width, height := m.Width/shrink, m.Height/shrink
	grey := make([]float32, width*height)
	for y := range height * shrink {
		row, from := grey[y/shrink*width:][:width], m.span(y, 0, m.Width)
		for x := range row {
			var sum uint32
			for _, v := range from[x*shrink*Channels:][:shrink*Channels] {
				sum += uint32(v)
			}
			row[x] += float32(sum)
		}
	}
	d := &detail{width: width, height: height, pix: boxMean(grey, width, 1), signs: make([]uint64, len(grey)+width)}
	around := boxMean(d.pix, width, 3)
	for y := height - 1; y >= 0; y-- {
		var row uint8
		for i := (y+1)*width - 1; i >= y*width; i-- {
			d.pix[i] -= around[i]
			row = row<<1 | uint8(math.Float32bits(d.pix[i])>>31)
			d.signs[i] = d.signs[i+width]<<block | uint64(row)
		}
	}
	return d
}

// boxMean returns the mean within a radius of each pixel. The border's values go on outside the image.
func boxMean(pix []float32, width, radius int) []float32 {
	height, area := len(pix)/width, float64((2*radius+1)*(2*radius+1))
	row := func(y int) []float32 { return pix[min(max(y, 0), height-1)*width:][:width] }
	mean, columns := make([]float32, len(pix)), make([]float64, width+2*radius+1)
	inner := columns[radius:][:width]
	for y := -radius - 1; y < radius; y++ {
		for x, v := range row(y) {
			inner[x] += float64(v)
		}
	}
	for y := range height {
		gone := row(y - radius - 1)
		for x, v := range row(y + radius) {
			inner[x] += float64(v) - float64(gone[x])
		}
		sum := 0.0
		for x := range radius {
			columns[x], columns[radius+width+x] = inner[0], inner[width-1]
			sum += inner[0] + inner[x]
		}
		for x := range width {
			sum += columns[x+2*radius]
			mean[y*width+x] = float32(sum * (1 / area))
			sum -= columns[x]
		}
	}
	return mean
}

func (d *detail) slopes(x, y int) (across, down float64) {
	i := y*d.width + x
	return float64(d.pix[i+1]-d.pix[i-1]) / 2, float64(d.pix[i+d.width]-d.pix[i-d.width]) / 2
}

// between interpolates bilinearly.
func (d *detail) between(x, y float64) float64 {
	left, top := min(max(int(x), 0), d.width-2), min(max(int(y), 0), d.height-2)
	across, down := float32(x)-float32(left), float32(y)-float32(top)
	above, below := d.pix[top*d.width+left:], d.pix[(top+1)*d.width+left:]
	upper, lower := above[0]+across*(above[1]-above[0]), below[0]+across*(below[1]-below[0])
	return float64(upper + down*(lower-upper))
}

// corners returns for each cell of a grid the patch whose structure tensor has the greatest lesser eigenvalue (Shi and Tomasi).
func (d *detail) corners() (corners []image.Point, firm int) {
	const (
		margin = 4     // the detail there depends on what lies outside
		faint  = 0.005 // of the strongest corner; a plain sky's noise is less
	)
	across, down := (d.width-2*margin)/block, (d.height-2*margin)/block
	tensors := make([][3]float64, across*down)
	for y := range down * block {
		for x := y % 2; x < across*block; x += 2 {
			u, v := d.slopes(margin+x, margin+y)
			t := &tensors[y/block*across+x/block]
			t[0], t[1], t[2] = t[0]+u*u, t[1]+u*v, t[2]+v*v
		}
	}
	side := max(2, int(math.Round(math.Sqrt(float64(len(tensors))/cornerCells))))
	cellsAcross := across/side + 1
	strongest, places := make([]float64, cellsAcross*(down/side+1)), make([]image.Point, cellsAcross*(down/side+1))
	for y := range down - 1 {
		for x := range across - 1 {
			var xx, xy, yy float64
			for _, i := range [...]int{0, 1, across, across + 1} {
				t := tensors[y*across+x+i]
				xx, xy, yy = xx+t[0], xy+t[1], yy+t[2]
			}
			if cell, strength := y/side*cellsAcross+x/side, xx+yy-math.Hypot(xx-yy, 2*xy); strength > strongest[cell] {
				strongest[cell], places[cell] = strength, image.Pt(margin+x*block, margin+y*block)
			}
		}
	}
	floor := faint * slices.Max(strongest)
	for cell, strength := range strongest {
		if strength > 0 {
			corners = append(corners, places[cell])
		}
		if strength > floor {
			firm++
		}
	}
	return corners, firm
}

func (d *detail) signsAt(at image.Point) [4]uint64 {
	i := at.Y*d.width + at.X
	return [4]uint64{d.signs[i], d.signs[i+block], d.signs[i+block*d.width], d.signs[i+block*d.width+block]}
}

// nearest returns the patch within some rows of y whose signs differ least from the wanted ones.
// It is distinct if they differ little, and no patch but its neighbours comes close.
func (d *detail) nearest(wanted [4]uint64, y, rows int) (at image.Point, distinct bool) {
	const (
		neighbours = 3
		greatest   = patch * patch / 5 // of the signs may differ
		clearly    = 1.3               // a rival differs in less than so many times as many
	)
	// best has for each column the difference in its upper bits, and the row's rank in the lower: 0, -1, 1, -2, ...
	const rankBits = 8
	best := slices.Repeat([]int{patch * patch << rankBits}, d.width-patch+1)
	for row := max(y-rows, 0); row <= min(y+rows, d.height-patch); row++ {
		upper, lower := d.signs[row*d.width:][:d.width], d.signs[(row+block)*d.width:][:d.width]
		rank := max(2*(row-y), 2*(y-row)-1)
		for x := range best {
			differing := bits.OnesCount64(upper[x]^wanted[0]) + bits.OnesCount64(upper[x+block]^wanted[1]) +
				bits.OnesCount64(lower[x]^wanted[2]) + bits.OnesCount64(lower[x+block]^wanted[3])
			best[x] = min(best[x], differing<<rankBits|rank)
		}
	}
	x := slices.Index(best, slices.Min(best))
	least, rank := best[x]>>rankBits, best[x]%(1<<rankBits)
	rival := slices.Min(slices.Delete(best, max(x-neighbours, 0), min(x+neighbours+1, len(best)))) >> rankBits
	return image.Pt(x, y+(rank+1)/2*(1-rank%2*2)), least <= greatest && float64(rival) > clearly*float64(least)
}

// quantile returns the value that a share of the matches lie under. There must be one.
func quantile(matches []match, share float64, value func(match) float64) float64 {
	sorted := slices.SortedFunc(slices.Values(matches), func(a, b match) int { return cmp.Compare(value(a), value(b)) })
	return value(sorted[int(share*float64(len(sorted)-1)+0.5)])
}

func only(matches []match, holds func(match) bool) []match {
	return slices.DeleteFunc(slices.Clone(matches), func(m match) bool { return !holds(m) })
}
