package stereo

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/stereo/internal/vote"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// NewVoteTask returns the task of fitting a vote to a model's errors. It predicts the pairs that have truth, and the
// right views of those for training, and tells progress of each. A copy of a pair costs nothing more.
func NewVoteTask(ctx context.Context, m *Model, training, validation []*dataset.Entry, seed uint64, progress func(done, pairs int)) (*vote.Task, error) {
	voter, err := vote.New(seed)
	if err != nil {
		return nil, err
	}
	predictor, task, known := NewPredictor(m), &vote.Task{Voter: voter}, map[string][]vote.Evidence{}
	entries := slices.Concat(training, validation)
	for done, entry := range entries {
		progress(done, len(entries))
		pair, err := entry.Read()
		if err != nil {
			return nil, err
		} else if pair.Truth == nil {
			continue
		}
		views, examples, fingerprint := []*dataset.Pair{pair}, &task.Validation, pair.Fingerprint()
		if done < len(training) {
			views, examples = append(views, pair.Mirrored()), &task.Training
		}
		for k, view := range views {
			if len(known[fingerprint]) == k {
				evidence, err := predictor.evidence(ctx, view)
				if err != nil {
					return nil, err
				}
				known[fingerprint] = append(known[fingerprint], evidence)
			}
			*examples = append(*examples, &vote.Example{Name: pair.Name, Evidence: known[fingerprint][k], Truth: view.Truth})
		}
	}
	return task, nil
}

// evidence returns what a vote would see of a pair.
func (p *Predictor) evidence(ctx context.Context, pair *dataset.Pair) (vote.Evidence, error) {
	j, err := p.job()
	if err := errors.Join(err, pair.Check()); err != nil {
		return vote.Evidence{}, err
	}
	j.Vote = true // gives the further maps
	j.Model.SetNetwork(vote.Part, nil)
	j.Labels, j.Scale = j.Model.Labels, kind.FullSize
	prediction, err := j.Kind.Predict(ctx, j, pair)
	if err != nil {
		return vote.Evidence{}, fmt.Errorf("%s: %w", pair.Name, err)
	}
	if len(prediction.Further) != 2 {
		return vote.Evidence{}, errors.New("this kind of network takes no vote")
	}
	return vote.NewEvidence(pair, prediction), nil
}
