package fileio

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// A place is where a path leads, whether or not anything is there yet.
type place struct {
	path    string      // as it was given
	nearest os.FileInfo // of the path itself, or else of the nearest folder above it that exists
	rest    string      // the way on from that folder
}

func locate(path string) place {
	if path == "" {
		return place{}
	}
	at := place{path: path}
	for above := resolve(path); ; above = filepath.Dir(above) {
		var err error
		if at.nearest, err = os.Stat(above); err == nil || above == filepath.Dir(above) {
			break
		}
		at.rest = filepath.Join(filepath.Base(above), at.rest)
	}
	if runtime.GOOS == "windows" || runtime.GOOS == "darwin" { // their usual file systems ignore letter case
		at.rest = NameKey(at.rest)
	}
	return at
}

// resolve returns an absolute path without links, also where they lead to nothing yet.
func resolve(path string) string {
	const mostLinks = 40 // as in Linux
	for range mostLinks {
		path = resolveExisting(path)
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			target = filepath.Dir(path) + string(filepath.Separator) + target
		}
		path = target
	}
	return path
}

// resolveExisting follows the links that lead somewhere. It must not begin with [filepath.Clean], which misreads "link/..".
func resolveExisting(path string) string {
	if !filepath.IsAbs(path) && filepath.VolumeName(path) == "" {
		if here, err := os.Getwd(); err == nil {
			path = here + string(filepath.Separator) + path
		}
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	folder, name := filepath.Split(strings.TrimRight(filepath.ToSlash(path), "/"))
	if name == "" || folder == "" {
		return path
	}
	return filepath.Join(resolveExisting(folder), name)
}

// places is a set that stays quick with the hundred thousand files of a large data set.
type places struct{ alike map[likeness][]place }

// A likeness is equal for two paths to one place. Nothing portable about a file's identity can be a map's key.
type likeness struct {
	rest           string
	size, modified int64
}

func (p place) likeness() likeness {
	if p.nearest.IsDir() { // its size and time change whenever another process writes into it
		return likeness{rest: p.rest}
	}
	return likeness{p.rest, p.nearest.Size(), p.nearest.ModTime().UnixNano()}
}

func (s *places) add(p place) {
	if p.nearest == nil {
		return
	}
	if s.alike == nil {
		s.alike = map[likeness][]place{}
	}
	s.alike[p.likeness()] = append(s.alike[p.likeness()], p)
}

// find returns the path by which the set knows a place, or "".
func (s *places) find(p place) string {
	if p.nearest == nil {
		return ""
	}
	for _, other := range s.alike[p.likeness()] {
		if os.SameFile(p.nearest, other.nearest) {
			return other.path
		}
	}
	return ""
}

// around returns the member of the set that is path or holds it, or "". A link lies both where it stands and where it leads.
func (s *places) around(path string) string {
	if path == "" || s.alike == nil {
		return ""
	}
	spelt, _ := filepath.Abs(path) // without a working folder, resolve has failed too
	for _, above := range []string{resolve(path), spelt} {
		for below := ""; above != below; above, below = filepath.Dir(above), above {
			if member := s.find(locate(above)); member != "" {
				return member
			}
		}
	}
	return ""
}
