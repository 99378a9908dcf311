package grid

import (
	"math"
	"slices"
	"testing"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/stereo/kind"
	"github.com/liftcrf/liftcrf/trainer"
)

func TestTargets(t *testing.T) {
	truth := []float32{
		2.5,                 // at column 2, its match lies outside the right image
		1.25,                // split between two labels
		float32(math.NaN()), // unknown
		3,                   // the last label exactly
		3.5,                 // beyond the labels
	}
	crop := &dataset.Crop{X: 2, Width: 5, Height: 1, Truth: &disparity.Map{Width: 5, Height: 1, Pix: truth}}
	sample, _ := kind.Margin{}.Sample(truth, 4)
	nearest, split := sample.Truth, splitTruth(crop, 4, 1)
	if want := (crf.Labelling{3, 1, trainer.Unknown, 3, trainer.Unknown}); !slices.Equal(nearest, want) {
		t.Errorf("stage 2's truth is %v, want %v", nearest, want)
	}
	want := []nn.Entry{{Pixel: 1, Label: 1, Value: 0.75}, {Pixel: 1, Label: 2, Value: 0.25}, {Pixel: 3, Label: 3, Value: 1}}
	if !slices.Equal(split, want) {
		t.Errorf("stage 1's target is %v, want %v", split, want)
	}
}

func TestPairwiseAgainstItsFormula(t *testing.T) {
	const width, height = 7, 6
	crop := &dataset.Crop{Width: width, Height: height, Grey: make([]float32, width*height)}
	for i := range crop.Grey {
		crop.Grey[i] = float32(i*i%11) / 10
	}
	blurred := func(i int32) float64 {
		var sum, mass float64
		for dy := -3; dy <= 3; dy++ {
			for dx := -3; dx <= 3; dx++ {
				x, y := min(max(int(i)%width+dx, 0), width-1), min(max(int(i)/width+dy, 0), height-1)
				weight := math.Exp(-float64(dx*dx+dy*dy) / (2 * 0.7 * 0.7))
				sum, mass = sum+weight*float64(crop.Grey[y*width+x]), mass+weight
			}
		}
		return sum / mass
	}
	p := term{Weight: 0.3, Contrast: 20, Truncation: 2, Discount: 0.25}
	m := p.model(crop, make([]float32, width*height*5), p.edges(crop))
	if err := m.Check(nil); err != nil || !slices.Equal(m.Distance.Row(1), []float32{0.75, 0, 0.75, 1.75, 2}) {
		t.Fatalf("the distance from label 1 is %v (%v)", m.Distance.Row(1), err)
	}
	for _, e := range m.Edges {
		want := 0.3 * math.Exp(-20*math.Pow(math.Abs(blurred(e.From)-blurred(e.To)), 0.9))
		if math.Abs(float64(e.Weight)-want) > 0.01*want {
			t.Errorf("edge %+v should weigh %v", e, want)
		}
	}
}

func TestACellAtADepthEdgeHasTwoModes(t *testing.T) {
	unknown := float32(math.NaN())
	crop := &dataset.Crop{Width: 3, Height: 2, Truth: &disparity.Map{Width: 3, Height: 2, Pix: []float32{2, 9, 40, unknown, 2, 4}}}
	want := []nn.Entry{
		{Pixel: 0, Label: 1, Value: 1}, {Pixel: 0, Label: 4, Value: 0.5}, {Pixel: 0, Label: 5, Value: 0.5}, {Pixel: 0, Label: 1, Value: 1},
		{Pixel: 1, Label: 2, Value: 1}, // its other pixel lies beyond the labels
	}
	if split := splitTruth(crop, 8, 2); !slices.Equal(split, want) {
		t.Errorf("stage 1's target is %v, want %v", split, want)
	}
}
