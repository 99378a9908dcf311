package eval

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/mapfile"
)

// mapFiles are the maps of a folder, or one map, by their names without the extension.
type mapFiles struct {
	path   string
	all    []string          // in the order of their names
	maps   map[string]string // by their keys
	others map[string]string // files in a format that is not read

	doubts    []string
	doubtedIn map[string][]string
}

func stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

// listMaps finds the maps at a path. No two may have one name.
func listMaps(path string) (*mapFiles, error) {
	f := &mapFiles{path: path, maps: map[string]string{}, others: map[string]string{}, doubtedIn: map[string][]string{}}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		f.all, f.maps[fileio.NameKey(stem(path))] = []string{path}, path
		return f, err
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		switch file, key := filepath.Join(path, entry.Name()), fileio.NameKey(stem(entry.Name())); {
		case strings.HasPrefix(entry.Name(), ".") || entry.IsDir():
		case !mapfile.CanRead(file):
			f.others[key] = file
		case f.maps[key] != "":
			return nil, fmt.Errorf("%s and %s are for the same pair: keep one", f.maps[key], file)
		default:
			f.all, f.maps[key] = append(f.all, file), file
		}
	}
	if f.all == nil {
		return nil, fmt.Errorf("%s holds no .png, .pfm or .npy file", path)
	}
	return f, nil
}

// lone reports whether the path is that of one file.
func (f *mapFiles) lone() bool { return f.all[0] == f.path }

// find returns the file of a name.
func (f *mapFiles) find(name string) (string, error) {
	key := fileio.NameKey(name)
	path := f.maps[key]
	switch {
	case path != "":
		return path, nil
	case f.others[key] != "":
		return "", unreadFormat(f.others[key])
	}
	return "", fmt.Errorf("%s has no %s.png, .pfm or .npy", f.path, name)
}

func unreadFormat(path string) error {
	return fmt.Errorf("the format of %s is not read; save it as .png, .pfm or .npy", path)
}

// except returns the files that have none of the names.
func (f *mapFiles) except(names []string) []string {
	named := map[string]bool{}
	for _, name := range names {
		named[f.maps[fileio.NameKey(name)]] = true
	}
	return slices.DeleteFunc(slices.Clone(f.all), func(path string) bool { return named[path] })
}

// note keeps what reading a file has found doubtful, so that report can state each doubt once.
func (f *mapFiles) note(path string, warnings []string) {
	for _, warning := range warnings {
		if f.doubtedIn[warning] == nil {
			f.doubts = append(f.doubts, warning)
		}
		if !slices.Contains(f.doubtedIn[warning], path) { // a file is read again as its neighbour's
			f.doubtedIn[warning] = append(f.doubtedIn[warning], path)
		}
	}
}

func (f *mapFiles) report(j Job) {
	if f == nil {
		return
	}
	for _, doubt := range f.doubts {
		j.warn("%s: %s", fileio.ListNames(f.doubtedIn[doubt]), doubt)
	}
}
