package vote

import (
	"image"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/nn"
)

// wall returns a flat wall whose estimate has doubtful holes.
func wall(width, height int, seed uint64) evidence {
	random := rand.New(rand.NewPCG(seed, 0))
	level := 10 + 10*random.Float32()
	filled := func(v float32) *disparity.Map {
		return &disparity.Map{Width: width, Height: height, Pix: slices.Repeat([]float32{v}, width*height)}
	}
	e := evidence{
		image:     nn.Image{Width: width, Height: height, Channels: colours, Pix: make([]float32, width*height*colours)},
		disparity: filled(level), confidence: filled(0.9), best: filled(level), bestConfidence: filled(0.9),
	}
	holes := []image.Point{{random.IntN(width), random.IntN(height)}, {random.IntN(width), random.IntN(height)}}
	for i := range e.disparity.Pix {
		e.image.Pix[i*colours] = random.Float32()
		e.disparity.Pix[i] += random.Float32() - 0.5
		for _, hole := range holes {
			if image.Pt(i%width, i/width).Sub(hole).In(image.Rect(-6, -6, 6, 6)) {
				e.disparity.Pix[i], e.best.Pix[i], e.confidence.Pix[i] = level-8, level-8, 0.1
			}
		}
	}
	return e
}

// plainVoter gives all candidates the same weight.
func plainVoter(t testing.TB) *nn.Network {
	t.Helper()
	v, err := NewNetwork()
	if err == nil {
		err = v.SetWeights(make([]float32, v.WeightCount()))
	}
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestElectionsOnPaper(t *testing.T) {
	for want, votes := range map[float32][]candidate{
		7:  {{7, 1}},
		11: {{50, 0.4}, {12, 0.3}, {10, 0.15}, {10, 0.15}}, // two near candidates beat a heavier one
		20: {{40, 0.45}, {3, 0.45}, {20, 0.1}},             // never a mean of two surfaces
		31: {{33, 0.3}, {2, 0.1}, {30, 0.6}},               // a weighted mean on one
	} {
		var sorted []candidate
		for _, b := range votes {
			sorted = insert(sorted, b)
		}
		if got := combine(sorted); math.Abs(float64(got-want)) > 1e-5 {
			t.Errorf("%v gives %v, want %v", votes, got, want)
		}
	}
}

func TestEachOutputPointsAtItsCandidate(t *testing.T) {
	e := wall(160, 160, 1)
	const x, y = 81, 78
	for i := range e.disparity.Pix { // each cell has its own disparity
		e.disparity.Pix[i] = float32(i/160/side*100 + i%160/side)
		e.best.Pix[i] = 0.5
	}
	e.best.Pix[y*160+x], e.best.Pix[y*160+x+4], e.bestConfidence.Pix[y*160+x+4] = 77, 88, 1
	for output, want := range map[int]float32{ownDisparity: 1920, ownBest: 77, firstSurest: 88, firstMedian: 1921, firstMedian + 4*compass + 3: 320} {
		v := plainVoter(t)
		weights := v.Weights()
		weights[len(weights)-candidates+output] = 30
		_ = v.SetWeights(weights)
		if got, err := correct(t.Context(), v, e); err != nil || got.Pix[y*160+x] != want {
			t.Errorf("output %d gives %v, want %v (%v)", output, got.Pix[y*160+x], want, err)
		}
	}
}

func TestAnySize(t *testing.T) {
	v := plainVoter(t)
	for _, size := range []image.Point{{1, 1}, {3, 70}, {70, 2}, {21, 18}} {
		e := wall(size.X, size.Y, 2)
		got, err := correct(t.Context(), v, e)
		if err != nil {
			t.Fatal(err)
		}
		if least, greatest, known := got.Range(); known != size.X*size.Y || least < 2 || greatest > 20.5 {
			t.Errorf("%v gives %d pixels from %v to %v", size, known, least, greatest)
		}
	}
}
