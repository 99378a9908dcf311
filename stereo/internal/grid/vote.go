package grid

import (
	"context"
	"math"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/stereo/internal/vote"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// Match is [kind.Job.Match], and then the vote if the job asks for it and the model has one.
func Match(ctx context.Context, j *kind.Job, pair *dataset.Pair, find func(kind.View) (*kind.Prediction, error)) (*kind.Prediction, error) {
	return j.Match(pair, func(v kind.View) (*kind.Prediction, error) {
		p, err := find(v)
		if err != nil || !j.Vote || j.Model.Networks[vote.Part] == nil {
			return p, err
		}
		voted, err := vote.Correct(ctx, j.Model, v.Pair, p)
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
