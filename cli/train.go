package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/liftcrf/liftcrf/dataset/corpus"
	"github.com/liftcrf/liftcrf/run"
	"github.com/liftcrf/liftcrf/trainer"
)

func (a *app) trainCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "train",
		Short: "Train a model on pairs with truth",
		Long: `Stage 1 trains the network alone, and stage 2 through the CRF, by a schedule: a built-in name, a TOML file, or phases such as top1+connected:3,ground:3.
The run's config.toml lists every setting; --set changes any of them.`,
		Example: `  liftcrf train --data data_scene_flow.zip --out kitti
  liftcrf train --data mine --init built-in --out tuned
  liftcrf train    # a short try on the built-in scenes
  liftcrf train --out kitti --resume
  mpirun -n 4 liftcrf train --data kitti2015 --out shared    # needs a build with -tags mpi`,
		Args:        cobra.NoArgs,
		Annotations: map[string]string{hasSettings: "yes"},
	}
	var bound run.Settings
	flags := command.Flags()
	names := append(trainFlags(flags, &bound), "schedule")
	scheduleFlag(flags, &bound.Schedule, "the lift schedule of stage 2, as a `SPEC`; none stops after stage 1 (default: the preset's)")
	out := flags.String("out", "", "write the run to `DIR` (default: run, or run-2 if that exists, and so on)")
	resume := flags.Bool("resume", false, "go on with the run in --out, or start it if there is none")
	extend := flags.Int("extend", 0, "train the finished run in --out for `N` more epochs")
	command.RunE = func(command *cobra.Command, _ []string) error {
		folder, changes := run.Folder(*out), a.trainChanges(flags, &bound, names)
		extends := flags.Changed("extend")
		if first, unused := defaultRuns(); *resume || extends {
			folder = cmp.Or(folder, first, unused)
		} else {
			folder = cmp.Or(folder, unused)
		}
		return run.InTeam(func(team trainer.Team) error {
			if extends {
				if err := checkFinished(folder); err != nil {
					return err
				}
				changes = append(changes, func(s *run.Settings) error { s.Extensions = append(s.Extensions, *extend); return nil })
			}
			return a.train(command.Context(), folder, changes, run.Options{Resume: *resume || extends, Team: team})
		})
	}
	return command
}

// checkFinished keeps a repeated call from extending a run twice.
func checkFinished(folder run.Folder) error {
	if !folder.HoldsRun() {
		return fmt.Errorf("%s holds no run to extend", folder)
	}
	status, err := folder.Status()
	if err == nil && status.State != run.Finished {
		return fmt.Errorf("the run in %s has not finished: go on with liftcrf train --resume --out %[1]s", folder)
	}
	return err
}

// defaultRuns looks through the folders run, run-2, run-3 and so on. It returns the first that holds a run, if any does,
// and the first that does not exist.
func defaultRuns() (first, unused run.Folder) {
	unused = "run"
	for n := 2; ; n++ {
		if _, err := os.Lstat(string(unused)); err != nil {
			return first, unused
		} else if first == "" && unused.HoldsRun() {
			first = unused
		}
		unused = run.Folder(fmt.Sprint("run-", n))
	}
}

func (a *app) train(ctx context.Context, folder run.Folder, changes []run.Change, o run.Options) error {
	var defaults []run.Change
	if o.Team != nil {
		defaults = append(defaults, func(s *run.Settings) error { s.Batch = max(s.Batch, o.Team.Size()); return nil })
		if o.Team.Rank() > 0 { // rank 0 speaks for them all
			a.Stdout, a.Stderr = io.Discard, io.Discard
		}
	}
	settings, err := run.Settings{}, fs.ErrNotExist
	if o.Resume {
		settings, err = folder.Settings(changes...)
	}
	if errors.Is(err, fs.ErrNotExist) {
		settings, err = run.NewSettings(append(defaults, changes...)...)
	}
	if err != nil {
		return err
	}
	display, pairs := &trainingDisplay{app: a}, &pairMeter{app: a, what: "predicting"}
	o.Observer = run.Observer{Opened: a.introduceSets, Predicting: pairs.show, Progress: display.show, Warn: a.warn, Starting: func(s run.Settings, d *run.Data) {
		if pairs.clear(); s.Adapt {
			fmt.Fprintf(a.Stderr, "adapting %s with %d labels, in %s\n", s.Init, s.Labels, folder)
			return
		}
		fmt.Fprintf(a.Stderr, "training on %d pairs with the preset %s and %d labels, validating on %d, in %s\n", len(d.Training.Entries), s.Preset, s.Labels, len(d.Validation.Entries), folder)
	}}
	result, err := run.Train(ctx, folder, settings, o)
	pairs.clear()
	if display.meter.clear(); err != nil {
		return err
	}
	return a.printResult(trainResult(*result))
}

func (a *app) introduceSets(c *corpus.Corpus) {
	for _, set := range c.Sets {
		a.introduceSet(set)
	}
}

// A trainingDisplay shows the progress of one run.
type trainingDisplay struct {
	*app
	prefix string // of each line, which tells apart the runs of a comparison
	meter  *meter // of the current stage
	score  string // the latest validation
}

func (d *trainingDisplay) show(p trainer.Progress) {
	if p.Finished != nil {
		d.meter.clear()
		fmt.Fprintln(d.Stderr, d.prefix+describeEpoch(*p.Finished))
		if p.Finished.Validation != nil { // time for validation would spoil the rate
			d.meter, d.score = nil, fmt.Sprintf(", bad3 %.2f", p.Finished.Validation.CRF)
		}
		return
	}
	if d.meter == nil || d.meter.total != p.Steps {
		if d.meter = d.newMeter("steps", p.Step, p.Steps); d.prefix != "" { // several runs cannot share a bar
			d.meter.bar = nil
		}
	}
	d.meter.show(p.Step, fmt.Sprintf("%sstage %d, %s, loss %.3f%s", d.prefix, p.Stage, p.Level, p.Loss, d.score))
}

func describeEpoch(e trainer.Epoch) string {
	line := fmt.Sprintf("stage %d  epoch %2d  %-15s loss %6.4f %6.1f s", e.Stage, e.Epoch, e.Level, e.Loss, e.Seconds.Training())
	if e.Epoch == 0 {
		line = fmt.Sprintf("%-56s", "at the start")
	}
	if e.Validation != nil {
		line += fmt.Sprintf("  bad3 %5.2f", e.Validation.CRF)
	}
	if e.Clusters > 0 {
		line += fmt.Sprintf("  %.0f clusters, %.1f%% of labels active", e.Clusters, e.ActiveRatio)
	}
	if e.Skipped > 0 {
		line += fmt.Sprintf("  (%d crops without truth skipped)", e.Skipped)
	}
	return line
}

type trainResult run.Result

func (r trainResult) String() string {
	if a := r.Adapted; a != nil {
		return fmt.Sprintf("pixels at which the two views disagree, on %s, in percent\n  before %6v\n  after  %6v\nthe model is %s",
			english.Plural(a.Pairs, "pair", ""), a.Before, a.After, r.Model)
	}
	if r.Pairs == 0 {
		return "the model is " + r.Model
	}
	if !r.Bad3Eval.Valid() { // a comparison's run has only its last validation
		r.Bad3Eval = r.Bad3
	}
	text := fmt.Sprintf("bad3 is %v%% on %s", r.Bad3Eval, english.Plural(r.Pairs, "validation pair", ""))
	if r.Bad3Eval < r.Bad3 && r.Model != run.Folder(filepath.Dir(r.Model)).Model() {
		text += fmt.Sprintf(", by which an earlier epoch's model was chosen; the last has %v%%", r.Bad3)
	}
	return fmt.Sprintf("%s\nthe model is %s", text, r.Model)
}
