package slurm

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// standIn puts shell scripts in place of Slurm's commands. Each call of sbatch adds its arguments to the file "calls".
func standIn(t *testing.T, scripts map[string]string) {
	t.Helper()
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("there is no bash")
	}
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("PATH", dir+string(filepath.ListSeparator)+os.Getenv("PATH"))
	t.Setenv("SBATCH_CLUSTERS", "")
	for name, script := range scripts {
		if name == "sbatch" {
			script = `echo "$*" >>calls; job=$((100 + $(wc -l <calls))); ` + script
		}
		if err := os.WriteFile(name, []byte("#!/usr/bin/env bash\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
	}
}

func stageOf(commands int) Stage {
	return Stage{Commands: slices.Repeat([][]string{{"true"}}, commands)}
}

// optionOfEachCall returns the last value that each call of sbatch had for an option, or "-".
func optionOfEachCall(option string) string {
	calls, _ := os.ReadFile("calls")
	var values []string
	for call := range strings.Lines(string(calls)) {
		value := "-"
		for word := range strings.FieldsSeq(call) {
			if rest, found := strings.CutPrefix(word, option); found {
				value = rest
			}
		}
		values = append(values, value)
	}
	return strings.Join(values, " ")
}

func TestAskLongestArray(t *testing.T) {
	for answer, want := range map[string]int{
		"echo 'MaxArraySize            = 4'": 4,
		"echo 'MaxArraySize = 0'":            0,
		"echo 'MaxArraySize = 100001'; echo 'SchedulerParameters = defer,max_array_tasks=50'": 50,
		"exit 1": 1001,
	} {
		standIn(t, map[string]string{"scontrol": answer})
		if got := (Cluster{}).AskLongestArray(t.Context()); got != want {
			t.Errorf("%q gives %d, want %d", answer, got, want)
		}
	}
}

func TestALongStageIsSplitAndTheNextWaitsForAllOfIt(t *testing.T) {
	for want, cluster := range map[string]Cluster{
		"- 101 101 101":         {LongestArray: 2},
		"- 101 102 103":         {LongestArray: 2, AtOnce: 2},
		"- 101 101 101 101 101": {},
		"- 101 101 102 103 104": {AtOnce: 2},
	} {
		standIn(t, map[string]string{"sbatch": "echo $job"})
		jobs, err := cluster.Submit(t.Context(), []Stage{stageOf(1), stageOf(5), stageOf(1)})
		if err != nil {
			t.Fatal(err)
		}
		want += " " + strings.Join(jobs[1:len(jobs)-1], ":")
		if got := optionOfEachCall("--dependency=afterany:"); got != want {
			t.Errorf("with %+v the jobs wait for %q, want %q", cluster, got, want)
		}
	}
}

func TestJobsStayOnTheClusterThatTookTheFirst(t *testing.T) {
	standIn(t, map[string]string{
		"sbatch": `echo "a site's notice"; echo "$job;north"`,
		"squeue": `[ "$1 $2" = "--clusters=north,south --all" ] && printf 'CLUSTER: north\n101\n101\nCLUSTER: south\n'`,
	})
	cluster := Cluster{LongestArray: 9, Options: []string{"--time=5", "-p", "batch", "-M", "north,south"}}
	jobs, err := cluster.Submit(t.Context(), []Stage{stageOf(2), stageOf(2)})
	if err != nil || !slices.Equal(jobs, []string{"101", "102"}) || optionOfEachCall("--clusters=") != "- north" {
		t.Errorf("got %q (%v), on the clusters %q", jobs, err, optionOfEachCall("--clusters="))
	}
	if queued, err := cluster.Queued(t.Context()); err != nil || !slices.Equal(queued, []string{"101"}) {
		t.Errorf("the queue has %q (%v)", queued, err)
	}
}

func TestAScriptWaitsForTheCheckpointThroughTwoSignals(t *testing.T) {
	standIn(t, map[string]string{"train": `trap 'trap "" TERM; echo stopping; until [ -e go ]; do sleep 0.01; done; exit 7' TERM
		echo running; while :; do sleep 0.01; done`})
	job := exec.CommandContext(t.Context(), "bash", "-c", Cluster{Dir: "."}.Scripts(Stage{Commands: [][]string{{"train"}}})[0])
	output, _ := job.StdoutPipe()
	if err := job.Start(); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(output)
	for range 2 {
		lines.Scan()
		_ = job.Process.Signal(syscall.SIGTERM) // the exit status tells all
	}
	time.Sleep(50 * time.Millisecond) // in which the second signal would end the script
	if err := os.WriteFile("go", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := job.Wait(); job.ProcessState.ExitCode() != 7 {
		t.Errorf("the job ended with %v, and not with its command", err)
	}
}

func TestOnlyTheFirstJobsWaitForTheUsersDependency(t *testing.T) {
	for continued, want := range map[bool]string{false: "afterok:7 afterany:101", true: " afterany:101"} {
		standIn(t, map[string]string{"sbatch": "echo $job"})
		cluster := Cluster{Options: []string{"--dependency=afterok:7"}, Continued: continued}
		if _, err := cluster.Submit(t.Context(), []Stage{stageOf(1), stageOf(1)}); err != nil || optionOfEachCall("--dependency=") != want {
			t.Errorf("the jobs wait for %q (%v), want %q", optionOfEachCall("--dependency="), err, want)
		}
	}
}

// onSlurm returns a cluster whose paths hold characters that mean something in a pattern.
func onSlurm(t *testing.T) Cluster {
	if os.Getenv("LIFTCRF_TEST_SLURM") == "" {
		t.Skip("set LIFTCRF_TEST_SLURM to the slurm.conf that scripts/slurm writes")
	}
	t.Setenv("SLURM_CONF", os.Getenv("LIFTCRF_TEST_SLURM"))
	dir := t.TempDir()
	c := Cluster{Name: t.Name(), Dir: dir, Logs: filepath.Join(dir, "50%j logs"), LongestArray: 9}
	if err := os.Mkdir(c.Logs, 0o700); err != nil {
		t.Fatal(err)
	}
	return c
}

func TestOnSlurmOutputGoesWhereItIsMeantAndNoOldDependencyHoldsAJob(t *testing.T) {
	c := onSlurm(t)
	c.Options, c.Continued = []string{"--error=mine.err", "--dependency=afterok:999999", "--wait"}, true
	jobs, err := c.Submit(t.Context(), []Stage{{Commands: [][]string{{"sh", "-c", "echo out; echo err >&2"}}}})
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{filepath.Join(c.Dir, "mine.err"): "err\n", filepath.Join(c.Logs, "slurm-"+jobs[0]+"_0.out"): "out\n"} {
		if got, err := os.ReadFile(path); string(got) != want {
			t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
		}
	}
}

// Slurm hides no partition from its administrator, so this test shows less when root runs it.
func TestOnSlurmJobsInAHiddenPartitionAreFound(t *testing.T) {
	c := onSlurm(t)
	if _, err := call(t.Context(), "", "scontrol", "create", "PartitionName=hidden", "Nodes=ALL", "Hidden=YES"); err != nil {
		t.Fatal(err)
	}
	defer func() {
		_, _ = call(t.Context(), "", "scancel", "--name="+c.Name)
		_, _ = call(t.Context(), "", "scontrol", "delete", "PartitionName=hidden")
	}()
	c.Options = []string{"--partition=hidden", "--hold"}
	jobs, err := c.Submit(t.Context(), []Stage{stageOf(1)})
	if queued, queueErr := c.Queued(t.Context()); err != nil || !slices.Equal(queued, jobs) {
		t.Errorf("the queue has %q (%v, %v), want %q", queued, err, queueErr, jobs)
	}
}
