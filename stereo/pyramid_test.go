package stereo_test

import (
	"image"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/synthetic"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/kind"
	"github.com/liftcrf/liftcrf/trainer"
)

// storedPyramid returns the default predictor, with the model's labels, of a small pyramid that was trained on the built-in scenes.
func storedPyramid(t *testing.T) *stereo.Predictor {
	t.Helper()
	model := decoded(t, stored(t, "v3-pyramid"))
	p, err := stereo.DefaultInference(model).Predictor(model)
	if err != nil || model.Numbers["detail"] == nil || model.Temperature == 0 || model.Pruner == nil {
		t.Fatalf("the model lacks a part: %+v, %v", model, err)
	}
	p.Labels = model.Labels
	return p
}

func bad(t *testing.T, p *stereo.Predictor, pixels int) float64 {
	var score disparity.Score
	for _, entry := range synthetic.New(77, 4).Entries {
		pair, _ := entry.Read()
		own, _ := disparity.Compare(predict(t, p, pair), pair.Truth)
		score.Add(own)
	}
	return float64(score.Bad(pixels))
}

func TestEachStepAfterThePyramidHelps(t *testing.T) {
	p := storedPyramid(t)
	all := bad(t, p, 1)
	p.Detail = false
	withoutDetail := bad(t, p, 1)
	p.Subpixel = false
	if neither := bad(t, p, 1); !(all < withoutDetail && withoutDetail < neither && all < 20) {
		t.Errorf("bad1 is %v, without the full-size CRF %v, and without sub-pixel disparities too %v", all, withoutDetail, neither)
	}
}

func TestThePyramidTakesAnySizeAndAnyLabels(t *testing.T) {
	p := storedPyramid(t)
	for i, size := range []image.Point{{1, 1}, {2, 3}, {37, 23}, {5, 90}, {91, 1}} {
		p.Labels, p.Scale = []int{1, 2, 7, 33, 200}[i], kind.Scale(i%3)
		black := dataset.NewImage(image.NewGray(image.Rectangle{Max: size}))
		prediction, err := p.Predict(t.Context(), &dataset.Pair{Left: black, Right: black})
		if err != nil {
			t.Fatal(size, err)
		}
		for _, m := range []*disparity.Map{prediction.Disparity, prediction.Network, prediction.Confidence} {
			if _, _, known := m.Range(); m.Width != size.X || m.Height != size.Y || known != size.X*size.Y {
				t.Errorf("a pair of %v gives a map of %dx%d with %d pixels known", size, m.Width, m.Height, known)
			}
		}
	}
	p = storedPyramid(t)
	own := bad(t, p, 3)
	if p.Labels = 77; bad(t, p, 3) > 2*own {
		t.Errorf("bad3 is %v with the labels of training, and %v with more", own, bad(t, p, 3))
	}
}

func TestThePyramidsBandsAgreeWithTheWhole(t *testing.T) {
	const scenes = 9
	left := dataset.Image{Width: synthetic.Width, Height: scenes * synthetic.Height, Channels: 3}
	tall := &dataset.Pair{Left: &left, Right: new(left)}
	for _, entry := range synthetic.New(3, scenes).Entries {
		pair, _ := entry.Read()
		tall.Left.Pix, tall.Right.Pix = append(tall.Left.Pix, pair.Left.Pix...), append(tall.Right.Pix, pair.Right.Pix...)
	}
	p := storedPyramid(t)
	whole := predict(t, p, tall)
	p.Memory = tight(t, p, tall)
	banded, differing := predict(t, p, tall), 0
	for i, d := range banded.Pix {
		if !(math.Abs(float64(d-whole.Pix[i])) <= 1) {
			differing++
		}
	}
	if differing > len(whole.Pix)/200 || slices.Equal(banded.Pix, whole.Pix) {
		t.Errorf("%d of %d pixels differ, or there were no bands", differing, len(whole.Pix))
	}
}

func TestThePyramidLearnsAlikeOnAnyNumberOfThreads(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	c, _ := stereo.Preset("pyramid")
	c.Design.Design = stereo.Pyramid{Features: []int{16, 8, 8, 8}, Aggregation: []int{8, 8}}
	c.Labels, c.Crop, c.PretrainEpochs, c.SamplesPerItem, c.PairwiseRate = 30, stereo.Size{Width: 63, Height: 31}, 2, 2, 1e-3
	if err := c.Schedule.UnmarshalText([]byte("top1+connected:1,ground:1")); err != nil {
		t.Fatal(err)
	}
	var files [2][]byte
	for i := range files {
		runtime.GOMAXPROCS(1 + 3*i)
		model, err := stereo.NewModel(c)
		if err != nil {
			t.Fatal(err)
		}
		first := slices.Clone(model.Network.Weights())
		task := &stereo.Task{
			Predictor: stereo.NewPredictor(model), Crop: c.Crop, Margin: c.Margin, Augmentation: c.Augmentation,
			Training: synthetic.New(1, 2).Entries, Cache: dataset.NewCache(1e8),
		}
		run, err := trainer.New(task, c.Config)
		if err == nil {
			err = run.Run(t.Context(), nil)
		}
		if err == nil {
			err = task.Fit(t.Context(), 3)
		}
		if err != nil || slices.Equal(first, model.Network.Weights()) || model.Temperature == 0 || model.Numbers["detail"] == nil {
			t.Fatalf("got %+v, %v", model, err)
		}
		files[i] = encoded(t, model)
	}
	if !slices.Equal(files[0], files[1]) {
		t.Error("three threads give another model than one")
	}
}

func TestASampleHasOnlyTheLabelsThatItNeeds(t *testing.T) {
	p := storedPyramid(t)
	p.Model.Labels = 400
	for truth, want := range map[float32]int{20: 64, 150: 80, 500: 200} {
		entry := &dataset.Entry{Read: func() (*dataset.Pair, error) {
			pair, err := synthetic.New(1, 1).Entries[0].Read()
			pair.Truth.Pix[5] = truth
			return pair, err
		}}
		sample, err := (&stereo.Task{Predictor: p, Training: []*dataset.Entry{entry}}).Sample(0, 1)
		if err != nil || sample.Input.Labels != want {
			t.Errorf("truth up to %v gives %d labels, want %d (%v)", truth, sample.Input.Labels, want, err)
		}
	}
}
