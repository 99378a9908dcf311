package tree

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
)

// Files are the files of one pair.
type Files struct {
	Left, Right *Node
	Truth       *Node // may be nil
	Mask        *Node // may be nil; white where the truth counts

	// Scale returns the truth's scale, as disparity.Decode takes it, for images of the given width.
	Scale func(width int) float64
}

// Fixed returns a scale that does not depend on the width.
func Fixed(scale float64) func(int) float64 { return func(int) float64 { return scale } }

// Entry returns the entry that reads the files.
func (f Files) Entry(name string) *dataset.Entry {
	return &dataset.Entry{Name: name, Read: func() (*dataset.Pair, error) { return f.read(name) }}
}

func (f Files) read(name string) (*dataset.Pair, error) {
	pair := &dataset.Pair{Name: name}
	var err error
	if pair.Left, err = Decode(f.Left, dataset.DecodeImage); err != nil {
		return nil, err
	}
	if pair.Right, err = Decode(f.Right, dataset.DecodeImage); err != nil {
		return nil, err
	}
	if err := pair.Check(); err != nil {
		return nil, fmt.Errorf("%s: %w", f.Right, err)
	}
	if f.Truth == nil {
		return pair, nil
	}
	pair.Truth, err = Decode(f.Truth, func(r io.Reader) (*disparity.Map, error) {
		return disparity.Decode(r, f.Truth.Name(), f.Scale(pair.Left.Width))
	})
	if err != nil {
		return nil, err
	}
	if err := pair.Check(); err != nil {
		return nil, fmt.Errorf("%s: %w", f.Truth, err)
	}
	if f.Mask != nil {
		if err := applyMask(pair.Truth, f.Mask); err != nil {
			return nil, err
		}
	}
	return pair, nil
}

func applyMask(truth *disparity.Map, file *Node) error {
	mask, err := Decode(file, dataset.DecodeImage)
	if err != nil {
		return err
	}
	if mask.Width != truth.Width || mask.Height != truth.Height {
		return fmt.Errorf("%s: the mask is %dx%d and the truth %dx%d; give a mask of the truth's size",
			file, mask.Width, mask.Height, truth.Width, truth.Height)
	}
	for i := range truth.Pix {
		if mask.Pix[i*dataset.Channels] != math.MaxUint16 {
			truth.Pix[i] = float32(math.NaN())
		}
	}
	return nil
}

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
		set.Entries = append(set.Entries, files.Entry(files.Left.Stem()))
	}
	return nil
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
