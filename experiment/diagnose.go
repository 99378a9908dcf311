package experiment

import (
	"context"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/experiment/internal/report"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/trainer"
)

// diagnosedCrops is how many crops each level is tried on.
const diagnosedCrops = 6

// A diagnosis is what a variant's levels and solvers do with the first seed's network after stage 1.
type diagnosis struct {
	levels   []report.Level          // "unpruned" comes first
	unpruned map[string]trainer.Work // of one sample, by the solver that a phase names
}

func (e *experiment) diagnose(ctx context.Context, v *variant) (d diagnosis, err error) {
	var phases schedules.Schedule
	var names []string
	for _, a := range v.arms {
		phases = append(phases, a.settings.Schedule...)
	}
	for _, phase := range phases {
		if !slices.Contains(append(names, "unpruned", "unary", schedules.CrossEntropy), phase.Level) {
			names = append(names, phase.Level)
		}
	}
	task, err := e.afterStage1(v)
	if err != nil {
		return d, err
	}
	config := v.Settings.Config.Config
	diagnoses, err := trainer.Diagnose(ctx, task, config, append(names, "unary"), diagnosedCrops)
	if err != nil {
		return d, err
	}
	for _, found := range diagnoses {
		level := report.Level{
			Level: found.Level, Variant: v.Name, Clusters: found.Clusters, ActiveRatio: found.ActiveRatio,
			Gap: disparity.Figure(found.Gap), Cosine: found.Cosine, Work: found.Work,
		}
		if v.Settings.SolvesItself("unpruned") { // its levels share no energy
			level.Gap = disparity.Figure(math.NaN())
		}
		if !v.Settings.SolvesItself(found.Level) {
			if level.Picture, err = drawClusters(ctx, task, v.Settings.Solvers, found.Level); err != nil {
				return d, err
			}
		}
		d.levels = append(d.levels, level)
	}
	d.unpruned = map[string]trainer.Work{"": diagnoses[0].Work}
	for _, phase := range phases {
		phase = v.unprunedLike(phase)
		if _, known := d.unpruned[phase.Solver]; !known {
			config.Solver = phase.Solver
			if diagnoses, err = trainer.Diagnose(ctx, task, config, nil, diagnosedCrops); err != nil {
				return d, err
			}
			d.unpruned[phase.Solver] = diagnoses[0].Work
		}
	}
	return d, nil
}

// afterStage1 returns the task with which a variant's first seed begins stage 2.
func (e *experiment) afterStage1(v *variant) (*stereo.Task, error) {
	model, err := stereo.Open(string(v.arms[0].jobs[0].parent.folder))
	if err != nil {
		return nil, err
	}
	tuned := model.Pairwise.Weight
	if model.Pairwise = v.Settings.Pairwise; v.Settings.Tune {
		model.Pairwise.Weight = tuned
	}
	return e.scored.Task(model, v.Settings)
}
