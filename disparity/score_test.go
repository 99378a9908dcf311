package disparity_test

import (
	"encoding/json"
	"image"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/liftcrf/liftcrf/disparity"
)

var hole = float32(math.NaN())

func mapOf(width int, pix ...float32) *disparity.Map {
	return &disparity.Map{Width: width, Height: len(pix) / width, Pix: pix}
}

func equal(a, b *disparity.Map) bool {
	return a.Width == b.Width && a.Height == b.Height &&
		slices.EqualFunc(a.Pix, b.Pix, func(a, b float32) bool { return a == b || !disparity.Known(a) && !disparity.Known(b) })
}

func compare(t *testing.T, estimate, truth *disparity.Map) disparity.Score {
	t.Helper()
	score, err := disparity.Compare(estimate, truth)
	if err != nil {
		t.Fatal(err)
	}
	return score
}

func TestThresholds(t *testing.T) {
	for _, c := range []struct {
		truth, estimate float32
		bad3, d1        disparity.Figure
	}{{100, 104, 100, 0}, {10, 13, 0, 0}, {10, 13.01, 100, 100}, {100, 105, 100, 0}, {100, 94.9, 100, 100}} {
		if s := compare(t, mapOf(1, c.estimate), mapOf(1, c.truth)); s.Bad(3) != c.bad3 || s.D1() != c.d1 {
			t.Errorf("%+v: got bad3 %v and D1 %v", c, s.Bad(3), s.D1())
		}
	}
}

func TestScoresPoolPixels(t *testing.T) {
	pooled := compare(t, mapOf(2, 16, 0), mapOf(2, 10, hole))
	pooled.Add(compare(t, mapOf(3, 1.5, hole, 7), mapOf(3, 0, 1.5, 2.5)))
	got := []disparity.Figure{pooled.Bad(1), pooled.Bad(2), pooled.Bad(4), pooled.Bad(5), pooled.D1(), pooled.MeanError(), pooled.Density()}
	if want := []disparity.Figure{75, 50, 50, 25, 50, 3, 75}; pooled.Pixels != 4 || !slices.Equal(got, want) {
		t.Errorf("got %v over %d pixels, want %v over 4", got, pooled.Pixels, want)
	}
}

func TestNoTruthIsNotZero(t *testing.T) {
	s := compare(t, mapOf(1, 5), disparity.New(1, 1))
	for _, figure := range []disparity.Figure{s.Bad(3), s.D1(), s.MeanError(), s.Density(), disparity.New(1, 1).ShareFrom(0)} {
		if text, err := json.Marshal(figure); figure.String() != "n/a" || string(text) != "null" {
			t.Errorf("got %v and %s, %v", figure, text, err)
		}
	}
	if _, err := disparity.Compare(disparity.New(2, 1), disparity.New(1, 2)); err == nil {
		t.Error("compared maps of two sizes")
	}
}

func TestFilled(t *testing.T) {
	m := mapOf(5,
		hole, hole, hole, hole, hole,
		hole, 7, hole, 3, hole,
		hole, hole, hole, hole, hole,
		0, hole, hole, 9, 4,
		hole, hole, hole, hole, hole)
	want := mapOf(5,
		7, 7, 3, 3, 3,
		7, 7, 3, 3, 3,
		hole, hole, hole, hole, hole,
		0, 0, 0, 9, 4,
		0, 0, 0, 9, 4)
	if got := m.Filled(); !equal(got, want) || disparity.Known(m.Pix[0]) {
		t.Errorf("got %v from %v", got.Pix, m.Pix)
	}
	if s := compare(t, disparity.New(1, 1), mapOf(1, 10)); s.Bad(5) != 100 || s.MeanError() != 11 {
		t.Errorf("an empty estimate scores %+v", s)
	}
}

func TestRangeShareAndCrop(t *testing.T) {
	m := mapOf(3, hole, 7, 2, 15, 15, hole)
	if least, greatest, known := m.Range(); least != 2 || greatest != 15 || known != 4 || m.ShareFrom(15) != 50 {
		t.Errorf("got %v to %v over %d pixels, and %v at 15", least, greatest, known, m.ShareFrom(15))
	}
	if got := m.Crop(image.Rect(1, 1, 3, 2)); !equal(got, mapOf(2, 15, hole)) {
		t.Errorf("got %v", got)
	}
}

func TestDevelopmentKit(t *testing.T) {
	data := os.Getenv("LIFTCRF_DATA")
	if data == "" {
		t.Skip("LIFTCRF_DATA is not set")
	}
	s := compare(t, read(t, filepath.Join(data, "kitti-devkit/disp_est.png")), read(t, filepath.Join(data, "kitti-devkit/disp_gt.png")))
	if s.Pixels != 111326 || s.Bad(3) != disparity.Percent(16636, 111326) || s.D1() != disparity.Percent(15164, 111326) ||
		math.Abs(float64(s.MeanError())-2.3679) > 5e-5 {
		t.Errorf("got %+v", s)
	}
}
