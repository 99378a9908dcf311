package experiment

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/liftcrf/liftcrf/experiment/internal/report"
	"github.com/liftcrf/liftcrf/internal/fields"
	"github.com/liftcrf/liftcrf/internal/usage"
	"github.com/liftcrf/liftcrf/run"
	"github.com/liftcrf/liftcrf/schedules"
)

// A Design says what to compare. Every schedule runs under every variant, with every seed.
type Design struct {
	Variants  []Variant
	Schedules []Schedule // the first is the reference

	Seeds        int // counting up from each variant's own
	ControlSeeds int // the controls that train run with this many of the seeds; 0 leaves all controls out

	// Target is the bad3 to which each schedule is timed. If it is 0, that is 90% of the first schedule's gain.
	Target float64
}

// A Variant is a choice of all settings but the schedule. All variants must have the same data, since scores are
// paired by validation pair. A single variant needs no name.
//
// Stored runs know levels of your own by their names, and objectives of your own by the variant's name.
// So give them new names when their code changes.
type Variant struct {
	Name     string
	Settings run.Settings
}

// A Schedule is one of those to compare. Without a name, it is shown as its phases.
type Schedule struct {
	Name   string
	Phases schedules.Schedule
}

func (s Schedule) name() string { return cmp.Or(s.Name, s.Phases.String()) }

func (d Design) checkSchedules() error {
	switch {
	case len(d.Schedules) == 0:
		return usage.Errorf("a comparison needs a schedule")
	case d.Seeds < 1 || d.Seeds > 1000 || d.ControlSeeds < 0 || !(d.Target >= 0 && d.Target <= 100):
		return usage.Errorf("`seeds` must be from 1 to 1000, `control_seeds` at least 0, and `target` a percentage")
	}
	phases := map[string]schedules.Schedule{}
	for _, s := range d.Schedules {
		if other, taken := phases[s.name()]; taken && !slices.Equal(other, s.Phases) {
			return usage.Errorf("two schedules are named %q: give each a name of its own", s.name())
		}
		phases[s.name()] = s.Phases
	}
	return nil
}

// check finds a fault in the settings of any run, before one has begun.
func (d Design) check() error {
	if len(d.Variants) == 0 {
		return usage.Errorf("a comparison needs a variant of the settings")
	}
	if err := d.checkSchedules(); err != nil {
		return err
	}
	byName := map[string]run.Settings{}
	for _, v := range d.Variants {
		s := v.Settings
		if first, this := fields.Difference(d.Variants[0].Settings.Settings, s.Settings); first != this {
			return usage.Errorf("a variant cannot change the data, since scores are paired by validation pair: %s has %s", v.Name, this)
		}
		if other, taken := byName[v.Name]; taken && !alike(other, s) {
			return usage.Errorf("two variants are named %q: give each a name of its own", v.Name)
		}
		for name, other := range byName {
			if name != v.Name && alike(inEffect(other), inEffect(s)) && other.Pruner == s.Pruner && other.Custom == nil && s.Custom == nil {
				return usage.Errorf("the variants %q and %q would train alike, since their settings are equal or have no effect: leave out one", name, v.Name)
			}
		}
		byName[v.Name] = s
		s.Schedule = nil
		for _, schedule := range d.Schedules {
			if err := s.WithSchedule(schedule.Phases).Check(); err != nil {
				return fmt.Errorf("%s: %w", (&report.Arm{Name: schedule.name(), Variant: v.Name}).Label(), err)
			}
			s.Schedule = append(s.Schedule, schedule.Phases...)
		}
		if err := s.Check(); err != nil { // some schedule must read each setting
			return err
		}
	}
	return nil
}

// alike reports whether two runs have the same settings, and no objective of the user's own.
func alike(a, b run.Settings) bool {
	inA, inB := fields.Difference(a, b)
	return inA == inB && !ownObjective(a) && !ownObjective(b)
}

// inEffect clears the settings that others switch off.
func inEffect(s run.Settings) run.Settings {
	if s.Optimiser != "sgd" {
		s.Momentum = 0
	}
	if s.PretrainEpochs == 0 {
		s.PretrainRate = 0
	}
	if a := &s.Augmentation; a.Warp == 0 {
		a.Zoom, a.Slant, a.Jitter, a.Stretch, a.Shift = 0, 0, 0, 0, 0
	}
	return s
}

func ownObjective(s run.Settings) bool { return s.PretrainObjective != nil || s.Objective != nil }
