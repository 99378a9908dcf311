package trainer

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/schedules"
)

func newHinge(t *testing.T, c Config, stepsPerEpoch int) *Hinge {
	t.Helper()
	h, err := NewHinge(HingeConfig{Schedule: c.Schedule, Rate: c.Rate, Decay: c.Decay, StepsPerEpoch: stepsPerEpoch, Solvers: c.Solvers})
	if err != nil {
		t.Fatal(err)
	}
	return h
}

// Each step is taken by a new Hinge, from the state of the one before.
func TestHingeKeepsInStepWithTheTrainer(t *testing.T) {
	c := testConfig(t, 0, "top1+connected:9:gain=100,top1:3steps:rate=0.001,ground:3")
	c.Batch, c.PairwiseRate = 3, 0.001
	var samples []*Sample
	var unaries [][]float32
	var want []Violation
	c.Objective = func(ctx context.Context, s *Step) (loss float64, err error) {
		own, _ := s.Network.Unaries(ctx, s.Sample.Input, nil)
		var v Violation
		s.Sample.PairwiseGradient = func(latent, solution crf.Labelling) ([]float32, error) {
			v.Latent, v.Solution = latent, solution
			return []float32{0}, nil
		}
		v.Loss, err = PairwiseSVM(ctx, s)
		samples, unaries, want = append(samples, s.Sample), append(unaries, own), append(want, v)
		return v.Loss, err
	}
	task := &potts{newStripes(t, small), 0.1}
	task.edit = func(item int, s *Sample) {
		for i := range s.Truth {
			if i%3 > 0 || item == 2 {
				s.Truth[i] = Unknown
			}
		}
	}
	trainer, h := newTrainer(t, task, c), newHinge(t, c, 2)
	err := trainer.Run(t.Context(), func(p Progress) error {
		if p.Finished != nil {
			return nil
		}
		rate := trainer.plan.rate(trainer.plan.epochs[trainer.state.Position], trainer.state.Tally.Steps-1)
		if h.Done() || h.Level() != p.Level || h.Rate() != rate {
			t.Fatalf("step %d is at %s with the rate %v, want %s and %v", p.Step, h.Level(), h.Rate(), p.Level, rate)
		}
		got, err := h.Step(t.Context(), samples, unaries, true)
		for k, v := range got {
			if v.Loss != want[k].Loss || !slices.Equal(v.Solution, want[k].Solution) || !slices.Equal(v.Latent, want[k].Latent) {
				t.Fatalf("step %d, sample %d: the loss is %v, want %v, or the labellings differ", p.Step, k, v.Loss, want[k].Loss)
			}
			if m := samples[k].Model(unaries[k]); v.Known > 0 {
				if miss := (m.Energy(v.Truth)-m.Energy(v.Solution)+v.Margin)/float64(v.Known) - v.Loss; miss*miss > 1e-12 {
					t.Errorf("step %d, sample %d: the parts of the loss miss it by %v", p.Step, k, miss)
				}
			}
		}
		if p.Level == "ground" && !slices.Equal(h.state.Solver, trainer.state.Solver) {
			t.Errorf("after step %d, the pruners differ", p.Step)
		}
		state, saveErr := h.MarshalBinary()
		samples, unaries, want, h = nil, nil, nil, newHinge(t, c, 2)
		return errors.Join(err, saveErr, h.UnmarshalBinary(state))
	})
	if err != nil || !h.Done() {
		t.Fatalf("at the end, done is %v and the error %v", h.Done(), err)
	}
}

func TestHingeStateOfVersion1(t *testing.T) {
	stored, err := os.ReadFile("testdata/hinge-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	c := testConfig(t, 0, "top1+connected:9:gain=100,top1:3steps:rate=0.001,ground:3")
	h := newHinge(t, c, 2)
	if err := h.UnmarshalBinary(stored); err != nil || !h.Done() || h.Level() != "ground" {
		t.Fatalf("the state is at %s, with the error %v", h.Level(), err)
	}
	if again, err := h.MarshalBinary(); err != nil || string(again) != strings.TrimSpace(string(stored)) {
		t.Errorf("the state is stored again as %s (%v)", again, err)
	}
	sample, _ := newStripes(t, small).Sample(0, 0)
	if _, err := h.Step(t.Context(), []*Sample{sample}, [][]float32{sample.Input.Left.Pix}, false); err != nil || !h.Done() {
		t.Errorf("a step after the end gives %v", err)
	}
	for want, state := range map[string]string{
		"upgrade":              strings.Replace(string(stored), `"version":1`, `"version":2`, 1),
		"is of the schedule":   strings.Replace(string(stored), "ground:3", "ground:4", 1),
		"steps_per_epoch":      strings.Replace(string(stored), `"steps_per_epoch":2`, `"steps_per_epoch":3`, 1),
		"outside the schedule": strings.Replace(string(stored), `"position":`, `"position":9`, 1),
		"not that of a hinge":  string(stored[:40]),
	} {
		if err := h.UnmarshalBinary([]byte(state)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestHingeRefusesSchedulesThatItCannotFollow(t *testing.T) {
	for spec, want := range map[string]string{
		"none": "no phase", "top1:3": "steps_per_epoch", "top0:3steps": "no level",
	} {
		schedule, _ := schedules.Parse(spec)
		_, err := NewHinge(HingeConfig{Schedule: schedule, Rate: 1, Solvers: schedules.Solvers{Solver: "trws"}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", spec, err, want)
		}
	}
}
