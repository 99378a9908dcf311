package surveys_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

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
	set := &dataset.Set{CheckTruth: check}
	for k := range 4 {
		p, _ := boxes(k)
		change(k, p)
		set.Entries = append(set.Entries, &dataset.Entry{
			Name: p.Name, Files: []string{"left", "right", "truth/" + p.Name}, Read: func() (*dataset.Pair, error) { return p, nil },
		})
	}
	return surveys.Take(t.Context(), set, nil)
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
		"one mirror": {func(k int, p *dataset.Pair) {
			if k == 1 {
				eachValue(func(float32) float32 { return 30 })(k, p)
			}
		}, "<nil>"},

		"one of another scale": {func(k int, p *dataset.Pair) { p.Truth = scaled(p.Truth, []float32{1, 0.5, 1, 1}[k]) }, "truth/1: the images show 2 times"},
		"a sixteenth":          {eachValue(func(d float32) float32 { return d / 16 }), "`truth_scale`"},
		"sixteenfold":          {eachValue(func(d float32) float32 { return d * 16 }), "`truth_scale`"},
		"mixed with holes":     {eachValue(func(d float32) float32 { return d * random.Float32() }), "interpolation"},
		"the right view's":     {func(k int, p *dataset.Pair) { _, p.Truth = boxes(k) }, "the right image"},
		"the last frame's": {func(k int, p *dataset.Pair) {
			last, _ := boxes(k + 9) // the boxes repeat after ten frames
			p.Truth = last.Truth
		}, "before or after"},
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

func TestStrayTruthDoesNotWidenTheRange(t *testing.T) {
	for want, pixels := range map[float32][]int{
		16:  {100, 900, 901, 3000, 7777}, // scattered
		900: {500, 501, 660, 661},        // a small near object
	} {
		s, err := surveyBoxes(t, true, func(_ int, p *dataset.Pair) {
			for _, i := range pixels {
				p.Truth.Pix[i] = 900
			}
		})
		named := slices.ContainsFunc(s.Warnings, func(w string) bool { return strings.Contains(w, "stray") })
		if err != nil || s.Greatest != want || named != (want == 16) {
			t.Errorf("got %v, %q, %v; want %v", s.Greatest, s.Warnings, err, want)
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
