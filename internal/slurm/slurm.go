// Package slurm submits job arrays with sbatch.
package slurm

import (
	"context"
	_ "embed"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"text/template"

	"al.essio.dev/pkg/shellescape"
)

// An Array is commands that may run side by side. Each must checkpoint on SIGTERM, and resume when it is run again.
type Array struct {
	About    string // one line, for the script's reader
	Commands [][]string
}

// A Cluster holds what all arrays have in common.
type Cluster struct {
	Name    string   // of the jobs
	Dir     string   // where the commands run
	Logs    string   // the folder for their output
	CPUs    int      // for each command; 0 leaves it to Options
	AtOnce  int      // the most commands of an array that run at a time; 0 sets no limit
	Options []string // for sbatch, which override the script's
}

//go:embed job.sh
var scriptText string

var script = template.Must(template.New("job").Funcs(template.FuncMap{
	"quote": shellescape.Quote, "command": shellescape.QuoteCommand,
	"last": func(commands [][]string) int { return len(commands) - 1 },
}).Parse(scriptText))

// Script returns an array's batch script.
func (c Cluster) Script(a Array) string {
	var text strings.Builder
	_ = script.Execute(&text, struct { // the template is fixed, and a strings.Builder cannot fail
		Cluster
		Array
	}{c, a})
	return text.String()
}

// Submit queues the arrays so that each starts when the one before has ended, well or not. It returns their job numbers.
func (c Cluster) Submit(ctx context.Context, arrays []Array) (jobs []string, err error) {
	for i, a := range arrays {
		args := slices.Concat([]string{"--chdir=" + c.Logs}, c.Options, []string{"--parsable", "--job-name=" + c.Name})
		if i > 0 {
			args = append(args, "--dependency=afterany:"+jobs[i-1])
		}
		answer, err := call(ctx, c.Script(a), "sbatch", args...)
		if err != nil {
			return jobs, err
		}
		job, _, _ := strings.Cut(answer, ";") // a cluster's name may follow
		jobs = append(jobs, job)
	}
	return jobs, nil
}

// Queued returns the numbers of the jobs of this name that are waiting or running.
func (c Cluster) Queued(ctx context.Context) ([]string, error) {
	answer, err := call(ctx, "", "squeue", "--noheader", "--format=%F", "--name="+c.Name)
	return slices.Compact(slices.Sorted(strings.FieldsSeq(answer))), err
}

func call(ctx context.Context, input, program string, args ...string) (string, error) {
	var complaint strings.Builder
	command := exec.CommandContext(ctx, program, args...)
	command.Stdin, command.Stderr = strings.NewReader(input), &complaint
	answer, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("calling Slurm's %s: %w %s", program, err, complaint.String())
	}
	return strings.TrimSpace(string(answer)), nil
}
