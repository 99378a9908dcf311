package run

import (
	"fmt"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/internal/fields"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// SolvesItself reports whether the network solves a level's CRFs within its own graph, as a cascade does, and so calls no solver.
func (s Settings) SolvesItself(level string) bool {
	network, _ := s.ChosenNetwork() // Check reports the error
	design, ok := network.(kind.Design)
	if !ok || design.Kind().Traits().Inference.Solver != "" {
		return false
	}
	if level == schedules.CrossEntropy {
		return true
	}
	for name := range s.Custom {
		if strings.EqualFold(name, level) {
			return false
		}
	}
	untrained, err := nn.NewNetwork(design, 0)
	if err != nil || s.Objective != nil {
		return false
	}
	inference := design.Kind().Traits().Inference
	inference.Level = level
	_, err = design.Kind().Resolve(&kind.Model{Network: untrained}, inference)
	return err == nil
}

// hasOwnCRFs reports whether the network is one that solves some levels itself.
func (s Settings) hasOwnCRFs() bool { return s.SolvesItself(schedules.CrossEntropy) }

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
	s.Schedule, s.origin.given = schedule, nil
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
	idle, plain := s.idleKeys(), fields.Of(s.WithSchedule(s.Schedule).Config)
	for k, f := range fields.Of(s.Config) {
		if f != plain[k] || slices.Contains(idle, f.Path()) && slices.Contains(s.origin.given, f.Path()) {
			return fmt.Errorf("`%s` %s", f.Path(), cause)
		}
	}
	return nil
}
