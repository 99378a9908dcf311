package cascade

import (
	"encoding/json"
	"image"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/internal/isa"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

func fitted(t *testing.T, width int) *kind.Training {
	if testing.Short() {
		t.Skip("fitting takes seconds")
	}
	training := newTraining(Design{Width: width}, 48, 16)
	if err := new(cascade).Fit(t.Context(), training); err != nil {
		t.Fatal(err)
	}
	return training
}

func TestIntegersAreTheDefaultOnlyWhereTheyLoseNothing(t *testing.T) {
	m := fitted(t, 4).Model
	calibration := m.Numbers[lossy]
	if calibration == nil {
		t.Fatal("tiny crops count as showing that integers lose nothing")
	}
	check := func(asked kind.Inference, want nn.Arithmetic, refused bool) {
		t.Helper()
		if got, err := arithmeticOf(m, asked); got != want || (err != nil) != refused {
			t.Errorf("asked for %q on %q, got %q and %v", asked.Arithmetic, asked.Device, got, err)
		}
	}
	m.Numbers = map[string][]float32{lossless: calibration}
	check(kind.Inference{}, nn.Int8, false)
	check(kind.Inference{Arithmetic: nn.Float32}, nn.Float32, false)
	check(kind.Inference{Device: "opencl"}, "", false)
	check(kind.Inference{Device: "opencl", Arithmetic: nn.Int8}, "", true)

	m.Numbers = map[string][]float32{lossy: calibration}
	check(kind.Inference{}, "", false)
	check(kind.Inference{Arithmetic: nn.Int8}, nn.Int8, false)

	m.Numbers = map[string][]float32{lossless: calibration}
	weights := m.Network.Weights()
	weights[7] += 1e-3
	_ = m.Network.SetWeights(weights)
	check(kind.Inference{}, "", false)
	check(kind.Inference{Arithmetic: nn.Int8}, "", true)
}

// A trial is what one process hands another to predict, with the maps that it got itself.
type trial struct {
	Calibration []float32
	Crop        dataset.Crop
	Maps        [][]float32
}

func (r trial) predict(t *testing.T) (maps [][]float32) {
	network := newTraining(Design{Width: 16}, 1, 1).Model.Network.InIntegers(r.Calibration)
	for _, level := range []string{"ground", "blocks2"} {
		p := must(predict(t.Context(), network, input(&r.Crop, searchOf(0, r.Crop.Width), level, 1)))
		maps = append(maps, p.Disparity.Pix, p.Confidence.Pix)
	}
	return maps
}

func TestIntegerMapsAreTheSameOnEveryInstructionSet(t *testing.T) {
	var r trial
	if path := os.Getenv("TRIAL"); path != "" {
		if err := json.Unmarshal(must(os.ReadFile(path)), &r); err != nil || !slices.EqualFunc(r.predict(t), r.Maps, slices.Equal) {
			t.Errorf("the %s kernels give other maps (%v)", isa.Active, err)
		}
		return
	}
	training := fitted(t, 16)
	r.Calibration, r.Crop = calibrationOf(training.Model), *training.Pairs[0].Draw(150, 37, 32, 1).Crop(image.Rect(0, 0, 150, 37), 1)
	r.Maps = r.predict(t)
	path := filepath.Join(t.TempDir(), "trial.json")
	if err := os.WriteFile(path, must(json.Marshal(r)), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, set := range isa.Supported() {
		other := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
		other.Env = append(os.Environ(), "TRIAL="+path, isa.Variable+"="+string(set), "GOMAXPROCS=3")
		if output, err := other.CombinedOutput(); err != nil {
			t.Errorf("%s", output)
		}
	}
}
