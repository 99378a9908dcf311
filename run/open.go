package run

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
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

// checkFolder reads the folder's run, if it has one. It refuses other settings than that run's, and a folder in which training would lose something.
func (t *training) checkFolder() (err error) {
	f := t.folder
	t.settings.Stored = false
	switch {
	case f.HoldsComparison():
		return fmt.Errorf("%s holds a comparison: choose another `out`", f)
	case !f.HoldsRun():
		return nil
	case !t.Resume:
		return fmt.Errorf("%s holds another run: give `resume` to go on with it, or choose another `out`", f)
	}
	if t.storedRun, err = f.read(); errors.Is(err, fs.ErrNotExist) && !f.has(configFile) {
		return fmt.Errorf("%s holds another run, which cannot be resumed without its %s: choose another `out`, with `init` to start from its model", f, configFile)
	} else if err != nil {
		return err
	}
	stored := t.storedRun.settings
	t.settings.Stored, t.settings.Labels = stored.Stored, cmp.Or(t.settings.Labels, stored.Labels)
	if has, asked := stored.extendedLike(t.settings).difference(t.settings); has != asked {
		return fmt.Errorf("cannot resume %s: it has %s, and this call asks for %s; choose another `out`, or train a finished run further with `extend`", f, has, asked)
	}
	if t.finished && t.checkpoint == nil {
		return fmt.Errorf("cannot resume %s without its %s: %w", f, checkpointFile, ErrNoCheckpoint)
	}
	extended := len(t.settings.Extensions) > t.extensions
	if extended && t.brief {
		return fmt.Errorf("%s belongs to a comparison, which would lose it: to train it further, give it as `init` with another `out`", f)
	}
	t.finished = t.finished && !extended
	return t.checkMovedStart()
}

// checkMovedStart accepts a new name for the model that the run started from, if it is the same model.
func (t *training) checkMovedStart() error {
	name, known := t.settings.Init, t.provenance.Start
	if t.checkpoint == nil || name == t.init || known == "" && name == t.storedRun.settings.Init {
		return nil
	}
	_, err := t.openStart()
	if err == nil && known == "" {
		return fmt.Errorf("cannot resume %s: it started from %s, and no longer needs that model: leave out `init`", t.folder, t.init)
	}
	return err
}

// openStart returns the model to start from, which must have the run's network. Once there is a checkpoint, it must be the one that is recorded there.
func (t *training) openStart() (*stereo.Model, error) {
	start, err := stereo.Open(t.settings.Init)
	if err != nil {
		return nil, err
	}
	if known := t.provenance.Start; known != "" && known != StartFingerprint(start) {
		return nil, fmt.Errorf("%s is not the model that %s started from: give that one as `init`", t.settings.Init, t.folder)
	}
	if err := t.settings.checkWeights(); err != nil {
		return nil, err
	}
	design, _ := t.settings.ChosenNetwork() // they have been checked
	network, err := nn.NewNetwork(design, 0)
	if err == nil && !start.Network.SameDesign(network) {
		return nil, fmt.Errorf("%s has other layers than the settings give; leave [network] and design out of them", t.settings.Init)
	}
	return start, err
}

// checkOutputs refuses a run that would write over one of its inputs.
func (t *training) checkOutputs(pairs *corpus.Corpus) error {
	if !t.leads() {
		return nil
	}
	plan := fileio.Plan{Reads: append(pairs.Files(), stereo.FileOf(t.settings.Init))}
	for _, name := range runFiles {
		plan.Writes = append(plan.Writes, t.folder.path(name))
	}
	return plan.Check()
}

// open prepares to train from the folder's checkpoint, or else from the start.
func (t *training) open() (err error) {
	if t.settings, err = t.Data.Complete(t.settings); err != nil {
		return err
	}
	if beyond := t.Data.trainingSurvey.Beyond(t.settings.Labels); beyond >= 0.005 && !t.settings.hasOwnCRFs() { // less would print as 0
		t.Warn(fmt.Sprintf("%v%% of the training truth lies beyond the %d labels, and is left out of training", beyond, t.settings.Labels))
	}
	for _, phase := range t.settings.Schedule {
		if t.settings.PairwiseRate > 0 && !slices.Contains([]string{"unpruned", "ground", schedules.CrossEntropy}, phase.Level) {
			t.Warn(fmt.Sprintf("learning the pairwise term at the level %s can ruin the model: use unpruned or ground, or pairwise_rate = 0", phase.Level))
		}
	}
	if t.model, err = stereo.NewModel(t.settings.Config); err != nil {
		return err
	}
	if err := t.model.Network.SetDevice(t.settings.Device); err != nil {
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

	if t.checkpoint == nil {
		err = t.initialise()
	} else {
		err = t.restore()
	}
	if err != nil {
		return err
	}
	if t.provenance.Config, err = t.settings.encode(); err != nil {
		return err
	}
	if err := t.checkTeam(); err != nil {
		return err
	}
	t.model.History = t.history()
	t.keepRivals()
	if !t.provenance.FullScores {
		t.task.Predictor.Inference = bare(t.task.Predictor.Inference, t.model)
	}
	t.model.TrainedOn = t.provenance.TrainedOn
	if err := t.planValidation(); err != nil {
		return err
	}
	if !t.leads() || t.finished && t.folder.has(configFile) {
		return nil
	}
	if !t.finished { // a run that is extended has one, whose weights are the checkpoint's
		if err := os.Remove(t.folder.Model()); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return t.folder.writeSettings(t.settings)
}

// trainedPerValidated is how many pixels stage 1 trains on for each one that it validates on. One of those takes about half as long.
const trainedPerValidated = 10

// planValidation leaves out the pairs that the model to start from has trained on, and validates before the end of stage 1 too.
// The runs of an earlier release must keep the scores that they had.
func (t *training) planValidation() error {
	if !t.provenance.FullScores {
		t.Data.warnIfSeen(t.model, t.Observer)
		return nil
	}
	unseen, err := t.Data.ValidatingWithout(t.model.TrainedOn, t.Observer)
	if err != nil {
		return err
	}
	t.Data, t.task.Validation = unseen, unseen.Validation.Entries
	if t.brief {
		return nil
	}
	t.trainer.ValidateStart = t.settings.Init != "" && t.Data.ValidationSurvey.Labelled > 0
	if t.settings.ValidateEvery == 0 {
		return nil
	}
	var epoch float64
	for _, pair := range t.Data.trainingSurvey.Pairs {
		crop := t.settings.Crop.Within(pair.Width, pair.Height)
		epoch += float64(t.settings.SamplesPerItem * crop.Width * crop.Height)
	}
	t.trainer.ValidateStage1 = int(math.Ceil(trainedPerValidated * float64(t.Data.ValidationSurvey.Pixels) / epoch))
	return nil
}

func (t *training) ownObjectives() [2]bool {
	return [2]bool{t.settings.PretrainObjective != nil, t.settings.Objective != nil}
}

// kernels names those that the network runs on: a GPU's, or an instruction set's.
func (t *training) kernels() isa.Set { return cmp.Or(isa.Set(t.settings.Device.Product()), isa.Active) }

// restore takes the weights and the parts from the checkpoint.
func (t *training) restore() error {
	p, truth := &t.provenance, t.Data.TruthFingerprint()
	switch {
	case p.Data != t.Data.PairsFingerprint() || p.Truth != "" && p.Truth != truth:
		return fmt.Errorf("cannot resume %s: its %s was made with other pairs, other truth or another split: give those, or choose another `out`", t.folder, checkpointFile)
	case p.OwnObjectives != t.ownObjectives():
		return fmt.Errorf("cannot resume %s: it began with another objective; use the program that started it", t.folder)
	case t.finished:
	case p.Kernels != t.kernels():
		t.Warn(fmt.Sprintf("the run began with %s kernels and goes on with %s, so its weights will differ by rounding", p.Kernels, t.kernels()))
	case max(p.Ranks, 1) != t.ranks():
		t.Warn(fmt.Sprintf("the number of ranks was %d and is now %d, so the weights may differ from an unbroken run's", max(p.Ranks, 1), t.ranks()))
	}
	if p.Truth == "" && len(t.settings.Data) > 0 {
		t.Warn(unknownTruth)
	}
	p.Truth, t.model.Parts = truth, p.Parts
	if err := t.trainer.Restore(*t.checkpoint); err != nil {
		return fmt.Errorf("%s: %w", t.folder.path(checkpointFile), err)
	}
	t.checkpoint = nil // lets go of its memory
	if t.finished && !t.trainer.Done() {
		return t.folder.foreignModel()
	}
	return t.takeFormerBest()
}

// initialise begins the run's record, and takes the weights of the model to start from, if there is one.
func (t *training) initialise() error {
	p := &t.provenance
	p.Data, p.Truth = t.Data.PairsFingerprint(), t.Data.TruthFingerprint()
	p.Kernels, p.Ranks = t.kernels(), t.ranks()
	p.OwnObjectives, p.FullScores = t.ownObjectives(), !t.settings.Stored
	p.TrainedOn = t.Data.addTraining(nil)
	if t.settings.Init == "" {
		return nil
	}
	start, err := t.openStart()
	if err != nil {
		return err
	}
	p.Start, p.History = StartFingerprint(start), start.History
	err = t.model.Network.SetWeights(start.Network.Weights())
	if t.model.Edges != nil && start.Edges != nil {
		err = errors.Join(err, t.model.Edges.SetWeights(start.Edges.Weights()))
	}
	t.model.Parts, p.Parts = start.Parts, start.Parts
	for name := range start.Networks {
		t.Warn(fmt.Sprintf("the result keeps the %s of the model that it starts from, which was fitted to the old weights", name))
	}
	p.TrainedOn = t.Data.addTraining(start.TrainedOn)
	return err
}
