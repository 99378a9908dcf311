package layout

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/internal/tree"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/imagefile"
)

// A row is the paths on one line of a list: left, right and perhaps truth.
type row struct {
	line  int
	paths []string
}

func openList(path string, options dataset.Options) (*dataset.Set, error) {
	if options.Region != "" {
		return nil, tree.NoRegion(path)
	}
	l := list{folder: filepath.Dir(path), sideBySide: options.Capture.SideBySide, names: map[string]map[string][]string{}}
	rows, err := imagefile.ReadFile(path, l.decode)
	if err != nil {
		return nil, err
	}
	// The order of the lines must not change the split.
	slices.SortFunc(rows, func(a, b row) int { return cmp.Or(strings.Compare(a.paths[0], b.paths[0]), a.line-b.line) })
	set := &dataset.Set{Path: path, Layout: "list", Files: []string{path}}
	preparer, lines := options.Capture.Preparer(), map[string]int{}
	for i, name := range namesOf(rows) {
		left := filepath.Clean(l.onDisk(rows[i].paths[0]))
		if line, listed := lines[left]; listed {
			return nil, fmt.Errorf("%s: line %d repeats %s from line %d; list each pair once", path, max(line, rows[i].line), rows[i].paths[0], min(line, rows[i].line))
		}
		lines[left] = rows[i].line
		var files [3]*tree.File
		for k, file := range rows[i].paths {
			files[k], set.Files = tree.OnDisk(l.onDisk(file)), append(set.Files, l.onDisk(file))
		}
		pair := tree.Files{Left: files[0], Right: files[1], Truth: files[2], SkipTruth: options.WithoutTruth, Encoding: options.TruthEncoding(), Preparer: preparer}
		set.Entries = append(set.Entries, pair.Entry(name))
	}
	return set, tree.AddCaptured(set, options.Capture)
}

// A list reads a file that lists pairs.
type list struct {
	folder     string // from which its paths start
	sideBySide bool
	names      map[string]map[string][]string // in the folders that have been read, by their keys
}

func (l list) onDisk(file string) string {
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(l.folder, file)
}

func (l list) decode(r io.Reader) ([]row, error) {
	const advice = "give a folder, a zip archive or a text file that lists pairs"
	text, err := fileio.ReadAllText(r)
	if err != nil {
		return nil, fmt.Errorf("%w, and %s", err, advice)
	}
	if strings.ContainsRune(text, 0) {
		return nil, errors.New("not a data set; " + advice)
	}
	var rows []row
	for _, line := range fileio.Lines(text) {
		paths, err := l.paths(line)
		switch {
		case err == nil:
			rows = append(rows, row{line: line.Number, paths: paths})
		case rows != nil || !heading.MatchString(line.Text):
			return nil, err
		case misordered.MatchString(line.Text):
			return nil, fmt.Errorf("line %d heads the columns %.60q; put them in the order left, right, truth", line.Number, line.Text)
		}
	}
	if rows == nil {
		return nil, fmt.Errorf(`%w; write a line "left right [truth]" for each`, dataset.ErrNoPairs)
	}
	return rows, nil
}

var (
	// heading matches a title or the names of the columns: words with no path.
	heading    = regexp.MustCompile(`^[^./]*\pL[^./]*$`)
	misordered = regexp.MustCompile(`(?i)right.*left|(truth|disp|gt|depth).*right`)
)

// paths returns the files of the first reading of a line whose files all exist. If there is none, the error is
// that of the reading which found the most.
func (l list) paths(line fileio.Line) ([]string, error) {
	images := "left right"
	if l.sideBySide {
		images = "frame"
	}
	fault := fmt.Errorf(`line %d is %.60q; write "%s" or "%[3]s truth" and no more, with double quotes around a path that has spaces`, line.Number, line.Text, images)
	mostFound := -1
	readings := line.Readings()
	for _, cells := range readings {
		if _, err := strconv.Atoi(cells[0]); err == nil && len(cells) > 1 { // the row's number, as pandas writes it
			readings = append(readings, cells[1:])
		}
	}
	for _, cells := range readings {
		if l.sideBySide {
			cells = slices.Insert(cells, 0, cells[0])
		}
		if len(cells) < 2 || len(cells) > 3 || slices.Contains(cells, "") {
			continue
		}
		paths, err := l.find(cells)
		if err == nil {
			return paths, nil
		}
		if len(paths) > mostFound {
			mostFound, fault = len(paths), fmt.Errorf("line %d: %w", line.Number, err)
		}
	}
	return nil, fault
}

// find returns the files as they are spelt on disk, up to the first that is missing.
func (l list) find(files []string) (paths []string, err error) {
	for _, file := range files {
		path := file
		if _, err = os.Stat(l.onDisk(file)); err != nil {
			path = l.respell(file)
		}
		if info, _ := os.Stat(l.onDisk(path)); path != "" && info != nil && info.IsDir() {
			return paths, fmt.Errorf("%s is a folder; list files", l.onDisk(path))
		}
		if path == "" {
			advice := "paths start from the list's folder"
			if strings.ContainsRune(file, utf8.RuneError) {
				advice = "the list is not UTF-8; save it as that, and give the files names in UTF-8"
			}
			return paths, fmt.Errorf("%w; %s", imagefile.Named(l.onDisk(file), err), advice)
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// respell returns a path with the letter case that it has on disk, or "" if no file or more than one fits.
func (l list) respell(file string) string {
	parts := strings.Split(file, "/")
	for i, part := range parts {
		if _, err := os.Stat(l.onDisk(strings.Join(parts[:i+1], "/"))); err == nil {
			continue
		}
		dir := l.onDisk(strings.Join(append(parts[:i:i], "."), "/"))
		if l.names[dir] == nil {
			l.names[dir] = map[string][]string{}
			entries, _ := os.ReadDir(dir) // without them, nothing fits
			for _, entry := range entries {
				key := fileio.NameKey(entry.Name())
				l.names[dir][key] = append(l.names[dir][key], entry.Name())
			}
		}
		names := l.names[dir][fileio.NameKey(part)]
		if len(names) != 1 {
			return ""
		}
		parts[i] = names[0]
	}
	return strings.Join(parts, "/")
}

// namesOf names each pair after its left file, or after that file's whole path if the names alone repeat.
func namesOf(rows []row) []string {
	short, long, seen := make([]string, len(rows)), make([]string, len(rows)), map[string]bool{}
	for i, r := range rows {
		long[i] = strings.TrimSuffix(r.paths[0], filepath.Ext(r.paths[0]))
		short[i] = filepath.Base(long[i])
		seen[fileio.NameKey(short[i])] = true
	}
	if len(seen) < len(rows) {
		return long
	}
	return short
}
