package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"math"
	"slices"
	"sync"

	"github.com/liftcrf/liftcrf/camera"
)

// enoughMatches is how many must agree on the rows. Two scenes give up to 5 by chance.
const enoughMatches = 12

// A comparison is what its matched corners say of a pair. The zero value says nothing, as for small or plain images.
type comparison struct {
	matches   []match   // those that agree with fitted, if they are enough
	fitted    alignment // with all terms
	bent      bool      // no alignment brings most matches to their rows
	unrelated bool      // there are many firm corners, and they match no better than by chance

	tolerance, meanTolerance float64 // the rows that a rectified pair may be off: their root mean square, and their mean
}

// compare matches two images of one size. A sound pair takes only a search along its own rows.
func compare(left, right *Image) comparison {
	const (
		near, far   = 2, 32 // the shrunk rows that are searched above and below
		manyCorners = 40
	)
	m := newMatcher(left, right, 1)
	if c := m.compare(m.find(near)); 4*len(c.matches) >= len(m.corners) && c.sound() {
		return c
	}
	found := m.find(far)
	if c := m.compare(found); c.matches != nil || m.firm < manyCorners {
		return c
	}
	if chance := 3.0 / (2*far + 1); float64(found.level) > 2.5*chance*float64(len(m.corners)) { // a pattern that repeats, or a poor pair
		return comparison{}
	}
	m = newMatcher(left, right, 2) // noise or blur may have hidden the finest detail
	c := m.compare(m.find(far))
	c.unrelated = c.matches == nil
	return c
}

func (m *matcher) compare(found search) comparison {
	// KITTI's pairs are up to 0.8 rows off, and 0.6 in the mean. Small parts of them are up to 1.2 off in both.
	const whole, wholeMean, part, partPixels = 0.85, 0.65, 1.25, 100_000
	fitted, agreeing := consensus(found.distinct, float64(m.shrink))
	if len(agreeing) < enoughMatches {
		return comparison{}
	}
	unit := max(1, float64(m.shrink)/3) // a large image is matched less exactly
	c := comparison{matches: agreeing, fitted: fitted, tolerance: whole * unit, meanTolerance: wholeMean * unit}
	if m.size.X*m.size.Y < partPixels {
		c.tolerance, c.meanTolerance = part, part
	}
	c.bent = !c.sound() && quantile(found.distinct, 0.5, fitted.miss) > c.tolerance
	return c
}

// sound reports whether nothing shows that the pair needs aligning.
func (c comparison) sound() bool { return c.matches == nil || c.accepts(alignment{}) }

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

// checkViews refuses images that plainly are not two views. Two constant images hold nothing to be wrong about.
func (p *Pair) checkViews() error {
	switch {
	case p.Left.constant() != p.Right.constant():
		return errors.New("one of the two images is blank; check its camera and its file")
	case slices.Equal(p.Left.Pix, p.Right.Pix) && !p.Left.constant():
		return errors.New("the left and right images are identical; give the two cameras' views")
	}
	return nil
}

func (m *Image) constant() bool {
	return len(m.Pix) == 0 || slices.Equal(m.Pix[Channels:], m.Pix[:len(m.Pix)-Channels])
}

// checkRows refuses a pair that no alignment can mend. With a calibration's file, the fault must be a small drift:
// a camera that has turned further about one axis may have about another, which would spoil the depths unseen.
func (p Preparer) checkRows(pair *Pair, c comparison) error {
	const drift, keystone = 0.01, 0.03 // radians; rows show the second less exactly
	a := c.correction().alignment
	calibrated := p.Rigs.Calibration != ""
	advice := "check that it is for these cameras, in this order, and that R is not transposed"
	if !pair.Rig.Rectifies() {
		advice = "if the images are raw, give a calibration with both lenses"
	}
	switch {
	case c.unrelated && pair.halves && !pair.Rig.Rectifies():
		return errors.New("one image is read as two views, side by side or above one another, and its halves do not match; give both images")
	case (c.unrelated || c.bent) && calibrated:
		return errors.New("the calibration does not fit, or the images show two scenes: their rows do not match; " + advice)
	case c.unrelated:
		return errors.New("the images do not match; check that they show one scene, and give `calibration` if they are not rectified")
	case c.bent:
		return errors.New("the images' rows differ by more than a turn of a camera explains; rectify the pair with `calibration`")
	case calibrated && (max(math.Abs(a[offset])/pair.Rig.Focal, math.Abs(a[roll]), math.Abs(a[scale])) > drift || math.Abs(a[yaw])*pair.Rig.Focal > keystone):
		return fmt.Errorf("the calibration does not fit: the right image is %s; %s", a.fault(), advice)
	}
	return nil
}

// checkDisparities refuses a pair whose matches show no depth, or lie only beyond infinity.
// Cameras that converge have matches on both sides of that, and pass.
func (p Preparer) checkDisparities(pair *Pair, c comparison) error {
	const still, clearly = 0.15, 1.5 // pixels
	if c.matches == nil {
		return nil
	}
	if quantile(c.matches, 0.9, func(m match) float64 { return math.Hypot(m.disparity, m.rows) }) < still {
		return errors.New("nothing moves between the left and right images; check that they are not the same image twice")
	}
	least, disparity := float64(min(p.MinDisparity, 0)), c.correction().disparity
	if pair.Rig != nil {
		least = min(least, -pair.Rig.Offset)
	}
	if quantile(c.matches, 0.95, disparity) < least+0.5 && quantile(c.matches, 0.1, disparity) < least-clearly {
		return fmt.Errorf("the whole scene lies further right in the right image, so the views look swapped; exchange them, "+
			"or give `min_disparity = %.0f` if the cameras converge", quantile(c.matches, 0.02, disparity)*1.25-4)
	}
	return nil
}

// A rigMemory holds the correction of a sequence's last pair that showed one.
type rigMemory struct {
	mutex sync.Mutex
	size  image.Point // 0 until then
	last  correction
}

// of returns the correction for images of a size, if there is one.
func (r *rigMemory) of(size image.Point) (_ correction, known bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.size != size {
		return correction{}, false
	}
	return r.last, true
}

// steady returns the last correction for as long as it serves, so that the maps of one rig do not jitter.
func (r *rigMemory) steady(size image.Point, c comparison) correction {
	last, known := r.of(size)
	if c.matches == nil || known && c.accepts(last.alignment) {
		return last
	}
	last = c.correction().withWarp(size)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.size, r.last = size, last
	return last
}

// align refuses a pair that cannot be matched, and otherwise brings its right image to the rows of the left one.
// It returns the matches, with their disparities after that. raw is the pair before rectifying.
func (p Preparer) align(pair, raw *Pair) ([]match, error) {
	rig, size := p.rig, pair.Left.Bounds().Max
	if !p.Steady || rig == nil {
		rig = new(rigMemory)
	}
	fix, known := rig.of(size)
	var c comparison
	if !known || !p.Quick {
		if err := raw.checkViews(); err != nil {
			return nil, err
		}
		c = compare(pair.Left, pair.Right)
		if mayBeRectified(raw, pair.Rig) && p.Rectify == nil && compare(raw.Left, raw.Right).betterThan(c) {
			return nil, errors.New("the images look rectified already, and rectifying them again moves their rows apart; " +
				"give `rectify = false`, or the calibration that the rectifying program wrote")
		}
		if err := cmp.Or(p.checkRows(pair, c), p.checkDisparities(pair, c)); err != nil {
			return nil, err
		}
		fix = rig.steady(size, c)
	}
	if fix.warp == nil {
		return c.matches, nil
	}
	pair.eightBits = !pair.deep()
	pair.Right = &Image{size.X, size.Y, fix.warp(pair.Right.Pix, pair.eightBits)}
	pair.Notes = append(pair.Notes, fmt.Sprintf("the right image was %s, and is aligned to the left one", fix.fault()))
	for i, m := range c.matches {
		c.matches[i].disparity = fix.disparity(m)
		c.matches[i].x += m.disparity - fix.disparity(m)
	}
	return c.matches, nil
}

func mayBeRectified(raw *Pair, rig *camera.Rig) bool {
	return rig.Rectifies() && raw.Left.Bounds() == raw.Right.Bounds()
}

// restacked returns the upper and lower halves of a frame whose left and right ones do not match, if those do.
// Otherwise it returns the pair.
func (p *Pair) restacked() *Pair {
	if p.Left.Height%2 != 0 || compare(p.Left, p.Right).matches != nil {
		return p
	}
	var frame []uint16
	for y := range p.Left.Height {
		frame = append(frame, p.Left.span(y, 0, p.Left.Width)...)
		frame = append(frame, p.Right.span(y, 0, p.Right.Width)...)
	}
	width, height, half := 2*p.Left.Width, p.Left.Height/2, len(frame)/2
	upper, lower := &Image{width, height, frame[:half:half]}, &Image{width, height, frame[half:]}
	if compare(upper, lower).matches == nil {
		return p
	}
	notes := append(slices.Clone(p.Notes), "the frame has one view above the other, and the upper one is taken as the left")
	return &Pair{Name: p.Name, Left: upper, Right: lower, Truth: p.Truth, Hints: p.Hints, Parts: p.Parts, Notes: notes, eightBits: p.eightBits}
}
