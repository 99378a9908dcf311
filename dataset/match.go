package dataset

import (
	"cmp"
	"image"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/liftcrf/liftcrf/internal/parallel"
)

// Corners are matched by the signs of their fine detail (Nishihara, 1984), which no gain, offset or border changes.
const (
	searchedPixels = 1 << 17 // a larger image is shrunk to about so many
	cornerCells    = 160     // each gives a corner
	block          = 8       // the step between patches
	patch          = 2 * block
)

// still is how many pixels a match may move and yet be in the same place. Saving a copy as JPEG moves it by up to 0.2.
const still = 0.3

// A match is a corner of the left image in the right one. Its coordinates are in pixels from the image's middle.
type match struct {
	x, y            float64 // in the right image
	disparity, rows float64 // how far to the right of that and below it the left image has it
}

// A matcher finds the corners of a left image in a right one of the same size.
type matcher struct {
	size        image.Point
	shrink      int
	usual       int // the shrink of a search that is no coarser than usual
	left, right *detail
	corners     []image.Point // the top left pixel of each one's patch
	firm        int           // how many of them stand well above the noise
}

// newMatcher shrinks the images so many times further than usual. Small ones have no corners.
func newMatcher(left, right *Image, coarser int) *matcher {
	m := &matcher{size: left.Bounds().Max}
	m.usual = max(1, int(math.Round(math.Sqrt(float64(left.Width*left.Height)/searchedPixels))))
	m.shrink = coarser * m.usual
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
	rows     int     // that were searched above and below
	level    int     // how many of all are within a shrunk row of their own
}

// find searches so many shrunk rows above and below a corner, over the whole width.
func (m *matcher) find(rows int) (s search) {
	s.rows = rows
	each := make([]search, len(m.corners))
	parallel.For(len(each), func(_, i int) { each[i] = m.findOne(m.corners[i], rows) })
	for _, one := range each {
		s.distinct, s.level = append(s.distinct, one.distinct...), s.level+one.level
	}
	return s.withoutCaptions(m.size.Y)
}

// withoutCaptions leaves out the matches that stand still, if they lie in few of so many rows. Burnt-in text says nothing of the scene.
func (s search) withoutCaptions(height int) search {
	const bands, few = 12, 4
	moves, holding := func(m match) bool { return math.Hypot(m.disparity, m.rows) >= still }, map[int]bool{}
	for _, m := range s.distinct {
		if !moves(m) {
			holding[int(bands*(m.y/float64(height)+0.5))] = true
		}
	}
	if moving := only(s.distinct, moves); len(holding) <= few {
		s.distinct, s.level = moving, s.level-len(s.distinct)+len(moving)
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
	// The left patch gives the terms, at the pixels of a chequerboard. They stay the same in every step.
	var terms [patch * patch / 2][unknowns]float64
	pixel := func(k int) (x, y int, u, v float64) {
		x, y = 2*k%patch+2*k/patch%2, 2*k/patch
		return x, y, float64(x-block) + 0.5, float64(y-block) + 0.5
	}
	var normal [unknowns * unknowns]float64
	for k := range terms {
		x, y, u, v := pixel(k)
		across, down := m.left.slopes(corner.X+x, corner.Y+y)
		terms[k] = [...]float64{across, down, across * u, across * v, -float64(m.left.pix[(corner.Y+y)*m.left.width+corner.X+x])}
		for i, a := range &terms[k] {
			for j := i; j < unknowns; j++ {
				normal[i*unknowns+j] += a * terms[k][j]
			}
		}
	}
	var factors mat.Cholesky
	if !factors.Factorize(mat.NewSymDense(unknowns, normal[:])) {
		return 0, 0, false
	}
	var p [unknowns]float64
	for range steps {
		var sums [unknowns]float64
		for k := range terms {
			x, y, u, v := pixel(k)
			other := m.right.between(float64(at.X+x)+p[0]+p[2]*u+p[3]*v, float64(at.Y+y)+p[1])
			for i, a := range &terms[k] {
				sums[i] -= a * other
			}
		}
		step := mat.NewVecDense(unknowns, sums[:])
		if factors.SolveVecTo(step, step) != nil {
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

// quantile returns the value that a share of the matches lie under. There must be one.
func quantile(matches []match, share float64, value func(match) float64) float64 {
	sorted := slices.SortedFunc(slices.Values(matches), func(a, b match) int { return cmp.Compare(value(a), value(b)) })
	return value(sorted[int(share*float64(len(sorted)-1)+0.5)])
}

func only(matches []match, holds func(match) bool) []match {
	return slices.DeleteFunc(slices.Clone(matches), func(m match) bool { return !holds(m) })
}
