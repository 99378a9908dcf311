package interpret

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/disparity"
)

// slope returns a map that runs from 4 to 44, with each value passed through change.
func slope(change func(i int, d float32) float32) *disparity.Map {
	m := disparity.New(200, 20)
	for i := range m.Pix {
		m.Pix[i] = change(i, 4+float32(i)/100)
	}
	return m
}

var hole = unknown

func equal(a, b *disparity.Map) bool { return fmt.Sprint(a) == fmt.Sprint(b) }

var sound = slope(func(_ int, d float32) float32 { return d })

// marked returns factor times the slope, with marks in turn in place of each tenth pixel.
func marked(factor float32, marks ...float32) *disparity.Map {
	return slope(func(i int, d float32) float32 {
		if i%10 == 0 && marks != nil {
			return marks[i/10%len(marks)]
		}
		return factor * d
	})
}

func written(t *testing.T, name string, m *disparity.Map) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := disparity.WriteFile(path, m); err != nil {
		t.Fatal(err)
	}
	return path
}

// wantDoubt checks for a Doubt with some words, or with none, for neither an error nor a warning.
func wantDoubt(t *testing.T, warnings []string, err error, words string) {
	t.Helper()
	doubt, _ := errors.AsType[Doubt](err)
	if warnings != nil || (err == nil) != (words == "") || !strings.Contains(string(doubt), words) {
		t.Errorf("got %q, %v; want %q", warnings, err, words)
	}
}

// Each doubt names a setting, and with that setting the truth is right and the doubt gone.
func TestDoubtsAboutTruth(t *testing.T) {
	for _, c := range []struct {
		stored  *disparity.Map
		advice  string
		settled disparity.Encoding
	}{
		{marked(1, 0), "`truth_holes = 0`", disparity.Encoding{Holes: "0"}},
		{marked(1, -1), "`truth_holes = -1`", disparity.Encoding{Holes: "-1"}},
		{marked(1, -999, 0), "`truth_holes = -999,0`", disparity.Encoding{Holes: "-999, 0"}},
		{marked(1, -999, -1), "`truth_holes = -999`", disparity.Encoding{Holes: "-999,-1"}},
		{marked(1, math.MaxFloat32), "`truth_holes = 3.4028235e+38`", disparity.Encoding{Holes: "3.4028235e+38"}},
		{marked(1, 255), "`truth_holes = 255`", disparity.Encoding{Holes: "255"}},
		{marked(1, 1e-6), "`truth_holes = 1e-06`", disparity.Encoding{Holes: "1e-06"}},
		{marked(-1, hole), "`truth_float_scale = -1`", disparity.Encoding{FloatScale: -1}},
		{marked(1.0/256, hole), "under one pixel", disparity.Encoding{FloatScale: 1.0 / 256}},
		{marked(-1, 0), "`truth_holes = 0`", disparity.Encoding{FloatScale: -1, Holes: "0"}},
	} {
		for _, name := range []string{"a.pfm", "a.npy"} {
			path := written(t, name, c.stored)
			_, warnings, err := TruthFile(path, disparity.Encoding{})
			wantDoubt(t, warnings, err, c.advice)
			got, warnings, err := TruthFile(path, c.settled)
			if wantDoubt(t, warnings, err, ""); !equal(got, marked(1, hole)) {
				t.Errorf("%+v gives %v", c.settled, got.Pix[:12])
			}
		}
	}
	_, warnings, err := TruthFile(written(t, "a.png", marked(1, 255.999)), disparity.Encoding{})
	wantDoubt(t, warnings, err, "`truth_holes = 65535`")
	fewZeros := slope(func(i int, d float32) float32 { return d * float32(min(i%500, 1)) })
	_, warnings, err = TruthFile(written(t, "a.npy", fewZeros), disparity.Encoding{})
	wantDoubt(t, warnings, err, "`truth_holes = 0`")
	_, warnings, err = TruthFile(written(t, "a.pfm", marked(1, 0, -1)), disparity.Encoding{Holes: "None"})
	wantDoubt(t, warnings, err, "")
	if _, _, err := TruthFile(written(t, "a.pfm", sound), disparity.Encoding{Holes: "zero"}); err == nil {
		t.Error("accepted holes that are no number")
	}
}

func TestSoundMapsRaiseNoDoubt(t *testing.T) {
	for _, m := range []*disparity.Map{
		sound, marked(1, hole), disparity.New(3, 3),
		slope(func(_ int, d float32) float32 { return float32(int(d) - 4) }),                        // whole labels from 0
		slope(func(i int, d float32) float32 { return d + float32(i%7) }),                           // a poor estimate
		slope(func(i int, d float32) float32 { return []float32{d, -7}[i/3999] }),                   // one negative pixel
		slope(func(i int, d float32) float32 { return d * float32(min(i%10, 1)) }),                  // 0 where there is no truth
		slope(func(i int, d float32) float32 { return []float32{0, d, hole}[min(i%401, 1+i%3/2)] }), // a few zeros beside many holes
	} {
		_, warnings, err := EstimateFile(written(t, "a.npy", m), 0, "", marked(1, hole))
		wantDoubt(t, warnings, err, "")
	}
}

func TestAMatchersBiasIsDoubted(t *testing.T) {
	for _, c := range []struct {
		factor, offset float32
		words          string
	}{{1, 0, ""}, {0.98, 1, ""}, {0.9, 0, "`pred_scale = 0.9`"}, {1.1, 0, "`pred_scale = 1.1`"}, {1, 4, "the truth +4.0 pixels"}, {1, -3.5, "the truth -3.5 pixels"}} {
		path := written(t, "a.npy", slope(func(i int, d float32) float32 { return c.factor*d + c.offset + []float32{9, 0}[min(i%20, 1)] }))
		_, warnings, err := EstimateFile(path, 0, "", sound)
		wantDoubt(t, warnings, err, c.words)
		if _, _, err := EstimateFile(path, 1, "", sound); err != nil {
			t.Errorf("with its scale given: %v", err)
		}
	}
	_, warnings, err := EstimateFile(written(t, "a.npy", slope(func(_ int, d float32) float32 { return d + 4 })), 0, "", sound)
	wantDoubt(t, warnings, err, "")
}

func TestHolesThatWereBlendedAreDoubted(t *testing.T) {
	for rims, words := range map[[2]float32]string{{1, 1}: "", {0.25, 1}: "", {0.25, 0.25}: "interpolation"} {
		period := []float32{hole, hole, rims[0], 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, rims[1]}
		file := written(t, "a.png", slope(func(i int, d float32) float32 { return d * period[i%len(period)] }))
		_, warnings, err := EstimateFile(file, 0, "", sound)
		wantDoubt(t, warnings, err, words)
		_, warnings, err = TruthFile(file, disparity.Encoding{})
		wantDoubt(t, warnings, err, words)
	}
}

func TestDoubtsAboutEstimates(t *testing.T) {
	for _, c := range []struct {
		name   string
		stored *disparity.Map
		advice string
		scale  float64
		holes  disparity.Holes
	}{
		{"a.npy", marked(16, -16), "`pred_holes = -16`", 16, "-16"},
		{"a.npy", marked(1, 3), "`pred_holes = 3`", 1, "3"},
		{"a.png", marked(1, 255), "`pred_holes = 65280`", 256, "65280"},
		{"a.npy", marked(0.8, hole), "`pred_scale = 0.8`", 0.8, ""},
		{"a.pfm", marked(-1, hole), "`pred_scale = -1`", -1, ""},
		{"a.pfm", marked(-2, hole), "`pred_scale = -1`", -2, ""},
		{"a.png", marked(1.0/2, hole), "`pred_scale = 128`", 128, ""},
	} {
		path := written(t, c.name, c.stored)
		_, warnings, err := EstimateFile(path, 0, "", sound)
		wantDoubt(t, warnings, err, c.advice)
		got, warnings, err := EstimateFile(path, c.scale, c.holes, sound)
		wantDoubt(t, warnings, err, "")
		if score, _ := disparity.Compare(got, sound); score.MeanError() > 0.01 || score.Density() != 90 {
			t.Errorf("%q: the mean error is %v, and the density %v", c.advice, score.MeanError(), score.Density())
		}
	}
	_, warnings, err := EstimateFile(written(t, "a.pfm", slope(func(_ int, d float32) float32 { return 380 / d })), 0, "", sound)
	wantDoubt(t, warnings, err, "depth")
}

func TestFlippedEstimatesAreNamed(t *testing.T) {
	scene := func(x, y int) float32 { return float32(10 + x/4 + 2*y) }
	truth := slope(func(i int, _ float32) float32 { return scene(i%200, i/200) })
	for want, flipped := range map[string]*disparity.Map{
		"upside down": slope(func(i int, _ float32) float32 { return scene(i%200, 19-i/200) + 0.5 }),
		"mirrored":    slope(func(i int, _ float32) float32 { return scene(199-i%200, i/200) - 0.5 }),
	} {
		_, warnings, err := EstimateFile(written(t, "a.pfm", flipped), 0, "", truth)
		wantDoubt(t, warnings, err, want)
	}
	wall := slope(func(int, float32) float32 { return 20 }) // which fits in every way
	_, warnings, err := EstimateFile(written(t, "a.pfm", wall), 0, "", wall)
	wantDoubt(t, warnings, err, "")
}

func TestTruthThatWasClippedToItsFormatIsDoubted(t *testing.T) {
	_, greatest, _ := marked(1).Range()
	clipped := slope(func(_ int, d float32) float32 { return min(d*350/greatest, 65535.0/256) })
	_, warnings, err := TruthFile(written(t, "a.png", clipped), disparity.Encoding{})
	wantDoubt(t, warnings, err, "`truth_holes = 65535`")
}

func TestDepthsThatOverflowedTheirFormatAreDoubted(t *testing.T) {
	for words, millimetres := range map[string]func(d float64) float64{
		"start again at 0": func(d float64) float64 { return math.Mod(2000*d, 1<<16) },
		"":                 func(d float64) float64 { return min(2000*d-7700, 65500) }, // from 30 cm to a limit
	} {
		file, err := os.Open(written(t, "a.png", slope(func(_ int, d float32) float32 { return float32(millimetres(float64(d)) / 256) })))
		if err != nil {
			t.Fatal(err)
		}
		_, err = Depths(file, file.Name(), disparity.Encoding{Scale: 1000})
		wantDoubt(t, nil, errors.Join(err, file.Close()), words)
	}
}
