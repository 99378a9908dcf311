// Package interpret turns the stored values of truth, estimates, depths and hints into maps, and doubts those whose holes, sign or unit look wrong.
package interpret

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/imagefile"
	"github.com/liftcrf/liftcrf/internal/mapfile"
)

var unknown = float32(math.NaN())

// A role is what a map is read as, with the settings that describe its files.
type role struct{ noun, scale, floatScale, holes, forEightBits string }

const onePixel = "give the value that stands for one pixel of disparity with "

var (
	asTruth    = role{"truth", "truth_scale", "truth_float_scale", "truth_holes", onePixel + "`truth_scale`"}
	asEstimate = role{"estimate", "pred_scale", "pred_scale", "pred_holes", onePixel + "`pred_scale`"}
	asDepth    = role{forEightBits: "give the value that stands for one metre with `depth_scale`"}
	asHints    = role{forEightBits: "save the hints in that format, or as PFM or NumPy"}
)

// A storedMap holds a file's own values, without its holes.
type storedMap struct {
	*disparity.Map
	scale float64 // the value that stands for one pixel
	white float32 // the greatest value that an image file can hold; 0 for other files

	marksHoles bool // as unknown, so a few zeros are disparities
}

func decode(r io.Reader, name string, e disparity.Encoding, as role) (storedMap, error) {
	if err := e.Check(); err != nil {
		return storedMap{}, err
	}
	m, white, err := mapfile.Decode(r, name)
	if err != nil {
		return storedMap{}, err
	}
	stored := storedMap{Map: (*disparity.Map)(m), scale: cmp.Or(e.FloatScale, 1), white: white}
	if white > 0 {
		stored.scale = cmp.Or(e.Scale, mapfile.KITTIScale)
	}
	if white > 0 && white <= math.MaxUint8 && e.Scale == 0 {
		return storedMap{}, fmt.Errorf("8 bits a pixel where KITTI's format has 16; %s", as.forEightBits)
	}
	stored.markHoles(e.Holes)
	return stored, nil
}

// markHoles takes holes that have been checked.
func (s storedMap) markHoles(holes disparity.Holes) {
	marks, _ := mapfile.ParseHoles(string(holes))
	for i, value := range s.Pix {
		if math.IsInf(float64(value), 0) || slices.Contains(marks, value) {
			s.Pix[i] = unknown
		}
	}
}

// disparities converts the values in place.
func (s storedMap) disparities() *disparity.Map {
	for i, value := range s.Pix {
		s.Pix[i] = float32(float64(value) / s.scale)
	}
	return s.Map
}

// TruthFile is [Truth] for a file.
func TruthFile(path string, e disparity.Encoding) (truth *disparity.Map, warnings []string, err error) {
	truth, err = imagefile.ReadFile(path, func(r io.Reader) (m *disparity.Map, err error) {
		m, warnings, err = Truth(r, path, e)
		return m, err
	})
	return truth, warnings, err
}

// Truth reads a map in the format that the extension of name gives. It never guesses what the values mean.
// Where some look like holes, or have the wrong sign or scale, the error is a [Doubt], and the map has them as they stand.
func Truth(r io.Reader, name string, e disparity.Encoding) (truth *disparity.Map, warnings []string, err error) {
	stored, err := decode(r, name, e, asTruth)
	if err != nil {
		return nil, nil, err
	}
	warnings, err = stored.checkTruth(e)
	return stored.disparities(), warnings, err
}

// EstimateFile is [TruthFile] for an estimate, with one scale for all formats. It also doubts one that looks like a multiple or
// a flipped copy of the truth. If the truth is nil, nothing is scored, and a doubt is only a warning.
func EstimateFile(path string, scale float64, holes disparity.Holes, truth *disparity.Map) (estimate *disparity.Map, warnings []string, err error) {
	e := disparity.Encoding{FloatScale: scale, Holes: holes}
	if !mapfile.HoldsFloats(path) {
		e.Scale = scale
	}
	stored, err := imagefile.ReadFile(path, func(r io.Reader) (storedMap, error) { return decode(r, path, e, asEstimate) })
	if err != nil {
		return nil, nil, err
	}
	if truth == nil || stored.Width != truth.Width || stored.Height != truth.Height { // scoring refuses the latter
		if warnings, err = stored.check(e, asEstimate); err != nil {
			warnings = append(warnings, err.Error())
		}
	} else if warnings, err = stored.checkEstimate(e, truth); err != nil {
		return nil, nil, imagefile.Named(path, err)
	}
	return stored.disparities(), warnings, nil
}

// Maps turns the values of two maps in memory into disparities, in place. It gives the warnings and the doubts that
// [EstimateFile] and [TruthFile] give for NumPy files of those values.
func Maps(estimate, truth *disparity.Map, ofEstimate, ofTruth disparity.Encoding) (warnings []string, err error) {
	_, sizeErr := disparity.Compare(estimate, truth)
	if err := cmp.Or(ofEstimate.Check(), ofTruth.Check(), sizeErr); err != nil {
		return nil, err
	}
	want := storedMap{Map: truth, scale: cmp.Or(ofTruth.FloatScale, 1)}
	want.markHoles(ofTruth.Holes)
	if warnings, err = want.checkTruth(ofTruth); err != nil {
		return nil, err
	}
	got := storedMap{Map: estimate, scale: cmp.Or(ofEstimate.FloatScale, 1)}
	got.markHoles(ofEstimate.Holes)
	more, err := got.checkEstimate(ofEstimate, want.disparities())
	got.disparities()
	return append(warnings, more...), err
}

// Depths reads a map of depths, and returns it in metres. The encoding's scales are the values that stand for one metre.
// A depth that is not positive is unknown. One that fills an image's bits may be too, so the error is then a [Doubt], as from [Truth].
// So it is if they have overflowed those bits.
func Depths(r io.Reader, name string, e disparity.Encoding) (*disparity.Map, error) {
	stored, err := decode(r, name, e, asDepth)
	if err != nil {
		return nil, err
	}
	if e.Holes == "" && stored.white > 0 && slices.Contains(stored.Pix, stored.white) {
		err = holesDoubt(asTruth, "", stored.white)
	}
	if stored.wrapsAround() {
		err = doubtf("the depths start again at 0 where they are too great for their file; store them as PFM or NumPy, or at a smaller scale")
	}
	depths := stored.disparities()
	for i, z := range depths.Pix {
		if z <= 0 {
			depths.Pix[i] = unknown
		}
	}
	return depths, err
}

// Hints reads sparse disparities as liftcrf writes them, and takes 0 for unknown in any format.
func Hints(r io.Reader, name string) (*disparity.Map, error) {
	stored, err := decode(r, name, disparity.Encoding{Holes: "0"}, asHints)
	if err != nil {
		return nil, err
	}
	return stored.disparities(), nil
}
