package cli

import (
	"strings"
	"testing"
)

func TestBenchTimesEachLevel(t *testing.T) {
	args := []string{"bench", "--set", "design.width=4", "--crop", "24x8", "--schedule", "top1:100,unpruned:100"}
	r := callJSON[benchResult](t, args...)
	var levels []string
	for _, step := range r.Steps {
		levels = append(levels, step.Level)
		if s := step.Seconds; s.Network <= 0 || (s.Inference > 0) != (step.Level == "top1") {
			t.Errorf("%s took %+v", step.Level, s)
		}
	}
	if got, want := strings.Join(levels, " "), "cross-entropy top1 unpruned"; got != want || r.Peak <= 0 {
		t.Errorf("timed %q with a peak of %g, want %q", got, r.Peak, want)
	}
	if _, text, _ := call(t, args...); !strings.Contains(text, "crop 24x8") || !strings.Contains(text, "\nunpruned ") {
		t.Errorf("printed %q", text)
	}
	wantRefusal(t, 2, "top0", "bench", "--schedule", "top0:1")
}
