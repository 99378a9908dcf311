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

// addTunedControl adds stage 1 alone, with the pairwise weight and the temperature fitted on training crops.
// It trains nothing, so it has every seed. Variants that differ only in stage 2 share it.
func (e *experiment) addTunedControl(v *variant) {
	control := v.newControl("tuned CRF", nil, e.Seeds)
	s := &control.settings
	*s = withoutStage2(*s)
	pairwise := v.Settings.Pairwise
	pairwise.Weight = s.Pairwise.Weight // tuning replaces it
	s.Tune, s.Pairwise, s.ValidationSolver = true, pairwise, v.Settings.ValidationSolver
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
		if !slices.ContainsFunc(a.schedule, func(p schedules.Phase) bool { return p.Level != "unpruned" }) {
			continue
		}
		var schedule schedules.Schedule
		var steps float64 // of the last phase
		for k, work := range workByPhase(a.schedule, a.jobs[0].log) {
			solver := a.schedule[k].Solver
			if k == 0 || solver != a.schedule[k-1].Solver {
				schedule, steps = append(schedule, schedules.Phase{Level: "unpruned", Solver: solver}), 0
			}
			sample := unpruned[solver]
			if v.Settings.PairwiseRate > 0 { // the second solve
				sample.Inference *= 2
			}
			steps += v.cost(work, solver) / v.cost(sample, solver) / float64(v.Settings.Batch)
			schedule[len(schedule)-1].Steps = int(math.Round(steps))
		}
		if schedule = slices.DeleteFunc(schedule, func(p schedules.Phase) bool { return p.Steps == 0 }); len(schedule) > 0 {
			a.equalCost = v.newControl("unpruned at the cost of "+a.name, schedule, seeds)
			controls = append(controls, a.equalCost)
		}
	}
	return controls
}

// workByPhase sums a log's work for each phase. A phase ends at its length, or where the level changes.
func workByPhase(schedule schedules.Schedule, log []trainer.Epoch) []trainer.Work {
	log = slices.DeleteFunc(slices.Clone(log), func(epoch trainer.Epoch) bool { return epoch.Stage == 1 })
	sums := make([]trainer.Work, len(schedule))
	for k, left := range schedule {
		for ; len(log) > 0 && log[0].Level == left.Level && max(left.Epochs, left.Steps) > 0; log = log[1:] {
			left.Epochs, left.Steps = left.Epochs-1, left.Steps-log[0].Steps
			sums[k].Network += log[0].Work.Network
			sums[k].Lifting += log[0].Work.Lifting
			sums[k].Inference += log[0].Work.Inference
		}
	}
	return sums
}

// cost turns counted work into about the nanoseconds that it takes on two AVX-512 cores. Only the ratios matter.
// They are constants so that no clock decides a control's length; the report shows how near the times came.
func (v *variant) cost(work trainer.Work, solver string) float64 {
	base, _ := v.Settings.Base(schedules.Phase{Solver: solver}) // it has been checked
	return 0.02*float64(work.Network) + 2*float64(work.Lifting) + schedules.WorkCost(base)*float64(work.Inference)
}

// plainControls returns training without a CRF, for as many steps as the first schedule takes.
func (v *variant) plainControls(seeds int) []*arm {
	steps := 0
	for _, epoch := range v.arms[0].jobs[0].log {
		steps += epoch.Steps
	}
	if steps == 0 {
		return nil
	}
	unary := v.newControl("no CRF (unary)", schedules.Schedule{{Level: "unary", Steps: steps}}, seeds)
	more := v.newControl("more stage 1", schedules.Schedule{{Level: schedules.CrossEntropy, Steps: steps}}, seeds)
	controls := []*arm{unary, more}
	for _, control := range controls {
		if s := &control.settings; s.PairwiseRate > 0 { // only a CRF's solution has a gradient for the term, so these tune it
			s.PairwiseRate, s.Retune = 0, true
		}
	}
	return controls
}
