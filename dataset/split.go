package dataset

import (
	"regexp"
	"strconv"
)

// Split takes the frames whose number is divisible by 5 for validation, and the others for training. A frame's passes and
// exposures stay together. Its number is the first one in its first pair's name. Unless every frame has its own,
// positions count instead, from 0. Pairs of the data set's own test part are in neither split, unless there are no others:
// then every fifth can still be scored.
func (s *Set) Split() (training, validation *Set) {
	usable := s.Filter(func(e *Entry) bool { return !e.Test })
	if usable.Entries == nil {
		usable = s
	}
	numbers := usable.numbers()
	training = usable.Filter(func(e *Entry) bool { return numbers[e]%5 != 0 && !e.Test })
	validation = usable.Filter(func(e *Entry) bool { return numbers[e]%5 == 0 })
	return training, validation
}

var digits = regexp.MustCompile(`[0-9]+`)

func (s *Set) numbers() map[*Entry]int {
	numbers, positions := map[*Entry]int{}, map[*Entry]int{}
	firstOf, seen, frames := map[string]*Entry{}, map[int]bool{}, 0
	for _, entry := range s.Entries {
		if first := firstOf[entry.Frame()]; first != nil && entry.Frame() != "" {
			numbers[entry], positions[entry] = numbers[first], positions[first]
			continue
		}
		firstOf[entry.Frame()], positions[entry] = entry, frames
		frames++
		if number, err := strconv.Atoi(digits.FindString(entry.Name)); err == nil {
			numbers[entry], seen[number] = number, true
		}
	}
	if len(seen) < frames {
		return positions
	}
	return numbers
}

// Filter returns a copy of the set with only some of its pairs.
func (s *Set) Filter(keep func(*Entry) bool) *Set {
	part := *s
	part.Entries = nil
	for _, entry := range s.Entries {
		if keep(entry) {
			part.Entries = append(part.Entries, entry)
		}
	}
	return &part
}
