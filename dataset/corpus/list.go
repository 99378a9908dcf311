package corpus

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/imagefile"
)

// heading matches a first line that names columns.
var heading = regexp.MustCompile(`(?i)^\PL*(name|pair|id|file|path|image|frame|left|scene|train|val)[^./0-9]*$`)

// listed returns the pairs that a file names, or nil if there is no file.
func (c *Corpus) listed(file string) (map[*dataset.Entry]bool, error) {
	if file == "" {
		return nil, nil
	}
	text, err := fileio.ReadText(file)
	if err != nil {
		return nil, imagefile.Named(file, err)
	}
	pairs, named := c.index(filepath.Dir(file)), map[*dataset.Entry]bool{}
	for i, line := range fileio.Lines(text) {
		entries, err := pairs.ofLine(line)
		if err != nil && (i > 0 || !heading.MatchString(line.Text)) {
			return nil, fmt.Errorf("%s: line %d: %w", file, line.Number, err)
		}
		for _, entry := range entries {
			named[entry] = true
		}
	}
	if len(named) == 0 {
		return nil, fmt.Errorf("%s names no pair", file)
	}
	return named, nil
}

// An index finds pairs by what a list may call them.
type index struct {
	folder  string // of the list
	example string

	byName   map[string][]*dataset.Entry
	byNumber map[string][]*dataset.Entry // without its leading zeros
	byEnd    map[string][]*dataset.Entry // of a file's path without the extension, or of the set's path and the name
}

func (c *Corpus) index(folder string) index {
	x := index{folder: folder, byName: map[string][]*dataset.Entry{}, byNumber: map[string][]*dataset.Entry{}, byEnd: map[string][]*dataset.Entry{}}
	given := slices.DeleteFunc(slices.Clone(c.settings.Data), IsProcedural) // in the order of the sets
	for k, set := range c.Sets {
		for _, entry := range set.Entries {
			x.example = cmp.Or(x.example, entry.Name)
			x.byName[key(entry.Name)] = append(x.byName[key(entry.Name)], entry)
			if digits := padded.FindStringSubmatch(entry.Name); digits != nil {
				x.byNumber[digits[1]] = append(x.byNumber[digits[1]], entry)
			}
			paths := []string{key(set.Path + "/" + entry.Name)}
			if k < len(given) {
				paths = append(paths, key(given[k]+"/"+entry.Name))
			}
			for _, file := range entry.Files {
				paths = append(paths, stem(key(file)))
			}
			for _, whole := range paths {
				for _, end := range ends(whole) {
					if known := x.byEnd[end]; known == nil || known[len(known)-1] != entry {
						x.byEnd[end] = append(known, entry)
					}
				}
			}
		}
	}
	return x
}

// padded matches a name that is a number with leading zeros, as a spreadsheet or JSON drops them.
var padded = regexp.MustCompile(`^0+([0-9]+)(?:_10)?$`)

func key(name string) string { return fileio.NameKey(path.Clean(filepath.ToSlash(name))) }

func stem(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }

// ends returns a path and each of its ends, from the longest to the last name.
func ends(whole string) (all []string) {
	for more := true; more; _, whole, more = strings.Cut(whole, "/") {
		all = append(all, whole)
	}
	return all
}

// ofLine returns the pairs of the first reading of a line whose cells all name one. A line may thus hold a pair's
// two or three paths, or several names.
func (x index) ofLine(line fileio.Line) ([]*dataset.Entry, error) {
	var fault error
	mostFound := -1
	for _, cells := range append([][]string{{line.Text}}, line.Readings()...) {
		var entries []*dataset.Entry
		var err error
		for found := 0; found < len(cells) && err == nil; found++ {
			var named []*dataset.Entry
			if named, err = x.find(cells[found]); err != nil && found > mostFound {
				mostFound, fault = found, err
			}
			entries = append(entries, named...)
		}
		if err == nil {
			return entries, nil
		}
	}
	return nil, fault
}

// find returns the pair of a name or a path, or the passes of one frame.
func (x index) find(name string) ([]*dataset.Entry, error) {
	entries := x.lookUp(key(name))
	for _, file := range []string{filepath.Join(x.folder, name), name} {
		if listed, err := os.Stat(file); err == nil && listed.Mode().IsRegular() && strings.Contains(name, "/") {
			entries = slices.DeleteFunc(slices.Clone(entries), func(e *dataset.Entry) bool { return !mayHave(e, listed) })
			break
		}
	}
	if len(entries) == 0 {
		return nil, fmt.Errorf("the data has no pair %q; list one name a line, such as %s, or the path of a pair's file", name, x.example)
	}
	for _, other := range entries[1:] {
		if first := entries[0]; other.Frame() != first.Frame() || other.Frame() == "" {
			return nil, fmt.Errorf("%q fits more than one pair, such as %s and %s; list the path of the one that you mean", name, place(first), place(other))
		}
	}
	return entries, nil
}

// lookUp takes a pair's own name first, and else the longest end of the path that fits. That must have a folder if the path has one.
func (x index) lookUp(name string) []*dataset.Entry {
	const kittiFrame = "_10"
	for k, end := range ends(name) {
		for _, spelling := range []string{end, stem(end), end + kittiFrame} {
			switch {
			case k == 0 && x.byName[spelling] != nil:
				return x.byName[spelling]
			case x.byEnd[spelling] != nil && (k == 0 || strings.Contains(end, "/")):
				return x.byEnd[spelling]
			}
		}
	}
	return x.byNumber[name]
}

// mayHave reports whether a file on disk is one of a pair's. That cannot be told for a pair in an archive.
func mayHave(e *dataset.Entry, file os.FileInfo) bool {
	return e.Files == nil || slices.ContainsFunc(e.Files, func(path string) bool {
		own, err := os.Stat(path)
		return err != nil || os.SameFile(own, file)
	})
}

func place(e *dataset.Entry) string {
	if e.Files == nil {
		return e.Name
	}
	return e.Files[0]
}
