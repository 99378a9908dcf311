package eval

import (
	"errors"
	"image"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/depth"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/picture"
	"github.com/liftcrf/liftcrf/internal/usage"
)

// A view is a pair as it is scored.
type view struct {
	entry
	left   *dataset.Image // nil if there is only truth
	truth  *disparity.Map
	parts  []dataset.Part
	camera *depth.Calibration // may be nil
	maps   []scored           // one for each method
}

// A scored is one method's map of a view.
type scored struct {
	estimate                // without what a filter has dropped
	filled   *disparity.Map // before the filter, and with its holes filled as KITTI does
	truth    *disparity.Map
	filtered bool
}

func newView(t *trial, filter depth.Filter) (*view, error) {
	pair := t.pair.Unshifted()
	v := &view{entry: t.entry, left: pair.Left}
	v.truth, v.parts = t.pair.ScoredTruth()
	if pair.Hints != nil && !slices.ContainsFunc(v.truth.Pix, disparity.Known) && slices.ContainsFunc(pair.Truth.Pix, disparity.Known) {
		return nil, errors.New("every pixel with truth has a hint, and only the others are scored; give `hints` that leave some out")
	}
	var camera depth.Calibration
	if pair.Rig != nil {
		camera = depth.Calibration(pair.Rig.Calibration)
		v.camera = &camera
	} else if filter.MaxDepth > 0 {
		return nil, usage.Errorf("`max_depth` goes with `calibration`, or with `focal` and `baseline`")
	}
	for _, e := range t.estimates {
		if e.disparity.Width != v.truth.Width || e.disparity.Height != v.truth.Height {
			_, err := disparity.Compare(e.disparity, v.truth) // it names the sizes
			return nil, err
		}
		v.maps = append(v.maps, scored{e, e.disparity.Filled(), v.truth, filter != depth.Filter{}})
		filter.Apply(e.disparity, e.confidence, camera)
	}
	return v, nil
}

// keeps reports whether a pixel counts. Without a filter, a hole does.
func (s scored) keeps(i int) bool { return !s.filtered || disparity.Known(s.disparity.Pix[i]) }

// wrong reports whether a pixel with truth counts towards bad3. As in [disparity.Compare], a hole that cannot be filled is -1.
func (s scored) wrong(i int) bool { return math.Abs(s.miss(i)) > 3 }

// miss is positive if the estimate is too near.
func (s scored) miss(i int) float64 {
	if !disparity.Known(s.filled.Pix[i]) {
		return -1 - float64(s.truth.Pix[i])
	}
	return float64(s.filled.Pix[i]) - float64(s.truth.Pix[i])
}

// kept returns the truth, or a part of it, at the pixels that count.
func (s scored) kept(truth *disparity.Map) *disparity.Map {
	if !s.filtered {
		return truth
	}
	kept := disparity.New(truth.Width, truth.Height)
	for i, want := range truth.Pix {
		if s.keeps(i) {
			kept.Pix[i] = want
		}
	}
	return kept
}

func (s scored) tally(truth *disparity.Map) tally {
	score, _ := disparity.Compare(s.disparity, s.kept(truth)) // newView has checked the sizes
	_, _, labelled := truth.Range()
	return tally{score, int64(labelled)}
}

// visible returns an image in 8 bits. A deeper one may use few of its levels, so it is stretched over them all.
func visible(m *dataset.Image) *image.RGBA {
	rgb, shown := m.RGB(), image.NewRGBA(m.Bounds())
	black, white := 0, math.MaxUint16
	if m.Low != nil {
		black, white = int(slices.Min(rgb)), int(slices.Max(rgb))
	}
	for i, value := range rgb {
		shown.Pix[i/3*4+i%3] = uint8(255 * (int(value) - black) / max(white-black, 1))
		shown.Pix[i/3*4+3] = math.MaxUint8
	}
	return shown
}

// errorPanel draws a method's errors where some truth is known.
func errorPanel(caption string, left image.Image, s scored, truth *disparity.Map) picture.Panel {
	return picture.Panel{Caption: caption, Picture: picture.Over(left, picture.Misses(s.disparity, truth)), Scale: picture.Errors()}
}

// panels returns rows of pictures: the image and the truth, each method's map, and each one's errors.
// The last two rows of a single method stand side by side.
func (v *view) panels(names []string) [][]picture.Panel {
	const headroom = 1.25 // keeps near surfaces off the lightest colours, and shows an estimate that is nearer still
	limit := float32(math.Ceil(headroom * float64(picture.Limit(v.truth.Pix))))
	scale := picture.Range(0, limit, " px")
	var left image.Image
	var given, maps, errors []picture.Panel
	if v.left != nil {
		left = visible(v.left)
		given = append(given, picture.Panel{Caption: v.name, Picture: left})
	}
	given = append(given, picture.Panel{Caption: "truth", Picture: picture.Colour(picture.Spread(v.truth), limit), Scale: scale})
	for k, s := range v.maps {
		maps = append(maps, picture.Panel{Caption: names[k], Picture: picture.Colour(s.disparity, limit), Scale: scale})
		errors = append(errors, errorPanel("errors of "+names[k], left, s, s.kept(v.truth)))
	}
	if len(v.maps) == 1 {
		return [][]picture.Panel{given, slices.Concat(maps, errors)}
	}
	return [][]picture.Panel{given, maps, errors}
}
