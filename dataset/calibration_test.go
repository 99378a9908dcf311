package dataset_test

import (
	"fmt"
	"image"
	"math"
	"os"
	"testing"

	"github.com/liftcrf/liftcrf/camera"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/synthetic"
	"github.com/liftcrf/liftcrf/internal/raster"
)

const rigFocal = 400.0

// turned returns the image of a camera that has turned about the vertical.
func turned(m *dataset.Image, angle float64) *dataset.Image {
	sin, cos := math.Sincos(angle)
	middleX, middleY := float64(m.Width-1)/2, float64(m.Height-1)/2
	warp, _ := camera.Warp(m.Bounds().Max, func(x, y float64) (_, _ float64) {
		u := (x - middleX) / rigFocal
		depth := u*sin + cos
		return middleX + rigFocal*(u*cos-sin)/depth, middleY + (y-middleY)/depth
	})
	return (*dataset.Image)(warp((*raster.Image)(m)))
}

func TestAPitchIsMendedAlongTheRowsToo(t *testing.T) {
	sound := read(t, synthetic.New(3, 5).Entries[1]).Zoomed(4)
	middleX, middleY := float64(sound.Left.Width-1)/2, float64(sound.Left.Height-1)/2
	for _, angle := range []float64{0.06, -0.06} {
		sin, cos := math.Sincos(angle)
		warp, _ := camera.Warp(sound.Left.Bounds().Max, func(x, y float64) (_, _ float64) {
			v := (y - middleY) / rigFocal
			depth := v*sin + cos
			return middleX + (x-middleX)/depth, middleY + rigFocal*(v*cos-sin)/depth
		})
		pair := prepare(t, dataset.Capture{}, &dataset.Pair{Left: sound.Left, Right: (*dataset.Image)(warp((*raster.Image)(sound.Right)))})
		corner := image.Rect(10, 30, 110, 90)
		got, aside := difference(cut(pair.Right, corner), cut(sound.Right, corner)), difference(cut(sound.Right, corner.Add(image.Pt(1, 0))), cut(sound.Right, corner))
		if got > aside {
			t.Errorf("at %v, a corner differs by %.2f, and one that is a pixel aside by %.2f", angle, got, aside)
		}
	}
}

// rigOf writes a calibration that states no size. Its principal point is in the middle of images of so many times m's size.
func rigOf(t *testing.T, m *dataset.Image, size, turn, distortion float64) dataset.Capture {
	t.Helper()
	k := fmt.Sprintf("[%v, 0, %v, 0, %[1]v, %[3]v, 0, 0, 1]", rigFocal, size*float64(m.Width-1)/2, size*float64(m.Height-1)/2)
	sin, cos := math.Sincos(turn)
	text := fmt.Sprintf("M1: %s\nM2: %[1]s\nD1: [%[2]v, 0, 0, 0, 0]\nD2: [%[2]v, 0, 0, 0, 0]\nRot: [0, %v, 0]\nTrns: [%v, 0, %v]", k, distortion, turn, -0.1*cos, 0.1*sin)
	if err := os.WriteFile("rig.yml", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return dataset.Capture{Settings: camera.Settings{Calibration: "rig.yml", Rectify: new(true)}}
}

func TestASlightFaultThatTheFileExplainsIsRefused(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	t.Chdir(t.TempDir())
	const faint = 0.001             // a distortion that changes nothing
	for _, k := range []int{1, 4} { // scenes whose matches lie far enough apart to show a keystone
		sound := read(t, synthetic.New(3, 5).Entries[k]).Zoomed(2.5)
		left := sound.Left
		for _, turn := range []float64{0.012, -0.012} {
			raw := &dataset.Pair{Left: left, Right: turned(sound.Right, turn)}
			wantWarning(t, prepare(t, rigOf(t, left, 1, turn, 0), raw), "")
			wantRefused(t, rigOf(t, left, 1, -turn, faint), raw, "turned the other way")
			raw.Right = turned(sound.Right, 2*turn)
			wantRefused(t, rigOf(t, left, 1, 0.001, 0), raw, "no distortion")
			raw.Right = moved(turned(sound.Right, 1.3*turn), 0, 0, 2)
			wantRefused(t, rigOf(t, left, 1, 0, faint), raw, "no rotation")
		}
		drifted := &dataset.Pair{Left: left, Right: moved(sound.Right, 0, 0, 2)}
		wantWarning(t, prepare(t, rigOf(t, left, 1.02, 0, faint), drifted), "2 rows off")
		for _, size := range []float64{0.93, 1.07} {
			c := rigOf(t, left, size, 0, faint)
			wantWarning(t, prepare(t, c, &dataset.Pair{Left: left, Right: sound.Right}), "")
			wantRefused(t, c, drifted, "`calibration_scale")
			c.CalibrationScale = 1
			wantWarning(t, prepare(t, c, drifted), "2 rows off")
		}
	}
}
