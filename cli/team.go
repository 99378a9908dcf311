package cli

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/liftcrf/liftcrf/internal/mpi"
	"github.com/liftcrf/liftcrf/trainer"
)

// inTeam does some work, as one of a team if a launcher has started several processes. Rank 0 speaks for them all.
func (a *app) inTeam(work func() error) error {
	if mpi.Launched() == 1 {
		return work()
	}
	world, err := mpi.Join()
	if err != nil {
		return wrongCall(err)
	}
	if a.team = world; a.leads() {
		return world.Leave(work())
	}
	a.Stdout, a.Stderr = io.Discard, io.Discard
	_ = world.Leave(work()) // rank 0 has the error now, and ends the job with it
	return nil
}

// leads reports whether this process writes the files.
func (a *app) leads() bool { return a.team == nil || a.team.Rank() == 0 }

func (a *app) ranks() int {
	if a.team == nil {
		return 1
	}
	return a.team.Size()
}

// checkTeam makes sure that all ranks have read the same pairs and the same checkpoint.
func (r *run) checkTeam() error {
	if r.team == nil {
		return nil
	}
	own := sha256.Sum256(fmt.Append(nil, r.provenance.Data, r.task.Network().Weights()))
	all, err := r.team.Gather(own[:])
	if rank := slices.IndexFunc(all, func(other []byte) bool { return !bytes.Equal(other, all[0]) }); rank > 0 {
		return fmt.Errorf("rank %d has read other pairs or weights than rank 0: put the data and %s where all ranks see them", rank, r.folder)
	}
	return err
}

// validateInTeam scores a share of the validation pairs on each rank, and pools the scores.
func (r *run) validateInTeam(ctx context.Context) (*trainer.Score, error) {
	first := func(rank int) int { return (rank*len(r.task.Validation) + r.ranks() - 1) / r.ranks() }
	share := *r.task
	share.Validation = share.Validation[first(r.team.Rank()):first(r.team.Rank()+1)]
	own, err := share.Validate(ctx)
	if err != nil {
		return nil, err
	}
	message, _ := json.Marshal(own) // scores are finite
	messages, err := r.team.Gather(message)
	if err != nil || r.validated.Labelled == 0 {
		return nil, err
	}
	var pooled trainer.Score
	for rank, message := range messages {
		var part trainer.Score
		if err := json.Unmarshal(message, &part); err != nil {
			return nil, err
		}
		var weight float64
		for _, pair := range r.validated.Pairs[first(rank):first(rank+1)] {
			weight += float64(pair.Labelled) / float64(r.validated.Labelled)
		}
		pooled.Network += weight * part.Network
		pooled.CRF += weight * part.CRF
		pooled.Items = append(pooled.Items, part.Items...)
	}
	return &pooled, nil
}
