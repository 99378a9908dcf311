package experiment

import (
	"slices"
	"testing"

	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/trainer"
)

func TestWorkFollowsThePhases(t *testing.T) {
	schedule, _ := schedules.Parse("top1:3:gain=5,unpruned:15steps,unpruned:1:solver=trws")
	log := []trainer.Epoch{{Stage: 1, Work: trainer.Work{Inference: 1000}}}
	for k, level := range []string{"top1", "top1", "unpruned", "unpruned", "unpruned"} {
		log = append(log, trainer.Epoch{Stage: 2, Level: level, Steps: 10, Work: trainer.Work{Inference: 1 << k}})
	}
	if got := workByPhase(schedule, log); !slices.Equal(got, []trainer.Work{{Inference: 1 + 2}, {Inference: 4 + 8}, {Inference: 16}}) {
		t.Errorf("got %v", got)
	}
}
