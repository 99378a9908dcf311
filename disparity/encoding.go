package disparity

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/liftcrf/liftcrf/internal/imagefile"
)

// An Encoding says what the values in a map's file mean. The zero value reads the files that [Encode] writes.
type Encoding struct {
	// Scale is the value in an image file that stands for one pixel. 0 is KITTI's format: 16 bits, and 256.
	Scale float64

	// FloatScale is the value in a PFM or NumPy file that stands for one pixel. 0 is 1, and -1 reads a negated map.
	FloatScale float64

	Holes Holes

	// Signed says that negative disparities are expected, so that they raise no doubt.
	Signed bool
}

// Holes lists the stored values that mark an unknown pixel, such as "0" or "-1,-999". NaN, infinity and an image
// file's 0 always do. "none" says that no other value does, and so ends the doubts about holes.
type Holes string

const noHoles = "none"

func (h Holes) values() ([]float32, error) {
	if h == "" || strings.EqualFold(string(h), noHoles) {
		return nil, nil
	}
	var values []float32
	for word := range strings.SplitSeq(string(h), ",") {
		value, err := strconv.ParseFloat(strings.TrimSpace(word), 32)
		if err != nil {
			return nil, fmt.Errorf("the holes are %q; give values such as 0 or -1,-999, or %s", h, noHoles)
		}
		values = append(values, float32(value))
	}
	return values, nil
}

// Check returns an error for an encoding that no file can have.
func (e Encoding) Check() error {
	if !(e.Scale >= 0) || math.IsInf(e.Scale, 0) {
		return fmt.Errorf("the scale of the disparities is %g; give a positive number", e.Scale)
	}
	if math.IsNaN(e.FloatScale) || math.IsInf(e.FloatScale, 0) {
		return fmt.Errorf("the scale of the disparities is %g; give a finite number", e.FloatScale)
	}
	_, err := e.Holes.values()
	return err
}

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
	*Map
	scale float64 // the value that stands for one pixel
	white float32 // the greatest value that an image file can hold; 0 for other files
}

func (e Encoding) decode(r io.Reader, name string, as role) (stored storedMap, err error) {
	if err := e.Check(); err != nil {
		return stored, err
	}
	switch format := extension(name); {
	case !CanRead(name):
		err = fmt.Errorf("cannot read disparities from a %q file; use one of %s", filepath.Ext(name), strings.Join(readable, ", "))
	case floatDecoders[format] != nil:
		stored.scale = cmp.Or(e.FloatScale, 1)
		stored.Map, err = floatDecoders[format](r)
	default:
		stored, err = decodeImage(r, e.Scale, as)
	}
	if err != nil {
		return stored, err
	}
	stored.markHoles(e.Holes)
	return stored, nil
}

// markHoles takes holes that have been checked.
func (s storedMap) markHoles(holes Holes) {
	marks, _ := holes.values()
	for i, value := range s.Pix {
		if math.IsInf(float64(value), 0) || slices.Contains(marks, value) {
			s.Pix[i] = unknown
		}
	}
}

// disparities converts the values in place.
func (s storedMap) disparities() *Map {
	for i, value := range s.Pix {
		s.Pix[i] = float32(float64(value) / s.scale)
	}
	return s.Map
}

// ReadTruth is [DecodeTruth] for a file.
func ReadTruth(path string, e Encoding) (truth *Map, warnings []string, err error) {
	truth, err = imagefile.ReadFile(path, func(r io.Reader) (m *Map, err error) {
		m, warnings, err = DecodeTruth(r, path, e)
		return m, err
	})
	return truth, warnings, err
}

// DecodeTruth reads a map in the format that the extension of name gives. It never guesses what the values mean.
// Where some look like holes, or have the wrong sign or scale, the error is a [Doubt], and the map has them as they stand.
func DecodeTruth(r io.Reader, name string, e Encoding) (truth *Map, warnings []string, err error) {
	stored, err := e.decode(r, name, asTruth)
	if err != nil {
		return nil, nil, err
	}
	warnings, err = stored.checkTruth(e)
	return stored.disparities(), warnings, err
}

// ReadEstimate is [ReadTruth] for an estimate, with one scale for all formats. It also doubts one that looks like a multiple or
// a flipped copy of the truth. If the truth is nil, nothing is scored, and a doubt is only a warning.
func ReadEstimate(path string, scale float64, holes Holes, truth *Map) (estimate *Map, warnings []string, err error) {
	e := Encoding{FloatScale: scale, Holes: holes}
	if floatDecoders[extension(path)] == nil {
		e.Scale = scale
	}
	stored, err := imagefile.ReadFile(path, func(r io.Reader) (storedMap, error) { return e.decode(r, path, asEstimate) })
	if err != nil {
		return nil, nil, err
	}
	if truth == nil || sameSize(stored.Map, truth) != nil { // scoring refuses the latter
		if warnings, err = stored.check(e, asEstimate); err != nil {
			warnings = append(warnings, err.Error())
		}
	} else if warnings, err = stored.checkEstimate(e, truth); err != nil {
		return nil, nil, imagefile.Named(path, err)
	}
	return stored.disparities(), warnings, nil
}

// Interpret turns the values of two maps in memory into disparities, in place. It gives the warnings and the doubts that
// [ReadEstimate] and [ReadTruth] give for NumPy files of those values.
func Interpret(estimate, truth *Map, ofEstimate, ofTruth Encoding) (warnings []string, err error) {
	if err := cmp.Or(ofEstimate.Check(), ofTruth.Check(), sameSize(estimate, truth)); err != nil {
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

// DecodeDepths reads a map of depths, and returns it in metres. The encoding's scales are the values that stand for one metre.
// A depth that is not positive is unknown.
func DecodeDepths(r io.Reader, name string, e Encoding) (*Map, error) {
	stored, err := e.decode(r, name, asDepth)
	if err != nil {
		return nil, err
	}
	depths := stored.disparities()
	for i, z := range depths.Pix {
		if z <= 0 {
			depths.Pix[i] = unknown
		}
	}
	return depths, nil
}

// DecodeHints reads sparse disparities as [ReadFile] does, and takes 0 for unknown in any format.
func DecodeHints(r io.Reader, name string) (*Map, error) {
	stored, err := Encoding{Holes: "0"}.decode(r, name, asHints)
	if err != nil {
		return nil, err
	}
	return stored.disparities(), nil
}
