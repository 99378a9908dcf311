package tree

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/imagefile"
)

// A Source is a tree of files. Its paths have forward slashes, and a folder's ends in one or is empty.
type Source struct {
	files fs.FS
	top   string                   // the folder that is searched for images
	name  string                   // of the top, as the user gave it
	shown func(path string) string // in messages; on disk, a path that can be opened

	folders  map[string]*folder // those that have been listed
	warnings []string
}

func newSource(files fs.FS, top, name string) *Source {
	return &Source{files: files, top: top, name: name, folders: map[string]*folder{}, shown: func(path string) string {
		if below, found := strings.CutPrefix(path, top); found {
			return filepath.Join(name, below)
		}
		return filepath.Clean(path)
	}}
}

// FS returns a file system as a source, which messages call by the given name.
func FS(files fs.FS, name string) *Source { return newSource(files, "", name) }

// Disk returns a folder as a source. Its images may have their partners and their truth outside it.
func Disk(folder string) (*Source, error) {
	top, err := filepath.EvalSymlinks(folder)
	if err == nil && !filepath.IsAbs(top) {
		var working string
		if working, err = os.Getwd(); err == nil {
			working, err = filepath.EvalSymlinks(working) // ".." leads to the true parent
		}
		top = filepath.Join(working, top)
	}
	return newSource(diskFS(filepath.FromSlash), strings.TrimSuffix(filepath.ToSlash(top), "/")+"/", folder), imagefile.Named(folder, err)
}

// TwoFolders returns a source that holds two folders on disk under the names left and right.
func TwoFolders(left, right string) (*Source, error) {
	onDisk := func(path string) string {
		side, below, _ := strings.Cut(path, "/")
		return filepath.Join(map[string]string{"left": left, "right": right}[side], below)
	}
	s := newSource(diskFS(onDisk), "", left)
	s.shown, s.folders[""] = onDisk, &folder{folders: []string{"left", "right"}}
	return s, cmp.Or(s.list("left/").err, s.list("right/").err)
}

// A diskFS opens the file that it maps a name to. Unlike [os.DirFS], it takes names that are not UTF-8.
type diskFS func(name string) string

func (onDisk diskFS) Open(name string) (fs.File, error) { return os.Open(onDisk(name)) }

func (s *Source) file(path string) *File {
	return &File{files: s.files, path: path, shown: s.shown(path)}
}

func withoutExtension(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }

func extension(name string) string { return strings.ToLower(path.Ext(name)) }

// A folder is a listing, sorted by name.
type folder struct {
	files, folders []string
	byStem         map[string][]string // the files, by the key of their name without its extension
	err            error
}

// list follows symbolic links, and leaves out hidden files and macOS's leavings.
func (s *Source) list(dir string) *folder {
	if f := s.folders[dir]; f != nil {
		return f
	}
	entries, err := fs.ReadDir(s.files, path.Clean(dir))
	f := &folder{byStem: map[string][]string{}, err: imagefile.Named(s.shown(dir), err)}
	for _, entry := range entries {
		name, isFolder := entry.Name(), entry.IsDir()
		if entry.Type()&fs.ModeSymlink != 0 {
			target, err := fs.Stat(s.files, dir+name)
			isFolder = err == nil && target.IsDir() // a broken link is named when it is read
		}
		switch {
		case strings.HasPrefix(name, ".") || name == "__MACOSX":
		case isFolder:
			f.folders = append(f.folders, name)
		default:
			key := fileio.NameKey(withoutExtension(name))
			f.files, f.byStem[key] = append(f.files, name), append(f.byStem[key], name)
		}
	}
	s.folders[dir] = f
	return f
}

// folder follows a relative path from a folder, in any letter case.
func (s *Source) folder(dir, relative string) (_ string, found bool) {
	for name := range strings.FieldsFuncSeq(relative, func(r rune) bool { return r == '/' }) {
		if name == ".." {
			if dir, _ = path.Split(strings.TrimSuffix(dir, "/")); dir == "" && s.top != "" {
				return "", false
			}
			continue
		}
		names := s.list(dir).folders
		k, exact := slices.BinarySearch(names, name)
		if !exact {
			if k = slices.IndexFunc(names, func(other string) bool { return fileio.NameKey(other) == fileio.NameKey(name) }); k < 0 {
				return "", false
			}
		}
		dir += names[k] + "/"
	}
	return dir, true
}

// named returns the files at a relative path that lacks its extension, in any letter case.
func (s *Source) named(dir, relative string) (paths []string) {
	folders, stem := path.Split(relative)
	if dir, found := s.folder(dir, folders); found {
		for _, name := range s.list(dir).byStem[fileio.NameKey(stem)] {
			paths = append(paths, dir+name)
		}
	}
	return paths
}

// A candidate is a file that may be part of a pair.
type candidate struct {
	path, stem, lower string // the last two lack the extension
	position          int    // in the walk
	claimed           bool   // by a pair
}

// companions are the extensions of files that hold no picture, and that commonly lie beside pictures.
var companions = []string{
	"", ".txt", ".json", ".xml", ".yaml", ".yml", ".toml", ".csv", ".md", ".log", ".ini", ".db", ".xmp", ".identifier",
}

// walk returns the files below the top. Those of a folder come before those of its subfolders.
func (s *Source) walk() (found []*candidate, err error) {
	const deepest, most = 10, 5_000_000
	var visit func(dir string, above []fs.FileInfo)
	visit = func(dir string, above []fs.FileInfo) {
		info, _ := fs.Stat(s.files, path.Clean(dir))
		if len(above) > deepest || len(found) > most || slices.ContainsFunc(above, func(a fs.FileInfo) bool { return os.SameFile(a, info) }) {
			return
		}
		f := s.list(dir)
		if f.err != nil {
			s.warnings = append(s.warnings, fmt.Sprintf("%v; the folder is left out", f.err))
		}
		for _, name := range f.files {
			if stem := dir + withoutExtension(name); !slices.Contains(companions, extension(name)) {
				found = append(found, &candidate{path: dir + name, stem: stem, lower: strings.ToLower(stem), position: len(found)})
			}
		}
		for _, name := range f.folders {
			visit(dir+name+"/", append(slices.Clip(above), info))
		}
	}
	if visit(s.top, nil); len(found) > most {
		return nil, fmt.Errorf("%s holds more than %d files; give the data set's own folder", s.name, most)
	}
	return found, s.list(s.top).err
}
