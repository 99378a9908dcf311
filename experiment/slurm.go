package experiment

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/experiment/internal/slurm"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/usage"
	"github.com/liftcrf/liftcrf/run"
)

// Slurm says how to run a comparison on a cluster. Every job runs a copy of the present program, in the present
// directory, with the arguments that Train or Again give.
//
// The controls' lengths follow from the other runs. So a job after those calls [Submit] again to submit the controls,
// and a last one to write the report.
type Slurm struct {
	// Train returns the arguments with which the program resumes a run: it must call [run.Train] with the folder's
	// own settings, and end the context on SIGTERM.
	Train func(run.Folder) []string

	// Again returns the arguments with which the program repeats this call of [Submit], with the given Step.
	Again func(step string) []string

	// Step is empty in the first call.
	Step string

	CPUs    int      // for each job; 0 leaves it to Options
	Options []string // for sbatch
	DryRun  bool     // return the scripts, and submit nothing
}

const (
	controlsStep = "controls"
	reportStep   = "report"
)

// A Submission is what a call of [Submit] has done.
type Submission struct {
	Jobs    []string `json:"jobs"`              // Slurm's numbers
	Runs    int      `json:"runs"`              // that those will train
	Scripts []string `json:"scripts,omitempty"` // of a dry run
	Report  string   `json:"report"`            // its path

	// Results is nil until the last step, which submits nothing and writes the report.
	Results *Results `json:"-"`
}

var errUnfinished = errors.New("its job has not finished: read the logs in the folder slurm, and call the same command again")

// Submit gives Slurm the runs that the folder lacks, and after them the jobs that add the controls and write the report.
// The weights and scores are those that [Compare] gives with the same kernels. As there, results may come with an error.
func Submit(ctx context.Context, folder string, d Design, s Slurm, o Options) (*Submission, error) {
	if s.Train == nil || s.Again == nil || !slices.Contains([]string{"", controlsStep, reportStep}, s.Step) {
		return nil, usage.Errorf("a submission needs Train and Again, and no Step but the one that Again was given")
	}
	if slices.ContainsFunc(d.Variants, func(v Variant) bool { return ownObjective(v.Settings) }) {
		return nil, usage.Errorf("a job on Slurm has only its stored settings, which cannot hold an objective of your own")
	}
	e := &experiment{Options: o, Design: d, folder: folder, onSlurm: true}
	var submission *Submission
	err := e.with(ctx, func() (err error) {
		submission, err = e.step(ctx, s)
		return err
	})
	return submission, err
}

func (e *experiment) step(ctx context.Context, s Slurm) (*Submission, error) {
	if s.Step == "" {
		jobs, err := e.plan(e.arms())
		if err != nil {
			return nil, err
		}
		return e.submit(ctx, s, slices.DeleteFunc(jobs, (*job).finished), controlsStep)
	}
	if err := e.conduct(ctx); err != nil {
		return nil, err
	}
	if missing := e.missingControls(); s.Step == controlsStep && len(missing) > 0 {
		return e.submit(ctx, s, missing, reportStep)
	}
	results, err := e.report()
	return &Submission{Report: filepath.Join(e.folder, ReportFile), Results: results}, err
}

func (e *experiment) missingControls() (jobs []*job) {
	for _, control := range e.controls {
		for _, j := range control.jobs {
			if errors.Is(j.err, errUnfinished) && !slices.Contains(jobs, j) {
				jobs = append(jobs, j)
			}
		}
	}
	return jobs
}

// submit queues the jobs, and after them the next step.
func (e *experiment) submit(ctx context.Context, s Slurm, jobs []*job, next string) (*Submission, error) {
	dir, dirErr := os.Getwd()
	logs, logsErr := filepath.Abs(filepath.Join(e.folder, "slurm"))
	if err := errors.Join(dirErr, logsErr); err != nil {
		return nil, err
	}
	name, program := sha256.Sum256([]byte(logs)), filepath.Join(logs, "liftcrf")
	cluster := slurm.Cluster{Name: fmt.Sprintf("liftcrf-%x", name[:4]), Dir: dir, Logs: logs, CPUs: s.CPUs, AtOnce: e.Jobs, Options: s.Options}
	cluster.Continued = s.Step != ""
	cluster.LongestArray = cluster.AskLongestArray(ctx)
	stages := s.stages(program, jobs, next)
	result := &Submission{Runs: len(jobs), Report: filepath.Join(e.folder, ReportFile)}
	if s.DryRun {
		for _, stage := range stages {
			result.Scripts = append(result.Scripts, cluster.Scripts(stage)...)
		}
		return result, nil
	}
	if s.Step == "" {
		if queued, err := cluster.Queued(ctx); err != nil {
			return nil, err
		} else if len(queued) > 0 {
			return nil, fmt.Errorf("%s still has jobs in the queue (%s): wait, or end them with scancel --name=%s", e.folder, strings.Join(queued, ", "), cluster.Name)
		}
		if err := copyProgram(program); err != nil {
			return nil, err
		}
	}
	for _, j := range jobs {
		if err := e.prepare(j); err != nil {
			return nil, err
		}
	}
	var err error
	if result.Jobs, err = cluster.Submit(ctx, stages); err != nil {
		return nil, err
	}
	return result, nil
}

// stages returns what must run, in order.
func (s Slurm) stages(program string, jobs []*job, next string) []slurm.Stage {
	stages := []slurm.Stage{
		{About: "Stage 1."},
		{About: "Stage 2."},
		{About: "Submit the controls that are missing, or else write the report.", Commands: [][]string{append([]string{program}, s.Again(next)...)}},
	}
	for _, j := range jobs {
		stage := &stages[0]
		if j.parent != nil {
			stage = &stages[1]
		}
		stage.Commands = append(stage.Commands, append([]string{program}, s.Train(j.folder)...))
	}
	return slices.DeleteFunc(stages, func(stage slurm.Stage) bool { return stage.Commands == nil })
}

// copyProgram puts this program where the nodes can see it, and where an upgrade will not change it under them.
func copyProgram(to string) error {
	path, err := os.Executable()
	if err != nil {
		return err
	}
	program, err := os.Open(path)
	if err != nil {
		return err
	}
	defer program.Close()
	copyTo := func(w io.Writer) error { _, err := io.Copy(w, program); return err }
	return errors.Join(os.MkdirAll(filepath.Dir(to), 0o777), fileio.Write(to, copyTo), os.Chmod(to, 0o755))
}
