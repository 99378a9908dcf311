package corpus

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/internal/tree"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/imagefile"
)

var listExtension = regexp.MustCompile(`(?i)\.(txt|csv|tsv|lst|list)$`)

// markListedTests puts into a data set's test part the pairs that its own lists hold out, as test.txt does beside train.txt.
func (c *Corpus) markListedTests() error {
	for k, folder := range slices.DeleteFunc(slices.Clone(c.settings.Data), IsProcedural) {
		alone := Corpus{Sets: c.Sets[k : k+1], settings: Settings{Data: []string{folder}}}
		trains, err := alone.inOwnLists(folder, tree.TrainingName)
		if err != nil {
			return err
		} else if len(trains) == 0 {
			continue
		}
		tests, err := alone.inOwnLists(folder, tree.TestName)
		if err != nil {
			return err
		}
		for entry := range tests {
			// Where both lists have a name, the test part has pairs of its own with the same names.
			entry.Test = entry.Test || !trains[entry]
		}
	}
	return nil
}

// inOwnLists returns the pairs in those lists of a folder whose names match. Such a list may also have pairs that were never unpacked.
func (c *Corpus) inOwnLists(folder string, name *regexp.Regexp) (map[*dataset.Entry]bool, error) {
	files, _ := os.ReadDir(folder) // an archive or a list has none
	named := map[*dataset.Entry]bool{}
	for _, file := range files {
		if file.IsDir() || strings.HasPrefix(file.Name(), ".") || !listExtension.MatchString(file.Name()) || !name.MatchString(file.Name()) {
			continue
		}
		path := filepath.Join(folder, file.Name())
		text, err := fileio.ReadText(path)
		if err != nil {
			return nil, imagefile.Named(path, err)
		}
		pairs := c.index(folder)
		for _, line := range fileio.Lines(text) {
			entries, _ := pairs.ofLine(line)
			for _, entry := range entries {
				named[entry] = true
			}
		}
	}
	return named, nil
}
