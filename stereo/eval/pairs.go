package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/corpus"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/interpret"
	"github.com/liftcrf/liftcrf/internal/surveys"
	"github.com/liftcrf/liftcrf/internal/usage"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/internal/pipeline"
)

// An entry is a pair to be scored.
type entry struct {
	name, set string
	stem      string // of the files of its estimates
	read      func() (*dataset.Pair, error)

	beside []entry // the pairs before and after it, in any split
}

// withNeighbours returns pair i of some, which at returns.
func withNeighbours(i, count int, at func(i int) entry) entry {
	own := at(i)
	for _, k := range []int{i - 1, i + 1} {
		if k >= 0 && k < count {
			own.beside = append(own.beside, at(k))
		}
	}
	return own
}

// scoreData scores a split of the job's data sets.
func (e *evaluation) scoreData(ctx context.Context) (Results, error) {
	c, set, err := e.openSplit()
	if err != nil {
		return nil, err
	}
	defer c.Close()
	cache, limit := dataset.NewCache(256e6), e.limit()
	if limit > 0 {
		cache = nil
	}
	e.list(c, set, cache)
	if err := e.checkOutputs(append(c.Files(), searchedFolders(c)...)); err != nil {
		return nil, err
	}
	survey, err := surveys.TakePart(ctx, set, c.All(), cache) // so that a bad file is named before any long work
	if err != nil {
		return nil, err
	}
	for _, warning := range survey.Warnings {
		e.warn("%s", warning)
	}
	if survey.Labelled == 0 {
		e.warn("there is no truth, so nothing to score")
	}
	if err := e.leaveOutTrained(survey); err != nil {
		return nil, err
	}
	if err := e.checkEstimates(c, survey); err != nil {
		return nil, err
	}
	largest := 0
	for _, pair := range survey.Pairs {
		largest = max(largest, pair.Width*pair.Height)
	}
	for _, m := range e.methods {
		if err := m.prepare(e.Job, survey); err != nil {
			return nil, err
		}
	}
	e.overlap = pipeline.Fits(largest, limit)
	return e.score(ctx)
}

// searchedFolders returns those in which the pairs' files were found by their names.
func searchedFolders(c *corpus.Corpus) (folders []string) {
	for _, set := range c.Sets {
		if set.Layout == "list" || len(set.Entries) < 2 {
			continue
		}
		for _, entry := range set.Entries {
			for _, file := range entry.Files {
				folders = append(folders, filepath.Dir(file))
			}
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

// limit returns the most memory that the process may take, or 0.
func (e *evaluation) limit() (bytes int64) {
	for _, m := range e.methods {
		if m.Predictor != nil {
			bytes = cmp.Or(bytes, int64(m.Predictor.Limit()))
		}
	}
	return bytes
}

func (e *evaluation) openSplit() (*corpus.Corpus, *dataset.Set, error) {
	s := e.Data
	e.split, s.Parts = strings.ToLower(cmp.Or(e.Split, "val")), true
	if !slices.Contains([]string{"val", "train", "all"}, e.split) {
		return nil, nil, usage.Errorf("there is no split %q: choose val, train or all", e.split)
	}
	if e.split == "all" {
		if s.TrainList+s.ValList != "" {
			return nil, nil, usage.Errorf("`split = all` scores every pair: leave out `train_list` and `val_list`, or choose their split")
		}
		s.Val = "none"
	}
	c, err := corpus.Open(s)
	if err != nil {
		return nil, nil, err
	}
	if e.Split+s.TrainList+s.ValList == "" && !slices.ContainsFunc(c.All().Entries, func(pair *dataset.Entry) bool { return !pair.Test }) {
		e.split = "all" // a test part has none for training
	}
	set := map[string]*dataset.Set{"val": &c.Validation, "train": &c.Training, "all": c.All()}[e.split]
	if len(set.Entries) == 0 {
		return nil, nil, errors.Join(fmt.Errorf("the split %s has no pairs; try `split = all`", e.split), c.Close())
	}
	e.region = c.Region()
	return c, set, nil
}

// list notes the pairs of a split, with the data sets that they come from.
func (e *evaluation) list(c *corpus.Corpus, split *dataset.Set, cache *dataset.Cache) {
	origin := map[*dataset.Entry]string{}
	for _, set := range c.Sets {
		e.data = append(e.data, set.Path)
		for _, warning := range set.Warnings {
			e.warn("%s", warning)
		}
		maps.Copy(origin, origins(set))
	}
	all, places := c.All().Entries, map[*dataset.Entry]int{}
	for i, pair := range all {
		places[pair] = i
	}
	at := func(i int) entry {
		read := func() (*dataset.Pair, error) { return cache.Read(all[i]) }
		return entry{name: all[i].Name, set: origin[all[i]], stem: fileio.OutputName(all[i].Name), read: read}
	}
	for _, pair := range split.Entries {
		e.pairs = append(e.pairs, withNeighbours(places[pair], len(all), at))
	}
}

// origins names the data set of each pair. A list may mix several, which are the folders at which its paths part,
// unless those are so many that they hold single scenes.
func origins(set *dataset.Set) map[*dataset.Entry]string {
	const mostSets = 12
	whole, parted := map[*dataset.Entry]string{}, map[*dataset.Entry]string{}
	for _, pair := range set.Entries {
		whole[pair] = set.Path
	}
	if set.Layout != "list" {
		return whole
	}
	for depth := range strings.Count(filepath.ToSlash(set.Entries[0].Files[0]), "/") {
		names := map[string]bool{}
		for _, pair := range set.Entries {
			folders := strings.Split(filepath.ToSlash(filepath.Dir(pair.Files[0])), "/")
			parted[pair] = folders[min(depth, len(folders)-1)]
			names[parted[pair]] = true
		}
		if len(names) > min(mostSets, len(set.Entries)-1) {
			break
		} else if len(names) > 1 {
			return parted
		}
	}
	return whole
}

// checkEstimates refuses a missing file, and one that belongs to no pair of the data. It names those of other splits.
func (e *evaluation) checkEstimates(c *corpus.Corpus, survey *surveys.Survey) error {
	var all []string
	for _, pair := range c.All().Entries {
		all = append(all, fileio.OutputName(pair.Name))
	}
	for _, m := range e.methods {
		if m.files == nil {
			continue
		}
		for i, pair := range e.pairs {
			if _, err := m.files.find(pair.stem); err != nil && survey.Pairs[i].TruthFingerprint != "" {
				return fmt.Errorf("%w; see `split` for the pairs that are scored", err)
			}
		}
		if strays := m.files.except(all); len(strays) > 0 {
			return fmt.Errorf("%s: the data has no pair of that name; name each estimate like its pair, such as %s.png, and keep other files apart", fileio.ListNames(strays), all[0])
		}
		if others := m.files.except(e.stems()); len(others) > 0 {
			e.warn("%s: not scored, since the split %s leaves those pairs out; see `split`", fileio.ListNames(others), e.split)
		}
	}
	return nil
}

func (e *evaluation) stems() (stems []string) {
	for _, pair := range e.pairs {
		stems = append(stems, pair.stem)
	}
	return stems
}

// leaveOutTrained takes the pairs that any model has trained on out of a validation, and out of its survey.
func (e *evaluation) leaveOutTrained(survey *surveys.Survey) error {
	if e.split != "val" {
		return nil
	}
	pairs, summaries := e.pairs, survey.Pairs
	e.pairs, survey.Pairs = nil, nil
	for i, summary := range summaries {
		if slices.ContainsFunc(e.methods, func(m *method) bool { return slices.Contains(m.model().TrainedOn, summary.Fingerprint) }) {
			e.leftOut++
			continue
		}
		e.pairs, survey.Pairs = append(e.pairs, pairs[i]), append(survey.Pairs, summary)
	}
	if e.pairs == nil {
		return errors.New("a model has trained on each of the validation pairs: give other `data`, or `split = all` to score them all the same")
	}
	return nil
}

// prepare refuses pairs that are too large for the method's predictor, and counts those that its model knows.
func (m *method) prepare(j Job, survey *surveys.Survey) error {
	if m.Predictor == nil {
		return nil
	}
	for _, pair := range survey.Pairs {
		if err := m.Predictor.CheckSize(stereo.Size{Width: pair.Width, Height: pair.Height}); err != nil && pair.Labelled > 0 {
			return fmt.Errorf("%s: %w", pair.Name, err)
		}
	}
	labels := m.inference.Labels
	if beyond := survey.Beyond(labels); beyond > 0 && labels > 0 {
		j.warn("%v%% of the truth lies beyond the %d labels, and is scored like the rest; see `labels`", beyond, labels)
	}
	m.trainedOn, _ = corpus.Seen(survey, m.model().TrainedOn)
	m.chosenOn, _ = corpus.Seen(survey, m.model().ChosenOn)
	return nil
}

// scoreFiles scores estimates against the files of [Job.Truth]. A folder of estimates must have one for each truth.
func (e *evaluation) scoreFiles(ctx context.Context) (Results, error) {
	if e.Data.Region+e.Data.TrainList+e.Data.ValList != "" || e.Split != "" && !strings.EqualFold(e.Split, "all") {
		return nil, usage.Errorf("`region`, `split`, `train_list` and `val_list` go with `data`, and not with `truth`, whose files are all scored")
	}
	if e.Data.Capture != (dataset.Capture{}) {
		return nil, usage.Errorf("a calibration, hints and `min_disparity` go with `data`, and not with `truth`")
	}
	truths, err := listMaps(e.Truth)
	if err != nil {
		return nil, err
	}
	defer truths.report(e.Job)
	e.split, e.data = "all", []string{e.Truth}
	for _, m := range e.methods {
		if truths.lone() && len(m.files.all) == 1 { // two files need not share a name
			m.files.maps = map[string]string{fileio.NameKey(stem(e.Truth)): m.files.all[0]}
		}
	}
	first := e.methods[0].files
	at := func(i int) entry {
		return entry{set: e.Truth, stem: stem(truths.all[i]), read: e.truthReader(truths, truths.all[i])}
	}
	for i, path := range truths.all {
		if estimate, err := first.find(stem(path)); err == nil {
			pair := withNeighbours(i, len(truths.all), at)
			pair.name = filepath.Base(estimate)
			e.pairs = append(e.pairs, pair)
		}
	}
	if err := e.checkOutputs(append([]string{e.Truth}, truths.all...)); err != nil {
		return nil, err
	}
	for _, m := range e.methods {
		if err := e.checkPartners(m.files, truths); err != nil {
			return nil, err
		}
	}
	return e.score(ctx)
}

// checkPartners refuses an estimate that is not scored, and a folder that lacks one.
func (e *evaluation) checkPartners(estimates, truths *mapFiles) error {
	if strays := estimates.except(e.stems()); len(strays) > 0 {
		_, err := truths.find(stem(strays[0]))
		return fmt.Errorf("%s has no truth of the same name: %w", strays[0], cmp.Or(err, errors.New("give estimates of the same pairs")))
	}
	missing := truths.except(e.stems())
	if len(missing) == 0 || estimates.lone() {
		return nil
	}
	for _, path := range missing {
		if other := estimates.others[fileio.NameKey(stem(path))]; other != "" {
			return unreadFormat(other)
		}
	}
	return fmt.Errorf("only %d of the %d files in %s have an estimate, and there is none for %s: to score some pairs, give `data` with `split` or `val_list`",
		len(e.pairs), len(truths.all), e.Truth, fileio.ListNames(missing))
}

// truthReader returns the reader of a pair that has truth, and no images.
func (j Job) truthReader(truths *mapFiles, path string) func() (*dataset.Pair, error) {
	return func() (*dataset.Pair, error) {
		truth, warnings, err := interpret.TruthFile(path, j.Data.Options().TruthEncoding())
		if _, doubted := errors.AsType[interpret.Doubt](err); doubted && j.Data.TrustTruth {
			warnings, err = append(warnings, err.Error()), nil
		}
		truths.note(path, warnings)
		return &dataset.Pair{Truth: truth}, err
	}
}
