package grid

import (
	"context"
	"math"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/stereo/kind"
	"github.com/liftcrf/liftcrf/stereo/vote"
)

// Match is [kind.Job.Match], and then the vote if the job asks for it.
func Match(ctx context.Context, j *kind.Job, pair *dataset.Pair, find func(kind.View) (*kind.Prediction, error)) (*kind.Prediction, error) {
	return j.Match(pair, func(v kind.View) (*kind.Prediction, error) {
		p, err := find(v)
		if err != nil || !j.Vote {
			return p, err
		}
		voter, err := vote.Of(j.Model)
		if err != nil {
			return nil, err
		}
		voted, err := voter.Vote(ctx, evidence(p, v.Pair))
		if err != nil {
			return nil, err
		}
		for i, d := range voted.Pix {
			if math.Abs(float64(d-p.Disparity.Pix[i])) > Tolerance {
				p.Confidence.Pix[i] = 0
			}
			if !j.Subpixel {
				d = float32(math.Round(float64(d)))
			}
			p.Disparity.Pix[i] = d
		}
		return p, nil
	})
}

// Tolerance is how far two estimates may differ and still confirm each other, in pixels.
const Tolerance = 2

// Evidence returns what the vote would see after find, with the model's own labels. The job is used up.
func Evidence(j *kind.Job, pair *dataset.Pair, find func(kind.View) (*kind.Prediction, error)) (e vote.Evidence, err error) {
	j.Vote, j.Labels = true, j.Model.Labels
	_, err = j.Match(pair, func(v kind.View) (*kind.Prediction, error) {
		p, err := find(v)
		if err == nil {
			e = evidence(p, v.Pair)
		}
		return p, err
	})
	return e, err
}

func evidence(p *kind.Prediction, pair *dataset.Pair) vote.Evidence {
	return vote.Evidence{Image: leftOf(pair.Whole(1)), Disparity: p.Disparity, Confidence: p.Confidence, Best: p.Further[0], BestConfidence: p.Further[1]}
}
