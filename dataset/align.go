package dataset

import (
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/liftcrf/liftcrf/camera"
	"github.com/liftcrf/liftcrf/internal/raster"
)

// An alignment takes a point (x, y) of the right image, counted from the middle, to the left image's row
//
//	(offset + roll·x + (1+scale)·y) / (1 + yaw·x + pitch·y)
//
// That is what a small turn and zoom of the right camera do. The zero value changes nothing.
type alignment [terms]float64

const (
	offset = iota
	roll
	scale
	yaw // this and pitch are the keystone
	pitch
	tilt // the rows for each pixel of disparity, where the baseline is not along the left image's rows; no warp mends that
	terms
)

// factors returns what each term of an alignment is multiplied by in a match's rows.
func (m match) factors() [terms]float64 {
	left := m.y + m.rows
	return [terms]float64{offset: 1, roll: m.x, scale: m.y, yaw: -m.x * left, pitch: -m.y * left, tilt: m.disparity}
}

// rows returns how far the alignment moves a match down.
func (a alignment) rows(m match) (sum float64) {
	for k, factor := range m.factors() {
		sum += a[k] * factor
	}
	return sum
}

// miss returns how far apart a match's rows are after the alignment.
func (a alignment) miss(m match) float64 { return math.Abs(m.rows - a.rows(m)) }

// distance returns the root mean square of the rows between where two alignments put the matches.
func (a alignment) distance(b alignment, matches []match) float64 {
	sum := 0.0
	for _, m := range matches {
		apart := a.rows(m) - b.rows(m)
		sum += apart * apart
	}
	return math.Sqrt(sum / float64(len(matches)))
}

// leastSquares fits some terms to the matches, and reports whether those determine them.
func leastSquares(matches []match, used ...int) (a alignment, ok bool) {
	if len(matches) < len(used) {
		return a, false
	}
	factors, rows := mat.NewDense(len(matches), len(used), nil), mat.NewVecDense(len(matches), nil)
	for i, m := range matches {
		all := m.factors()
		for j, k := range used {
			factors.Set(i, j, all[k])
		}
		rows.SetVec(i, m.rows)
	}
	var solution mat.VecDense
	if solution.SolveVec(factors, rows) != nil {
		return a, false
	}
	for j, k := range used {
		a[k] = solution.AtVec(j)
	}
	return a, true
}

// consensus returns the alignment that most matches are within a tolerance of, and those matches (Fischler and Bolles, 1981).
func consensus(matches []match, tolerance float64) (best alignment, agreeing []match) {
	const (
		trials   = 60
		enough   = 0.9 // of the matches; the refits bring in the rest
		greatest = 0.1 // of a roll or scale; patches that differ by more do not match
		refits   = 3   // each brings in more of the image's corners, where a keystone shows
	)
	within := func(a alignment) []match { return only(matches, func(m match) bool { return a.miss(m) < tolerance }) }
	random := rand.New(rand.NewPCG(1, 1))
	pick := func() match { return matches[random.IntN(len(matches))] }
	agreeing = within(best)
	for trial := 0; trial < trials && float64(len(agreeing)) < enough*float64(len(matches)); trial++ {
		a, ok := leastSquares([]match{pick(), pick(), pick()}, offset, roll, scale)
		if ok && max(math.Abs(a[roll]), math.Abs(a[scale])) < greatest && len(within(a)) > len(agreeing) {
			best, agreeing = a, within(a)
		}
	}
	for range refits {
		if a, ok := leastSquares(agreeing, offset, roll, scale, yaw, pitch); ok && len(agreeing) >= enoughMatches {
			best, agreeing = a, within(a)
		}
	}
	return best, agreeing
}

// A correction resamples the right images of one rig by an alignment. The zero value leaves them alone.
type correction struct {
	alignment
	zoom float64 // the scale along the rows
	lean float64 // the pitch along the rows
	warp func(*raster.Image) *raster.Image
	seen []bool // see [Pair.Seen]
}

// correction returns the one for the comparison's images, without its warp.
//
// A roll, a zoom and a pitch move points along the rows too, and so change disparities. But the rows of a sound pair are a little
// off as well, and a wide image would make much of that along them. So a faint scale or pitch, and any yaw, mend only the rows.
func (c comparison) correction() correction {
	if c.sound() {
		return correction{}
	}
	faint := c.tolerance / 2
	a, _ := leastSquares(c.matches, offset, roll, scale) // the comparison has fitted more terms than these
	unscaled, _ := leastSquares(c.matches, offset, roll)
	tilted, _ := leastSquares(c.matches, offset, roll, tilt) // on a floor, a tilt looks like a scale
	both, known := leastSquares(c.matches, offset, roll, scale, tilt)
	zoom := a[scale]
	if unscaled.distance(a, c.matches) < faint || known && tilted.distance(both, c.matches) < a.distance(both, c.matches) {
		zoom = 0
	}
	if c.fitted.distance(a, c.matches) > faint/2 {
		a = c.fitted
	}
	level, _ := leastSquares(c.matches, offset, roll, scale, yaw, tilt)
	pitched, known := leastSquares(c.matches, offset, roll, scale, yaw, tilt, pitch)
	if known && level.distance(pitched, c.matches) > faint && a[offset]*a[pitch] < 0 { // a turn gives them opposite signs
		return correction{alignment: a, zoom: a[scale], lean: a[pitch]}
	}
	return correction{alignment: a, zoom: zoom}
}

// disparity returns a match's after the correction.
func (c correction) disparity(m match) float64 {
	return m.disparity + m.x - ((1+c.zoom)*m.x-c.alignment[roll]*m.y)/(1+c.lean*m.y)
}

// withWarp makes the correction ready for images of a size.
func (c correction) withWarp(size image.Point) correction {
	a, middleX, middleY := c.alignment, float64(size.X-1)/2, float64(size.Y-1)/2
	if a == (alignment{}) {
		return c
	}
	c.warp, c.seen = camera.Warp(size, func(u, v float64) (_, _ float64) {
		// Solve u = xx·x + xy·y and v - offset = yx·x + yy·y.
		u, v = u-middleX, v-middleY
		xx, xy := 1+c.zoom, -a[roll]-c.lean*u
		yx, yy := a[roll]-a[yaw]*v, 1+a[scale]-a[pitch]*v
		determinant := xx*yy - xy*yx
		return middleX + (yy*u-xy*(v-a[offset]))/determinant, middleY + (xx*(v-a[offset])-yx*u)/determinant
	})
	return c
}

// fault says how the right image differs from the left one, in round numbers, so that one rig's pairs mostly say the same.
func (a alignment) fault() string {
	var parts []string
	if rows := math.Round(math.Abs(a[offset])); rows == 1 {
		parts = append(parts, "a row off")
	} else if rows > 1 {
		parts = append(parts, fmt.Sprintf("%.0f rows off", rows))
	}
	if degrees := math.Abs(a[roll]) * 180 / math.Pi; degrees >= 0.1 {
		parts = append(parts, fmt.Sprintf("rolled by %.1f°", degrees))
	}
	if percent := math.Abs(a[scale]) * 100; percent > 0.5 {
		parts = append(parts, fmt.Sprintf("scaled by %.0f%%", percent))
	}
	if len(parts) == 0 {
		return "keystoned"
	}
	return strings.Join(parts, " and ")
}
