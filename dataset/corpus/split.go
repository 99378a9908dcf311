package corpus

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/surveys"
)

// split gives each split the pairs of its list. One without a list takes what the other leaves, but for the test part.
func (c *Corpus) split() error {
	all := c.All()
	trains, err := c.listed(c.settings.TrainList)
	if err != nil {
		return err
	}
	validates, err := c.listed(c.settings.ValList)
	if err != nil {
		return err
	}
	if trains == nil {
		if err := c.markListedTests(); err != nil {
			return err
		}
	}
	switch {
	case strings.EqualFold(c.settings.Val, "none"):
		validates = map[*dataset.Entry]bool{}
	case trains == nil && validates == nil:
		validates = map[*dataset.Entry]bool{}
		onlyTests := !slices.ContainsFunc(all.Entries, func(e *dataset.Entry) bool { return !e.Test })
		for _, set := range c.Sets {
			_, validation := set.Split()
			for _, entry := range validation.Entries {
				validates[entry] = onlyTests || !entry.Test
			}
		}
	}
	var tests []*dataset.Entry
	for _, e := range all.Entries {
		switch {
		case trains[e] && validates[e]:
			return fmt.Errorf("%s is listed for both training and validation; take it out of one list", e.Name)
		case trains[e]:
			c.Training.Entries = append(c.Training.Entries, e)
		case validates[e]:
			c.Validation.Entries = append(c.Validation.Entries, e)
		case trains != nil && validates != nil: // the lists leave it out
		case e.Test:
			tests = append(tests, e)
		case trains == nil:
			c.Training.Entries = append(c.Training.Entries, e)
		default:
			c.Validation.Entries = append(c.Validation.Entries, e)
		}
	}
	c.report(tests, "the data set's own test part is not for training, unless `train_list` names it")
	return c.separate(passes, "another pass or exposure of")
}

// passes returns the pairs of a set whose frames are in another.
func passes(set, other *dataset.Set) []*dataset.Entry {
	there := map[string]bool{}
	for _, e := range other.Entries {
		there[e.Frame()] = e.Frame() != ""
	}
	return set.Filter(func(e *dataset.Entry) bool { return there[e.Frame()] }).Entries
}

// Survey is [surveys.Take] for both splits. Copies show only once they are read, so it also
// takes pairs that resemble each other out of one of the splits.
func (c *Corpus) Survey(ctx context.Context, cache *dataset.Cache) (training, validation *surveys.Survey, err error) {
	if len(c.Training.Entries) == 0 {
		reasons := append([]string{"no pair is left to train on; `val = none` keeps none for validation"}, c.Training.Warnings...)
		return nil, nil, errors.New(strings.Join(reasons, "; "))
	}
	if training, err = surveys.TakePart(ctx, &c.Training, c.All(), cache); err != nil {
		return nil, nil, err
	}
	if validation, err = surveys.TakePart(ctx, &c.Validation, c.All(), cache); err != nil || c.settings.Stored {
		return training, validation, err
	}
	fingerprints, pairs := map[*dataset.Entry]string{}, slices.Concat(training.Pairs, validation.Pairs)
	for i, entry := range slices.Concat(c.Training.Entries, c.Validation.Entries) {
		fingerprints[entry] = pairs[i].Fingerprint
	}
	summaries := map[*dataset.Set][]surveys.Summary{&c.Training: training.Pairs, &c.Validation: validation.Pairs}
	copies := func(set, other *dataset.Set) (entries []*dataset.Entry) {
		for i, isCopy := range surveys.Copies(summaries[set], summaries[other]) {
			if isCopy {
				entries = append(entries, set.Entries[i])
			}
		}
		return entries
	}
	reported := len(c.Training.Warnings)
	if err := c.separate(copies, "a copy of"); err != nil {
		return nil, nil, err
	}
	training.Warnings = append(training.Warnings, c.Training.Warnings[reported:]...)
	narrow(training, &c.Training, fingerprints)
	narrow(validation, &c.Validation, fingerprints)
	return training, validation, nil
}

// narrow takes out of a survey the pairs that have left its set.
func narrow(survey *surveys.Survey, set *dataset.Set, fingerprints map[*dataset.Entry]string) {
	stays := map[string]bool{}
	for _, entry := range set.Entries {
		stays[fingerprints[entry]] = true
	}
	survey.Pairs = slices.DeleteFunc(survey.Pairs, func(p surveys.Summary) bool { return !stays[p.Fingerprint] })
	survey.Pixels, survey.Labelled = 0, 0
	for _, p := range survey.Pairs {
		survey.Pixels += int64(p.Width * p.Height)
		survey.Labelled += int64(p.Labelled)
	}
}

// separate takes out of one split the pairs that it shares with the other.
// Training gives way, so that a score is on the same pairs whatever was trained on, unless it has a list or would have no pair left.
func (c *Corpus) separate(shared func(set, other *dataset.Set) []*dataset.Entry, relation string) error {
	from, other, otherName := &c.Training, &c.Validation, "validation"
	twins := shared(from, other)
	if twins == nil {
		return nil
	}
	if c.settings.TrainList != "" || len(twins) == len(from.Entries) {
		if c.settings.ValList != "" {
			return fmt.Errorf("the training pair %s is %s a pair in %s; take one of them out", twins[0].Name, relation, c.settings.ValList)
		}
		from, other, otherName = other, from, "training"
		twins = shared(from, other)
	}
	leaves := map[*dataset.Entry]bool{}
	for _, e := range twins {
		leaves[e] = true
	}
	from.Entries = from.Filter(func(e *dataset.Entry) bool { return !leaves[e] }).Entries
	c.report(twins, fmt.Sprintf("each is %s a %s pair", relation, otherName))
	return nil
}

// report says why some pairs are in neither split.
func (c *Corpus) report(entries []*dataset.Entry, reason string) {
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	if names != nil {
		count := english.Plural(len(names), "pair is", "pairs are")
		c.Training.Warnings = append(c.Training.Warnings, fmt.Sprintf("%s left out (%s): %s", count, fileio.ListNames(names), reason))
	}
}
