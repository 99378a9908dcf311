package predict

import (
	"cmp"
	"context"
	"os"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/depth"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/usage"
)

// A Session does a job's work on pairs in memory, and reads its calibration only once. One goroutine uses it at a time.
type Session struct {
	job      Job
	preparer dataset.Preparer
}

// Maps are those that a job would write for a pair. They belong to its rectified left image.
type Maps struct {
	Disparity, Confidence *disparity.Map
	Depth                 *disparity.Map // in metres; nil without a calibration

	Image  *dataset.Image
	Camera depth.Calibration // of that image; zero without a calibration
}

// Session returns a session with the job's Predictor, Capture, Filter and Warn.
func (j Job) Session() (*Session, error) {
	j.Out = Files{}
	if err := usage.Mark(cmp.Or(j.Capture.Check(), j.Filter.Check(), j.checkCalibrated(j.Capture.Given()))); err != nil {
		return nil, err
	}
	preparer := j.Capture.Preparer()
	if info, err := os.Stat(j.Capture.Calibration); err != nil || !info.IsDir() { // a folder has a file for each pair
		if err := preparer.Rigs.Load(""); err != nil {
			return nil, err
		}
	}
	return &Session{j, preparer}, nil
}

// Predict returns the maps of a pair as it was recorded. The hints take the place of the capture's.
func (s *Session) Predict(ctx context.Context, recorded *dataset.Pair, hints dataset.Hints) (Maps, error) {
	preparer := s.preparer
	preparer.Hints = hints
	if err := preparer.Check(); err != nil {
		return Maps{}, err
	}
	pair, err := preparer.Prepare(recorded)
	if err != nil {
		return Maps{}, err
	}
	w, t := s.job.start(), &task{pair: pair}
	if err := w.predict(ctx, t); err != nil {
		return Maps{}, err
	}
	w.warn(pair.Notes...)
	w.report(t)
	maps := Maps{Disparity: t.Disparity, Confidence: t.Confidence, Image: t.pair.Left, Camera: t.calibration}
	if t.pair.Rig != nil {
		maps.Depth = t.depths()
	}
	return maps, nil
}
