// Package layout opens a data set in whichever layout it has.
package layout

import (
	"archive/zip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/internal/tree"
	"github.com/liftcrf/liftcrf/dataset/kitti"
	"github.com/liftcrf/liftcrf/dataset/middlebury"
	"github.com/liftcrf/liftcrf/internal/imagefile"
)

// Open lists the pairs at a path, without reading them. The path is a text file with a line "left right [truth]"
// for each pair, or a folder or zip archive that holds, at its top or a few levels below, one of:
//
//   - KITTI 2015 or 2012;
//   - the folders left, right and optionally disparity, with matching file names;
//   - Middlebury's scenes.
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
		return openTree(os.DirFS(path), path, options)
	case strings.EqualFold(filepath.Ext(path), ".zip"):
		return openArchive(path, options)
	}
	return openList(path, options)
}

// OpenFolders lists the pairs of two folders of images with matching names.
func OpenFolders(left, right string) (*dataset.Set, error) {
	set := &dataset.Set{Path: left, Layout: foldersLayout}
	return set, tree.Folders{Left: tree.Root(os.DirFS(left), left), Right: tree.Root(os.DirFS(right), right)}.Fill(set)
}

const foldersLayout = "left and right folders"

func openArchive(path string, options dataset.Options) (*dataset.Set, error) {
	archive, err := zip.OpenReader(path)
	if errors.Is(err, zip.ErrFormat) {
		err = imagefile.Damaged(err)
	}
	if err != nil {
		return nil, imagefile.Named(path, err)
	}
	set, err := openTree(archive, path, options)
	if err != nil {
		return nil, errors.Join(err, archive.Close())
	}
	set.Archive = archive
	return set, nil
}

func openTree(files fs.FS, path string, options dataset.Options) (*dataset.Set, error) {
	for _, open := range []func(fs.FS, string, dataset.Options) (*dataset.Set, error){kitti.Open, openFolders, middlebury.Open} {
		if set, err := open(files, path, options); !errors.Is(err, dataset.ErrNoPairs) {
			return set, err
		}
	}
	return nil, fmt.Errorf("%s: %w; give a folder or zip with KITTI's image_2 and image_3 (or image_0 and image_1), "+
		"with left and right, or with Middlebury's scenes", path, dataset.ErrNoPairs)
}

// openFolders reads the folders left, right and disparity.
func openFolders(files fs.FS, path string, options dataset.Options) (*dataset.Set, error) {
	found, err := tree.Root(files, path).Search(2, func(f *tree.Folder) bool { return f.Sub("left", "right") != nil })
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, dataset.ErrNoPairs
	case len(found) > 1:
		return nil, fmt.Errorf("%s holds more than one set; give one of them, such as %s or %s", path, found[0], found[1])
	}
	f := found[0]
	folders := tree.Folders{Left: f.Sub("left"), Right: f.Sub("right"), Truth: f.Sub("disparity"), Scale: options.TruthScale}
	if folders.Left == nil || folders.Right == nil {
		return nil, fmt.Errorf("%s has only one of the folders left and right; add the other", f)
	}
	set := &dataset.Set{Path: f.String(), Layout: foldersLayout}
	if err := noRegion(path, options); err != nil {
		return nil, err
	}
	if err := folders.Fill(set); err != nil {
		return nil, err
	}
	return set, nil
}

// noRegion refuses a region for a layout that has one kind of truth.
func noRegion(path string, options dataset.Options) error {
	if options.Region != "" {
		return fmt.Errorf("%s does not say which pixels are occluded; leave out --region", path)
	}
	return nil
}
