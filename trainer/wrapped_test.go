package trainer

import (
	"context"
	"slices"
	"testing"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/schedules"
)

// wrapping is a user's solver around another, which it only passes each solve to.
type wrapping struct{ crf.Solver }

func (w wrapping) Unwrap() crf.Solver { return w.Solver }

// withWrapped adds the level "wrapped", which is a wrapping around a stock level.
func withWrapped(t *testing.T, c Config, name string) Config {
	level, err := c.Level(name)
	if err != nil {
		t.Fatal(err)
	}
	c.Custom = map[string]schedules.Level{"wrapped": func(base crf.Solver) crf.Solver { return wrapping{level(base)} }}
	return c
}

// The pairwise term learns from the blocks' own second solve, and the ground level's audit and pruner outlast a checkpoint.
func TestAWrappedLevelTrainsAsTheLevelDoes(t *testing.T) {
	for _, name := range []string{"blocks2", "ground"} {
		direct, wrapped := testConfig(t, 0, name+":2"), withWrapped(t, testConfig(t, 0, "wrapped:2"), name)
		direct.PairwiseRate, wrapped.PairwiseRate = 0.01, 0.01
		newTask := func() *potts {
			task := &potts{newStripes(t, small), 0.1}
			task.edit = func(_ int, s *Sample) { s.Truth[0] = Unknown }
			return task
		}
		wantTask, gotTask := newTask(), newTask()
		want, got := train(t, wantTask, direct), newTrainer(t, gotTask, wrapped)
		for !got.Done() {
			_ = got.Run(t.Context(), func(Progress) error { return context.Canceled })
			gotTask = newTask()
			got = reopen(t, got, gotTask)
		}
		if !slices.Equal(got.network.Weights(), want.network.Weights()) || !slices.Equal(gotTask.PairwiseWeights(), wantTask.PairwiseWeights()) {
			t.Errorf("%s: the weights differ", name)
		}
		for k, e := range want.Log() {
			own := got.Log()[k]
			if own.Work != e.Work || (own.Audit == nil) != (e.Audit == nil) {
				t.Errorf("%s: the log has %+v, want %+v", name, own, e)
			}
		}
		if audited := slices.ContainsFunc(got.Log(), func(e Epoch) bool { return e.Audit != nil }); audited != (name == "ground") {
			t.Errorf("%s: audited is %v", name, audited)
		}
	}
}
