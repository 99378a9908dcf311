package fileio

import (
	"encoding/csv"
	"regexp"
	"slices"
	"strings"
)

// A Line is a line of a list that people type, or save from a spreadsheet.
type Line struct {
	Number int
	Text   string
}

var (
	newline = regexp.MustCompile(`\r\n?|\n`)
	remark  = regexp.MustCompile(`\s+#(\s.*)?$`)

	// plain undoes what word processors and web pages do to a line.
	plain = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "\u3000", " ", "\u200b", "", "\ufeff", "", "“", `"`, "”", `"`)
)

// Lines returns the lines of a list that are neither empty nor comments, with forward slashes in place of backslashes.
func Lines(text string) (lines []Line) {
	for i, line := range newline.Split(strings.ReplaceAll(text, `\`, "/"), -1) {
		if content := strings.Trim(plain.Replace(line), " \t,;\""); content != "" && content[0] != '#' {
			lines = append(lines, Line{i + 1, strings.TrimSpace(line)})
		}
	}
	return lines
}

// Readings returns the ways to divide the line into cells, the most literal first. A name may hold any of the
// separators, so the right reading is the first whose cells name something.
func (l Line) Readings() (readings [][]string) {
	for _, text := range []string{l.Text, remark.ReplaceAllString(plain.Replace(l.Text), "")} {
		for _, separator := range " \t;," {
			cells := cellsOf(text, separator)
			if len(cells) > 0 && !slices.ContainsFunc(readings, func(r []string) bool { return slices.Equal(r, cells) }) {
				readings = append(readings, cells)
			}
		}
	}
	return readings
}

// cellsOf divides a line outside double quotes, and drops empty cells at its end. It returns nil if the quotes do not pair up.
func cellsOf(text string, separator rune) []string {
	if separator == ' ' {
		text = strings.ReplaceAll(text, "\t", " ")
	}
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.TrimLeadingSpace = separator, true
	cells, err := reader.Read()
	if err != nil {
		return nil
	}
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}
