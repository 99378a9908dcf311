package cli

import (
	"encoding/json"
	"image"
	"image/color"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/ibyl"
	"github.com/liftcrf/liftcrf/ibyl/sweep"
	"github.com/liftcrf/liftcrf/internal/imagefile"
)

// writeDots writes a noisy random-dot stereogram of a square before a background, and returns its two files.
func writeDots(t *testing.T, seed uint64) []string {
	random, bounds := rand.New(rand.NewPCG(seed, 0)), image.Rect(0, 0, 64, 40)
	left, right := image.NewGray(bounds), image.NewGray(bounds)
	for k := range right.Pix {
		right.Pix[k] = uint8(random.IntN(240))
	}
	for y := range bounds.Dy() {
		for x := range bounds.Dx() {
			shift := 2
			if (image.Point{x, y}).In(image.Rect(21, 9, 45, 31)) {
				shift = 7
			}
			left.SetGray(x, y, color.Gray{right.GrayAt(x-shift, y).Y + uint8(random.IntN(16))})
		}
	}
	paths := []string{filepath.Join(t.TempDir(), "left.png"), filepath.Join(t.TempDir(), "right.png")}
	for k, picture := range []image.Image{left, right} {
		if err := imagefile.WritePNG(paths[k], picture); err != nil {
			t.Fatal(err)
		}
	}
	return paths
}

func TestIbylFit(t *testing.T) {
	pair, out := writeDots(t, 1), filepath.Join(t.TempDir(), "pruner.json")
	result := callJSON[fitResult](t, "ibyl", "fit", pair[0], pair[1], "--labels", "16", "--lambda", "3", "-o", out)
	var pruner ibyl.Pruner
	if text, err := os.ReadFile(out); err != nil || json.Unmarshal(text, &pruner) != nil || pruner.Lambda() != 3 || result.Scenes != 1 {
		t.Errorf("got %+v and the file %s (%v)", result, text, err)
	}

	wantRefusal(t, 2, "ibyl fit or ibyl sweep", "ibyl")
	wantRefusal(t, 2, "give -o", "ibyl", "fit", pair[0], pair[1])
	wantRefusal(t, 2, "a right image must follow", "ibyl", "fit", pair[0], "-o", out)
	wantRefusal(t, 1, "missing.npz", "ibyl", "fit", "missing.npz", "-o", out)
	for cause, flags := range map[string]string{
		"--lambda is 0": "--lambda 0", "--scales": "--scales 1", "--labels": "--labels -1", `no solver "sgm"`: "--solver sgm",
		`energy "cones"`: "--energy cones", "not both": "--energy teddy --model run",
	} {
		wantRefusal(t, 2, cause, append([]string{"ibyl", "fit", pair[0], pair[1], "-o", out}, strings.Fields(flags)...)...)
	}
	wantRefusal(t, 1, "memory", "ibyl", "fit", pair[0], pair[1], "-o", out, "--memory", "1kB")
	wantRefusal(t, 2, "is no pruner", "ibyl", "fit", pair[0], pair[1], "-o", writeDots(t, 9)[0])
	wantRefusal(t, 1, "create its folder", "ibyl", "fit", pair[0], pair[1], "-o", filepath.Join(t.TempDir(), "no", "pruner.json"))
}

func TestIbylSweep(t *testing.T) {
	out := filepath.Join(t.TempDir(), "sweep")
	args := append([]string{"ibyl", "sweep", "--labels", "16", "--lambda", "0.1,10", "--keep", "1", "--fit", "2", "-o", out},
		slices.Concat(writeDots(t, 1), writeDots(t, 5))...)
	wantRefusal(t, 2, "not fitted on", args...)

	result := callJSON[sweep.Sweep](t, slices.Concat(args, writeDots(t, 2), writeDots(t, 3), writeDots(t, 4))...)
	if len(result.Scenes) != 3 || len(result.Contenders) != 5 {
		t.Fatalf("got %+v", result)
	}
	direct, pyramid := result.Contenders[0].Median, result.Contenders[1].Median
	eager, careful, cheapest := result.Contenders[2].Median, result.Contenders[3].Median, result.Contenders[4].Median
	if direct.SpeedUp != 1 || direct.EnergyRatio != 1 || pyramid.Active != 100 || eager.Active >= careful.Active ||
		careful.EnergyRatio > 1.02 || careful.Agreement < 95 || cheapest.Active != 100./16 || cheapest.Gap != 100 {
		t.Errorf("got\n%v", &result)
	}
	if picture, err := os.ReadFile(filepath.Join(out, "sweep.svg")); err != nil || !strings.Contains(string(picture), "energy ratio") {
		t.Errorf("the plots are missing (%v)", err)
	}
}

func TestIbylKeepsItsInputs(t *testing.T) {
	writeStripes(t)
	pair := writeDots(t, 1)
	if err := os.Link("crf.npz", "sweep.json"); err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, 2, "crf.npz", "ibyl", "fit", "crf.npz", "-o", "./crf.npz")
	wantRefusal(t, 2, "right.png", "ibyl", "fit", pair[0], pair[1], "-o", pair[1])
	wantRefusal(t, 2, "sweep.json", "ibyl", "sweep", "crf.npz", "crf.npz", "-o", ".")
}
