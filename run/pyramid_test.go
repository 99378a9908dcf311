package run_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/run"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/eval"
	"github.com/liftcrf/liftcrf/trainer"
)

const storedPyramid = "../stereo/testdata/model-v3-pyramid.safetensors"

func TestWhichPresetIsTheDefault(t *testing.T) {
	config := func(text string) run.Change {
		path := filepath.Join(t.TempDir(), "config.toml")
		must(t, os.WriteFile(path, []byte(text), 0o666))
		return run.FromFile(path)
	}
	for name, c := range map[string]struct {
		change run.Change
		preset string
		tunes  bool
	}{
		"nothing":               {run.FromData("kitti"), "cascade", false},
		"a second config":       {config("version = 2\nseed = 2"), "pyramid", true},
		"a pyramid to start on": {run.FromModel(storedPyramid), "pyramid", false},
		"a weight":              {config("version = 2\npairwise.weight = 0"), "pyramid", false},
		"an old config":         {config("version = 1\nseed = 2"), "fast", false},
		"a config of any age":   {config("seed = 2"), "cascade", false},
		"an old model":          {run.FromModel("../stereo/testdata/model-v1.safetensors"), "fast", false},
		"a chain's layers":      {run.FromNetwork(nn.Paper()), "fast", false},
		"a chain's start":       {run.FromText("identity_start=true"), "fast", false},
	} {
		s, err := run.NewSettings(c.change)
		must(t, err)
		if _, isPyramid := s.Design.Design.(stereo.Pyramid); s.Preset != c.preset || isPyramid != (c.preset == "pyramid") || s.Tune != c.tunes {
			t.Errorf("%s gives the preset %s, the design %v, and tune %v", name, s.Preset, s.Design, s.Tune)
		}
	}
}

// fineTuning enters a new folder, and returns the settings of a short run from the stored pyramid.
func fineTuning(t *testing.T) run.Settings {
	s, err := run.NewSettings(run.FromModel(storedPyramid))
	must(t, err)
	s.Data, s.Tune = start(t).Data, true
	s.Crop, s.SamplesPerItem, s.PretrainEpochs, s.PretrainRate = stereo.Size{Width: 64, Height: 32}, 2, 1, 1e-5
	must(t, s.Schedule.UnmarshalText([]byte("unpruned:2:rate=0.3"))) // so high that stage 2 spoils the model
	return s
}

func TestARunKeepsItsBestModelAndEndsWithEvalsFigure(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	s := fineTuning(t)
	result, err := run.Train(t.Context(), "whole", s, run.Options{})
	must(t, err)
	score := func(path string, predictor func(*stereo.Model) *stereo.Predictor) float64 {
		model, err := stereo.Open(path)
		must(t, err)
		scored, err := eval.Job{Data: s.Settings}.Model(t.Context(), predictor(model))
		must(t, err)
		return float64(scored.Bad3)
	}
	byDefault := func(m *stereo.Model) *stereo.Predictor {
		p, err := stereo.DefaultInference(m).Predictor(m)
		must(t, err)
		if m.Pruner == nil || m.Numbers["detail"] == nil {
			t.Error("a model lacks the parts that prediction needs")
		}
		return p
	}
	if got := score("whole", byDefault); got != float64(result.Bad3Eval) || score("whole/model.safetensors", byDefault) != float64(result.Bad3) {
		t.Errorf("eval gives %v, and the run says %v", got, result.Bad3Eval)
	}
	if status, err := run.Folder("whole").Status(); err != nil || status.Log[len(status.Log)-1].Validation.CRF != float64(result.Bad3) {
		t.Errorf("the log does not end with eval's figure: %+v, %v", status, err)
	}
	if best := score("whole/best.safetensors", byDefault); best > 1.2*float64(result.Bad3CRF) || best >= float64(result.Bad3) {
		t.Errorf("the best model scores %v; stage 1 gave %v, and the end %v", best, result.Bad3CRF, result.Bad3)
	}

	for done := false; !done; { // stops after each epoch
		ctx, cancel := context.WithCancel(t.Context())
		_, err := run.Train(ctx, "broken", s, run.Options{Resume: true, Observer: run.Observer{Progress: func(p trainer.Progress) {
			if p.Finished != nil {
				cancel()
			}
		}}})
		if done = err == nil; !done && ctx.Err() == nil {
			t.Fatal(err)
		}
		cancel()
	}
	for _, name := range []string{"model.safetensors", "best.safetensors"} {
		if !bytes.Equal(content(t, "whole/"+name), content(t, "broken/"+name)) {
			t.Errorf("resuming gives another %s", name)
		}
	}
}

func TestARunKeepsTheScoresThatItBeganWith(t *testing.T) {
	s := start(t)
	s.Labels, s.Stored = 48, true
	must(t, run.Folder("run").Prepare(s, run.Observer{}))
	interrupt(t, "run", s)
	result, err := run.Train(t.Context(), "run", s, run.Options{Resume: true})
	must(t, err)
	model, err := stereo.Open("run")
	must(t, err)
	bare := stereo.NewPredictor(model)
	bare.Level, bare.Iterations, bare.Subpixel, bare.CrossCheck = "unpruned", 10, false, false
	scored, err := eval.Job{Data: s.Settings}.Model(t.Context(), bare)
	must(t, err)
	status, err := run.Folder("run").Status()
	must(t, err)
	if result.Bad3 != scored.Bad3 || result.Bad3 == result.Bad3Eval || !bytes.Contains(status.LastLine, []byte(`"version":1,`)) {
		t.Errorf("the run gives %v and %v with the log %s, and the bare score is %v", result.Bad3, result.Bad3Eval, status.LastLine, scored.Bad3)
	}
}

func TestFineTuningStartsFromTheWholeModel(t *testing.T) {
	first, err := stereo.Open(storedPyramid)
	must(t, err)
	s := fineTuning(t)
	s.PretrainEpochs, s.Schedule, s.Tune = 0, nil, false
	if model := train(t, "run", s); model.Temperature != first.Temperature || model.Pairwise != first.Pairwise || len(model.Numbers["detail"]) != len(first.Numbers["detail"]) {
		t.Errorf("the model was %+v, and is %+v", first, model)
	}
}

// An epoch that validates better than another may be the worse one once the pyramid's last step is fitted.
func TestAnExtensionNeverMakesTheBestModelWorse(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	s := fineTuning(t)
	s.Seed = 2
	must(t, s.Schedule.UnmarshalText([]byte("unpruned:1:rate=0.001")))
	first, err := run.Train(t.Context(), "run", s, run.Options{})
	must(t, err)
	s.Extensions = []int{1}
	for _, call := range []string{"the extension", "resuming the finished run"} {
		extended, err := run.Train(t.Context(), "run", s, run.Options{Resume: true})
		must(t, err)
		if extended.Bad3Eval > first.Bad3Eval {
			t.Errorf("%s takes the best bad3 from %v to %v", call, first.Bad3Eval, extended.Bad3Eval)
		}
	}
	train(t, "unbroken", s)
	if !bytes.Equal(content(t, "unbroken/best.safetensors"), content(t, "run/best.safetensors")) {
		t.Error("an unbroken run has another best model")
	}
}
