package experiment

import (
	"slices"
	"testing"

	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/trainer"
)

func TestEachEpochFindsItsPhase(t *testing.T) {
	schedule, _ := schedules.Parse("top1:3:gain=5,unpruned:15steps,unpruned:1:solver=trws")
	log := []trainer.Epoch{{Stage: 1}}
	for _, level := range []string{"top1", "top1", "unpruned", "unpruned", "unpruned"} {
		log = append(log, trainer.Epoch{Stage: 2, Level: level, Steps: 10})
	}
	want := []schedules.Phase{{Level: schedules.CrossEntropy}, schedule[0], schedule[0], schedule[1], schedule[1], schedule[2]}
	if got := phasesOf(schedule, log); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
