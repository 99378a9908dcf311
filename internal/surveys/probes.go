package surveys

import (
	"image"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/raster"
)

// This file tests truth against its images, with no model. On a grid over a few pairs, patches are matched along their whole
// row, and only the sure matches count. A dark or plain pair has few of those, and is not judged.

const (
	pairsProbed  = 8
	enoughProbes = 30  // sure matches, to judge a pair
	probeWork    = 4e6 // probes times the image's width, which takes under a tenth of a second

	probeWidth, probeHeight = 9, 7 // the ground's disparity changes from row to row
)

// probes hold a value for each point of a grid that depends on the images' size alone. NaN is unknown.
type probes struct {
	truth, flipped []float32 // the second is the truth upside down

	matched []float32 // the disparity of a sure match
	ofRight []float32 // the truth at the place of that match in the right image

	shifts shifts
}

// newProbes takes only the truth, unless it is to match.
func newProbes(p *dataset.Pair, match bool) (found probes) {
	width, height := p.Left.Width, p.Left.Height
	step := max(probeHeight, int(math.Sqrt(float64(height)/probeWork)*float64(width)))
	var left, right band
	for y := probeHeight / 2; y < height-probeHeight/2; y += step {
		if match {
			left, right = newBand(p.Left, y), newBand(p.Right, y)
		}
		for x := probeWidth / 2; x < width-probeWidth/2; x += step {
			truth, matched := truthNear(p.Truth, x, y), float32(math.NaN())
			ofRight, flipped := matched, truthNear(p.Truth, x, height-1-y)
			if match && (disparity.Known(truth) || disparity.Known(flipped)) {
				if d, sure := sureMatch(left, right, x-probeWidth/2); sure {
					matched, ofRight = float32(d), truthNear(p.Truth, x-d, y)
					found.shifts.add(p.Truth, x, y, matched)
				}
			}
			found.add(truth, flipped, matched, ofRight)
		}
	}
	if known, _, _ := found.count(); match && known < enoughProbes {
		found.addAtTruth(p)
	}
	return found
}

// addAtTruth probes truth that is too sparse for the grid, such as one line of a laser, at its own pixels.
func (p *probes) addAtTruth(pair *dataset.Pair) {
	const most = 8 * enoughProbes
	inner, unknown := pair.Left.Bounds().Inset(probeWidth/2+1), float32(math.NaN())
	_, _, labelled := pair.Truth.Range()
	known := 0
	for i, truth := range pair.Truth.Pix {
		at := image.Pt(i%pair.Truth.Width, i/pair.Truth.Width)
		if !disparity.Known(truth) || !at.In(inner) {
			continue
		}
		known++
		if known%(labelled/most+1) != 0 {
			continue
		}
		if d, sure := sureMatch(newBand(pair.Left, at.Y), newBand(pair.Right, at.Y), at.X-probeWidth/2); sure {
			p.add(truth, unknown, float32(d), unknown)
		} else {
			p.add(truth, unknown, unknown, unknown)
		}
	}
}

func (p *probes) add(truth, flipped, matched, ofRight float32) {
	p.truth = append(p.truth, truth)
	p.flipped = append(p.flipped, flipped)
	p.matched = append(p.matched, matched)
	p.ofRight = append(p.ofRight, ofRight)
}

// truthNear returns the truth at a pixel, or else at one next to it, since truth may be sparse.
func truthNear(truth *disparity.Map, x, y int) float32 {
	for _, dy := range []int{0, -1, 1} {
		for _, dx := range []int{0, -1, 1, -2, 2} {
			if d := truth.Pix[(y+dy)*truth.Width+x+dx]; disparity.Known(d) {
				return d
			}
		}
	}
	return float32(math.NaN())
}

// A band is the grey rows of an image that one row of probes covers.
type band struct {
	width   int
	grey    []float32
	lengths []float32 // of the patch that starts at each column
}

func newBand(m *dataset.Image, y int) band {
	b, rgb := band{width: m.Width}, make([]uint16, probeHeight*m.Width*raster.Colours)
	(*raster.Image)(m).RGB(rgb, (y-probeHeight/2)*m.Width)
	b.grey = make([]float32, probeHeight*m.Width)
	raster.Luma(b.grey, rgb)
	for x := 0; x+probeWidth <= b.width; x++ {
		var squares float32
		for _, row := range b.patch(x) {
			for _, v := range row {
				squares += v * v
			}
		}
		const plain = 1e-5 // under one step of 16 bits, and over the error of rounding
		b.lengths = append(b.lengths, float32(math.Sqrt(float64(squares)))+plain)
	}
	return b
}

// patch returns the one that starts at column x, less its mean.
func (b band) patch(x int) (patch [probeHeight][probeWidth]float32) {
	var sum float32
	for y := range patch {
		patch[y] = [probeWidth]float32(b.grey[y*b.width+x:])
		for _, v := range patch[y] {
			sum += v
		}
	}
	for y := range patch {
		for k := range patch[y] {
			patch[y][k] -= sum / (probeWidth * probeHeight)
		}
	}
	return patch
}

// find returns where another band's patch correlates best with this band. That is sure if the correlation is high, and no other place comes close.
func (b band) find(other band, x int) (peak int, sure bool) {
	const high, clearly, slack, peakRadius = 0.8, 2, 0.01, 2
	scores := make([]float32, len(b.lengths))
	for y, row := range other.patch(x) {
		addProducts(scores, b.grey[y*b.width:], row)
	}
	for at := range scores {
		scores[at] /= other.lengths[x] * b.lengths[at]
		if scores[at] > scores[peak] {
			peak = at
		}
	}
	for at, score := range scores {
		if max(at-peak, peak-at) > peakRadius && 1-score <= clearly*(1-scores[peak])+slack {
			return 0, false
		}
	}
	return peak, scores[peak] > high
}

// addProducts adds to each score the dot product of a patch's row with the values from that column on.
func addProducts(scores, grey []float32, row [probeWidth]float32) {
	a, b, c, d, e, f, g, h, i := row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7], row[8] // so that they stay in registers
	for at := range scores {
		v := grey[at : at+probeWidth : at+probeWidth]
		scores[at] += a*v[0] + b*v[1] + c*v[2] + (d*v[3] + e*v[4] + f*v[5]) + (g*v[6] + h*v[7] + i*v[8])
	}
}

// sureMatch returns the disparity of the left patch that starts at column x, if the search back leads to it too.
// What stands still may be a caption, a mask or the sensor's own pattern, and is never sure.
func sureMatch(left, right band, x int) (d int, sure bool) {
	there, sure := right.find(left, x)
	if !sure || there == x {
		return 0, false
	}
	back, sure := left.find(right, there)
	return x - there, sure && max(back-x, x-back) <= 1
}

func agrees(matched, truth float32) bool {
	return math.Abs(float64(matched-truth)) <= max(1.5, 0.05*math.Abs(float64(truth)))
}

const checkScale = "check its scale (`truth_scale`, `truth_float_scale`; for depths `truth_depth`, `depth_scale` and the baseline)"

// count returns how many probes have truth, how many of those have a sure match, and how many of those agree with it.
func (p probes) count() (known, sure, agreeing float64) {
	for i, truth := range p.truth {
		if !disparity.Known(truth) {
			continue
		}
		known++
		if disparity.Known(p.matched[i]) {
			sure++
		}
		if agrees(p.matched[i], truth) {
			agreeing++
		}
	}
	return known, sure, agreeing
}

// fault returns what the sure matches show to be wrong with a pair's truth, or "". The rivals are other pairs' probes.
func (p probes) fault(rivals []probes) string {
	// Sound truth agrees with three in four sure matches at least. Where those are very rare, many may be chance.
	const leastSure, leastAgreeing = 0.08, 0.55
	known, sure, agreeing := p.count()
	switch {
	case sure >= enoughProbes && p.wrapped():
		return "the truth starts again at 0 where the disparities are too great for its file; store it as PFM or NumPy, or at a smaller scale"
	case sure < enoughProbes || sure < leastSure*known:
		return ""
	case p.favour(p.ofRight, false):
		return "the truth fits the right image far better than the left one; give the left view's truth"
	case slices.ContainsFunc(rivals, func(other probes) bool { return p.favour(other.truth, false) }):
		return "the truth of another pair fits the images far better than their own; check the files' numbers"
	case p.clipped():
		return "the truth stops at a limit, and the images show disparities beyond that; list the limit's value in `truth_holes`"
	case agreeing < leastAgreeing*sure:
		return "the truth disagrees with most of the images' sure matches; check that it is this pair's and was not resized by interpolation, and " + checkScale
	}
	return ""
}

// clipped reports whether many probes have exactly the least truth, or the greatest, and their matches mostly lie beyond it.
func (p probes) clipped() bool {
	const enough, odds = 10, 2
	known := slices.DeleteFunc(slices.Clone(p.truth), func(d float32) bool { return !disparity.Known(d) })
	_, sure, _ := p.count()
	stopsAt := func(end, outwards float32) bool {
		var beyond, others int
		for i, matched := range p.matched {
			switch {
			case p.truth[i] != end || !disparity.Known(matched):
			case outwards*(matched-end) > 0 && matched > 0 && !agrees(matched, end):
				beyond++
			default:
				others++
			}
		}
		return beyond >= max(enough, int(sure)/20) && beyond > odds*others
	}
	return stopsAt(slices.Min(known), -1) || stopsAt(slices.Max(known), 1)
}

// wrapped reports whether many matches exceed the truth by the power of two that lies just above all of it.
func (p probes) wrapped() bool {
	const enough, oneIn = 10, 50
	known := slices.DeleteFunc(slices.Clone(p.truth), func(d float32) bool { return !disparity.Known(d) })
	period, beyond := float32(math.Exp2(math.Ceil(math.Log2(float64(slices.Max(known)))))), 0
	for i, truth := range p.truth {
		if agrees(p.matched[i]-period, truth) && !agrees(p.matched[i], truth) {
			beyond++
		}
	}
	_, sure, _ := p.count()
	return beyond >= max(enough, int(sure)/oneIn)
}

// factor returns the median of the matches as multiples of their truth, where that exceeds least. It is 0 if those are too few.
func (p probes) factor(least float32) float32 {
	var factors []float32
	for i, truth := range p.truth {
		if factor := p.matched[i] / truth; factor > 0 && truth > least {
			factors = append(factors, factor)
		}
	}
	if len(factors) < enoughProbes {
		return 0
	}
	slices.Sort(factors)
	return factors[len(factors)/2]
}

// wrongScale returns the factor that makes the truth fit the matches far better, or 0.
// Neither chance nor a mirror gives one factor, so a few matches settle it.
func (p probes) wrongScale() float32 {
	factor, scaled := p.factor(0), slices.Clone(p.truth)
	for i := range scaled {
		scaled[i] *= factor
	}
	const least = 1.2 // patches on the ground match a few percent off
	if factor == 0 || max(factor, 1/factor) < least || !p.favour(scaled, false) {
		return 0
	}
	return factor
}

// upsideDown reports whether the flipped truth fits far better. Sparse truth then lies where there are few matches, as in the sky.
// Scenes that mirror themselves fit both ways, so most of the matches that the truth covers must contradict it too.
func (p probes) upsideDown() bool {
	balance := 0
	for i, truth := range p.truth {
		if agrees(p.matched[i], truth) {
			balance++
		} else if disparity.Known(p.matched[i] - truth) {
			balance--
		}
	}
	return balance <= 0 && p.favour(p.flipped, true)
}

// favour reports whether the matches agree with a rival, and where that differs from the pair's own truth, nearly always with the rival.
// Unless they count everywhere, that is only where the pair has truth.
func (p probes) favour(rival []float32, everywhere bool) bool {
	// At the edges of objects, a few in a hundred matches favour a rival by chance.
	const enough, odds = 10, 4
	var compared, both, forRival, forOwn int
	for i := 0; i < len(rival) && len(rival) == len(p.truth); i++ {
		if !disparity.Known(p.matched[i]) || !disparity.Known(rival[i]) || !everywhere && !disparity.Known(p.truth[i]) {
			continue
		}
		compared++
		switch own, other := agrees(p.matched[i], p.truth[i]), agrees(p.matched[i], rival[i]); {
		case own && other:
			both++
		case own:
			forOwn++
		case other:
			forRival++
		}
	}
	return forRival >= max(enough, compared/20) && forRival > odds*forOwn && 4*(both+forRival) > 3*compared
}
