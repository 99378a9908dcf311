package experiment_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/kitti"
	"github.com/liftcrf/liftcrf/dataset/synthetic"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/experiment"
	"github.com/liftcrf/liftcrf/run"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/trainer"
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// strips returns the top rows of two scenes, which are quick to validate on.
func strips() *dataset.Set {
	set := synthetic.New(3, 2)
	for _, entry := range set.Entries {
		read := entry.Read
		entry.Read = func() (*dataset.Pair, error) {
			const rows = 24
			p, err := read()
			for _, m := range []*dataset.Image{p.Left, p.Right} {
				m.Pix, m.Height = m.Pix[:len(m.Pix)/m.Height*rows], rows
			}
			p.Truth = p.Truth.Crop(p.Left.Bounds())
			return p, err
		}
	}
	return set
}

// newDesign enters a new folder with two scenes and a model that has an edge network, and returns a design of two runs.
func newDesign(t *testing.T) experiment.Design {
	t.Helper()
	model, err := os.ReadFile("../stereo/testdata/model-v2.safetensors")
	t.Chdir(t.TempDir())
	check(t, err, os.WriteFile("start", model, 0o600), kitti.Write("scenes", strips()))
	s, err := run.NewSettings(run.FromModel("start"), run.FromData("scenes"))
	check(t, err)
	s.Crop, s.PretrainEpochs = stereo.Size{Width: 32, Height: 16}, 1
	return experiment.Design{
		Variants:  []experiment.Variant{{Settings: s}},
		Schedules: []experiment.Schedule{{Phases: schedules.Schedule{{Level: "unary", Steps: 1}}}},
		Seeds:     1,
	}
}

// compare returns the results, and how many runs were trained.
func compare(t *testing.T, folder string, d experiment.Design) (*experiment.Results, int) {
	t.Helper()
	trained := map[string]bool{}
	results, err := experiment.Compare(t.Context(), folder, d, experiment.Options{Progress: func(name string, _ trainer.Progress) { trained[name] = true }})
	check(t, err)
	return results, len(trained)
}

func TestRunsAreReusedOnlyIfAllThatTheyDependOnIsTheSame(t *testing.T) {
	d := newDesign(t)
	v := &d.Variants[0]
	compare(t, "out", d)
	for _, c := range []struct {
		change  string
		apply   func()
		trained int
	}{
		{"the cache and the data's path", func() {
			check(t, os.Rename("scenes", "moved"))
			v.Settings.Data, v.Settings.Cache = []string{"moved"}, 0
		}, 0},
		{"the order of the truth's values", func() {
			const path = "moved/training/disp_occ_0/000001_10.png"
			truth, err := disparity.ReadFile(path)
			check(t, err)
			truth.Pix = append(truth.Pix[1:], truth.Pix[0])
			check(t, disparity.WriteFile(path, truth))
		}, 2},
		{"one weight of the edge network", func() {
			model, err := stereo.Open("start")
			check(t, err)
			weights := model.Edges.Weights()
			weights[0]++
			check(t, model.Edges.SetWeights(weights))
			file, err := os.Create("start")
			check(t, err, model.Encode(file), file.Close())
		}, 2},
		{"the objective of stage 2", func() {
			v.Settings.Objective = trainer.CrossEntropy
		}, 1},
		{"that objective's name", func() { v.Name = "second try" }, 1},
	} {
		c.apply()
		if _, trained := compare(t, "out", d); trained != c.trained {
			t.Errorf("after a change of %s, %d runs were trained, want %d", c.change, trained, c.trained)
		}
	}
}

func TestAMovedComparisonWithoutCheckpointsIsReused(t *testing.T) {
	d := newDesign(t)
	first, _ := compare(t, "out", d)
	check(t, os.Rename("out", "moved"))
	if _, trained := compare(t, "moved", d); trained > 0 {
		t.Errorf("after the move, %d runs were trained", trained)
	}
	checkpoints, _ := filepath.Glob("moved/*/*/checkpoint.safetensors")
	check(t, os.Remove(checkpoints[0]), os.Remove(checkpoints[1]))
	if again, trained := compare(t, "moved", d); trained > 0 || again.Arms[0].Bad3 != first.Arms[0].Bad3 || again.Bad3CNN != first.Bad3CNN {
		t.Errorf("without checkpoints, %d runs were trained, and the results are\n%v", trained, again)
	}
}

func TestARunBeginsWithTheSameScoreAloneAndBesideOthers(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	d := newDesign(t)
	d.Schedules = append(d.Schedules, experiment.Schedule{Phases: schedules.Schedule{{Level: "unary", Steps: 2}}})
	stiff, tuned := d.Variants[0], d.Variants[0]
	stiff.Name, stiff.Settings.Pairwise.Weight = "stiff", 5
	tuned.Name, tuned.Settings.Tune = "tuned", true
	d.Variants = append(d.Variants, stiff, tuned)
	together, _ := compare(t, "together", d)
	for k, v := range d.Variants {
		alone, _ := compare(t, fmt.Sprint(k), experiment.Design{Variants: []experiment.Variant{v}, Schedules: d.Schedules[1:], Seeds: 1})
		if got, want := together.Arms[2*k+1].Curve[0].Bad3, alone.Arms[0].Curve[0].Bad3; got != want {
			t.Errorf("variant %d begins at %v beside the others, and at %v alone", k, got, want)
		}
	}
	if first, second := together.Arms[0].Curve[0].Bad3, together.Arms[2].Curve[0].Bad3; first == second {
		t.Errorf("both pairwise weights begin at %v", first)
	}
}

func TestTheReportReplacesNoInput(t *testing.T) {
	d := newDesign(t)
	check(t, os.Mkdir("out", 0o700), os.Symlink("out", "link"), os.Link("start", "out/time.pdf"),
		os.WriteFile("out/results.csv", []byte("000000\n"), 0o600), os.WriteFile("out/results.json", nil, 0o600))
	refused := func(output string, o experiment.Options) {
		t.Helper()
		if _, err := experiment.Compare(t.Context(), "link", d, o); err == nil || !strings.Contains(err.Error(), output+" is named twice") {
			t.Errorf("got %v, want a refusal of %s", err, output)
		}
	}
	refused("time.pdf", experiment.Options{})
	refused("results.json", experiment.Options{Inputs: []string{"out/results.json"}})
	d.Variants[0].Settings.ValList = "out/results.csv"
	refused("results.csv", experiment.Options{})
}

func TestAFaultyDesignIsRefusedBeforeAnyWork(t *testing.T) {
	good := newDesign(t)
	other := good.Variants[0]
	other.Settings.Rate *= 2
	for cause, d := range map[string]experiment.Design{
		"needs a variant":  {Schedules: good.Schedules, Seeds: 1},
		"`seeds`":          {Variants: good.Variants, Schedules: good.Schedules},
		"name of its own":  {Variants: []experiment.Variant{good.Variants[0], other}, Schedules: good.Schedules, Seeds: 1},
		`no level "grond"`: {Variants: good.Variants, Schedules: []experiment.Schedule{{Phases: schedules.Schedule{{Level: "grond", Epochs: 1}}}}, Seeds: 1},
	} {
		_, err := experiment.Compare(t.Context(), "out", d, experiment.Options{})
		if _, absent := os.Stat("out"); err == nil || !strings.Contains(err.Error(), cause) || absent == nil {
			t.Errorf("got %v, want an error with %q and no folder", err, cause)
		}
	}
}
