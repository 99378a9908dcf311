package cli

import (
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/cli/internal/bench"
)

func TestBenchTimesEachLevel(t *testing.T) {
	args := []string{"bench", "--set", "design.width=4", "--crop", "24x8", "--schedule", "top1:100,unpruned:100"}
	r := callJSON[bench.Result](t, args...)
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
	if text := r.String(); !strings.Contains(text, "crop 24x8") || !strings.Contains(text, "\nunpruned ") {
		t.Errorf("printed %q", text)
	}
	var parts []string
	for _, part := range r.Prediction.Parts {
		if parts = append(parts, part.Name); part.Seconds <= 0 {
			t.Errorf("%s took %g s", part.Name, part.Seconds)
		}
	}
	if got := strings.Join(parts, ", "); !strings.HasPrefix(got, "decoding, checking and aligning, convolutions, ") || r.Prediction.Seconds <= 0 {
		t.Errorf("a prediction has the parts %s, and takes %g s", got, r.Prediction.Seconds)
	}
	wantRefusal(t, 2, "both images", "bench", "left.png")
	wantRefusal(t, 2, "--set is for training", "bench", "left.png", "right.png", "--set", "arithmetic=float32")
	wantRefusal(t, 2, "top0", "bench", "--schedule", "top0:1")
}
