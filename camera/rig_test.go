package camera

import (
	"bytes"
	"image"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/raster"
)

func save(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "calibration")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func coloured() bool { return false }

func mustRig(t testing.TB, s Settings, width, height int) *Rig {
	t.Helper()
	rig, err := (&Reader{Settings: s}).Rig("", image.Pt(width, height), coloured)
	if err != nil {
		t.Fatal(err)
	}
	return rig
}

// The files in testdata are for images of this size.
const width, height = 160, 120

var fromOpenCV = []Settings{
	{Calibration: "testdata/radtan.yml"}, {Calibration: "testdata/rational.xml"}, {Calibration: "testdata/equidistant.json", Lens: "equidistant"},
	{Calibration: "testdata/tilted.yml"},
}

// sources rectifies images whose colours are their coordinates, and so finds where each pixel comes from.
func sources(r *Rig) func(side, x, y int) (float64, float64) {
	const gain = 400
	var colours []uint16
	for i := range width * height {
		colours = append(colours, uint16(i%width*gain), uint16(i/width*gain), 0)
	}
	ramp := raster.FromRGB(width, height, colours)
	left, right := r.Rectify(ramp, ramp)
	return func(side, x, y int) (float64, float64) {
		m := []*raster.Image{left, right}[side]
		return float64(m.Value(y*m.Width+x, 0)) / gain, float64(m.Value(y*m.Width+x, 1)) / gain
	}
}

func TestRectifiedImagesAgreeWithOpenCV(t *testing.T) {
	for _, s := range fromOpenCV {
		rig := mustRig(t, s, width, height)
		file, _ := parse(load(t, s.Calibration))
		source, inside := sources(rig), 0
		for side, name := range []string{"map1", "map2"} {
			want := file.numbers(name, 2*8*8)
			for k := range 8 * 8 {
				x, y, wantX, wantY := k%8*22, k/8*17, want[2*k], want[2*k+1]
				seen := wantX >= 0 && wantY >= 0 && wantX <= width-1 && wantY <= height-1
				if gotX, gotY := source(side, x, y); seen && math.Hypot(gotX-wantX, gotY-wantY) > 0.01 || seen != rig.taps[side].seen[y*width+x] {
					t.Errorf("%s: pixel (%d, %d) of camera %d comes from (%v, %v), want (%v, %v)", s.Calibration, x, y, side, gotX, gotY, wantX, wantY)
				} else if seen {
					inside++
				}
			}
		}
		if inside < 50 || rig.Warnings != nil || math.Abs(rig.Baseline-0.120104) > 1e-6 {
			t.Errorf("%s: %d samples are inside; got %+v, %q", s.Calibration, inside, rig.Calibration, rig.Warnings)
		}
	}
}

// withoutRectified leaves the choice of the rectified cameras to the reader.
func withoutRectified(t testing.TB, s Settings) Settings {
	s.Calibration = save(t, regexp.MustCompile(`\b[RP][12]\b`).ReplaceAllString(load(t, s.Calibration), "unused$0"))
	return s
}

func TestOurOwnCamerasSeeEachPointOnOneRow(t *testing.T) {
	for _, s := range fromOpenCV {
		file, _ := parse(load(t, s.Calibration))
		raw, _ := file.openCV(s.Lens)
		rig := mustRig(t, withoutRectified(t, s), width, height)
		source, nearestBorder := sources(rig), math.Inf(1)
		for i := range width * height {
			const d = 7
			x, y := i%width, i/width
			for side := range 2 {
				u, v := source(side, x, y)
				if nearestBorder = min(nearestBorder, u, v, width-1-u, height-1-v); !rig.taps[side].seen[i] {
					t.Fatalf("%s: camera %d does not see (%d, %d)", s.Calibration, side, x, y)
				}
			}
			if x < d {
				continue
			}
			z := rig.Focal * rig.Baseline / d
			point := rig.views[0].toRaw.apply(vector{(float64(x) - rig.CentreX) / rig.Focal, (float64(y) - rig.CentreY) / rig.Focal, 1}.scaled(z))
			wantX, wantY := raw.lenses[1].project(raw.leftToRight.rotation.apply(point).plus(raw.leftToRight.translation))
			if gotX, gotY := source(1, x-d, y); math.Hypot(gotX-wantX, gotY-wantY) > 0.02 {
				t.Fatalf("%s: the match of (%d, %d) comes from (%v, %v), and the right camera sees it at (%v, %v)", s.Calibration, x, y, gotX, gotY, wantX, wantY)
			}
		}
		if nearestBorder > 0.05 {
			t.Errorf("%s: the view could be wider by %v pixels", s.Calibration, nearestBorder)
		}
	}
}

func TestALensThatTurnsBackShowsNothingTwice(t *testing.T) {
	w := newView(lens{fx: 100, fy: 100, cx: 80, cy: 60, distortion: [14]float64{-0.3}}, identity, image.Pt(width, height))
	for u, want := range map[float64]bool{0.9: true, 1.7: false} { // the radius is greatest at 1.05
		if x, _, outside := w.locate(u, 0); (outside == 0) != want {
			t.Errorf("the ray %v is at %v, which is outside by %v", u, x, outside)
		}
	}
}

func TestACancelledPoleDoesNotEndTheView(t *testing.T) {
	for pole := 0.5; pole < 0.56; pole += 0.001 { // its squared radius
		l := lens{distortion: [14]float64{0: -1 / (pole + 1e-4), 5: -1 / pole}}
		if angle := l.widestAngle(); angle < 1 {
			t.Errorf("a pole at %v ends the view at the angle %v", math.Sqrt(pole), angle)
		}
	}
}

func TestDepthsOfARawWallGiveItsDisparities(t *testing.T) {
	rig, depths := mustRig(t, fromOpenCV[0], width, height), disparity.New(width, height)
	for i := range depths.Pix {
		depths.Pix[i] = 0.5
	}
	const holeX, holeY = 100, 30
	depths.Pix[holeY*width+holeX] = 0
	file, _ := parse(load(t, fromOpenCV[0].Calibration))
	toRaw, source, holes := file.rotation("R1").inverse(), sources(rig), 0
	for i, d := range rig.Disparities(depths).Pix {
		x, y := source(0, i%width, i/width)
		hole := math.Round(x) == holeX && math.Round(y) == holeY
		if hole {
			holes++
		}
		point := vector{float64(i%width) - rig.CentreX, float64(i/width) - rig.CentreY, rig.Focal}.scaled(rig.Baseline / (float64(d) + rig.Offset))
		if z := toRaw.apply(point)[2]; disparity.Known(d) != (rig.taps[0].seen[i] && !hole) || math.Abs(z-0.5) > 1e-5 {
			t.Fatalf("pixel %d has the disparity %v, which the raw camera sees at the depth %v", i, d, z)
		}
	}
	if holes > 2 {
		t.Errorf("the hole covers %d pixels", holes)
	}
}

func TestPixelsOutsideEitherViewAreDropped(t *testing.T) {
	const d = 20
	rig, m := mustRig(t, fromOpenCV[0], width, height), disparity.New(width, height)
	for i := range m.Pix {
		m.Pix[i] = d
	}
	rig.DropUnseen(m)
	source := sources(rig)
	within := func(side, x, y int) bool { // the border goes on where a camera sees nothing
		u, v := source(side, x, y)
		return u > 0 && v > 0 && u < width-1 && v < height-1
	}
	wrong := 0
	for i, got := range m.Pix {
		if x, y := i%width, i/width; disparity.Known(got) != (x >= d && within(0, x, y) && within(1, x-d, y)) {
			wrong++
		}
	}
	if _, _, known := m.Range(); wrong > 30 || known < len(m.Pix)/3 { // a few lie within the slack of the border
		t.Errorf("%d pixels are known, and %d are judged wrongly", known, wrong)
	}
}

func TestAnEncodedRigIsACalibrationOfItsImages(t *testing.T) {
	rig := mustRig(t, fromOpenCV[1], width, height)
	var file bytes.Buffer
	if err := rig.Encode(&file); err != nil {
		t.Fatal(err)
	}
	if again := mustRig(t, Settings{Calibration: save(t, file.String())}, width, height); again.Rectifies() || again.Warnings != nil || !near(again.Calibration, rig.Calibration) {
		t.Errorf("got %+v, want %+v", again, rig.Calibration)
	}
}

func near(a, b Calibration) bool {
	return math.Abs(a.Focal-b.Focal)+math.Abs(a.CentreX-b.CentreX)+math.Abs(a.CentreY-b.CentreY)+math.Abs(a.Offset-b.Offset) < 1e-4 && math.Abs(a.Baseline-b.Baseline) < 1e-8
}

func BenchmarkRectify(b *testing.B) {
	rig := mustRig(b, Settings{Calibration: "testdata/radtan.yml", CalibrationScale: 4}, 4*width, 4*height)
	for name, channels := range map[string]int{"grey": 1, "colour": 3} {
		raw := raster.New(4*width, 4*height, channels, false)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				rig.Rectify(raw, raw)
			}
		})
	}
}
