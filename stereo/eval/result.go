package eval

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/imagefile"
	"github.com/liftcrf/liftcrf/internal/picture"
	"github.com/liftcrf/liftcrf/stereo"
)

// A Row holds the figures of a [disparity.Score]. Rates are in percent.
type Row struct {
	Name    string           `json:"name,omitempty"`
	Pixels  int64            `json:"pixels"` // that have truth
	Bad1    disparity.Figure `json:"bad1"`
	Bad2    disparity.Figure `json:"bad2"`
	Bad3    disparity.Figure `json:"bad3"`
	Bad4    disparity.Figure `json:"bad4"`
	Bad5    disparity.Figure `json:"bad5"`
	D1      disparity.Figure `json:"d1"`
	EPE     disparity.Figure `json:"epe"` // the mean error in pixels
	Density disparity.Figure `json:"density"`
}

func newRow(name string, s disparity.Score) Row {
	return Row{name, s.Pixels, s.Bad(1), s.Bad(2), s.Bad(3), s.Bad(4), s.Bad(5), s.D1(), s.MeanError(), s.Density()}
}

// A Result holds a job's scores. Its own Row pools the pixels of all pairs.
type Result struct {
	Pairs        int `json:"pairs"`
	WithoutTruth int `json:"without_truth,omitempty"` // how many of them have no pixel to score
	Row
	Split   string `json:"split"`
	Region  string `json:"region"`           // empty if the truth does not say
	Seen    int    `json:"seen_in_training"` // how many of the pairs the model trained on
	Parts   []Row  `json:"parts,omitempty"`  // the regions that the data set scores apart, each over the pairs that have it
	PerPair []Row  `json:"per_pair,omitempty"`

	Chosen stereo.Choices `json:"chosen,omitzero"` // if the predictor chose its labels
}

// A scorer is a job under way.
type scorer struct {
	Job
	result Result
	total  int // pairs to be scored

	pooled      disparity.Score
	pooledParts []disparity.Score
}

// plan takes the names of the pairs to be scored, and refuses pictures that would replace an input or one another.
func (s *scorer) plan(names, inputs []string) error {
	if s.total = len(names); s.ErrorPictures == "" {
		return nil
	}
	plan := fileio.Plan{Reads: slices.Concat(inputs, s.Keep), Folders: []string{s.ErrorPictures}}
	for _, name := range names {
		plan.Writes = append(plan.Writes, s.picture(name))
	}
	return cmp.Or(fileio.CheckNames(names), plan.Check())
}

func (s *scorer) picture(pair string) string {
	return filepath.Join(s.ErrorPictures, fileio.OutputName(pair)+"-errors.png")
}

// add scores one pair. Without truth it needs no estimate.
func (s *scorer) add(name string, estimate, truth *disparity.Map, parts []dataset.Part) (err error) {
	var score disparity.Score
	if truth != nil {
		if score, err = disparity.Compare(estimate, truth); err != nil {
			return err
		}
	}
	r := &s.result
	if score.Pixels == 0 {
		r.WithoutTruth++
	}
	s.pooled.Add(score)
	r.Pairs, r.Row, r.PerPair = r.Pairs+1, newRow("", s.pooled), append(r.PerPair, newRow(name, score))
	for _, part := range parts {
		k := slices.IndexFunc(r.Parts, func(row Row) bool { return row.Name == part.Name })
		if k < 0 {
			k, r.Parts, s.pooledParts = len(r.Parts), append(r.Parts, Row{}), append(s.pooledParts, disparity.Score{})
		}
		score, _ := disparity.Compare(estimate, part.Truth) // a part has the size of the truth
		s.pooledParts[k].Add(score)
		r.Parts[k] = newRow(part.Name, s.pooledParts[k])
	}
	if s.Progress != nil {
		s.Progress(r.Pairs, s.total)
	}
	if truth == nil || s.ErrorPictures == "" {
		return nil
	}
	mistakes, _ := disparity.ErrorPicture(estimate, truth) // Compare has checked the sizes
	return cmp.Or(os.MkdirAll(filepath.Clean(s.ErrorPictures), 0o777), imagefile.WritePNG(s.picture(name), picture.Errors().Inset(picture.Over(nil, mistakes))))
}
