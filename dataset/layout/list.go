package layout

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/internal/tree"
	"github.com/liftcrf/liftcrf/internal/imagefile"
	"github.com/liftcrf/liftcrf/internal/textfile"
)

// largestList holds some 300,000 pairs, and keeps a mistaken archive or video from being read into memory.
const largestList = 64 << 20

// A row is the paths on one line of a list: left, right and perhaps truth.
type row struct {
	line  int
	paths []string
}

func openList(path string, options dataset.Options) (*dataset.Set, error) {
	if err := noRegion(path, options); err != nil {
		return nil, err
	}
	rows, err := imagefile.ReadFile(path, decodeList)
	if err != nil {
		return nil, err
	}
	set := &dataset.Set{Path: path, Layout: "list"}
	for i, name := range namesOf(rows) {
		var nodes [3]*tree.Node
		for k, file := range rows[i].paths {
			if !filepath.IsAbs(file) {
				file = filepath.Join(filepath.Dir(path), file)
			}
			if _, err := os.Stat(file); err != nil {
				return nil, fmt.Errorf("%s: line %d: %w; paths start from the list's folder",
					path, rows[i].line, imagefile.Named(file, err))
			}
			nodes[k] = tree.Root(os.DirFS(filepath.Dir(file)), filepath.Dir(file)).Join(filepath.Base(file))
		}
		files := tree.Files{Left: nodes[0], Right: nodes[1], Truth: nodes[2], Scale: tree.Fixed(options.TruthScale)}
		set.Entries = append(set.Entries, files.Entry(name))
	}
	return set, nil
}

// decodeList returns the rows sorted by their left path, so that the order of lines does not change the split.
func decodeList(r io.Reader) ([]row, error) {
	content, err := io.ReadAll(io.LimitReader(r, largestList))
	if err != nil {
		return nil, err
	}
	text, err := textfile.Decode(content)
	if err != nil || len(content) == largestList || strings.ContainsRune(text, 0) {
		return nil, errors.New("not a data set; give a folder, a zip archive or a text file that lists pairs")
	}
	var rows []row
	lines := map[string]int{}
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n", `\`, "/").Replace(text), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		paths := fields(line)
		if len(paths) < 2 || len(paths) > 3 {
			return nil, fmt.Errorf(`line %d is %.60q; write "left right" or "left right truth", with double quotes `+
				"around a path that has spaces", i+1, line)
		}
		if first, repeated := lines[paths[0]]; repeated {
			return nil, fmt.Errorf("line %d repeats %s from line %d; list each pair once", i+1, paths[0], first)
		}
		rows, lines[paths[0]] = append(rows, row{line: i + 1, paths: paths}), i+1
	}
	if rows == nil {
		return nil, fmt.Errorf(`%w; write a line "left right [truth]" for each`, dataset.ErrNoPairs)
	}
	slices.SortFunc(rows, func(a, b row) int { return strings.Compare(a.paths[0], b.paths[0]) })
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
		seen[tree.Key(short[i])] = true
	}
	if len(seen) < len(rows) {
		return long
	}
	return short
}
