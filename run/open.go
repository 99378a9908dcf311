package run

import (
	"errors"
	"fmt"
	"slices"

	"github.com/liftcrf/liftcrf/dataset/corpus"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/isa"
	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/schedules"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/trainer"
)

// ErrNoCheckpoint marks the refusal to resume in a folder that has a model and no checkpoint.
var ErrNoCheckpoint = errors.New("it holds a model but no checkpoint, so the model stays as it is; to train it further, give it as `init` with another `out`")

// checkFolder refuses, before the pairs are read, a folder in which training would lose something.
func (t *training) checkFolder(pairs *corpus.Corpus) (err error) {
	f := t.folder
	if !t.Resume || !f.has(configFile) {
		if f.HoldsRun() && t.Resume {
			return fmt.Errorf("%s holds another run, which cannot be resumed without its %s: choose another `out`, with `init` to start from its model", f, configFile)
		} else if f.HoldsRun() {
			return fmt.Errorf("%s holds another run: give `resume` to go on with it, or choose another `out`", f)
		}
		return nil
	}
	stored, err := f.storedSettings()
	if err != nil {
		return err
	}
	if t.settings.Labels == 0 {
		t.settings.Labels = stored.Labels
	}
	if err := t.settings.differenceFrom(stored); err != nil {
		return fmt.Errorf("cannot resume %s: %w", f, err)
	}
	if t.finished, err = f.hasModel(); err != nil {
		return err
	} else if t.finished && !f.has(checkpointFile) {
		return fmt.Errorf("cannot resume %s: %w", f, ErrNoCheckpoint)
	}
	plan := fileio.Plan{Reads: append(pairs.Files(), stereo.FileOf(t.settings.Init))}
	for _, name := range runFiles {
		plan.Writes = append(plan.Writes, f.path(name))
	}
	return plan.Check()
}

// open prepares to train from the folder's checkpoint, or else from the start.
func (t *training) open() (err error) {
	if t.settings, err = t.Data.Complete(t.settings); err != nil {
		return err
	}
	if beyond := t.Data.TrainingSurvey.Beyond(t.settings.Labels); beyond >= 0.005 { // less would print as 0
		t.Warn(fmt.Sprintf("%v%% of the training truth lies beyond the %d labels, and is left out of training", beyond, t.settings.Labels))
	}
	if warning := t.settings.Arithmetic.Warning(); warning != "" {
		t.Warn(warning)
	}
	for _, phase := range t.settings.Schedule {
		if t.settings.PairwiseRate > 0 && !slices.Contains([]string{"unpruned", "ground", schedules.CrossEntropy}, phase.Level) {
			t.Warn(fmt.Sprintf("learning the pairwise term at the level %s can ruin the model: use unpruned or ground, or pairwise_rate = 0", phase.Level))
		}
	}
	if t.model, err = stereo.NewModel(t.settings.Config); err != nil {
		return err
	}
	if t.task, err = t.Data.Task(t.model, t.settings); err != nil {
		return err
	}
	t.task.Validated = t.drawValidation
	if t.trainer, err = trainer.New(sharedValidation{t.task, t}, t.settings.Config.Config); err != nil {
		return err
	}
	t.trainer.Team = t.Team

	t.provenance = provenance{
		Data: t.Data.PairsFingerprint(), Truth: t.Data.TruthFingerprint(), Kernels: isa.Active, Ranks: t.ranks(),
		OwnObjectives: [2]bool{t.settings.PretrainObjective != nil, t.settings.Objective != nil},
		FullScores:    !t.BareScores,
	}
	checkpoint, stored, err := t.folder.readCheckpoint()
	if checkpoint != nil {
		err = t.restore(checkpoint, stored)
	} else if err == nil {
		err = t.initialise()
	}
	if err != nil {
		return err
	}
	if err := t.checkTeam(); err != nil {
		return err
	}
	if !t.provenance.FullScores {
		t.task.Predictor.Inference = bare(t.task.Predictor.Inference, t.model)
	}
	t.model.TrainedOn = t.provenance.TrainedOn
	t.Data.warnIfSeen(t.model, t.Observer)
	if t.folder.has(configFile) || !t.leads() {
		return nil
	}
	return t.folder.writeSettings(t.settings)
}

// restore takes the weights and the provenance from a checkpoint.
func (t *training) restore(checkpoint *nn.File, stored provenance) error {
	switch {
	case !stored.sameData(t.provenance):
		return fmt.Errorf("cannot resume %s: it began with other pairs, other truth or another split", t.folder)
	case stored.OwnObjectives != t.provenance.OwnObjectives:
		return fmt.Errorf("cannot resume %s: it began with another objective; use the program that started it", t.folder)
	case t.finished:
	case stored.Kernels != isa.Active:
		t.Warn(fmt.Sprintf("the run began with %s kernels and goes on with %s, so its weights will differ by rounding", stored.Kernels, isa.Active))
	case max(stored.Ranks, 1) != t.ranks():
		t.Warn(fmt.Sprintf("the number of ranks was %d and is now %d, so the weights may differ from an unbroken run's", max(stored.Ranks, 1), t.ranks()))
	}
	if stored.Truth == "" && len(t.settings.Data) > 0 {
		t.Warn(unknownTruth)
	}
	stored.Truth = t.provenance.Truth
	t.provenance, t.model.Parts = stored, stored.Parts
	if err := t.trainer.Restore(*checkpoint); err != nil {
		return fmt.Errorf("%s: %w", t.folder.path(checkpointFile), err)
	}
	if t.finished && !t.trainer.Done() {
		return fmt.Errorf("cannot resume %s: its checkpoint is from before the end, so %s is not that checkpoint's model; move it away", t.folder, modelFile)
	}
	return nil
}

// initialise takes the weights of the model to start from, if there is one.
func (t *training) initialise() error {
	t.provenance.TrainedOn = t.Data.addTraining(nil)
	if t.settings.Init == "" {
		return nil
	}
	start, err := stereo.Open(t.settings.Init)
	if err != nil {
		return err
	}
	if !start.Network.SameDesign(t.model.Network) {
		return fmt.Errorf("%s has other layers than the settings give; leave [network] and design out of them", t.settings.Init)
	}
	err = t.model.Network.SetWeights(start.Network.Weights())
	if t.model.Edges != nil && start.Edges != nil {
		err = errors.Join(err, t.model.Edges.SetWeights(start.Edges.Weights()))
	}
	t.model.Parts, t.provenance.Parts = start.Parts, start.Parts
	for name := range start.Networks {
		t.Warn(fmt.Sprintf("the result keeps the %s of the model that it starts from, which was fitted to the old weights", name))
	}
	t.provenance.TrainedOn = t.Data.addTraining(start.TrainedOn)
	return err
}
