package stereo_test

import (
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/corpus"
	"github.com/liftcrf/liftcrf/dataset/procedural"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/imagefile"
	"github.com/liftcrf/liftcrf/memory"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/eval"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// wall returns a pair that shows a textured wall at one disparity.
func wall(width, height, shift int) *dataset.Pair {
	const grain = 6
	random := rand.New(rand.NewPCG(1, 2))
	blocks := make([]uint8, (width+shift+grain)*(height+grain))
	for i := range blocks {
		blocks[i] = uint8(random.IntN(256))
	}
	view := func(from int) *dataset.Image {
		m := &dataset.Image{Width: width, Height: height, Channels: dataset.Channels}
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

// pyramid returns a predictor whose model was trained on rendered scenes.
func pyramid(t *testing.T, change func(*stereo.Inference)) *stereo.Predictor {
	t.Helper()
	model, err := stereo.ReadFile("testdata/trained-pyramid.safetensors")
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
		prediction, err := pyramid(t, c.change).Predict(t.Context(), pair)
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

func TestTheFirstLookAtATallPairIsInBands(t *testing.T) {
	p, pair := pyramid(t, func(s *stereo.Inference) { s.Fast = true }), wall(200, 640, 11)
	p.Labels = 112 // those of the first look
	p.Memory, p.Labels = tight(t, p, pair), 0
	if found, err := p.Predict(t.Context(), pair); err != nil || found.Labels != 32 {
		t.Errorf("got %v, or other labels than 32", err)
	}
	p.Memory = memory.Program
	if _, err := p.Predict(t.Context(), pair); !errors.Is(err, memory.ErrLimit) || !strings.Contains(err.Error(), "112 labels") {
		t.Errorf("got %v, want a refusal of the first look", err)
	}
}

func TestAShiftedPairsMapsAreRestored(t *testing.T) {
	p, pair := pyramid(t, func(s *stereo.Inference) { s.Fast = true }), wall(200, 96, 11)
	for _, least := range []int{-16, 8} {
		shifted := pair.Shifted(least)
		found, err := p.Predict(t.Context(), shifted)
		if err != nil {
			t.Fatal(err)
		}
		for _, m := range []*disparity.Map{found.Disparity, found.Network} {
			if score, err := disparity.Compare(shifted.Restore(m), pair.Truth); err != nil || score.Bad(3) > 5 {
				t.Errorf("from the disparity %d, bad3 is %v: %v", least, score.Bad(3), err)
			}
		}
	}
}

func TestValidationGivesEvalsFigureOnAConvergedPair(t *testing.T) {
	pair := wall(400, 96, 12)
	pair.Left, pair.Right = pair.Right, pair.Left
	for i := range pair.Truth.Pix {
		pair.Truth.Pix[i] = -12
	}
	for y := range 96 { // a nearer wall below, so that the views are not simply swapped
		if row := 400 * dataset.Channels; y >= 32 {
			copy(pair.Right.Pix[y*row:], pair.Left.Pix[y*row+20*dataset.Channels:(y+1)*row])
			copy(pair.Truth.Pix[y*400:], slices.Repeat([]float32{20}, 400))
		}
	}
	p := pyramid(t, func(s *stereo.Inference) { s.Fast = true })
	t.Chdir(t.TempDir())
	for _, folder := range []string{"left", "right", "disparity"} {
		if err := os.Mkdir(folder, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	err := errors.Join(imagefile.WritePNG("left/0.png", pair.Left), imagefile.WritePNG("right/0.png", pair.Right), disparity.WriteFile("disparity/0.pfm", pair.Truth))
	if err != nil {
		t.Fatal(err)
	}
	for _, capture := range []dataset.Capture{{}, {MinDisparity: -4}, {Align: new(false)}} {
		data := corpus.Settings{Data: []string{"."}, Val: "none", TrustTruth: true, Capture: capture}
		scored, err := eval.Job{Data: data, Split: "all"}.Model(t.Context(), p)
		if err != nil {
			t.Fatal(err)
		}
		c, _ := corpus.Open(data)
		validated, err := (&stereo.Task{Predictor: p, Validation: c.Training.Entries}).Validate(t.Context())
		if err != nil || validated.CRF != float64(scored.Bad3) || (validated.CRF < 20) != (capture.Align == nil) {
			t.Errorf("%+v: validation gives %+v, and eval %v: %v", capture, validated, scored.Bad3, err)
		}
	}
}

func TestHintsMendOtherPixelsAndWrongOnesDoLittleHarm(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	model, err := stereo.ReadFile("testdata/model-v3.safetensors")
	if err != nil {
		t.Fatal(err)
	}
	old := stereo.NewPredictor(model)
	old.Labels = 48
	banded := pyramid(t, func(s *stereo.Inference) { s.Labels, s.Scale = 48, kind.DoubleSize })
	banded.Memory = tight(t, banded, wall(160, 256, 0))
	for name, p := range map[string]*stereo.Predictor{"a pyramid": pyramid(t, func(s *stereo.Inference) { s.Labels = 48 }), "in bands": banded, "a chain": old} {
		bad2 := func(share, wrong float32) disparity.Figure {
			var score disparity.Score
			for seed := range uint64(2) {
				random, pair := rand.New(rand.NewPCG(seed, 3)), procedural.Easy(9, 1, dataset.Options{}).Entries[0].Draw(160, 256, 48, seed)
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
