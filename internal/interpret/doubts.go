package interpret

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/mapfile"
)

// A Doubt is the error for a map that can be read in more than one way. It names the setting that settles it.
// It holds no counts, so that those of many files are equal and can be stated once.
type Doubt string

func (d Doubt) Error() string { return string(d) }

func doubtf(format string, args ...any) error { return Doubt(fmt.Sprintf(format, args...)) }

// check doubts values that may mark holes, and a sign that the encoding does not state. It warns of other negative values.
func (s storedMap) check(e disparity.Encoding, as role) (warnings []string, doubt error) {
	if !strings.EqualFold(string(e.Holes), mapfile.NoHoles) {
		if marks := s.likelyMarks(e.Holes == "" && !s.marksHoles); marks != nil {
			return nil, holesDoubt(as, e.Holes, marks...)
		}
	}
	var negative, positive int64
	for _, value := range s.Pix {
		if d := float64(value) * s.scale; d < 0 {
			negative++
		} else if d > 0 {
			positive++
		}
	}
	switch {
	case e.Signed:
	case negative > 9*positive && e.FloatScale != 1:
		return nil, doubtf("the %s is negative, so its sign looks wrong; give `%s = %g`, or `%[2]s = 1` to take it as it stands", as.noun, as.floatScale, -s.scale)
	case negative > (negative+positive)/100 && e.Holes == "":
		warnings = append(warnings, fmt.Sprintf("part of the %s is negative, and is read as disparities below 0; "+
			"list the values that mark holes in `%s`, or give `%[2]s = %s`", as.noun, as.holes, mapfile.NoHoles))
	}
	return warnings, nil
}

func holesDoubt(as role, stated disparity.Holes, marks ...float32) error {
	var words []string
	for _, mark := range marks {
		words = append(words, strconv.FormatFloat(float64(mark), 'g', -1, 32))
	}
	list := strings.TrimPrefix(string(stated)+","+strings.Join(words, ","), ",")
	return doubtf("the %s holds the value %s, which may mark holes; give `%s = %s` if it does, or `%[3]s = %[5]s`",
		as.noun, strings.Join(words, " and "), as.holes, list, mapfile.NoHoles)
}

// wrapsAround reports whether the depths in an image run into both ends of its values. No sensor measures so near and so far.
func (s storedMap) wrapsAround() bool {
	const enough = 3 // different values
	nearest, furthest := map[float32]bool{}, map[float32]bool{}
	for _, value := range s.Pix {
		if value > 0 && value < s.white/400 {
			nearest[value] = true
		} else if value < s.white && value > s.white-s.white/64 {
			furthest[value] = true
		}
	}
	return min(len(nearest), len(furthest)) >= enough
}

// checkTruth also doubts truth that is all under one pixel, unless the encoding states its scale.
func (s storedMap) checkTruth(e disparity.Encoding) (warnings []string, doubt error) {
	setting, stated := asTruth.floatScale, e.FloatScale
	if s.white != 0 {
		setting, stated = asTruth.scale, e.Scale
	}
	if least, greatest, _ := s.Range(); stated == 0 && least >= 0 && greatest > 0 && float64(greatest) < s.scale {
		return nil, doubtf("all the truth is under one pixel, so its scale looks wrong; give the value that stands for one pixel with `%s`", setting)
	}
	warnings, doubt = s.check(e, asTruth)
	return warnings, cmp.Or(doubt, doubtBlends(s.Map, asTruth, 0.25))
}

// doubtBlends refuses a map whose values fall towards a share of its holes, from both sides. A sound one may fall towards the left border.
func doubtBlends(m *disparity.Map, as role, share float64) error {
	const enough, mostRows = 100, 128
	var rims, falling [2]float64 // the second counts one less for each that rises
	for y := 0; y < m.Height; y += m.Height/mostRows + 1 {
		row := m.Pix[y*m.Width:][:m.Width]
		for x := 3; x < len(row); x++ {
			for side, run := range [...][3]float32{{row[x-3], row[x-2], row[x]}, {row[x], row[x-1], row[x-3]}} {
				if hole, rim, inner := run[0], run[1], run[2]; !disparity.Known(hole) && rim > 0 && inner > 0 {
					if rims[side]++; rim < 0.8*inner {
						falling[side]++
					} else if inner < 0.8*rim {
						falling[side]--
					}
				}
			}
		}
	}
	if min(rims[0], rims[1]) < enough || falling[0] < share*rims[0] || falling[1] < share*rims[1] {
		return nil
	}
	return doubtf("the %s falls towards 0 around its holes, as when a map with holes is resized by interpolation; resize it by the nearest pixel", as.noun)
}

// likelyMarks returns the values that programs write for holes, and that stand apart from the map's other values:
// a negative whole number, an impossibly great one or 255, and perhaps 0; and the format's greatest, if many pixels have it.
// A few stray pixels are no mark, unless they would ruin the mean error.
func (s storedMap) likelyMarks(zeroToo bool) (marks []float32) {
	least, greatest, known := s.Range()
	// around counts the pixels that have a value, and the others within some distance of it.
	around := func(mark, distance float32) (at, near int) {
		for _, value := range s.Pix {
			if value == mark {
				at++
			} else if value >= mark-distance && value <= mark+distance {
				near++
			}
		}
		return at, near
	}
	alone := func(mark, distance float32) bool {
		at, near := around(mark, distance)
		d := float64(mark) / s.scale
		ruinous := d <= -float64(s.Width) || d > math.MaxUint16
		return near == 0 && at < known && float64(mark) == math.Round(float64(mark)) && (at > known/2000 || ruinous)
	}
	for _, end := range []float32{least, greatest} {
		d, size := float64(end)/s.scale, max(end, -end)
		if d < 0 && alone(end, size/2) || d > 0 && (s.white > 0 && end > 0.99*s.white || d >= float64(s.Width) || end == math.MaxUint8) && alone(end, size/4) {
			marks = append(marks, end)
		}
	}
	if at, _ := around(s.white, 0); s.white > 0 && at > known/20 && at < known && !slices.Contains(marks, s.white) { // what did not fit was clipped
		marks = append(marks, s.white)
	}
	const tiny = 1e-3 // pixels; programs clip to so little in place of 0
	if d := float64(least) / s.scale; d > 0 && d < tiny {
		if at, near := around(least, float32(s.scale)/2); at > known/200 && near == 0 && at < known {
			marks = append(marks, least)
		}
	}
	if zeroToo && least <= 0 && greatest >= 0 {
		if at, near := around(0, float32(math.Abs(s.scale))); at > known/200 && at > 3*near || at > known/2000 && near == 0 {
			marks = append(marks, 0)
		}
	}
	return marks
}

// markBelowRange finds the holes of OpenCV's matchers, which lie a pixel below the range of a subpixel estimate.
// The truth tells them from a wall at that disparity.
func (s storedMap) markBelowRange(truth *disparity.Map) (mark float32, found bool) {
	least, _, known := s.Range()
	var at, right, next, fractions int
	for i, value := range s.Pix {
		switch d := float64(value) / s.scale; {
		case value == least:
			at++
			if math.Abs(d-float64(truth.Pix[i])) < 1 {
				right++
			}
		case d < float64(least)/s.scale+0.99:
			next++
		case disparity.Known(value) && d != math.Round(d):
			fractions++
		}
	}
	return least, at > known/100 && right < at/10 && next == 0 && fractions > (known-at)/2
}
