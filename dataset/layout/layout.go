// Package layout opens a data set in whichever layout it has, and lets a program add layouts of its own.
package layout

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/internal/tree"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/imagefile"
)

// A Layout says where a data set keeps the files of a pair.
//
// Each file is a pattern for the end of its path, with forward slashes and without the extension. Letter case does not
// matter. In Left, {name} stands for any text within one folder's or file's name, {name...} for text that may span
// folders, and {name:a|b} for text that matches a regular expression. In the other patterns, {name} repeats that text.
// Every folder from which Left matches adds its pairs to the set, and a pair is named after the parts of its left
// image's path that the pattern does not fix.
type Layout struct {
	Name        string
	Left, Right string
	Truth       string // may be empty

	// Encoding says what the truth's values mean, where [dataset.Options] do not.
	Encoding disparity.Encoding

	// Decode, if not nil, reads the truth in a format of its own, whatever its extension. Several goroutines may call it at once.
	Decode func(io.Reader) (*disparity.Map, error)
}

// Register adds a layout to those that [Open] knows, and so to every command's --data. It comes before the built-in
// ones. Call it from main or init. It panics if the layout has no name, or a pattern is malformed.
func Register(l Layout) {
	row := tree.Row{Name: l.Name, Scenes: true, Left: l.Left, Right: l.Right, Encoding: l.Encoding, Decode: l.Decode}
	if l.Truth != "" {
		row.Truth = []string{l.Truth}
	}
	if err := row.Check(); err != nil {
		panic(fmt.Errorf("layout %q: %w", l.Name, err))
	}
	mutex.Lock()
	defer mutex.Unlock()
	registered = append(registered, row)
}

var (
	mutex      sync.Mutex
	registered []tree.Row
)

// Open lists the pairs at a path, without reading them. The path is a text file with a line "left right [truth]"
// for each pair, or a folder or zip archive that holds a data set at its top or below. The built-in layouts are
// the folders left, right and optionally disparity, and those of KITTI, Middlebury, ETH3D, Scene Flow, Sintel,
// DrivingStereo, InStereo2K, Cityscapes, TartanAir, Falling Things and EuRoC.
// With [dataset.Capture.SideBySide], it is any folder of frames, or a list of "frame [truth]".
//
// Close the set when it is no longer read.
func Open(path string, options dataset.Options) (*dataset.Set, error) {
	if err := options.Check(); err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w; give a data set's folder, zip archive or list file", imagefile.Named(path, err))
	case info.IsDir():
		source, err := tree.Disk(path)
		if err != nil {
			return nil, err
		}
		return openTree(source, options)
	case strings.EqualFold(filepath.Ext(path), ".zip"):
		return openArchive(path, options)
	}
	return openList(path, options)
}

// OpenCaptured lists the pairs of two folders of images, which were recorded as a capture says.
// Their names match, or differ as left_001 and right_001 do.
func OpenCaptured(left, right string, capture dataset.Capture) (*dataset.Set, error) {
	source, err := tree.TwoFolders(left, right)
	if err != nil {
		return nil, err
	}
	rows := slices.DeleteFunc(slices.Clone(builtIn), func(r tree.Row) bool { return r.Name != tree.Folders && r.Name != subfolders })
	set, err := tree.Open(source, rows, dataset.Options{Capture: capture})
	if errors.Is(err, dataset.ErrNoPairs) {
		return nil, fmt.Errorf("%s holds no images (%s)", left, strings.Join(imagefile.Extensions, ", "))
	}
	return set, err
}

// HasDepths reports whether some of a set's truth lies where a layout keeps depths.
func HasDepths(set *dataset.Set) bool {
	return slices.ContainsFunc(builtIn, func(row tree.Row) bool { return row.HasDepths(set.Entries) })
}

func openTree(source *tree.Source, options dataset.Options) (*dataset.Set, error) {
	mutex.Lock()
	rows := slices.Concat(registered, builtIn)
	mutex.Unlock()
	if options.Capture.SideBySide {
		rows = frames
	}
	set, err := tree.Open(source, rows, options)
	if errors.Is(err, dataset.ErrNoPairs) {
		var names []string
		for _, row := range rows {
			if !slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(row.Name, name) }) {
				names = append(names, row.Name)
			}
		}
		err = fmt.Errorf("%w; give a list file, or a folder or zip in one of these layouts: %s", err, strings.Join(names, ", "))
	}
	return set, err
}
