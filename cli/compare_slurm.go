package cli

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/liftcrf/liftcrf/internal/atomicfile"
	"github.com/liftcrf/liftcrf/internal/slurm"
)

// On Slurm, each run is a job of train --resume on a folder that holds its config. The controls' lengths follow from
// the other runs, so a job after those calls compare again to submit them, and a last one to write the report.
const (
	stepFlag     = "slurm-step"
	controlsStep = "controls"
	reportStep   = "report"
)

type slurmFlags struct {
	on, dryRun bool
	step       string // empty in the user's own call
	atOnce     int
	options    []string // for sbatch
}

func (s *slurmFlags) add(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&s.on, "slurm", false, "submit the runs to Slurm; options after -- go to sbatch")
	flags.BoolVar(&s.dryRun, "dry-run", false, "with --slurm, print the scripts and submit nothing")
	flags.StringVar(&s.step, stepFlag, "", "what a job of --slurm is to do")
	flags.Lookup(stepFlag).Hidden = true
	command.Args = func(command *cobra.Command, args []string) error {
		if s.options = args; len(args) > 0 && command.ArgsLenAtDash() != 0 {
			return cobra.NoArgs(command, args)
		} else if !s.on && (s.dryRun || len(args) > 0) {
			return errors.New("--dry-run and options after -- need --slurm")
		}
		return nil
	}
}

var errUnfinished = errors.New("its job has not finished: read the logs in the folder slurm, and call the same command again")

type submission struct {
	Jobs    []string `json:"jobs"`
	Runs    int      `json:"runs"`
	Scripts []string `json:"scripts,omitempty"` // of a dry run
	Report  string   `json:"report"`
}

func (s submission) String() string {
	if s.Scripts != nil {
		return strings.Join(s.Scripts, "\n")
	}
	return fmt.Sprintf("submitted %s and the report, as %s %s\nthe report will be %s",
		english.Plural(s.Runs, "run", ""), english.PluralWord(len(s.Jobs), "job", ""), english.WordSeries(s.Jobs, "and"), s.Report)
}

// submit queues those of the jobs that have not finished, and after them a call of compare for the next step.
func (e *experiment) submit(ctx context.Context, jobs []*job, next string) error {
	cluster, err := e.cluster()
	if err != nil {
		return err
	}
	jobs = slices.DeleteFunc(jobs, func(j *job) bool { return j.folder.finished() })
	program := filepath.Join(cluster.Logs, "liftcrf")
	arrays := e.arrays(program, jobs, next)
	result := submission{Runs: len(jobs), Report: e.folder.path("report.html")}
	if e.slurm.dryRun {
		for _, array := range arrays {
			result.Scripts = append(result.Scripts, cluster.Script(array))
		}
		return e.printResult(result)
	}
	if e.slurm.step == "" {
		if queued, err := cluster.Queued(ctx); err != nil {
			return err
		} else if len(queued) > 0 {
			return fmt.Errorf("%s still has jobs in the queue (%s): wait, or end them with scancel --name=%s", e.folder, strings.Join(queued, ", "), cluster.Name)
		}
		if err := copyProgram(program); err != nil {
			return err
		}
	}
	for _, j := range jobs {
		if err := errors.Join(os.MkdirAll(string(j.folder), 0o777), atomicfile.WriteBytes(j.folder.path(configFile), j.settings.encode())); err != nil {
			return err
		}
	}
	if result.Jobs, err = cluster.Submit(ctx, arrays); err != nil {
		return err
	}
	return e.printResult(result)
}

func (e *experiment) cluster() (slurm.Cluster, error) {
	dir, dirErr := os.Getwd()
	logs, logsErr := filepath.Abs(e.folder.path("slurm"))
	name := sha256.Sum256([]byte(logs))
	return slurm.Cluster{
		Name: fmt.Sprintf("liftcrf-%x", name[:4]), Dir: dir, Logs: logs,
		CPUs: e.threads, AtOnce: e.slurm.atOnce, Options: e.slurm.options,
	}, errors.Join(dirErr, logsErr)
}

// arrays returns what must run, in order.
func (e *experiment) arrays(program string, jobs []*job, next string) []slurm.Array {
	// The arguments begin with "compare", or with shared flags before it, and may end with sbatch's.
	end := len(e.args)
	if dash := slices.Index(e.args, "--"); dash >= 0 {
		end = dash
	}
	again := slices.Concat([]string{program}, e.args[:end], []string{"--" + stepFlag + "=" + next}, e.args[end:])
	arrays := []slurm.Array{
		{About: "Stage 1."},
		{About: "Stage 2."},
		{About: "Submit the controls that are missing, or else write the report.", Commands: [][]string{again}},
	}
	for _, j := range jobs {
		stage := &arrays[0]
		if j.parent != nil {
			stage = &arrays[1]
		}
		stage.Commands = append(stage.Commands, []string{program, "train", "--resume", "--out=" + string(j.folder), fmt.Sprint("--threads=", e.threads)})
	}
	return slices.DeleteFunc(arrays, func(a slurm.Array) bool { return a.Commands == nil })
}

// copyProgram puts this program where the nodes can see it, and where an upgrade will not change it under them.
func copyProgram(to string) error {
	path, err := os.Executable()
	if err != nil {
		return err
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(filepath.Dir(to), 0o777), atomicfile.WriteBytes(to, content), os.Chmod(to, 0o755))
}
