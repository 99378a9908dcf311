package trainer

import (
	"encoding/json"
	"errors"
	"time"
)

// A Team is the processes that train one network together. Each has a [Trainer] with the same task, settings and
// weights, takes its share of every batch, and makes the same update.
type Team interface {
	// Rank is this process's place in the team, from 0 to Size-1.
	Rank() int
	Size() int

	// Gather returns every rank's message, in the order of the ranks. It fails if a rank has left the team.
	Gather(message []byte) ([][]byte, error)

	// Sum replaces each value by its sum over the ranks, added in their order. It always follows a Gather, or another Sum.
	Sum(values []float32) error
}

// share returns this rank's part of a batch. The parts follow one another, so that sums run in the batch's order.
func (t *Trainer) share(batch []draw) []draw {
	if t.Team == nil {
		return batch
	}
	rank, size := t.Team.Rank(), t.Team.Size()
	return batch[(rank*len(batch)+size-1)/size : ((rank+1)*len(batch)+size-1)/size]
}

// A contribution is what one rank made of its share, besides the gradient.
type contribution struct {
	Tally  tally
	Solver []byte // what its solver has learnt
}

// exchange sums the team's gradients, and returns every rank's contribution. The times are this rank's alone.
func (t *Trainer) exchange(own contribution) ([]contribution, error) {
	if t.Team == nil {
		return []contribution{own}, nil
	}
	began, seconds := time.Now(), own.Tally.Seconds
	own.Tally.Seconds = Seconds{}
	message, err := json.Marshal(own)
	if err != nil {
		return nil, err
	}
	messages, err := t.Team.Gather(message)
	if err != nil {
		return nil, err
	}
	gradient := t.network.Gradient()
	if err := errors.Join(t.Team.Sum(gradient), t.network.SetGradient(gradient)); err != nil {
		return nil, err
	}
	if t.level.pairwise != nil {
		if err := t.Team.Sum(t.level.pairwise); err != nil {
			return nil, err
		}
	}
	all := make([]contribution, len(messages))
	for rank, message := range messages {
		if err := json.Unmarshal(message, &all[rank]); err != nil {
			return nil, err
		}
	}
	seconds.Exchange = time.Since(began).Seconds()
	all[t.Team.Rank()].Tally.Seconds = seconds
	return all, nil
}

// learnt returns what this rank's solver has learnt in the current phase, or nil.
func (t *Trainer) learnt() []byte {
	if t.Team != nil && t.Team.Rank() > 0 && t.Team.Rank() <= len(t.state.OtherSolvers) {
		return t.state.OtherSolvers[t.Team.Rank()-1]
	}
	return t.state.Solver
}
