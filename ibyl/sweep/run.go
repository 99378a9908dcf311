package sweep

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/liftcrf/liftcrf/ibyl/scenes"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/usage"
)

// Settings describe a whole sweep.
type Settings struct {
	scenes.Fitting

	Fit    int // the pruners are fitted on so many of the first scenes, and measured on the others
	Rounds int // each solve is timed so often

	// Keep adds a control for each number, which keeps so many of each node's cheapest labels.
	Keep []int

	// OneSolver takes the base solver at every scale, as the poster does. Otherwise the pyramid is that of the level ground.
	OneSolver bool

	// Out, if not empty, is the folder for sweep.json and sweep.svg.
	Out string

	// Progress, if not nil, is told how many scenes are done, and whether the next are for fitting or for solving.
	Progress func(done int, doing string)
}

// Run is the command ibyl sweep.
func Run(ctx context.Context, list []scenes.Scene, s Settings) (*Sweep, error) {
	table, plots := filepath.Join(s.Out, "sweep.json"), filepath.Join(s.Out, "sweep.svg")
	if err := s.check(len(list)); err != nil {
		return nil, err
	}
	if s.Out != "" {
		if err := (fileio.Plan{Reads: scenes.Files(list), Writes: []string{table, plots}, Folders: []string{s.Out}}).Check(); err != nil {
			return nil, err
		}
		if err := os.MkdirAll(s.Out, 0o777); err != nil {
			return nil, err
		}
	}
	result, err := s.measure(ctx, list)
	if err != nil || s.Out == "" {
		return result, err
	}
	text, err := json.MarshalIndent(result, "", "  ")
	if err != nil {
		return nil, err
	}
	return result, errors.Join(fileio.WriteBytes(table, text), fileio.Write(plots, result.writeSVG))
}

func (s Settings) check(scenes int) error {
	if slices.Min(append([]int{s.Fit, s.Rounds}, s.Keep...)) < 1 {
		return usage.Errorf("`fit`, `rounds` and `keep` must be at least 1")
	}
	if scenes <= s.Fit {
		return usage.Errorf("give at least %d scenes: the pruners are measured on scenes that they were not fitted on", s.Fit+1)
	}
	return s.Check()
}

func (s Settings) measure(ctx context.Context, list []scenes.Scene) (*Sweep, error) {
	if s.Progress == nil {
		s.Progress = func(int, string) {}
	}
	s.Progress(0, "fitting")
	fitted, err := scenes.Fit(ctx, list[:s.Fit], s.Fitting, "")
	if err != nil {
		return nil, err
	}
	result := newSweep(fitted.Base, s.OneSolver, fitted.Pruners, s.Keep)
	result.Warnings = fitted.Warnings
	for k, scene := range list[s.Fit:] {
		s.Progress(s.Fit+k, "solving")
		m, err := scene.Read(ctx)
		if err != nil {
			return nil, err
		}
		if err := fitted.Pruners[0].Suits(m); err != nil {
			result.Warnings = append(result.Warnings, fmt.Sprintf("%s: %v", scene.Name, err))
		}
		if err := result.measure(ctx, scene.Name, m, s.Rounds); err != nil {
			return nil, err
		}
	}
	return result, nil
}
