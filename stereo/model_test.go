package stereo_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/synthetic"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/vote"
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

func TestStoredModelOpensWhole(t *testing.T) {
	model := newPredictor(t).Model
	if model.Labels != 32 || model.Pairwise.Weight == 0 || model.Pruner == nil || len(model.TrainedOn) == 0 {
		t.Errorf("the model lacks a part: %+v", model)
	}
	var again bytes.Buffer
	stored, err := os.ReadFile(storedModel)
	if err = errors.Join(err, model.Encode(&again)); err != nil || !bytes.Equal(again.Bytes(), stored) {
		t.Errorf("writing it again gives other bytes (%v)", err)
	}
	for fault, content := range map[string][]byte{
		"cut short":    stored[:len(stored)-5],
		"newer format": bytes.Replace(stored, []byte(`{\"version\":1,\"labels`), []byte(`{\"version\":9,\"labels`), 1),
		"damaged":      bytes.Replace(stored, []byte(`\"labels\":32`), []byte(`\"labels\":-2`), 1),
	} {
		if _, err := stereo.Decode(bytes.NewReader(content)); err == nil || !strings.Contains(err.Error(), fault) {
			t.Errorf("got %v, want an error with %q", err, fault)
		}
	}
}

func TestStoredModelWithALearnedPairwiseTermOpensWhole(t *testing.T) {
	stored, err := os.ReadFile("testdata/model-v2.safetensors")
	if err != nil {
		t.Fatal(err)
	}
	model, err := stereo.Decode(bytes.NewReader(stored))
	if err != nil || model.Edges == nil {
		t.Fatalf("got %+v, %v", model, err)
	}
	var again bytes.Buffer
	if err := model.Encode(&again); err != nil || !bytes.Equal(again.Bytes(), stored) {
		t.Errorf("writing it again gives other bytes (%v)", err)
	}
}

func TestAVoterIsStoredWithItsModel(t *testing.T) {
	model := newPredictor(t).Model
	var stored bytes.Buffer
	var err error
	if model.Voter, err = vote.New(5); err == nil {
		err = model.Encode(&stored)
	}
	if err != nil {
		t.Fatal(err)
	}
	again, err := stereo.Decode(&stored)
	if err != nil || again.Voter == nil || !slices.Equal(again.Voter.Weights(), model.Voter.Weights()) {
		t.Errorf("got %+v, %v", again, err)
	}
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
	tall := &dataset.Pair{Left: &dataset.Image{Width: synthetic.Width}, Right: &dataset.Image{Width: synthetic.Width}}
	for _, entry := range synthetic.New(3, 3).Entries {
		pair, _ := entry.Read()
		tall.Left.Pix, tall.Right.Pix = append(tall.Left.Pix, pair.Left.Pix...), append(tall.Right.Pix, pair.Right.Pix...)
	}
	tall.Left.Height, tall.Right.Height = 3*synthetic.Height, 3*synthetic.Height
	p := newPredictor(t)
	whole := predict(t, p, tall)
	p.Memory = 22e6 // about 130 rows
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
	if _, err := p.Predict(t.Context(), tall); !errors.Is(err, stereo.ErrMemory) {
		t.Errorf("got %v, want a refusal", err)
	}
}
