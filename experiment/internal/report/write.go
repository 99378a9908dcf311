package report

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"image"
	"image/jpeg"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/liftcrf/liftcrf/internal/fileio"
)

// File is the name of the report in a comparison's folder.
const File = "report.html"

// Files are all that [Results.Write] leaves.
var Files = []string{"results.json", "results.csv", "results.tex", "bad3.pdf", "bad3.svg", "time.pdf", File}

// Write leaves Files in a folder. One that fails loses no other.
func (r *Results) Write(dir string) error {
	progress, progressErr := r.progressChart()
	times, timesErr := r.timeChart()
	if err := errors.Join(progressErr, timesErr); err != nil {
		return err
	}
	encoders := map[string]func(io.Writer) error{
		"results.json": func(w io.Writer) error { return json.NewEncoder(w).Encode(r) },
		"results.csv":  r.writeCSV,
		"results.tex":  r.writeLaTeX,
		"bad3.pdf":     progress.writePDF,
		"bad3.svg":     progress.writeSVG,
		"time.pdf":     times.writePDF,
		File:           func(w io.Writer) error { return pageTemplate.Execute(w, page{r, progress, times}) },
	}
	var first error
	for _, name := range Files {
		first = cmp.Or(first, fileio.Write(filepath.Join(dir, name), encoders[name]))
	}
	return first
}

// String returns the main table.
func (r *Results) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "bad3 after stage 1: %v for the CNN alone, %v with the CRF\n", r.Bad3CNN, r.Bad3CRF)
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "schedule\tseeds\tbad3\tseconds\tto target (speed-up)\tdifference from the first (95% interval)")
	for _, arm := range r.Arms {
		fmt.Fprintf(table, "%s\t%d\t%v\t%.1f\t%v\t%v", arm.Label(), arm.Seeds(), arm.Bad3, float64(arm.Seconds), arm.TimeToTarget, arm.Difference)
		if arm.Difference != nil {
			fmt.Fprint(table, "\t", arm.Difference.Verdict)
		}
		fmt.Fprintln(table)
	}
	_ = table.Flush() // a strings.Builder cannot fail
	for _, finding := range r.Findings() {
		fmt.Fprintln(&text, finding)
	}
	if caveat := r.Caveat(); caveat != "" {
		fmt.Fprintln(&text, caveat)
	}
	if len(r.Processors) > 1 {
		fmt.Fprintln(&text, "the runs were timed on different processors:", strings.Join(r.Processors, "; "))
	}
	return text.String()
}

// Caveat says how to read the rows if their numbers of seeds differ, and is otherwise empty.
func (r *Results) Caveat() string {
	if !slices.ContainsFunc(r.Arms, func(a *Arm) bool { return a.Seeds() != r.Arms[0].Seeds() }) {
		return ""
	}
	return "The rows differ in their seeds, so compare their differences, and not their bad3 or their times. " +
		"A difference uses the seeds that both rows have."
}

// Findings compares each schedule with its controls.
func (r *Results) Findings() (sentences []string) {
	for _, arm := range r.Arms {
		said := map[string]bool{}
		for k, d := range []*Difference{arm.AgainstTuned, arm.AgainstEqualCost, arm.AgainstBestControl} {
			if d != nil && !arm.Control && !said[d.Against] {
				control := []string{"the tuned CRF", "unpruned training of equal cost", "the best control with no CRF in its loss, " + d.Against}[k]
				sentences, said[d.Against] = append(sentences, fmt.Sprintf("%s against %s: %v, %s", arm.Label(), control, d, d.Verdict)), true
			}
		}
	}
	return sentences
}

// Seeds counts the arm's finished runs.
func (a *Arm) Seeds() int { return len(a.finished()) }

func shortNumber(value float64) string { return strconv.FormatFloat(value, 'g', 6, 64) }

//go:embed report.html
var reportText string

var pageTemplate = template.Must(template.New("report").Funcs(template.FuncMap{
	"svg": func(c chart) (template.URL, error) {
		return embedded("image/svg+xml", c.writeSVG)
	},
	"jpeg": func(picture image.Image) (template.URL, error) {
		return embedded("image/jpeg", func(w io.Writer) error { return jpeg.Encode(w, picture, &jpeg.Options{Quality: 85}) })
	},
}).Parse(reportText))

// embedded returns a data URL, so that the report needs no other file.
func embedded(kind string, encode func(io.Writer) error) (template.URL, error) {
	var content bytes.Buffer
	err := encode(&content)
	return template.URL("data:" + kind + ";base64," + base64.StdEncoding.EncodeToString(content.Bytes())), err
}

// A page is what the report's template sees.
type page struct {
	*Results
	Progress, Times chart
}

// Named returns the first arm of a name, or nil.
func (p page) Named(name string) *Arm {
	if k := slices.IndexFunc(p.Arms, func(a *Arm) bool { return a.Name == name }); k >= 0 {
		return p.Arms[k]
	}
	return nil
}

// Minutes returns an arm's time in the paper's unit.
func (page) Minutes(arm *Arm) figure { return arm.Seconds / 60 }
