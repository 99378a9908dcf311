package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"math"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/camera"
	"github.com/liftcrf/liftcrf/disparity"
)

// A Capture says how pairs were recorded, and so what makes them ready to match.
// The zero value is rectified images in two files, with disparities from 0 up.
type Capture struct {
	camera.Settings

	// SideBySide says that each file holds the left image and then the right one.
	SideBySide bool `toml:"side_by_side,omitempty" comment:"each image holds both views"`

	// MinDisparity is the disparity of the first label. It may be negative.
	MinDisparity int `toml:"min_disparity,omitempty" comment:"the disparity of the first label"`

	// TruthDepth says that the truth's files hold depths, in the left camera's own image. That takes a calibration.
	TruthDepth bool `toml:"truth_depth,omitempty" comment:"the truth holds depths"`

	// DepthScale is the value that stands for one metre in a PNG file of depths. 0 is KITTI's 256.
	DepthScale float64 `toml:"depth_scale,omitempty" comment:"the value of one metre in a PNG file of depths; 0 is 256"`

	// Align, unless it is false, brings the right image to the rows of the left one, and refuses a pair that cannot be matched.
	Align *bool `toml:"align,omitempty" comment:"false takes the pairs as they are, unchecked"`

	// Steady says that the pairs may be from one rig. Each is then aligned as the first one was, wherever that serves.
	Steady bool `toml:"-"`

	Hints Hints `toml:"-"`
}

// Check reports the first setting that cannot work. It reads no file.
func (c Capture) Check() error {
	const widest = 1 << 14 // more than any image within the limit on size has use for
	switch {
	case !(c.DepthScale >= 0) || math.IsInf(c.DepthScale, 0):
		return fmt.Errorf("the depth's scale is %v; give a positive number, such as 1000 for millimetres", c.DepthScale)
	case c.MinDisparity < -widest || c.MinDisparity > widest:
		return fmt.Errorf("the least disparity is %d; give one from %d to %d", c.MinDisparity, -widest, widest)
	case c.TruthDepth && !c.Given():
		return errors.New("`truth_depth` goes with `calibration`, or with `focal` and `baseline`")
	}
	return errors.Join(c.Settings.Check(), c.Hints.check())
}

// Files returns the calibrations and the hints that are read for the pair of a name.
func (c Capture) Files(pair string) ([]string, error) {
	files, err := c.Settings.Files(pair)
	hints, hintsErr := c.Hints.fileOf(pair)
	if hints != "" {
		files = append(files, hints)
	}
	return files, cmp.Or(err, hintsErr)
}

// A Preparer makes recorded pairs ready to match. Several goroutines may use it at once. Make it with [Capture.Preparer].
type Preparer struct {
	Capture
	Rigs *camera.Reader

	// InTurn, with Steady, says that the pairs are a video's frames. Where one needs another alignment, the later ones keep that.
	// Prepare calls it at most once, to run a short step after those of the earlier frames.
	InTurn func(step func())

	rig *rigMemory
}

// Preparer returns the capture's preparer.
func (c Capture) Preparer() Preparer {
	return Preparer{Capture: c, Rigs: &camera.Reader{Settings: c.Settings}, rig: new(rigMemory)}
}

// Prepare returns a pair as a network takes it: rectified, aligned, with its hints, with disparities in place of depths,
// and shifted to the least disparity. Its Notes say what was done unasked. It leaves the recorded pair unchanged.
func (p Preparer) Prepare(recorded *Pair) (*Pair, error) {
	aligns := p.Align == nil || *p.Align
	if aligns && recorded.halves {
		recorded = recorded.restacked()
	}
	pair, err := p.rectify(recorded)
	if err != nil {
		return nil, err
	}
	pair.AsItIs = !aligns
	if aligns {
		if err := p.align(pair, recorded); err != nil {
			causes := strings.Join(append([]string{err.Error()}, pair.Notes...), "; ") // an EXIF turn may be one
			return nil, fmt.Errorf("%s: %s (`align = false` takes a pair as it is)", cmp.Or(pair.Name, "the pair"), causes)
		}
	}
	if err := p.addTruth(pair, recorded); err != nil {
		return nil, err
	}
	if err := p.addHints(pair, recorded.Left.Bounds().Max); err != nil {
		return nil, err
	}
	if aligns && pair.Hints != nil {
		if err := pair.checkHints(); err != nil {
			return nil, err
		}
	}
	if p.MinDisparity <= -pair.Left.Width || p.MinDisparity >= pair.Left.Width {
		return nil, fmt.Errorf("%s: at `min_disparity = %d`, images of width %d have no pixel in common", pair.Name, p.MinDisparity, pair.Left.Width)
	}
	return pair.Shifted(p.MinDisparity), nil
}

// rectify returns a pair with the recorded one's rig and its rectified images, and without truth.
func (p Preparer) rectify(recorded *Pair) (*Pair, error) {
	rig, err := p.Rigs.RigOfSizes(recorded.Name, recorded.Left.Bounds().Max, recorded.Right.Bounds().Max, func() bool { return recorded.Left.Channels == 1 })
	if err != nil {
		return nil, err
	}
	pair := &Pair{Name: recorded.Name, Left: recorded.Left, Right: recorded.Right, Hints: recorded.Hints, Notes: slices.Clone(recorded.Notes), Rig: rig}
	pair.EightBits, pair.halves, pair.ordered = recorded.EightBits, recorded.halves, recorded.ordered
	if rig != nil {
		pair.Notes = append(pair.Notes, rig.Warnings...)
	}
	if rig.Rectifies() {
		left, right := rig.Rectify(recorded.Left.raster(), recorded.Right.raster())
		pair.Left, pair.Right = (*Image)(left), (*Image)(right)
	}
	return pair, pair.Check()
}

func (p Preparer) addTruth(pair, recorded *Pair) (err error) {
	if recorded.Truth == nil {
		return nil
	}
	if pair.Truth, err = pair.disparities(recorded.Truth, p.TruthDepth, recorded.Left.Bounds().Max); err != nil {
		return fmt.Errorf("%s: the truth %w", pair.Name, err)
	}
	for _, part := range recorded.Parts {
		if part.Truth, err = pair.disparities(part.Truth, p.TruthDepth, recorded.Left.Bounds().Max); err != nil {
			return fmt.Errorf("%s: the truth %w", pair.Name, err)
		}
		pair.Parts = append(pair.Parts, part)
	}
	return nil
}

// disparities checks a map's size, and converts it if it holds depths. Those belong to the left image as it was
// recorded, and disparities to the rectified one.
func (p *Pair) disparities(m *disparity.Map, isDepth bool, recorded image.Point) (*disparity.Map, error) {
	size := p.Left.Bounds().Max
	if isDepth {
		size = recorded
	}
	switch {
	case m.Width != size.X || m.Height != size.Y:
		return nil, fmt.Errorf("is %dx%d and the images %dx%d; give a map of the left image's size", m.Width, m.Height, size.X, size.Y)
	case !isDepth:
		return m, nil
	case p.Rig == nil:
		return nil, errors.New("holds depths, and there is no calibration")
	}
	return p.Rig.Disparities(m), nil
}
