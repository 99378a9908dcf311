package report

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/liftcrf/liftcrf/internal/fileio"
)

// File is the name of the report in a comparison's folder.
const File = "report.html"

// Files returns the names of all that [Results.Write] leaves for the user.
func (s Setting) Files() []string {
	m := s.Measure()
	return []string{"results.json", "results.csv", "results.tex", m + ".pdf", m + ".svg", "work.pdf", "time.pdf", File}
}

// Write leaves the report's files in a folder. One that fails loses no other, and one that the user has changed stays as it is.
func (r *Results) Write(dir string, warn func(string)) error {
	p, err := r.page()
	if err != nil {
		return err
	}
	encoders := []func(io.Writer) error{
		func(w io.Writer) error { return json.NewEncoder(w).Encode(r) },
		r.writeCSV, r.writeLaTeX, p.ByTime.WritePDF, p.ByTime.WriteSVG, p.ByWork.WritePDF, p.Times.WritePDF,
		func(w io.Writer) error { return pageTemplate.Execute(w, p) },
	}
	l, found := readLedger(dir)
	if !found {
		if err := l.keepCopies(r.Setting.Files(), warn); err != nil {
			return err
		}
	}
	var first error
	for k, name := range r.Setting.Files() {
		first = cmp.Or(first, l.replace(name, encoders[k]))
	}
	return first
}

// Check refuses a folder in which [Results.Write] would meet a file that it has not written. The first release kept no ledger.
// So if the folder holds a comparison without one, its files pass, and Write keeps a copy of them.
func (s Setting) Check(dir string, holdsComparison bool) error {
	l, found := readLedger(dir)
	if !found && holdsComparison {
		return nil
	}
	for _, name := range s.Files() {
		if _, err := l.own(name); err != nil {
			return err
		}
	}
	return nil
}

const (
	ledgerFile    = "written.json"
	ledgerVersion = 1
)

// A ledger tells the files that a comparison has written from those of the user.
type ledger struct {
	Version int `json:"version"`

	// Sums has each file's last SHA-256 and the one before, since a call may end between noting a file and writing it.
	Sums map[string][]string `json:"sha256"`

	dir string
}

func readLedger(dir string) (l ledger, found bool) {
	text, err := os.ReadFile(filepath.Join(dir, ledgerFile))
	if err != nil || json.Unmarshal(text, &l) != nil || l.Version != ledgerVersion || l.Sums == nil {
		return ledger{ledgerVersion, map[string][]string{}, dir}, false
	}
	l.dir = dir
	return l, true
}

func sumOf(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

// own returns the sum of a file that may be replaced.
func (l ledger) own(name string) (sum string, err error) {
	path := filepath.Join(l.dir, name)
	content, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if sum = sumOf(content); len(content) > 0 && !slices.Contains(l.Sums[name], sum) {
		return "", fmt.Errorf("%s exists, and is not as a comparison wrote it: rename or remove %[1]s, or choose another `out`", path)
	}
	return sum, nil
}

func (l ledger) replace(name string, encode func(io.Writer) error) error {
	var content bytes.Buffer
	if err := encode(&content); err != nil {
		return fmt.Errorf("%s: %w", filepath.Join(l.dir, name), err)
	}
	before, err := l.own(name)
	if err != nil {
		return err
	}
	l.Sums[name] = []string{sumOf(content.Bytes()), before}
	text, _ := json.Marshal(l) // strings can always be written
	if err := fileio.WriteBytes(filepath.Join(l.dir, ledgerFile), text); err != nil {
		return err
	}
	return fileio.WriteBytes(filepath.Join(l.dir, name), content.Bytes())
}

// keepCopies copies those of the files that exist to a new folder, after which they may be replaced.
func (l ledger) keepCopies(names []string, warn func(string)) error {
	var folder string
	for _, name := range names {
		content, err := os.ReadFile(filepath.Join(l.dir, name))
		if len(content) == 0 {
			continue
		}
		if folder == "" {
			if folder, err = os.MkdirTemp(l.dir, "earlier-report-"); err != nil {
				return err
			}
			warn("the earlier report may have been edited, so " + folder + " keeps a copy")
		}
		if err := cmp.Or(err, fileio.WriteBytes(filepath.Join(folder, name), content)); err != nil {
			return err
		}
		l.Sums[name] = []string{sumOf(content)}
	}
	return nil
}
