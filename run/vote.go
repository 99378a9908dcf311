package run

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/liftcrf/liftcrf/dataset/corpus"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/usage"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/trainer"
)

// VoteSettings say how a vote is fitted. Start from [DefaultVoteSettings].
type VoteSettings struct {
	Model string // a name for [stereo.Open]
	corpus.Settings
	Crops int // about how many to train on
	Seed  uint64
}

// DefaultVoteSettings fits a vote to the built-in model, on the built-in scenes.
func DefaultVoteSettings() VoteSettings {
	return VoteSettings{Model: stereo.BuiltIn, Crops: 20000, Seed: 1}
}

// config returns the trainer's settings for a number of examples.
func (s VoteSettings) config(examples int) trainer.Config {
	const epochs = 20
	preset, _ := stereo.Preset("fast")
	c := preset.Config
	c.Seed, c.Batch, c.Optimiser, c.PretrainRate, c.Schedule = s.Seed, 4, "muon", 2e-3, nil
	c.SamplesPerItem = max(1, s.Crops/epochs/examples)
	c.PretrainEpochs = max(1, s.Crops/c.SamplesPerItem/examples)
	return c
}

func (s VoteSettings) check() error {
	if s.Crops < 1 || s.Crops > 1e6 {
		return usage.Errorf("`crops` must be from 1 to a million")
	}
	return usage.Mark(errors.Join(s.Check(), s.config(1).Check()))
}

// A VoteResult describes a fitted vote. Its scores are n/a without validation pairs.
type VoteResult struct {
	Model      string           `json:"model"` // the file's path
	Pairs      int              `json:"pairs"` // validated on
	Bad3Before disparity.Figure `json:"bad3_before"`
	Bad3       disparity.Figure `json:"bad3"`
}

// FitVote fits a vote to a model's errors, and writes the model with that vote to a new file. It predicts both views of
// each training pair, and keeps them in memory. Until the end a checkpoint lies in the folder out+".unfinished", from
// which the same call resumes.
func FitVote(ctx context.Context, out string, s VoteSettings, o Observer) (*VoteResult, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	model, err := stereo.Open(s.Model)
	if err != nil {
		return nil, err
	}
	pairs, err := corpus.Open(s.Settings)
	if err != nil {
		return nil, err
	}
	defer pairs.Close()
	v := &voteFitting{Observer: o.complete(), settings: s, model: model, folder: Folder(out + ".unfinished")}
	plan := fileio.Plan{Reads: append(pairs.Files(), stereo.FileOf(s.Model)), Writes: []string{out}}
	if err := errors.Join(refuseExisting(out), plan.Check()); err != nil {
		return nil, err
	}
	unlock, err := fileio.Lock(string(v.folder), v.Warn)
	if err != nil {
		return nil, err
	}
	defer v.tidy(unlock)
	if v.data, err = ReadData(ctx, pairs, 0, o); err != nil {
		return nil, err
	}
	result, err := v.fit(ctx)
	if err != nil {
		return nil, err
	}
	if err := refuseExisting(out); err != nil { // it may have appeared since
		return nil, err
	}
	if err := fileio.Write(out, model.Encode); err != nil {
		return nil, err
	}
	result.Model = out
	return result, os.Remove(v.folder.path(checkpointFile))
}

func refuseExisting(out string) error {
	if _, err := os.Lstat(out); err == nil {
		return fmt.Errorf("%s exists: choose another -o", out)
	}
	return nil
}

// A voteFitting is one call of [FitVote].
type voteFitting struct {
	Observer
	settings VoteSettings
	model    *stereo.Model
	data     *Data
	folder   Folder // of the checkpoint
}

// tidy unlocks the folder, and removes it if it holds nothing else.
func (v *voteFitting) tidy(unlock func()) {
	unlock()
	if entries, _ := os.ReadDir(string(v.folder)); len(entries) == 1 && entries[0].Name() == fileio.LockFile {
		_ = os.Remove(v.folder.path(fileio.LockFile)) // an empty folder does no harm
		_ = os.Remove(string(v.folder))
	}
}

func (v *voteFitting) provenance() provenance {
	var sum uint32 // all that the first release knew of the model
	for _, w := range v.model.Network.Weights() {
		sum += math.Float32bits(w)
	}
	return provenance{
		Data:  fmt.Sprint(v.data.PairsFingerprint(), v.settings.Crops, v.settings.Seed, sum),
		Truth: v.data.TruthFingerprint(), Model: v.model.Fingerprint(),
	}
}

// fit gives the model its new voter.
func (v *voteFitting) fit(ctx context.Context) (*VoteResult, error) {
	v.data.warnIfSeen(v.model, v.Observer)
	origin := v.provenance()
	checkpoint, stored, err := v.folder.readCheckpoint()
	switch {
	case err != nil:
		return nil, err
	case checkpoint == nil:
	case !stored.sameData(origin) || stored.Model != "" && stored.Model != origin.Model:
		return nil, fmt.Errorf("%s began with another model, other pairs, other truth or other flags: remove it, or choose another -o", v.folder.path(checkpointFile))
	case stored.Truth == "":
		v.Warn(unknownTruth)
	}
	task, err := stereo.NewVoteTask(ctx, v.model, v.data.Training.Entries, v.data.Validation.Entries, v.settings.Seed, v.Predicting)
	if err != nil {
		return nil, err
	}
	t, err := task.NewTrainer(v.settings.config(task.Items()))
	if err == nil && checkpoint != nil {
		err = t.Restore(*checkpoint)
	}
	if err == nil {
		err = runAndSave(ctx, t, func(p trainer.Progress) error { v.Progress(p); return nil }, func() error { return v.folder.writeCheckpoint(t, origin, nil) })
	}
	if err != nil {
		return nil, err
	}
	task.AddTo(&v.model.Parts)
	v.model.TrainedOn = v.data.addTraining(v.model.TrainedOn)
	result, log := &VoteResult{Pairs: len(task.Validation), Bad3Before: noFigure, Bad3: noFigure}, t.Log()
	if score := log[len(log)-1].Validation; score != nil {
		result.Bad3Before, result.Bad3 = disparity.Figure(score.Network), disparity.Figure(score.CRF)
	}
	return result, nil
}
