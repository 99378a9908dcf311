// Package slurm submits job arrays with sbatch.
package slurm

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/pflag"
)

// A Stage is commands that may run side by side. Each must checkpoint on SIGTERM, and resume when it is run again.
type Stage struct {
	About    string // one line, for the script's reader
	Commands [][]string
}

// A Cluster holds what all jobs have in common.
type Cluster struct {
	Name    string   // of the jobs
	Dir     string   // where the commands run
	Logs    string   // the folder for their output
	CPUs    int      // for each command; 0 leaves it to Options
	AtOnce  int      // the most commands that run at a time; 0 sets no limit
	Options []string // for sbatch, which override the script's

	Continued bool // a job submits these, so a dependency in Options has been met

	LongestArray int // in tasks; 0 if the cluster allows no arrays
}

var arrayLimit = regexp.MustCompile(`(?i)\b(?:MaxArraySize|max_array_tasks) *= *(\d+)`)

// AskLongestArray asks the cluster how many tasks an array may have. Without an answer it returns Slurm's default.
func (c Cluster) AskLongestArray(ctx context.Context) int {
	answer, _ := call(ctx, "", "scontrol", append(c.clusterOption(), "show", "config")...)
	var limits []int
	for _, match := range arrayLimit.FindAllStringSubmatch(answer, -1) {
		limit, _ := strconv.Atoi(match[1])
		limits = append(limits, limit)
	}
	if limits == nil {
		return 1001
	}
	return slices.Min(limits)
}

// clusterOption returns the option that sends other commands to the clusters that sbatch will use, if those are named.
func (c Cluster) clusterOption() []string {
	flags := pflag.NewFlagSet("sbatch", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	clusters := flags.StringP("clusters", "M", os.Getenv("SBATCH_CLUSTERS"), "")
	flags.BoolP("help", "h", false, "")
	if _ = flags.Parse(c.Options); *clusters == "" { // sbatch will judge the options
		return nil
	}
	return []string{"--clusters=" + *clusters}
}

//go:embed job.sh
var scriptText string

var script = template.Must(template.New("job").Funcs(template.FuncMap{
	"quote": shellescape.Quote, "command": shellescape.QuoteCommand,
	"last": func(commands [][]string) int { return len(commands) - 1 },
}).Parse(scriptText))

// Scripts returns a stage's batch scripts: as few arrays as the cluster allows, or else a job for each command.
func (c Cluster) Scripts(s Stage) (scripts []string) {
	for commands := range slices.Chunk(s.Commands, max(c.LongestArray, 1)) {
		var text strings.Builder
		_ = script.Execute(&text, struct { // the template is fixed, and a strings.Builder cannot fail
			Cluster
			Stage
			IsArray bool
		}{c, Stage{s.About, commands}, c.LongestArray > 0})
		scripts = append(scripts, text.String())
	}
	return scripts
}

// submitted matches the answer of sbatch --parsable: the job's number, and perhaps its cluster.
var submitted = regexp.MustCompile(`(?m)^(\d+)(?:;(\S+))?\s*$`)

// Submit queues the stages so that each starts when the one before has ended, well or not. It returns the jobs' numbers.
func (c Cluster) Submit(ctx context.Context, stages []Stage) (jobs []string, err error) {
	var previous, sameCluster []string
	for _, stage := range stages {
		first := len(jobs)
		for _, text := range c.Scripts(stage) {
			args := slices.Concat(c.places(), c.Options, sameCluster, []string{"--parsable", "--job-name=" + c.Name})
			if after := c.waitsFor(previous, jobs[first:]); len(after) > 0 {
				args = append(args, "--dependency=afterany:"+strings.Join(after, ":"))
			} else if c.Continued {
				args = append(args, "--dependency=") // the last one counts
			}
			answer, err := call(ctx, text, "sbatch", args...)
			match := submitted.FindStringSubmatch(answer)
			if err == nil && match == nil {
				err = fmt.Errorf("sbatch answered %q, which holds no job's number", answer)
			}
			if err != nil && len(jobs) > 0 {
				return jobs, fmt.Errorf("%w; the jobs before it are queued, and scancel --name=%s ends them", err, c.Name)
			} else if err != nil {
				return nil, err
			}
			if jobs = append(jobs, match[1]); match[2] != "" && c.clusterOption() != nil { // sbatch would choose anew for each job
				sameCluster = []string{"--clusters=" + match[2]}
			}
		}
		previous = jobs[first:]
	}
	return jobs, nil
}

// places returns the options that send the output to Logs, and let a relative path in Options start from Dir.
func (c Cluster) places() []string {
	if strings.Contains(c.Logs, `\`) { // a pattern cannot hold one
		return []string{"--chdir=" + c.Logs}
	}
	name := "slurm-%j.out"
	if c.LongestArray > 0 {
		name = "slurm-%A_%a.out"
	}
	return []string{"--chdir=" + c.Dir, "--output=" + filepath.Join(strings.ReplaceAll(c.Logs, "%", "%%"), name)}
}

// waitsFor returns the jobs that must end before the next of a stage starts. An array limits only its own tasks,
// so with a limit the jobs of a stage wait for each other too.
func (c Cluster) waitsFor(previousStage, thisStage []string) []string {
	atOnce := c.AtOnce
	if c.LongestArray > 0 {
		atOnce = min(atOnce, 1)
	}
	if atOnce > 0 && len(thisStage) >= atOnce {
		return thisStage[len(thisStage)-atOnce:][:1]
	}
	return previousStage
}

// Queued returns the numbers of the jobs of this name that are waiting or running, also in hidden partitions.
func (c Cluster) Queued(ctx context.Context) (jobs []string, err error) {
	answer, err := call(ctx, "", "squeue", append(c.clusterOption(), "--all", "--noheader", "--format=%F", "--name="+c.Name)...)
	for _, match := range submitted.FindAllStringSubmatch(answer, -1) { // other lines name clusters
		jobs = append(jobs, match[1])
	}
	slices.Sort(jobs)
	return slices.Compact(jobs), err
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
