package kind_test

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"
	"testing"

	"gorgonia.org/gorgonia"

	"github.com/liftcrf/liftcrf/cli"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/kitti"
	"github.com/liftcrf/liftcrf/dataset/synthetic"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// Small is a network whose kind has a step of its own after the solver.
type Small struct{ Channels int }

func init() { nn.Register[Small]("small") }

func (s Small) Build(g *nn.Graph) {
	features := func(image string) *gorgonia.Node {
		return g.Conv("features", g.Image(image, 3), nn.Conv{Channels: s.Channels, Kernel: 3, Activation: nn.Tanh})
	}
	g.Head(nn.Scores, g.Correlate(features(nn.Left), features(nn.Right), g.Labels(), g.Outside()))
}

func (Small) Kind() kind.Kind { return clamping{stereo.GridKind(1, 1)} }

// clamping is the chain's kind, and lets no disparity fall under the least that training has seen.
type clamping struct{ kind.Explicit }

func (k clamping) Fit(ctx context.Context, t *kind.Training) error {
	crops, err := t.FittingCrops(4, t.Model.Labels, dataset.Augmentation.Crop)
	if err != nil {
		return err
	}
	least := float32(t.Model.Labels)
	for _, crop := range crops {
		own, _, _ := crop.Truth.Range()
		least = min(least, own)
	}
	t.Model.SetNumbers("least", []float32{least})
	return k.Explicit.Fit(ctx, t)
}

func (k clamping) Predict(ctx context.Context, j *kind.Job, pair *dataset.Pair) (*kind.Prediction, error) {
	p, err := k.Explicit.Predict(ctx, j, pair)
	if least := j.Model.Numbers["least"]; err == nil && least != nil { // validation comes before Fit
		for i, d := range p.Disparity.Pix {
			p.Disparity.Pix[i] = max(d, least[0])
		}
	}
	return p, err
}

func TestTheStockCommandsRunAKindOfOnesOwn(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := kitti.Write("scenes", synthetic.New(1, 2)); err != nil {
		t.Fatal(err)
	}
	call := func(line string) (result struct{ Bad3 float64 }) {
		var out, errs bytes.Buffer
		status := cli.Program{Stdout: &out, Stderr: &errs}.Run(t.Context(), strings.Fields(line+" --json"))
		if status != 0 || json.Unmarshal(out.Bytes(), &result) != nil {
			t.Fatalf("%s: %s", line, &errs)
		}
		return result
	}
	trained := call("train --data scenes --set design=small --set design.Channels=4 --crop 64x32 --pretrain-epochs 1 --schedule top1:1 --out run")
	if scored := call("eval --data scenes --model run"); scored != trained {
		t.Errorf("train gives %v, and eval %v", trained, scored)
	}
	model, err := stereo.Open("run")
	if err != nil {
		t.Fatal(err)
	}
	for _, scale := range []string{"--half", "--fine"} {
		call("predict --model run scenes/training/image_2/000000_10.png scenes/training/image_3/000000_10.png -o map.pfm --no-crf " + scale)
		found, err := disparity.ReadFile("map.pfm")
		if err != nil {
			t.Fatal(err)
		}
		if least, _, _ := found.Range(); least == 0 || least != model.Numbers["least"][0] {
			t.Errorf("%s gives disparities from %v, and the model holds %v", scale, least, model.Numbers)
		}
	}
}
