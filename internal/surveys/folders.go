package surveys

import (
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
)

// This file finds truth that is only a little off. So is that of some sound pairs, and the fault must show in all the probed pairs of a folder.

const enoughPairs = 3

func checkFolders(s *dataset.Set, findings []finding) error {
	folders := map[string][]probes{}
	for i, f := range findings {
		if _, sure, _ := f.probes.count(); sure >= enoughProbes {
			folder := filepath.Dir(s.Entries[i].Frame())
			folders[folder] = append(folders[folder], f.probes)
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(folders)) {
		if rows := commonShift(folders[folder]); rows != 0 {
			return fmt.Errorf("%s: the truth fits the images far better about %d rows off; crop both alike. `trust_truth` uses it as it stands", folder, max(rows, -rows))
		}
		if factor := commonFactor(folders[folder]); factor != 0 {
			return scaleError(folder, factor)
		}
	}
	return nil
}

// commonFactor returns the multiple of their truth that the pairs' images show, as with a wrong baseline, or else 0.
func commonFactor(pairs []probes) float32 {
	const (
		near  = 16   // the disparity from which whole pixels are exact enough
		sound = 1.03 // KITTI 2015's truth is up to 2% off
	)
	var factors []float32
	for _, p := range pairs {
		if factor := p.factor(near); factor != 0 {
			factors = append(factors, factor)
		}
	}
	if slices.Sort(factors); len(factors) < enoughPairs || max(factors[0], 1/factors[len(factors)-1]) <= sound {
		return 0
	}
	return factors[len(factors)/2]
}

var triedRows = [...]int{-16, -12, -9, -7, -5, 5, 7, 9, 12, 16}

// shifts count, for each of [triedRows], the sure matches that have truth both at their own place and so far below it.
type shifts [len(triedRows)]struct{ all, fitOwn, fitShifted int }

func (s *shifts) add(truth *disparity.Map, x, y int, matched float32) {
	fits := func(d float32) int {
		if math.Abs(float64(matched-d)) <= 1 {
			return 1
		}
		return 0
	}
	for k, rows := range triedRows {
		if y+rows < 1 || y+rows >= truth.Height-1 {
			continue
		}
		if own, shifted := truthNear(truth, x, y), truthNear(truth, x, y+rows); disparity.Known(own - shifted) {
			s[k].all++
			s[k].fitOwn += fits(own)
			s[k].fitShifted += fits(shifted)
		}
	}
}

// commonShift returns the rows by which a shifted truth fits each pair better and all of them far better, or else 0. Only slopes, such as the ground, show it.
func commonShift(pairs []probes) (rows int) {
	best := 0.7 // of the matches
	for k := 0; k < len(triedRows) && len(pairs) >= enoughPairs; k++ {
		var all, own, shifted float64
		for _, p := range pairs {
			all, own, shifted = all+float64(p.shifts[k].all), own+float64(p.shifts[k].fitOwn), shifted+float64(p.shifts[k].fitShifted)
		}
		worse := slices.ContainsFunc(pairs, func(p probes) bool { return p.shifts[k].fitShifted < p.shifts[k].fitOwn })
		if !worse && shifted > 1.25*own && shifted > best*all {
			rows, best = triedRows[k], shifted/all
		}
	}
	return rows
}
