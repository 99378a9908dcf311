package trainer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/schedules"
)

var small = crf.Grid{Width: 24, Height: 16}

func TestEachLossLearns(t *testing.T) {
	for _, c := range []Config{
		testConfig(t, 30, "none"),
		testConfig(t, 0, "cross-entropy:30"),
		testConfig(t, 0, "unpruned:30"),
		testConfig(t, 0, "top1+connected:15,ground:15"),
	} {
		log := train(t, newStripes(t, small), c).Log()
		// One pixel alone allows 37% errors at best; the 3x3 layer must average its neighbours to get below 20.
		if score := log[len(log)-1].Validation.Network; score > 20 {
			t.Errorf("%d epochs and then %s leave %.1f%% wrong", c.PretrainEpochs, c.Schedule, score)
		}
	}
}

func outline(log []Epoch) (lines []string) {
	for _, e := range log {
		lines = append(lines, fmt.Sprint(e.Stage, ".", e.Epoch, " ", e.Level, " ", e.Steps, " ", e.Validation != nil))
	}
	return lines
}

func TestLogFollowsTheSchedule(t *testing.T) {
	c := testConfig(t, 2, "top1:4steps,unary:9:gain=100,unpruned:1")
	c.ValidateEvery = 2
	log := train(t, newStripes(t, small), c).Log()
	want := []string{
		"1.1 cross-entropy 3 false", "1.2 cross-entropy 3 true",
		"2.1 top1 3 false", "2.2 top1 1 true",
		"2.3 unary 3 false", "2.4 unary 3 true", // no epoch gains 100%, so the phase ends at its first chance
		"2.5 unpruned 3 true",
	}
	if got := outline(log); !slices.Equal(got, want) {
		t.Fatalf("the log is %q, want %q", got, want)
	}
	if top1, unpruned := log[2], log[6]; top1.Clusters > classes || unpruned.Clusters != 24*16 || unpruned.ActiveRatio != 100 {
		t.Errorf("top1 logs %+v, and unpruned %+v", top1, unpruned)
	}
}

// reopen passes a run through the bytes of its checkpoint.
func reopen(t *testing.T, old *Trainer, task Task) *Trainer {
	t.Helper()
	var stored bytes.Buffer
	file, err := old.Checkpoint()
	if err = errors.Join(err, file.Encode(&stored)); err != nil {
		t.Fatal(err)
	}
	resumed := newTrainer(t, task, old.plan.Config)
	file, err = nn.Decode(&stored)
	if err != nil {
		t.Fatal(err)
	}
	if err := resumed.Restore(file); err != nil {
		t.Fatal(err)
	}
	return resumed
}

func TestResumedRunEndsWithTheSameWeights(t *testing.T) {
	for _, optimiser := range []string{"adam", "sgd"} {
		c := testConfig(t, 2, "top1+connected:3:gain=1,ground:3,unpruned:2steps:solver=expansion")
		c.Optimiser, c.Momentum = optimiser, 0.9
		unbroken := train(t, newStripes(t, small), c)

		// Every fifth sample is cancelled, which falls in the middle of a batch of two.
		var cancel context.CancelFunc
		drawn, breaks := 0, 0
		newTask := func() Task {
			task := newStripes(t, small)
			task.edit = func(int, *Sample) {
				if drawn++; drawn%5 == 0 {
					cancel()
				}
			}
			return task
		}
		broken := newTrainer(t, newTask(), c)
		for ; ; breaks++ {
			var ctx context.Context
			ctx, cancel = context.WithCancel(t.Context())
			err := broken.Run(ctx, nil)
			cancel()
			if err == nil {
				break
			} else if !errors.Is(err, context.Canceled) {
				t.Fatal(err)
			}
			broken = reopen(t, broken, newTask())
		}
		if breaks < 10 || !slices.Equal(broken.network.Weights(), unbroken.network.Weights()) {
			t.Errorf("with %s, the weights differ after %d breaks", optimiser, breaks)
		}
		if got, want := outline(broken.Log()), outline(unbroken.Log()); !slices.Equal(got, want) {
			t.Errorf("the log is %q, want %q", got, want)
		}
	}
}

func TestWeightsDependOnTheSeedAndNotOnThreads(t *testing.T) {
	weights := func(seed uint64, threads int) []float32 {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(threads))
		c := testConfig(t, 1, "top2+cp1:1,ground:1")
		c.Seed = seed
		return train(t, newStripes(t, crf.Grid{Width: 96, Height: 64}), c).network.Weights()
	}
	one := weights(1, 1)
	if !slices.Equal(one, weights(1, 3)) || slices.Equal(one, weights(2, 1)) {
		t.Error("the weights must be the same on one and three threads, and differ between seeds")
	}
}

func TestSamplesWithoutTruthAreSkipped(t *testing.T) {
	task := newStripes(t, small)
	task.edit = func(_ int, s *Sample) { s.Target, s.Truth = nil, slices.Repeat(crf.Labelling{Unknown}, len(s.Truth)) }
	before := slices.Clone(task.network.Weights())
	for _, e := range train(t, task, testConfig(t, 1, "ground:1")).Log() {
		if e.Skipped != 6 || e.Samples != 0 || e.Loss != 0 {
			t.Errorf("logged %+v, want 6 samples skipped", e)
		}
	}
	if !slices.Equal(before, task.network.Weights()) {
		t.Error("the weights changed")
	}
}

func TestNaNStopsTrainingAndNamesTheSample(t *testing.T) {
	for _, c := range []Config{testConfig(t, 1, "none"), testConfig(t, 0, "unpruned:1")} {
		task := newStripes(t, small)
		task.edit = func(item int, s *Sample) {
			if item == 2 {
				s.Input.Left.Pix[40] = float32(math.NaN())
			}
		}
		if err := newTrainer(t, task, c).Run(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "item 2") {
			t.Errorf("got %v, want an error that names item 2", err)
		}
		if slices.ContainsFunc(task.network.Weights(), notFinite) {
			t.Error("NaN reached the weights")
		}
	}
}

func TestCustomLevelSolvesEachSample(t *testing.T) {
	c := testConfig(t, 0, "mine:2")
	if err := c.Check(); err == nil || !strings.Contains(err.Error(), `no level "mine"`) {
		t.Fatalf("got %v, want the unknown level named", err)
	}
	var mine stopwatch
	c.Custom = map[string]schedules.Level{"Mine": func(base crf.Solver) crf.Solver { mine.Solver = base; return &mine }}
	if log := train(t, newStripes(t, small), c).Log(); mine.Solver == nil || log[2].Level != "mine" || log[2].Work.Inference == 0 {
		t.Errorf("the level did not run: %+v", log)
	}
}

func TestDiagnoseRanksLevels(t *testing.T) {
	task := newStripes(t, small)
	c := testConfig(t, 3, "none")
	before := slices.Clone(train(t, task, c).network.Weights())
	d, err := Diagnose(t.Context(), task, c, []string{"top1+connected", "unary"}, 4)
	if err != nil || !slices.Equal(before, task.network.Weights()) {
		t.Fatalf("the weights changed, or %v", err)
	}
	unpruned, connected, unary := d[0], d[1], d[2]
	if unpruned.Gap != 0 || math.Abs(unpruned.Cosine-1) > 1e-9 || math.Abs(unary.Gap-100) > 1e-9 {
		t.Errorf("the two ends of the scale are %+v and %+v", unpruned, unary)
	}
	if !(0 < connected.Gap && connected.Gap < 100 && unary.Cosine < connected.Cosine && connected.Cosine < 1) {
		t.Errorf("%+v should lie between them", connected)
	}
}

// tuned is stripes with one setting, whose best value is the network's first weight.
type tuned struct {
	*stripes
	value float64
}

func (s *tuned) Tune(context.Context) ([]float64, error) {
	return []float64{float64(s.network.Weights()[0])}, nil
}

func (s *tuned) SetTuning(values []float64) error { s.value = values[0]; return nil }

func TestTuningFollowsStage1AndSurvivesResuming(t *testing.T) {
	c := testConfig(t, 2, "unpruned:2")
	c.Tune = true
	stage1, resumed := newStripes(t, small), &tuned{stripes: newStripes(t, small)}
	train(t, stage1, testConfig(t, 2, "none"))
	for trainer := newTrainer(t, resumed, c); errors.Is(trainer.Run(t.Context(), func(Progress) error { return errPause }), errPause); {
		resumed = &tuned{stripes: newStripes(t, small)}
		trainer = reopen(t, trainer, resumed)
	}
	if want := float64(stage1.network.Weights()[0]); resumed.value != want || float64(resumed.network.Weights()[0]) == want {
		t.Errorf("the setting is %v, want %v, which stage 2 has left behind", resumed.value, want)
	}
	if _, err := New(stage1, c); err == nil {
		t.Error("a task with nothing to tune takes the setting tune")
	}
}

func TestRetuningFollowsStage2(t *testing.T) {
	c := testConfig(t, 1, "unpruned:2")
	c.Retune = true
	task := &tuned{stripes: newStripes(t, small)}
	if train(t, task, c); task.value != float64(task.network.Weights()[0]) {
		t.Errorf("the setting is %v, and the last weights call for %v", task.value, task.network.Weights()[0])
	}
}

func TestEachStageTakesAnObjectiveOfYourOwn(t *testing.T) {
	c := testConfig(t, 1, "top1:1,cross-entropy:1")
	c.PretrainObjective = func(_ context.Context, s *Step) (float64, error) {
		if s.Solver != nil || s.Sample.Name == "item 0" {
			return 0, ErrNoTruth
		}
		gradient := s.Network.Gradient()
		gradient[0] += s.Scale
		_ = s.Network.SetGradient(gradient)
		return 7, nil
	}
	c.Objective = func(ctx context.Context, s *Step) (float64, error) {
		unaries, err := s.Network.Unaries(ctx, s.Sample.Input, nil)
		if err == nil {
			_, err = s.Solver.Solve(ctx, s.Sample.Model(unaries), nil)
		}
		return 9, err
	}
	task := newStripes(t, small)
	before := slices.Clone(task.network.Weights())
	log := train(t, task, c).Log()
	if log[0].Loss != 7 || log[0].Skipped != 2 || log[1].Loss != 9 || log[1].Clusters == 0 || log[1].Work.Inference == 0 || log[2].Loss != 7 {
		t.Errorf("the log is %+v", log)
	}
	if after := task.network.Weights(); after[0] >= before[0] || !slices.Equal(after[1:], before[1:]) {
		t.Error("only the first weight has a gradient, and it should have fallen")
	}
}
