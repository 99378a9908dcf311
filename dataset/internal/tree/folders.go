package tree

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/dataset"
)

// The extensions of the files that pairs are made of. Any other file is a stray.
var (
	ImageExtensions = []string{".png", ".jpg", ".jpeg", ".ppm", ".pgm", ".pnm"}
	truthExtensions = []string{".png", ".pgm", ".pfm", ".npy"}
)

// Folders hold the left images, the right images and the truth of a set, under matching names.
type Folders struct {
	Left, Right *Node
	Truth       *Node // may be nil
	Scale       float64

	// Ignore, if not nil, picks out strays by their name without the extension.
	Ignore func(stem string) bool

	// Parts name folders here. A pair has those parts whose files are all there.
	Parts []Part
}

// Fill matches the files by name and adds the pairs to a set. An image without its partner is an error.
// Missing truth, and truth without images, are warnings.
func (f Folders) Fill(set *dataset.Set) error {
	left, err := f.index(f.Left, ImageExtensions)
	if err != nil {
		return err
	}
	right, err := f.index(f.Right, ImageExtensions)
	if err != nil {
		return err
	}
	truth, err := f.index(f.Truth, truthExtensions)
	if err != nil {
		return err
	}
	parts, err := f.indexParts()
	if err != nil {
		return err
	}
	if lone := cmp.Or(left.without(right, f.Right), right.without(left, f.Left)); lone != "" {
		return fmt.Errorf("%s; add the missing image, or take the lone one away", lone)
	}
	if len(left.keys) == 0 {
		return fmt.Errorf("%s holds no images (%s)", f.Left, strings.Join(ImageExtensions, ", "))
	}
	for _, lone := range []string{left.without(truth, f.Truth), truth.without(left, f.Left)} {
		if f.Truth != nil && lone != "" {
			set.Warnings = append(set.Warnings, lone)
		}
	}
	for _, key := range left.keys {
		files := Files{Left: left.files[key], Right: right.files[key], Truth: truth.files[key], Scale: Fixed(f.Scale)}
		for _, part := range parts {
			if own := (Part{part.Name, part.truth.files[key], part.mask.files[key], part.Counts}); own.Truth != nil && (own.Mask != nil || part.Mask == nil) {
				files.Parts = append(files.Parts, own)
			}
		}
		set.Entries = append(set.Entries, files.Entry(files.Left.Stem()))
	}
	return nil
}

type indexedPart struct {
	Part
	truth, mask index
}

func (f Folders) indexParts() (parts []indexedPart, err error) {
	for _, part := range f.Parts {
		truth, truthErr := f.index(part.Truth, truthExtensions)
		mask, maskErr := f.index(part.Mask, ImageExtensions)
		parts, err = append(parts, indexedPart{part, truth, mask}), cmp.Or(err, truthErr, maskErr)
	}
	return parts, err
}

// An index holds a folder's files by the key of their stem.
type index struct {
	keys  []string // sorted
	files map[string]*Node
}

func (f Folders) index(n *Node, extensions []string) (index, error) {
	found := index{files: map[string]*Node{}}
	if n == nil {
		return found, nil
	}
	folder, err := n.List()
	if err != nil {
		return found, err
	}
	for _, file := range folder.Files {
		key := Key(file.Stem())
		if !slices.Contains(extensions, path.Ext(Key(file.Name()))) || f.Ignore != nil && f.Ignore(key) {
			continue
		}
		if other := found.files[key]; other != nil {
			return found, fmt.Errorf("%s and %s are for the same pair; keep one", other, file.Name())
		}
		found.keys, found.files[key] = append(found.keys, key), file
	}
	slices.Sort(found.keys)
	return found, nil
}

// without names the files that have no partner in the other index, which lists the given folder. It is "" if none.
func (x index) without(other index, folder *Node) string {
	lone := slices.DeleteFunc(slices.Clone(x.keys), func(key string) bool { return other.files[key] != nil })
	switch len(lone) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("%s has no partner in %s", x.files[lone[0]], folder)
	}
	return fmt.Sprintf("%s and %d more have no partner in %s", x.files[lone[0]], len(lone)-1, folder)
}
