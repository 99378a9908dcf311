package dataset

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"image"
	"math"
	"slices"
	"sync"

	"github.com/liftcrf/liftcrf/camera"
)

// align refuses a pair that cannot be matched, and otherwise brings its right image to the rows of the left one.
// raw is the pair before rectifying.
func (p Preparer) align(pair, raw *Pair) (err error) {
	if err := raw.checkViews(); err != nil {
		return err
	}
	c := compare(pair.Left, pair.Right)
	var fix correction
	if choose := func() { fix, err = p.choose(pair, raw, c) }; p.InTurn != nil {
		p.InTurn(choose)
	} else {
		choose()
	}
	if err != nil || fix.warp == nil {
		return err
	}
	pair.unaligned, pair.Seen = pair.Right, fix.seen
	pair.Right = (*Image)(fix.warp(pair.Right.raster()))
	pair.Notes = append(pair.Notes, fmt.Sprintf("the right image was %s, and is aligned to the left one", fix.fault()))
	return nil
}

// choose returns a pair's correction, or refuses the pair.
func (p Preparer) choose(pair, raw *Pair, c comparison) (correction, error) {
	rig, size, video := p.rig, pair.Left.Bounds().Max, p.InTurn != nil
	if !p.Steady || rig == nil {
		rig = new(rigMemory)
	}
	_, known := rig.of(size)
	settled := p.Rectify != nil || known && video
	if !settled && mayBeRectified(raw, pair.Rig) && compare(raw.Left, raw.Right).betterThan(c) {
		return correction{}, errors.New("the images look rectified already, and rectifying them again moves their rows apart; " +
			"give the calibration that the rectifying program wrote, or `rectify = false` if this one states the rectified cameras")
	}
	var divided error
	if raw.halves || video && !known {
		divided = cmp.Or(raw.checkDivider(), raw.checkSeam())
	}
	if err := cmp.Or(pair.checkMirror(c), p.checkRows(pair, c), divided, p.checkDisparities(pair, c)); err != nil {
		return correction{}, err
	}
	pair.MayBeSwapped = c.matches != nil && !pair.ordered && p.MinDisparity == 0 && (!video || !known) &&
		quantile(c.matches, 0.1, c.correction().disparity) < -clearly
	return rig.steady(size, c, video), nil
}

func mayBeRectified(raw *Pair, rig *camera.Rig) bool {
	return rig.Rectifies() && raw.Left.Bounds() == raw.Right.Bounds()
}

// checkViews refuses images that plainly are not two views. Tiny images, or two constant ones, show nothing either way.
func (p *Pair) checkViews() error {
	switch {
	case min(p.Left.Width, p.Left.Height) < block:
	case p.Left.constant() != p.Right.constant():
		return errors.New("one of the two images is blank; check its camera and its file")
	case bytes.Equal(p.Left.Pix, p.Right.Pix) && bytes.Equal(p.Left.Low, p.Right.Low) && !p.Left.constant():
		return errors.New("the left and right images are identical; give the two cameras' views")
	}
	return nil
}

func (m *Image) constant() bool {
	varies := func(plane []uint8) bool { return !bytes.HasPrefix(plane, plane[m.Channels:]) }
	return !slices.ContainsFunc(m.raster().Planes(), varies)
}

// checkMirror refuses a pair that matches only once an image is mirrored.
func (p *Pair) checkMirror(c comparison) error {
	if c.matches != nil || compare(p.Left, p.Right.mirrored()).matches == nil {
		return nil
	}
	return errors.New("one image is mirrored, as by a mirror rig or a webcam; flip it back")
}

// checkRows refuses a pair that no alignment can mend. With a calibration, the fault must be a small drift:
// a camera that has turned further about one axis may have about another, which would spoil the depths unseen.
func (p Preparer) checkRows(pair *Pair, c comparison) error {
	const drift, keystone = 0.01, 0.02 // radians; rows show the second less exactly
	a := c.correction().alignment
	calibrated := p.Rigs.Given()
	advice := "check that it is for these cameras, in this order, that R is not transposed, that the images were not resized or undistorted, and that it names the right model of `lens`"
	if !pair.Rig.Rectifies() {
		advice = "if the images are raw, give a calibration with both lenses, since maps for remap are not read"
	}
	switch {
	case c.unrelated && pair.halves && !pair.Rig.Rectifies():
		return errors.New("one image is read as two views, side by side or above one another, and its halves do not match; give both images, since an anaglyph or interleaved views are not read")
	case (c.unrelated || c.bent) && calibrated:
		return errors.New("the calibration does not fit, or the images show two scenes: their rows do not match; " + advice)
	case c.unrelated:
		return errors.New("the images do not match; check that they show one scene at one scale and are upright and level, and give `calibration` if they are not rectified")
	case c.bent:
		return errors.New("the images do not match: no turn of the right image brings it to the left one's rows, as when the lenses distort or the cameras are not level; " +
			"check that they show one scene and are upright, and rectify the pair with `calibration`")
	case calibrated && (max(math.Abs(a[offset])/pair.Rig.Focal, math.Abs(a[roll]), math.Abs(a[scale])) > drift || math.Abs(a[yaw])*pair.Rig.Focal > keystone):
		return fmt.Errorf("the calibration does not fit: the right image is %s; %s", a.fault(), advice)
	case pair.Rig.Rectifies():
		return pair.Rig.CheckFit(!c.sound(), c.keystone()*pair.Rig.Focal)
	}
	return nil
}

// checkDisparities refuses a pair whose matches show no depth, or look swapped.
func (p Preparer) checkDisparities(pair *Pair, c comparison) error {
	if c.matches == nil {
		return nil
	}
	fix := c.correction()
	smallObject := c.sound() && slices.ContainsFunc(c.matches, func(m match) bool { return m.disparity > block }) // before a far scene
	if !smallObject && quantile(c.matches, 0.9, func(m match) float64 { return math.Hypot(fix.disparity(m), fix.miss(m)) }) < still {
		return errors.New("the left and right images show no depth; check that they are not the same image twice")
	}
	if pair.movedCopy(c.matches) {
		return errors.New("the right image is the left one, moved sideways and up or down; check that they are not the same image twice")
	}
	if pair.ordered || !p.looksSwapped(pair.Rig, c.matches, fix.disparity) {
		return nil
	}
	exchange := "exchange them"
	if pair.halves {
		exchange = "name the file .jps if its right view comes first"
	}
	return fmt.Errorf("the scene lies further right in the right image, so the views look swapped; %s, "+
		"or give `min_disparity = %.0f` if the cameras converge", exchange, quantile(c.matches, 0.02, fix.disparity)*1.25-4)
}

// clearly is how many pixels a match must lie below a disparity to count as below it.
const clearly = 1.5

// looksSwapped reports whether the matches lie only beyond infinity. Cameras that converge have some on both sides of that, and pass,
// unless their calibration says where infinity is, or most disparities are negative and the ground seems the furthest.
func (p Preparer) looksSwapped(rig *camera.Rig, matches []match, disparity func(match) float64) bool {
	under := func(share, limit float64) bool { return quantile(matches, share, disparity) < limit }
	first := float64(min(p.MinDisparity, 0))
	infinity := first
	if rig != nil {
		infinity = min(first, -rig.Offset)
	}
	return under(0.1, infinity-clearly) && under(0.95, infinity+0.5) ||
		rig != nil && under(0.25, infinity-2*clearly) ||
		under(0.1, first-clearly) && under(0.7, first) && fallsDownwards(matches, disparity)
}

// fallsDownwards reports whether most of the lowest third of the matches have a smaller disparity than most of the highest third.
func fallsDownwards(matches []match, disparity func(match) float64) bool {
	sorted := slices.SortedFunc(slices.Values(matches), func(a, b match) int { return cmp.Compare(a.y, b.y) })
	third := len(sorted) / 3
	return quantile(sorted[len(sorted)-third:], 0.6, disparity) < quantile(sorted[:third], 0.4, disparity)-1
}

// movedCopy reports whether the right image has the very pixels of the left one, in other rows. No two cameras give that.
// A copy that is moved along its rows alone is how a flat wall is rendered, and has one disparity.
func (p *Pair) movedCopy(matches []match) bool {
	rows := quantile(matches, 0.5, func(m match) float64 { return m.rows })
	shift := image.Pt(int(math.Round(quantile(matches, 0.5, correction{}.disparity))), int(math.Round(rows)))
	shared := p.Left.Bounds().Intersect(p.Left.Bounds().Add(shift))
	return shift.Y != 0 && bytes.Equal(p.Left.crop(shared).Pix, p.Right.crop(shared.Sub(shift)).Pix)
}

// A rigMemory holds the correction of the first pair that showed one.
type rigMemory struct {
	mutex sync.Mutex
	size  image.Point // 0 until then
	first correction
}

// of returns the correction for images of a size, if there is one.
func (r *rigMemory) of(size image.Point) (_ correction, known bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.size != size {
		return correction{}, false
	}
	return r.first, true
}

// steady returns the first correction wherever it serves, so that the maps of one rig do not jitter.
// With replace, a correction that does not serve gives way to the new one.
func (r *rigMemory) steady(size image.Point, c comparison, replace bool) correction {
	first, known := r.of(size)
	if c.matches == nil || known && c.accepts(first.alignment) {
		return first
	}
	own := c.correction().withWarp(size)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if replace || r.size == (image.Point{}) {
		r.size, r.first = size, own
	}
	return own
}
