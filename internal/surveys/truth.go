package surveys

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/internal/fileio"
)

// This file chooses the pairs to probe, and refuses truth that their probes contradict.

// chooseForProbes spreads the probed pairs evenly, and adds the first of each of the first few folders of truth,
// so that a small set beside a large one is not missed.
func chooseForProbes(s *dataset.Set) []bool {
	chosen, folders := make([]bool, len(s.Entries)), map[string]bool{}
	step := (len(chosen) + pairsProbed - 1) / pairsProbed
	for i, entry := range s.Entries {
		if s.CheckTruth && entry.Frame() != "" {
			folder := filepath.Dir(entry.Frame())
			chosen[i] = i%step == 0 || !folders[folder] && len(folders) < pairsProbed/2
			folders[folder] = true
		}
	}
	return chosen
}

// probeSuspects also probes the few pairs whose [fit] is worst, if it is well under the usual one. So one wrong file among many is found.
func probeSuspects(s *dataset.Set, cache *dataset.Cache, findings []finding) error {
	var order []int
	for i, f := range findings {
		if s.Entries[i].Frame() != "" && f.Labelled > 0 {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(findings[a].fit, findings[b].fit) })
	for _, i := range order[:min(pairsProbed/2, len(order))] {
		if findings[i].probes.truth != nil || findings[i].fit >= 0.75*findings[order[len(order)/2]].fit {
			continue
		}
		p, err := cache.Read(s.Entries[i])
		if err != nil {
			return err
		}
		findings[i].probes = newProbes(p, true)
	}
	return nil
}

// neighbours returns the truth of the pairs before and after one, since its file may have been given their number.
// It reads none if the pair's own truth leaves too few matches for another to explain.
func (p probes) neighbours(entry *dataset.Entry, whole *dataset.Set, cache *dataset.Cache) (rivals []probes) {
	i := slices.Index(whole.Entries, entry)
	if _, sure, agreeing := p.count(); sure < enoughProbes || agreeing > 0.95*sure {
		return nil
	}
	for _, other := range whole.Entries[max(i-1, 0):min(i+2, len(whole.Entries))] {
		if other == entry {
			continue
		}
		if pair, err := cache.Read(other); err == nil && pair.Truth != nil { // one that is in use has its own finding
			rivals = append(rivals, newProbes(pair, false))
		}
	}
	return rivals
}

// checkTruth returns the error of [dataset.Set.CheckTruth] for a part of a set.
func checkTruth(ctx context.Context, s, whole *dataset.Set, cache *dataset.Cache, findings []finding) error {
	if !s.CheckTruth {
		return nil
	}
	if err := probeSuspects(s, cache, findings); err != nil {
		return err
	}
	var probed []probes
	for _, f := range findings {
		if f.probes.truth != nil {
			probed = append(probed, f.probes)
		}
	}
	var faulty []string
	var firstFault string
	for i, f := range findings {
		entry := s.Entries[i]
		if f.doubt != nil {
			return fmt.Errorf("%s: %w", cmp.Or(entry.Frame(), f.Name), f.doubt)
		}
		if f.probes.truth == nil || ctx.Err() != nil {
			continue
		}
		if f.probes.upsideDown() {
			return fmt.Errorf("%s: the truth fits the images far better upside down; flip it, as a PFM file's rows go upwards. `trust_truth` uses it as it stands", entry.Frame())
		}
		if factor := f.probes.wrongScale(); factor != 0 {
			return scaleError(entry.Frame(), factor)
		}
		if fault := f.probes.fault(slices.Concat(probed, f.probes.neighbours(entry, whole, cache))); fault != "" {
			faulty, firstFault = append(faulty, entry.Frame()), cmp.Or(firstFault, fault)
		}
	}
	if faulty == nil {
		return checkFolders(s, findings)
	}
	return fmt.Errorf("%s: %s. `trust_truth` uses it as it stands", fileio.ListNames(faulty), firstFault)
}

func scaleError(path string, factor float32) error {
	return fmt.Errorf("%s: the images show %.3g times the disparities of the truth; %s. `trust_truth` uses it as it stands", path, factor, checkScale)
}
