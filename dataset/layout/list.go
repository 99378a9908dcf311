package layout

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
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
	rows, err := imagefile.ReadFile(path, func(r io.Reader) ([]row, error) { return decodeList(r, options.Capture.SideBySide) })
	if err != nil {
		return nil, err
	}
	onDisk := func(file string) string {
		if filepath.IsAbs(file) {
			return file
		}
		return filepath.Join(filepath.Dir(path), file)
	}
	listings := listings{}
	for _, r := range rows {
		for k, file := range r.paths {
			if _, err := os.Stat(onDisk(file)); err == nil {
				continue
			} else if r.paths[k] = listings.respell(onDisk, file); r.paths[k] == "" {
				advice := "paths start from the list's folder"
				if strings.ContainsRune(file, utf8.RuneError) {
					advice = "the list is not UTF-8; save it as that, and give the files names in UTF-8"
				}
				return nil, fmt.Errorf("%s: line %d: %w; %s", path, r.line, imagefile.Named(onDisk(file), err), advice)
			}
		}
	}
	// The order of the lines must not change the split.
	slices.SortFunc(rows, func(a, b row) int { return cmp.Or(strings.Compare(a.paths[0], b.paths[0]), a.line-b.line) })
	set := &dataset.Set{Path: path, Layout: "list", Files: []string{path}}
	preparer := options.Capture.Preparer()
	for i, name := range namesOf(rows) {
		if i > 0 && rows[i].paths[0] == rows[i-1].paths[0] {
			return nil, fmt.Errorf("%s: line %d repeats %s from line %d; list each pair once", path, rows[i].line, rows[i].paths[0], rows[i-1].line)
		}
		var files [3]*tree.File
		for k, file := range rows[i].paths {
			files[k], set.Files = tree.OnDisk(onDisk(file)), append(set.Files, onDisk(file))
		}
		set.Entries = append(set.Entries, tree.Files{Left: files[0], Right: files[1], Truth: files[2], Encoding: options.TruthEncoding(), Preparer: preparer}.Entry(name))
	}
	return set, tree.AddCaptured(set, options.Capture)
}

// listings holds the names in the folders that have been read, by their keys.
type listings map[string]map[string][]string

// respell returns a path with the letter case that it has on disk, or "" if no file or more than one fits.
func (l listings) respell(onDisk func(string) string, file string) string {
	parts := strings.Split(file, "/")
	for i, part := range parts {
		if _, err := os.Stat(onDisk(strings.Join(parts[:i+1], "/"))); err == nil {
			continue
		}
		dir := onDisk(strings.Join(append(parts[:i:i], "."), "/"))
		if l[dir] == nil {
			l[dir] = map[string][]string{}
			entries, _ := os.ReadDir(dir) // without them, nothing fits
			for _, entry := range entries {
				l[dir][fileio.NameKey(entry.Name())] = append(l[dir][fileio.NameKey(entry.Name())], entry.Name())
			}
		}
		names := l[dir][fileio.NameKey(part)]
		if len(names) != 1 {
			return ""
		}
		parts[i] = names[0]
	}
	return strings.Join(parts, "/")
}

func decodeList(r io.Reader, sideBySide bool) ([]row, error) {
	const advice = "give a folder, a zip archive or a text file that lists pairs"
	text, err := fileio.ReadAllText(r)
	if err != nil {
		return nil, fmt.Errorf("%w, and %s", err, advice)
	}
	if strings.ContainsRune(text, 0) {
		return nil, errors.New("not a data set; " + advice)
	}
	var rows []row
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n", `\`, "/").Replace(text), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		paths := fields(line)
		images := "left right"
		if sideBySide && paths != nil {
			images, paths = "frame", slices.Insert(paths, 0, paths[0])
		}
		if len(paths) < 2 || len(paths) > 3 {
			return nil, fmt.Errorf(`line %d is %.60q; write "%s" or "%[3]s truth", with double quotes around a path that has spaces`, i+1, line, images)
		}
		rows = append(rows, row{line: i + 1, paths: paths})
	}
	if rows == nil {
		return nil, fmt.Errorf(`%w; write a line "left right [truth]" for each`, dataset.ErrNoPairs)
	}
	return rows, nil
}

// fields splits a line at tabs and spaces outside double quotes. It returns nil if the quotes do not pair up.
func fields(line string) []string {
	reader := csv.NewReader(strings.NewReader(strings.ReplaceAll(line, "\t", " ")))
	reader.Comma, reader.TrimLeadingSpace = ' ', true
	paths, err := reader.Read()
	if err != nil || slices.Contains(paths, "") {
		return nil
	}
	return paths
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
