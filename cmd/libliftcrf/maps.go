//go:build capi

package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/interpret"
)

// asMap rewrites a message about an estimate's file, since a map that is read here may as well be truth.
var asMap = strings.NewReplacer("`pred_", "`", "the estimate", "the map")

// A mapError has such a message.
type mapError struct{ error }

func (e mapError) Error() string { return asMap.Replace(e.error.Error()) }
func (e mapError) Unwrap() error { return e.error }

func (a *answer) readMap(path, lines string) error {
	var given struct {
		Scale float64
		Holes disparity.Holes
	}
	if err := apply(lines, &given); err != nil {
		return err
	}
	m, warnings, err := interpret.EstimateFile(path, given.Scale, given.Holes, nil)
	if err != nil {
		return mapError{err}
	}
	for _, warning := range warnings {
		a.warn(path + ": " + asMap.Replace(warning))
	}
	a.addMap("map", m)
	return nil
}

// addMap leaves out a map that is nil.
func (a *answer) addMap(name string, m *disparity.Map) {
	if m != nil {
		a.singles(name, m.Pix, m.Height, m.Width)
	}
}

func (a *answer) writeMap(path string, m *disparity.Map) error {
	if share := m.BeyondPNG(); share > 0 && strings.EqualFold(filepath.Ext(path), ".png") {
		a.warn(fmt.Sprintf("%s: %v%% of the disparities are negative or 256 or more, and a PNG file marks them as unknown; write .pfm or .npy", path, share))
	}
	return disparity.WriteFile(path, m)
}

func (a *answer) score(estimate, truth *disparity.Map, lines string) error {
	var given struct {
		PredScale  float64         `toml:"pred_scale"`
		PredHoles  disparity.Holes `toml:"pred_holes"`
		TruthScale float64         `toml:"truth_scale"`
		TruthHoles disparity.Holes `toml:"truth_holes"`
	}
	if err := apply(lines, &given); err != nil {
		return err
	}
	warnings, err := interpret.Maps(estimate, truth,
		disparity.Encoding{FloatScale: given.PredScale, Holes: given.PredHoles}, disparity.Encoding{FloatScale: given.TruthScale, Holes: given.TruthHoles})
	if err != nil {
		return err
	}
	s, err := disparity.Compare(estimate, truth)
	a.warn(warnings...)
	a.number("pixels", float64(s.Pixels))
	for threshold := 1; threshold <= 5; threshold++ {
		a.number(fmt.Sprint("bad", threshold), float64(s.Bad(threshold)))
	}
	a.number("d1", float64(s.D1()))
	a.number("epe", float64(s.MeanError()))
	a.number("density", float64(s.Density()))
	return err
}
