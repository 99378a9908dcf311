package cli

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/experiment"
)

func TestDryRunPrintsScriptsInWhichNamesStayText(t *testing.T) {
	w := newWorkshop(t)
	t.Setenv("SLURM_CONF", w.write(t, "slurm.conf", "")) // so that scontrol asks no cluster
	const out = "it's $(touch made) <script>"
	args := w.args("compare", out, "--schedule", "top1:1", "--schedule", "ground:1", "--seeds", "2", "--jobs", "3", "--slurm", "--dry-run")
	result := callJSON[submission](t, args...)
	if len(result.Scripts) != 3 || result.Runs != 6 || !strings.Contains(result.Scripts[1], "--array=0-3%3\n") {
		t.Fatalf("got %+v", result)
	}
	wantRefusal(t, 2, "need --slurm", "compare", "--dry-run")
	wantRefusal(t, 2, "stray", "compare", "--slurm", "stray", "--", "--time=5")

	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("there is no bash")
	}
	program := w.path(out, "slurm", "liftcrf")
	if err := os.MkdirAll(filepath.Dir(program), 0o700); err != nil || os.WriteFile(program, []byte("#!/bin/sh\necho \"$3\"\n"), 0o700) != nil {
		t.Fatal("cannot write a stand-in for the program:", err)
	}
	t.Setenv("SLURM_ARRAY_TASK_ID", "1")
	if said, err := exec.Command("bash", "-c", result.Scripts[0]).Output(); err != nil || !strings.HasPrefix(string(said), "--out="+w.path(out, "seed-2", "stage1")) {
		t.Errorf("the second task is given %q (%v)", said, err)
	}
}

func slurmSays(t *testing.T, command ...string) string {
	t.Helper()
	said, err := exec.CommandContext(t.Context(), command[0], command[1:]...).CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v: %s", command, err, said)
	}
	return strings.TrimSpace(string(said))
}

func TestSlurmGivesTheLocalResultsThoughAJobIsRequeued(t *testing.T) {
	if os.Getenv("LIFTCRF_TEST_SLURM") == "" {
		t.Skip("set LIFTCRF_TEST_SLURM to the slurm.conf that scripts/slurm writes")
	}
	t.Setenv("SLURM_CONF", os.Getenv("LIFTCRF_TEST_SLURM"))
	w := newWorkshop(t)
	flags := []string{"--schedule", "unpruned:1", "--schedule", "top1+connected:1,ground:1", "--seeds", "1", "--pretrain-epochs", "150", "--json"}
	local := callJSON[experiment.Results](t, w.args("compare", "local", flags...)...)
	args := append(w.args("compare", "on Slurm", flags...), "--threads", "1", "--slurm", "--", "--time=10")
	submit := func() (s submission) {
		t.Helper()
		if status, stdout, stderr := call(t, args...); status != 0 || json.Unmarshal([]byte(stdout), &s) != nil {
			t.Fatalf("got status %d and %q, %q", status, stdout, stderr)
		}
		return s
	}
	idle := func() bool { return slurmSays(t, "squeue", "--noheader") == "" }

	first := submit()
	stage1, _ := filepath.Glob(w.path("on Slurm", "seed-1", "stage1-*"))
	waitFor(t, "a checkpoint", func() bool { return exists(filepath.Join(stage1[0], checkpointFile)) })
	slurmSays(t, "scontrol", "requeue", first.Jobs[0]+"_0")
	wantRefusal(t, 1, "still has jobs in the queue", args...)
	waitFor(t, "the jobs", idle)
	if log := string(w.read(t, "on Slurm", "slurm", "slurm-"+first.Jobs[0]+"_0.out")); !strings.Contains(log, "interrupted") {
		t.Errorf("stage 1 was not interrupted:\n%s", log)
	}

	var remote experiment.Results
	if err := json.Unmarshal(w.read(t, "on Slurm", "results.json"), &remote); err != nil || !slices.Equal(labels(remote), labels(local)) {
		t.Fatalf("the arms are %q, want %q (%v)", labels(remote), labels(local), err)
	}
	for k, arm := range local.Arms {
		if w.wantSameModel(t, filepath.Join("local", arm.Runs[0].Folder), filepath.Join("on Slurm", arm.Runs[0].Folder)); remote.Arms[k].Bad3 != arm.Bad3 {
			t.Errorf("%s scores %v, and locally %v", arm.Name, remote.Arms[k].Bad3, arm.Bad3)
		}
	}

	if err := os.RemoveAll(w.path("on Slurm", local.Arms[1].Runs[0].Folder)); err != nil {
		t.Fatal(err)
	}
	if again := submit(); first.Runs != 3 || again.Runs != 1 {
		t.Errorf("%d runs were submitted, and then %d; want 3 and the 1 that is missing", first.Runs, again.Runs)
	}
	waitFor(t, "the missing run", idle)
}
