// Package kitti holds the rules of KITTI's stereo sets: where their files lie, and what their server takes.
// It also writes any set in the layout of 2015. Package [github.com/liftcrf/liftcrf/dataset/layout] opens them.
package kitti

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/internal/tree"
	"github.com/liftcrf/liftcrf/internal/fileio"
)

const of2012, of2015 = "KITTI 2012", "KITTI 2015"

// Stereo holds the layouts of the two benchmarks, for package layout.
var Stereo = []tree.Row{
	row(of2012, "colored_0", "colored_1", "disp_%s"),
	row(of2012, "image_0", "image_1", "disp_%s"),
	row(of2015, "image_2", "image_3", "disp_%s_0"),
}

// Raw holds the layouts of the raw recordings, for package layout.
var Raw = []tree.Row{
	{Name: "KITTI raw", Scenes: true, Left: "image_02/data/{frame}", Right: "image_03/data/{frame}", Depth: []string{"proj_depth/groundtruth/image_02/{frame}"}},
	{Name: "KITTI raw in grey", Scenes: true, Left: "image_00/data/{frame}", Right: "image_01/data/{frame}"},
}

// row has the rows of KITTI's table as its parts. In 2015's obj_map, 0 is the background and each car has a number.
// 2012 has a folder for the truth of reflective surfaces.
func row(name, left, right, truthFolder string) tree.Row {
	r := tree.Row{Name: name, Family: "KITTI", Left: left + "/{name}", Right: right + "/{name}", Skip: otherFrame}
	objects := []string{"obj_map/{name}"}
	background := []tree.Mask{{Files: objects, Counts: func(object uint16) bool { return object == 0 }}}
	foreground := []tree.Mask{{Files: objects, Counts: func(object uint16) bool { return object != 0 }}}
	for _, region := range []string{"occ", "noc"} {
		truth := []string{fmt.Sprintf(truthFolder, region) + "/{name}"}
		r.Parts = append(r.Parts,
			tree.Part{Name: region, Truth: truth},
			tree.Part{Name: region + " background", Truth: truth, Masks: background},
			tree.Part{Name: region + " foreground", Truth: truth, Masks: foreground},
			tree.Part{Name: region + " reflective", Truth: []string{"disp_refl_" + region + "/{name}"}})
	}
	return r
}

// Only frame 10 of each sequence has truth. The download has frame 11 too, and the multi-view extension 0 to 20.
var frame = regexp.MustCompile(`^[0-9]{6}_[0-9]{2}$`)

func otherFrame(stem string) bool { return frame.MatchString(stem) && !strings.HasSuffix(stem, "10") }

func pairName(number int) string { return fmt.Sprintf("%06d_10", number) }

// benchmarks say what the server takes: a map for each of so many pairs, in a folder of a zip archive.
var benchmarks = map[string]struct {
	folder string
	pairs  int
}{of2012: {"", 195}, of2015: {"disp_0", 200}}

// SubmissionPath returns where the map of one of a set's pairs lies in a submission.
func SubmissionPath(set *dataset.Set, pair string) string {
	return path.Join(benchmarks[set.Layout].folder, pair+".png")
}

// CheckSubmission returns an error unless a set has exactly the pairs that the server asks for.
func CheckSubmission(set *dataset.Set) error {
	b, known := benchmarks[set.Layout]
	if !known {
		return fmt.Errorf("its layout (%s) is not that of KITTI 2015 or 2012, and KITTI's server takes no other", set.Layout)
	}
	var missing, unknown []string
	for n := range b.pairs {
		missing = append(missing, pairName(n))
	}
	for _, entry := range set.Entries {
		if k := slices.Index(missing, entry.Name); k >= 0 {
			missing = slices.Delete(missing, k, k+1)
		} else {
			unknown = append(unknown, entry.Name)
		}
	}
	switch {
	case len(missing) > 0:
		return fmt.Errorf("the submission is incomplete: %s has %d testing pairs, and this lacks %s", set.Layout, b.pairs, fileio.ListNames(missing))
	case len(unknown) > 0:
		return fmt.Errorf("the testing pairs of %s do not include %s", set.Layout, fileio.ListNames(unknown))
	}
	return nil
}
