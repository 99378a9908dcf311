package run_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/run"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/trainer"
)

// startCascade is start for a narrow cascade, with some more settings.
func startCascade(t *testing.T, texts ...string) run.Settings {
	t.Helper()
	changes := []run.Change{run.FromPreset("cascade"), run.FromData(start(t).Data...)}
	for _, text := range append(strings.Fields("design.width=4 crop=64x16 batch=1 crops_per_pair=2 pretrain_epochs=1 schedule=ground:2"), texts...) {
		changes = append(changes, run.FromText(text))
	}
	s, err := run.NewSettings(changes...)
	must(t, err)
	return s
}

func TestEachWayToTrainACascadeLearnsAndResumes(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	var seen []string
	for _, texts := range []string{
		"schedule=ground:1", "schedule=none", "pretrain_epochs=0", "schedule=unary:1", "schedule=top1+connected:1",
		"schedule=top1:1 solver=expansion iterations=2", "schedule=blocks4:1,blocks2:1,unpruned:1", "crop=24x2", "tune=true",
	} {
		t.Run(texts, func(t *testing.T) {
			s := startCascade(t, strings.Fields(texts)...)
			whole := train(t, "whole", s)
			interrupt(t, "broken", s)
			if train(t, "broken", s).Fingerprint() != whole.Fingerprint() {
				t.Error("the resumed run differs")
			}
			s.Labels = whole.Labels
			untrained, err := stereo.NewModel(s.Config)
			if must(t, err); slices.Equal(untrained.Network.Weights(), whole.Network.Weights()) || slices.Contains(seen, whole.Fingerprint()) {
				t.Error("it has learnt nothing, or what other settings learn")
			}
			seen = append(seen, whole.Fingerprint())
		})
	}
}

func TestACascadeStartsFromTheWeightsOfAnother(t *testing.T) {
	first := train(t, "first", startCascade(t, "schedule=none"))
	s, err := run.NewSettings(run.FromModel("first"), run.FromData("scenes"))
	must(t, err)
	s.PretrainEpochs, s.Schedule = 0, nil
	if again := train(t, "again", s); s.Preset != "cascade" || !slices.Equal(again.Network.Weights(), first.Network.Weights()) {
		t.Errorf("with the preset %s and no training, the weights are others", s.Preset)
	}
}

func TestASolversSettingIsRefusedIfNoPhaseReadsIt(t *testing.T) {
	for texts, refused := range map[string]string{
		"solver=fast-trws":                          "`solver`",
		"iterations=9 schedule=none":                "`iterations`",
		"pruning.refit=9 schedule=top1:1,ground:1":  "`pruning.refit`",
		"solver=trws schedule=top1:1:solver=fastpd": "`solver`",
		"schedule=blocks2:1:solver=trws":            "the solver of the phase",
		"iterations=9 schedule=top1:1:solver=trws":  "",
		"solver=trws schedule=ground:1,top1:1":      "",
		"solver=trws schedule=none preset=pyramid":  "",
	} {
		changes := []run.Change{run.FromPreset("cascade")}
		for text := range strings.FieldsSeq(texts) {
			changes = append(changes, run.FromText(text))
		}
		if _, err := run.NewSettings(changes...); refused == "" {
			must(t, err)
		} else {
			wantError(t, err, refused)
		}
	}
	s, err := run.NewSettings(run.FromPreset("cascade"))
	must(t, err)
	s.Pruning.Lambda *= 2
	wantError(t, s.Check(), "`pruning.lambda` has no effect")
	s.Objective = trainer.StructuredSVM // which takes the level's solver
	must(t, s.Check())
}
