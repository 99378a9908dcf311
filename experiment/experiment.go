// Package experiment compares lift schedules: it trains through each from the same start, adds controls, and reports
// on their scores and times.
//
// [Compare] does it on this machine, and [Submit] on a Slurm cluster. Each run is a [run.Folder] whose name is a hash
// of all that its result depends on. So the same call resumes, and one with more schedules or seeds reuses what has finished.
package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/liftcrf/liftcrf/dataset/corpus"
	"github.com/liftcrf/liftcrf/experiment/internal/report"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/usage"
	"github.com/liftcrf/liftcrf/memory"
	"github.com/liftcrf/liftcrf/run"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/trainer"
)

// Options say how a comparison is carried out. Any of the functions may be nil, and no two are called at once.
type Options struct {
	// Jobs is the most runs that train at a time. [Compare] takes 0 for 1, since more disturb each other's times.
	// On Slurm each has its own cores, and 0 sets no limit.
	Jobs int

	// Inputs are more files that the report must not replace, such as those that the settings were read from.
	Inputs []string

	// Opened sees the pairs when they have been listed, before any is read.
	Opened func(*corpus.Corpus)

	// Progress follows each run that trains. The name is that of its folder, within the comparison's.
	Progress func(name string, p trainer.Progress)

	// Warn hears, once, of whatever is doubtful and does not stop the work.
	Warn func(message string)
}

// Results holds the values of results.json, and prints as the main table. Each of its Arms is a schedule or a control.
type Results = report.Results

// ReportFile is the name of the report in a comparison's folder.
const ReportFile = report.File

// Compare trains the runs that the folder lacks, and writes the report there. A run that fails loses no other:
// then the results come with an error. If ctx ends, each run leaves a checkpoint.
func Compare(ctx context.Context, folder string, d Design, o Options) (*Results, error) {
	e := &experiment{Options: o, Design: d, folder: folder}
	var results *Results
	err := e.with(ctx, func() error {
		if err := e.conduct(ctx); err != nil {
			return err
		}
		var err error
		results, err = e.report()
		return err
	})
	return results, err
}

// An experiment is one call on a comparison's folder.
type experiment struct {
	Options
	Design
	folder  string
	onSlurm bool // other processes train the runs
	former  bool // it goes on with an earlier release's runs, and so has that release's split and scores

	data     *run.Data
	scored   *run.Data // without the validation pairs that the starting models have trained on
	variants []*variant
	jobs     []*job
	controls []*arm
	levels   []report.Level
	starts   startScores

	callbacks sync.Mutex
	warned    map[string]bool
}

// A variant has settings that are complete, and an arm for each schedule.
type variant struct {
	Variant
	start *stereo.Model // nil for random weights
	arms  []*arm
	tuned *arm // its control, if it has one
}

// with checks the design, locks the folder and reads the data, and then does the work.
func (e *experiment) with(ctx context.Context, work func() error) error {
	if err := e.check(); err != nil {
		return err
	}
	if run.Folder(e.folder).HoldsRun() {
		return fmt.Errorf("%s holds a run of train: choose another `out`", e.folder)
	}
	unlock, err := fileio.Lock(e.folder, e.warn)
	if err != nil {
		return err
	}
	defer unlock()
	if !e.openFormer(ctx) {
		e.former = false
		if err := e.open(ctx, run.Observer{Opened: e.Opened, Warn: e.warn}); err != nil {
			return err
		}
	}
	defer e.data.Close()
	if each := e.memory(); each > 0 {
		defer (memory.Bytes(e.atOnce())*each + e.data.Cached()).Enforce()()
	}
	return work()
}

// open reads the data and completes the variants. Unless it fails, the caller must close the data.
func (e *experiment) open(ctx context.Context, o run.Observer) (err error) {
	first := e.Variants[0].Settings
	first.Stored = e.former
	pairs, err := corpus.Open(first.Settings)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, pairs.Close())
		}
	}()
	if err := e.checkOutputs(pairs); err != nil {
		return err
	}
	if e.data, err = run.ReadData(ctx, pairs, first.Cache, o); err != nil {
		return err
	}
	e.variants = nil
	for _, v := range e.Variants {
		v.Settings.Stored = e.former
		if err := e.addVariant(v); err != nil {
			return err
		}
	}
	if err := e.leaveOutTrained(o); err != nil {
		return err
	}
	if e.scored.ValidationSurvey.Labelled == 0 {
		return errors.New("a comparison needs validation pairs with truth")
	}
	return nil
}

// leaveOutTrained finds the pairs on which the runs validate. Their scores are paired, so all must have the same.
func (e *experiment) leaveOutTrained(o run.Observer) error {
	for k, v := range e.variants {
		var trainedOn []string
		if v.start != nil && !e.former {
			trainedOn = v.start.TrainedOn
		}
		scored, err := e.data.ValidatingWithout(trainedOn, o)
		if err != nil {
			return fmt.Errorf("%s has trained on each of the validation pairs: name others with `val_list`", v.Settings.Init)
		}
		if k > 0 && !slices.Equal(scored.Validation.Entries, e.scored.Validation.Entries) {
			return errors.New("the models to start from have trained on different validation pairs: name pairs that none has trained on with `val_list`")
		}
		e.scored = scored
	}
	return nil
}

// memory returns the most that any run may take, or 0 if one has no limit.
func (e *experiment) memory() (most memory.Bytes) {
	for _, v := range e.Variants {
		if v.Settings.Memory == 0 {
			return 0
		}
		most = max(most, v.Settings.Memory)
	}
	return most
}

func (e *experiment) checkOutputs(pairs *corpus.Corpus) error {
	plan := fileio.Plan{Reads: append(pairs.Files(), e.Inputs...)}
	for _, v := range e.Variants {
		plan.Reads = append(plan.Reads, stereo.FileOf(v.Settings.Init))
	}
	for _, name := range (report.Setting{}).Files() {
		plan.Writes = append(plan.Writes, filepath.Join(e.folder, name))
	}
	return cmp.Or(plan.Check(), report.Setting{}.Check(e.folder, run.Folder(e.folder).HoldsComparison()))
}

func (e *experiment) addVariant(asked Variant) (err error) {
	v := &variant{Variant: asked}
	if v.Settings, err = e.data.Complete(v.Settings.WithSchedule(e.Schedules[0].Phases)); err != nil {
		return err
	}
	scale := 1.0 // what Epochs has made of the reference, by which the other schedules are scaled too
	if before, after := epochsOf(e.Schedules[0].Phases), epochsOf(v.Settings.Schedule); before > 0 {
		scale = float64(after) / float64(before)
	} else if asked.Settings.Epochs > 0 {
		scale = float64(v.Settings.PretrainEpochs) / float64(asked.Settings.PretrainEpochs)
	}
	if scale == 0 {
		return usage.Errorf("stage 1 takes all of the %d `epochs`, and leaves no schedule to compare", asked.Settings.Epochs)
	}
	v.Settings.Schedule, v.Settings.Solvers = nil, asked.Settings.Solvers
	v.Settings.Solver = strings.ToLower(v.Settings.Solver)
	if v.Settings.Init != "" && !e.lacksStart(v) {
		if v.start, err = stereo.Open(v.Settings.Init); err != nil {
			return err
		}
	}
	for _, schedule := range e.Schedules {
		s := v.Settings.WithSchedule(schedule.Phases)
		s.PretrainEpochs = 0
		if asked.Settings.Epochs > 0 && len(s.Schedule) > 0 {
			s.Epochs = max(len(s.Schedule), int(math.Round(scale*float64(epochsOf(s.Schedule))))) // no phase may drop out
		}
		if s, err = e.data.Complete(s); err != nil {
			return err
		}
		v.arms = append(v.arms, v.newArm(schedule.name(), s.Schedule, e.Seeds))
	}
	e.variants = append(e.variants, v)
	return nil
}

func epochsOf(s schedules.Schedule) (epochs int) {
	for _, phase := range s {
		epochs += phase.Epochs
	}
	return epochs
}

func (e *experiment) arms() (arms []*arm) {
	for _, v := range e.variants {
		arms = append(arms, v.arms...)
	}
	return arms
}

func (e *experiment) warn(message string) {
	e.callbacks.Lock()
	defer e.callbacks.Unlock()
	if e.warned == nil {
		e.warned = map[string]bool{}
	}
	if e.Warn != nil && !e.warned[message] {
		e.Warn(message)
	}
	e.warned[message] = true
}

// report writes the report. It returns the results also if some runs or files have failed.
func (e *experiment) report() (*Results, error) {
	results := &Results{Setting: e.setting(), Levels: e.levels}
	outcomes := map[*arm]*report.Arm{}
	for _, a := range append(e.arms(), e.controls...) {
		outcomes[a] = a.outcome()
		results.Arms = append(results.Arms, outcomes[a])
	}
	for a, outcome := range outcomes {
		outcome.Tuned, outcome.EqualCost = outcomes[a.variant.tuned], outcomes[a.equalCost]
	}
	results.Summarise()
	return results, errors.Join(results.Write(e.folder, e.warn), e.failures())
}

func (e *experiment) setting() report.Setting {
	s := report.Setting{TrainingPairs: len(e.data.Training.Entries), PairPixels: e.pairPixels(), Jobs: 1, Target: e.Target}
	s.Preset = e.inUse(func(s run.Settings) string { return s.Preset })
	if e.variants[0].start != nil {
		s.Init = printable(e.inUse(func(s run.Settings) string { return filepath.Base(s.Init) }))
	}
	if slices.ContainsFunc(e.arms(), (*arm).callsSolver) {
		s.Solver = e.inUse(func(s run.Settings) string { return s.Solver })
	}
	for _, j := range e.jobs {
		s.Jobs = max(s.Jobs, j.record.Jobs)
	}
	var names []string
	for _, set := range e.data.Sets {
		name := set.Layout
		if set.Layout == "list" {
			name = filepath.Base(set.Path)
		}
		names = append(names, name)
	}
	if s.Data = strings.Join(names, " and "); e.data.Region() != "" {
		s.Data += ", " + e.data.Region() + " truth"
	}
	s.Data = printable(s.Data)
	return s
}

// inUse lists the values that the variants have for a setting.
func (e *experiment) inUse(setting func(run.Settings) string) string {
	var values []string
	for _, v := range e.variants {
		if value := setting(v.Settings); !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	return strings.Join(values, " or ")
}

// pairPixels counts the pixels with truth, for each validation pair that has any.
func (e *experiment) pairPixels() (pixels []int) {
	for _, pair := range e.scored.ValidationSurvey.Pairs {
		if pair.Labelled > 0 {
			pixels = append(pixels, pair.Labelled)
		}
	}
	return pixels
}

// atOnce returns how many runs share this machine's cores.
func (e *experiment) atOnce() int {
	if e.onSlurm {
		return 1
	}
	return max(e.Jobs, 1)
}
