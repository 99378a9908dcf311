package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/liftcrf/liftcrf/disparity"
)

// An Entry is a pair that has not been read yet.
type Entry struct {
	Name string

	// Files are the absolute paths of the left image, the right one and perhaps the truth. That of an archive's member goes on
	// from the archive's. A pair that is drawn has none.
	Files []string

	// Test says that the pair is in its data set's own test part.
	Test bool

	// Read decodes the pair anew. Several goroutines may call it at once. Its errors name the file.
	Read func() (*Pair, error)

	// Draw, if not nil, makes a new pair of any size for each seed, with disparities from 0 to labels-1. Several goroutines may call it at once.
	// Training then takes its crops from it, and not from the pair that Read returns.
	Draw func(width, height, labels int, seed uint64) *Pair
}

// Frame returns what the passes and exposures of one frame have in common: the file of their truth. It is empty if there is none.
func (e *Entry) Frame() string {
	if len(e.Files) < 3 {
		return ""
	}
	return e.Files[2]
}

// A Region says which pixels have truth.
type Region string

// The regions, under KITTI's names.
const (
	Occ Region = "occ" // all pixels, the occluded ones too
	Noc Region = "noc" // without the pixels that the data set marks as occluded; in KITTI, those outside the right image
)

// A Set is a list of pairs.
type Set struct {
	Path     string   // where it was found
	Layout   string   // such as "KITTI 2015"
	Region   Region   // of the truth in use; empty if there is none, or the layout does not say
	Entries  []*Entry // in a fixed order
	Warnings []string // about files that were left out, or lack their truth

	// Files are the paths on disk that the set is made of: its archive, or else its list and its pairs' files, with
	// the truth and the masks that are not in use. A program must not write to them.
	Files []string

	// CheckTruth makes training and scoring compare the truth in files with the images, and refuse any that is in doubt.
	CheckTruth bool

	// Archive, if not nil, is the open file that the entries are read from.
	Archive io.Closer
}

// Close releases the set's archive, if it has one. That ends reading from the set and from its splits.
func (s *Set) Close() error {
	if s.Archive == nil {
		return nil
	}
	return s.Archive.Close()
}

// Options say what to take from a data set. The zero value takes the training pairs with the fullest truth.
type Options struct {
	// Region, if not empty, is the truth that the set must have. Otherwise Occ comes before Noc.
	Region Region

	// TruthScale, if not 0, is the value in an image file that stands for one pixel of disparity.
	TruthScale float64

	// TruthFloatScale, if not 0, is the same for a PFM or NumPy file. -1 reads negated truth.
	TruthFloatScale float64

	// TruthHoles lists the stored values that mark unknown truth, besides those that the file's format has.
	TruthHoles disparity.Holes

	// Testing takes KITTI's testing folder instead of its training folder.
	Testing bool

	// Parts reads each pair's [Pair.Parts] too.
	Parts bool

	// WithoutTruth leaves the truth's files unread.
	WithoutTruth bool

	Capture Capture
}

// Check returns an error for options that no set can meet.
func (o Options) Check() error {
	if o.Region != "" && o.Region != Occ && o.Region != Noc {
		return fmt.Errorf("the region %q is unknown; use %s or %s", o.Region, Occ, Noc)
	}
	if !(o.TruthScale >= 0) {
		return fmt.Errorf("the truth's scale is %g; give a positive number", o.TruthScale)
	}
	return cmp.Or(o.TruthEncoding().Check(), o.Capture.Check())
}

// TruthEncoding returns what the options say of the truth's files.
func (o Options) TruthEncoding() disparity.Encoding {
	return disparity.Encoding{Scale: o.TruthScale, FloatScale: o.TruthFloatScale, Holes: o.TruthHoles, Signed: o.Capture.MinDisparity < 0}
}

// ErrNoPairs says that a folder holds nothing in the layout that was looked for.
var ErrNoPairs = errors.New("found no stereo pairs")
