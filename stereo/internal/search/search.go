// Package search predicts a pair over all the disparities that it shows, whatever the model's own range,
// and keeps the borders that show nothing from spoiling the rest.
package search

import (
	"context"
	"slices"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/stereo/kind"
)

// labels stand for count disparities from first up. A count of 0 leaves their number to the model.
type labels struct{ first, count int }

// A search is the latest match of a pair.
type search struct {
	job  kind.Job
	pair *dataset.Pair

	labels
	*kind.Prediction
}

// Predict returns the maps of a prepared pair. Without widen, it keeps to the job's labels, or to those that its kind chooses.
func Predict(ctx context.Context, j *kind.Job, prepared *dataset.Pair, widen bool) (*kind.Prediction, error) {
	pair, borders := withoutBorders(prepared.Unshifted())
	s := &search{job: *j, pair: pair}
	find := s.match
	if widen {
		find = s.widen
	}
	if err := find(ctx, labels{prepared.Shift(), j.Labels}); err != nil {
		return nil, err
	}
	borders.dropConfidence(s.Prediction)
	s.Disparity, s.Confidence = prepared.ShiftMaps(s.Disparity, s.Confidence)
	if j.Validating {
		s.Network, _ = prepared.ShiftMaps(s.Network, nil)
	}
	return s.Prediction, nil
}

// widen matches the pair with the labels that it needs. A model that chooses its own does so first.
func (s *search) widen(ctx context.Context, l labels) error {
	if l.count == 0 {
		if err := s.match(ctx, l); err != nil || s.count == 0 { // then the model has no bounds
			return err
		}
		l = s.labels
	}
	if err := s.match(ctx, needed(s.pair, l)); err != nil || s.Warnings == nil {
		return err
	}
	// Many pixels are at the last label, so a plain or steep surface lies beyond it.
	more := min(s.count*3/2, s.pair.Left.Width-s.first, kind.MaxLabels)
	return s.match(ctx, labels{s.first, max(more, s.count)})
}

func (s *search) match(ctx context.Context, l labels) error {
	if s.Prediction != nil && l == s.labels {
		return nil
	}
	s.job.Labels = l.count
	shifted := s.pair.Shifted(l.first)
	p, err := s.job.Kind.Predict(ctx, &s.job, shifted)
	if err != nil {
		return err
	}
	p.First, p.Warnings = l.first, s.job.Kind.Warnings(shifted, p)
	if s.job.Validating {
		p.Network = shifted.Restore(p.Network.Crop(shifted.Left.Bounds())) // a copy, since the two maps may be one
	} else {
		p.Network = nil
	}
	p.Disparity, p.Confidence = shifted.Restore(p.Disparity), shifted.Trim(p.Confidence)
	p.Chosen = p.Chosen || s.Prediction != nil && s.Chosen
	s.Prediction, s.labels = p, labels{l.first, p.Labels}
	return nil
}

// needed returns the labels, widened where the pair's surfaces, hints or calibration lie outside them.
// It adds a margin for the parts of a scene that no match shows. Its steps keep the sizes of graphs few.
func needed(pair *dataset.Pair, l labels) labels {
	const step = 16
	first, end := l.first, l.first+l.count
	least, greatest := first, first
	surfaces := pair.Surfaces()
	found := len(surfaces) > 1
	if found { // a small near object may be one surface, but a background is more
		least, greatest = surfaces[1], surfaces[len(surfaces)-1]
	}
	if pair.Hints != nil {
		hints := slices.DeleteFunc(slices.Clone(pair.Hints.Pix), func(d float32) bool { return !disparity.Known(d) })
		slices.Sort(hints)
		if strays := len(hints) / 1000; len(hints) > 0 {
			least = min(least, int(hints[strays]))
			greatest = max(greatest, int(min(hints[len(hints)-1-strays], float32(pair.Left.Width))))
		}
	}
	if pair.Rig != nil && first <= 0 && (least < 0 || !found) { // infinity lies there
		least = min(least, int(-pair.Rig.Offset))
	}
	margin := func(d int) int { return max(d, -d)/4 + step/4 }
	if least < first {
		first -= (first - least + margin(least) + step - 1) / step * step
	}
	if greatest >= end {
		end += (greatest - end + margin(greatest) + step - 1) / step * step
	}
	first = max(first, 1-pair.Left.Width)
	return labels{first, min(end-first, kind.MaxLabels)}
}
