package pretrained_test

import (
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/synthetic"
	"github.com/liftcrf/liftcrf/depth"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/kind"
	"github.com/liftcrf/liftcrf/stereo/pretrained"
)

func Example() {
	pair, err := synthetic.New(7, 1).Entries[0].Read() // or dataset.ReadPair("left.png", "right.png")
	if err != nil {
		panic(err)
	}
	predictor, err := pretrained.NewBuiltInPredictor()
	if err != nil {
		panic(err)
	}
	prediction, err := predictor.Predict(context.Background(), pair)
	if err != nil {
		panic(err)
	}
	metres := depth.Calibration{Focal: 720, Baseline: 0.54}.Map(prediction.Disparity) // for disparity.WriteFile

	fmt.Printf("%dx%d depths\n", metres.Width, metres.Height)
	// Output: 256x96 depths
}

func TestEveryScaleFindsAShift(t *testing.T) {
	const shift, width, height = 9, 161, 63
	scene, err := synthetic.New(7, 1).Entries[0].Read()
	if err != nil {
		t.Fatal(err)
	}
	window := func(from int) *dataset.Image {
		m := &dataset.Image{Width: width, Height: height, Channels: dataset.Channels}
		for y := range height {
			m.Pix = append(m.Pix, scene.Left.Pix[(y*scene.Left.Width+from)*dataset.Channels:][:width*dataset.Channels]...)
		}
		return m
	}
	truth := disparity.New(width, height)
	for i := range truth.Pix {
		if i%width >= shift {
			truth.Pix[i] = shift
		}
	}
	for _, scale := range []kind.Scale{kind.FullSize, kind.HalfSize, kind.DoubleSize} {
		predictor := stereo.NewPredictor(must(pretrained.Model()))
		predictor.Scale, predictor.Model.Labels = scale, 32
		prediction, err := predictor.Predict(t.Context(), &dataset.Pair{Left: window(0), Right: window(shift)})
		if err != nil {
			t.Fatal(err)
		}
		if score, err := disparity.Compare(prediction.Disparity, truth); err != nil || score.Bad(3) > 3 {
			t.Errorf("at scale %d, bad3 is %v (%v)", scale, score.Bad(3), err)
		}
	}
}

func TestTheModelsAreSmallAndComplete(t *testing.T) {
	for name, open := range map[string]func() (*stereo.Model, error){stereo.BuiltIn: pretrained.BuiltIn, stereo.BuiltIn1: pretrained.Model} {
		model, err := open()
		if err != nil {
			t.Fatal(err)
		}
		if old := name == stereo.BuiltIn1; model.Labels <= 192 || model.Pruner == nil || (model.Networks["voter"] != nil) != old || (model.Numbers["detail"] == nil) != old {
			t.Errorf("%s is %+v", name, model)
		}
		if file, err := os.Stat(name + ".safetensors"); err != nil || file.Size() >= 2e6 {
			t.Errorf("%s is not under 2 MB (%v)", name, err)
		}
	}
}
