package run

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/internal/fields"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// SolvesItself reports whether the network solves a level's CRFs within its own graph, as a cascade does, and so calls no solver.
func (s Settings) SolvesItself(level string) bool {
	if level == schedules.CrossEntropy {
		return s.hasOwnCRFs()
	}
	named := func(name string) bool { return strings.EqualFold(name, level) }
	custom := slices.ContainsFunc(slices.Collect(maps.Keys(s.Custom)), named)
	return s.Objective == nil && !custom && slices.ContainsFunc(s.ownLevels(), named)
}

// ownLevels returns the [kind.Traits.Levels] of the network.
func (s Settings) ownLevels() []string {
	network, _ := s.ChosenNetwork() // Check reports the error
	if design, ok := network.(kind.Design); ok {
		return design.Kind().Traits().Levels
	}
	return nil
}

// hasOwnCRFs reports whether the network is one that solves some levels itself.
func (s Settings) hasOwnCRFs() bool { return len(s.ownLevels()) > 0 }

// idleKeys returns those settings of the solvers that no phase reads, if the network solves its own CRFs.
func (s Settings) idleKeys() []string {
	if !s.hasOwnCRFs() {
		return nil
	}
	idle := map[string]bool{"solver": true, "iterations": true, "pruning.lambda": true, "pruning.refit": true}
	for _, phase := range s.Schedule {
		if s.SolvesItself(phase.Level) {
			continue
		}
		idle["iterations"] = false
		if phase.Solver == "" {
			idle["solver"] = false
		}
		if phase.Level == "ground" {
			idle["pruning.lambda"], idle["pruning.refit"] = false, false
		}
	}
	return slices.DeleteFunc(fields.Keys[stereo.Config](), func(key string) bool { return !idle[key] })
}

// WithSchedule returns the settings of a run through another schedule. Those of the solvers that it does not read become the preset's.
func (s Settings) WithSchedule(schedule schedules.Schedule) Settings {
	s.Schedule, s.Extensions, s.origin.given = schedule, nil, nil
	if preset, err := stereo.Preset(s.Preset); err == nil { // Check reports the error
		_ = fields.Copy(&s.Config, preset, s.idleKeys()) // the keys exist
	}
	return s
}

// checkSolvers refuses a setting of the solvers that would have no effect.
func (s Settings) checkSolvers() error {
	const cause = "has no effect, since this network solves its own CRFs: leave it out, or choose a preset such as pyramid"
	for _, phase := range s.Schedule {
		if phase.Solver != "" && s.SolvesItself(phase.Level) {
			return fmt.Errorf("the solver of the phase %v %s", schedules.Schedule{phase}, cause)
		}
	}
	s.Extensions = nil
	idle, plain := s.idleKeys(), fields.Of(s.WithSchedule(s.Schedule).Config)
	for k, f := range fields.Of(s.Config) {
		if f != plain[k] || slices.Contains(idle, f.Path()) && slices.Contains(s.origin.given, f.Path()) {
			return fmt.Errorf("`%s` %s", f.Path(), cause)
		}
	}
	return nil
}
