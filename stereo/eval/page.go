package eval

import (
	"cmp"
	_ "embed"
	"fmt"
	"io"
	"slices"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/page"
)

//go:embed report.html
var reportText string

var reportTemplate = page.Parse(reportText)

// A reportPage is what the template sees.
type reportPage struct {
	*report
	Methods  []column
	Filtered bool
}

// A column is a method on the page.
type column struct {
	Label string
	record
	*analysis
}

func (r *report) write(path string, results Results) error {
	p := reportPage{report: r, Filtered: results[0].filter != ""}
	for k, record := range results.records() {
		record.PerPair = nil // they have a table of their own
		p.Methods = append(p.Methods, column{r.names[k], record, r.analyses[k]})
	}
	return fileio.Write(path, func(w io.Writer) error { return reportTemplate.Execute(w, p) })
}

// Pairs returns all that have truth, the worst first.
func (p reportPage) Pairs() []*drawnPair { return p.pairs }

// Drawn counts the pairs that have pictures.
func (p reportPage) Drawn() int {
	return len(slices.DeleteFunc(slices.Clone(p.pairs), func(pair *drawnPair) bool { return pair.Rows == nil }))
}

// A verdict says how a method compares with the first: in bad3, on each data set, and in each other figure that differs clearly.
type verdict struct {
	Main   string
	Others []string
}

// Verdicts returns one for each method but the first.
func (p reportPage) Verdicts() (verdicts []verdict) {
	first := p.Methods[0].Label
	for _, m := range p.Methods[1:] {
		v := verdict{Main: m.Differences[0].sentence(m.Label, first)}
		for _, d := range m.Differences[1:] {
			if d.Set != "" || d.clear() {
				v.Others = append(v.Others, d.sentence(m.Label, first))
			}
		}
		verdicts = append(verdicts, v)
	}
	return verdicts
}

// sentence takes the names of the method and of the first one.
func (d difference) sentence(ours, theirs string) string {
	if d.Mean == 0 || !d.Mean.Valid() {
		return fmt.Sprintf("In %s, %s has %v and %s has %v.", d.Title(), theirs, d.theirs, ours, d.ours)
	}
	better, worse, won := ours, theirs, d.Better
	if d.Mean > 0 {
		better, worse, won = theirs, ours, d.Worse
	}
	claim := fmt.Sprintf("%s is ahead of %s, but that may be chance", better, worse)
	if d.clear() {
		claim = fmt.Sprintf("%s is better than %s, by more than chance", better, worse)
	}
	return fmt.Sprintf("In %s, %s: %v against %v. It wins %d of the %d pairs.", d.Title(), claim, min(d.ours, d.theirs), max(d.ours, d.theirs), won, d.pairs)
}

// Split says which pairs the split takes.
func (p reportPage) Split() string {
	return map[string]string{"all": "every pair of the data", "val": "the pairs that are kept for validation", "train": "the pairs that are for training"}[p.Methods[0].Split]
}

// A kindRow is a mistake, with two figures for each method.
type kindRow struct {
	Name, Meaning    string
	Share            disparity.Figure   // of the errors of all methods
	Shares, OfPixels []disparity.Figure // of each one's errors, and of its pixels
	Example          []figure
}

// Kinds returns the mistakes that were made, the commonest first.
func (p reportPage) Kinds() (rows []kindRow) {
	for kind, names := range mistakeNames {
		row := kindRow{Name: names[0], Meaning: names[1], Example: p.examples[kind].figures}
		var these, all int64
		for _, m := range p.Methods {
			row.Shares = append(row.Shares, disparity.Percent(m.mistakes[kind], m.wrong()))
			row.OfPixels = append(row.OfPixels, disparity.Percent(m.mistakes[kind], m.Pixels))
			these, all = these+m.mistakes[kind], all+m.wrong()
		}
		row.Share = disparity.Percent(these, all)
		if these > 0 {
			rows = append(rows, row)
		}
	}
	slices.SortStableFunc(rows, func(a, b kindRow) int { return cmp.Compare(b.Share, a.Share) })
	return rows
}

// Commonest returns the first three kinds.
func (p reportPage) Commonest() []kindRow {
	kinds := p.Kinds()
	return kinds[:min(3, len(kinds))]
}

func (a *analysis) wrong() (pixels int64) {
	for _, count := range a.mistakes {
		pixels += count
	}
	return pixels
}

// A table has a group of columns for each method.
type table struct {
	Corner  string
	Methods []string
	Columns []string
	Rows    []tableRow
}

type tableRow struct {
	Name   string
	Groups [][]string
}

// add appends the next method's cells to the row of a name.
func (t *table) add(name string, cells ...fmt.Stringer) {
	k := slices.IndexFunc(t.Rows, func(row tableRow) bool { return row.Name == name })
	if k < 0 {
		k, t.Rows = len(t.Rows), append(t.Rows, tableRow{Name: name})
	}
	var group []string
	for _, cell := range cells[:len(t.Columns)] {
		group = append(group, cell.String())
	}
	t.Rows[k].Groups = append(t.Rows[k].Groups, group)
}

// Regions returns the errors by region.
func (p reportPage) Regions() table {
	t := table{Corner: "region", Methods: p.names, Columns: []string{"its % of the truth", "bad3 there", "% of errors"}}
	for region, name := range regionNames {
		if !slices.ContainsFunc(p.analyses, func(a *analysis) bool { return a.regions[region].pixels > 0 }) {
			continue
		}
		for _, m := range p.Methods {
			r := m.regions[region]
			t.add(name, disparity.Percent(r.pixels, m.Pixels), disparity.Percent(r.wrong, r.pixels), disparity.Percent(r.wrong, m.wrong()))
		}
	}
	return t
}

// Depths returns the errors in metres, which have no rows without a calibration.
func (p reportPage) Depths() table {
	return p.distances("true depth", "m", func(m column) []band { return m.ByDepth })
}

// Disparities returns the errors in pixels, from near to far.
func (p reportPage) Disparities() table {
	t := p.distances("true disparity", "px", func(m column) []band { return m.byDisparity.rows() })
	slices.Reverse(t.Rows)
	return t
}

func (p reportPage) distances(corner, unit string, of func(column) []band) table {
	t := table{Corner: corner, Methods: p.names, Columns: []string{"its % of the truth", "bad3 there", "median error (" + unit + ")", "95% within (" + unit + ")"}}
	if p.Filtered {
		t.Columns = append(t.Columns, "% kept")
	}
	for _, m := range p.Methods {
		var pixels int64
		for _, b := range of(m) {
			pixels += b.Pixels
		}
		for _, b := range of(m) {
			t.add(b.Span(unit), disparity.Percent(b.Pixels, pixels), b.Bad3, length(b.Median), length(b.P95), b.Kept)
		}
	}
	return t
}

// curve returns, for each least confidence, the share of the pixels that it keeps and their bad3.
func (a *analysis) curve() plotter.XYs {
	var all, kept rate
	for _, step := range a.confidence {
		all.pixels += step.pixels
	}
	points := make(plotter.XYs, len(a.confidence))
	for k, step := range slices.Backward(a.confidence) {
		kept = rate{kept.pixels + step.pixels, kept.wrong + step.wrong}
		points[k] = plotter.XY{X: float64(disparity.Percent(kept.pixels, all.pixels)), Y: float64(disparity.Percent(kept.wrong, kept.pixels))}
	}
	return points
}

// Thresholds returns some points of the curves, which have no rows without a confidence.
func (p reportPage) Thresholds() table {
	t := table{Corner: "--min-confidence", Columns: []string{"% kept", "bad3"}}
	for _, m := range p.Methods {
		if m.confidence == nil {
			continue
		}
		t.Methods = append(t.Methods, m.Label)
		curve := m.curve()
		for _, step := range []int{0, 500, 800, 900, 950, 990} {
			t.add(fmt.Sprint(float64(step)/confidenceSteps), disparity.Figure(curve[step].X), disparity.Figure(curve[step].Y))
		}
	}
	return t
}

// Confidence draws bad3 against the share of the pixels that is kept.
func (p reportPage) Confidence() page.Chart {
	c := page.NewChart("pixels kept, the most confident first (%)", "their bad3 (%)", 5.5*vg.Centimeter)
	for k, m := range p.Methods {
		points := slices.DeleteFunc(m.curve(), func(point plotter.XY) bool { return !(point.X >= 1) }) // fewer pixels are noise
		if len(points) > 0 {
			line := &plotter.Line{XYs: points, LineStyle: draw.LineStyle{Color: page.Colour(k + 1), Width: 1.1}}
			c.Add(line)
			c.Explain(m.Label, line)
		}
	}
	c.X.Min, c.X.Max, c.Y.Min = 0, 100, 0
	return c
}
