package cascade_test

import (
	"testing"

	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/stereo"
)

func TestAModelIsSolvedAtTheLevelWhereItsScheduleEnds(t *testing.T) {
	for schedule, want := range map[string][2]string{ // with no flags, and with fast
		"blocks2:1,ground:1":   {"ground", "blocks2"},
		"blocks2:1,Unpruned:1": {"unpruned", "blocks2"},
		"blocks4:1,blocks2:1":  {"blocks2", "blocks2"},
		"blocks4:1":            {"blocks4", "blocks4"},
		"unary:1":              {"ground", "blocks2"},
		"top1+connected:1":     {"ground", "blocks2"},
		"none":                 {"ground", "blocks2"},
	} {
		c := preset()
		c.Schedule = must(schedules.Parse(schedule))
		p := stereo.NewPredictor(must(stereo.NewModel(c)))
		for i, level := range want {
			p.Fast = i == 1
			if got := must(p.InEffect()); got.Level != level || (got.Labels == c.Labels) != (level == "unpruned") {
				t.Errorf("%s, with fast %v: the level is %s, with %d labels", schedule, p.Fast, got.Level, got.Labels)
			}
		}
	}
}
