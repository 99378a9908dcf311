package corpus

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/internal/tree"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/imagefile"
)

var (
	listExtension  = regexp.MustCompile(`(?i)\.(txt|csv|tsv|lst|list)$`)
	keyedExtension = regexp.MustCompile(`(?i)\.(json|ya?ml)$`)
	tableExtension = regexp.MustCompile(`(?i)\.[ct]sv$`)
	partCell       = regexp.MustCompile(`^\pL+$`)
	splitsName     = regexp.MustCompile(`(?i)split|lists|^imagesets$|^filenames$`)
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
// A file such as splits.json has a list under each key, and a table has one for each part that it names.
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
		keyed, whole := keyedExtension.MatchString(name) && splitsName.MatchString(name), listExtension.MatchString(name) && namesAPart(name)
		table := tableExtension.MatchString(name) || listExtension.MatchString(name) && splitsName.MatchString(name)
		if strings.HasPrefix(name, ".") || !keyed && !whole && !table {
			continue
		}
		text, err := fileio.ReadText(path)
		switch {
		case err != nil && (keyed || whole): // a table may be of anything
			return nil, imagefile.Named(path, err)
		case keyed:
			var own map[string][]string
			_ = yaml.Unmarshal([]byte(strings.ReplaceAll(text, "\t", " ")), &own) // it skips the values that are no lists
			maps.Copy(lists, own)
		case whole:
			for _, line := range fileio.Lines(text) {
				lists[name] = append(lists[name], line.Text)
			}
		default:
			addRows(lists, text)
		}
	}
	return lists, nil
}

func namesAPart(name string) bool {
	return tree.TrainingName.MatchString(name) || tree.TestName.MatchString(name)
}

// addRows adds those of a table whose first or last column names each row's part. The first other column names the pair.
func addRows(lists map[string][]string, table string) {
	numbered := strings.HasPrefix(table, ",") // as pandas writes it
	for _, line := range slices.DeleteFunc(fileio.Lines(table), func(l fileio.Line) bool { return !namesAPart(l.Text) }) {
		for _, cells := range line.Readings() {
			if numbered {
				cells = cells[1:]
			}
			if len(cells) < 2 {
				continue
			}
			for part, pair := range map[string]string{cells[0]: cells[1], cells[len(cells)-1]: cells[0]} {
				if partCell.MatchString(part) {
					lists[part] = append(lists[part], pair)
				}
			}
		}
	}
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
