package dataset_test

import (
	"image"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/image/draw"
	"golang.org/x/image/math/f64"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/synthetic"
	"github.com/liftcrf/liftcrf/disparity"
)

// moved turns an image about its middle, and then shifts it right and down. What comes into view is black.
func moved(m *dataset.Image, degrees, right, down float64) *dataset.Image {
	sin, cos := math.Sincos(degrees * math.Pi / 180)
	x, y, to := float64(m.Width)/2, float64(m.Height)/2, image.NewRGBA64(m.Bounds())
	from := image.NewRGBA64(m.Bounds())
	draw.Draw(from, m.Bounds(), m, image.Point{}, draw.Src)
	draw.BiLinear.Transform(to, f64.Aff3{cos, -sin, x - cos*x + sin*y + right, sin, cos, y - sin*x - cos*y + down}, from, m.Bounds(), draw.Src, nil)
	return dataset.NewImage(to)
}

func mapped(m *dataset.Image, f func(v uint16) uint16) *dataset.Image {
	to := &dataset.Image{Width: m.Width, Height: m.Height, Pix: slices.Clone(m.Pix)}
	for i, v := range to.Pix {
		to.Pix[i] = f(v)
	}
	return to
}

func thermal(m *dataset.Image) *dataset.Image {
	return mapped(m, func(v uint16) uint16 { return 30000 + v>>7 })
}

// checkUnmatchable spoils a sound pair in each way, and wants the one warning that names the cause.
func checkUnmatchable(t *testing.T, sound *dataset.Pair) {
	t.Helper()
	left, right, random := sound.Left, sound.Right, rand.New(rand.NewPCG(1, 1))
	known := slices.DeleteFunc(slices.Clone(sound.Truth.Pix), func(d float32) bool { return !disparity.Known(d) })
	slices.Sort(known)
	for name, c := range map[string]struct {
		left, right *dataset.Image
		warning     string
	}{
		"a darker right image":    {left, mapped(right, func(v uint16) uint16 { return v / 3 }), ""},
		"thermal with borders":    {moved(thermal(left), 0, 5, 3), moved(thermal(right), 0, 5, 3), ""},
		"2 rows up":               {left, moved(right, 0, 0, -2), "same rows"},
		"2.5 rows down":           {left, moved(right, 0, 0, 2.5), "same rows"},
		"6 rows down":             {left, moved(right, 0, 0, 6), "same rows"},
		"rolled":                  {left, moved(right, 400/float64(min(left.Width, 400)), 0, 0), "same rows"},
		"one upside down":         {left, moved(right, 180, 0, 0), "same rows"},
		"thermal and 2 rows off":  {moved(thermal(left), 0, 5, 3), moved(thermal(right), 0, 5, 5), "same rows"},
		"both upside down":        {moved(left, 180, 0, 0), moved(right, 180, 0, 0), "swapped"},
		"converging cameras":      {left, moved(right, 0, float64(known[len(known)/2])+3, 0), "negative"},
		"white hot and black hot": {left, mapped(right, func(v uint16) uint16 { return ^v }), "a negative of the other"},
		"a covered lens":          {left, mapped(right, func(uint16) uint16 { return 257 }), "blank"},
		"one image twice":         {left, left, "identical"},
		"one image with noise":    {left, mapped(left, func(v uint16) uint16 { return v/2 + uint16(random.IntN(300)) }), "same image twice"},
	} {
		got := (&dataset.Pair{Left: c.left, Right: c.right}).Warnings()
		if len(got) != min(len(c.warning), 1) || !strings.Contains(strings.Join(got, ""), c.warning) {
			t.Errorf("%s, %s: got the warnings %q", sound.Name, name, got)
		}
	}
}

func TestUnmatchablePairsAreNamed(t *testing.T) {
	for _, entry := range synthetic.New(3, 4).Entries {
		checkUnmatchable(t, read(t, entry))
	}
}

func TestUnmatchableRealPairsAreNamed(t *testing.T) {
	for _, name := range []string{"kitti2015", "kitti2012", "middlebury/stereo/MiddEval3"} {
		checkUnmatchable(t, read(t, openReal(t, name).Entries[2]))
	}
	frames, _ := filepath.Glob(filepath.Join(os.Getenv("LIFTCRF_DATA"), "euroc/mav0/cam0/data/*.png"))
	if len(frames) == 0 {
		t.Error("there are no frames of EuRoC")
	}
	for _, left := range frames {
		pair, err := dataset.ReadPair(left, strings.Replace(left, "cam0", "cam1", 1))
		if err != nil {
			t.Fatal(err)
		}
		if got := pair.Warnings(); len(got) != 1 || !strings.Contains(got[0], "rectify") {
			t.Errorf("%s is not rectified, and has the warnings %q", left, got)
		}
	}
}

func TestRowsCountAtFullSize(t *testing.T) {
	scene := read(t, synthetic.New(3, 1).Entries[0]).Doubled()
	wide := &dataset.Image{Width: 3 * scene.Left.Width, Height: scene.Left.Height} // it is searched at half this size
	for y := range wide.Height {
		for _, part := range []*dataset.Image{scene.Left, scene.Mirrored().Left, scene.Right} {
			wide.Pix = append(wide.Pix, part.Pix[y*part.Width*dataset.Channels:][:part.Width*dataset.Channels]...)
		}
	}
	for rows, want := range map[float64]int{0: 0, 2: 1} {
		if got := (&dataset.Pair{Left: wide, Right: moved(wide, 0, -20, rows)}).Warnings(); len(got) != want {
			t.Errorf("%v rows off gives the warnings %q", rows, got)
		}
	}
}

func TestLabelsNeeded(t *testing.T) {
	left := read(t, synthetic.New(3, 1).Entries[0]).Left
	for _, d := range []int{3, 40, 100} {
		if got := (&dataset.Pair{Left: left, Right: moved(left, 0, -float64(d), 0)}).LabelsNeeded(); got != d && got != d+1 {
			t.Errorf("a disparity of %d needs %d labels", d, got)
		}
	}
}

func TestEveryRectifiedRealPairIsSilent(t *testing.T) {
	for _, name := range []string{"kitti2015", "kitti2012", "middlebury/stereo", "middlebury/mrf-benchmark", "eth3d"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, entry := range openReal(t, name).Entries {
				pair := read(t, entry)
				if got := pair.Warnings(); got != nil {
					t.Errorf("%s has the warnings %q", entry.Name, got)
				}
				if pair.Truth == nil {
					continue
				}
				if _, greatest, _ := pair.Truth.Range(); float32(pair.LabelsNeeded()) > greatest+2 {
					t.Errorf("%s is said to need %d labels, and its truth ends at %v", entry.Name, pair.LabelsNeeded(), greatest)
				}
			}
		})
	}
}
