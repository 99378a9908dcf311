package surveys

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/probes"
	"github.com/liftcrf/liftcrf/internal/raster"
)

// This file chooses the pairs to probe, and refuses truth that their probes contradict.

const pairsProbed = 8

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
		if findings[i].grid != nil || findings[i].fit >= 0.75*findings[order[len(order)/2]].fit {
			continue
		}
		p, err := cache.Read(s.Entries[i])
		if err != nil {
			return err
		}
		findings[i].grid = probed(p).Probe()
	}
	return nil
}

// probed returns a pair as the probes take it.
func probed(p *dataset.Pair) probes.Pair {
	p = p.Unshifted()
	return probes.Pair{Left: (*raster.Image)(p.Left), Right: (*raster.Image)(p.Right), Truth: p.Truth, Rig: p.Rig}
}

// neighbours returns the truth of the pairs before and after one, since its file may have been given their number.
func neighbours(entry *dataset.Entry, whole *dataset.Set, cache *dataset.Cache) (rivals []probes.Grid) {
	i := slices.Index(whole.Entries, entry)
	for _, other := range whole.Entries[max(i-1, 0):min(i+2, len(whole.Entries))] {
		if other == entry {
			continue
		}
		if pair, err := cache.Read(other); err == nil && pair.Truth != nil { // one that is in use has its own finding
			rivals = append(rivals, probed(pair).Unmatched())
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
	var all []probes.Grid
	folders := map[string][]probes.Grid{}
	for i, f := range findings {
		if folder := filepath.Dir(s.Entries[i].Frame()); f.grid != nil {
			all, folders[folder] = append(all, f.grid), append(folders[folder], f.grid)
		}
	}
	var faulty []string
	var firstFault string
	for i, f := range findings {
		entry, rivals := s.Entries[i], all
		if f.doubt != nil {
			return fmt.Errorf("%s: %w", cmp.Or(entry.Frame(), f.Name), f.doubt)
		}
		if f.grid.LeavesRoom() && ctx.Err() == nil {
			rivals = slices.Concat(all, neighbours(entry, whole, cache))
		}
		if fault := f.grid.Fault(rivals); fault != "" {
			faulty, firstFault = append(faulty, entry.Frame()), cmp.Or(firstFault, fault)
		}
	}
	if faulty != nil {
		return refusal(fileio.ListNames(faulty), firstFault)
	}
	for _, folder := range slices.Sorted(maps.Keys(folders)) {
		if fault := probes.CommonFault(folders[folder]...); fault != "" {
			return refusal(folder, fault)
		}
	}
	return nil
}

func refusal(path, fault string) error {
	return fmt.Errorf("%s: %s. `trust_truth` uses it as it stands", path, fault)
}
