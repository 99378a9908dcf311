package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize/english"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
)

// scoreRow is a disparity.Score as it is printed. Rates are in percent.
type scoreRow struct {
	Name    string           `json:"name,omitempty"`
	Pixels  int64            `json:"pixels"`
	Bad1    disparity.Figure `json:"bad1"`
	Bad2    disparity.Figure `json:"bad2"`
	Bad3    disparity.Figure `json:"bad3"`
	Bad4    disparity.Figure `json:"bad4"`
	Bad5    disparity.Figure `json:"bad5"`
	D1      disparity.Figure `json:"d1"`
	EPE     disparity.Figure `json:"epe"`
	Density disparity.Figure `json:"density"`
}

func newScoreRow(name string, s disparity.Score) scoreRow {
	return scoreRow{name, s.Pixels, s.Bad(1), s.Bad(2), s.Bad(3), s.Bad(4), s.Bad(5), s.D1(), s.MeanError(), s.Density()}
}

type evalResult struct {
	Pairs int `json:"pairs"`
	scoreRow
	Model          string             `json:"model,omitempty"`
	Split          string             `json:"split"`
	Region         string             `json:"region"` // empty if the truth does not say
	PostProcessing []string           `json:"post_processing"`
	Inference      *inferenceSettings `json:"inference,omitempty"`
	Seen           int                `json:"seen_in_training"`
	Parts          []scoreRow         `json:"parts,omitempty"` // each over the pairs that have it
	PerPair        []scoreRow         `json:"per_pair,omitempty"`

	pooled      disparity.Score
	pooledParts []disparity.Score
	pictures    string // the folder for error pictures, if they are wanted
}

// add scores one pair. Without truth it needs no estimate.
func (r *evalResult) add(name string, estimate, truth *disparity.Map, parts []dataset.Part) (err error) {
	var score disparity.Score
	if truth != nil {
		if score, err = disparity.Compare(estimate, truth); err != nil {
			return err
		}
	}
	r.Pairs++
	r.pooled.Add(score)
	r.scoreRow, r.PerPair = newScoreRow("", r.pooled), append(r.PerPair, newScoreRow(name, score))
	for _, part := range parts {
		k := slices.IndexFunc(r.Parts, func(row scoreRow) bool { return row.Name == part.Name })
		if k < 0 {
			k, r.Parts, r.pooledParts = len(r.Parts), append(r.Parts, scoreRow{}), append(r.pooledParts, disparity.Score{})
		}
		score, _ := disparity.Compare(estimate, part.Truth) // a part has the size of the truth
		r.pooledParts[k].Add(score)
		r.Parts[k] = newScoreRow(part.Name, r.pooledParts[k])
	}
	if truth == nil || r.pictures == "" {
		return nil
	}
	picture, _ := disparity.ErrorPicture(estimate, truth) // Compare has checked the sizes
	return cmp.Or(os.MkdirAll(r.pictures, 0o777), writePNG(filepath.Join(r.pictures, fileName(name)+"-errors.png"), picture))
}

func (r *evalResult) String() string {
	var text strings.Builder
	text.WriteString(english.Plural(r.Pairs, "pair", ""))
	if r.Inference != nil {
		fmt.Fprintf(&text, " (split %s); model %s; %v", r.Split, r.Model, r.Inference)
	}
	if r.Region != "" {
		fmt.Fprintf(&text, "; %s truth", r.Region)
	}
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "\n\tpixels\tbad1\tbad2\tbad3\tbad4\tbad5\tD1\tmean error\tdensity\t")
	all := r.scoreRow
	all.Name = "all"
	rows := append(slices.Clone(r.PerPair), all)
	if len(r.Parts) > 1 { // a lone part is the whole
		rows = append(rows, r.Parts...)
	}
	for _, s := range rows {
		fmt.Fprintf(table, "%s\t%d\t%v\t%v\t%v\t%v\t%v\t%v\t%v\t%v\t\n", s.Name, s.Pixels, s.Bad1, s.Bad2, s.Bad3, s.Bad4, s.Bad5, s.D1, s.EPE, s.Density)
	}
	_ = table.Flush() // a strings.Builder cannot fail
	return text.String()
}
