//go:build mpi

package cli

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func mpirun(t *testing.T, ranks int, args ...string) *exec.Cmd {
	launch := []string{"--allow-run-as-root", "--oversubscribe", "-n", strconv.Itoa(ranks), os.Args[0]}
	return exec.CommandContext(t.Context(), "mpirun", slices.Concat(launch, args, []string{"--json"})...)
}

func mustRun(t *testing.T, job *exec.Cmd) (result trainResult) {
	t.Helper()
	var stderr strings.Builder
	job.Stderr = &stderr
	if stdout, err := job.Output(); err != nil || json.Unmarshal(stdout, &result) != nil {
		t.Fatalf("got %v and %q, %q", err, stdout, stderr.String())
	}
	return result
}

// Three ranks tell the order of a sum, which two cannot.
func TestMPIRanksTrainAsOneProcessDoes(t *testing.T) {
	w := newWorkshop(t)
	flags := []string{"--schedule", "top1+connected:1,unpruned:1", "--val-list", w.write(t, "list", "000001\n000002\n")}
	for _, ranks := range []int{2, 3} {
		n := strconv.Itoa(ranks)
		alone, team := w.train(t, "alone"+n, append(flags, "--batch", n)...), mustRun(t, mpirun(t, ranks, w.args("train", "team"+n, flags...)...))
		if w.wantSameModel(t, "alone"+n, "team"+n); math.Abs(float64(team.Bad3-alone.Bad3)) > 1e-9 {
			t.Errorf("%d ranks score %v, and one process %v", ranks, team.Bad3, alone.Bad3)
		}
	}
	for cause, args := range map[string][]string{
		"holds another run": w.args("train", "team2"),
		"ranks idle":        w.args("train", "idle", "--batch", "1"),
	} {
		if said, err := mpirun(t, 2, args...).CombinedOutput(); err == nil || bytes.Count(said, []byte(cause)) != 1 {
			t.Errorf("got %v and %q, want one error with %q", err, said, cause)
		}
	}
}

func TestMPIResumesAfterARankIsKilled(t *testing.T) {
	w := newWorkshop(t)
	flags := []string{"--resume", "--schedule", "ground:100", "--set", "validate_every=0"}
	mustRun(t, mpirun(t, 2, w.args("train", "unbroken", flags...)...))

	job := mpirun(t, 2, w.args("train", "killed", flags...)...)
	if err := job.Start(); err != nil {
		t.Fatal(err)
	}
	waitFor(t, "the ground level", func() bool {
		log, _ := os.ReadFile(w.path("killed", logFile))
		return bytes.Contains(log, []byte("ground"))
	})
	if err := exec.Command("pkill", "-KILL", "--newest", "--parent", strconv.Itoa(job.Process.Pid)).Run(); err != nil {
		t.Fatal(err)
	}
	if job.Wait() == nil || exists(w.path("killed", modelFile)) {
		t.Fatal("the job ended well")
	}
	mustRun(t, mpirun(t, 2, w.args("train", "killed", flags...)...))
	w.wantSameModel(t, "unbroken", "killed")
}

func TestMPIRanksShareACascadeOnlyWithTheSameSettings(t *testing.T) {
	w := newWorkshop(t)
	args := func(out string, more ...string) []string {
		return append([]string{"train", "--data", w.data, "--out", w.path(out), "--set", "design.width=4", "--crop", "64x16", "--batch", "2", "--crops-per-pair", "1", "--epochs", "3"}, more...)
	}
	callJSON[trainResult](t, args("alone")...)
	mustRun(t, mpirun(t, 2, args("team")...))
	w.wantSameModel(t, "alone", "team")

	second := append([]string{":", "-n", "1", os.Args[0]}, args("mixed", "--set", "rate=0.25")...)
	if said, err := mpirun(t, 1, args("mixed", second...)...).CombinedOutput(); err == nil || !bytes.Contains(said, []byte("rank 1 has rate = 0.25")) {
		t.Errorf("got %v and %q", err, said)
	}
}
