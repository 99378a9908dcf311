package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/liftcrf/liftcrf/experiment"
	"github.com/liftcrf/liftcrf/internal/mpi"
	"github.com/liftcrf/liftcrf/run"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/trainer"
)

// The schedules that are compared if none is given. A cascade's lifted levels are its coarser scales.
var (
	cascadeSchedules = []string{"baseline", "pruned=ground:10", "lifted=blocks4:2,blocks2:2,ground:6"}
	otherSchedules   = []string{"baseline", "paper", "refine"}
)

// compareFlags are what compare adds to train's flags.
type compareFlags struct {
	out             string
	schedules, vary []string
	design          experiment.Design // without its variants and schedules
	jobs            int
	slurm           slurmFlags
}

func (a *app) compareCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "compare",
		Short: "Train with several lift schedules from the same start, and report on them",
		Long: `The first schedule is the reference. Calling it again with the same --out resumes, and reuses every run that
has finished, so schedules and seeds can be added later.`,
		Example: `  liftcrf compare --data kitti2015 --preset paper --schedule baseline --schedule paper --out table
  liftcrf compare    # a short try on the built-in scenes, with one seed
  liftcrf compare --data kitti2015 --schedule ground:5 --vary pruning.lambda=0.1,1,10 --control-seeds 0
  liftcrf compare --data kitti2015 --seeds 5 --threads 4 --slurm -- --partition=batch --time=2:00:00 --mem=4G`,
		Annotations: map[string]string{hasSettings: "yes"},
	}
	var c compareFlags
	flags := command.Flags()
	var bound run.Settings
	names := trainFlags(flags, &bound)
	flags.StringVar(&c.out, "out", "comparison", "keep the runs and the report in `DIR`")
	flags.StringArrayVar(&c.schedules, "schedule", nil, "a schedule to compare, as a `SPEC`, or as NAME=SPEC to name its row (repeatable; default: "+
		strings.Join(cascadeSchedules, " ")+" for a cascade, and else "+strings.Join(otherSchedules, " ")+")")
	flags.StringArrayVar(&c.vary, "vary", nil, "run each schedule with each value of a setting, as `KEY=A,B` (repeatable)")
	flags.IntVar(&c.design.Seeds, "seeds", 3, "use `N` seeds, counting up from --seed")
	flags.IntVar(&c.design.ControlSeeds, "control-seeds", 0, "train the controls with only the first `N` seeds; 0 leaves them out, and the tuned CRF too (default: all seeds)")
	flags.IntVar(&c.jobs, "jobs", 1, "train `N` runs at a time, which disturbs their times")
	flags.Float64Var(&c.design.Target, "target", 0, "time each schedule to this `BAD3` (default: 90% of the first one's gain)")
	flags.Bool("resume", true, "accepted for symmetry with train: a comparison always resumes")
	_ = flags.MarkHidden("resume") // it exists
	c.slurm.add(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		if c.jobs < 1 {
			return wrongCall(errors.New("--jobs must be at least 1"))
		}
		if mpi.Launched() > 1 {
			return wrongCall(errors.New("start one process of compare, not several: --slurm and --jobs share out its runs"))
		}
		if c.slurm.on && !flags.Changed("jobs") { // each job has its own cores
			c.jobs = 0
		}
		if err := c.completeDesign(experiment.Resuming(c.out, a.trainChanges(flags, &bound, names)), a.sets); err != nil {
			return err
		}
		if len(c.design.Variants[0].Settings.Data) == 0 && !flags.Changed("schedule") && !flags.Changed("seeds") {
			c.design.Seeds = 1 // the short try
		}
		if !flags.Changed("control-seeds") {
			c.design.ControlSeeds = c.design.Seeds
		}
		config, _ := flags.GetString("config")
		inputs := []string{config}
		for _, text := range c.schedules {
			_, spec := splitSchedule(text)
			inputs = append(inputs, spec)
		}
		return a.compare(command.Context(), c, inputs)
	}
	return command
}

// completeDesign adds the schedules, and a variant for each combination of the values of --vary.
func (c *compareFlags) completeDesign(changes []run.Change, sets []string) error {
	combinations, err := combine(c.vary, sets)
	if err != nil {
		return wrongCall(err)
	}
	changes = append([]run.Change{run.FromText("validate_every=1")}, changes...) // the times to the target need each epoch's score
	if c.schedules == nil {
		withoutSchedule := func(s *run.Settings) error {
			*s = s.WithSchedule(nil)
			s.Epochs = 0
			return nil
		}
		first, err := run.NewSettings(slices.Concat(changes, setChanges(combinations[0]), []run.Change{withoutSchedule})...)
		if err != nil {
			return err
		}
		c.schedules = otherSchedules
		if first.SolvesItself(schedules.CrossEntropy) {
			c.schedules = cascadeSchedules
			if len(first.Data) == 0 { // seven runs share the time of a short try
				changes = append([]run.Change{run.FromText("crops_per_pair=4")}, changes...)
			}
		}
	}
	var all schedules.Schedule
	for _, text := range c.schedules {
		name, spec := splitSchedule(text)
		phases, err := schedules.Parse(spec)
		if err != nil {
			return wrongCall(err)
		}
		c.design.Schedules = append(c.design.Schedules, experiment.Schedule{Name: name, Phases: phases})
		all = append(all, phases...)
	}
	reference := func(s *run.Settings) error { s.Schedule = all; return nil } // some phase must read each setting
	for _, values := range combinations {
		settings, err := run.NewSettings(slices.Concat(changes, setChanges(values), []run.Change{reference})...)
		if err != nil {
			return err
		}
		c.design.Variants = append(c.design.Variants, experiment.Variant{Name: strings.Join(values, ", "), Settings: settings})
	}
	return nil
}

func (a *app) compare(ctx context.Context, c compareFlags, inputs []string) error {
	displays := map[string]*trainingDisplay{}
	o := experiment.Options{Jobs: c.jobs, Inputs: inputs, Opened: a.introduceSets, Warn: a.warn, Progress: func(name string, p trainer.Progress) {
		if displays[name] == nil {
			displays[name] = &trainingDisplay{app: a, prefix: name + ": "}
		}
		displays[name].show(p)
	}}
	if !c.slurm.on {
		results, err := experiment.Compare(ctx, c.out, c.design, o)
		return errors.Join(a.printComparison(c.out, results), err)
	}
	submitted, err := experiment.Submit(ctx, c.out, c.design, a.slurmOf(c.slurm), o)
	if submitted == nil {
		return err
	} else if submitted.Results == nil {
		return a.printResult(submission(*submitted))
	}
	return errors.Join(a.printComparison(c.out, submitted.Results), err)
}

// printComparison prints nothing if there are no results.
func (a *app) printComparison(folder string, results *experiment.Results) error {
	if results == nil {
		return nil
	}
	fmt.Fprintln(a.Stderr, "the report is", filepath.Join(folder, experiment.ReportFile))
	return a.printResult(results)
}
