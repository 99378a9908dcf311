package pretrained_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/synthetic"
	"github.com/liftcrf/liftcrf/depth"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/pretrained"
)

func Example() {
	pair, err := synthetic.New(7, 1).Entries[0].Read() // or dataset.ReadPair("left.png", "right.png")
	if err != nil {
		panic(err)
	}
	predictor, err := pretrained.NewPredictor()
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
		m := &dataset.Image{Width: width, Height: height}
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
	for _, scale := range []stereo.Scale{stereo.FullSize, stereo.HalfSize, stereo.DoubleSize} {
		predictor, _ := pretrained.NewPredictor()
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

func TestTheModelIsSmallAndComplete(t *testing.T) {
	model, err := pretrained.Model()
	if err != nil {
		t.Fatal(err)
	}
	if model.Labels <= 192 || model.Pruner == nil {
		t.Errorf("it has %d labels, and the pruner %v", model.Labels, model.Pruner)
	}
	if file, err := os.Stat("model.safetensors"); err != nil || file.Size() >= 2e6 {
		t.Errorf("the file is not under 2 MB (%v)", err)
	}
}

func TestTheModelNeverSawThePairsThatScoreIt(t *testing.T) {
	data := os.Getenv("LIFTCRF_DATA")
	if data == "" {
		t.Skip("LIFTCRF_DATA is not set")
	}
	model, err := pretrained.Model()
	if err != nil {
		t.Fatal(err)
	}
	check := func(trained bool, left, right string) {
		pair, err := dataset.ReadPair(filepath.Join(data, left), filepath.Join(data, right))
		if err != nil {
			t.Fatal(err)
		}
		if slices.Contains(model.TrainedOn, pair.Fingerprint()) != trained {
			t.Errorf("%s: trained on it should be %v", left, trained)
		}
	}
	for n := 1; n <= 40; n++ {
		check(n%5 != 0, fmt.Sprintf("kitti2015/training/image_2/%06d_10.png", n), fmt.Sprintf("kitti2015/training/image_3/%06d_10.png", n))
	}
	for n := 48; n <= 63; n++ {
		check(false, fmt.Sprintf("kitti2012/training/image_0/%06d_10.png", n), fmt.Sprintf("kitti2012/training/image_1/%06d_10.png", n))
	}
	for _, scene := range []string{"tsukuba", "venus", "teddy", "cones"} {
		check(false, "middlebury/stereo/MiddV2/"+scene+"/imL.png", "middlebury/stereo/MiddV2/"+scene+"/imR.png")
	}
}
