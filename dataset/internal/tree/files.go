package tree

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/imagefile"
	"github.com/liftcrf/liftcrf/internal/interpret"
)

// A File lies on disk or in an archive.
type File struct {
	files       fs.FS
	path, shown string
	checksum    atomic.Pointer[uint32] // of a file on disk, when it was first read
}

// OnDisk returns the file at a path.
func OnDisk(path string) *File {
	return &File{files: diskFS(filepath.FromSlash), path: path, shown: path}
}

// String returns the file's path for messages.
func (f *File) String() string { return f.shown }

// decode reads a file, and puts its path in front of any error. One that is too large is refused unread.
func decode[T any](f *File, decode func(io.Reader) (T, error)) (decoded T, err error) {
	file, err := f.files.Open(f.path)
	if err != nil {
		return decoded, imagefile.Named(f.shown, err)
	}
	defer file.Close()
	if err = imagefile.CheckFile(file); err == nil {
		decoded, err = decode(file)
	}
	if err == nil {
		err = f.verify(file)
	}
	return decoded, imagefile.Named(f.shown, err)
}

// verify refuses a file on disk that has changed since it was first read, since all checks and fingerprints are of that content.
// It reads an archive's member to the end, where the archive compares its own checksum.
func (f *File) verify(file fs.File) error {
	hash := crc32.NewIEEE()
	onDisk, rewound := file.(*os.File)
	if rewound {
		_, err := onDisk.Seek(0, io.SeekStart)
		rewound = err == nil
	}
	if _, err := io.Copy(hash, file); err != nil {
		return imagefile.Damaged(err)
	}
	sum := hash.Sum32()
	if rewound && !f.checksum.CompareAndSwap(nil, &sum) && *f.checksum.Load() != sum {
		return errors.New("the file has changed since it was first read; put the old one back, or start again")
	}
	return nil
}

// Files are the files of one pair.
type Files struct {
	Left, Right *File // a side-by-side frame is Left alone
	Truth       *File // may be nil
	SkipTruth   bool
	Encoding    disparity.Encoding
	Preparer    dataset.Preparer

	doubt  error // why there is no truth, though the pair has a file of it
	masks  []mask
	parts  []region
	scale  func(width int) float64                 // if not nil, serves where the encoding has none
	decode func(io.Reader) (*disparity.Map, error) // if not nil, replaces the encoding
}

// A region is the files of a dataset.Part.
type region struct {
	name  string
	file  *File
	masks []mask
}

type mask struct {
	file   *File
	counts func(value uint16) bool
}

// AddCaptured adds to a set's files those that a capture names for its pairs.
func AddCaptured(set *dataset.Set, c dataset.Capture) error {
	if info, err := os.Stat(c.Hints.Path); c.Hints.Path != "" && err != nil {
		return imagefile.Named(c.Hints.Path, err)
	} else if err == nil && !info.IsDir() && len(set.Entries) > 1 {
		return fmt.Errorf("%s holds the hints of one pair, and there are %d; give a folder with a file for each", c.Hints.Path, len(set.Entries))
	}
	added := map[string]bool{}
	for _, entry := range set.Entries {
		files, err := c.Files(entry.Name)
		if err != nil {
			return err
		}
		for _, file := range files {
			if !added[file] {
				set.Files, added[file] = append(set.Files, file), true
			}
		}
	}
	return nil
}

// Entry returns the entry that reads the files.
func (f Files) Entry(name string) *dataset.Entry {
	entry := &dataset.Entry{Name: name, Read: func() (*dataset.Pair, error) {
		recorded, err := f.read(name)
		if err != nil {
			return nil, err
		}
		pair, err := f.Preparer.Prepare(recorded)
		if err == nil {
			pair.Doubt = cmp.Or(f.doubt, recorded.Doubt)
		}
		return pair, err
	}}
	for _, file := range []*File{f.Left, f.Right, f.Truth} {
		if file != nil {
			path, _ := filepath.Abs(file.shown) // without a working folder, the file cannot be read either
			entry.Files = append(entry.Files, path)
		}
	}
	return entry
}

func (f Files) readImages(name string) (*dataset.Pair, error) {
	if f.Preparer.SideBySide {
		return decode(f.Left, func(r io.Reader) (*dataset.Pair, error) {
			pair, err := dataset.DecodeFrame(r, f.Left.path) // its extension tells a JPS file
			if err == nil {
				pair.Name = name
			}
			return pair, err
		})
	}
	left, right, err := imagefile.ReadBoth(f.Left, f.Right, func(file *File) (*imagefile.Image, error) { return decode(file, imagefile.Decode) })
	if err != nil {
		return nil, err
	}
	pair := &dataset.Pair{Name: name, Left: (*dataset.Image)(left.Image), Right: (*dataset.Image)(right.Image), Notes: imagefile.Notes(left, right)}
	pair.EightBits = imagefile.EightBits(left, right)
	if err := pair.Check(); err != nil && f.Preparer.Rigs.Calibration == "" {
		return nil, fmt.Errorf("%s: %w", f.Right, err)
	}
	return pair, nil
}

func (f Files) read(name string) (*dataset.Pair, error) {
	pair, err := f.readImages(name)
	if err != nil || f.Truth == nil || f.SkipTruth {
		return pair, err
	}
	truth, warnings, err := f.readTruth(pair, region{file: f.Truth, masks: f.masks})
	if errors.Is(err, imagefile.ErrNotRead) { // as for an extension that is not read, the images still serve
		pair.Doubt = cmp.Or(pair.Doubt, errors.Unwrap(err))
		return pair, nil
	} else if err != nil {
		return nil, err
	}
	for _, part := range f.parts {
		truth, _, err := f.readTruth(pair, part)
		if err != nil {
			return nil, err
		}
		pair.Parts = append(pair.Parts, dataset.Part{Name: part.name, Truth: truth})
	}
	pair.Truth, pair.Notes = truth, append(pair.Notes, warnings...)
	return pair, nil
}

// readTruth sets the pair's Doubt if it has none.
func (f Files) readTruth(pair *dataset.Pair, r region) (truth *disparity.Map, warnings []string, err error) {
	if f.scale != nil && f.Encoding.Scale == 0 {
		f.Encoding.Scale = f.scale(pair.Left.Width)
	}
	if f.decode == nil {
		f.decode = func(content io.Reader) (m *disparity.Map, err error) {
			if f.Preparer.TruthDepth {
				f.Encoding.Scale = cmp.Or(f.Encoding.Scale, f.Preparer.DepthScale)
				m, err = interpret.Depths(content, r.file.path, f.Encoding)
			} else {
				m, warnings, err = interpret.Truth(content, r.file.path, f.Encoding)
			}
			if _, inDoubt := errors.AsType[interpret.Doubt](err); inDoubt {
				pair.Doubt, err = cmp.Or(pair.Doubt, err), nil
			}
			return m, err
		}
	}
	if truth, err = decode(r.file, f.decode); err != nil {
		return nil, nil, err
	}
	if err := (&dataset.Pair{Left: pair.Left, Right: pair.Right, Truth: truth, Notes: pair.Notes}).Check(); err != nil && !f.Preparer.Given() { // rectifying may change the size
		return nil, nil, fmt.Errorf("%s: %w", r.file, err)
	}
	for _, m := range r.masks {
		if err := m.apply(truth); err != nil {
			return nil, nil, err
		}
	}
	return truth, warnings, nil
}

func (m mask) apply(truth *disparity.Map) error {
	values, err := decode(m.file, imagefile.Decode)
	if err != nil {
		return err
	}
	if values.Width != truth.Width || values.Height != truth.Height {
		return fmt.Errorf("%s: the mask is %dx%d and the truth %dx%d; give a mask of the truth's size",
			m.file, values.Width, values.Height, truth.Width, truth.Height)
	}
	for i := range truth.Pix {
		if !m.counts(values.Value(i, 0)) {
			truth.Pix[i] = float32(math.NaN())
		}
	}
	return nil
}
