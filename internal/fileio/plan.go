package fileio

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/liftcrf/liftcrf/internal/usage"
)

// A Plan lists the paths that a call reads and writes. Empty paths are ignored.
// It compares files by identity, so links, absolute paths and other spellings make no difference.
type Plan struct {
	Reads  []string // files, and folders that must not be among Folders
	Writes []string // files, each in a folder that exists or lies within one of Folders

	// Folders are created if need be, and written into. Each is listed once.
	Folders []string
}

// Check returns an error that names the first output which cannot be written without a loss.
func (p Plan) Check() error {
	var read, written, folders places
	for _, path := range p.Reads {
		read.add(locate(path))
	}
	claim := func(path string) error {
		at := locate(path)
		if input := read.find(at); input != "" {
			return namedTwice(path, "the input "+input)
		}
		if output := written.find(at); output != "" {
			return namedTwice(path, "the output "+output)
		}
		written.add(at)
		return nil
	}
	for _, path := range p.Folders {
		if err := claim(path); err != nil {
			return err
		}
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			return fmt.Errorf("cannot write into %s: it is a file, and not a folder", path)
		}
		folders.add(locate(path))
	}
	for _, path := range p.Writes {
		if err := cmp.Or(claim(path), checkFile(path, &folders)); err != nil {
			return err
		}
	}
	return nil
}

func namedTwice(path, other string) error {
	return usage.Errorf("%s is named twice: it is also %s; give each input and output a place of its own", path, other)
}

// checkFile refuses a path at which no file can be put, given the folders that will be made.
func checkFile(path string, folders *places) error {
	if path == "" {
		return nil
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("cannot write %s: it is a folder or a device, and not a file", path)
	}
	folder, _ := filepath.Split(path)
	if info, err := os.Stat(folder + "."); (err != nil || !info.IsDir()) && folders.around(path) == "" {
		return fmt.Errorf("cannot write %s: create its folder first", path)
	}
	return nil
}
