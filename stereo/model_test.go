package stereo_test

import (
	"context"
	"errors"
	"fmt"
	"image"
	"math"
	"testing"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/synthetic"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/memory"
	"github.com/liftcrf/liftcrf/stereo"
)

// storedModel is a two-layer network, trained on the built-in scenes.
const storedModel = "testdata/model-v1.safetensors"

func Example() {
	model, err := stereo.ReadFile("testdata/model-v1.safetensors")
	if err != nil {
		panic(err)
	}
	pair, err := synthetic.New(7, 1).Entries[0].Read() // or dataset.ReadPair("left.png", "right.png")
	if err != nil {
		panic(err)
	}
	prediction, err := stereo.NewPredictor(model).Predict(context.Background(), pair)
	if err != nil {
		panic(err)
	}
	alone, _ := disparity.Compare(prediction.Network, pair.Truth)
	withCRF, _ := disparity.Compare(prediction.Disparity, pair.Truth)
	fmt.Println("the CRF helps:", withCRF.Bad(3) < alone.Bad(3))
	// Output: the CRF helps: true
}

func newPredictor(t *testing.T) *stereo.Predictor {
	t.Helper()
	model, err := stereo.ReadFile(storedModel)
	if err != nil {
		t.Fatal(err)
	}
	return stereo.NewPredictor(model)
}

func predict(t *testing.T, p *stereo.Predictor, pair *dataset.Pair) *disparity.Map {
	t.Helper()
	prediction, err := p.Predict(t.Context(), pair)
	if err != nil {
		t.Fatal(err)
	}
	return prediction.Disparity
}

func TestAnySizeAndAConstantImage(t *testing.T) {
	p := newPredictor(t)
	for _, size := range []image.Point{{1, 1}, {37, 23}, {5, 90}, {90, 1}} {
		black := dataset.NewImage(image.NewGray(image.Rectangle{Max: size}))
		m := predict(t, p, &dataset.Pair{Left: black, Right: black})
		if _, _, known := m.Range(); m.Width != size.X || m.Height != size.Y || known != size.X*size.Y {
			t.Errorf("a pair of %v gives a map of %dx%d with %d pixels known", size, m.Width, m.Height, known)
		}
	}
}

func TestBandsAgreeWithTheWhole(t *testing.T) {
	tall := &dataset.Pair{Left: &dataset.Image{Width: synthetic.Width, Channels: 3}, Right: &dataset.Image{Width: synthetic.Width, Channels: 3}}
	for _, entry := range synthetic.New(3, 3).Entries {
		pair, _ := entry.Read()
		tall.Left.Pix, tall.Right.Pix = append(tall.Left.Pix, pair.Left.Pix...), append(tall.Right.Pix, pair.Right.Pix...)
	}
	tall.Left.Height, tall.Right.Height = 3*synthetic.Height, 3*synthetic.Height
	p := newPredictor(t)
	p.Level, p.Iterations, p.Subpixel, p.CrossCheck = "unpruned", 10, false, false
	whole := predict(t, p, tall)
	p.Memory = tight(t, p, tall)
	differing := 0
	for i, d := range predict(t, p, tall).Pix {
		if !(math.Abs(float64(d-whole.Pix[i])) <= 1) {
			differing++
		}
	}
	if differing > len(whole.Pix)/200 {
		t.Errorf("%d of %d pixels differ", differing, len(whole.Pix))
	}
	p.Memory = 1e6
	if _, err := p.Predict(t.Context(), tall); !errors.Is(err, memory.ErrLimit) {
		t.Errorf("got %v, want a refusal", err)
	}
}

// tight returns about the least memory in which a pair can be predicted, so that it is cut into narrow bands.
func tight(t *testing.T, p *stereo.Predictor, pair *dataset.Pair) memory.Bytes {
	t.Helper()
	limited := *p
	limited.Memory = memory.Program
	for limited.CheckSize(stereo.Size{Width: pair.Left.Width, Height: pair.Left.Height}) != nil {
		if limited.Memory += 4e6; limited.Memory > 1e9 {
			t.Fatal("no band fits")
		}
	}
	return limited.Memory
}

func TestAPrunerIsUsedOnlyWhereItWasShownToDoNoHarm(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	scenes := synthetic.New(5, 5).Entries
	level := func(weight float64, heldOut []*dataset.Entry) (string, float64) {
		task := &stereo.Task{Predictor: newPredictor(t), Training: scenes[:2], Validation: heldOut}
		task.Predictor.Model.Pairwise = stereo.Pairwise{Weight: weight, Contrast: 10, Truncation: 8, Discount: 0.8}
		if err := task.Fit(t.Context(), 1e-4); err != nil {
			t.Fatal(err)
		}
		p := stereo.NewPredictor(decoded(t, encoded(t, task.Predictor.Model)))
		stored := p.Level
		p.Level, p.Iterations, p.Subpixel, p.CrossCheck = "ground", 10, false, false
		pruned := bad(t, p, 3)
		p.Level = "unpruned"
		return stored, pruned / bad(t, p, 3)
	}
	for _, c := range []struct {
		weight  float64
		heldOut []*dataset.Entry
		want    string
		harms   bool
	}{{0.01, scenes[2:], "ground", false}, {0.01, scenes[2:3], "unpruned", false}, {1, scenes[2:], "unpruned", true}} {
		if got, ratio := level(c.weight, c.heldOut); got != c.want || (ratio > 1.1) != c.harms {
			t.Errorf("the weight %v with %d pairs held out gives the level %s, and pruning multiplies bad3 by %.2f", c.weight, len(c.heldOut), got, ratio)
		}
	}
}
