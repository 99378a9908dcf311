// Package middlebury reads Middlebury's stereo scenes, from the editions of 2001 to 2021.
package middlebury

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/internal/tree"
	"github.com/liftcrf/liftcrf/internal/textfile"
)

// An edition names the files of a scene, without their extensions.
type edition struct {
	left, right string
	truth       []string
	scale       func(width int) float64 // of truth in 8 bits; nil if the scene must say
}

// editions are tried in order, because a scene of 2001 has the views im0 to im8.
var editions = []edition{
	{"im2", "im6", []string{"disp2"}, scaleOf2001},              // 2001 and 2003
	{"view1", "view5", []string{"disp1"}, scaleOf2005},          // 2005 and 2006
	{"im0", "im1", []string{"disp0GT", "disp0"}, tree.Fixed(0)}, // 2014, 2021 and version 3 of the evaluation
	{"imL", "imR", []string{"groundtruth", "truedispL"}, nil},   // version 2 of the evaluation, and the MRF benchmark
}

// scaleOf2005 is 1, 2 or 3: full, half and third size all store the disparities of full size, 1240 to 1396 wide.
func scaleOf2005(width int) float64 { return max(1, float64(1400/width)) }

// scaleOf2001 is 8 in 2001, whose scenes are under 440 wide. In 2003 it is 4 at a width of 450, and 1 at 1800.
func scaleOf2001(width int) float64 {
	if width < 440 {
		return 8
	}
	return 1800 / float64(width)
}

// benchmarkScales serves scenes of the last edition that come without an info.txt.
var benchmarkScales = map[string]float64{"tsukuba": 16, "venus": 8, "teddy": 4, "cones": 4}

// A scene is the files of a folder that start with a prefix. The MRF benchmark keeps several in one folder.
type scene struct {
	edition
	folder *tree.Folder
	prefix string
}

// Open finds scenes at the top of files, or up to four levels below, and names each after its folder's path.
// Messages call the top by path. If there are none, the error is [dataset.ErrNoPairs].
func Open(files fs.FS, path string, options dataset.Options) (*dataset.Set, error) {
	folders, err := tree.Root(files, path).Search(4, func(f *tree.Folder) bool { return scenesIn(f) != nil })
	if err != nil {
		return nil, err
	}
	if len(folders) == 0 {
		return nil, fmt.Errorf("%s: %w in Middlebury's layout", path, dataset.ErrNoPairs)
	}
	set := &dataset.Set{Path: path, Layout: "Middlebury"}
	for _, folder := range folders {
		for _, s := range scenesIn(folder) {
			files, err := s.files(options)
			if err != nil {
				return nil, err
			}
			if files.Truth != nil {
				set.Region = cmp.Or(options.Region, dataset.Occ)
			}
			set.Entries = append(set.Entries, files.Entry(s.name()))
		}
	}
	return set, nil
}

func scenesIn(folder *tree.Folder) []scene {
	for _, e := range editions {
		var scenes []scene
		seen := map[string]bool{}
		for _, file := range folder.Files {
			prefix, found := strings.CutSuffix(strings.ToLower(file.Stem()), strings.ToLower(e.left))
			s := scene{edition: e, folder: folder, prefix: prefix}
			if found && !seen[prefix] && (prefix == "" || strings.HasSuffix(prefix, "-")) && s.image(e.left) != nil {
				scenes, seen[prefix] = append(scenes, s), true
			}
		}
		if scenes != nil {
			return scenes
		}
	}
	return nil
}

func (s scene) name() string {
	if name := path.Join(s.folder.Below(), strings.TrimSuffix(s.prefix, "-")); name != "." {
		return name
	}
	return s.folder.Name()
}

func (s scene) image(stems ...string) *tree.Node { return s.find(stems, tree.ImageExtensions) }

func (s scene) find(stems, extensions []string) *tree.Node {
	var names []string
	for _, stem := range stems {
		for _, extension := range extensions {
			names = append(names, s.prefix+stem+extension)
		}
	}
	return s.folder.File(names...)
}

func (s scene) files(options dataset.Options) (tree.Files, error) {
	files := tree.Files{
		Left: s.image(s.left), Right: s.image(s.right),
		Truth: s.find(s.truth, []string{".pfm", ".png", ".pgm"}), Mask: s.image("all"), Scale: s.scale,
	}
	if files.Right == nil {
		return files, fmt.Errorf("%s has no partner %s; add it, or take the scene away", files.Left, s.prefix+s.right)
	}
	if files.Truth == nil {
		return files, nil
	}
	visible := s.image("mask0nocc", "nonocc", "occl")
	for _, part := range []tree.Part{{Name: "occ", Mask: files.Mask}, {Name: "noc", Mask: visible}, {Name: "disc", Mask: s.image("disc")}} {
		if part.Truth, part.Counts = files.Truth, tree.White; options.Parts && (part.Mask != nil || part.Name == "occ") {
			files.Parts = append(files.Parts, part)
		}
	}
	if options.Region == dataset.Noc {
		if files.Mask = visible; files.Mask == nil {
			return files, fmt.Errorf("%s has no mask for the region noc; leave out --region", files.Truth)
		}
	}
	if options.TruthScale != 0 {
		files.Scale = tree.Fixed(options.TruthScale)
	} else if files.Scale == nil {
		scale, err := s.statedScale()
		if err != nil {
			return files, err
		}
		files.Scale = tree.Fixed(scale)
	}
	return files, nil
}

// statedScale returns the first number in info.txt, or else what the scene's name implies, or else 0.
func (s scene) statedScale() (float64, error) {
	info := s.folder.File("info.txt")
	if info == nil {
		return benchmarkScales[strings.ToLower(path.Base(s.name()))], nil
	}
	return tree.Decode(info, func(r io.Reader) (scale float64, err error) {
		content, err := io.ReadAll(r)
		if err != nil {
			return 0, err
		}
		text, err := textfile.Decode(content)
		if err != nil {
			return 0, err
		}
		if _, err := fmt.Sscan(text, &scale); err != nil || !(scale > 0) {
			return 0, fmt.Errorf("it must start with the truth's scale, a positive number, and starts with %.20q", text)
		}
		return scale, nil
	})
}
