package stereo_test

import (
	"math/rand/v2"
	"testing"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/procedural"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/kind"
	"github.com/liftcrf/liftcrf/stereo/pretrained"
	"github.com/liftcrf/liftcrf/stereo/synthetic"
)

// wall returns a pair that shows a textured wall at one disparity.
func wall(width, height, shift int) *dataset.Pair {
	const grain = 6
	random := rand.New(rand.NewPCG(1, 2))
	blocks := make([]uint16, (width+shift+grain)*(height+grain))
	for i := range blocks {
		blocks[i] = 257 * uint16(random.IntN(256))
	}
	view := func(from int) *dataset.Image {
		m := &dataset.Image{Width: width, Height: height}
		for i := range width * height {
			v := blocks[i/width/grain*(width+shift)+(i%width+from)/grain]
			m.Pix = append(m.Pix, v, v, v)
		}
		return m
	}
	truth := disparity.New(width, height)
	for i := range truth.Pix {
		if i%width >= shift {
			truth.Pix[i] = float32(shift)
		}
	}
	return &dataset.Pair{Left: view(0), Right: view(shift), Truth: truth}
}

func shipped(t *testing.T, change func(*stereo.Inference)) *stereo.Predictor {
	t.Helper()
	model, err := synthetic.Model()
	if err != nil {
		t.Fatal(err)
	}
	s := stereo.DefaultInference(model)
	change(&s)
	p, err := s.Predictor(model)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestThePredictorSuitsThePairUnlessItIsToldOtherwise(t *testing.T) {
	for name, c := range map[string]struct {
		width, shift int
		change       func(*stereo.Inference)
		scale        kind.Scale
		said         string
	}{
		"a small pair":              {200, 11, func(*stereo.Inference) {}, kind.DoubleSize, "chose 32 labels, and matched at double size too"},
		"a wide pair":               {1100, 33, func(*stereo.Inference) {}, kind.FullSize, "chose 64 labels"},
		"beyond the model's labels": {1100, 300, func(*stereo.Inference) {}, kind.FullSize, "chose 368 labels"},
		"fast":                      {200, 11, func(s *stereo.Inference) { s.Fast = true }, kind.FullSize, "chose 32 labels"},
		"half":                      {200, 11, func(s *stereo.Inference) { s.Scale = kind.HalfSize }, kind.HalfSize, "chose 32 labels"},
		"given labels":              {200, 11, func(s *stereo.Inference) { s.Labels = 20 }, kind.FullSize, "chose 0 labels"},
	} {
		pair := wall(c.width, 96, c.shift)
		prediction, err := shipped(t, c.change).Predict(t.Context(), pair)
		if err != nil {
			t.Fatal(err)
		}
		var choices stereo.Choices
		choices.Add(prediction)
		if score, _ := disparity.Compare(prediction.Disparity, pair.Truth); score.Bad(2) > 3 || prediction.Scale != c.scale || choices.String() != c.said {
			t.Errorf("%s: bad2 is %v at scale %d, and it %v", name, score.Bad(2), prediction.Scale, choices)
		}
	}
}

func TestHintsMendOtherPixelsAndWrongOnesDoLittleHarm(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	model, err := pretrained.Model()
	if err != nil {
		t.Fatal(err)
	}
	old := stereo.NewPredictor(model)
	old.Vote, old.Labels = false, 48
	banded := shipped(t, func(s *stereo.Inference) { s.Labels, s.Scale = 48, kind.DoubleSize })
	banded.Memory = tight(t, banded, wall(160, 256, 0))
	for name, p := range map[string]*stereo.Predictor{"a pyramid": shipped(t, func(s *stereo.Inference) { s.Labels = 48 }), "in bands": banded, "a chain": old} {
		bad2 := func(share, wrong float32) disparity.Figure {
			var score disparity.Score
			for seed := range uint64(2) {
				random, pair := rand.New(rand.NewPCG(seed, 3)), procedural.New(9, 1, dataset.Options{}).Entries[0].Draw(160, 256, 48, seed)
				pair.Hints = disparity.New(160, 256)
				others := pair.Truth.Crop(pair.Left.Bounds())
				for i, d := range pair.Truth.Pix {
					if random.Float32() < share {
						if random.Float32() < wrong {
							d = 47 * random.Float32()
						}
						pair.Hints.Pix[i], others.Pix[i] = d, pair.Hints.Pix[i]
					}
				}
				own, _ := disparity.Compare(predict(t, p, pair), others)
				score.Add(own)
			}
			return score.Bad(2)
		}
		none, right, mostly, allWrong := bad2(0, 0), bad2(0.02, 0), bad2(0.02, 0.05), bad2(0.001, 1)
		if !(right < none*2/3 && mostly < none*2/3 && allWrong < 1.25*none) {
			t.Errorf("%s: bad2 is %v without hints, %v with them, %v if a few are wrong, and %v with a few wrong ones alone", name, none, right, mostly, allWrong)
		}
	}
}
