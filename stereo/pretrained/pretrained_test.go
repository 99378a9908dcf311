package pretrained_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/procedural"
	"github.com/liftcrf/liftcrf/dataset/synthetic"
	"github.com/liftcrf/liftcrf/depth"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/nn"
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
		predictor := stereo.NewPredictor(must(pretrained.BuiltIn()))
		predictor.Scale, predictor.Labels = scale, 32
		prediction, err := predictor.Predict(t.Context(), &dataset.Pair{Left: window(0), Right: window(shift)})
		if err != nil {
			t.Fatal(err)
		}
		if score, err := disparity.Compare(prediction.Disparity, truth); err != nil || score.Bad(3) > 3 {
			t.Errorf("at scale %d, bad3 is %v (%v)", scale, score.Bad(3), err)
		}
	}
}

// The coarsest CRF smooths such an object away, so only its unaries keep its label from being pruned.
func TestSmallObjectsFarBeforeTheirSceneAreFound(t *testing.T) {
	const width, height, side, objects = 512, 256, 32, 4
	pair := procedural.New(1, 1, dataset.Options{}).Entries[0].Draw(width, height, 32, 1)
	texture := must(synthetic.New(7, 1).Entries[0].Read()).Left
	truth, views := disparity.New(width, height), [2][]uint16{pair.Left.RGB(), pair.Right.RGB()}
	for i := range objects * side * side {
		k, x, y := i/side/side, i%side, i/side%side
		at, d := (16+60*k+y)*width+300+37*k+x, 110+18*k
		truth.Pix[at] = float32(d)
		for camera, view := range views {
			for c := range dataset.Channels {
				view[(at-camera*d)*dataset.Channels+c] = 257 * uint16(texture.Pix[((30+y)*texture.Width+50*k+x)*dataset.Channels+c])
			}
		}
	}
	pair = &dataset.Pair{Left: dataset.FromRGB(width, height, views[0]), Right: dataset.FromRGB(width, height, views[1])}
	prediction := must(must(pretrained.NewBuiltInPredictor()).Predict(t.Context(), pair))
	if wrong := must(disparity.Compare(prediction.Disparity, truth)).Bad(3); wrong > 35 {
		t.Errorf("%v%% of the objects are wrong", wrong)
	}
}

func TestTheModelIsSmallAndStatesItsTerms(t *testing.T) {
	history := must(pretrained.BuiltIn()).History
	if len(history) == 0 || !strings.Contains(history[len(history)-1].Terms, "not for commercial use") {
		t.Errorf("its history is %+v", history)
	}
	if size := must(os.Stat("built-in.safetensors")).Size(); size >= 5e6 {
		t.Errorf("its file has %d bytes", size)
	}
}

// A calibration holds only for the weights that it was made with, so rounding them afterwards would lose it.
func TestTheModelPredictsInIntegers(t *testing.T) {
	if used := must(must(pretrained.NewBuiltInPredictor()).InEffect()); used.Arithmetic != nn.Int8 {
		t.Errorf("its arithmetic is %q", used.Arithmetic)
	}
}

func TestTheTagLeavesOnlyTheSyntheticModel(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-tags", "mit", "-deps", "-f", `{{join .EmbedFiles " "}}`, "../../cmd/liftcrf")
	embedded := strings.Fields(string(must(list.Output())))
	models := slices.DeleteFunc(embedded, func(name string) bool { return !strings.HasSuffix(name, ".safetensors") })
	if !slices.Equal(models, []string{"synthetic.safetensors"}) {
		t.Errorf("the program holds %v", models)
	}
}
