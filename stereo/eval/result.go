package eval

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize/english"

	"github.com/liftcrf/liftcrf/depth"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/stereo"
)

// A Row holds the figures of a [disparity.Score]. Rates are in percent.
type Row struct {
	Name    string           `json:"name,omitempty"`
	Pixels  int64            `json:"pixels"` // that have truth, and that the filter keeps
	Bad1    disparity.Figure `json:"bad1"`
	Bad2    disparity.Figure `json:"bad2"`
	Bad3    disparity.Figure `json:"bad3"`
	Bad4    disparity.Figure `json:"bad4"`
	Bad5    disparity.Figure `json:"bad5"`
	D1      disparity.Figure `json:"d1"`
	EPE     disparity.Figure `json:"epe"` // the mean error in pixels
	Density disparity.Figure `json:"density"`
	Kept    disparity.Figure `json:"kept"` // the share of the truth that Pixels is
}

// A Result holds a method's scores. Its own Row pools the pixels of all pairs.
type Result struct {
	Row
	Pairs   int
	Parts   []Row // the regions that the data set scores apart, each over the pairs that have it
	PerPair []Row

	method *method
	subject
}

// A subject says which pixels were scored.
type subject struct {
	data          []string
	split, region string // the region is empty if the truth does not say
	leftOut       int    // pairs of the split that a model has trained on
	filter        string // empty if there is none
	hinted        bool   // pixels with a hint are left out
}

// describe says which pixels a filter keeps.
func describe(f depth.Filter) string {
	var conditions []string
	if f.MinConfidence > 0 {
		conditions = append(conditions, fmt.Sprint("with a confidence of at least ", f.MinConfidence))
	}
	if f.MaxDepth > 0 {
		conditions = append(conditions, fmt.Sprintf("estimated within %g m", f.MaxDepth))
	}
	if f.Edges {
		conditions = append(conditions, "away from depth edges")
	}
	return strings.Join(conditions, ", ")
}

// Results are those of the methods of one job. Their text and their JSON are what liftcrf eval prints.
type Results []Result

// A record is a result with all that it rests on.
type record struct {
	Pairs        int `json:"pairs"`
	WithoutTruth int `json:"without_truth,omitempty"`
	LeftOut      int `json:"left_out,omitempty"`
	Row
	Data      []string `json:"data"`
	Split     string   `json:"split"`
	Region    string   `json:"region"`
	Filter    string   `json:"filter,omitempty"`
	Hinted    bool     `json:"without_hinted_pixels,omitempty"`
	TrainedOn int      `json:"seen_in_training"`
	ChosenOn  int      `json:"chose_model"`

	Sets        []Row        `json:"sets,omitempty"`
	Parts       []Row        `json:"parts,omitempty"`
	PerPair     []Row        `json:"per_pair,omitempty"`
	ByDepth     []band       `json:"by_depth,omitempty"`
	Differences []difference `json:"differences,omitempty"`

	Pred           string            `json:"pred,omitempty"`
	Model          string            `json:"model,omitempty"`
	File           string            `json:"model_file,omitempty"`
	PostProcessing []string          `json:"post_processing"`
	Inference      *stereo.Inference `json:"inference,omitempty"`
	Choices        stereo.Choices    `json:"chosen,omitzero"`

	summary string // of Inference
}

func (results Results) records() (records []record) {
	for k, r := range results {
		m := r.method
		c := record{
			Pairs: r.Pairs, LeftOut: r.leftOut, Row: r.Row, Data: r.data, Split: r.split, Region: r.region, TrainedOn: m.trainedOn, ChosenOn: m.chosenOn,
			Parts: r.Parts, PerPair: r.PerPair, ByDepth: m.byDepth.rows(), Pred: m.Path, PostProcessing: []string{}, Filter: r.filter, Hinted: r.hinted,
		}
		for _, pair := range m.perPair {
			if !pair.Kept.Valid() {
				c.WithoutTruth++
			}
		}
		if len(r.data) > 1 || len(m.sets.names) > 1 {
			c.Sets = m.sets.rows()
		}
		if m.Predictor != nil {
			c.Model, c.File, c.Choices = m.Name, stereo.FileOf(m.Name), m.choices
			c.Inference, c.PostProcessing, c.summary = m.inference, m.inference.PostProcessing(), m.Predictor.String()
		}
		if k > 0 {
			c.Differences = differences(r, results[0])
		}
		records = append(records, c)
	}
	return records
}

// MarshalJSON writes an object for one result, and a list for several.
func (results Results) MarshalJSON() ([]byte, error) {
	if len(results) == 1 {
		return json.Marshal(results.records()[0])
	}
	return json.Marshal(results.records())
}

// String returns a table for each result, and their differences from the first.
func (results Results) String() string {
	var tables []string
	for _, r := range results.records() {
		text := r.Subject() + "; " + r.Method() + "\n" + r.table()
		for _, caveat := range r.Caveats() {
			text += caveat + "\n"
		}
		if r.Differences != nil {
			text += fmt.Sprintf("against %s, with 95%% intervals over the pairs:\n", results[0].method.Name)
		}
		width := 0
		for _, d := range r.Differences {
			width = max(width, len(d.Title()))
		}
		for _, d := range r.Differences {
			text += fmt.Sprintf("  %-*s  %v, %s\n", width, d.Title(), d, d.Verdict)
		}
		tables = append(tables, text)
	}
	return strings.Join(tables, "\n")
}

// Subject says what the method was scored on.
func (r record) Subject() string {
	text := fmt.Sprintf("%s: %s (split %s)", strings.Join(r.Data, ", "), english.Plural(r.Pairs, "pair", ""), r.Split)
	if r.WithoutTruth > 0 {
		text += fmt.Sprintf(", of which %d without truth", r.WithoutTruth)
	}
	if r.LeftOut > 0 {
		text += fmt.Sprintf(", without the %d that a model has trained on", r.LeftOut)
	}
	if r.Region != "" {
		text += fmt.Sprintf("; %s truth", r.Region)
	}
	if r.Filter != "" {
		text += "; only pixels " + r.Filter
	}
	if r.Hinted {
		text += "; without the pixels that have a hint"
	}
	return text
}

// Method says what was scored.
func (r record) Method() string {
	if r.Inference == nil {
		return "the estimates in " + r.Pred
	}
	name := cmp.Or(r.Model, "in memory")
	if r.File != "" && r.File != r.Model {
		name += " (" + filepath.Base(r.File) + ")"
	}
	text := fmt.Sprintf("model %s; %s", name, r.summary)
	if r.Choices.Pairs > 0 {
		text += fmt.Sprint("; ", r.Choices)
	}
	return text
}

// Caveats say why the scores may be better than those on new pairs.
func (r record) Caveats() (sentences []string) {
	if r.TrainedOn > 0 {
		sentences = append(sentences, fmt.Sprintf("The model has trained on %d of these pairs, so the scores flatter it.", r.TrainedOn))
	}
	if r.ChosenOn > 0 {
		sentences = append(sentences, fmt.Sprintf("The model was chosen among its run's epochs by %d of these pairs, so the scores flatter it a little.", r.ChosenOn))
	}
	return sentences
}

// Rows returns those of the table.
func (r record) Rows() []Row {
	all := r.Row
	all.Name = "all"
	rows := slices.Concat(r.PerPair, r.Sets, []Row{all})
	if len(r.Parts) > 1 { // a lone part is the whole
		rows = append(rows, r.Parts...)
	}
	return rows
}

func (r record) table() string {
	var text strings.Builder
	table, share := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight), "density"
	if r.Filter != "" {
		share = "kept"
	}
	fmt.Fprintf(table, "\tpixels\tbad1\tbad2\tbad3\tbad4\tbad5\tD1\tmean error\t%s\t\n", share)
	for _, s := range r.Rows() {
		if r.Filter != "" {
			s.Density = s.Kept
		}
		fmt.Fprintf(table, "%s\t%d\t%v\t%v\t%v\t%v\t%v\t%v\t%v\t%v\t\n", s.Name, s.Pixels, s.Bad1, s.Bad2, s.Bad3, s.Bad4, s.Bad5, s.D1, s.EPE, s.Density)
	}
	if r.ByDepth != nil {
		fmt.Fprintln(table, "\ntrue depth\tpixels\tkept\tbad3\tmean error (m)\tmedian (m)\t95% within (m)\t")
	}
	for _, b := range r.ByDepth {
		fmt.Fprintf(table, "%s\t%d\t%v\t%v\t%s\t%s\t%s\t\n", b.Span("m"), b.Pixels, b.Kept, b.Bad3, length(b.Mean), length(b.Median), length(b.P95))
	}
	_ = table.Flush() // a strings.Builder cannot fail
	return text.String()
}
