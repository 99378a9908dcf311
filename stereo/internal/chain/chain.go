// Package chain is the kind of network that scores each pixel and each disparity, as a chain of convolutions does.
//
// Its right image starts labels-1 columns further left than its left one. After the CRF it smooths the map, checks it
// against the right view's, and lets the model's vote correct it.
package chain

import (
	"cmp"
	"context"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/stereo/internal/grid"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// Kind is a [kind.Explicit].
type Kind struct{ *grid.Kind }

// New returns the kind of a network that needs reach rows of context.
func New(reach int) Kind { return Kind{grid.New(1, reach)} }

// Traits implements [kind.Kind].
func (k Kind) Traits() kind.Traits {
	t := k.Kind.Traits()
	t.Preset = "fast"
	return t
}

// Resolve implements [kind.Kind]. The labels are the model's unless others are given, and fast means half the size.
func (k Kind) Resolve(m *kind.Model, s kind.Inference) (kind.Inference, error) {
	s, err := k.Kind.Resolve(m, s)
	s.Labels, s.Detail = cmp.Or(s.Labels, m.Labels), false
	if s.Fast {
		s.Scale = kind.HalfSize
	}
	return s, err
}

// Predict implements [kind.Kind].
func (k Kind) Predict(ctx context.Context, j *kind.Job, pair *dataset.Pair) (*kind.Prediction, error) {
	return grid.Match(ctx, j, pair, func(v kind.View) (*kind.Prediction, error) { return k.find(ctx, j, v) })
}

// find returns a view's prediction before the vote.
func (k Kind) find(ctx context.Context, j *kind.Job, v kind.View) (*kind.Prediction, error) {
	left, err := k.oneView(ctx, j, v)
	if err != nil || !j.CrossCheck {
		return left, err
	}
	withoutVote := *j
	withoutVote.Vote = false
	right, err := k.oneView(ctx, &withoutVote, v.Mirrored())
	if err != nil {
		return nil, err
	}
	crossCheck(left, right.Disparity)
	replaceOutliers(left, v.Labels)
	return left, nil
}

func (k Kind) oneView(ctx context.Context, j *kind.Job, v kind.View) (*kind.Prediction, error) {
	p, err := k.InBands(ctx, j, v, nil)
	if err == nil && j.Subpixel {
		p.Disparity = smoothed(p.Disparity)
	}
	return p, err
}
