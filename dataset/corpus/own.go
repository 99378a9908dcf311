package corpus

import (
	"encoding/json"
	"maps"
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

var (
	listExtension = regexp.MustCompile(`(?i)\.(txt|csv|tsv|lst|list|json)$`)
	splitsName    = regexp.MustCompile(`(?i)split|lists|^imagesets$|^filenames$`)
)

// markListedTests puts into a data set's test part the pairs that its own lists hold out, as test.txt does.
func (c *Corpus) markListedTests() error {
	for k, folder := range slices.DeleteFunc(slices.Clone(c.settings.Data), IsProcedural) {
		lists, err := ownLists(folder)
		if err != nil {
			return err
		} else if len(lists) == 0 {
			continue
		}
		pairs := (&Corpus{Sets: c.Sets[k : k+1], settings: Settings{Data: []string{folder}}}).index(folder)
		trains, tests := pairs.inLists(lists, tree.TrainingName), pairs.inLists(lists, tree.TestName)
		if len(trains) == 0 && len(tests) == len(c.Sets[k].Entries) { // that divides nothing
			continue
		}
		for entry := range tests {
			// Where both lists have a name, the test part has pairs of its own with the same names.
			entry.Test = entry.Test || !trains[entry]
		}
	}
	return nil
}

// ownLists returns the lines of a folder's lists, and of those in a subfolder such as splits, by the lists' names.
// A file such as splits.json has a list under each key.
func ownLists(folder string) (map[string][]string, error) {
	entries, _ := os.ReadDir(folder) // an archive or a list has none
	var paths []string
	for _, entry := range entries {
		if !entry.IsDir() {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		} else if splitsName.MatchString(entry.Name()) {
			within, _ := os.ReadDir(filepath.Join(folder, entry.Name()))
			for _, file := range slices.DeleteFunc(within, os.DirEntry.IsDir) {
				paths = append(paths, filepath.Join(folder, entry.Name(), file.Name()))
			}
		}
	}
	lists := map[string][]string{}
	for _, path := range paths {
		name := filepath.Base(path)
		named, isJSON := tree.TrainingName.MatchString(name) || tree.TestName.MatchString(name), strings.EqualFold(filepath.Ext(name), ".json")
		if strings.HasPrefix(name, ".") || !listExtension.MatchString(name) || isJSON && !splitsName.MatchString(name) || !isJSON && !named {
			continue
		}
		text, err := fileio.ReadText(path)
		if err != nil {
			return nil, imagefile.Named(path, err)
		}
		if isJSON {
			var own map[string][]string
			_ = json.Unmarshal([]byte(text), &own) // it skips the values that are no lists of names
			maps.Copy(lists, own)
			continue
		}
		for _, line := range fileio.Lines(text) {
			lists[name] = append(lists[name], line.Text)
		}
	}
	return lists, nil
}

// inLists returns the pairs in the lists whose names match. Such a list may also have pairs that were never unpacked.
func (x index) inLists(lists map[string][]string, name *regexp.Regexp) map[*dataset.Entry]bool {
	named := map[*dataset.Entry]bool{}
	for own, lines := range lists {
		for i := 0; i < len(lines) && name.MatchString(own); i++ {
			entries, _ := x.ofLine(fileio.Line{Text: lines[i]})
			for _, entry := range entries {
				named[entry] = true
			}
		}
	}
	return named
}
