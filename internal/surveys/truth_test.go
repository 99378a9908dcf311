package surveys_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/camera"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/layout"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/interpret"
	"github.com/liftcrf/liftcrf/internal/surveys"
)

// boxes draws frame k of a video: speckled boxes at the disparity 16 pass a speckled wall at 4. It also returns the right view's truth.
func boxes(k int) (p *dataset.Pair, ofRight *disparity.Map) {
	const width, height = 160, 56
	view := func(camera int) (*dataset.Image, *disparity.Map) {
		m, truth := &dataset.Image{Width: width, Height: height, Channels: 1}, disparity.New(width, height)
		for i := range truth.Pix {
			x, d := i%width, 4
			if (x+16*camera+24*k)%80 < 40 {
				d = 16
			}
			grey := uint8(rand.NewPCG(uint64(x+d*camera), uint64(i/width*100+d)).Uint64() >> 8)
			m.Pix, truth.Pix[i] = append(m.Pix, grey), float32(d)
		}
		return m, truth
	}
	p = &dataset.Pair{Name: fmt.Sprint(k)}
	p.Left, p.Truth = view(0)
	p.Right, ofRight = view(1)
	return p, ofRight
}

func surveyBoxes(t *testing.T, check bool, change func(k int, p *dataset.Pair)) (*surveys.Survey, error) {
	t.Helper()
	return surveys.Take(t.Context(), video(4, check, change), nil)
}

func video(frames int, check bool, change func(k int, p *dataset.Pair)) *dataset.Set {
	set := &dataset.Set{CheckTruth: check}
	for k := range frames {
		p, _ := boxes(k)
		change(k, p)
		set.Entries = append(set.Entries, &dataset.Entry{
			Name: p.Name, Files: []string{"left", "right", "truth/" + p.Name}, Read: func() (*dataset.Pair, error) { return p, nil },
		})
	}
	return set
}

// oneRow leaves the truth of a row that no probe of the grid is near.
func oneRow(factor float32) func(int, *dataset.Pair) {
	return func(_ int, p *dataset.Pair) {
		row := disparity.New(p.Truth.Width, p.Truth.Height)
		copy(row.Pix[20*row.Width:][:row.Width], scaled(p.Truth, factor).Pix)
		p.Truth = row
	}
}

func fewPoints(factor float32) func(int, *dataset.Pair) {
	return func(_ int, p *dataset.Pair) {
		few := disparity.New(p.Truth.Width, p.Truth.Height)
		for i := 0; i < len(few.Pix); i += 331 {
			few.Pix[i] = factor * p.Truth.Pix[i]
		}
		p.Truth = few
	}
}

func TestTruthIsTestedAgainstTheImages(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	eachValue := func(change func(d float32) float32) func(int, *dataset.Pair) {
		return func(_ int, p *dataset.Pair) {
			for i, d := range p.Truth.Pix {
				p.Truth.Pix[i] = change(d)
			}
		}
	}
	for name, c := range map[string]struct {
		change func(k int, p *dataset.Pair)
		cause  string
	}{
		"sound":  {func(int, *dataset.Pair) {}, "<nil>"},
		"noisy":  {eachValue(func(d float32) float32 { return d + float32(random.NormFloat64())/2 }), "<nil>"},
		"sparse": {eachValue(func(d float32) float32 { return []float32{d, float32(math.NaN())}[min(random.IntN(8), 1)] }), "<nil>"},
		"dark, with one sensor's noise in both images": {func(_ int, p *dataset.Pair) {
			left, right := p.Left.RGB(), p.Right.RGB()
			for i := range left {
				noise := uint16(random.IntN(2000))
				left[i], right[i] = left[i]/256+noise, right[i]/256+noise
			}
			p.Left, p.Right = dataset.FromRGB(p.Left.Width, p.Left.Height, left), dataset.FromRGB(p.Left.Width, p.Left.Height, right)
		}, "<nil>"},

		"one that may show a mirror": {func(k int, p *dataset.Pair) {
			if k == 1 {
				eachValue(func(float32) float32 { return 30 })(k, p)
			}
		}, "truth/1: the truth "},
		"one of another scale": {func(k int, p *dataset.Pair) { p.Truth = scaled(p.Truth, []float32{1, 0.5, 1, 1}[k]) }, "truth/1: the images show 2 times"},
		"a sixteenth":          {eachValue(func(d float32) float32 { return d / 16 }), "`truth_scale`"},
		"sixteenfold":          {eachValue(func(d float32) float32 { return d * 16 }), "`truth_scale`"},
		"mixed with holes":     {eachValue(func(d float32) float32 { return d * random.Float32() }), "interpolation"},
		"clipped below":        {eachValue(func(d float32) float32 { return max(d, 7) }), "stops at a limit"},
		"wrapped":              {eachValue(func(d float32) float32 { return float32(math.Mod(float64(d)-0.2, 8)) }), "starts again at 0"},
		"all 5% too great":     {eachValue(func(d float32) float32 { return d * 1.05 }), "truth: the images show 0.952 times"},
		"all 2% too great":     {eachValue(func(d float32) float32 { return d * 1.02 }), "<nil>"},
		"one 5% too great":     {func(k int, p *dataset.Pair) { p.Truth = scaled(p.Truth, []float32{1, 1.05, 1.01, 1.01}[k]) }, "<nil>"},
		"of rays, with cameras": {func(_ int, p *dataset.Pair) {
			p.Rig = &camera.Rig{Calibration: camera.Calibration{Focal: 100, CentreX: 80, CentreY: 28}}
			for i, d := range p.Truth.Pix {
				p.Truth.Pix[i] = d * 100 / float32(math.Hypot(math.Hypot(float64(i%p.Truth.Width-80), float64(i/p.Truth.Width-28)), 100))
			}
		}, "the length of each ray"},
		"sound, with cameras": {func(_ int, p *dataset.Pair) {
			p.Rig = &camera.Rig{Calibration: camera.Calibration{Focal: 100, CentreX: 80, CentreY: 28}}
		}, "<nil>"},
		"one row":               {oneRow(1), "<nil>"},
		"a few points":          {fewPoints(1), "<nil>"},
		"a few points, doubled": {fewPoints(2), "few sure matches"},
		"one row, doubled":      {oneRow(2), "0.5 times"},
		"the right view's":      {func(k int, p *dataset.Pair) { _, p.Truth = boxes(k) }, "the right image"},
		"the last frame's": {func(k int, p *dataset.Pair) {
			last, _ := boxes(k + 9) // the boxes repeat after ten frames
			p.Truth = last.Truth
		}, "another pair"},
		"in doubt": {func(_ int, p *dataset.Pair) { p.Doubt = interpret.Doubt("holes") }, "truth/0: holes"},
	} {
		if _, err := surveyBoxes(t, true, c.change); !strings.Contains(fmt.Sprint(err), c.cause) {
			t.Errorf("%s: got %v, want %s", name, err, c.cause)
		}
		if _, err := surveyBoxes(t, false, c.change); err != nil {
			t.Errorf("%s, when trusted: %v", name, err)
		}
	}
}

func TestTheLeastDisparityDoesNotMagnifyAnError(t *testing.T) {
	set := video(4, true, func(int, *dataset.Pair) {})
	for k, entry := range set.Entries {
		p, _ := boxes(k)
		p = p.Shifted(-100)
		p = (&dataset.Pair{Left: p.Left, Right: p.Right, Truth: scaled(p.Truth, 0.99)}).Shifted(85)
		entry.Read = func() (*dataset.Pair, error) { return p, nil }
	}
	if _, err := surveys.Take(t.Context(), set, nil); err != nil {
		t.Error(err)
	}
}

func TestMirroredTruthIsRefused(t *testing.T) {
	mirrored := video(1, true, func(_ int, p *dataset.Pair) {
		for row := range slices.Chunk(p.Truth.Pix, p.Truth.Width) {
			slices.Reverse(row)
		}
	})
	if _, err := surveys.Take(t.Context(), mirrored, nil); !strings.Contains(fmt.Sprint(err), "when mirrored") {
		t.Errorf("got %v", err)
	}
}

func TestOnePairShowsAWrongBaseline(t *testing.T) {
	for factor, want := range map[float32]string{1: "<nil>", 1.04: "<nil>", 1.07: "0.935 times"} {
		one := video(1, true, func(_ int, p *dataset.Pair) { p.Truth = scaled(p.Truth, factor) })
		if _, err := surveys.Take(t.Context(), one, nil); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("at %v times, got %v", factor, err)
		}
	}
}

func TestTruthThatWasCroppedAtOtherRowsIsRefused(t *testing.T) {
	for rows, want := range map[int]string{0: "<nil>", 1: "<nil>", 7: "rows off", -7: "rows off"} {
		_, err := surveyBoxes(t, true, func(k int, p *dataset.Pair) {
			for i := range p.Truth.Pix { // a ground, whose disparity grows downwards
				x, y := i%p.Truth.Width, i/p.Truth.Width
				grey := func(x float64) uint8 {
					texture := func(x int) float64 { return float64(uint8(rand.NewPCG(uint64(x), uint64(k+y/4)).Uint64() >> 8)) }
					whole, part := math.Modf(x / 2)
					return uint8(texture(int(whole))*(1-part) + texture(int(whole)+1)*part)
				}
				d := func(y int) float64 { return 30 + float64(y)/5 }
				p.Left.Pix[i], p.Right.Pix[i], p.Truth.Pix[i] = grey(float64(x)), grey(float64(x)+d(y)), float32(d(y+rows))
			}
		})
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("at %d rows, got %v", rows, err)
		}
	}
}

func TestRealTruthFitsItsImages(t *testing.T) {
	if os.Getenv("LIFTCRF_DATA") == "" {
		t.Skip("LIFTCRF_DATA is not set")
	}
	for _, name := range []string{"kitti2015", "kitti2012", "middlebury", "eth3d"} {
		set, err := layout.Open(filepath.Join(os.Getenv("LIFTCRF_DATA"), name), dataset.Options{})
		if err != nil {
			t.Fatal(err)
		}
		set.Entries, set.CheckTruth = set.Entries[:5], true
		if s, err := surveys.Take(t.Context(), set, nil); err != nil || s.Warnings != nil {
			t.Errorf("%s: got %v, %q", name, err, s.Warnings)
		}
	}
}

func TestAFewWrongFilesAmongManyAreFound(t *testing.T) {
	for want, truthOf := range map[string]map[int]int{ // the even sample takes every fifth pair
		"<nil>":      {},
		"truth/17: ": {17: 19},
		"truth/12 and 1 more: the truth of another pair": {12: 27, 27: 12},
	} {
		set := video(40, true, func(k int, p *dataset.Pair) {
			other, _ := boxes(cmp.Or(truthOf[k], k))
			p.Truth = other.Truth
		})
		if _, err := surveys.Take(t.Context(), set, nil); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestTruthMayBelongToANeighbourInAnotherSplit(t *testing.T) {
	whole := video(3, true, func(k int, p *dataset.Pair) {
		last, _ := boxes(k + 9)
		p.Truth = last.Truth
	})
	part := whole.Filter(func(e *dataset.Entry) bool { return e.Name == "1" })
	if _, err := surveys.TakePart(t.Context(), part, whole, nil); !strings.Contains(fmt.Sprint(err), "truth/1: the truth of another pair") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyStrayTruthIsLeftOutOfTheRange(t *testing.T) {
	patch := func(p *dataset.Pair, width, height int, d float32, seen bool) {
		for k := range width * height {
			i := (20+k/width)*p.Truth.Width + 120 + k%width
			p.Truth.Pix[i] = d
			if seen {
				p.Right.Pix[i-int(d)] = p.Left.Pix[i]
			}
		}
	}
	for name, c := range map[string]struct {
		change func(p *dataset.Pair)
		want   float32
	}{
		"scattered": {func(p *dataset.Pair) { p.Truth.Pix[100], p.Truth.Pix[900], p.Truth.Pix[3000] = 900, 40, 1e9 }, 16},
		"a patch":   {func(p *dataset.Pair) { patch(p, 4, 3, 100, false) }, 16},
		"a blot":    {func(p *dataset.Pair) { patch(p, 9, 8, 100, false) }, 16},
		"an object": {func(p *dataset.Pair) { patch(p, 9, 8, 100, true) }, 100},
		"a slope": {func(p *dataset.Pair) {
			for i := range 49 {
				p.Truth.Pix[i] = 16 + float32(i)/2
			}
		}, 40},
	} {
		s, err := surveyBoxes(t, true, func(_ int, p *dataset.Pair) { c.change(p) })
		named := slices.ContainsFunc(s.Warnings, func(w string) bool { return strings.Contains(w, "stray") })
		if err != nil || s.Greatest != c.want || named != (c.want == 16) {
			t.Errorf("%s: got %v, %q, %v", name, s.Greatest, s.Warnings, err)
		}
		if s, _ := surveyBoxes(t, false, func(_ int, p *dataset.Pair) { c.change(p) }); s.Greatest != s.Pairs[0].Greatest {
			t.Errorf("%s: trusted truth reaches only %v", name, s.Greatest)
		}
	}
}

func TestOnePairsTruthUpsideDownIsRefused(t *testing.T) {
	for _, flip := range []bool{false, true} {
		_, err := surveyBoxes(t, true, func(k int, p *dataset.Pair) {
			half := len(p.Truth.Pix) / 2 // the upper one is a plain sky with no truth
			clear(p.Left.Pix[:half])
			clear(p.Right.Pix[:half])
			copy(p.Truth.Pix, disparity.New(p.Truth.Width, p.Truth.Height/2).Pix)
			if flip && k == 2 {
				rows := slices.Collect(slices.Chunk(p.Truth.Pix, p.Truth.Width))
				slices.Reverse(rows)
				p.Truth.Pix = slices.Concat(rows...)
			}
		})
		if refused := strings.Contains(fmt.Sprint(err), "upside down"); refused != flip || !flip && err != nil {
			t.Errorf("flipped %v: got %v", flip, err)
		}
	}
}
