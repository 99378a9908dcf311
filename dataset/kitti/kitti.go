// Package kitti reads the KITTI 2015 and 2012 stereo sets, and writes any set in the layout of 2015.
package kitti

import (
	"fmt"
	"io/fs"
	"regexp"
	"slices"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/internal/tree"
)

// An edition names the folders of one release.
type edition struct {
	name                  string
	left, right, occ, noc string
}

// editions are in order of preference: the download of 2012 has both colour and grey images.
var editions = []edition{
	{"KITTI 2012", "colored_0", "colored_1", "disp_occ", "disp_noc"},
	{"KITTI 2012", "image_0", "image_1", "disp_occ", "disp_noc"},
	{"KITTI 2015", "image_2", "image_3", "disp_occ_0", "disp_noc_0"},
}

// Only frame 10 of each sequence has truth. The download has frame 11 too, and the multi-view extension 0 to 20.
var frame = regexp.MustCompile(`^[0-9]{6}_[0-9]{2}$`)

func otherFrame(stem string) bool { return frame.MatchString(stem) && stem[len(stem)-2:] != "10" }

// Open finds KITTI's folders at the top of files, or up to three levels below. Messages call the top by path.
// If there are none, the error is [dataset.ErrNoPairs].
func Open(files fs.FS, path string, options dataset.Options) (*dataset.Set, error) {
	found, err := tree.Root(files, path).Search(3, func(f *tree.Folder) bool { return editionOf(f) != nil })
	if err != nil {
		return nil, err
	}
	folder, err := choose(found, path, options.Testing)
	if err != nil {
		return nil, err
	}
	e := editionOf(folder)
	set := &dataset.Set{Path: folder.String(), Layout: e.name}
	folders := tree.Folders{Left: folder.Sub(e.left), Right: folder.Sub(e.right), Scale: options.TruthScale, Ignore: otherFrame}
	if folders.Left == nil || folders.Right == nil {
		return nil, fmt.Errorf("%s has only one of the folders %s and %s; unpack the other too", folder, e.left, e.right)
	}
	switch occ, noc := folder.Sub(e.occ), folder.Sub(e.noc); {
	case occ != nil && options.Region != dataset.Noc:
		set.Region, folders.Truth = dataset.Occ, occ
	case noc != nil && options.Region != dataset.Occ:
		set.Region, folders.Truth = dataset.Noc, noc
	case options.Region != "":
		wanted := map[dataset.Region]string{dataset.Occ: e.occ, dataset.Noc: e.noc}[options.Region]
		return nil, fmt.Errorf("%s has no folder %s for the region %s; unpack it, or leave out --region", folder, wanted, options.Region)
	}
	if options.Parts {
		folders.Parts = e.parts(folder)
	}
	if err := folders.Fill(set); err != nil {
		return nil, err
	}
	return set, nil
}

// parts returns the rows of KITTI's table. In 2015's obj_map, 0 is the background and each car has a number.
func (e edition) parts(folder *tree.Folder) (parts []tree.Part) {
	for _, region := range []tree.Part{{Name: "occ", Truth: folder.Sub(e.occ)}, {Name: "noc", Truth: folder.Sub(e.noc)}} {
		if parts = append(parts, region); folder.Sub("obj_map") == nil {
			continue
		}
		parts = append(parts,
			tree.Part{Name: region.Name + " background", Truth: region.Truth, Mask: folder.Sub("obj_map"), Counts: func(object uint16) bool { return object == 0 }},
			tree.Part{Name: region.Name + " foreground", Truth: region.Truth, Mask: folder.Sub("obj_map"), Counts: func(object uint16) bool { return object != 0 }})
	}
	return parts
}

// editionOf returns the edition whose image folders are both there, or else one of whose is, or nil.
func editionOf(folder *tree.Folder) *edition {
	var partial *edition
	for _, e := range editions {
		if folder.Sub(e.left) != nil && folder.Sub(e.right) != nil {
			return &e
		}
		if folder.Sub(e.left, e.right) != nil {
			partial = &e
		}
	}
	return partial
}

// choose picks the training or the testing folder. A lone folder of another name serves as either.
func choose(found []*tree.Folder, path string, testing bool) (*tree.Folder, error) {
	if len(found) == 0 {
		return nil, fmt.Errorf("%s: %w in KITTI's layout", path, dataset.ErrNoPairs)
	}
	unwanted := "testing"
	if testing {
		unwanted = "training"
	}
	wanted := slices.DeleteFunc(slices.Clone(found), func(f *tree.Folder) bool { return tree.Key(f.Name()) == unwanted })
	switch {
	case len(wanted) == 1:
		return wanted[0], nil
	case len(wanted) > 1:
		return nil, fmt.Errorf("%s holds more than one set; give one of them, such as %s or %s", path, wanted[0], wanted[1])
	case testing:
		return nil, fmt.Errorf("%s holds KITTI's training pairs and not its testing pairs; unpack the folder testing too", path)
	}
	return found[0], nil
}
