package npz

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/internal/npy"
)

// An Array is a NumPy array in memory.
type Array struct {
	Type    string // as dtype.str gives it, such as "<f4" or "|u1"
	Shape   []int
	Fortran bool   // the first axis varies fastest
	Data    []byte // contiguous
}

// Read makes a problem of arrays in memory, which have the names of those in a file.
// It never changes them. The model shares the memory of a unary that is float32 in C order.
func Read(arrays map[string]Array, limit Limit) (*Problem, error) {
	f := file{arrays: map[string]*npy.Array{}}
	for _, name := range slices.Sorted(maps.Keys(arrays)) {
		a := arrays[name]
		if err := f.add(name, func() (*npy.Array, error) { return npy.InMemory(a.Type, a.Shape, a.Fortran, a.Data) }); err != nil {
			return nil, err
		}
	}
	return f.problem(limit)
}

// ReadFile reads a .npz file. Its errors name the file and the array.
func ReadFile(path string, limit Limit) (*Problem, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	p, err := read(file, info.Size(), limit)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return p, nil
}

// deflateRatio is the most that Deflate can compress.
const deflateRatio = 1032

func read(r io.ReaderAt, size int64, limit Limit) (*Problem, error) {
	archive, err := zip.NewReader(r, size)
	if err != nil {
		if start, _ := io.ReadAll(io.NewSectionReader(r, 0, 6)); string(start) == "\x93NUMPY" {
			return nil, errors.New("this is one array, from numpy.save; write unary and pairwise together with numpy.savez")
		}
		return nil, errors.New("this is not a whole .npz file; write it with numpy.savez")
	}
	f := file{arrays: map[string]*npy.Array{}}
	for _, entry := range archive.File {
		if err := f.add(strings.TrimSuffix(entry.Name, ".npy"), func() (*npy.Array, error) {
			most := min(entry.CompressedSize64, uint64(size))
			if entry.Method != zip.Store {
				most *= deflateRatio
			}
			if entry.UncompressedSize64 > most {
				return nil, errors.New("claims more bytes than the file holds; save it again")
			}
			stream, err := entry.Open()
			if err != nil {
				return nil, fmt.Errorf("cannot be unpacked (%w); save it again with numpy.savez", err)
			}
			return npy.Open(stream, int64(entry.UncompressedSize64))
		}); err != nil {
			return nil, err
		}
	}
	return f.problem(limit)
}

// A file holds the arrays of a problem by name, with only their headers read.
type file struct {
	arrays map[string]*npy.Array
}

var names = []string{
	"unary", "pairwise", "weights_x", "weights_y", "edges", "weights", "edge_types",
	"cliques", "clique_sizes", "clique_weights", "clique_truncations", "label_costs", "start",
}

// add opens an array, whose name may have any letter case. It refuses an unknown one, which is often a misspelt term.
func (f *file) add(given string, open func() (*npy.Array, error)) (err error) {
	switch name := strings.ToLower(given); {
	case f.arrays[name] != nil:
		return fmt.Errorf("there are two arrays named %s; keep one", name)
	case slices.Contains(names, name):
		if f.arrays[name], err = open(); err != nil {
			return fmt.Errorf("%s %w", name, err)
		}
	default:
		return fmt.Errorf("the array %q is no part of a CRF; remove it, or give it one of the names %s", given, strings.Join(names, ", "))
	}
	return nil
}
