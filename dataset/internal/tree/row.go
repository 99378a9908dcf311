// Package tree finds the pairs of a data set in a tree of files, by a table of layouts.
package tree

import (
	"cmp"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
)

// Folders is the name of the layout that users are told to give their own pairs.
const Folders = "left and right folders"

// A Row describes one layout. Its files are patterns, which package layout explains.
type Row struct {
	Name string

	// Family, if not empty, is shared by rows whose pairs may form one set. Otherwise it is the name.
	Family string

	// Scenes says that every folder in which the patterns match adds to one set. Otherwise each is a set.
	Scenes bool

	// Joins, if not empty, names a layout to whose set this row's pairs belong, if both are found from one folder.
	Joins string

	Left, Right string
	Truth       []string // the first that exists
	Depth       []string // the same for truth that holds depths
	Parts       []Part   // the regions that the set marks
	Calibration []string // the YAML files of the left and the right camera, if the images are raw

	// Test, if not empty, is a further name for the folder of the set's test part. The usual ones need no mention.
	Test string

	Skip       func(stem string) bool // picks out images that are no pairs
	NeedsTruth bool                   // the images' names alone do not tell the layout
	Gaps       bool                   // a camera may have dropped frames, so an image without its partner is no error

	Encoding  disparity.Encoding                    // of Truth, or of Depth if there is no Truth
	Scale     func(scene string, width int) float64 // in place of the encoding's
	ScaleFile string                                // a text file that may start with the scale
	Decode    func(io.Reader) (*disparity.Map, error)
}

// A Part is the files of a dataset.Part. Those named occ and noc are also the regions.
type Part struct {
	Name  string
	Truth []string // nil stands for the row's
	Masks []Mask
}

// A Mask is an image that says where the truth counts.
type Mask struct {
	Files    []string // the first that exists
	Counts   func(value uint16) bool
	Optional bool
}

// Check returns an error if the row lacks a name or an image, or has a malformed pattern.
func (r *Row) Check() error {
	if r.Name == "" || r.Left == "" || r.Right == "" {
		return errors.New("a layout needs a name, a left pattern and a right one")
	}
	for _, text := range slices.Concat([]string{r.Left, r.Right}, r.Truth, r.Depth) {
		if _, err := compile(text, r.Left); err != nil {
			return err
		}
	}
	return r.Encoding.Check()
}

// HasDepths reports whether the truth of some pair fits one of the row's patterns for depths.
func (r *Row) HasDepths(pairs []*dataset.Entry) bool {
	for _, text := range r.Depth {
		depths := r.pattern(text)
		for _, pair := range pairs {
			stem := withoutExtension(filepath.ToSlash(pair.Frame()))
			if _, fits := depths.match(&candidate{stem: stem, lower: strings.ToLower(stem)}); fits {
				return true
			}
		}
	}
	return false
}

func (r *Row) family() string { return cmp.Or(r.Family, r.Name) }

// pattern compiles one of the row's patterns, which must have been checked.
func (r *Row) pattern(text string) *pattern {
	p, err := compile(text, r.Left)
	if err != nil {
		panic(err)
	}
	return p
}
