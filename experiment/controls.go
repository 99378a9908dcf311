package experiment

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/internal/fields"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/trainer"
)

// The names of the controls' rows.
const (
	equalCostName = "unpruned at the cost of "
	unaryName     = "no CRF (unary)"
	tunedName     = "tuned CRF"
)

func approximates(s schedules.Schedule) bool {
	return slices.ContainsFunc(s, func(p schedules.Phase) bool { return p.Level != "unpruned" })
}

// conduct trains the schedules, diagnoses their levels, and then trains the controls, whose lengths follow from both.
func (e *experiment) conduct(ctx context.Context) error {
	err := e.train(ctx, e.arms())
	if err == nil {
		e.designControls(ctx)
		err = e.train(ctx, e.controls)
	}
	if err != nil {
		return fmt.Errorf("%w; the same command resumes", err)
	}
	return nil
}

func (e *experiment) designControls(ctx context.Context) {
	seeds := min(e.ControlSeeds, e.Seeds)
	for i, v := range e.variants {
		d, err := e.diagnose(ctx, v)
		if ctx.Err() != nil {
			return
		} else if err != nil {
			e.warn("the levels cannot be diagnosed, so there are no controls: " + err.Error())
			continue
		}
		if e.levels = append(e.levels, d.levels...); seeds == 0 {
			continue
		}
		e.controls = append(e.controls, v.equalCostControls(d.unpruned, seeds)...)
		if i == 0 {
			e.controls = append(e.controls, v.plainControls(seeds)...)
		}
		e.addTunedControl(v)
	}
}

func (v *variant) newControl(name string, schedule schedules.Schedule, seeds int) *arm {
	control := v.newArm(name, schedule, seeds)
	control.control, control.settings.ValidateEvery = true, 0 // only its end answers its question
	return control
}

// ownCRFs reports whether the variant's network solves its own CRFs, as a cascade does.
func (v *variant) ownCRFs() bool { return v.Settings.SolvesItself(schedules.CrossEntropy) }

// addTunedControl adds the network that is trained with no CRF, with the pairwise weight and the temperature fitted on training crops.
// That is stage 1 alone. A network with its own CRFs has only a short one, so it goes on for the first schedule's steps.
// The control has every seed. Variants share it if they differ in nothing that it reads.
func (e *experiment) addTunedControl(v *variant) {
	control := v.newControl(tunedName, nil, e.Seeds)
	s := &control.settings
	if steps := v.firstSteps(); v.ownCRFs() && steps > 0 {
		s.Schedule = schedules.Schedule{{Level: schedules.CrossEntropy, Steps: steps}}
		s.Tune, s.Retune, s.Objective = false, true, nil
	} else {
		*s = withoutStage2(*s)
		pairwise := v.Settings.Pairwise
		pairwise.Weight = s.Pairwise.Weight // tuning replaces it
		s.Tune, s.Pairwise, s.ValidationSolver = true, pairwise, v.Settings.ValidationSolver
	}
	for _, other := range e.variants {
		if other.tuned != nil && !ownObjective(*s) && !ownObjective(other.tuned.settings) {
			if theirs, ours := fields.Difference(other.tuned.settings, *s); theirs == ours {
				v.tuned = other.tuned
				return
			}
		}
	}
	v.tuned, e.controls = control, append(e.controls, control)
}

// equalCostControls gives each schedule that lifts or prunes a control: unpruned training that stops at about its cost.
// Each phase pays for steps of its own solver. unpruned has the work of one sample for each solver.
func (v *variant) equalCostControls(unpruned map[string]trainer.Work, seeds int) (controls []*arm) {
	for _, a := range v.arms {
		if !approximates(a.settings.Schedule) {
			continue
		}
		var schedule schedules.Schedule
		var steps float64 // of the last phase
		log := a.jobs[0].log
		for k, phase := range phasesOf(a.settings.Schedule, log) {
			if log[k].Stage == 1 {
				continue
			}
			full := v.unprunedLike(phase)
			if len(schedule) == 0 || schedule[len(schedule)-1].Solver != full.Solver {
				schedule, steps = append(schedule, full), 0
			}
			sample := unpruned[full.Solver]
			if v.Settings.PairwiseRate > 0 { // the second solve
				sample.Inference *= 2
			}
			steps += v.cost(log[k].Work, phase) / v.cost(sample, full) / float64(v.Settings.Batch)
			schedule[len(schedule)-1].Steps = int(math.Round(steps))
		}
		if schedule = slices.DeleteFunc(schedule, func(p schedules.Phase) bool { return p.Steps == 0 }); len(schedule) > 0 {
			a.equalCost = v.newControl(equalCostName+a.name, schedule, seeds)
			controls = append(controls, a.equalCost)
		}
	}
	return controls
}

// unprunedLike returns the unpruned phase with the solver of another, if it can have one.
func (v *variant) unprunedLike(phase schedules.Phase) schedules.Phase {
	if v.Settings.SolvesItself("unpruned") {
		return schedules.Phase{Level: "unpruned"}
	}
	return schedules.Phase{Level: "unpruned", Solver: phase.Solver}
}

// phasesOf returns the phase of each epoch of a log. A phase ends at its length, or where the level changes.
func phasesOf(schedule schedules.Schedule, log []trainer.Epoch) (phases []schedules.Phase) {
	for len(phases) < len(log) && log[len(phases)].Stage == 1 {
		phases = append(phases, schedules.Phase{Level: schedules.CrossEntropy})
	}
	for _, phase := range schedule {
		for left := phase; len(phases) < len(log) && log[len(phases)].Level == phase.Level && max(left.Epochs, left.Steps) > 0; {
			left.Epochs, left.Steps = left.Epochs-1, left.Steps-log[len(phases)].Steps
			phases = append(phases, phase)
		}
	}
	return phases
}

// sweepCost is that of one unit of work in the CRFs that a network solves itself, with their gradient and the ops around them.
// It gives the ratios of the steps' times at a cascade's levels, which liftcrf bench prints.
const sweepCost = 1.2

// cost turns counted work into about the nanoseconds that it takes on two AVX-512 cores. Only the ratios matter.
// They are constants so that no clock decides a control's length; the report shows how near the times came.
func (v *variant) cost(work trainer.Work, phase schedules.Phase) float64 {
	inference := sweepCost
	if !v.Settings.SolvesItself(phase.Level) {
		base, _ := v.Settings.Base(phase) // it has been checked
		inference = 1                     // that of TRW-S
		if costed, ok := base.(interface{ WorkCost() float64 }); ok {
			inference = costed.WorkCost()
		}
	}
	return 0.02*float64(work.Network) + 2*float64(work.Lifting) + inference*float64(work.Inference)
}

// firstSteps returns how many the first schedule takes.
func (v *variant) firstSteps() int { return stepsOf(v.arms[0].jobs[0].log) }

func stepsOf(log []trainer.Epoch) (steps int) {
	for _, epoch := range log {
		steps += epoch.Steps
	}
	return steps
}

// plainControls returns training without a CRF, for as many steps as the first schedule takes.
func (v *variant) plainControls(seeds int) []*arm {
	steps := v.firstSteps()
	if steps == 0 {
		return nil
	}
	controls := []*arm{v.newControl(unaryName, schedules.Schedule{{Level: "unary", Steps: steps}}, seeds)}
	if !v.ownCRFs() { // else the tuned control is this one
		controls = append(controls, v.newControl("more stage 1", schedules.Schedule{{Level: schedules.CrossEntropy, Steps: steps}}, seeds))
	}
	for _, control := range controls {
		if s := &control.settings; s.PairwiseRate > 0 || v.ownCRFs() { // only a CRF's solution has a gradient for the term, so these tune it
			s.PairwiseRate, s.Retune = 0, true
		}
	}
	return controls
}
