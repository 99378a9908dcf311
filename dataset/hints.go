package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/imagefile"
	"github.com/liftcrf/liftcrf/internal/interpret"
	"github.com/liftcrf/liftcrf/internal/probes"
)

// Hints say where [Pair.Hints] come from. In their files, 0, NaN and infinity mark a pixel without a hint.
type Hints struct {
	// Path is a map of the left image's size, or a folder with a map for each pair, named as predict names its own.
	Path string

	// Map, if not nil, takes the place of Path's file. Its depths are in metres.
	Map *disparity.Map

	// As is "disparity" or "depth". If it is empty, the maps hold depths where the capture names a calibration.
	As string
}

func (h Hints) isDepth(calibrated bool) bool {
	return strings.EqualFold(h.As, "depth") || h.As == "" && calibrated
}

func (h Hints) check() error {
	switch {
	case h.As != "" && !h.isDepth(false) && !strings.EqualFold(h.As, "disparity"):
		return fmt.Errorf("the hints are said to be %q: choose disparity or depth", h.As)
	case h.As != "" && h.Path == "" && h.Map == nil:
		return errors.New("`hints_as` goes with `hints`")
	}
	return nil
}

// fileOf returns the file of a pair, or "" if there is none.
func (h Hints) fileOf(pair string) (file string, err error) {
	if info, err := os.Stat(h.Path); err != nil || !info.IsDir() {
		return h.Path, nil // reading it names the fault
	}
	var first os.FileInfo
	for _, extension := range []string{".pfm", ".npy", ".png", ".pgm", ".tif", ".tiff", ".PFM", ".NPY", ".PNG"} {
		path := filepath.Join(h.Path, fileio.OutputName(pair)+extension)
		switch info, err := os.Lstat(path); {
		case err != nil:
		case first == nil:
			file, first = path, info
		case !os.SameFile(first, info): // a file system may ignore the case
			return "", fmt.Errorf("%s and %s are both hints for one pair; keep one", file, path)
		}
	}
	return file, nil
}

func (p Preparer) addHints(pair *Pair, recorded image.Point) error {
	isDepth := p.Hints.isDepth(p.Given())
	if given := p.Hints.Map; given != nil {
		stored := disparity.New(given.Width, given.Height)
		for i, value := range given.Pix {
			if (value > 0 || value < 0 && !isDepth) && !math.IsInf(float64(value), 0) {
				stored.Pix[i] = value
			}
		}
		return p.setHints(pair, "the map of hints", stored, recorded)
	} else if p.Hints.Path == "" {
		return nil
	}
	file, err := p.Hints.fileOf(pair.Name)
	if err != nil {
		return err
	}
	if file == "" {
		return fmt.Errorf("%s has no hints named %s; rename that pair's file, or give it a map with no known pixel", p.Hints.Path, fileio.OutputName(pair.Name))
	}
	stored, err := imagefile.ReadFile(file, func(r io.Reader) (*disparity.Map, error) {
		if isDepth {
			return interpret.Depths(r, file, disparity.Encoding{Scale: p.DepthScale, Holes: "65535"})
		}
		return interpret.Hints(r, file)
	})
	if err != nil {
		return err
	}
	return p.setHints(pair, file, stored, recorded)
}

func (p Preparer) setHints(pair *Pair, name string, stored *disparity.Map, recorded image.Point) (err error) {
	if pair.Hints, err = pair.disparities(stored, p.Hints.isDepth(p.Given()), recorded); err != nil {
		return fmt.Errorf("%s %w", name, err)
	}
	least := float32(p.MinDisparity)
	if lowest, _, _ := pair.Hints.Range(); lowest < least {
		if shown := pair.Surfaces(); len(shown) > 1 && shown[1] < 0 { // the cameras converge
			least = min(least, 2*float32(shown[1]))
		}
	}
	for i, d := range pair.Hints.Pix {
		if d < least { // most often a mark such as -1
			pair.Hints.Pix[i] = float32(math.NaN())
		}
	}
	if _, _, known := pair.Hints.Range(); known == 0 {
		pair.Notes = append(pair.Notes, "the file of hints holds none")
	}
	return nil
}

// ScoredTruth returns the truth and the parts of [Pair.Unshifted], without the pixels that have a hint.
func (p *Pair) ScoredTruth() (truth *disparity.Map, parts []Part) {
	pair := p.Unshifted()
	if pair.Hints == nil || pair.Truth == nil {
		return pair.Truth, pair.Parts
	}
	without := func(m *disparity.Map) *disparity.Map {
		m = m.Crop(pair.Left.Bounds())
		for i, hint := range pair.Hints.Pix {
			if disparity.Known(hint) {
				m.Pix[i] = float32(math.NaN())
			}
		}
		return m
	}
	for _, part := range pair.Parts {
		parts = append(parts, Part{part.Name, without(part.Truth)})
	}
	return without(pair.Truth), parts
}

// checkHints refuses hints that the images show to be wrong, as they would its truth.
func (p *Pair) checkHints() error {
	grid := probes.Pair{Left: p.Left.raster(), Right: p.Right.raster(), Truth: p.Hints, Rig: p.Rig}.Sample()
	fault := cmp.Or(grid.Fault(nil), probes.CommonFault(grid))
	if fault == "" {
		return nil
	}
	return fmt.Errorf("%s: %s; check that the hints are this left image's, say what they hold with `hints_as`, "+
		"and check `depth_scale` and the baseline (`align = false` takes them as they are)", cmp.Or(p.Name, "the pair"), probes.OfHints(fault))
}
