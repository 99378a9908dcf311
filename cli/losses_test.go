package cli

import (
	"os"
	"strings"
	"testing"
)

func TestAComparisonKeepsAFileThatItDidNotWrite(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("results.csv", []byte("mine"), 0o666); err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, 1, "results.csv exists", "compare", "--out", ".", "--schedule", "top1:1")
	if kept, err := os.ReadFile("results.csv"); string(kept) != "mine" {
		t.Errorf("the file holds %q: %v", kept, err)
	}
}

func TestDepthsBeyond16BitsGetAWarning(t *testing.T) {
	t.Chdir(t.TempDir())
	call(t, "demo", "--fast", "--files", ".")
	for baseline, want := range map[string]bool{"0.01": false, "1.5": true} { // disparities under 23 px lie beyond 65 m with the second
		status, _, stderr := call(t, "predict", "left.png", "right.png", "--fast", "-o", "d.pfm", "--depth", "z.png", "--depth-scale", "1000", "--focal", "1000", "--baseline", baseline, "--baseline-unit", "m")
		if status != 0 || strings.Contains(stderr, "written as unknown") != want {
			t.Errorf("a baseline of %s: status %d and %q", baseline, status, stderr)
		}
	}
}
