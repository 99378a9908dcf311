package run

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"runtime"
	"slices"

	"github.com/klauspost/cpuid/v2"

	"github.com/liftcrf/liftcrf/internal/mpi"
	"github.com/liftcrf/liftcrf/internal/usage"
	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/trainer"
)

// InTeam calls work with the team of processes that mpirun or srun has started, or with nil if there is only this one.
// A team needs the build tag mpi, and a process may join one once. Rank 0 returns the error of any rank, and the
// others return nil, so that a failure is reported once.
func InTeam(work func(trainer.Team) error) error {
	if mpi.Launched() == 1 {
		return work(nil)
	}
	world, err := mpi.Join()
	if err != nil {
		return usage.Mark(err)
	}
	if err := world.Leave(work(world)); world.Rank() == 0 {
		return err
	}
	return nil
}

// leads reports whether this process writes the files.
func (t *training) leads() bool { return t.Team == nil || t.Team.Rank() == 0 }

func (t *training) ranks() int {
	if t.Team == nil {
		return 1
	}
	return t.Team.Size()
}

// warnIfBound warns if the launcher has bound the ranks to so few cores that the run will be slow.
func (t *training) warnIfBound() {
	if t.Team == nil {
		return
	}
	if warning := mpi.BindingWarning(runtime.GOMAXPROCS(0), runtime.NumCPU(), cpuid.CPU.LogicalCores); warning != "" {
		t.Warn(warning)
	}
}

// sharedValidation skips the validation of weights whose score is known, and shares any other among the team.
type sharedValidation struct {
	*stereo.Task
	training *training
}

func (s sharedValidation) Validate(ctx context.Context) (*trainer.Score, error) {
	t := s.training
	if s.Predictor.Level = t.model.Solving.Level; t.settings.hasOwnCRFs() && !t.trainer.InStage2() {
		s.Predictor.Level = "ground" // only stage 2 suits the network to the level where the schedule ends
	}
	switch {
	case t.FirstScore != nil && t.settings.PretrainEpochs == 0 && len(t.trainer.Log()) == 0:
		return t.FirstScore, nil
	case t.Team != nil:
		return t.validateInTeam(ctx)
	}
	return s.Task.Validate(ctx)
}

// checkTeam makes sure that all ranks have the same settings, and have read the same pairs and the same checkpoint.
func (t *training) checkTeam() error {
	if t.Team == nil {
		return nil
	}
	configs, err := t.Team.Gather([]byte(t.provenance.Config))
	if err != nil {
		return err
	}
	var first Settings
	for rank, text := range configs {
		c, err := storedConfig(parseConfig(fmt.Sprint("the settings of rank ", rank), string(text)))
		if err != nil {
			return err
		}
		if rank == 0 {
			first = c.settings
		}
		if firsts, own := first.difference(c.settings); firsts != own {
			return fmt.Errorf("rank 0 has %s, and rank %d has %s: give all ranks the same settings", firsts, rank, own)
		}
	}
	p := t.provenance
	own := sha256.Sum256(fmt.Append(nil, p.Data, p.Truth, p.OwnObjectives, t.finished, len(t.trainer.Log()), t.task.Network().Weights()))
	all, err := t.Team.Gather(own[:])
	if rank := slices.IndexFunc(all, func(other []byte) bool { return !bytes.Equal(other, all[0]) }); rank > 0 {
		return fmt.Errorf("rank %d has read other pairs or weights than rank 0: put the data and %s where all ranks see them", rank, t.folder)
	}
	return err
}

// validateInTeam scores a share of the validation pairs on each rank, and pools the scores.
func (t *training) validateInTeam(ctx context.Context) (*trainer.Score, error) {
	first := func(rank int) int { return (rank*len(t.task.Validation) + t.ranks() - 1) / t.ranks() }
	share := *t.task
	share.Validation = share.Validation[first(t.Team.Rank()):first(t.Team.Rank()+1)]
	own, err := share.Validate(ctx)
	if err != nil {
		return nil, err
	}
	message, _ := json.Marshal(own) // scores are finite
	messages, err := t.Team.Gather(message)
	if err != nil || t.Data.ValidationSurvey.Labelled == 0 {
		return nil, err
	}
	pooled := trainer.Score{Further: map[string]float64{}}
	for rank, message := range messages {
		var part trainer.Score
		if err := json.Unmarshal(message, &part); err != nil {
			return nil, err
		}
		var weight float64
		for _, pair := range t.Data.ValidationSurvey.Pairs[first(rank):first(rank+1)] {
			weight += float64(pair.Labelled) / float64(t.Data.ValidationSurvey.Labelled)
		}
		pooled.Network += weight * part.Network
		pooled.CRF += weight * part.CRF
		for name, figure := range part.Further {
			pooled.Further[name] += weight * figure
		}
		pooled.Items = append(pooled.Items, part.Items...)
	}
	return &pooled, nil
}
