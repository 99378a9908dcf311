// Package surveys reads every pair of a set before any long work: to name a bad file, to test the truth against the images, and to find copies.
package surveys

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/parallel"
	"github.com/liftcrf/liftcrf/internal/probes"
	"github.com/liftcrf/liftcrf/memory"
)

// A Survey is what reading every pair of a set shows.
type Survey struct {
	Pairs    []Summary // those that could be read, in the set's order
	Errors   []error   // one for each of the others, naming the file
	Warnings []string  // the set's own, and one for each kind of doubt about its pairs; a set without truth is no doubt

	Pixels, Labelled int64   // all pixels, and those with truth
	Least, Greatest  float32 // the range of the truth, without stray values far above the rest

	needing map[int]int64 // counts the truth by the number of labels that it needs
}

// A Summary describes one pair.
type Summary struct {
	Name            string
	Width, Height   int
	Fingerprint     string
	Labelled        int     // pixels with truth
	Least, Greatest float32 // the range of the truth

	TruthFingerprint string // identifies the truth by its values; empty if there is none

	sketch *sketch // of the left image
	marks  []mark  // likewise
	rows   uint64  // see [digest]
	mean   float64 // of the truth
}

// Take reads every pair once, on as many cores as [memory.Enforced] allows, and through the cache, which may be nil.
// If some cannot be read, the error names the first, and the survey is complete all the same. So it is if
// [dataset.Set.CheckTruth] refuses the truth. If ctx ends, there is no survey.
func Take(ctx context.Context, s *dataset.Set, cache *dataset.Cache) (*Survey, error) {
	return TakePart(ctx, s, s, cache)
}

// TakePart is [Take] for a split. Its truth is also compared with that of the pairs beside its own in the whole set.
func TakePart(ctx context.Context, s, whole *dataset.Set, cache *dataset.Cache) (*Survey, error) {
	chosen := chooseForProbes(s)
	findings, err := readAll(ctx, s, cache, func(i int, p *dataset.Pair, f *finding) {
		f.examine(p, chosen[i])
		if !s.CheckTruth && s.Entries[i].Frame() != "" { // a file that is trusted has no strays
			f.surface = f.Greatest
		}
		if s.Entries[i].Draw != nil { // a generator's truth is exact, however few corners match, and keeps to any labels
			f.doubts, f.needing = nil, nil
		}
	})
	if err != nil {
		return nil, err
	}
	survey := &Survey{needing: map[int]int64{}}
	for _, f := range findings {
		survey.add(f)
	}
	for i, f := range findings {
		if f.err == nil && f.Labelled == 0 && survey.Labelled > 0 {
			findings[i].doubts = append(findings[i].doubts, "there is no truth, so nothing to train on or to score")
		}
	}
	survey.dropStrays(findings)
	refused := checkTruth(ctx, s, whole, cache, findings)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	survey.Warnings = slices.Concat(s.Warnings, summarise(findings))
	return survey, cmp.Or(firstError(findings), refused)
}

// Visit reads every pair as [Take] does, and hands it to visit, which several goroutines call at once.
// It returns the warnings of the set and the notes of its pairs, and leaves their truth alone.
func Visit(ctx context.Context, s *dataset.Set, cache *dataset.Cache, visit func(i int, p *dataset.Pair)) (warnings []string, err error) {
	findings, err := readAll(ctx, s, cache, func(i int, p *dataset.Pair, _ *finding) { visit(i, p) })
	return slices.Concat(s.Warnings, summarise(findings)), cmp.Or(err, firstError(findings))
}

// readAll returns each pair's name, size and notes, and what examine adds to them. Its only error is that of ctx.
func readAll(ctx context.Context, s *dataset.Set, cache *dataset.Cache, examine func(int, *dataset.Pair, *finding)) ([]finding, error) {
	findings := make([]finding, len(s.Entries))
	readers := errgroup.Group{}
	readers.SetLimit(parallel.Workers())
	for i, entry := range s.Entries {
		readers.Go(func() error {
			if ctx.Err() != nil {
				return nil
			}
			p, err := cache.Read(entry)
			if findings[i].err = err; err == nil {
				findings[i] = finding{Summary: Summary{Name: p.Name, Width: p.Left.Width, Height: p.Left.Height}, doubts: slices.Clone(p.Notes)}
				examine(i, p, &findings[i])
			}
			return nil
		})
		if limit := memory.Enforced(); i == 0 && limit > 0 { // the first pair shows how many fit at once
			const bytesPerPixel = 128
			_ = readers.Wait() // findings hold the errors
			readers.SetLimit(min(max(int(limit)/(1+bytesPerPixel*findings[0].Width*findings[0].Height), 1), parallel.Workers()))
		}
	}
	_ = readers.Wait()
	return findings, ctx.Err()
}

func firstError(findings []finding) error {
	failed := slices.DeleteFunc(slices.Clone(findings), func(f finding) bool { return f.err == nil })
	switch len(failed) {
	case 0:
		return nil
	case 1:
		return failed[0].err
	}
	return fmt.Errorf("%w (%d pairs cannot be read; `liftcrf inspect` lists them)", failed[0].err, len(failed))
}

// Beyond returns the percentage of the truth that lies above the last label, labels-1.
func (s *Survey) Beyond(labels int) disparity.Figure {
	var beyond int64
	for needed, pixels := range s.needing {
		if needed > labels {
			beyond += pixels
		}
	}
	return disparity.Percent(beyond, s.Labelled)
}

// A finding is the survey of one pair.
type finding struct {
	Summary
	needing map[int]int64
	doubts  []string
	err     error

	surface float32 // the greatest truth that is no stray
	fit     float64
	doubt   error // the pair's
	grid    probes.Grid
}

func (f *finding) examine(p *dataset.Pair, probe bool) {
	f.doubt, f.Fingerprint = p.Doubt, p.Fingerprint()
	if p.Doubt != nil {
		f.doubts = append(f.doubts, p.Doubt.Error())
	}
	if p.Truth != nil {
		f.Least, f.Greatest, f.Labelled = p.Truth.Range()
		f.TruthFingerprint = TruthFingerprint(p.Truth)
		f.sketch, f.marks = newSketch(p.Left), marks(p.Left)
		f.rows, f.mean = digest(p.Truth, f.Labelled)
		if probe {
			f.grid = probed(p).Probe()
		}
		f.needing = countByLabels(p.Truth)
		if f.Labelled > 0 {
			f.surface, f.fit = f.reach(p), fit(p, f.Labelled)
		}
	}
}

func countByLabels(truth *disparity.Map) map[int]int64 {
	var usual [1024]int64 // far quicker than the map
	needing := map[int]int64{}
	for _, d := range truth.Pix {
		if !disparity.Known(d) {
			continue
		}
		if labels := labelsFor(d); labels < len(usual) {
			usual[labels]++
		} else {
			needing[labels]++
		}
	}
	for labels, pixels := range usual {
		if pixels > 0 {
			needing[labels] = pixels
		}
	}
	return needing
}

// labelsFor returns how many labels it takes to reach a disparity. No number reaches an absurd one. More labels
// do not help a negative one, which has a warning of its own.
func labelsFor(d float32) int {
	if d > math.MaxUint16 {
		return math.MaxInt
	}
	return int(math.Ceil(float64(max(d, 0)))) + 1
}

func (s *Survey) add(f finding) {
	if f.err != nil {
		s.Errors = append(s.Errors, f.err)
		return
	}
	if s.Labelled == 0 {
		s.Least, s.Greatest = f.Least, f.Greatest
	} else if f.Labelled > 0 {
		s.Least, s.Greatest = min(s.Least, f.Least), max(s.Greatest, f.Greatest)
	}
	s.Pairs = append(s.Pairs, f.Summary)
	s.Pixels += int64(f.Width * f.Height)
	s.Labelled += int64(f.Labelled)
	for labels, pixels := range f.needing {
		s.needing[labels] += pixels
	}
}

// summarise states each doubt once, after the first few pairs that raise it.
func summarise(findings []finding) []string {
	const shown = 3
	var doubts []string
	names := map[string][]string{}
	for _, f := range findings {
		for _, doubt := range f.doubts {
			if names[doubt] == nil {
				doubts = append(doubts, doubt)
			}
			names[doubt] = append(names[doubt], f.Name)
		}
	}
	for i, doubt := range doubts {
		names[doubt] = slices.Compact(names[doubt]) // a set may repeat an entry
		pairs := strings.Join(names[doubt][:min(shown, len(names[doubt]))], ", ")
		if more := len(names[doubt]) - shown; more > 0 {
			pairs += fmt.Sprintf(" and %d more", more)
		}
		doubts[i] = pairs + ": " + doubt
	}
	return doubts
}
