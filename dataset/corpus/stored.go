package corpus

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/internal/tree"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/imagefile"
)

// splitAsStored is the split of [Settings.Stored], which knows pairs by their names alone. Checkpoints hold its fingerprint, so it cannot change.
func (c *Corpus) splitAsStored() error {
	for _, set := range c.Sets {
		if strings.HasPrefix(set.Layout, tree.Folders) {
			keepOutermost(set)
		}
	}
	all := c.All()
	trains, err := storedList(c.settings.TrainList, all)
	if err != nil {
		return err
	}
	validates, err := storedList(c.settings.ValList, all)
	if err != nil {
		return err
	}
	if strings.EqualFold(c.settings.Val, "none") {
		validates = map[*dataset.Entry]bool{}
	} else if trains == nil && validates == nil {
		validates = map[*dataset.Entry]bool{}
		for _, set := range c.Sets {
			var named dataset.Set
			original := map[*dataset.Entry]*dataset.Entry{}
			for _, entry := range set.Entries {
				bare := &dataset.Entry{Name: entry.Name}
				named.Entries, original[bare] = append(named.Entries, bare), entry
			}
			_, validation := named.Split()
			for _, bare := range validation.Entries {
				validates[original[bare]] = true
			}
		}
	}
	c.Training.Entries = all.Filter(func(e *dataset.Entry) bool { return trains[e] || trains == nil && !validates[e] }).Entries
	c.Validation.Entries = all.Filter(func(e *dataset.Entry) bool { return validates[e] || validates == nil && !trains[e] }).Entries
	return nil
}

// keepOutermost drops the pairs that lie in deeper subfolders than others.
func keepOutermost(set *dataset.Set) {
	depth := func(e *dataset.Entry) int { return strings.Count(e.Name, "/") }
	least := depth(slices.MinFunc(set.Entries, func(a, b *dataset.Entry) int { return depth(a) - depth(b) }))
	set.Entries = slices.DeleteFunc(set.Entries, func(e *dataset.Entry) bool { return depth(e) > least })
}

// storedList takes every pair whose name fits a line, whichever set it is in.
func storedList(file string, all *dataset.Set) (map[*dataset.Entry]bool, error) {
	if file == "" {
		return nil, nil
	}
	text, err := fileio.ReadText(file)
	if err != nil {
		return nil, imagefile.Named(file, err)
	}
	byName, named := map[string][]*dataset.Entry{}, map[*dataset.Entry]bool{}
	for _, entry := range all.Entries {
		byName[strings.ToLower(entry.Name)] = append(byName[strings.ToLower(entry.Name)], entry)
	}
	for _, line := range fileio.Lines(strings.ToLower(text)) {
		base := path.Base(line.Text)
		spellings := []string{line.Text, stem(line.Text), base, stem(base), base + "_10"}
		k := slices.IndexFunc(spellings, func(spelling string) bool { return byName[spelling] != nil })
		if k < 0 {
			return nil, fmt.Errorf("%s: line %d: the data has no pair %q", file, line.Number, line.Text)
		}
		for _, entry := range byName[spellings[k]] {
			named[entry] = true
		}
	}
	return named, nil
}
