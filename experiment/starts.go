package experiment

import (
	"cmp"
	"sync"

	"github.com/liftcrf/liftcrf/stereo"
	"github.com/liftcrf/liftcrf/trainer"
)

// A start is all that the validation before stage 2 depends on.
type start struct {
	stage1        *job
	pairwise      stereo.Pairwise
	solver        string
	tuned, learnt bool // learning rounds the pairwise term to float32
}

func (j *job) start() start {
	return start{cmp.Or(j.parent, j), j.settings.Pairwise, j.settings.ValidationSolver, j.settings.Tune, j.settings.PairwiseRate > 0}
}

// startScores lets the runs that begin alike share one validation.
type startScores struct {
	mutex  sync.Mutex
	scores map[start]*trainer.Score
}

// of returns the score with which a job's stage 2 begins, or nil if no finished job has measured it.
func (s *startScores) of(j *job) *trainer.Score {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.scores[j.start()]
}

// note takes a finished job's score at the end of stage 1.
func (s *startScores) note(j *job) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.scores == nil {
		s.scores = map[start]*trainer.Score{}
	}
	for _, epoch := range j.log {
		if epoch.Stage == 1 {
			s.scores[j.start()] = epoch.Validation
		}
	}
}
