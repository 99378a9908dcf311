package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/corpus"
	"github.com/liftcrf/liftcrf/dataset/layout"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/surveys"
	"github.com/liftcrf/liftcrf/run"
	"github.com/liftcrf/liftcrf/stereo"
)

func (a *app) inspectCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "inspect PATH",
		Short: "Describe a data set, a model or a run",
		Long: `For a data set, it reads every pair, lists what looks wrong, and fails if any cannot be read.
--json adds a row for each pair.`,
		Example: `  liftcrf inspect data_scene_flow.zip
  liftcrf inspect run
  liftcrf inspect run/model.safetensors --json`,
		Args: cobra.ExactArgs(1),
	}
	var settings corpus.Settings
	data := pflag.NewFlagSet("data", pflag.ContinueOnError)
	for _, name := range dataFlags(data, &settings) {
		if !slices.Contains([]string{"data", "synthetic-share", "val", "train-list", "val-list"}, name) {
			command.Flags().AddFlag(data.Lookup(name))
		}
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		switch path := args[0]; {
		case exists(filepath.Join(path, "config.toml")):
			return a.inspectRun(run.Folder(path))
		case strings.EqualFold(filepath.Base(path), "checkpoint.safetensors"):
			return a.inspectRun(run.Folder(filepath.Dir(path)))
		case stereo.FileOf(path) == "" || strings.EqualFold(filepath.Ext(path), ".safetensors") || exists(run.Folder(path).Model()):
			return a.inspectModel(path)
		}
		if err := settings.Options().Check(); err != nil {
			return wrongCall(err)
		}
		return a.inspectData(command.Context(), args[0], settings)
	}
	return command
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (a *app) inspectData(ctx context.Context, path string, settings corpus.Settings) error {
	set, err := layout.Open(path, settings.Options())
	if err != nil {
		return err
	}
	defer set.Close()
	set.CheckTruth = !settings.TrustTruth
	survey, err := surveys.Take(ctx, set, nil)
	if survey == nil {
		return err
	}
	if err != nil && len(survey.Errors) == 0 { // the truth is in doubt
		survey.Warnings = append(survey.Warnings, "train and eval refuse this set: "+withFlags(err.Error(), a.flags))
	}
	if err := a.printResult(newDataReport(set, survey)); err != nil {
		return err
	}
	if len(survey.Errors) > 0 {
		return fmt.Errorf("%d of the %d pairs cannot be read", len(survey.Errors), len(set.Entries))
	}
	return nil
}

type dataReport struct {
	Kind       string         `json:"kind"`
	Path       string         `json:"path"`
	Layout     string         `json:"layout"`
	Region     dataset.Region `json:"region"`
	Pairs      int            `json:"pairs"`
	Validation int            `json:"validation_pairs"` // of the default split
	truthReport
	Warnings []string     `json:"warnings"`
	Errors   []string     `json:"errors"`
	Rows     []pairReport `json:"rows"`
}

type pairReport struct {
	Name        string `json:"name"`
	Width       int    `json:"width"`
	Height      int    `json:"height"`
	Fingerprint string `json:"fingerprint"`
	truthReport
}

type truthReport struct {
	Density disparity.Figure `json:"density"`
	Range   []float32        `json:"disparity_range"` // least and greatest; nil without truth
}

func newTruthReport(labelled, pixels int64, least, greatest float32) truthReport {
	r := truthReport{Density: disparity.Percent(labelled, pixels)}
	if labelled > 0 {
		r.Range = []float32{least, greatest}
	}
	return r
}

func newDataReport(set *dataset.Set, s *surveys.Survey) dataReport {
	_, validation := set.Split()
	r := dataReport{
		Kind: "data", Path: set.Path, Layout: set.Layout, Region: set.Region,
		Pairs: len(set.Entries), Validation: len(validation.Entries),
		truthReport: newTruthReport(s.Labelled, s.Pixels, s.Least, s.Greatest),
		Warnings:    append([]string{}, s.Warnings...), Errors: []string{}, Rows: []pairReport{},
	}
	for _, err := range s.Errors {
		r.Errors = append(r.Errors, err.Error())
	}
	for _, p := range s.Pairs {
		truth := newTruthReport(int64(p.Labelled), int64(p.Width*p.Height), p.Least, p.Greatest)
		r.Rows = append(r.Rows, pairReport{p.Name, p.Width, p.Height, p.Fingerprint, truth})
	}
	return r
}

func (r dataReport) String() string {
	var facts factSheet
	facts.add("data set", "%s", r.Path)
	facts.add("layout", "%s", r.Layout)
	facts.add("pairs", "%d, of which the default split validates on %d", r.Pairs, r.Validation)
	if len(r.Rows) > 0 {
		facts.add("sizes", "%s", r.sizes())
	}
	if r.Range == nil {
		facts.add("truth", "none")
	} else {
		facts.add(strings.TrimSpace(string(r.Region)+" truth"), "at %v%% of the pixels, from %.2f to %.2f", r.Density, r.Range[0], r.Range[1])
	}
	for _, warning := range r.Warnings {
		facts.add("warning", "%s", warning)
	}
	for _, err := range r.Errors {
		facts.add("error", "%s", err)
	}
	if len(r.Warnings)+len(r.Errors) == 0 {
		facts.add("problems", "none")
	}
	return facts.String()
}

// sizes gives the sizes of the pairs with the fewest and the most pixels.
func (r dataReport) sizes() string {
	small, large := r.Rows[0], r.Rows[0]
	for _, p := range r.Rows {
		if p.Width*p.Height < small.Width*small.Height {
			small = p
		} else if p.Width*p.Height > large.Width*large.Height {
			large = p
		}
	}
	if small.Width == large.Width && small.Height == large.Height {
		return fmt.Sprintf("%dx%d", small.Width, small.Height)
	}
	return fmt.Sprintf("%dx%d to %dx%d", small.Width, small.Height, large.Width, large.Height)
}

// A factSheet is lines of a name and a value, in two columns.
type factSheet []string

func (f *factSheet) add(name, format string, values ...any) {
	*f = append(*f, name+"\t"+fmt.Sprintf(format, values...)+"\n")
}

func (f factSheet) String() string {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprint(columns, strings.Join(f, ""))
	_ = columns.Flush() // a Builder never fails
	return text.String()
}
