// Package probes tests truth or hints against their images, with no model. On a grid, patches are matched along their whole
// row, and only the sure matches count. A dark or plain pair has few of those, and is not judged.
package probes

import (
	"image"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/camera"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/parallel"
	"github.com/liftcrf/liftcrf/internal/raster"
)

// enoughProbes is how many sure matches it takes to judge a pair.
const enoughProbes = 30

// A Pair is two rectified images, and the disparities that are to be tested.
type Pair struct {
	Left, Right *raster.Image
	Truth       *disparity.Map
	Rig         *camera.Rig // may be nil
}

// A probe holds disparities. NaN is unknown.
type probe struct {
	truth   float32
	matched float32 // of a sure match

	// What the truth would be, had its file been misread.
	flipped   float32 // upside down
	mirrored  float32 // from left to right
	ofRight   float32 // at the place of the match in the right image
	alongAxis float32 // if its depths were measured along each ray
	shifted   [len(triedRows)]float32
}

// A Grid is a pair's probes.
type Grid []probe

// Unmatched returns a grid with only the truth. It serves as a rival in [Grid.Fault].
func (p Pair) Unmatched() Grid { return p.probe(p.regular(), false) }

// Probe takes under a tenth of a second. Its points depend on the images' size alone. If those are too few to judge sparse truth, it adds a [Pair.Sample].
func (p Pair) Probe() Grid {
	g := p.probe(p.regular(), true)
	if sure, _ := g.count(); sure < enoughProbes && len(g.truths()) < 10*enoughProbes && g.Fault(nil) == "" {
		return append(g, p.Sample()...)
	}
	return g
}

// Sample is quicker than [Pair.Probe], and takes a few hundred of the truth's own pixels.
func (p Pair) Sample() Grid {
	const wanted, inRow = 10 * enoughProbes, 20
	var rows []row
	known, inner := 0, image.Rect(0, 0, p.Left.Width, p.Left.Height).Inset(probeWidth/2+1)
	for y := inner.Min.Y; y < inner.Max.Y; y++ {
		r := row{y: y}
		for x := inner.Min.X; x < inner.Max.X; x++ {
			if disparity.Known(p.Truth.Pix[y*p.Truth.Width+x]) {
				r.columns = append(r.columns, x)
			}
		}
		if r.columns != nil {
			rows, known = append(rows, r), known+min(len(r.columns), inRow)
		}
	}
	rows = evenly(rows, len(rows)*wanted/max(known, 1))
	for i, r := range rows {
		rows[i].columns = evenly(r.columns, max(inRow, wanted/len(rows)))
	}
	return p.probe(rows, true)
}

// evenly returns at most so many of some items.
func evenly[T any](items []T, most int) []T {
	chosen := make([]T, min(most, len(items)))
	for i := range chosen {
		chosen[i] = items[(2*i+1)*len(items)/(2*len(chosen))]
	}
	return chosen
}

// A row is points that are to be probed.
type row struct {
	y       int
	columns []int
}

func (p Pair) regular() (rows []row) {
	const work = 4e6 // probes times the image's width
	width, height := p.Left.Width, p.Left.Height
	step := max(probeHeight, int(math.Sqrt(float64(height)/work)*float64(width)))
	var columns []int
	for x := probeWidth / 2; x < width-probeWidth/2; x += step {
		columns = append(columns, x)
	}
	for y := probeHeight / 2; y < height-probeHeight/2; y += step {
		rows = append(rows, row{y, columns})
	}
	return rows
}

func (p Pair) probe(rows []row, match bool) Grid {
	found := make([]Grid, len(rows))
	parallel.For(len(rows), func(_, k int) {
		y := rows[k].y
		var left, right band
		if match {
			left, right = newBand(p.Left, y), newBand(p.Right, y)
		}
		for _, x := range rows[k].columns {
			one := p.at(x, y)
			if match && (disparity.Known(one.truth) || disparity.Known(one.flipped)) {
				if d, sure := sureMatch(left, right, x-probeWidth/2); sure {
					one.matched, one.ofRight = float32(d), p.truthNear(x-d, y)
				}
			}
			found[k] = append(found[k], one)
		}
	})
	return slices.Concat(found...)
}

var unknown = float32(math.NaN())

// at returns a probe without its match.
func (p Pair) at(x, y int) probe {
	found := probe{truth: p.truthNear(x, y), flipped: p.truthNear(x, p.Truth.Height-1-y), matched: unknown, ofRight: unknown, alongAxis: unknown}
	found.mirrored = p.truthNear(p.Truth.Width-1-x, y)
	for k, rows := range triedRows {
		const oneIn = 8 // in a lower image, a single edge could decide
		if found.shifted[k] = unknown; oneIn*max(rows, -rows) <= p.Truth.Height {
			found.shifted[k] = p.truthNear(x, y+rows)
		}
	}
	if c := p.Rig; c != nil {
		longer := math.Hypot(math.Hypot(float64(x)-c.CentreX, float64(y)-c.CentreY)/c.Focal, 1)
		found.alongAxis = float32((float64(found.truth)+c.Offset)*longer - c.Offset)
	}
	return found
}

// truthNear returns the truth at a pixel, or else at one next to it, since truth may be sparse.
func (p Pair) truthNear(x, y int) float32 {
	if y < 1 || y >= p.Truth.Height-1 {
		return unknown
	}
	for _, dy := range []int{0, -1, 1} {
		for _, dx := range []int{0, -1, 1, -2, 2} {
			if d := p.Truth.Pix[(y+dy)*p.Truth.Width+x+dx]; disparity.Known(d) {
				return d
			}
		}
	}
	return unknown
}

// truths returns those that are known.
func (g Grid) truths() (known []float32) {
	for _, p := range g {
		if disparity.Known(p.truth) {
			known = append(known, p.truth)
		}
	}
	return known
}

// count returns how many probes have truth and a sure match, and in how many those agree.
func (g Grid) count() (sure, agreeing int) {
	for _, p := range g {
		if disparity.Known(p.matched - p.truth) {
			sure++
		}
		if agrees(p.matched, p.truth) {
			agreeing++
		}
	}
	return sure, agreeing
}

func agrees(matched, truth float32) bool {
	return math.Abs(float64(matched-truth)) <= max(1.5, 0.05*math.Abs(float64(truth)))
}
