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
	"github.com/liftcrf/liftcrf/internal/picture"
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

// Verdicts say in a sentence how each method compares with the first.
func (p reportPage) Verdicts() (sentences []string) {
	first := p.Methods[0]
	for _, m := range p.Methods[1:] {
		better, worse, d := m, first, m.Differences[0]
		if d.Mean > 0 {
			better, worse, d.Better = first, m, d.Worse
		}
		figures := fmt.Sprintf("%v%% of its pixels are wrong, against %v%%. It has fewer errors in %d of the %d pairs.", better.Bad3, worse.Bad3, d.Better, len(p.pairs))
		switch {
		case d.Mean == 0 || !d.Mean.Valid():
			sentences = append(sentences, fmt.Sprintf("%s has a bad3 of %v, and %s of %v.", first.Label, first.Bad3, m.Label, m.Bad3))
		case d.High < 0 || d.Low > 0:
			sentences = append(sentences, fmt.Sprintf("%s is better than %s, by more than chance: %s", better.Label, worse.Label, figures))
		default:
			sentences = append(sentences, fmt.Sprintf("%s has fewer errors than %s, but that may be chance: %s", better.Label, worse.Label, figures))
		}
	}
	return sentences
}

// A kindRow is a mistake, with two figures for each method.
type kindRow struct {
	Name, Meaning string
	Share         disparity.Figure   // of the errors of all methods
	Shares, Bad3  []disparity.Figure // of each one's errors, and of its pixels
	Example       []figure
}

// Kinds returns the mistakes that were made, the commonest first.
func (p reportPage) Kinds() (rows []kindRow) {
	for kind, names := range mistakeNames {
		row := kindRow{Name: names[0], Meaning: names[1], Example: p.examples[kind].figures}
		var these, all int64
		for _, m := range p.Methods {
			row.Shares = append(row.Shares, disparity.Percent(m.mistakes[kind], m.wrong()))
			row.Bad3 = append(row.Bad3, disparity.Percent(m.mistakes[kind], m.Pixels))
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
	t := table{Corner: "region", Methods: p.names, Columns: []string{"% of pixels", "bad3", "% of errors"}}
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
	t := table{Corner: corner, Methods: p.names, Columns: []string{"% of pixels", "bad3", "median error (" + unit + ")", "95% within (" + unit + ")"}}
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

// Scales returns the keys to the pictures' colours.
func (reportPage) Scales() []*picture.Scale {
	return []*picture.Scale{{Before: "far", Key: picture.Range(0, 1, "").Key, After: "near; black is unknown"}, picture.Errors()}
}
