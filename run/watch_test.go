package run_test

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/run"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/stereo"
)

func weightsOf(t *testing.T, name string) []float32 {
	t.Helper()
	model, err := stereo.Open(name)
	must(t, err)
	return model.Network.Weights()
}

func TestAnExtendedRunIsThatOfItsConfig(t *testing.T) {
	for _, schedule := range []string{"schedule=ground:1", "schedule=none"} {
		t.Run(schedule, func(t *testing.T) {
			s := startCascade(t, schedule)
			train(t, "run", s)
			before := weightsOf(t, "run/model.safetensors")
			s.Extensions = []int{2}
			noted := strings.Replace(string(content(t, "run/config.toml")), "seed = ", "# rig B\r\nseed = ", 1)
			must(t, os.WriteFile("run/config.toml", []byte(strings.Replace(noted, "'cascade'", "'cascade' # as in May", 1)), 0o600))
			stopAfter(t, 1, "run", s)
			if status, err := run.Folder("run").Status(); err != nil || status.State != run.Stopped {
				t.Fatalf("got %+v, %v", status, err)
			}
			result, err := resumeAsStored(t, "run")
			must(t, err)
			if last := result.Log[len(result.Log)-1]; last.Epoch != 3 || slices.Equal(weightsOf(t, "run/model.safetensors"), before) {
				t.Errorf("the run ends with %+v, or has its old weights", last)
			}
			if config := string(content(t, "run/config.toml")); !strings.HasSuffix(config, "\n# as in May\n# rig B\n") {
				t.Errorf("the comments are lost from %s", config)
			}
			again, err := run.NewSettings(run.FromFile("run/config.toml"))
			must(t, err)
			train(t, "again", again)
			for _, file := range []string{"/model.safetensors", "/best.safetensors"} {
				if !bytes.Equal(content(t, "again"+file), content(t, "run"+file)) {
					t.Error("an unbroken run has another", file)
				}
			}
			s.Extensions = []int{3}
			wantError(t, resume(t, "run", s), "extensions = [2]")
		})
	}
}

func TestFineTuningThatGoesAstrayKeepsItsStart(t *testing.T) {
	s := startCascade(t, "pretrain_epochs=40", "schedule=none", "crops_per_pair=4", "crop=128x32")
	first, err := run.Train(t.Context(), "first", s, run.Options{})
	must(t, err)
	if first.Log[4].Validation == nil || first.Log[3].Validation != nil { // an epoch has twice the pixels of the validation pair
		t.Errorf("stage 1 is not validated after five epochs: %+v", first.Log)
	}
	s.Init, s.PretrainEpochs, s.PretrainRate = "first", 1, 1
	tuned, err := run.Train(t.Context(), "tuned", s, run.Options{})
	must(t, err)
	if start := tuned.Log[0]; start.Steps != 0 || start.Validation.CRF != float64(first.Bad3Eval) || tuned.Bad3Eval != first.Bad3Eval || tuned.Bad3 <= tuned.Bad3Eval {
		t.Errorf("the start had %v, and fine-tuning gives %+v", first.Bad3Eval, tuned)
	}
	model, err := stereo.Open("tuned")
	must(t, err)
	if !slices.Equal(model.Network.Weights(), weightsOf(t, "first")) || len(model.ChosenOn) != 1 {
		t.Errorf("the name stands for other weights, or they were chosen on %q", model.ChosenOn)
	}
	_, err = dataset.ReadImage("tuned/curves.png")
	must(t, err)
}

func TestARunWithoutValidationCanBeUsedWhileStopped(t *testing.T) {
	s := startCascade(t, "val=none", "schedule=none")
	train(t, "short", s)
	s.Extensions = []int{2}
	stopAfter(t, 1, "stopped", s)
	if !slices.Equal(weightsOf(t, "stopped"), weightsOf(t, "short")) {
		t.Error("its name does not stand for its latest weights")
	}

	s.Init, s.Val, s.Extensions = "short", "fifth", nil
	if _, err := run.Train(t.Context(), "tuned", s, run.Options{}); !strings.Contains(fmt.Sprint(err), "each of the validation pairs") || run.Folder("tuned").HoldsRun() {
		t.Errorf("with no pair to validate on that the start has not trained on: %v", err)
	}
}

func TestAStartThatStaysTheBestIsSolvedAsBefore(t *testing.T) {
	s := startCascade(t, "pretrain_epochs=0", "schedule=ground:40", "crops_per_pair=4", "crop=128x32")
	first, err := run.Train(t.Context(), "first", s, run.Options{})
	must(t, err)
	s.Init, s.Rate, s.Schedule = "first", 1, schedules.Schedule{{Level: "unpruned", Epochs: 1}}
	tuned, err := run.Train(t.Context(), "tuned", s, run.Options{})
	must(t, err)
	for name, want := range map[string]string{"tuned": "ground", "tuned/model.safetensors": "unpruned"} {
		if model, err := stereo.Open(name); err != nil || model.Solving.Level != want {
			t.Errorf("%s is not solved at the level %s: %v", name, want, err)
		}
	}
	if start := tuned.Log[0].Validation.CRF; math.Abs(start-float64(first.Bad3Eval)) > 1 {
		t.Errorf("the start validates at %v, and had %v", start, first.Bad3Eval)
	}
}
