package dataset

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/imagefile"
)

// Split takes the pairs whose number is divisible by 5 for validation, and the others for training.
// A pair's number is the first one in its name. Unless every pair has its own, positions count instead, from 0.
func (s *Set) Split() (training, validation *Set) {
	numbers := s.numbers()
	return s.filter(func(i int) bool { return numbers[i]%5 != 0 }), s.filter(func(i int) bool { return numbers[i]%5 == 0 })
}

var digits = regexp.MustCompile(`[0-9]+`)

func (s *Set) numbers() []int {
	numbers, positions, seen := make([]int, len(s.Entries)), make([]int, len(s.Entries)), map[int]bool{}
	for i, entry := range s.Entries {
		positions[i] = i
		if number, err := strconv.Atoi(digits.FindString(entry.Name)); err == nil {
			numbers[i], seen[number] = number, true
		}
	}
	if len(seen) < len(s.Entries) {
		return positions
	}
	return numbers
}

// SplitBy splits the set by lists of names. A nil list stands for all the pairs that the other leaves, and with
// two nil lists SplitBy is [Set.Split]. Names match in any letter case, with or without a file's folder and
// extension or KITTI's "_10". One that matches no pair, or stands in both lists, is an error.
func (s *Set) SplitBy(trainingNames, validationNames []string) (training, validation *Set, err error) {
	if trainingNames == nil && validationNames == nil {
		training, validation = s.Split()
		return training, validation, nil
	}
	trains, err := s.mark(trainingNames)
	if err != nil {
		return nil, nil, err
	}
	validates, err := s.mark(validationNames)
	if err != nil {
		return nil, nil, err
	}
	for i, entry := range s.Entries {
		if trains[i] && validates[i] {
			return nil, nil, fmt.Errorf("%s is listed for both training and validation; take it out of one list", entry.Name)
		}
	}
	training = s.filter(func(i int) bool { return trains[i] || trainingNames == nil && !validates[i] })
	validation = s.filter(func(i int) bool { return validates[i] || validationNames == nil && !trains[i] })
	return training, validation, nil
}

// mark says, for each entry, whether it is named.
func (s *Set) mark(names []string) ([]bool, error) {
	positions := map[string][]int{} // a name may repeat where sets were joined
	for i, entry := range s.Entries {
		key := strings.ToLower(entry.Name)
		positions[key] = append(positions[key], i)
	}
	marked := make([]bool, len(s.Entries))
	for _, name := range names {
		full := strings.ToLower(strings.ReplaceAll(name, `\`, "/"))
		base := path.Base(full)
		stem := func(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }
		spellings := []string{full, stem(full), base, stem(base), base + "_10"}
		k := slices.IndexFunc(spellings, func(spelling string) bool { return positions[spelling] != nil })
		if k < 0 {
			example := ""
			if len(s.Entries) > 0 {
				example = ", such as " + s.Entries[0].Name
			}
			return nil, fmt.Errorf("%s has no pair %q; list one name a line%s", s.Path, name, example)
		}
		for _, i := range positions[spellings[k]] {
			marked[i] = true
		}
	}
	return marked, nil
}

func (s *Set) filter(keep func(i int) bool) *Set {
	part := *s
	part.Entries = nil
	for i, entry := range s.Entries {
		if keep(i) {
			part.Entries = append(part.Entries, entry)
		}
	}
	return &part
}

// ReadNames reads a list for [Set.SplitBy]: one name a line, leaving out blank lines and those that start with #.
// An empty path gives nil.
func ReadNames(path string) ([]string, error) {
	if path == "" {
		return nil, nil
	}
	text, err := fileio.ReadText(path)
	if err != nil {
		return nil, imagefile.Named(path, err)
	}
	var names []string
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if name := strings.TrimSpace(line); name != "" && name[0] != '#' {
			names = append(names, name)
		}
	}
	if names == nil {
		return nil, fmt.Errorf("%s names no pair", path)
	}
	return names, nil
}
