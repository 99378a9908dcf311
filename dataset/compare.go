package dataset

import (
	"image"
	"math"
	"slices"
)

// enoughMatches is how many must agree on the rows. Two scenes give up to 5 by chance.
const enoughMatches = 12

// The shrunk rows that are searched above and below a corner.
const near, far = 2, 32

// A comparison is what its matched corners say of a pair. The zero value says nothing, as for small or plain images.
type comparison struct {
	matches   []match   // those that agree with fitted, if they are enough
	fitted    alignment // with all terms but the tilt
	bent      bool      // no alignment brings the matches to their rows
	unrelated bool      // there are many firm corners, and they match no better than by chance

	tolerance, meanTolerance float64 // the rows that a rectified pair may be off: their root mean square, and their mean
}

// compare matches two images of one size. A sound pair takes only a search along its own rows, and mostly only a coarse one.
func compare(left, right *Image) comparison {
	const manyCorners = 40
	coarse := newMatcher(left, right, 2)
	if c := coarse.compare(coarse.find(near/2), coarse.usual); 4*len(c.matches) > len(coarse.corners) && c.plainlySound(coarse.shrink) {
		return c
	}
	m := newMatcher(left, right, 1)
	if c := m.compare(m.find(near), m.shrink); 4*len(c.matches) >= len(m.corners) && c.sound() {
		return c
	}
	found := m.find(far)
	if c := m.compare(found, m.shrink); c.matches != nil || m.firm < manyCorners {
		return c
	}
	if chance := 3.0 / (2*far + 1); float64(found.level) > 2.5*chance*float64(len(m.corners)) { // a pattern that repeats, or a poor pair
		return comparison{}
	}
	c := coarse.compare(coarse.find(far), coarse.shrink) // noise or blur may have hidden the finest detail
	c.unrelated = c.matches == nil
	return c
}

// compare takes matches to be as exact as those of images that are shrunk so many times.
func (m *matcher) compare(found search, shrink int) comparison {
	// KITTI's pairs are up to 0.8 rows off, and 0.6 in the mean. Small parts of them are up to 1.2 off in both.
	const whole, wholeMean, part, partPixels = 0.85, 0.65, 1.25, 100_000
	fitted, agreeing := consensus(found.distinct, float64(shrink))
	beyond := func(corner image.Point) bool { // then the matches are only of the part that is least off
		x, y := m.fromMiddle(float64(corner.X), float64(corner.Y))
		return fitted.miss(match{x: x, y: y}) > float64(found.rows*m.shrink)
	}
	if len(agreeing) < enoughMatches || found.rows < far && slices.ContainsFunc(m.corners, beyond) {
		return comparison{}
	}
	unit := max(1, float64(shrink)/3) // a large image is matched less exactly
	c := comparison{matches: agreeing, fitted: fitted, tolerance: whole * unit, meanTolerance: wholeMean * unit}
	if m.size.X*m.size.Y < partPixels {
		c.tolerance, c.meanTolerance = part, part
	} else if found.rows == far { // a fit to few or poor matches is itself a little off, and that is no cause to change a pair
		const deviations = 1.5 // in the median miss
		standardError := deviations * quantile(agreeing, 0.5, fitted.miss) / math.Sqrt(float64(len(agreeing)))
		c.tolerance += math.Sqrt(terms-1) * standardError
		c.meanTolerance += standardError
	}
	if !c.sound() {
		tilted, known := leastSquares(agreeing, offset, roll, scale, yaw, pitch, tilt)
		const most = 0.75 // a fifth may be mistaken, where a pattern repeats
		c.bent = quantile(found.distinct, most, fitted.miss) > c.tolerance || known && tilted.distance(fitted, agreeing) > c.tolerance/2
	}
	return c
}

// sound reports whether nothing shows that the pair needs aligning.
func (c comparison) sound() bool { return c.matches == nil || c.accepts(alignment{}) }

// keystone returns the fitted yaw if it moves the matches by more than their noise, and otherwise 0.
func (c comparison) keystone() float64 {
	const faint = 0.25 // rows; chance gives a sound pair half of that
	without, known := leastSquares(c.matches, offset, roll, scale, pitch)
	if !known || c.fitted.distance(without, c.matches) < max(faint, quantile(c.matches, 0.5, c.fitted.miss)) {
		return 0
	}
	return c.fitted[yaw]
}

// plainlySound reports whether a finer search could hardly judge otherwise: the pair is sound with a quarter of
// the tolerance to spare, and most of its scene has a disparity of over a shrunk pixel.
func (c comparison) plainlySound(shrink int) bool {
	c.tolerance, c.meanTolerance = 0.75*c.tolerance, 0.75*c.meanTolerance
	return c.sound() && quantile(c.matches, 0.5, correction{}.disparity) > float64(shrink)
}

// accepts reports whether an alignment leaves the matches as near their rows as a rectified pair's are.
func (c comparison) accepts(a alignment) bool {
	sum := 0.0
	for _, m := range c.matches {
		sum += m.rows - a.rows(m)
	}
	return math.Abs(sum) <= c.meanTolerance*float64(len(c.matches)) && c.fitted.distance(a, c.matches) <= c.tolerance
}

// betterThan reports whether the pair is sound, and another pair of the same scene is clearly less so.
func (c comparison) betterThan(other comparison) bool {
	rows := func(c comparison) float64 { return quantile(c.matches, 0.8, alignment{}.miss) }
	return c.matches != nil && c.sound() && (other.unrelated || other.matches != nil && rows(other) > 2*rows(c)+0.1)
}

// restacked returns the upper and lower halves of a frame whose left and right ones do not match, if those do.
// Otherwise it returns the pair.
func (p *Pair) restacked() *Pair {
	if p.Left.Height < 2 || compare(p.Left, p.Right).matches != nil {
		return p
	}
	var frame []uint16
	for y := range p.Left.Height {
		frame = append(frame, p.Left.span(nil, y, 0, p.Left.Width)...)
		frame = append(frame, p.Right.span(nil, y, 0, p.Right.Width)...)
	}
	width, height := 2*p.Left.Width, p.Left.Height/2 // an odd row in the middle is left out
	half := width * height * Channels
	upper, lower := FromRGB(width, height, frame[:half]), FromRGB(width, height, frame[len(frame)-half:])
	if compare(upper, lower).matches == nil {
		return p
	}
	notes := append(slices.Clone(p.Notes), "the frame has one view above the other, and the upper one is taken as the left")
	return &Pair{Name: p.Name, Left: upper, Right: lower, Truth: p.Truth, Hints: p.Hints, Parts: p.Parts, Notes: notes, EightBits: p.EightBits}
}
